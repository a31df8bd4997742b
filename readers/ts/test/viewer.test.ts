import assert from "node:assert/strict";
import { open, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import type { Locator } from "playwright-core";
import { Editor } from "./editor.js";
import { items } from "./expected.js";
import { RangeFile, serve } from "./server.js";
import { load, written } from "./suite.js";
import {
  acrossOrigins,
  bars,
  choose,
  drawn,
  explorer,
  heading,
  neighborhood,
  onDisk,
  page,
  panel,
  press,
  requests,
  search,
  settle,
  submit,
  text,
  verdict,
  VIEWER,
} from "./viewer-page.js";

const MARKUP = '<img src=x onerror="document.title=1">';
const SHOP = written("shop.gf");
const ODD_FILES = [
  "no-nodes",
  "no-relations",
  "numbers-2e62",
  "ids-unknown-kind",
  "part-side",
  "collection-empty",
  "collection-named",
  "collection-sparse",
  "declared-all",
  "ragged-edges",
  "ragged-lists",
  "ragged-part",
  "ragged-unknown-kind",
  "row-shapes",
  "features-all",
  "retired-all",
  "sparse-part",
  "sparse-vast",
];

async function edgeRows(): Promise<string[]> {
  const rows = await page.locator(".edges").first().locator("tbody tr").allInnerTexts();
  return rows.map((row) => row.trim().replace(/\s+/g, " "));
}

function isFocusOnScreen(): Promise<boolean> {
  return page.evaluate(() => {
    const { top, bottom } = document.activeElement!.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });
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
  const details = await text(neighborhood);
  assert.match(details, /number 100, in partition 1/);
  assert.match(details, /x \[2000, 2001, .*, 2011, … 20 in all]/);
  assert.match(details, /1014 10 1970-04-10T23:59:59.500Z 300/);
  // Two spokes to items, two along `follows`, and an edge from each of those two customers to item 1000.
  assert.equal(await explorer.locator("line").count(), 6);

  await press("Back");
  await page.locator("h3", { hasText: "1000" }).waitFor();
  await settle();
  assert.equal(await heading(), "1000");
});

test("a search finds an id in every type, and says so where there is none", async () => {
  await choose(SHOP);
  await search(" c199 ");
  assert.match(await text(neighborhood), /^c199 .* 1000 0 1969-12-31T23:59:59.500Z 0 /);
  await search("1007");
  assert.match(await text(explorer), /Found in customer. Also in: item/);
  await search("c200");
  assert.match(await text(explorer), /No node has this id/);
  await search("#3");
  assert.match(await text(neighborhood), /^c196 .* 1028 0.3 /);
});

