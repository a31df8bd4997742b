// Prints, as JSON, the text that the viewer gives each value of some files, for a comparison with `gformat show`.
// It imports the viewer's sources, so tests/conformance/test_other_readers.py has esbuild bundle it.
import { json } from "node:stream/consumers";
import { openFile, type Column, type Layout } from "../../src/node.js";
import { readShown, reasonToSkip } from "../explorer/values.js";

interface Question {
  path: string;
  type: string;
  node: string;
}

const WHOLE = { text: 2 ** 26, bytes: 2 ** 26, items: 2 ** 26 };

async function texts(columns: Iterable<[string, Column]>, partition: number, row: bigint) {
  const byName = new Map<string, string>();
  for (const [name, column] of columns) {
    if (!reasonToSkip(column, partition)) byName.set(name, (await readShown(column, partition, row, WHOLE)).text);
  }
  return Object.fromEntries(byName);
}

async function edges(layout: Layout, node: bigint) {
  const { partition, start, end } = await layout.row(node, 0, 10);
  const found = [];
  for (let position = start; position < end; position++) {
    const weight = await texts(layout.weights ? [["weight", layout.weights]] : [], partition, position);
    found.push({ ...weight, data: await texts(layout.data, partition, position) });
  }
  return found;
}

async function answer({ path, type: typeName, node }: Question) {
  const graph = await openFile(path);
  const type = graph.nodeTypes.find(({ name }) => name === typeName)!;
  const { partition, row } = type.locate(BigInt(node));
  const rows = [];
  for (const { src, name, dst, csc, csr } of graph.relations) {
    const relation = [src.name, name, dst.name];
    if (csc && dst === type) rows.push({ relation, direction: "in", neighbors: await edges(csc, BigInt(node)) });
    if (csr && src === type) rows.push({ relation, direction: "out", neighbors: await edges(csr, BigInt(node)) });
  }
  const result = { id: String(await type.id(BigInt(node))), data: await texts(type.data, partition, row), edges: rows };
  await graph.close();
  return result;
}

const answers = [];
for (const question of (await json(process.stdin)) as Question[]) answers.push(await answer(question));
console.log(JSON.stringify(answers));
