import { refuse } from "../error.js";
import { nodesIn } from "../header/bounds.js";
import { arrayOf } from "../header/listing.js";
import type { Collection, NodeType } from "../header/model.js";
import { allLayouts, describeType, type PlacedLayout } from "../header/traverse.js";
import { neverFalls } from "../sorted.js";
import type { Container } from "../storage/container.js";
import { canLoadRows, loadRows } from "../storage/filled-rows.js";
import { readable } from "./layouts.js";

export function refuseStarts(type: NodeType, p: number): never {
  refuse(
    "I18",
    `the graphs' starts in partition ${p} of ${describeType(type)} do not rise from 0 to ${nodesIn(type, p)}`,
  );
}

/** I19. */
async function checkEdges(file: Container, { starts }: Collection, placed: PlacedLayout): Promise<void> {
  const { layout, relation, neighborType, where } = placed;
  const [src, dst] = [starts[relation.srcType], starts[relation.dstType]];
  const columns = layout.kind === "csc" ? [dst, src] : [src, dst];
  for await (const [p, indices] of readable(file, layout.indices)) {
    const [ofRows, ofNeighbors] = columns.map((column) => arrayOf(column, p)) as [number, number];
    if (!canLoadRows(file, layout, p) || !file.canRead(ofRows) || !file.canRead(ofNeighbors)) continue;
    const rowStarts = (await file.values(ofRows)) as BigInt64Array;
    const neighborStarts = (await file.values(ofNeighbors)) as BigInt64Array;
    let graph = 0;
    for (const { row, start, end } of await loadRows(file, layout, p)) {
      while (rowStarts[graph + 1]! <= row) graph++;
      const low = neighborType.bounds[p]! + neighborStarts[graph]!;
      const high = neighborType.bounds[p]! + neighborStarts[graph + 1]!;
      for (let e = start; e < end; e++) {
        if (indices[e]! < low || indices[e]! >= high) {
          refuse("I19", `row ${row} of partition ${p} of ${where} has an edge that leaves its graph`);
        }
      }
    }
  }
}

/** Checks I18 and I19. */
export async function checkCollection(file: Container): Promise<void> {
  const { collection, nodeTypes } = file.header;
  if (!collection) return;
  for (const [t, type] of nodeTypes.entries()) {
    for await (const [p, starts] of readable(file, collection.starts[t])) {
      if (starts[0] !== 0n || starts.at(-1) !== nodesIn(type, p) || !neverFalls(starts)) refuseStarts(type, p);
    }
  }
  for (const placed of allLayouts(file.header)) await checkEdges(file, collection, placed);
}
