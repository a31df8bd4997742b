import { quote } from "../quote.js";
import { decodeText } from "../text.js";
import type { Header, Name } from "./model.js";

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
