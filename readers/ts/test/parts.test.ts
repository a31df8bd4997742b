import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFile, link, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { openBlob, openFile, openFolder, openUrl, type Graph, type Progress } from "gformat/node";
import { RangeFile, serve } from "./server.js";
import { load, written } from "./suite.js";

const folder = written("shop");
const paths = (await readdir(folder)).sort().map((name) => join(folder, name));
const [first, second, third, side] = paths as [string, string, string, string];
const blobs = (files: string[]) => Promise.all(files.map(async (path) => new Blob([await readFile(path)])));

async function scratch(t: TestContext): Promise<string> {
  const path = await mkdtemp(join(tmpdir(), "gformat-"));
  t.after(() => rm(path, { recursive: true }));
  return path;
}

/** Asserts what files/make.py says of the shop, at nodes of every partition. */
async function assertShop(graph: Graph): Promise<void> {
  const [customers, items] = graph.nodeTypes;
  const { csc, csr } = graph.relations.find(({ name }) => name === "buys")!;
  assert.deepEqual(graph.present, [true, true, true]);
  for (const c of [0, 99, 100, 149, 150, 199]) {
    assert.equal(await customers!.find(`c${199 - c}`), BigInt(c));
    const { neighbors, weights, edgeIds, data } = await csr!.edges(c);
    assert.deepEqual([...neighbors].map(Number), [0, 1 + (c % 9)]);
    assert.deepEqual([...edgeIds!].map(Number), [c, 200 + c]);
    assert.deepEqual(weights!.values, Float32Array.of(c / 10, c / 10));
    assert.equal(data.get("when")!.values[0], BigInt(c * 86_400_000 - 500));
  }
  assert.equal(await customers!.find("c200"), undefined);
  assert.equal(await items!.find(1063), 9n);
  assert.deepEqual([...(await csc!.degrees(0, 10))].map(Number), [200, 23, 23, 22, 22, 22, 22, 22, 22, 22]);

  const nodes = [199, 0, 150, 0, 100, 1];
  const rows = await customers!.data.get("x")!.gather(nodes);
  assert.deepEqual(rows.shape, [6n, 20n]);
  assert.deepEqual(
    [...rows.values],
    nodes.flatMap((c) => Array.from({ length: 20 }, (_, i) => 20 * c + i)),
  );
  assert.equal(Buffer.from((await graph.blob("note")).values as Uint8Array).toString(), "open daily");
  await graph.validate();
  await graph.close();
}

test("a file, its folder of parts, and those parts in another order read alike", async () => {
  await assertShop(await openFile(written("shop.gf")));
  await assertShop(await openFolder(folder));
  await assertShop(await openBlob(await blobs([side, third, first, second, first])));
});

test("so do parts on a server", async (t) => {
  const urls = paths.map(async (path) => serve(t, new RangeFile(await readFile(path)).handle));
  await assertShop(await openUrl(await Promise.all(urls)));
});

test("texts and lists are gathered across parts, and are absent without theirs", async () => {
  const [rest, start] = await blobs([written("notes-rest.gf"), written("notes-part.gf")]);
  const { data } = (await openBlob([rest!, start!])).nodeTypes[0]!;
  assert.deepEqual(await data.get("body")!.gatherValues([39, 1, 10]), ["note 39", "note 1", "note 10"]);
  assert.deepEqual(await data.get("tokens")!.gatherValues([20]), [
    { dtype: "Int32", shape: [1n], values: Int32Array.of(20) },
  ]);
  const alone = (await openBlob(rest!)).nodeTypes[0]!.data.get("body")!;
  await assert.rejects(alone.gatherValues([39, 1]), { code: "absent" });
});

test("what lies in a part that is not open is absent, never empty", async () => {
  const graph = await openBlob(await blobs([second]));
  const [customers, items] = graph.nodeTypes;
  const { csr } = graph.relations[0]!;
  assert.equal(await customers!.find("c99"), 100n);
  assert.equal(await items!.find(1007), 1n);
  // The items' ids rise with their numbers, so one between two that are stored is surely missing.
  assert.equal(await items!.find(1008), undefined);
  for (const call of [
    () => customers!.find("c199"),
    () => items!.find(1000),
    () => items!.find(1063),
    () => csr!.edges(0),
    () => csr!.degrees(149, 151),
    () => customers!.data.get("x")!.gather([100]),
    () => graph.blob("note"),
  ]) {
    await assert.rejects(call, { code: "absent" }, String(call));
  }
});

test("a limit takes a row's edges at even steps, each with its own data", async () => {
  const graph = await openBlob(await blobs(paths));
  const { degree, neighbors, weights, data } = await graph.relations[0]!.csc!.edges(0, { limit: 4, data: [] });
  assert.deepEqual([degree, [...neighbors].map(Number), data.size], [200n, [0, 50, 100, 150], 0]);
  assert.deepEqual(weights!.values, Float32Array.of(0, 5, 10, 15));
  await assert.rejects(graph.relations[0]!.csc!.edges(0, { data: ["price"] }), RangeError);
});

test("files that are not parts of one graph are refused, and a bad one is named by its place", async (t) => {
  const other = load("valid", "part-first").path;
  await assert.rejects(openFile([first, other]), { code: "mismatch", message: /1 and 2 are not parts/ });
  await assert.rejects(openFile([written("ring.gf"), written("ring.gf")]), { code: "mismatch" });
  await assert.rejects(openFile([first, load("invalid", "I11-blob").path.replace(/gf$/, "json"), second]), {
    rule: "P1",
    message: /file 2 of 3/,
  });
  await assert.rejects(openFile([]), RangeError);
  await assert.rejects(openFolder(await scratch(t)), { code: "source", message: /no .gf file/ });
});

test("validation reports progress up to its totals, and stops where the callback throws", async () => {
  const graph = await openBlob(await blobs(paths));
  const last = new Map<string, Progress>();
  await graph.validate({ onProgress: (progress) => last.set(progress.stage, progress) });
  assert.deepEqual([...last.keys()], ["checksums", "invariants"]);
  for (const { done, total } of last.values()) assert.ok(done === total && total > 0);
  await assert.rejects(graph.validate({ onProgress: () => assert.fail("stop") }), /stop/);
});

test("more parts than the process may have descriptors open, and one that is replaced is noticed", async (t) => {
  const many = await scratch(t);
  await copyFile(first, join(many, "a0.gf"));
  for (let i = 1; i < 250; i++) await link(join(many, "a0.gf"), join(many, `a${i}.gf`));
  await copyFile(third, join(many, "z.gf"));
  const program = `
    const { openFolder } = await import("${new URL("../dist/node.js", import.meta.url).href}");
    const graph = await openFolder(process.argv[1]);
    process.stdout.write(await graph.nodeTypes[0].id(199));`;
  const command = [
    "-c",
    'ulimit -n 200 && exec "$@"',
    "sh",
    process.execPath,
    "--input-type=module",
    "-e",
    program,
    many,
  ];
  assert.equal(execFileSync("sh", command, { encoding: "utf8" }), "c0");

  const graph = await openFolder(many);
  await writeFile(join(many, "new"), (await readFile(third)).fill(1));
  await rename(join(many, "new"), join(many, "z.gf"));
  await assert.rejects(graph.nodeTypes[0]!.id(199), { code: "source", message: /changed/ });
  await graph.close();
});
