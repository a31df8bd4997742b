import { dtypeName, type Tensor } from "../dtype.js";
import { unsupported } from "../error.js";
import { ColumnKind, isOfKnownKind } from "../header/model.js";
import { product } from "../header/names.js";
import { checkText, rowCheck } from "../invariants/ragged.js";
import { checkLimit } from "../options.js";
import type { JoinedColumn } from "../parts/joined-column.js";
import { smaller } from "../sorted.js";
import { decodeText, withoutCutCharacter } from "../text.js";
import { gatherRows, gatherSpans, type Place, type Span } from "./gather.js";
import type { Preview, Value } from "./types.js";

/** What a row costs in memory beyond its bytes, roughly. */
const ROW_OVERHEAD = 256n;

/** Where the values of the rows at some places lie. Checks I16 for those rows. */
async function spansOf(column: JoinedColumn, places: readonly Place[]): Promise<Span[]> {
  const { described, offsets, where } = column;
  if (!offsets) throw new TypeError(`${where} is not ragged: use read or gather`);
  if (!isOfKnownKind(described)) unsupported(where, `kind ${described.kind}`);
  if (!dtypeName(column.dtype)) unsupported(where, `dtype ${column.dtype}`);
  const pairs = (await gatherRows(offsets, places, 2n)) as BigInt64Array;
  const checks = new Map<number, ReturnType<typeof rowCheck>>();
  return places.map(({ partition, row }, i) => {
    if (!checks.has(partition)) {
      const holder = column.holder(partition);
      checks.set(partition, rowCheck(holder.file, holder.column, partition, where));
    }
    const span = { partition, start: pairs[2 * i]!, end: pairs[2 * i + 1]! };
    checks.get(partition)!(row, span.start, span.end);
    return span;
  });
}

/** Checks I17 for a text. */
function valueOf(column: JoinedColumn, { partition, row }: Place, length: bigint, values: Tensor["values"]): Value {
  const { kind } = column.described;
  if (kind === ColumnKind.Bytes) return values as Uint8Array;
  if (kind === ColumnKind.List) {
    return { dtype: dtypeName(column.dtype), shape: [length, ...column.rowShape], values } as Tensor;
  }
  checkText(values as Uint8Array, partition, row, column.where);
  return decodeText(values as Uint8Array);
}

/** The rows of a ragged column at some places, which have to exist. Bytes and lists are views of one buffer. */
export async function gatherValues(column: JoinedColumn, places: readonly Place[]): Promise<Value[]> {
  const spans = await spansOf(column, places);
  const all = await gatherSpans(column, spans);
  const valueItems = product(column.rowShape);
  let next = 0;
  return spans.map(({ start, end }, i) => {
    const first = next;
    next += Number((end - start) * valueItems);
    return valueOf(column, places[i]!, end - start, all.subarray(first, next));
  });
}

/** The rows of a partition from `start` up to `end`, which have to exist. */
export async function sliceValues(column: JoinedColumn, partition: number, start: bigint, end: bigint) {
  checkLimit(column.listings[0]!.file.settings, (end - start) * ROW_OVERHEAD, `listing rows of ${column.where}`);
  const places = Array.from({ length: Number(end - start) }, (_, i) => ({ partition, row: start + BigInt(i) }));
  return gatherValues(column, places);
}

/** The length of the row at a place, and at most `limit` of its values. */
export async function previewValue(column: JoinedColumn, place: Place, limit: bigint): Promise<Preview> {
  const { start, end } = (await spansOf(column, [place]))[0]!;
  const count = smaller(end - start, limit);
  const isCut = count < end - start;
  let values = await column.values(place.partition, [start, start + count]);
  if (isCut && column.described.kind === ColumnKind.Text) values = withoutCutCharacter(values as Uint8Array);
  return { length: Number(end - start), start: valueOf(column, place, count, values) };
}
