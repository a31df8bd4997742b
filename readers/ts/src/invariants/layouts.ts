import type { Indexes, Values } from "../dtype.js";
import { refuse } from "../error.js";
import { nodesIn } from "../header/bounds.js";
import { arrayOf, listedArrays, listedPartitions, numEdgesIn } from "../header/listing.js";
import { NONE, RowOrder, type Column, type Layout } from "../header/model.js";
import { allLayouts, type PlacedLayout } from "../header/traverse.js";
import { checkLimit } from "../options.js";
import { neverFalls, risesStrictly, risesWithin } from "../sorted.js";
import type { Container } from "../storage/container.js";
import { canLoadRows, loadRows } from "../storage/filled-rows.js";

/** The position of the first value that is below `low` or not below `high`, or -1. */
export function findOutside(values: Values, low: number, high: number | bigint): number {
  // Rounding `high` cannot change how it compares with a value of 32 bits, and comparing like types is much faster.
  const likeValues = values instanceof BigInt64Array ? BigInt : Number;
  const min = likeValues(low);
  const max = likeValues(high);
  for (let i = 0; i < values.length; i++) {
    if (values[i]! < min || values[i]! >= max) return i;
  }
  return -1;
}

/** I1 for a run of a partition's indptr, which may reach the start of that array, its end or both. */
export function checkPointers(
  { layout, where }: PlacedLayout,
  p: number,
  pointers: Indexes,
  { atStart, atEnd }: { atStart: boolean; atEnd: boolean },
): void {
  const numEdges = numEdgesIn(layout, p);
  const first = BigInt(pointers[0]!);
  const last = BigInt(pointers.at(-1)!);
  const startFits = atStart ? first === 0n : first >= 0n;
  const endFits = atEnd ? last === numEdges : last <= numEdges;
  if (!startFits || !endFits || !neverFalls(pointers)) {
    refuse("I1", `the indptr of partition ${p} of ${where} does not rise from 0 to ${numEdges}`);
  }
}

/** I12 for a run of a sparse partition's rows. */
export function checkSparseRows({ rowType, where }: PlacedLayout, p: number, rows: Indexes): void {
  const numNodes = nodesIn(rowType, p);
  if (!risesWithin(rows, numNodes)) {
    refuse("I12", `the rows of partition ${p} of ${where} do not rise strictly from at least 0 to below ${numNodes}`);
  }
}

/** I12 for a run of a sparse partition's indptr. */
export function checkSparsePointers({ where }: PlacedLayout, p: number, pointers: Indexes): void {
  if (!risesStrictly(pointers)) refuse("I12", `partition ${p} of ${where} is sparse, but stores a row without edges`);
}

/** I2 for some of a partition's indices. */
export function checkIndices({ neighborType, where }: PlacedLayout, p: number, indices: Indexes): void {
  const bad = findOutside(indices, 0, neighborType.numNodes);
  if (bad >= 0) refuse("I2", `partition ${p} of ${where} refers to node ${indices[bad]} of ${neighborType.numNodes}`);
}

/** The arrays of a column of indexes that can be read, with their partitions. */
export async function* readable(file: Container, column: Column | undefined): AsyncGenerator<[number, Indexes]> {
  if (!column) return;
  for (const [p, array] of listedArrays(column)) {
    if (file.canRead(array)) yield [p, (await file.values(array)) as Indexes];
  }
}

/** I12. */
async function checkSparse(file: Container, placed: PlacedLayout): Promise<void> {
  const { rows, indptr } = placed.layout;
  if (!rows) return;
  for (const [p, array] of listedArrays(rows)) {
    if (array === NONE) continue;
    if (file.canRead(array)) checkSparseRows(placed, p, (await file.values(array)) as Indexes);
    const pointers = arrayOf(indptr, p);
    if (file.canRead(pointers)) checkSparsePointers(placed, p, (await file.values(pointers)) as Indexes);
  }
}

function edgeIdLimit({ relation }: PlacedLayout): bigint {
  return relation.mirrored ? 2n * relation.numRecords : relation.numRecords;
}

async function findRepeatByBitmap(file: Container, column: Column, size: number): Promise<number | undefined> {
  const seen = new Uint8Array(size);
  for await (const [, ids] of readable(file, column)) {
    for (const stored of ids) {
      const id = Number(stored);
      const byte = Math.floor(id / 8);
      const bit = 1 << (id % 8);
      if (seen[byte]! & bit) return id;
      seen[byte]! |= bit;
    }
  }
  return undefined;
}

