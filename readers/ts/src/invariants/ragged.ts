import { itemSize } from "../dtype.js";
import { refuse } from "../error.js";
import { arrayOf, listedArrays } from "../header/listing.js";
import { ColumnKind, isOfKnownKind, isRagged, type Column } from "../header/model.js";
import { product } from "../header/names.js";
import { dataGroups } from "../header/traverse.js";
import { quote } from "../quote.js";
import type { Container } from "../storage/container.js";
import { isUtf8 } from "../text.js";

const MAX_ROW_SIZE = 2n ** 26n;

/** The bytes of one value of a ragged column, or 0 for a dtype that is not known. */
export function storedValueSize({ dtype, rowShape }: Column): bigint {
  return product(rowShape) * BigInt(itemSize(dtype) ?? 0);
}

/** Gives the check of I16 for single rows of a partition. `where` names the column. */
export function rowCheck(file: Container, column: Column, p: number, where: string) {
  const numValues = file.shape(arrayOf(column, p))[0]!;
  const size = storedValueSize(column);
  return (row: number | bigint, start: bigint, end: bigint): void => {
    if (start < 0n || end < start || end > numValues) {
      refuse("I16", `row ${row} of partition ${p} of ${where} runs from value ${start} to ${end} of ${numValues}`);
    }
    if ((end - start) * size > MAX_ROW_SIZE) {
      refuse("I16", `row ${row} of partition ${p} of ${where} has more than 2^26 bytes`);
    }
  };
}

/** I17 for one row. */
export function checkText(text: Uint8Array, p: number, row: number | bigint, where: string): void {
  if (!isUtf8(text)) refuse("I17", `row ${row} of partition ${p} of ${where} is not valid UTF-8`);
}

/** The bytes of all rows of a partition, and where each row starts among them. Needs one that has passed I16. */
export async function loadRagged(file: Container, column: Column, p: number) {
  const bytes = await file.bytes(arrayOf(column, p));
  const offsets = (await file.values(arrayOf(column.offsets, p))) as BigInt64Array;
  const size = Number(storedValueSize(column));
  const row = (i: number) => bytes.subarray(Number(offsets[i]) * size, Number(offsets[i + 1]) * size);
  return { numRows: offsets.length - 1, row };
}

async function checkOffsets(file: Container, column: Column, where: string): Promise<void> {
  for (const [p, array] of listedArrays(column.offsets!)) {
    if (!file.canRead(array)) continue;
    const offsets = (await file.values(array)) as BigInt64Array;
    const numValues = file.shape(arrayOf(column, p))[0];
    if (offsets[0] !== 0n || offsets.at(-1) !== numValues) {
      refuse("I16", `the offsets of partition ${p} of ${where} do not run from 0 to ${numValues}`);
    }
    const check = rowCheck(file, column, p, where);
    for (let row = 0; row + 1 < offsets.length; row++) check(row, offsets[row]!, offsets[row + 1]!);
  }
}

async function checkTexts(file: Container, column: Column, where: string): Promise<void> {
  for (const [p, array] of listedArrays(column)) {
    if (!file.canRead(array) || !file.canRead(arrayOf(column.offsets, p))) continue;
    const { numRows, row } = await loadRagged(file, column, p);
    for (let i = 0; i < numRows; i++) checkText(row(i), p, i, where);
  }
}

/** Checks I16 and I17. */
export async function checkRagged(file: Container): Promise<void> {
  const ragged = dataGroups(file.header).flatMap(({ data, where }) =>
    data
      .filter((column) => isRagged(column) && isOfKnownKind(column))
      .map((column) => ({ column, where: `the column ${quote(column.name)} in ${where}` })),
  );
  for (const { column, where } of ragged) await checkOffsets(file, column, where);
  for (const { column, where } of ragged) {
    if (column.kind === ColumnKind.Text) await checkTexts(file, column, where);
  }
}
