import { isOneOf, type DType } from "../dtype.js";
import { quote } from "../quote.js";
import { decodeText } from "../text.js";
import { NONE, type Header, type Name, type NodeType } from "./model.js";

export function keyOf(header: Header, name: Name): Uint8Array {
  return header.keys.subarray(name.keyOffset, name.keyOffset + name.keySize);
}

export function shapeOf(header: Header, name: Name): BigUint64Array {
  return header.dims.subarray(name.dimOffset, name.dimOffset + name.numDims);
}

export function product(dims: BigUint64Array): bigint {
  return dims.reduce((total, dim) => total * dim, 1n);
}

export function sameDims(a: BigUint64Array, b: BigUint64Array): boolean {
  return a.length === b.length && a.every((dim, i) => dim === b[i]);
}

/** Whether an index that is not yet checked names an array of one dimension and of this dtype. */
export function isVectorOf(header: Header, index: number, dtype: DType): boolean {
  if (index >= header.names.length) return false;
  const name = header.names.get(index);
  return name.numDims === 1 && isOneOf(name.dtype, dtype);
}

/** The number of retired nodes of a type. Needs a header that has passed G20. */
export function numRetired(header: Header, { retired }: NodeType): bigint {
  if (retired === NONE) return 0n;
  return shapeOf(header, header.names.get(retired))[0]!;
}

/** The limit that N4 and G9 share. */
export function isTooLarge(dims: BigUint64Array): boolean {
  return product(dims.filter((dim) => dim !== 0n)) >= 2n ** 59n;
}

/** Names an array in a message. */
export function describeArray(header: Header, index: number): string {
  return `the array ${quote(decodeText(keyOf(header, header.names.get(index))))}`;
}
