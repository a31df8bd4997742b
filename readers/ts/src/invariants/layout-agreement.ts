import type { Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import { arrayOf, listedPartitions } from "../header/listing.js";
import { isRagged, NONE, type Column, type Layout, type Relation } from "../header/model.js";
import { describeRelation } from "../header/traverse.js";
import { checkLimit } from "../options.js";
import type { Container } from "../storage/container.js";
import { loadRows } from "../storage/filled-rows.js";
import { Multiset } from "./multiset.js";
import { loadRagged, storedValueSize } from "./ragged.js";
import { RowCodes } from "./row-codes.js";

/** A record starts with the source, the destination and the edge id. The bytes of the compared columns follow. */
const HEAD_SIZE = 24;
/** A row of a ragged column is there as its code. */
const CODE_SIZE = 4n;
const EDGE_ID_AT = 2;
const PLACES_IN_HEAD = { csr: { rowAt: 0, neighborAt: 1 }, csc: { rowAt: 1, neighborAt: 0 } };

/** The columns whose bytes belong to an edge. One that has a tag in either layout does not. */
function comparedColumns(layout: Layout, other: Layout): Column[] {
  const data = layout.data.filter((column, i) => column.tag === "" && other.data[i]!.tag === "");
  return layout.weights ? [layout.weights, ...data] : data;
}

/** The bytes that the edges of a partition have in a column. The codes are those of the rows in CSC. */
async function bytesOf(file: Container, layout: Layout, column: Column, p: number, codes: RowCodes | undefined) {
  if (!codes) return file.bytes(arrayOf(column, p));
  const { numRows, row } = await loadRagged(file, column, p);
  return new Uint8Array((layout.kind === "csc" ? codes.add(row, numRows) : codes.find(row, numRows)).buffer);
}

/** Calls `visit` for each edge, with one record that it overwrites. */
async function eachRecord(
  file: Container,
  layout: Layout,
  columns: Column[],
  codes: (RowCodes | undefined)[],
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
    for (const [i, column] of columns.entries()) arrays.push(await bytesOf(file, layout, column, p, codes[i]));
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
  for (const column of cscColumns) size += isRagged(column) ? CODE_SIZE : storedValueSize(column);
  const words = (size + 3n) / 4n;
  const where = describeRelation(relation);
  let memory = Multiset.bytesFor(relation.numEdges, words);
  for (const { arrays, offsets } of cscColumns.filter(isRagged)) {
    memory += RowCodes.bytesFor(relation.numEdges);
    for (const array of [...arrays, ...offsets!.arrays]) memory += array === NONE ? 0n : file.plainSize(array);
  }
  checkLimit(file.settings, memory, `comparing the layouts of ${where}`);
  const codes = cscColumns.map((column) => (isRagged(column) ? new RowCodes(Number(relation.numEdges)) : undefined));
  const edges = new Multiset(Number(relation.numEdges), Number(words));
  await eachRecord(file, csc, cscColumns, codes, Number(words), (record) => edges.add(record));
  // By G7 both layouts have as many edges, so none is left over where each one is found.
  await eachRecord(file, csr, csrColumns, codes, Number(words), (record, head) => {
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
