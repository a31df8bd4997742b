import type { Indexes } from "../dtype.js";
import { arrayOf } from "../header/listing.js";
import { NONE, type Layout } from "../header/model.js";
import type { Container } from "./container.js";

/** A row of a partition that has edges, at the positions from `start` up to `end`. */
export interface FilledRow {
  row: bigint;
  start: number;
  end: number;
}

function* filledRows(indptr: Indexes, rows: Indexes | undefined): Generator<FilledRow> {
  for (let i = 0; i + 1 < indptr.length; i++) {
    const start = Number(indptr[i]);
    const end = Number(indptr[i + 1]);
    if (end > start) yield { row: BigInt(rows?.[i] ?? i), start, end };
  }
}

export function canLoadRows(file: Container, layout: Layout, p: number): boolean {
  const rows = arrayOf(layout.rows, p);
  return file.canRead(arrayOf(layout.indptr, p)) && (rows === NONE || file.canRead(rows));
}

/** The rows of a partition that have edges, whether it is sparse or not. Needs one that has passed I1 and I12. */
export async function loadRows(file: Container, layout: Layout, p: number): Promise<Iterable<FilledRow>> {
  const indptr = (await file.values(arrayOf(layout.indptr, p))) as Indexes;
  const rows = arrayOf(layout.rows, p);
  if (rows === NONE) return filledRows(indptr, undefined);
  return filledRows(indptr, (await file.values(rows)) as Indexes);
}
