import { newValues, valueSize, type Values } from "../dtype.js";
import { product } from "../header/names.js";
import { checkLimit } from "../options.js";
import type { JoinedColumn } from "../parts/joined-column.js";
import { mapConcurrently } from "../storage/concurrency.js";

/** A row of a partition's array. */
export interface Place {
  partition: number;
  row: bigint;
}

/** Rows that one read covers, from `start` up to `end`. `wanted` has the indexes of their places. */
interface Run {
  partition: number;
  start: bigint;
  end: bigint;
  wanted: number[];
}

/** Reading this many unwanted bytes between two rows costs less than another request. */
const MAX_GAP = 4096;
const MAX_RUN = 2 ** 20;

function mergeIntoRuns(places: readonly Place[], rowSize: number, maxRun: number): Run[] {
  const sorted = [...places.keys()].sort(
    (a, b) => places[a]!.partition - places[b]!.partition || Number(places[a]!.row - places[b]!.row),
  );
  const runs: Run[] = [];
  for (const index of sorted) {
    const { partition, row } = places[index]!;
    const last = runs.at(-1);
    const isNear = last?.partition === partition && Number(row - last.end) * rowSize <= MAX_GAP;
    if (isNear && Number(row + 1n - last.start) * rowSize <= maxRun) {
      last.end = row + 1n;
      last.wanted.push(index);
    } else {
      runs.push({ partition, start: row, end: row + 1n, wanted: [index] });
    }
  }
  return runs;
}

function bytesOf(values: Values): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

/** The rows at some places, in their order. Takes a column of a known dtype, and places that exist. */
export async function gatherRows(column: JoinedColumn, places: readonly Place[]): Promise<Values> {
  const { dtype, rowShape } = column;
  const { settings } = column.listings[0]!.file;
  const rowItems = product(rowShape);
  const rowSize = Number(rowItems) * valueSize(dtype);
  checkLimit(settings, places.length * rowSize, `gathering ${column.where}`);
  const gathered = newValues(dtype, places.length * Number(rowItems));
  const output = bytesOf(gathered);
  await mapConcurrently(mergeIntoRuns(places, rowSize, Math.min(MAX_RUN, settings.maxBytes)), async (run) => {
    const rows = bytesOf(await column.values(run.partition, [run.start, run.end]));
    for (const index of run.wanted) {
      const from = Number(places[index]!.row - run.start) * rowSize;
      output.set(rows.subarray(from, from + rowSize), index * rowSize);
    }
  });
  return gathered;
}
