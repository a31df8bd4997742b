// Reads one graph of a collection. Its nodes are a run of each type, so its edges are the rows of those runs.
import type { Collection, Graph, NodeType } from "../../src/index.js";
import { lowerBound } from "../../src/sorted.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import { directionsOf, labelOf, type Direction } from "../directions.js";
import { Notice } from "../messages.js";
import type { LabeledNode } from "./neighborhood.js";

export interface NodeRun {
  type: NodeType;
  count: bigint;
  /** Takes a node's index in the run. Where the file has no ids, that index is its label, as in `g.graphs`. */
  nodeAt: (index: bigint) => Promise<LabeledNode>;
}

export interface GraphEdge {
  source: LabeledNode;
  target: LabeledNode;
  /** Where its weight and data are, in the columns of the direction's layout. */
  partition: number;
  position: bigint;
}

export interface EdgeRun {
  direction: Direction;
  count: bigint;
  edgeAt: (index: bigint) => Promise<GraphEdge>;
}

type Nodes = NodeRun & { start: bigint };

async function nodeRun(graph: Graph, collection: Collection, number: bigint, type: NodeType): Promise<Nodes> {
  const { start, end } = await collection.nodesOf(number, type);
  // A node is always the same object, by which a drawing joins the edges.
  const known = new Map<bigint, Promise<LabeledNode>>();
  async function read(index: bigint): Promise<LabeledNode> {
    const node = { type, number: start + index };
    return { ...node, label: type.idKind === "Kept" ? `${index}` : await labelOf(node, graph) };
  }
  function nodeAt(index: bigint): Promise<LabeledNode> {
    if (index < 0n || start + index >= end) throw new Notice("The file is damaged: an edge leaves its graph.");
    if (!known.has(index)) known.set(index, read(index));
    return known.get(index)!;
  }
  return { type, start, count: end - start, nodeAt };
}

async function edgeRun(direction: Direction, rows: Nodes, neighbors: Nodes): Promise<EdgeRun> {
  const { layout, way } = direction;
  let count = 0n;
  const ends = (await layout.degrees(rows.start, rows.start + rows.count)).map((degree) => (count += degree));
  async function edgeAt(index: bigint): Promise<GraphEdge> {
    const row = lowerBound(ends, index + 1n);
    const found = await layout.row(rows.start + BigInt(row), index - (ends[row - 1] ?? 0n), 1);
    const own = await rows.nodeAt(BigInt(row));
    const neighbor = await neighbors.nodeAt(BigInt(found.neighbors[0]!) - neighbors.start);
    const [source, target] = way === "incoming" ? [neighbor, own] : [own, neighbor];
    return { source, target, partition: found.partition, position: found.start };
  }
  return { direction, count, edgeAt };
}

/** The node types and relations that the graph has anything of. */
export async function readSmallGraph(graph: Graph, collection: Collection, number: bigint) {
  const nodes = await mapConcurrently(graph.nodeTypes, (type) => nodeRun(graph, collection, number, type));
  const of = (type: NodeType) => nodes[graph.nodeTypes.indexOf(type)]!;
  // Either layout of a relation holds all its edges, so one is enough.
  const directions = directionsOf(graph).filter(({ way, relation }) => way === "incoming" || !relation.csc);
  const edges = await mapConcurrently(directions, (each) => edgeRun(each, of(each.rowType), of(each.neighborType)));
  return { nodes: nodes.filter(({ count }) => count > 0n), edges: edges.filter(({ count }) => count > 0n) };
}

/** At most `limit` items of a run of `count`, from the `first` on. */
export function readRun<T>(count: bigint, at: (index: bigint) => Promise<T>, first = 0n, limit = Infinity) {
  const length = Math.min(Number(count - first), limit);
  return mapConcurrently(
    Array.from({ length }, (_, i) => first + BigInt(i)),
    at,
  );
}
