import { product } from "../../src/header/names.js";
import type { Column, Tensor } from "../../src/index.js";
import { count } from "../format.js";

const MAX_SHOWN = 12;
/** A row is read whole, so one with more items than this is left alone. */
const MAX_ROW_ITEMS = 2 ** 16;
const FRACTION_DIGITS = { s: 0, ms: 3, us: 6, ns: 9 };

const labelsOf = new WeakMap<Column, Promise<string[] | undefined>>();

function itemsPerRow(column: Column): number {
  return Number(product(BigUint64Array.from(column.rowShape)));
}

/** Says why a column's rows in a partition are not shown, if they are not. */
export function reasonToSkip(column: Column, partition: number): string | undefined {
  if (!column.dtype) return "(of an unknown type)";
  if (!column.has(partition)) return "(in another part)";
  if (itemsPerRow(column) > MAX_ROW_ITEMS) return `(${count(itemsPerRow(column))} values, too many to show)`;
  return undefined;
}

/** The shortest decimal that stands for a 32-bit float: 0.1, and not 0.10000000149011612. */
function float32Text(value: number): string {
  for (let digits = 1; digits <= 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return String(value);
}

/** A time in ISO 8601, with all digits of its unit. One that no date can stand for stays a number. */
function timeText(value: number | bigint, unit: keyof typeof FRACTION_DIGITS): string {
  if (typeof value === "number" && !Number.isInteger(value)) return `${value} ${unit}`;
  const digits = FRACTION_DIGITS[unit];
  const perSecond = 10n ** BigInt(digits);
  const fraction = ((BigInt(value) % perSecond) + perSecond) % perSecond;
  const date = new Date(Number((BigInt(value) - fraction) / perSecond) * 1000);
  if (Number.isNaN(date.getTime())) return `${value} ${unit}`;
  const decimals = fraction === 0n ? "" : `.${String(fraction).padStart(digits, "0")}`;
  return date.toISOString().replace(".000Z", `${decimals}Z`);
}

function itemText(value: number | bigint, { dtype, timeUnit }: Column, labels: string[] | undefined): string {
  if (labels && Number(value) === -1) return "(none)";
  if (labels) return labels[Number(value)] ?? `(no label ${value})`;
  if (timeUnit) return timeText(value, timeUnit);
  if (dtype === "Bool") return String(value !== 0);
  if (typeof value === "number" && dtype !== "Float64" && dtype?.includes("Float")) return float32Text(value);
  return String(value);
}

/** One row of values that were read from the column, with its labels or times, and cut short where it is long. */
export async function rowText(column: Column, values: Tensor["values"], row: number): Promise<string> {
  if (!labelsOf.has(column)) labelsOf.set(column, column.labels());
  const labels = await labelsOf.get(column);
  const length = itemsPerRow(column);
  const shown: Iterable<number | bigint> = values.subarray(row * length, row * length + Math.min(length, MAX_SHOWN));
  const texts = Array.from(shown, (value) => itemText(value, column, labels));
  if (column.rowShape.length === 0) return texts[0]!;
  if (length <= MAX_SHOWN) return `[${texts.join(", ")}]`;
  return `[${texts.join(", ")}, …] (${count(length)} values)`;
}
