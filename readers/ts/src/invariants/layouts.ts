import type { Indexes, Values } from "../dtype.js";
import { refuse } from "../error.js";
import { RowOrder, type Column } from "../header/model.js";
import { allLayouts, type PlacedLayout } from "../header/traverse.js";
import { checkLimit } from "../options.js";
import type { Container } from "../storage/container.js";

/** The position of the first value that is below `low` or not below `high`, or -1. */
export function findOutside(values: Values, low: number, high: number | bigint): number {
  // Rounding `high` cannot change how it compares with a value of 32 bits, and comparing like types is much faster.
  const [min, max] = values instanceof BigInt64Array ? [BigInt(low), BigInt(high)] : [low, Number(high)];
  for (let i = 0; i < values.length; i++) {
    if (values[i]! < min || values[i]! >= max) return i;
  }
  return -1;
}

/** I1 for one partition. */
export function checkIndptr({ layout, where }: PlacedLayout, p: number, indptr: Indexes): void {
  const { numEdges } = layout.partitions.get(p);
  let right = Number(indptr[0]) === 0 && BigInt(indptr.at(-1)!) === numEdges;
  for (let i = 1; right && i < indptr.length; i++) right = indptr[i - 1]! <= indptr[i]!;
  if (!right) refuse("I1", `the indptr of partition ${p} of ${where} does not rise from 0 to ${numEdges}`);
}

/** I2 for some of a partition's indices. */
export function checkIndices({ neighborType, where }: PlacedLayout, p: number, indices: Indexes): void {
  const bad = findOutside(indices, 0, neighborType.numNodes);
  if (bad >= 0) refuse("I2", `partition ${p} of ${where} refers to node ${indices[bad]} of ${neighborType.numNodes}`);
}

/** The arrays of a column of indexes that can be read, with their partitions. */
async function* readable(file: Container, column: Column | undefined): AsyncGenerator<[number, Indexes]> {
  for (const [p, index] of column?.arrays.entries() ?? []) {
    if (file.canRead(index)) yield [p, (await file.values(index)) as Indexes];
  }
}

function edgeIdLimit({ relation }: PlacedLayout): bigint {
  return relation.numRecords * (relation.mirrored ? 2n : 1n);
}

/** I4, with a bit per possible id or a sorted copy of the ids, whichever is smaller. */
async function checkDistinct(file: Container, placed: PlacedLayout): Promise<void> {
  const { layout, where } = placed;
  const repeated = (id: number | bigint) => refuse("I4", `${where} holds the edge id ${id} twice`);
  const count = layout.edgeIds?.arrays.reduce((sum, i) => sum + (file.canRead(i) ? file.shape(i)[0]! : 0n), 0n) ?? 0n;
  const bitmapSize = edgeIdLimit(placed) / 8n + 1n;
  const what = `comparing the edge ids of ${where}`;
  if (bitmapSize <= 8n * count) {
    const seen = new Uint8Array(checkLimit(file.settings, bitmapSize, what));
    for await (const [, ids] of readable(file, layout.edgeIds)) {
      for (const id of ids) {
        const [byte, bit] = [Math.floor(Number(id) / 8), 1 << (Number(id) % 8)];
        if (seen[byte]! & bit) repeated(id);
        seen[byte]! |= bit;
      }
    }
    return;
  }
  const all = new BigInt64Array(checkLimit(file.settings, 8n * count, what) / 8);
  let filled = 0;
  for await (const [, ids] of readable(file, layout.edgeIds)) {
    for (const id of ids) all[filled++] = BigInt(id);
  }
  all.sort().forEach((id, i) => id === all[i - 1] && repeated(id));
}

/** I5. */
async function checkRowOrder(file: Container, { layout, where }: PlacedLayout): Promise<void> {
  if (layout.rowOrder === RowOrder.Unspecified) return;
  const by = layout.rowOrder === RowOrder.Time ? layout.data.find(({ name }) => name === "time")! : layout.indices;
  for await (const [p, indptr] of readable(file, layout.indptr)) {
    if (!file.canRead(by.arrays[p])) continue;
    const keys = await file.values(by.arrays[p]);
    const idArray = layout.edgeIds?.arrays[p];
    const ids = file.canRead(idArray) ? await file.values(idArray) : undefined;
    for (let row = 0; row + 1 < indptr.length; row++) {
      const [start, end] = [Number(indptr[row]), Number(indptr[row + 1])];
      for (let e = start; e < end; e++) {
        const key = keys[e]!;
        const inOrder =
          e === start
            ? !Number.isNaN(key)
            : keys[e - 1]! < key || (keys[e - 1] === key && (!ids || ids[e - 1]! < ids[e]!));
        if (!inOrder) refuse("I5", `row ${row} of partition ${p} of ${where} is out of order at edge ${e}`);
      }
    }
  }
}

/** Checks I1 to I5. */
export async function checkLayouts(file: Container): Promise<void> {
  const layouts = allLayouts(file.header);
  for (const placed of layouts) {
    for await (const [p, indptr] of readable(file, placed.layout.indptr)) checkIndptr(placed, p, indptr);
  }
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
