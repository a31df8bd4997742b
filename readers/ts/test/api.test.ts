import assert from "node:assert/strict";
import { test } from "node:test";
import { openBlob, openFile, openUrl, type Graph } from "gformat/node";
import { Editor } from "./editor.js";
import { assertContent } from "./expected.js";
import { RangeFile, serve } from "./server.js";
import { load, loadAll, type Case } from "./suite.js";

const valid = loadAll("valid");
const open = (folder: "valid" | "invalid", name: string) => openBlob(new Blob([load(folder, name).bytes]));

async function assertCases(cases: Case[], opener: (file: Case) => Promise<Graph>): Promise<void> {
  for (const file of cases) {
    const graph = await opener(file);
    await assertContent(graph, file.content).catch((cause: unknown) => {
      throw new Error(`${file.name} is misread`, { cause });
    });
    await graph.validate();
    await graph.close();
  }
}

test("a file on disk gives the content of each valid file", () => assertCases(valid, ({ path }) => openFile(path)));

test("so does a Blob, with no slice verified", () =>
  assertCases(valid, ({ bytes }) => openBlob(new Blob([bytes]), { verify: false })));

test("so do HTTP ranges", async (t) => {
  const served = new RangeFile(new Uint8Array());
  const url = await serve(t, served.handle);
  const names = ["codec-delta", "heterogeneous", "ids-text", "numbers-2e62", "part-gap", "ragged-edges", "updated"];
  await assertCases(
    names.map((name) => load("valid", name)),
    ({ bytes }) => {
      served.bytes = bytes;
      return openUrl(url);
    },
  );
});

test("each invalid file is refused for its rule: by opening for the structure, else by validate", async () => {
  for (const { name, bytes, rule } of loadAll("invalid")) {
    const opening = openBlob(new Blob([bytes]));
    const refusal = /^[CI]/.test(rule) ? (await opening).validate() : opening;
    await assert.rejects(
      refusal,
      { name: "GformatError", code: "invalid", rule, message: RegExp(`^\\[${rule}] `) },
      name,
    );
  }
});

test("reading without validate refuses what it would misread", async () => {
  const layouts = (graph: Graph) => graph.relations.flatMap(({ csc, csr }) => [csc ?? [], csr ?? []].flat());
  const partitions = async (graph: Graph) => {
    for (const layout of layouts(graph)) for (const p of graph.present.keys()) await layout.partition(p);
  };
  const rows = async (graph: Graph) => {
    for (const layout of layouts(graph)) {
      const { offset, numNodes } = layout.partitions.at(-1)!;
      for (let node = 0n; node < offset + numNodes; node++) await layout.row(node);
    }
  };
  const ids = async ({ nodeTypes: [type] }: Graph) => {
    for (let node = 0n; node < type!.numNodes; node++) await type!.find(await type!.id(node));
  };
  const values = ({ nodeTypes: [type] }: Graph) =>
    [...type!.data.values()][0]!.gatherValues(Array(Number(type!.numNodes)).keys());
  const edgeFaults = ["I1-fall", "I1-high-bits", "I1-negative", "I1-short", "I1-start", "I2-count", "I2-negative"];
  const idFaults = ["I7-past", "I7-vast", "I8-decimal-plus", "I8-text-long", "I8-text-split", "I9-order-count"];
  for (const [read, names] of [
    [partitions, [...edgeFaults, "C3-indices"]],
    [rows, edgeFaults],
    [ids, idFaults],
    [values, ["I16-fall", "I16-long", "I16-negative", "I17-bytes", "I17-cut"]],
  ] as const) {
    for (const name of names) {
      await assert.rejects(read(await open("invalid", name)), { rule: name.split("-")[0] }, name);
    }
  }
});

test("texts are gathered in the order given, and a preview ends with a whole character", async () => {
  const text = (await open("valid", "ragged-text")).nodeTypes[0]!.data.get("text")!;
  assert.deepEqual(await text.gatherValues([4, 1, 0, 4, 2]), ["end", "", "Grüße", "end", "a\0b"]);
  const previews = await Promise.all([0, 2, 3, 4, 8, 9].map((limit) => text.preview(1, 1, limit)));
  assert.deepEqual(
    previews.map(({ start }) => start),
    ["", "", "日", "日", "日本", "日本語"],
  );
  assert.ok(previews.every(({ length }) => length === 9));
  const x = (await open("valid", "both-layouts")).nodeTypes[0]!.data.get("x")!;
  await assert.rejects(x.gatherValues([0]), TypeError);
});