async function findRepeatBySorting(file: Container, column: Column, count: number): Promise<bigint | undefined> {
  const all = new BigInt64Array(count);
  let filled = 0;
  for await (const [, ids] of readable(file, column)) {
    for (let i = 0; i < ids.length; i++) all[filled + i] = BigInt(ids[i]!);
    filled += ids.length;
  }
  all.sort();
  return all.find((id, i) => id === all[i - 1]);
}

/** I4, with a bit per possible id or a sorted copy of the ids, whichever is smaller. */
async function checkDistinct(file: Container, placed: PlacedLayout): Promise<void> {
  const { edgeIds } = placed.layout;
  if (!edgeIds) return;
  let count = 0n;
  for (const array of edgeIds.arrays) {
    if (file.canRead(array)) count += file.shape(array)[0]!;
  }
  const bitmapSize = edgeIdLimit(placed) / 8n + 1n;
  const copySize = 8n * count;
  const what = `comparing the edge ids of ${placed.where}`;
  let repeated: number | bigint | undefined;
  if (bitmapSize <= copySize) {
    repeated = await findRepeatByBitmap(file, edgeIds, checkLimit(file.settings, bitmapSize, what));
  } else {
    checkLimit(file.settings, copySize, what);
    repeated = await findRepeatBySorting(file, edgeIds, Number(count));
  }
  if (repeated !== undefined) refuse("I4", `${placed.where} holds the edge id ${repeated} twice`);
}

/** The column that each row of a layout is sorted by, if any. */
function sortColumn({ rowOrder, indices, data }: Layout): Column | undefined {
  if (rowOrder === RowOrder.Neighbor) return indices;
  if (rowOrder === RowOrder.Time) return data.find(({ name }) => name === "time");
  return undefined;
}

/** The first edge of a row that is out of order, or -1. A NaN compares false, and so is always out of order. */
function findDisorder(keys: Values, ids: Values | undefined, start: number, end: number): number {
  if (Number.isNaN(keys[start])) return start;
  for (let e = start + 1; e < end; e++) {
    if (keys[e - 1]! < keys[e]!) continue;
    if (keys[e - 1] !== keys[e]) return e;
    if (ids && ids[e - 1]! >= ids[e]!) return e;
  }
  return -1;
}

/** I5. */
async function checkRowOrder(file: Container, { layout, where }: PlacedLayout): Promise<void> {
  const sortedBy = sortColumn(layout);
  for (const [p] of listedPartitions(layout)) {
    const keyArray = arrayOf(sortedBy, p);
    if (!file.canRead(keyArray) || !canLoadRows(file, layout, p)) continue;
    const keys = await file.values(keyArray);
    const idArray = arrayOf(layout.edgeIds, p);
    const ids = file.canRead(idArray) ? await file.values(idArray) : undefined;
    for (const { row, start, end } of await loadRows(file, layout, p)) {
      const edge = findDisorder(keys, ids, start, end);
      if (edge >= 0) refuse("I5", `row ${row} of partition ${p} of ${where} is out of order at edge ${edge}`);
    }
  }
}

/** Checks I1, I12 and I2 to I5. */
export async function checkLayouts(file: Container): Promise<void> {
  const layouts = allLayouts(file.header);
  for (const placed of layouts) {
    for await (const [p, indptr] of readable(file, placed.layout.indptr)) {
      checkPointers(placed, p, indptr, { atStart: true, atEnd: true });
    }
  }
  for (const placed of layouts) await checkSparse(file, placed);
  for (const placed of layouts) {
    for await (const [p, indices] of readable(file, placed.layout.indices)) checkIndices(placed, p, indices);
  }
  for (const placed of layouts) {
    const limit = edgeIdLimit(placed);
    for await (const [p, ids] of readable(file, placed.layout.edgeIds)) {
      const bad = findOutside(ids, 0, limit);
      if (bad >= 0) refuse("I3", `partition ${p} of ${placed.where} has the edge id ${ids[bad]} of ${limit}`);
    }
  }
  for (const placed of layouts) await checkDistinct(file, placed);
  for (const placed of layouts) await checkRowOrder(file, placed);
}
