import assert from "node:assert/strict";
import { mkdtemp, open, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import type { Locator } from "playwright-core";
import { launchChromium } from "./chromium.js";
import { Editor } from "./editor.js";
import { items } from "./expected.js";
import { RangeFile, serve, type Handler } from "./server.js";
import { load, written } from "./suite.js";

const VIEWER = new URL("../dist/viewer.html", import.meta.url).href;
const MARKUP = '<img src=x onerror="document.title=1">';
const SHOP = written("shop.gf");
const ODD_FILES = [
  "no-nodes",
  "no-relations",
  "numbers-2e62",
  "ids-unknown-kind",
  "part-side",
  "row-shapes",
  "features-all",
  "retired-all",
  "sparse-part",
  "sparse-vast",
];

// One page serves all tests, as it would a user who opens file after file.
const browser = await launchChromium();
after(() => browser.close());
const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
const requests: string[] = [];
const faults: string[] = [];
page.on("request", (request) => requests.push(request.url()));
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
await page.goto(VIEWER);

const panel = (name: string) => page.locator(`section[aria-label="${name}"]`);
const explorer = panel("Neighbourhood");
const press = (name: string) => page.locator("button", { hasText: name }).first().press("Enter");
const heading = () => page.locator("h3").textContent();
const text = async (locator: Locator) => (await locator.innerText()).replace(/\s+/g, " ");
const bars = (name: string) => panel(name).locator("rect title").allTextContents();
const drawn = () => explorer.locator(".node[role=button] title").allTextContents();

async function settle(): Promise<void> {
  await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
  assert.deepEqual(faults.splice(0), []);
}

async function choose(...paths: string[]): Promise<void> {
  await page.setInputFiles("#files", paths);
  await settle();
}

async function submit(selector: string, value: string): Promise<void> {
  await page.fill(selector, value);
  await page.keyboard.press("Enter");
  await settle();
}

const search = (id: string) => submit("input[type=search]", id);

async function verdict(): Promise<string> {
  const status = panel("Summary").locator("[role=status]:not(:empty)");
  return (await status.textContent())!;
}

function acrossOrigins(handle: Handler): Handler {
  return (request, response) => {
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-expose-headers", "Content-Range, ETag");
    handle(request, response);
  };
}

async function onDisk(t: TestContext, bytes: Uint8Array | string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "gformat-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "graph.gf"), bytes);
  return join(folder, "graph.gf");
}

test("a dropped file shows its types, relations, segments, partitions and degrees", async () => {
  const bytes = await readFile(SHOP);
  await page.evaluate((encoded) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], "shop.gf"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, bytes.toString("base64"));
  await settle();
  assert.match(await text(panel("Summary")), /^shop.gf Nodes 210 Edges 599 Partitions 3 /);
  assert.match(await text(panel("Node types")), /customer 200 text x int16\[20] item 10 integers/);
  assert.match(await text(panel("Relations")), /customer buys item 400 CSC, CSR weight float32 when int64, time in ms/);
  assert.deepEqual(await bars("Partitions"), [
    "Partition 0: 299 edges",
    "Partition 1: 140 edges",
    "Partition 2: 160 edges",
  ]);
  const filledBins = (await bars("Degrees")).filter((bar) => !bar.endsWith(": 0 nodes"));
  assert.deepEqual(filledBins, ["Degree 16 to 31: 9 nodes", "Degree 128 to 255: 1 node"]);

  // The column x has 200 rows of 40 bytes.
  assert.match(await text(panel("Segments")), /customer: x 3 7.8 KiB/);
  const tile = (await page.locator('.map [title^="customer: x,"]').boundingBox())!;
  const map = (await page.locator(".map").boundingBox())!;
  const share = (tile.width * tile.height) / (map.width * map.height);
  assert.ok(Math.abs(share - 8000 / bytes.length) < 0.02, `${share}`);
});

test("a hub shows a sample, a click moves to a neighbour, and Back returns", async () => {
  await choose(SHOP);
  assert.equal(await heading(), "1000");
  assert.equal(new Set(await drawn()).size, 36);
  assert.match(await text(explorer), /a sample of 36 of its 200 edges/);

  await explorer.locator(".node", { hasText: "customer c99" }).locator("circle").last().click();
  await settle();
  assert.equal(await heading(), "c99");
  assert.deepEqual((await drawn()).sort(), ["customer c100", "customer c98", "item 1000", "item 1014"]);
  const details = await text(page.locator(".details"));
  assert.match(details, /number 100, in partition 1/);
  assert.match(details, /x \[2000, 2001, .*, 2011, …] \(20 values\)/);
  assert.match(details, /1014 10 1970-04-10T23:59:59.500Z 300/);
  // Two spokes to items, two along `follows`, and an edge from each of those two customers to item 1000.
  assert.equal(await explorer.locator("line").count(), 6);

  await press("Back");
  await settle();
  assert.equal(await heading(), "1000");
});

