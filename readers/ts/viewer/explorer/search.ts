import { GformatError, type Graph, type Layout, type NodeType, type Partition } from "../../src/index.js";
import { smaller } from "../../src/sorted.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import type { Direction, GraphNode } from "../directions.js";

export interface Matches {
  /** At most one of each type. */
  nodes: GraphNode[];
  /** Whether a part that is not open could hold the id. */
  mayBeElsewhere: boolean;
}

const FIRST_NODES = 1024n;

/** Takes the id as it was typed. Spaces around it count only where a text id has them. `#5` is node number 5. */
export async function findIn(type: NodeType, typed: string): Promise<bigint | undefined> {
  const trimmed = typed.trim();
  if (type.idKind === "Text") {
    const found = await type.find(typed);
    if (found !== undefined || trimmed === typed) return found ?? byNumber(type, trimmed);
    return findIn(type, trimmed);
  }
  if (type.idKind && /^-?\d+$/.test(trimmed)) return type.find(BigInt(trimmed));
  return byNumber(type, trimmed);
}

function byNumber(type: NodeType, typed: string): bigint | undefined {
  if (!/^#\d+$/.test(typed)) return undefined;
  const number = BigInt(typed.slice(1));
  return number < type.numNodes ? number : undefined;
}

/** Looks for an id among the nodes of every type. */
export async function search(graph: Graph, typed: string): Promise<Matches> {
  let mayBeElsewhere = false;
  const found = await mapConcurrently(graph.nodeTypes, async (type) => {
    let number: bigint | undefined;
    try {
      number = await findIn(type, typed);
    } catch (error) {
      if (!(error instanceof GformatError) || error.code !== "absent") throw error;
      mayBeElsewhere = true;
      number = byNumber(type, typed.trim());
    }
    return number === undefined ? [] : [{ type, number }];
  });
  return { nodes: found.flat(), mayBeElsewhere };
}

/** The first node of a partition with edges that has any. The ends of the rows never fall, so a search finds it. */
async function firstWithEdges(layout: Layout, { offset, numNodes }: Partition): Promise<bigint> {
  let low = offset;
  let high = offset + numNodes - 1n;
  while (low < high) {
    const middle = (low + high) / 2n;
    const { end } = await layout.row(middle);
    if (end > 0n) high = middle;
    else low = middle + 1n;
  }
  return low;
}

/** A node to begin with: the best connected among the first of a partition that has edges, or else any. */
export async function firstNode(graph: Graph, directions: Direction[]): Promise<GraphNode | undefined> {
  for (const { layout, rowType } of directions) {
    const partition = layout.partitions.find(({ numEdges }, p) => numEdges > 0n && graph.present[p]);
    if (!partition) continue;
    const { offset, numNodes } = partition;
    const degrees = await layout.degrees(offset, offset + smaller(numNodes, FIRST_NODES));
    const highest = degrees.reduce((most, degree) => (degree > most ? degree : most));
    if (highest === 0n) return { type: rowType, number: await firstWithEdges(layout, partition) };
    return { type: rowType, number: offset + BigInt(degrees.indexOf(highest)) };
  }
  const type = graph.nodeTypes.find(({ numNodes }) => numNodes > 0n);
  return type && { type, number: 0n };
}
