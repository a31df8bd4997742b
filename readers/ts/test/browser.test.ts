import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";

import { test } from "node:test";
import { launchChromium } from "./chromium.js";
import { items } from "./expected.js";
import { RangeFile, serve, type Handler } from "./server.js";
import { load } from "./suite.js";

const root = new URL("..", import.meta.url);
const IMPORTS = {
  gformat: "/dist/index.js",
  "hash-wasm": "/node_modules/hash-wasm/dist/index.esm.js",
  zstddec: "/node_modules/zstddec/dist/zstddec.mjs",
};
const SCRIPTS = new Set([
  ...Object.values(IMPORTS),
  ...readdirSync(new URL("dist", root), { recursive: true, encoding: "utf8" }).map((path) => `/dist/${path}`),
]);

const site: Handler = ({ url = "" }, response) => {
  if (SCRIPTS.has(url)) {
    response.setHeader("content-type", "text/javascript").end(readFileSync(new URL(`.${url}`, root)));
  } else {
    const page = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
    response.setHeader("content-type", "text/html").end(page);
  }
};

test("Chromium reads a compressed file over ranges from another origin, and from a Blob", async (t) => {
  const { bytes, content } = load("valid", "codec-delta");
  const served = new RangeFile(bytes);
  const files = await serve(t, (request, response) => {
    response.setHeader("access-control-allow-origin", "*");
    if (request.url !== "/unexposed") response.setHeader("access-control-expose-headers", "Content-Range, ETag");
    served.handle(request, response);
  });
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(await serve(t, site));
  const stored = content.relations[0]!.csc!;
  const indices = items(stored.indices.arrays[0]!);

  const overRanges = await page.evaluate(async (url) => {
    const graph = await (await import("gformat")).openUrl(url);
    return [...(await graph.relations[0]!.csc!.partition(0)).indices];
  }, files);
  assert.deepEqual(overRanges, indices);
  assert.equal(served.takeRanges().length, 6, "the preamble, the header, and two arrays with their tables");

  const fromBlob = await page.evaluate(
    async (file) => {
      const graph = await (await import("gformat")).openBlob(new Blob([Uint8Array.from(file)]));
      await graph.validate();
      return [...(await graph.relations[0]!.csc!.partition(0)).indices];
    },
    [...bytes],
  );
  assert.deepEqual(fromBlob, indices);

  await assert.rejects(
    page.evaluate(async (url) => (await import("gformat")).openUrl(url), `${files}/unexposed`),
    /Access-Control-Expose-Headers/,
  );
});
