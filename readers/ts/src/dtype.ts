/** The schema's `DType`, in its order. */
const DTYPES = [
  { name: "Bool", size: 1, view: Uint8Array },
  { name: "Int8", size: 1, view: Int8Array },
  { name: "UInt8", size: 1, view: Uint8Array },
  { name: "Int16", size: 2, view: Int16Array },
  { name: "UInt16", size: 2, view: Uint16Array },
  { name: "Int32", size: 4, view: Int32Array },
  { name: "UInt32", size: 4, view: Uint32Array },
  { name: "Int64", size: 8, view: BigInt64Array },
  { name: "UInt64", size: 8, view: BigUint64Array },
  { name: "Float16", size: 2, view: Uint16Array },
  { name: "BFloat16", size: 2, view: Uint16Array },
  { name: "Float32", size: 4, view: Float32Array },
  { name: "Float64", size: 8, view: Float64Array },
] as const;

export type DType = (typeof DTYPES)[number]["name"];

interface ValuesOf {
  Bool: Uint8Array;
  Int8: Int8Array;
  UInt8: Uint8Array;
  Int16: Int16Array;
  UInt16: Uint16Array;
  Int32: Int32Array;
  UInt32: Uint32Array;
  Int64: BigInt64Array;
  UInt64: BigUint64Array;
  Float16: Float32Array;
  BFloat16: Float32Array;
  Float32: Float32Array;
  Float64: Float64Array;
}

export type Values = ValuesOf[DType];

/** An array in C order. Testing `dtype` narrows `values`. The two 16-bit float types are widened, which is exact. */
export type Tensor = { [D in DType]: { dtype: D; shape: bigint[]; values: ValuesOf[D] } }[DType];

/** Node numbers, edge ids or positions, in the width that the file stores. */
export type Indexes = Int32Array | BigInt64Array;

export function dtypeName(code: number): DType | undefined {
  return DTYPES[code]?.name;
}

export function itemSize(code: number): number | undefined {
  return DTYPES[code]?.size;
}

export function isOneOf(code: number, ...names: DType[]): boolean {
  return names.some((name) => name === dtypeName(code));
}

function widenFloat16(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  if (exponent === 0) return sign * fraction * 2 ** -24;
  return sign * (1024 + fraction) * 2 ** (exponent - 25);
}

export const INT64 = DTYPES.findIndex(({ name }) => name === "Int64");
export const FLOAT32 = DTYPES.findIndex(({ name }) => name === "Float32");

/** Zeros in the array type that items of a known dtype are read into. */
export function newValues(code: number, length: number): Values {
  if (isOneOf(code, "Float16", "BFloat16")) return new Float32Array(length);
  return new DTYPES[code]!.view(length);
}

/** The bytes that an item of a known dtype takes once it is read. */
export function valueSize(code: number): number {
  return newValues(code, 0).BYTES_PER_ELEMENT;
}

/** Views aligned bytes as items of a known dtype. */
export function toValues(code: number, bytes: Uint8Array<ArrayBuffer>): Values {
  const { name, size, view } = DTYPES[code]!;
  const items = new view(bytes.buffer, bytes.byteOffset, bytes.length / size);
  if (name === "Float16") return new Float32Array(items as Uint16Array).map(widenFloat16);
  if (name === "BFloat16") {
    const upperHalves = new Uint32Array(items as Uint16Array).map((bits) => bits << 16);
    return new Float32Array(upperHalves.buffer);
  }
  return items;
}
