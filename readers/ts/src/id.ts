import { refuse } from "./error.js";
import { IdKind } from "./header/model.js";
import { compareBytes, isUtf8 } from "./text.js";

/** An original id as stored: an integer, or the bytes of a `Text` or `Decimal` id. */
export type StoredId = bigint | Uint8Array;

export const MAX_ID_SIZE = 16384;
const [MINUS, ZERO, NINE] = [0x2d, 0x30, 0x39];

function isDecimal(id: Uint8Array): boolean {
  const digits = id.subarray(id[0] === MINUS ? 1 : 0);
  if (digits[0] === ZERO) return id.length === 1;
  return digits.length > 0 && digits.every((byte) => byte >= ZERO && byte <= NINE);
}

/** I8 for one id. */
export function checkTextId(kind: number, id: Uint8Array, node: bigint, where: string): void {
  if (id.length > MAX_ID_SIZE) refuseLongId(node, where);
  if (kind === IdKind.Text ? !isUtf8(id) : !isDecimal(id)) {
    refuse(
      "I8",
      `in ${where}, that of node ${node} is not ${kind === IdKind.Text ? "valid UTF-8" : "a decimal integer"}`,
    );
  }
}

export function refuseLongId(node: bigint, where: string): never {
  refuse("I8", `in ${where}, that of node ${node} is longer than ${MAX_ID_SIZE} bytes`);
}

/** Orders two well-formed ids of one kind. */
export function compareIds(kind: number, a: StoredId, b: StoredId): number {
  if (typeof a === "bigint" || typeof b === "bigint") return a < b ? -1 : a > b ? 1 : 0;
  if (kind === IdKind.Text) return compareBytes(a, b);
  const sign = a[0] === MINUS ? -1 : 1;
  if ((a[0] === MINUS) !== (b[0] === MINUS)) return sign;
  return sign * (a.length - b.length || compareBytes(a, b));
}