test("a search finds an id in every type, and says so where there is none", async () => {
  await choose(SHOP);
  await search(" c199 ");
  assert.match(await text(page.locator(".details")), /^c199 .* 1000 0 1969-12-31T23:59:59.500Z 0 /);
  await search("1007");
  assert.match(await text(explorer), /Found in customer. Also in: item/);
  await search("c200");
  assert.match(await text(explorer), /No node has this id/);
  await search("#3");
  assert.match(await text(page.locator(".details")), /^c196 .* 1028 0.3 /);
});

test("ids, names, labels and metadata stay text", async () => {
  await choose(SHOP);
  assert.ok((await text(page.locator(".details"))).includes(`${MARKUP} <b>tea</b> sold false`));
  assert.ok((await text(panel("Metadata"))).includes(`${MARKUP} </script><script>document.title=1</script>`));
  await search(MARKUP);
  assert.equal(await heading(), MARKUP);
  assert.ok((await drawn()).includes("customer left\\u202eright"));
  assert.equal(await page.locator("main :is(img, b, script)").count(), 0);
  assert.equal(await page.title(), "gformat viewer");
});

test("the keyboard goes from the search to the drawing, round it, and on to a neighbour", async () => {
  await choose(SHOP);
  await search("c99");
  const focused = () => page.evaluate(() => document.activeElement!.querySelector("title")?.textContent);
  // Past Find, Back and the choice of a relation.
  for (let i = 0; i < 4; i++) await page.keyboard.press("Tab");
  const seen = [];
  for (let i = 0; i < 4; i++) {
    await page.keyboard.press("ArrowLeft");
    seen.push(await focused());
  }
  assert.deepEqual(seen.toSorted(), (await drawn()).sort());
  await page.keyboard.press("Enter");
  await settle();
  assert.equal(await heading(), seen.at(-1)!.split(" ")[1]);
  assert.equal(await page.evaluate(() => document.activeElement!.tagName), "H3");
});

test("it fits a narrow window, and follows the dark scheme", async (t) => {
  t.after(() => page.setViewportSize({ width: 1100, height: 700 }));
  await page.setViewportSize({ width: 320, height: 600 });
  await choose(SHOP);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 320));
  const outside = await explorer.locator(".node circle").evaluateAll((circles) => {
    const frame = document.querySelector(".drawing")!.getBoundingClientRect();
    return circles
      .map((circle) => circle.getBoundingClientRect())
      .filter(
        (box) => box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom,
      ).length;
  });
  assert.equal(outside, 0);

  for (const [colorScheme, isInkDarker] of [
    ["dark", false],
    ["light", true],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const [ink, paper] = await explorer.evaluate((section) => {
      const { color, backgroundColor } = getComputedStyle(section);
      return [color, backgroundColor].map((rgb) => parseInt(rgb.slice(4)));
    });
    assert.ok(isInkDarker ? ink! + 150 < paper! : paper! + 150 < ink!, colorScheme);
  }
});

