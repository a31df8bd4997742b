import { itemSize, type Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import { arrayOf, listedPartitions } from "../header/listing.js";
import type { Column, Layout, Relation } from "../header/model.js";
import { product } from "../header/names.js";
import { describeRelation } from "../header/traverse.js";
import { checkLimit } from "../options.js";
import type { Container } from "../storage/container.js";
import { loadRows } from "../storage/filled-rows.js";
import { Multiset } from "./multiset.js";

/** A record starts with the source, the destination and the edge id. The bytes of the compared columns follow. */
const HEAD_SIZE = 24;
const EDGE_ID_AT = 2;
const PLACES_IN_HEAD = { csr: { rowAt: 0, neighborAt: 1 }, csc: { rowAt: 1, neighborAt: 0 } };

/** The columns whose bytes belong to an edge. One that has a tag in either layout does not. */
function comparedColumns(layout: Layout, other: Layout): Column[] {
  const data = layout.data.filter((column, i) => column.tag === "" && other.data[i]!.tag === "");
  return layout.weights ? [layout.weights, ...data] : data;
}

/** Calls `visit` for each edge, with one record that it overwrites. */
async function eachRecord(
  file: Container,
  layout: Layout,
  columns: Column[],
  words: number,
  visit: (record: Int32Array, head: BigInt64Array) => void,
): Promise<void> {
  const record = new Int32Array(words);
  const head = new BigInt64Array(record.buffer, 0, 3);
  const tail = new Uint8Array(record.buffer, HEAD_SIZE);
  const { rowAt, neighborAt } = PLACES_IN_HEAD[layout.kind];
  for (const [p, { offset, numEdges }] of listedPartitions(layout)) {
    if (numEdges === 0n) continue;
    const rows = await loadRows(file, layout, p);
    const indices = (await file.values(arrayOf(layout.indices, p))) as Indexes;
    const ids = layout.edgeIds && ((await file.values(arrayOf(layout.edgeIds, p))) as Indexes);
    const arrays: Uint8Array[] = [];
    for (const column of columns) arrays.push(await file.bytes(arrayOf(column, p)));
    for (const { row, start, end } of rows) {
      head[rowAt] = offset + row;
      for (let e = start; e < end; e++) {
        head[neighborAt] = BigInt(indices[e]!);
        if (ids) head[EDGE_ID_AT] = BigInt(ids[e]!);
        let at = 0;
        for (const bytes of arrays) {
          const size = bytes.length / indices.length;
          for (let b = 0; b < size; b++) tail[at + b] = bytes[e * size + b]!;
          at += size;
        }
        visit(record, head);
      }
    }
  }
}

async function compare(file: Container, relation: Relation, csc: Layout, csr: Layout): Promise<void> {
  const cscColumns = comparedColumns(csc, csr);
  const csrColumns = comparedColumns(csr, csc);
  const topology = [csc, csr].flatMap(({ rows, indptr, indices, edgeIds }) => [rows, indptr, indices, edgeIds]);
  if (![...cscColumns, ...csrColumns, ...topology].every((column) => file.canReadColumn(column))) return;

  let size = BigInt(HEAD_SIZE);
  for (const { rowShape, dtype } of cscColumns) size += product(rowShape) * BigInt(itemSize(dtype)!);
  const words = (size + 3n) / 4n;
  const where = describeRelation(relation);
  checkLimit(file.settings, Multiset.bytesFor(relation.numEdges, words), `comparing the layouts of ${where}`);
  const edges = new Multiset(Number(relation.numEdges), Number(words));
  await eachRecord(file, csc, cscColumns, Number(words), (record) => edges.add(record));
  // By G7 both layouts have as many edges, so none is left over where each one is found.
  await eachRecord(file, csr, csrColumns, Number(words), (record, head) => {
    if (edges.remove(record)) return;
    const [src, dst] = head;
    refuse("I6", `the edge from ${src} to ${dst} in the csr layout of ${where} has no equal in the csc layout`);
  });
}

/** Checks I6. */
export async function checkLayoutsAgree(file: Container): Promise<void> {
  if (file.header.present.includes(0)) return;
  for (const relation of file.header.relations) {
    if (relation.csc && relation.csr && relation.numEdges > 0n) {
      await compare(file, relation, relation.csc, relation.csr);
    }
  }
}
