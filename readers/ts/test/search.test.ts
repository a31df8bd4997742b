import assert from "node:assert/strict";
import { test } from "node:test";
import type { Container, Rows } from "../dist/storage/container.js";
import { itemsBetween } from "../dist/storage/search.js";

// The conformance files are too small for a search to take more than one read.
const stored = Int32Array.from({ length: 50_000 }, (_, i) => 3 * i + (i % 2));

test("a search in place finds what a scan finds, and reads little more", async () => {
  let itemsRead = 0;
  const file = {
    shape: () => BigUint64Array.of(BigInt(stored.length)),
    values(_: number, [start, end]: Rows) {
      assert.ok(start <= end && end <= stored.length);
      itemsRead += Number(end - start);
      return Promise.resolve(stored.slice(Number(start), Number(end)));
    },
  } as unknown as Container;

  for (const low of [0, 1, 4, 74_999, 75_000, 75_001, 112_500, 149_998, 149_999, 200_000]) {
    for (const length of [0, 1, 2, 5000]) {
      itemsRead = 0;
      const { position, items } = await itemsBetween(file, 0, BigInt(low), BigInt(low + length), () => undefined);
      assert.equal(Number(position), stored.filter((item) => item < low).length);
      assert.deepEqual(
        items,
        stored.filter((item) => item >= low && item < low + length),
      );
      assert.ok(itemsRead <= length + 1040, `${itemsRead} items`);
    }
  }
});