test("parts open together, and one alone says what it lacks", async () => {
  const parts = (await readdir(written("shop"))).sort().map((name) => join(written("shop"), name));
  await choose(...parts);
  await search("c0");
  assert.match(await text(page.locator(".details")), /x \[3980, /);
  await choose(parts[1]!);
  assert.match(await text(panel("Summary")), /with 1 of 3 partitions/);
  await search("c99");
  assert.match(await text(page.locator(".details")), /x \(in another part\)/);
  assert.ok((await drawn()).includes("item #0"));
  await search("c0");
  assert.match(await text(explorer), /Another part of the graph may have it/);
});

test("the degrees of many nodes are sampled, and counted on request", async () => {
  await choose(written("ring.gf"));
  assert.match(await text(panel("Degrees")), /in a sample of 65,536 of 200,000/);
  await press("Count all");
  await settle();
  assert.match(await text(panel("Degrees")), /Highest: 70000 \(51\) 0 \(1\) 1 \(1\)/);
  assert.equal((await bars("Degrees"))[1], "Degree 1: 199,999 nodes");
});

test("a scan finds the edges that no row lists: at once in a small file, on request in a large one", async () => {
  await choose(written("fan.gf"));
  await search("7");
  const details = await text(page.locator(".details"));
  assert.match(details, /outgoing: 1,500 edges A sample of 36/);
  const rows = await page.locator(".edges tbody tr").allInnerTexts();
  const edges = rows.map((row) => row.split(/\s+/).map(Number));
  assert.equal(edges.length, 36);
  for (const [i, [to, weight, edgeId]] of edges.entries()) {
    assert.deepEqual([to, weight], [2 * edgeId!, edgeId! / 4]);
    assert.ok(Math.abs(edgeId! - (i * 1500) / 36) < 8, `edge ${i} of the sample is ${edgeId}`);
  }

  await choose(written("ring.gf"));
  await search("49");
  assert.deepEqual(await drawn(), ["node 48"]);
  assert.match(await text(explorer), /Some outgoing edges may be left out.* reads all 200,050 edges/);
  await page.locator("input[type=checkbox]").press("Space");
  await settle();
  assert.deepEqual((await drawn()).sort(), ["node 48", "node 50", "node 70000"]);
});

test("sparse rows, quantized data and retired nodes show as what they stand for", async () => {
  await choose(written("fan.gf"));
  assert.match(await text(panel("Segments")), /CSC rows/);
  assert.match(await text(panel("Node types")), /x float32\[2], in 4 bits/);
  await search("10");
  assert.match(await text(page.locator(".details")), /x \[10, -10] .* From weight Edge id 7 1.25 5$/);

  const { path, content } = load("valid", "retired-text");
  const retired = items(content.node_types[0]!.retired!);
  await choose(path);
  assert.ok((await text(panel("Node types"))).includes(`of which ${retired.length} retired`));
  await search(`#${retired[0]}`);
  assert.equal(await heading(), `#${retired[0]}, retired`);
  assert.match(await text(page.locator(".details")), /It has no id, edges or data.$/);
});

test("a file of 5 GiB opens after a few small reads, and validates", async (t) => {
  const editor = new Editor(await readFile(SHOP));
  const gap = 5 * 2 ** 30;
  editor.moveBy(gap);
  const path = await onDisk(t, editor.sealed().subarray(0, 4160));
  const sparse = await open(path, "r+");
  await sparse.write(editor.bytes, 0, editor.bytes.length, gap);
  await sparse.close();
  await choose(path);
  assert.match(await text(panel("Summary")), /Size 5.0 GiB Read to show this \d\d\.\d KiB/);
  assert.equal(await heading(), "1000");
  await press("Validate");
  assert.match(await verdict(), /^Valid/);
});

test("a bad file gets a plain message, on opening or from validation", async (t) => {
  const shop = await readFile(SHOP);
  for (const [content, message] of [
    ["from,to\n1,2\n", /^This is not a .gf file/],
    [shop.subarray(0, -100), /^The file is cut off/],
  ] as const) {
    await choose(await onDisk(t, content));
    assert.match(await text(page.locator("main")), message);
  }
  await choose(SHOP, written("ring.gf"));
  assert.match(await text(page.locator("main")), /^These files do not belong together/);
  await choose(load("invalid", "I11-blob").path);
  await press("Validate");
  assert.match(await verdict(), /^Invalid. The file is damaged. Details: \[I11]/);
});

test("odd but valid files show without a failure", async () => {
  for (const name of ODD_FILES) {
    await choose(load("valid", name).path);
    assert.deepEqual(await page.locator("[role=alert]").allTextContents(), [], name);
    assert.doesNotMatch(await page.locator("main").innerHTML(), /undefined|="NaN/, name);
  }
});

test("so far the page has asked for nothing but itself", () => {
  assert.deepEqual(
    requests.filter((url) => !/^(data|blob):/.test(url)),
    [VIEWER],
  );
});

test("a URL is read in ranges, validation shows progress and stops, and no secret is shown", async (t) => {
  const served = new RangeFile(await readFile(written("ring.gf")));
  let answersLeft = Infinity;
  const origin = await serve(
    t,
    acrossOrigins((request, response) => {
      if (request.url!.includes("missing")) response.writeHead(404).end();
      else if (answersLeft-- > 0) served.handle(request, response);
    }),
  );
  await submit("#url", `${origin}/ring.gf?sig=SECRET`);
  assert.match(await text(panel("Summary")), /^ring.gf Nodes 200,000/);
  assert.doesNotMatch(await page.locator("main").innerHTML(), /SECRET/);

  // The preamble, the header, four block tables and one segment arrive. Then the server stalls.
  answersLeft = 7;
  await press("Validate");
  await panel("Summary").getByText("Checksums: ").waitFor();
  const done = await page.locator("progress").evaluate((bar: HTMLProgressElement) => bar.position);
  assert.ok(done > 0 && done < 1, `${done}`);
  await press("Stop");
  assert.match(await verdict(), /^Stopped/);

  await submit("#url", `${origin}/missing.gf?sig=SECRET`);
  assert.equal(
    await text(page.locator("main")),
    "The file cannot be read. Details: the server answered with the status 404.",
  );
  await submit("#url", "graph.gf");
  assert.match(await text(page.locator("main")), /^Give a URL that starts with http/);
});
