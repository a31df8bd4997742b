import { arrayOf, listedPartitions } from "../header/listing.js";
import type { Container } from "../storage/container.js";
import { loadRows } from "../storage/filled-rows.js";

const PIECE_SIZE = 2 ** 16;

/** The `src dst` lines of conformance/README.md, in pieces. Takes a file that has been validated. */
export async function* edgeLines(file: Container): AsyncGenerator<string> {
  let text = "";
  for (const { csc, csr } of file.header.relations) {
    const layout = (csc ?? csr)!;
    for (const [p, { offset, numEdges }] of listedPartitions(layout)) {
      if (numEdges === 0n || file.header.present[p] === 0) continue;
      const indices = await file.values(arrayOf(layout.indices, p));
      for (const { row, start, end } of await loadRows(file, layout, p)) {
        const node = String(offset + row);
        for (let e = start; e < end; e++) {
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
