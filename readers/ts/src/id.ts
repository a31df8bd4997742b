import { refuse } from "./error.js";
import { IdKind, type NodeType } from "./header/model.js";
import { compareBytes, isUtf8 } from "./text.js";

/** An original id as stored: an integer, or the bytes of a `Text` or `Decimal` id. */
export type StoredId = bigint | Uint8Array;

const MAX_ID_SIZE = 16384;
const [MINUS, ZERO, NINE] = [0x2d, 0x30, 0x39];

function isDecimal(id: Uint8Array): boolean {
  const digits = id.subarray(id[0] === MINUS ? 1 : 0);
  if (digits[0] === ZERO) return id.length === 1;
  return digits.length > 0 && digits.every((byte) => byte >= ZERO && byte <= NINE);
}

/** The part of I8 that can be checked before the id is read. */
export function checkIdSize(size: number | bigint, node: bigint, where: string): void {
  if (size > MAX_ID_SIZE) refuse("I8", `in ${where}, that of node ${node} is longer than ${MAX_ID_SIZE} bytes`);
}

/** I8 for one id. */
export function checkTextId(kind: number, id: Uint8Array, node: bigint, where: string): void {
  checkIdSize(id.length, node, where);
  if (kind === IdKind.Text ? !isUtf8(id) : !isDecimal(id)) {
    refuse(
      "I8",
      `in ${where}, that of node ${node} is not ${kind === IdKind.Text ? "valid UTF-8" : "a decimal integer"}`,
    );
  }
}

/** I9 for one entry of `order`. */
export function checkOrderEntry({ numNodes }: NodeType, node: bigint, where: string): void {
  if (node < 0n || node >= numNodes) refuse("I9", `the order of ${where} lists node ${node} of ${numNodes}`);
}

/** Orders two well-formed ids of one kind. */
export function compareIds(kind: number, a: StoredId, b: StoredId): number {
  if (typeof a === "bigint" || typeof b === "bigint") return a < b ? -1 : a > b ? 1 : 0;
  if (kind === IdKind.Text) return compareBytes(a, b);
  const sign = a[0] === MINUS ? -1 : 1;
  if ((a[0] === MINUS) !== (b[0] === MINUS)) return sign;
  return sign * (a.length - b.length || compareBytes(a, b));
}
