// Values as text, spelled as `gformat show` spells them. tests/conformance/test_other_readers.py compares the two.
import type { Column, Tensor, Value } from "../../src/index.js";
import { byteSize, count } from "../format.js";
import { timeText } from "./times.js";

/** What a row of a column holds. */
export interface Shown {
  text: string;
  /** Whether a higher limit shows more. */
  isCut: boolean;
  /** Tells a missing value from a text or category that spells the same. */
  isMissing?: true;
}

/** How much of a row is shown: the bytes of a text, those of bytes, and the items of a list. */
export interface Limits {
  text: number;
  bytes: number;
  items: number;
}

export const FIRST_LIMITS: Limits = { text: 200, bytes: 16, items: 12 };
const MISSING = "None";
const MISSING_VALUE: Shown = { text: MISSING, isCut: false, isMissing: true };
const MISSING_TIME = -(2n ** 63n);
/** A row of fixed size, or one value of a list, is read whole. So one with more items than this is left alone. */
const MAX_ROW_ITEMS = 2 ** 16;

const knownLabels = new WeakMap<Column, Promise<string[] | undefined>>();

/** The categories are read once, unless that fails. */
function labelsOf(column: Column): Promise<string[] | undefined> {
  let labels = knownLabels.get(column);
  if (!labels) {
    labels = column.labels();
    knownLabels.set(column, labels);
    labels.catch(() => knownLabels.delete(column));
  }
  return labels;
}

function numItems(shape: readonly bigint[]): number {
  return shape.reduce((total, dim) => total * Number(dim), 1);
}

/** Says why a column's rows in a partition are not shown, if they are not. */
export function reasonToSkip(column: Column, partition: number): string | undefined {
  if (!column.dtype || !column.kind) return "(of an unknown type)";
  if (!column.has(partition)) return column.tag ? "(in a side file)" : "(in another part)";
  const items = numItems(column.rowShape);
  if (items > MAX_ROW_ITEMS) return `(${count(items)} values, too many to show)`;
  return undefined;
}

/** The shortest decimal that stands for the float: 0.1 for one of 32 bits, and not 0.10000000149011612. */
function floatText(value: number, isDouble: boolean): string {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  if (Object.is(value, -0)) return "-0";
  for (let digits = 1; !isDouble && digits <= 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return String(value);
}

function isMissing(value: number | bigint, { hasLabels, timeUnit }: Column): boolean {
  return hasLabels ? Number(value) === -1 : timeUnit !== undefined && value === MISSING_TIME;
}

function itemText(value: number | bigint, column: Column, labels: string[] | undefined): string {
  const { dtype, timeUnit } = column;
  if (isMissing(value, column)) return MISSING;
  if (labels) return labels[Number(value)] ?? `(no category ${value})`;
  if (timeUnit && dtype!.startsWith("Int")) return timeText(BigInt(value), timeUnit);
  if (dtype === "Bool") return value === 0 ? "False" : "True";
  if (dtype!.includes("Float")) return floatText(Number(value), dtype === "Float64");
  return String(value);
}

/** Nested lists of the first `limit` items. `values` holds at least those, of an array of this shape. */
async function arrayText(column: Column, shape: readonly bigint[], values: Tensor["values"], limit: number) {
  const labels = await labelsOf(column);
  let next = 0;
  let left = limit;
  let isCut = false;
  function nested(depth: number): string {
    if (depth === shape.length) {
      left--;
      return itemText(values[next++]!, column, labels);
    }
    const length = Number(shape[depth]);
    // An empty list counts as an item, since a shape with a 0 in it can hold any number of them.
    if (length === 0) left--;
    const texts = [];
    while (texts.length < length && left > 0) texts.push(nested(depth + 1));
    if (texts.length < length) {
      texts.push(`… ${count(length)} in all`);
      isCut = true;
    }
    return `[${texts.join(", ")}]`;
  }
  if (shape.length === 0 && isMissing(values[0]!, column)) return MISSING_VALUE;
  return { text: nested(0), isCut };
}

function bytesText(start: Uint8Array, length: number): Shown {
  const hex = Array.from(start, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  const isCut = start.length < length;
  if (length === 0) return MISSING_VALUE;
  return { text: `${byteSize(length)}: ${hex}${isCut ? " …" : ""}`, isCut };
}

/** Reads one row of a column, for which there is no `reasonToSkip`. */
export async function readShown(column: Column, partition: number, row: bigint, limits: Limits): Promise<Shown> {
  const preview = <V extends Value>(limit: number) =>
    column.preview(partition, row, limit) as Promise<{ length: number; start: V }>;
  if (column.kind === "Text") {
    const { length, start } = await preview<string>(limits.text);
    if (length === 0) return MISSING_VALUE;
    const isCut = length > limits.text;
    return { text: isCut ? `${start}… (${byteSize(length)})` : start, isCut };
  }
  if (column.kind === "Bytes") {
    const { length, start } = await preview<Uint8Array>(limits.bytes);
    return bytesText(start, length);
  }
  if (column.kind === "List") {
    const { length, start } = await preview<Tensor>(Math.ceil(limits.items / numItems(column.rowShape)));
    return arrayText(column, [BigInt(length), ...column.rowShape], start.values, limits.items);
  }
  const { values } = await column.read(partition, row, row + 1n);
  return arrayText(column, column.rowShape, values, limits.items);
}
