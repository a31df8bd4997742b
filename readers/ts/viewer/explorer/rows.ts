// A node's edges in one direction come from its row, or from a scan where the file stores only the other direction.
import type { Graph, Layout } from "../../src/index.js";
import { lowerBound } from "../../src/sorted.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import type { Direction } from "../directions.js";
import { unlessAbsent } from "../messages.js";

/** An edge of the node. Its weight and data are at `position` in the columns of the direction's layout. */
export interface Edge {
  partition: number;
  position: bigint;
  neighbor: bigint;
}

export interface RowReader {
  direction: Direction;
  /** The number of edges in the open files. */
  degree: bigint;
  /** The partitions that are not open, and may hold more. */
  absentPartitions: number[];
  /** The neighbours of `count` edges at even steps. Takes a number up to the degree, and up to MAX_EDGES. */
  sample: (count: number) => Promise<bigint[]>;
  /** At most `count` edges from the `first` on, in stored order. Takes a count that divides MAX_KEPT. */
  page: (first: bigint, count: number) => Promise<Edge[]>;
}

/** The most edges that one view draws. */
export const MAX_EDGES = 36;
/** A scan keeps this many edges in a run. A page outside the run takes another scan. */
const MAX_KEPT = 10_000;
/** A request takes about as long as reading this many indexes. */
const REQUEST_COST = 2048n;

export async function storedRow(direction: Direction, node: bigint): Promise<RowReader> {
  const { layout, rowType } = direction;
  const degrees = await unlessAbsent(layout.degrees(node, node + 1n));
  const degree = degrees?.[0] ?? 0n;
  async function page(first: bigint, count: number): Promise<Edge[]> {
    const { partition, start, neighbors } = await layout.row(node, first, count);
    return Array.from<number | bigint, Edge>(neighbors, (neighbor, i) => ({
      partition,
      position: start + BigInt(i),
      neighbor: BigInt(neighbor),
    }));
  }
  return {
    direction,
    degree,
    absentPartitions: degrees ? [] : [rowType.locate(node).partition],
    sample(count) {
      const steps = Array.from({ length: count }, (_, i) => (BigInt(i) * degree) / BigInt(count));
      return mapConcurrently(steps, async (step) => (await page(step, 1))[0]!.neighbor);
    },
    page,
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

/** Looks for a node in every open row of a layout. It keeps a sample of all matches, and a run from the `first` on. */
async function scan(graph: Graph, layout: Layout, node: bigint, first: number, signal: AbortSignal) {
  const run: Edge[] = [];
  let degree = 0;
  // Every `step`-th match is kept. The step doubles whenever they get too many, so a hub needs no more memory.
  let sample: bigint[] = [];
  let step = 1;
  for (const [partition, { offset, numEdges }] of layout.partitions.entries()) {
    if (numEdges === 0n || !graph.present[partition]) continue;
    signal.throwIfAborted();
    const { indptr, indices } = await layout.partition(partition);
    const wanted = indices instanceof BigInt64Array ? node : Number(node);
    const neighborAt = (position: number) => offset + BigInt(lowerBound(indptr!, position + 1) - 1);
    for (let position = 0; position < indices.length; position++) {
      if (indices[position] !== wanted) continue;
      if (degree % step === 0) sample.push(neighborAt(position));
      if (degree >= first && run.length < MAX_KEPT) {
        run.push({ partition, position: BigInt(position), neighbor: neighborAt(position) });
      }
      degree++;
      if (sample.length === 16 * MAX_EDGES) {
        sample = sample.filter((_, i) => i % 2 === 0);
        step *= 2;
      }
    }
  }
  return { degree, sample, first, run };
}

/** Takes a direction whose layout has a row for each of the node's neighbours. */
export async function scannedRow(
  graph: Graph,
  direction: Direction,
  node: bigint,
  signal: AbortSignal,
): Promise<RowReader> {
  const { layout } = direction;
  let latest = await scan(graph, layout, node, 0, signal);
  const { degree, sample } = latest;
  return {
    direction,
    degree: BigInt(degree),
    absentPartitions: layout.partitions.flatMap(({ numEdges }, p) => (numEdges > 0n && !graph.present[p] ? [p] : [])),
    sample(count) {
      return Promise.resolve(Array.from({ length: count }, (_, i) => sample[Math.floor((i * sample.length) / count)]!));
    },
    async page(first, count) {
      const inRun = Number(first) % MAX_KEPT;
      const runStart = Number(first) - inRun;
      if (latest.first !== runStart) latest = await scan(graph, layout, node, runStart, signal);
      return latest.run.slice(inRun, inRun + count);
    },
  };
}
