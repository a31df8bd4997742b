import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { openBlob, openUrl } from "gformat";
import { verifyHeader } from "../dist/header/verifier.js";
import { Cache } from "../dist/storage/cache.js";
import { Editor } from "./editor.js";
import { RangeFile, serve } from "./server.js";
import { load } from "./suite.js";

function withBlob(content: Uint8Array): [key: string, file: Buffer<ArrayBuffer>] {
  const { bytes, content: described } = load("valid", "written-raw");
  const [key] = Object.entries(described.blobs).find(([, { dtype, shape }]) => dtype === 2 && shape.length === 1)!;
  const editor = new Editor(bytes);
  editor.replaceBlob(key, content, 4096);
  return [key, editor.sealed()];
}

test("a large array is fetched in requests of at most 8 MiB, and verified to its last byte", async (t) => {
  const content = createHash("shake128", { outputLength: 9_000_001 }).digest();
  const [key, file] = withBlob(content);
  const served = new RangeFile(file);
  const graph = await openUrl(await serve(t, served.handle));
  served.takeRanges();
  assert.ok(content.equals((await graph.blob(key)).values as Uint8Array));
  assert.deepEqual(served.takeLengths().slice(1), [2 ** 23, content.length - 2 ** 23]);
  file[file.indexOf(content.subarray(-16)) + 15]! ^= 1;
  await assert.rejects(graph.blob(key), { rule: "C3" });
});

test("maxBytes bounds the header and each array, but not the checksums of validate", async () => {
  const [key, file] = withBlob(new Uint8Array(100_000));
  const open = (maxBytes: number) => openBlob(new Blob([file]), { maxBytes });
  await assert.rejects(open(100), { code: "limit", message: /the header needs/ });
  await assert.rejects((await open(99_999)).blob(key), { code: "limit", message: /needs 100000 bytes/ });
  await (await open(99_999)).validate();
  assert.equal((await (await open(100_000)).blob(key)).values.length, 100_000);
});

/** A header that reaches `count` tables: the root, and one `Entry` again and again. */
function headerWithTables(count: number): Uint8Array<ArrayBuffer> {
  const root = 48;
  const metadata = 60;
  const entry = metadata + 4 * count;
  const empty = entry + 12;
  const bytes = Buffer.alloc(empty + 8);
  const link = (from: number, to: number) => bytes.writeUInt32LE(to - from, from);
  link(0, root);
  bytes.write("GFMT", 4);
  // Two vtables. All required vectors of the root share one field, and all vectors and strings but one are empty.
  const vtables = [...[28, 12, 0, 0, 0, 4, 4, 4, 4, 0, 4, 4, 4, 8], ...[8, 12, 4, 8]];
  vtables.forEach((value, i) => bytes.writeUInt16LE(value, 8 + 2 * i));
  bytes.writeInt32LE(root - 8, root);
  bytes.writeInt32LE(entry - 36, entry);
  for (const field of [root + 4, entry + 4, entry + 8]) link(field, empty);
  link(root + 8, metadata);
  bytes.writeUInt32LE(count - 1, metadata);
  for (let item = metadata + 4; item < entry; item += 4) link(item, entry);
  return bytes;
}

test("a header may reach 1,000,000 tables, and no more", () => {
  verifyHeader(headerWithTables(1_000_000));
  assert.throws(() => verifyHeader(headerWithTables(1_000_001)), { rule: "H3", message: /tables/ });
});

test("a cache drops what was used longest ago", () => {
  const cache = new Cache<Uint8Array>(25_000);
  const held = () => ["a", "b", "c"].filter((key) => cache.get(key));
  cache.set("a", new Uint8Array(10_000));
  cache.set("b", new Uint8Array(10_000));
  cache.get("a");
  cache.set("c", new Uint8Array(10_000));
  assert.deepEqual(held(), ["a", "c"]);
  cache.set("b", new Uint8Array(30_000));
  assert.deepEqual(held(), ["b"]);
});
