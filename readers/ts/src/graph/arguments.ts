import type { Integer } from "./types.js";

export function exactInteger(value: Integer, what: string): bigint {
  if (typeof value === "bigint") return value;
  if (Number.isSafeInteger(value)) return BigInt(value);
  throw new RangeError(`${what} must be a safe integer or a bigint, not ${value}`);
}

/** Gives an argument that has to be at least `low` and below `high`. */
export function integerIn(value: Integer, low: bigint, high: bigint, what: string): bigint {
  const exact = exactInteger(value, what);
  if (exact < low || exact >= high) {
    throw new RangeError(`${what} must be at least ${low} and below ${high}, not ${value}`);
  }
  return exact;
}

export function checkPartition(partition: number, count: number): void {
  integerIn(partition, 0n, BigInt(count), "the partition");
}
