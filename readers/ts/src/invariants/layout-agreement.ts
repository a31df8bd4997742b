import { itemSize, type Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import { NONE, type Column, type Layout, type Relation } from "../header/model.js";
import { product } from "../header/names.js";
import { describeRelation } from "../header/traverse.js";
import { checkLimit } from "../options.js";
import type { Container } from "../storage/container.js";
import { Multiset } from "./multiset.js";

/** A record starts with the source, the destination and the edge id. The bytes of the compared columns follow. */
const HEAD_SIZE = 24;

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
  const [rowAt, neighborAt] = layout.kind === "csr" ? [0, 1] : [1, 0];
  for (const [p, { offset, numEdges }] of layout.partitions.entries()) {
    if (numEdges === 0n) continue;
    const indexes = async (column: Column) => (await file.values(column.arrays[p]!)) as Indexes;
    const indptr = await indexes(layout.indptr);
    const indices = await indexes(layout.indices);
    const ids = layout.edgeIds && (await indexes(layout.edgeIds));
    const arrays: Uint8Array[] = [];
    for (const column of columns) arrays.push(await file.bytes(column.arrays[p]!));
    for (let row = 0, e = 0; e < indices.length; row++) {
      head[rowAt] = offset + BigInt(row);
      for (const end = Number(indptr[row + 1]); e < end; e++) {
        head[neighborAt] = BigInt(indices[e]!);
        if (ids) head[2] = BigInt(ids[e]!);
        let at = 0;
        for (const bytes of arrays) {
          const size = bytes.length / indices.length;
          for (let b = e * size; b < (e + 1) * size; b++) tail[at++] = bytes[b]!;
        }
        visit(record, head);
      }
    }
  }
}

async function compare(file: Container, relation: Relation, csc: Layout, csr: Layout): Promise<void> {
  const [cscColumns, csrColumns] = [comparedColumns(csc, csr), comparedColumns(csr, csc)];
  const needed = [...cscColumns, ...csrColumns, ...[csc, csr].flatMap((l) => [l.indptr, l.indices, l.edgeIds])];
  if (needed.some((column) => column?.arrays.some((index) => index !== NONE && !file.canRead(index)))) return;

  const size = cscColumns.reduce((sum, c) => sum + product(c.rowShape) * BigInt(itemSize(c.dtype)!), BigInt(HEAD_SIZE));
  const words = (size + 3n) / 4n;
  const where = describeRelation(relation);
  checkLimit(file.settings, Multiset.bytesFor(relation.numEdges, words), `comparing the layouts of ${where}`);
  const edges = new Multiset(Number(relation.numEdges), Number(words));
  await eachRecord(file, csc, cscColumns, Number(words), (record) => edges.add(record));
  // By G7 both layouts have as many edges, so none is left over where each one is found.
  await eachRecord(file, csr, csrColumns, Number(words), (record, head) => {
    if (!edges.remove(record)) {
      refuse(
        "I6",
        `the edge from ${head[0]} to ${head[1]} in the csr layout of ${where} has no equal in the csc layout`,
      );
    }
  });
}

/** Checks I6. */
export async function checkLayoutsAgree(file: Container): Promise<void> {
  if (file.header.present.includes(0)) return;
  for (const relation of file.header.relations) {
    if (relation.csc && relation.csr && relation.numEdges > 0n)
      await compare(file, relation, relation.csc, relation.csr);
  }
}
