import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { openUrl, type Options } from "gformat";
import { Editor } from "./editor.js";
import { RangeFile, serve } from "./server.js";
import { load } from "./suite.js";

/** Opens a file whose arrays have blocks of 64 bytes. */
async function open(t: TestContext, name: string, options?: Options) {
  const served = new RangeFile(load("valid", name).bytes);
  const graph = await openUrl(await serve(t, served.handle), options);
  const [{ csc, csr }] = graph.relations as [(typeof graph.relations)[0]];
  return { served, opening: served.takeRanges(), layout: (csc ?? csr)!, editor: new Editor(served.bytes) };
}

test("opening fetches the preamble and the header", async (t) => {
  const { opening, editor } = await open(t, "codec-raw");
  assert.deepEqual(opening, [
    [0, 4160],
    [editor.headerAt, editor.headerSize],
  ]);
});

test("without verifying, a row fetches two entries of indptr and its neighbours", async (t) => {
  const { served, layout } = await open(t, "codec-raw", { verify: false });
  const { indptr } = await layout.partition(0);
  const node = indptr!.findIndex((start, i) => indptr![i + 1]! > start);
  served.takeRanges();
  const { neighbors } = await layout.row(node);
  assert.deepEqual(served.takeLengths(), [2 * indptr!.BYTES_PER_ELEMENT, neighbors.byteLength]);
});

test("a partition fetches its two arrays and their block tables", async (t) => {
  const { served, layout } = await open(t, "codec-raw");
  const { indptr, indices } = await layout.partition(0);
  const withTable = ({ byteLength }: ArrayBufferView) => [16 * Math.ceil(byteLength / 64), byteLength];
  assert.deepEqual(served.takeLengths(), [...withTable(indptr!), ...withTable(indices)]);
});

for (const name of ["codec-raw", "codec-delta"]) {
  test(`a verified slice of ${name} fetches one table and one block, once`, async (t) => {
    const { served, layout, editor } = await open(t, name);
    await layout.weights!.read(0, 0, 1);
    const [table, block, ...more] = served.takeRanges();
    const { blocks, offset, tableAt } = editor.segments.find(({ tableAt }) => tableAt === table![0])!;
    assert.ok(blocks > 1);
    assert.deepEqual([table, block, more], [[tableAt, 16 * blocks], [offset, editor.get(tableAt)], []]);
    await layout.weights!.read(0, 1, 2);
    assert.deepEqual(served.takeRanges(), []);
  });
}

test("a block that was verified, and is not in the cache, is not fetched whole again", async (t) => {
  const { served, layout } = await open(t, "codec-raw");
  await layout.weights!.read(0);
  served.takeRanges();
  await layout.weights!.read(0, 1, 2);
  assert.deepEqual(served.takeLengths(), [2], "one Float16");
});

test("slices of one block that are read at once share its fetch", async (t) => {
  const { served, layout } = await open(t, "codec-delta");
  await Promise.all([0, 1, 2].map((row) => layout.weights!.read(0, row, row + 1)));
  assert.equal(served.takeRanges().length, 2, "a table and a block");
});
