import assert from "node:assert/strict";
import { mkdtemp, open, rename, rm, truncate, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { openFile, openUrl, type Graph } from "gformat/node";
import { Editor } from "./editor.js";
import { assertContent } from "./expected.js";
import { RangeFile, serve, type Handler } from "./server.js";
import { load } from "./suite.js";

const { bytes, content } = load("valid", "codec-raw");
const CHANGED = { code: "source", message: /changed/ };
const slice = (graph: Graph) => graph.relations[0]!.csc!.weights!.read(0, 0, 1);

/** A file of the same size and layout, whose arrays all differ. */
function otherFile(): Buffer {
  const editor = new Editor(bytes);
  for (const { offset } of editor.segments) editor.bytes[offset]! ^= 1;
  return editor.sealed();
}

async function onDisk(t: TestContext, data: Uint8Array): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "gformat-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "graph.gf"), data);
  return join(folder, "graph.gf");
}

test("a server that answers wrongly gives a clear error", async (t) => {
  const range = { "content-range": `bytes 0-4159/${bytes.length}` };
  const preamble = bytes.subarray(0, 4160);
  const cases: [RegExp, Handler][] = [
    [/ignores Range/, (_, r) => r.end(bytes)],
    [/ignores Range/, (_, r) => r.write(bytes)], // and never ends
    [/a web page/, (_, r) => r.setHeader("content-type", "text/html").end("<h1>Sign in</h1>")],
    [/status 401; the link may have expired/, (_, r) => r.writeHead(401).end()],
    [/status 404/, (_, r) => r.writeHead(404).end()],
    [/status 416/, (_, r) => r.writeHead(416).end()],
    [/no Content-Range/, (_, r) => r.writeHead(206).end(preamble)],
    [/sent "bytes 1-4160/, (_, r) => r.writeHead(206, { "content-range": "bytes 1-4160/9999" }).end(preamble)],
    [/sent "bytes 0-4159\/\*/, (_, r) => r.writeHead(206, { "content-range": "bytes 0-4159/*" }).end(preamble)],
    [/sent 9 of 4160/, (_, r) => r.writeHead(206, range).end(bytes.subarray(0, 9))],
    [/more than the 4160/, (_, r) => r.writeHead(206, range).write(bytes)],
    [/encoding "other"/, (_, r) => r.writeHead(206, { ...range, "content-encoding": "other" }).end(preamble)],
    [/cannot fetch/, (_, r) => r.destroy()],
  ];
  for (const [message, handler] of cases) {
    await assert.rejects(openUrl(await serve(t, handler)), { code: "source", message });
  }
});

test("a server that falls silent, before or in its answer, is given up", async (t) => {
  const range = { "content-range": `bytes 0-4159/${bytes.length}` };
  for (const handler of [() => undefined, (_, r) => r.writeHead(206, range).write("x")] satisfies Handler[]) {
    await assert.rejects(openUrl(await serve(t, handler), { timeoutMs: 100 }), {
      code: "source",
      message: /sent nothing/,
    });
  }
});

test("a file that is shorter than the first range is refused for its rule", async (t) => {
  await assert.rejects(openUrl(await serve(t, new RangeFile(new Uint8Array()).handle)), { rule: "P1" });
  await assert.rejects(openUrl(await serve(t, new RangeFile(bytes.subarray(0, 99)).handle)), { rule: "P2" });
  await assert.rejects(openUrl(await serve(t, (_, r) => r.end(bytes.subarray(0, 99)))), { rule: "P2" });
});

test("the request's headers and signal reach every fetch", async (t) => {
  const served = new RangeFile(bytes);
  const url = await serve(t, (q, r) => (q.headers["x-key"] === "k" ? served.handle(q, r) : r.writeHead(403).end()));
  const control = new AbortController();
  const graph = await openUrl(url, { request: { headers: { "x-key": "k" }, signal: control.signal } });
  await slice(graph);
  control.abort();
  await assert.rejects(graph.validate(), { code: "source", message: /abort/ });
});

for (const [before, after, error] of [
  ['"1"', '"2"', CHANGED],
  ['W/"1"', 'W/"1"', { rule: "C1" }],
  [undefined, undefined, { rule: "C1" }],
] as const) {
  test(`a served file that is replaced is not misread, with the ETags ${before} and ${after}`, async (t) => {
    const served = Object.assign(new RangeFile(bytes), { etag: before });
    const graph = await openUrl(await serve(t, served.handle));
    Object.assign(served, { bytes: otherFile(), etag: after });
    await assert.rejects(slice(graph), error);
  });
}

test("a served file that is replaced between the preamble and the header is reported as changed", async (t) => {
  const served = new RangeFile(bytes);
  const url = await serve(t, (request, response) => {
    served.handle(request, response);
    Object.assign(served, { bytes: otherFile(), etag: '"2"' });
  });
  await assert.rejects(openUrl(url), CHANGED);
});

test("a served file that is updated in place keeps its generation", async (t) => {
  const served = new RangeFile(bytes);
  const graph = await openUrl(await serve(t, served.handle));
  Object.assign(served, { bytes: Buffer.concat([bytes, bytes]).fill(7, 64, 4160), etag: '"2"' });
  await assertContent(graph, content);
});

test("a file on disk that is overwritten or cut is reported as changed", async (t) => {
  for (const change of [(path: string) => writeFile(path, Buffer.concat([otherFile(), bytes])), truncate]) {
    const path = await onDisk(t, bytes);
    const graph = await openFile(path);
    await change(path);
    await assert.rejects(slice(graph), CHANGED);
    await graph.close();
  }
});

test("a file on disk stays readable when another takes its name, until it is closed", async (t) => {
  const path = await onDisk(t, bytes);
  const graph = await openFile(path);
  await rename(await onDisk(t, otherFile()), path);
  await assertContent(graph, content);
  await graph.close();
  await assert.rejects(graph.validate(), { code: "source" });
});

test("a path that is no file gives a clear error", async (t) => {
  await assert.rejects(openFile(`${await onDisk(t, bytes)}.missing`), { code: "source", message: /ENOENT/ });
  await assert.rejects(openFile(tmpdir()), { code: "source", message: /not a regular file/ });
});

test("offsets above 2^32 are exact", async (t) => {
  const shift = 2 ** 32;
  const editor = new Editor(bytes);
  editor.moveBy(shift);
  const path = await onDisk(t, editor.sealed().subarray(0, 4160));
  const sparse = await open(path, "r+");
  await sparse.write(editor.bytes, 0, bytes.length, shift);
  await sparse.close();

  const graph = await openFile(path);
  await assertContent(graph, content);
  await graph.validate();
  await graph.close();
});
