import type { Indexes } from "../dtype.js";
import { lowerBound, smaller } from "../sorted.js";
import type { Container } from "./container.js";

/** Reading this many items costs about as much as reading one. */
const WINDOW = 1024n;

/**
 * Searches a strictly rising array in place, for its items from `low` up to `high`. `position` is the number of items
 * below `low`. `check` sees the items around the result, and throws if they break the array's rule.
 */
export async function itemsBetween(
  file: Container,
  array: number,
  low: bigint,
  high: bigint,
  check: (items: Indexes) => void,
): Promise<{ position: bigint; items: Indexes }> {
  const length = file.shape(array)[0]!;
  // The first item that is not below `low` has a position from `first` to `last`.
  let first = 0n;
  let last = length;
  while (last - first > WINDOW) {
    const middle = (first + last) / 2n;
    const [item] = await file.values(array, [middle, middle + 1n]);
    if (item! < low) first = middle + 1n;
    else last = middle;
  }
  // The items are distinct, so at most `high - low` of them are wanted.
  const window = (await file.values(array, [first, smaller(last + high - low, length)])) as Indexes;
  check(window);
  const start = lowerBound(window, low);
  return { position: first + BigInt(start), items: window.subarray(start, lowerBound(window, high)) };
}
