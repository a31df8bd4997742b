/** Integers in any of the widths that a file stores. */
type Integers = ArrayLike<number | bigint>;

export function smaller(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}

export function neverFalls(values: Integers): boolean {
  for (let i = 1; i < values.length; i++) {
    if (values[i]! < values[i - 1]!) return false;
  }
  return true;
}

export function risesStrictly(values: Integers): boolean {
  for (let i = 1; i < values.length; i++) {
    if (values[i]! <= values[i - 1]!) return false;
  }
  return true;
}

/** Whether the values rise strictly from at least 0 to below `limit`. */
export function risesWithin(values: Integers, limit: number | bigint): boolean {
  if (values.length === 0) return true;
  return values[0]! >= 0 && values[values.length - 1]! < limit && risesStrictly(values);
}

/** The number of values that are below `wanted`, among values that never fall. */
export function lowerBound(values: Integers, wanted: number | bigint): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (values[middle]! < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}
