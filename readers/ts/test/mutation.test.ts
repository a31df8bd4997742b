import assert from "node:assert/strict";
import { test } from "node:test";
import { GformatError, openBlob, type Graph, type NodeType } from "gformat";
import { Editor } from "./editor.js";
import { load } from "./suite.js";

// For a longer run: MUTATIONS=100000 SEED=2 node --test build/mutation.test.js
const RUNS = Number(process.env.MUTATIONS ?? 600);
let state = Number(process.env.SEED ?? 1);

function below(limit: number): number {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}

const pick = <T>(items: readonly T[]) => items[below(items.length)]!;

const FILES = [
  ...["blobs", "both-layouts", "codec-delta", "codec-frames", "heterogeneous", "ids-decimal", "ids-text"],
  ...["labels", "numbers-2e62", "order-time", "part-side", "row-shapes"],
  ...["features-all", "quantized-literals", "retired-text", "sparse-mixed"],
  ...[
    "collection-named",
    "declared",
    "ragged-compressed",
    "ragged-edges",
    "ragged-lists",
    "ragged-sparse",
    "ragged-text",
  ],
].map((name) => load("valid", name));

/** Changes the header, an array or a block table. */
function mutate(editor: Editor): void {
  const { offset, size, tableAt, blocks } = pick(editor.segments);
  const header = editor.headerAt + below(editor.headerSize);
  const at = pick([header, header, header, offset + below(size), offset + below(size), tableAt + below(16 * blocks)]);
  if (below(4) > 0) editor.bytes[at]! ^= 1 << below(8);
  else editor.bytes.fill(pick([0, 0x7f, 0xff]), at, Math.min(at + pick([2, 4, 8]), editor.bytes.length));
}

async function findLastNode(type: NodeType): Promise<void> {
  const last = type.numNodes - 1n;
  if (last < 0n || (await type.isRetired(last))) return;
  await type.find(await type.id(last));
}

/** Makes every kind of read, and gives the codes of the errors. Any error but a GformatError escapes. */
async function readAll(graph: Graph): Promise<string[]> {
  const layouts = graph.relations.flatMap(({ csc, csr }) => [csc ?? [], csr ?? []].flat());
  const columns = [
    ...[...graph.nodeTypes, ...layouts].flatMap(({ data }) => [...data.values()]),
    ...layouts.flatMap(({ weights, edgeIds }) => [weights ?? [], edgeIds ?? []].flat()),
  ];
  const results = await Promise.allSettled([
    ...graph.blobs.map((key) => graph.blob(key)),
    ...graph.nodeTypes.map(findLastNode),
    ...(graph.collection?.graphs.numNodes ? [graph.collection.nodesOf(0), findLastNode(graph.collection.graphs)] : []),
    ...columns.flatMap((column) => [
      column.labels(),
      ...graph.present.map((_, p) => (column.kind === "Fixed" ? column.read(p) : column.readValues(p))),
    ]),
    ...layouts.flatMap((layout) =>
      layout.partitions.flatMap(({ offset, numNodes }, p) =>
        numNodes ? [layout.partition(p), layout.edges(offset), layout.degrees(offset, offset + 1n)] : [],
      ),
    ),
  ]);
  return results.flatMap((result) => (result.status === "rejected" ? [refusal(result.reason).code] : []));
}

function refusal(error: unknown): GformatError {
  if (!(error instanceof GformatError)) throw error;
  assert.doesNotMatch(error.message, /\p{Cc}/u);
  return error;
}

test("with its checksums repaired, a mutated file is refused for a rule, or else reads without a fault", async () => {
  const outcomes = new Set<string>();
  for (let run = 0; run < RUNS; run++) {
    const editor = new Editor(pick(FILES).bytes);
    for (let count = 1 + below(2); count > 0; count--) mutate(editor);
    const graph = await openBlob(new Blob([editor.sealed()]), { maxBytes: 2 ** 24 }).catch(refusal);
    const codes = graph instanceof GformatError ? [] : await readAll(graph);
    const error = graph instanceof GformatError ? graph : await graph.validate().catch(refusal);
    if (error) assert.equal(error.code, "invalid", `run ${run}: ${error.message}`);
    else assert.ok(!codes.includes("invalid") && !codes.includes("source"), `run ${run} passed validate`);
    outcomes.add(error?.rule?.[0] ?? "valid");
  }
  assert.deepEqual([...outcomes].sort(), ["C", "G", "H", "I", "N", "S", "valid"]);
});

test("with its checksums left alone, a mutated file is refused for a checksum", async () => {
  for (let run = 0; run < RUNS / 4; run++) {
    const { bytes } = pick(FILES);
    const editor = new Editor(bytes);
    while (editor.bytes.equals(bytes)) mutate(editor);
    const validating = openBlob(new Blob([editor.bytes])).then((graph) => graph.validate());
    await assert.rejects(validating, { rule: /^(H1|C1|C3|C5)$/ }, `run ${run}`);
  }
});
