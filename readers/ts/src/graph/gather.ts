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

/** The rows of a partition's array from `start` up to `end`. */
export interface Span {
  partition: number;
  start: bigint;
  end: bigint;
}

/** The rows that one read covers. `wanted` has the indexes of the spans among them. */
interface Run extends Span {
  wanted: number[];
}

/** Reading this many unwanted bytes between two spans costs less than another request. */
const MAX_GAP = 4096;
const MAX_RUN = 2 ** 20;

function mergeIntoRuns(spans: readonly Span[], rowSize: number, maxRun: number): Run[] {
  const sorted = [...spans.keys()].sort(
    (a, b) => spans[a]!.partition - spans[b]!.partition || Number(spans[a]!.start - spans[b]!.start),
  );
  const runs: Run[] = [];
  for (const index of sorted) {
    const { partition, start, end } = spans[index]!;
    const last = runs.at(-1);
    const isNear = last?.partition === partition && Number(start - last.end) * rowSize <= MAX_GAP;
    if (isNear && Number(end - last.start) * rowSize <= maxRun) {
      if (end > last.end) last.end = end;
      last.wanted.push(index);
    } else {
      runs.push({ partition, start, end, wanted: [index] });
    }
  }
  return runs;
}

function bytesOf(values: Values): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

/** The rows of some spans, end to end. Takes a column of a known dtype, and spans that exist. */
export async function gatherSpans(column: JoinedColumn, spans: readonly Span[]): Promise<Values> {
  const { dtype, rowShape } = column;
  const { settings } = column.listings[0]!.file;
  const rowItems = Number(product(rowShape));
  const rowSize = rowItems * valueSize(dtype);
  const firstRows: number[] = [];
  let numRows = 0;
  for (const { start, end } of spans) {
    firstRows.push(numRows);
    numRows += Number(end - start);
  }
  checkLimit(settings, numRows * rowSize, `gathering ${column.where}`);
  const gathered = newValues(dtype, numRows * rowItems);
  const output = bytesOf(gathered);
  await mapConcurrently(mergeIntoRuns(spans, rowSize, Math.min(MAX_RUN, settings.maxBytes)), async (run) => {
    const rows = bytesOf(await column.values(run.partition, [run.start, run.end]));
    for (const index of run.wanted) {
      const { start, end } = spans[index]!;
      const wanted = rows.subarray(Number(start - run.start) * rowSize, Number(end - run.start) * rowSize);
      output.set(wanted, firstRows[index]! * rowSize);
    }
  });
  return gathered;
}

/** `count` rows from each place on, end to end. */
export function gatherRows(column: JoinedColumn, places: readonly Place[], count = 1n): Promise<Values> {
  const spans = places.map(({ partition, row }) => ({ partition, start: row, end: row + count }));
  return gatherSpans(column, spans);
}
