import { refuse } from "./error.js";
import { IdKind, type NodeType } from "./header/model.js";
import { compareBytes, isUtf8 } from "./text.js";

/** An original id as stored: an integer, or the bytes of a `Text` or `Decimal` id. */
export type StoredId = bigint | Uint8Array;

const MAX_ID_SIZE = 16384;
const MINUS = 0x2d;
const ZERO = 0x30;
const NINE = 0x39;

function isDecimal(id: Uint8Array): boolean {
  const digits = id[0] === MINUS ? id.subarray(1) : id;
  if (digits[0] === ZERO) return id.length === 1;
  return digits.length > 0 && digits.every((byte) => byte >= ZERO && byte <= NINE);
}

/** Whether the id is what an id map holds for a retired node. A node that is not retired may have it too. */
export function isFiller(id: StoredId): boolean {
  if (typeof id === "bigint") return id === 0n;
  return id.length === 1 && id[0] === ZERO;
}

/** The part of I8 that can be checked before the id is read. */
export function checkIdSize(size: number | bigint, node: bigint, where: string): void {
  if (size > MAX_ID_SIZE) refuse("I8", `in ${where}, that of node ${node} is longer than ${MAX_ID_SIZE} bytes`);
}

/** I8 for one id. */
export function checkTextId(kind: number, id: Uint8Array, node: bigint, where: string): void {
  checkIdSize(id.length, node, where);
  if (kind === IdKind.Text && !isUtf8(id)) refuse("I8", `in ${where}, that of node ${node} is not valid UTF-8`);
  if (kind === IdKind.Decimal && !isDecimal(id)) {
    refuse("I8", `in ${where}, that of node ${node} is not a decimal integer`);
  }
}

/** I9 for one entry of `order`. */
export function checkOrderEntry({ numNodes }: NodeType, node: bigint, where: string): void {
  if (node < 0n || node >= numNodes) refuse("I9", `the order of ${where} lists node ${node} of ${numNodes}`);
}

function compareDecimals(a: Uint8Array, b: Uint8Array): number {
  const aIsNegative = a[0] === MINUS;
  const bIsNegative = b[0] === MINUS;
  if (aIsNegative !== bIsNegative) return aIsNegative ? -1 : 1;
  // Neither has leading zeros, so the longer one is further from 0.
  const byMagnitude = a.length === b.length ? compareBytes(a, b) : a.length - b.length;
  return aIsNegative ? -byMagnitude : byMagnitude;
}

/** Orders two well-formed ids of one kind. */
export function compareIds(kind: number, a: StoredId, b: StoredId): number {
  if (typeof a === "bigint" || typeof b === "bigint") {
    if (a === b) return 0;
    return a < b ? -1 : 1;
  }
  return kind === IdKind.Text ? compareBytes(a, b) : compareDecimals(a, b);
}
