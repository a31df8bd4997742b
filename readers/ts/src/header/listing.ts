// A layout with sparse rows has entries only for the partitions that it lists. These functions hide that, and spend
// nothing on the others. They need a header that has passed G17.
import { lowerBound } from "../sorted.js";
import { NONE, type Column, type Layout, type Listed, type Partition } from "./model.js";

function entryOf(listed: Listed, partition: number): number | undefined {
  if (!listed) return partition;
  const entry = lowerBound(listed, partition);
  return listed[entry] === partition ? entry : undefined;
}

/** The array of a partition, or NONE where it is not stored, or the column is not there. */
export function arrayOf(column: Column | undefined, partition: number): number {
  if (!column) return NONE;
  const entry = entryOf(column.listed, partition);
  return entry === undefined ? NONE : column.arrays[entry]!;
}

export function numEdgesIn(layout: Layout, partition: number): bigint {
  const entry = entryOf(layout.listed, partition);
  return entry === undefined ? 0n : layout.partitions.get(entry).numEdges;
}

export function* listedArrays({ listed, arrays }: Column): Generator<[partition: number, array: number]> {
  for (const [entry, array] of arrays.entries()) yield [listed?.[entry] ?? entry, array];
}

export function* listedPartitions({ listed, partitions }: Layout): Generator<[number, Partition]> {
  for (const [entry, partition] of partitions.entries()) yield [listed?.[entry] ?? entry, partition];
}
