// A node's edges in one direction come from its row, or from a scan where the file stores only the other direction.
import type { Column, Graph, Layout, Tensor } from "../../src/index.js";
import { lowerBound } from "../../src/sorted.js";
import type { Direction } from "../directions.js";
import { unlessAbsent } from "../messages.js";
import { reasonToSkip, rowText } from "./values.js";

/** Some edges of a row. */
export interface Sample {
  neighbors: bigint[];
  /** The value that one of these edges has in a column of the layout, or why it is not shown. */
  text: (column: Column, edge: number) => Promise<string>;
}

export interface RowReader {
  direction: Direction;
  /** The number of edges in the open files. */
  degree: bigint;
  /** Whether a part that is not open may hold more. */
  isIncomplete: boolean;
  /** Takes a number of edges up to the degree, and up to MAX_EDGES. */
  sample: (count: number) => Promise<Sample>;
}

/** An edge that a scan has found. */
interface Match {
  partition: number;
  position: number;
  neighbor: bigint;
}

/** The most edges that one view draws. */
export const MAX_EDGES = 36;
/** A request takes about as long as reading this many indexes. */
const REQUEST_COST = 2048n;

async function sampleOfRow(layout: Layout, node: bigint, partition: number, limit: number): Promise<Sample> {
  const readable = [...layout.data].filter(([, column]) => !reasonToSkip(column, partition));
  const edges = await layout.edges(node, { limit, data: readable.map(([name]) => name) });
  const valuesOf = new Map<Column | undefined, Tensor["values"] | undefined>([
    [layout.weights, edges.weights?.values],
    [layout.edgeIds, edges.edgeIds],
  ]);
  for (const [name, column] of readable) valuesOf.set(column, edges.data.get(name)!.values);
  return {
    neighbors: Array.from<number | bigint, bigint>(edges.neighbors, (neighbor) => BigInt(neighbor)),
    text: async (column, edge) => reasonToSkip(column, partition) ?? rowText(column, valuesOf.get(column)!, edge),
  };
}

export async function storedRow(direction: Direction, node: bigint): Promise<RowReader> {
  const { layout, rowType } = direction;
  const degrees = await unlessAbsent(layout.degrees(node, node + 1n));
  return {
    direction,
    degree: degrees?.[0] ?? 0n,
    isIncomplete: degrees === undefined,
    async sample(count) {
      return sampleOfRow(layout, node, rowType.locate(node).partition, count);
    },
  };
}

function sampleOfMatches(matches: Match[], count: number): Sample {
  const chosen = Array.from({ length: count }, (_, i) => matches[Math.floor((i * matches.length) / count)]!);
  return {
    neighbors: chosen.map((match) => match.neighbor),
    async text(column, edge) {
      const { partition, position } = chosen[edge]!;
      const reason = reasonToSkip(column, partition);
      if (reason) return reason;
      const { values } = await column.read(partition, position, position + 1);
      return rowText(column, values, 0);
    },
  };
}

/** What a scan of a layout reads, in indexes. */
export function scanCost({ partitions }: Layout): bigint {
  let cost = 0n;
  for (const { numNodes, numEdges } of partitions) {
    if (numEdges > 0n) cost += REQUEST_COST + numNodes + numEdges;
  }
  return cost;
}

/** Looks for a node in every row of the direction's layout, whose rows belong to the node's neighbours. */
export async function scannedRow(
  graph: Graph,
  direction: Direction,
  node: bigint,
  signal: AbortSignal,
): Promise<RowReader> {
  const { layout } = direction;
  let degree = 0;
  let isIncomplete = false;
  // Every `step`-th match is kept. The step doubles whenever they get too many, so a hub needs no more memory.
  let matches: Match[] = [];
  let step = 1;
  for (const [partition, { offset, numEdges }] of layout.partitions.entries()) {
    if (numEdges === 0n) continue;
    if (!graph.present[partition]) {
      isIncomplete = true;
      continue;
    }
    signal.throwIfAborted();
    const { indptr, indices } = await layout.partition(partition);
    const wanted = indices instanceof BigInt64Array ? node : Number(node);
    for (let position = 0; position < indices.length; position++) {
      if (indices[position] !== wanted) continue;
      if (degree % step === 0) {
        const row = lowerBound(indptr!, position + 1) - 1;
        matches.push({ partition, position, neighbor: offset + BigInt(row) });
      }
      degree++;
      if (matches.length === 16 * MAX_EDGES) {
        matches = matches.filter((_, i) => i % 2 === 0);
        step *= 2;
      }
    }
  }
  const sample = (count: number) => Promise.resolve(sampleOfMatches(matches, count));
  return { direction, degree: BigInt(degree), isIncomplete, sample };
}
