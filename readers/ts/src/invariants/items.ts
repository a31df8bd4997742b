import { isOneOf, toValues } from "../dtype.js";
import { refuse } from "../error.js";
import { isOfKnownKind } from "../header/model.js";
import { describeArray } from "../header/names.js";
import { dataGroups } from "../header/traverse.js";
import type { Container } from "../storage/container.js";
import { isUtf8 } from "../text.js";
import { findOutside } from "./layouts.js";

/** Reads a labels array, and checks the half of I10 that concerns it. */
export async function readLabels(file: Container, index: number): Promise<Uint8Array> {
  const bytes = await file.bytes(index);
  const isEnded = bytes.length === 0 || bytes.at(-1) === 0;
  if (!isUtf8(bytes) || !isEnded) {
    refuse("I10", `${describeArray(file.header, index)} does not hold texts in UTF-8 that each end with a zero byte`);
  }
  return bytes;
}

export function countLabels(labels: Uint8Array): number {
  let count = 0;
  for (const byte of labels) {
    if (byte === 0) count++;
  }
  return count;
}

async function checkRange(file: Container, rule: string, index: number, low: number, high: number): Promise<void> {
  for await (const piece of file.pieces(index)) {
    const values = toValues(file.header.names.get(index).dtype, piece);
    const bad = findOutside(values, low, high);
    if (bad >= 0) {
      refuse(rule, `${describeArray(file.header, index)} holds ${values[bad]}, outside ${low} to ${high - 1}`);
    }
  }
}

/** Checks I10 and I11. */
export async function checkItems(file: Container): Promise<void> {
  for (const column of dataGroups(file.header).flatMap(({ data }) => data)) {
    if (!file.canRead(column.labels) || !isOfKnownKind(column)) continue;
    const count = countLabels(await readLabels(file, column.labels));
    for (const index of column.arrays) {
      if (file.canRead(index)) await checkRange(file, "I10", index, -1, count);
    }
  }
  for (const [index, { dtype }] of file.header.names.entries()) {
    if (isOneOf(dtype, "Bool") && file.canRead(index)) await checkRange(file, "I11", index, 0, 2);
  }
}
