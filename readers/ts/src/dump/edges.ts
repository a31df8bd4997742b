import type { Graph } from "../graph/types.js";

const PIECE_SIZE = 2 ** 16;

/** The `src dst` lines of conformance/README.md, in pieces. */
export async function* edgeLines(graph: Graph): AsyncGenerator<string> {
  let text = "";
  for (const { csc, csr } of graph.relations) {
    const layout = (csc ?? csr)!;
    for (const [p, { offset }] of layout.partitions.entries()) {
      if (!graph.present[p]) continue;
      const { indptr, indices } = await layout.partition(p);
      for (let row = 0, e = 0; e < indices.length; row++) {
        const node = String(offset + BigInt(row));
        for (const end = Number(indptr![row + 1]); e < end; e++) {
          text += csc ? `${indices[e]} ${node}\n` : `${node} ${indices[e]}\n`;
          if (text.length < PIECE_SIZE) continue;
          yield text;
          text = "";
        }
      }
    }
  }
  yield text;
}
