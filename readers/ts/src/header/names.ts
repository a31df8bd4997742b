import { quote } from "../quote.js";
import { compareBytes, decodeText } from "../text.js";
import type { Header, Name } from "./model.js";

export const BLOBS = "blobs/";
export const ABSENT_BLOBS = "absent-blobs/";

export function keyOf(header: Header, name: Name): Uint8Array {
  return header.keys.subarray(name.keyOffset, name.keyOffset + name.keySize);
}

export function shapeOf(header: Header, name: Name): BigUint64Array {
  return header.dims.subarray(name.dimOffset, name.dimOffset + name.numDims);
}

export function product(dims: BigUint64Array): bigint {
  return dims.reduce((total, dim) => total * dim, 1n);
}

/** The limit that N4 and G9 share. */
export function isTooLarge(dims: BigUint64Array): boolean {
  return product(dims.filter((dim) => dim !== 0n)) >= 2n ** 59n;
}

/** Names an array in a message. */
export function describeArray(header: Header, index: number): string {
  return `the array ${quote(decodeText(keyOf(header, header.names.get(index))))}`;
}

/** The index of each name under `prefix`, by the rest of its key. */
export function namesUnder(header: Header, prefix: string): Map<string, number> {
  const wanted = new TextEncoder().encode(prefix);
  const found = new Map<string, number>();
  for (const [index, name] of header.names.entries()) {
    const key = keyOf(header, name);
    if (compareBytes(key.subarray(0, wanted.length), wanted) === 0) {
      found.set(decodeText(key.subarray(wanted.length)), index);
    }
  }
  return found;
}