test("a flipped bit in any array of a raw file fails the lookups that use it, unless verifying is off", async () => {
  const { bytes } = load("valid", "both-layouts");
  async function lookUpAll(file: Buffer<ArrayBuffer>, options = {}): Promise<void> {
    const graph = await openBlob(new Blob([file]), options);
    const { nodeTypes, relations } = graph;
    for (const key of graph.blobs) await graph.blob(key);
    const [type] = nodeTypes;
    for (const { data } of [type!, relations[0]!.csc!, relations[0]!.csr!]) {
      for (const column of data.values()) await column.labels();
    }
    for (let node = 0n; node < type!.numNodes; node++) {
      await type!.find(await type!.id(node));
      for (const column of type!.data.values()) await column.gather([node]);
      for (const layout of [relations[0]!.csc!, relations[0]!.csr!]) await layout.edges(node);
    }
  }
  await lookUpAll(bytes);
  let unnoticed = 0;
  for (const { offset } of new Editor(bytes).segments) {
    const flipped = Buffer.from(bytes);
    flipped[offset]! ^= 1;
    await assert.rejects(lookUpAll(flipped), { rule: "C3", message: /of (partition \d of the column|the array)/ });
    unnoticed += await lookUpAll(flipped, { verify: false }).then(
      () => 1,
      () => 0,
    );
  }
  assert.ok(unnoticed > 0);
});

test("a blob that the file stores is not absent, though a name says so", async () => {
  const editor = new Editor(load("valid", "part-second").bytes);
  editor.setKey(1, "blobs/note"); // the end of the key "absent-blobs/note"
  const graph = await openBlob(new Blob([editor.sealed()]));
  assert.deepEqual([graph.blobs, graph.absentBlobs], [["note"], []]);
});

test("an id that no node has is not found", async () => {
  const [texts] = (await open("valid", "ids-text")).nodeTypes;
  for (const id of ["", "no such id"]) assert.equal(await texts!.find(id), undefined);
  await assert.rejects(texts!.find(1), TypeError);
  for (const name of ["ids-int64", "ids-uint64", "ids-decimal"]) {
    const [integers] = (await open("valid", name)).nodeTypes;
    assert.equal(await integers!.find(((await integers!.id(0)) as bigint) + 2n ** 64n * 12345n), undefined);
    await assert.rejects(integers!.find("1"), TypeError);
  }
});

test("a lone surrogate does not find the node whose id is U+FFFD", async () => {
  const editor = new Editor(load("valid", "ids-text").bytes);
  editor.bytes.write("\ufffd", editor.bytes.indexOf("\ufeff\u{1f333}"));
  const [texts] = (await openBlob(new Blob([editor.sealed()]))).nodeTypes;
  assert.deepEqual([await texts!.find("\ufffd"), await texts!.find("\ud800")], [3n, undefined]);
});

test("arguments that are out of range or inexact are refused", async () => {
  const graph = await open("valid", "written-raw");
  const { csc, dst } = graph.relations[0]!;
  const { numEdges } = csc!.partitions[0]!;
  const vast = (await open("valid", "numbers-2e62")).nodeTypes.find((type) => type.numNodes > 2 ** 53)!;
  for (const call of [
    () => csc!.row(-1),
    () => csc!.row(0.5),
    () => csc!.row(dst.numNodes),
    () => csc!.partition(graph.present.length),
    () => csc!.weights!.read(-1),
    () => csc!.weights!.read(0, 1, 0),
    () => csc!.weights!.read(0, 0, numEdges + 1n),
    () => graph.blob("constructor"),
    () => vast.id(2 ** 53),
    () => openBlob(new Blob([]), { maxBytes: NaN }),
  ]) {
    await assert.rejects(call, RangeError, String(call));
  }
});
