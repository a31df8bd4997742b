import type { Graph, NodeType } from "../../src/index.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import { isUndirected, labelOf, type Direction, type GraphNode } from "../directions.js";
import { MAX_EDGES, scannedRow, storedRow, type RowReader } from "./rows.js";

export interface LabeledNode extends GraphNode {
  label: string;
}

/** A row of the central node. `drawn` has the neighbours of all its edges, or of a sample. */
export interface Row extends RowReader {
  drawn: LabeledNode[];
}

export interface Link {
  source: LabeledNode;
  target: LabeledNode;
  directed: boolean;
}

export interface Neighborhood {
  center: LabeledNode;
  /** Each node once, the centre first. */
  nodes: LabeledNode[];
  /** Those that have edges, or may have some in a part that is not open. */
  rows: Row[];
  links: Link[];
  /** Whether `links` has every edge between two of the neighbours, within the relations that were asked for. */
  linksAreComplete: boolean;
  isRetired: boolean;
  /** The number of rows that were not looked at, since there are too many. */
  skippedRows: number;
}

// These bound the reads of one view, whatever the degrees and the number of relations.
const MAX_ROWS = 512;
const MAX_NEIGHBOR_ROWS = 150;
const MAX_NEIGHBOR_DEGREE = 4096n;

/** Shares the edges to draw among rows: short rows get all theirs, and the long ones equal shares of the rest. */
function shares(degrees: bigint[]): number[] {
  const result = degrees.map(() => 0);
  let left = MAX_EDGES;
  for (let round = 0; round < MAX_EDGES; round++) {
    for (const [i, degree] of degrees.entries()) {
      if (left === 0 || degree <= round) continue;
      result[i]!++;
      left--;
    }
  }
  return result;
}

function linkOf({ way, relation }: Direction, rowNode: LabeledNode, neighbor: LabeledNode): Link {
  const directed = !isUndirected(relation);
  if (way === "incoming") return { source: neighbor, target: rowNode, directed };
  return { source: rowNode, target: neighbor, directed };
}

/** Gives one object for each node, so that nodes can be compared and used as keys. */
class NodeSet {
  readonly list: LabeledNode[] = [];
  private readonly byType = new Map<NodeType, Map<bigint, LabeledNode>>();

  get(type: NodeType, number: bigint): LabeledNode | undefined {
    return this.byType.get(type)?.get(number);
  }

  add(type: NodeType, number: bigint): LabeledNode {
    const known = this.get(type, number);
    if (known) return known;
    const node = { type, number, label: "" };
    const ofType = this.byType.get(type) ?? new Map<bigint, LabeledNode>();
    this.byType.set(type, ofType.set(number, node));
    this.list.push(node);
    return node;
  }
}

/** The edges that join two neighbours, as far as a few short reads find them. */
async function linksAmongNeighbors(nodes: NodeSet, directions: Direction[]) {
  const neighbors = nodes.list.slice(1);
  const types = new Set(neighbors.map((node) => node.type));
  // Either layout of a relation holds all its edges, so one is enough.
  const stored = directions.filter(({ isStored }) => isStored);
  const oneEach = new Map(stored.map((direction) => [direction.relation, direction]));
  const wanted = [...oneEach.values()]
    .filter((direction) => types.has(direction.rowType) && types.has(direction.neighborType))
    .flatMap((direction) =>
      neighbors.filter(({ type }) => type === direction.rowType).map((node) => ({ direction, node })),
    );
  if (wanted.length > MAX_NEIGHBOR_ROWS) return { links: [], complete: false };

  let complete = true;
  const links = await mapConcurrently(wanted, async ({ direction, node }) => {
    const { degree, absentPartitions } = await storedRow(direction, node.number);
    if (absentPartitions.length > 0 || degree > MAX_NEIGHBOR_DEGREE) {
      complete = false;
      return [];
    }
    const found = new Set<LabeledNode>();
    for (const number of (await direction.layout.row(node.number)).neighbors) {
      const other = nodes.get(direction.neighborType, BigInt(number));
      if (other && other !== node && other !== nodes.list[0]) found.add(other);
    }
    return Array.from(found, (other) => linkOf(direction, node, other));
  });
  return { links: links.flat(), complete };
}

/** Reads a node's edges in some directions, the ids of its neighbours, and `withLinks` the edges among those. */
export async function readNeighborhood(
  graph: Graph,
  node: GraphNode,
  directions: Direction[],
  withLinks: boolean,
  signal: AbortSignal,
): Promise<Neighborhood> {
  const nodes = new NodeSet();
  const center = nodes.add(node.type, node.number);
  const own = directions.filter(({ rowType }) => rowType === node.type);
  const examined = own.slice(0, MAX_ROWS);
  const readers = await mapConcurrently(examined, (direction) => {
    if (direction.isStored) return storedRow(direction, node.number);
    return scannedRow(graph, direction, node.number, signal);
  });
  const filled = readers.filter(({ degree, absentPartitions }) => degree > 0n || absentPartitions.length > 0);
  const limits = shares(filled.map(({ degree }) => degree));
  const samples = await mapConcurrently(filled, (reader, i) => reader.sample(limits[i]!));
  const rows = filled.map((reader, i) => {
    return { ...reader, drawn: samples[i]!.map((number) => nodes.add(reader.direction.neighborType, number)) };
  });

  await mapConcurrently(nodes.list, async (each) => {
    each.label = await labelOf(each, graph);
  });
  const among = withLinks ? await linksAmongNeighbors(nodes, directions) : { links: [], complete: false };
  const spokes = rows.flatMap(({ direction, drawn }) => drawn.map((other) => linkOf(direction, center, other)));
  return {
    center,
    nodes: nodes.list,
    rows,
    links: [...among.links, ...spokes],
    linksAreComplete: among.complete,
    isRetired: await node.type.isRetired(node.number),
    skippedRows: own.length - examined.length,
  };
}