test("ids, names, labels and metadata stay text", async () => {
  await choose(SHOP);
  assert.ok((await text(neighborhood)).includes(`${MARKUP} <b>tea</b> sold False`));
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
  // Past Find, Back, the choice of a relation, and the links to three tables of edges.
  for (let i = 0; i < 7; i++) await page.keyboard.press("Tab");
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
  assert.match(await text(neighborhood), /x \[3980, /);
  await choose(parts[1]!);
  assert.match(await text(panel("Summary")), /with 1 of 3 partitions/);
  await search("c99");
  assert.match(await text(neighborhood), /x \(in a side file\)/);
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
  assert.match(await text(neighborhood), /outgoing: 1,500 edges/);
  const sample = (await drawn()).map((title) => Number(title.split(" ")[1]) / 2).sort((a, b) => a - b);
  assert.equal(sample.length, 36);
  for (const [i, edge] of sample.entries()) assert.ok(Math.abs(edge - (i * 1500) / 36) < 8, `edge ${i} is ${edge}`);
  await submit("input[type=number]", "75");
  assert.deepEqual(
    await edgeRows(),
    Array.from({ length: 20 }, (_, i) => `${2 * (1480 + i)} ${(1480 + i) / 4} ${1480 + i}`),
  );

  await choose(written("ring.gf"));
  await search("49");
  assert.deepEqual(await drawn(), ["node 48"]);
  assert.match(await text(explorer), /Some outgoing edges may be left out.* reads all 200,050 edges/);
  await explorer.locator("input[type=checkbox]").press("Space");
  await settle();
  assert.deepEqual((await drawn()).sort(), ["node 48", "node 50", "node 70000"]);
});

test("sparse rows, quantized data and retired nodes show as what they stand for", async () => {
  await choose(written("fan.gf"));
  assert.match(await text(panel("Segments")), /CSC rows/);
  assert.match(await text(panel("Node types")), /x float32\[2], in 4 bits/);
  await search("10");
  assert.match(await text(neighborhood), /x \[10, -10] .* From weight Edge id 7 1.25 5$/);

  const { path, content } = load("valid", "retired-text");
  const retired = items(content.node_types[0]!.retired!);
  await choose(path);
  assert.ok((await text(panel("Node types"))).includes(`of which ${retired.length} retired`));
  await search(`#${retired[0]}`);
  assert.equal(await heading(), `#${retired[0]}, retired`);
  assert.match(await text(neighborhood), /It has no id, edges or data.$/);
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

test("the pages of a table list every edge of a hub", async () => {
  await choose(SHOP);
  const edgeIds = [];
  for (let turn = 0; turn < 10; turn++) {
    edgeIds.push(...(await edgeRows()).map((row) => Number(row.split(" ").at(-1))));
    await press("Next");
    await settle();
  }
  assert.deepEqual(edgeIds, [...Array(200).keys()]);
  assert.equal(await page.inputValue("input[type=number]"), "10");
  await press("Previous");
  await settle();
  assert.match((await edgeRows())[0]!, /^c39 16 /);
});

test("texts, bytes and lists are cut short, and can be seen further and saved whole", async () => {
  await choose(written("notes.gf"));
  assert.match(
    await text(panel("Node types")),
    /body text picture bytes tokens list of int32 genre categories since int64, time in s/,
  );
  await search("0");
  const row = (name: string) => page.locator(".data tr", { hasText: name }).first();
  const body = `${MARKUP}\n${"é".repeat(3000)}END`;
  assert.equal(await text(row("body")), `body ${MARKUP} ${"é".repeat(80)}… (5.9 KiB) More Save`);
  assert.match(await text(row("picture")), /^picture 300 B: 00 01 02 .* 0f … More Save$/);
  assert.match(await text(row("tokens")), /^tokens \[0, 1, .*, 11, … 100 in all] More/);
  assert.equal(await text(row("since")), "since None");
  for (let i = 0; i < 2; i++) {
    await row("body").getByText("More").press("Enter");
    await settle();
  }
  assert.equal(await row("body").locator(".value").textContent(), body);
  assert.equal(await page.locator("main img").count(), 0);

  const downloading = page.waitForEvent("download");
  await row("picture").getByText("Save").press("Enter");
  const saved = await readFile(await (await downloading).path());
  assert.deepEqual(saved, Buffer.from(Array.from({ length: 300 }, (_, i) => i % 256)));
});

test("declarations and the build record are shown", async () => {
  const { path, content } = load("valid", "declared-all");
  await choose(path);
  const relations = await text(panel("Relations"));
  for (const [r, { name, reverse }] of content.relations.entries()) {
    if (reverse === undefined) continue;
    assert.ok(
      relations.includes(`${name} ${reverse === r ? "symmetric" : `reverse of ${content.relations[reverse]!.name}`}`),
    );
  }
  assert.match(relations, /reverse of .* declared as the time/);
  const [option] = Object.entries(content.build!.options);
  assert.ok((await text(panel("Metadata"))).includes(option!.join(" ")));
});

test("a relation in which the node has no edges says that a filter is on", async () => {
  await choose(SHOP);
  await explorer.locator("select").selectOption("follows");
  await settle();
  assert.match(await text(explorer), /It has no edges in this relation. A filter is on/);
});

test("what lies in a side file or another part is named, and a degree is not given as whole", async () => {
  const parts = (await readdir(written("shop"))).sort().map((name) => join(written("shop"), name));
  await choose(...parts);
  assert.doesNotMatch(await text(panel("Summary")), /not open/);
  await choose(...parts.slice(0, 3));
  assert.match(await text(panel("Summary")), /tag “side” is not open. It holds customer: x. These blobs .*: note.$/);
  await choose(written("notes-part.gf"));
  assert.match(await text(panel("Summary")), /the parts that hold partitions 1 and 2 /);
  await search("0");
  assert.match(
    await text(neighborhood),
    /outgoing: at least 9 edges More may lie in partitions 1 and 2, which no open/,
  );
  await search("#39");
  assert.match(await text(neighborhood), /incoming: not in the open files Any that it has lie in partition 2,/);
});

test("a flipped bit is an error that names its array, its partition and its file", async (t) => {
  const side = await readFile(written("shop/side.gf"));
  side[side.indexOf(Buffer.from(Int16Array.of(2000, 2001, 2002).buffer))]! ^= 1;
  const damaged = await onDisk(t, side);
  await choose(written("shop/part-00001.gf"), damaged);
  await search("c99");
  const fault = 'block 0 of partition 1 of the column "x" in the node type "customer" has a wrong checksum';
  assert.ok((await text(neighborhood)).includes(`x The file is damaged. Details: [C3] ${fault}.`));
  await press("Validate");
  assert.equal(await verdict(), `Invalid. The file is damaged. Details: [C3] ${fault} (in "graph.gf").`);

  t.after(() => page.check("#verify"));
  await page.uncheck("#verify");
  await settle();
  await search("c99");
  assert.match(await text(neighborhood), /x \[2001, 2001, /);
});

test("a file on disk that is rewritten while it is open is reported as changed", async (t) => {
  const path = await onDisk(t, await readFile(SHOP));
  await choose(path);
  await writeFile(path, await readFile(written("fan.gf")));
  await search("c99");
  assert.match(await text(explorer), /the file changed while it was open/);
  await press("Validate");
  assert.match(await verdict(), /^The validation did not finish.* the file changed while it was open/);
});

test("the keyboard reads the values of a chart", async () => {
  await choose(SHOP);
  await panel("Partitions").locator("select").focus();
  for (const key of ["Tab", "ArrowRight"]) await page.keyboard.press(key);
  assert.equal(await text(panel("Partitions").locator(".readout")), "Partition 1: 140 edges");
});

test("the browser's Back and Forward move along the nodes that were visited", async () => {
  await choose(SHOP);
  await search("c99");
  await search("c5");
  for (const [move, id] of [
    [-1, "c99"],
    [-1, "1000"],
    [1, "c99"],
  ] as const) {
    await page.evaluate((steps) => history.go(steps), move);
    await page.locator("h3", { hasText: id }).waitFor();
  }
  await settle();
});

test("in a narrow window the focus stays on screen, and a link above the data leads to the edges", async (t) => {
  t.after(() => page.setViewportSize({ width: 1100, height: 700 }));
  await page.setViewportSize({ width: 320, height: 600 });
  await choose(SHOP);
  await page.locator(".edges tbody button").nth(19).press("Enter");
  await settle();
  assert.ok(await isFocusOnScreen());
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal(await page.evaluate(() => document.activeElement!.textContent), "buys, outgoing: 2 edges");
  assert.ok(await isFocusOnScreen());
  assert.equal(await page.evaluate(() => document.activeElement!.tagName), "SUMMARY");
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

test("categories that could not be fetched are asked for again at the next node", async (t) => {
  const bytes = await readFile(written("notes.gf"));
  const categories = bytes.indexOf("drama\0");
  const served = new RangeFile(bytes);
  let isDown = true;
  const origin = await serve(
    t,
    acrossOrigins((request, response) => {
      const [first, last] = request.headers.range!.match(/\d+/g)!.map(Number);
      if (isDown && first! <= categories && categories <= last!) response.writeHead(503).end();
      else served.handle(request, response);
    }),
  );
  await submit("#url", `${origin}/notes.gf`);
  assert.match(await text(page.locator(".data")), /genre The file cannot be read. .* status 503/);
  isDown = false;
  await search("2");
  assert.match(await text(page.locator(".data")), /genre drama/);
});

test("a login page, and a file that is replaced on its server, are reported as that", async (t) => {
  const served = new RangeFile(await readFile(SHOP));
  const origin = await serve(
    t,
    acrossOrigins((request, response) => {
      if (request.url === "/shop.gf") served.handle(request, response);
      else response.writeHead(200, { "content-type": "text/html" }).end("<h1>Sign in</h1>".repeat(999));
    }),
  );
  await submit("#url", `${origin}/private.gf`);
  assert.match(await text(page.locator("main")), /a web page in place of the file; it may ask for a login/);
  await submit("#url", `${origin}/shop.gf`);
  Object.assign(served, { bytes: await readFile(written("fan.gf")), etag: '"2"' });
  await press("Validate");
  assert.match(await verdict(), /^The validation did not finish.* the file changed while it was open/);
});

// This comes last, since the page keeps the false clock.
test("a server that never answers is given up", async (t) => {
  const origin = await serve(t, () => undefined);
  await page.clock.install();
  await page.fill("#url", `${origin}/graph.gf`);
  await Promise.all([page.waitForRequest(`${origin}/graph.gf`), page.keyboard.press("Enter")]);
  await page.clock.fastForward(30_000);
  await settle();
  assert.match(await text(page.locator("main")), /the server sent nothing for 30 seconds/);
});

const smallGraph = panel("Graph");

/** The rows of the graph's own data, of its nodes and of its edges. */
async function graphTables(): Promise<string[][]> {
  const rowsOf = async (table: Locator) => Promise.all((await table.locator("tr").all()).map(text));
  const tables = await Promise.all((await smallGraph.locator("tbody").all()).map(rowsOf));
  return tables.map((rows) => rows.map((row) => row.trim()));
}

async function turn(name: string): Promise<void> {
  await press(name);
  await settle();
}

test("a collection shows one graph at a time, with its nodes, edges and data", async () => {
  await choose(load("valid", "collection-named").path);
  assert.match(await text(smallGraph), /m3 Graph number 0, in partition 0, with 3 nodes and 3 edges/);
  assert.deepEqual(await graphTables(), [
    ["smiles COH", "kind molecule"],
    ["0 6", "1 8", "2 1"],
    ["1 0 1 1", "0 1 0 0", "2 1 2 2"],
  ]);
  assert.equal(await smallGraph.locator(".drawing .node").count(), 3);
  assert.equal(await smallGraph.locator(".drawing .link").count(), 3);
  await turn("Next graph");
  assert.match(await text(smallGraph), /m1 Graph number 1, in partition 0, with 0 nodes and 0 edges/);

  await submit("[aria-label='Graph id']", "m4");
  assert.deepEqual(await graphTables(), [
    ["smiles F", "kind molecule"],
    ["0 1", "1 9"],
    ["0 0 4 4", "1 0 5 5"],
  ]);
  await turn("Next graph");
  assert.match(await text(smallGraph), /m4 Graph number 4, in partition 2/);
  await smallGraph.locator("td button", { hasText: "1" }).first().click();
  await settle();
  assert.match(await text(neighborhood), /number 7, in partition 2/);
  await submit("[aria-label='Graph id']", "m9");
  assert.match(await text(smallGraph), /No graph has this id/);
});

test("a graph may have node types, lie in another part, or be damaged", async () => {
  await choose(load("valid", "collection-typed").path);
  await submit("[aria-label='Graph id']", "#1");
  assert.deepEqual(await smallGraph.locator("summary").allInnerTexts(), [
    "gate: 2 nodes",
    "wire: 3 nodes",
    "drives: 2 edges",
  ]);
  assert.deepEqual((await graphTables())[2], ["0 0", "1 2"]);

  await choose(load("valid", "collection-part").path);
  assert.match(await text(smallGraph), /Graph number 3, in partition 2, with 2 nodes and 1 edge/);
  await turn("Previous graph");
  assert.match(await text(smallGraph), /That lies in a part that is not open/);

  await choose(load("invalid", "I19-graph").path);
  const shown = [];
  for (let number = 0; number < 5; number++) {
    shown.push(await text(smallGraph));
    await turn("Next graph");
  }
  assert.match(shown.join(), /an edge leaves its graph/);
});

test("where blocks are large, the neighbours' rows are read only on request", async (t) => {
  const linksAt = async (path: string) => {
    await choose(path);
    await search("c100");
    return explorer.locator(".drawing .link:not(.spoke)").count();
  };
  const all = await linksAt(SHOP);
  assert.ok(all > 0);
  const editor = new Editor(await readFile(SHOP));
  editor.replaceBlob("note", new Uint8Array(2 ** 21), 2 ** 20);
  assert.equal(await linksAt(await onDisk(t, editor.sealed())), 0);
  assert.match(await text(neighborhood), /Some edges between the neighbours may be left out/);
  await page.getByLabel("Edges among neighbours").check();
  await settle();
  assert.equal(await explorer.locator(".drawing .link:not(.spoke)").count(), all);
});
