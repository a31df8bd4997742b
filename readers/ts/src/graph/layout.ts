import { toValues, type Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import { locate } from "../header/bounds.js";
import type { Column, Partition } from "../header/model.js";
import { type PlacedLayout } from "../header/traverse.js";
import { checkIndices, checkIndptr } from "../invariants/layouts.js";
import type { Container, Rows } from "../storage/container.js";
import { checkPartition, integerIn } from "./arguments.js";
import { columnOf, dataOf, storedArray } from "./column.js";
import type { Layout } from "./types.js";

const ROW_ORDERS = ["Unspecified", "Neighbor", "Time"] as const;

export function layoutOf(file: Container, placed: PlacedLayout): Layout {
  const { layout, rowType, where } = placed;
  const edges = (p: number) => layout.partitions.get(p).numEdges;
  const noIndices = () => toValues(layout.indices.dtype, new Uint8Array(0)) as Indexes;
  const read = async (column: Column, p: number, rows?: Rows) =>
    (await file.values(storedArray(column, p, where), rows)) as Indexes;
  let partitions: Partition[] | undefined;

  return {
    rowOrder: ROW_ORDERS[layout.rowOrder]!,
    get partitions() {
      return (partitions ??= Array.from(layout.partitions.entries(), ([, partition]) => partition));
    },
    weights: layout.weights && columnOf(file, layout.weights, edges, `the column of weights in ${where}`),
    edgeIds: layout.edgeIds && columnOf(file, layout.edgeIds, edges, `the column of edge ids in ${where}`),
    data: dataOf(file, layout.data, edges, where),

    async row(node) {
      const [p, row] = locate(rowType, integerIn(node, 0n, rowType.numNodes, "the node"));
      const { numNodes, numEdges } = layout.partitions.get(p);
      if (numEdges === 0n) return { partition: p, start: 0n, end: 0n, neighbors: noIndices() };
      const pair = await read(layout.indptr, p, [row, row + 2n]);
      const [start, end] = [BigInt(pair[0]!), BigInt(pair[1]!)];
      const endsFit = (row > 0n || start === 0n) && (row + 1n < numNodes || end === numEdges);
      if (start < 0n || end < start || end > numEdges || !endsFit) {
        refuse("I1", `row ${row} of partition ${p} of ${where} runs from ${start} to ${end} of ${numEdges} edges`);
      }
      const neighbors = await read(layout.indices, p, [start, end]);
      checkIndices(placed, p, neighbors);
      return { partition: p, start, end, neighbors };
    },

    async partition(p) {
      checkPartition(p, layout.partitions.length);
      if (edges(p) === 0n) return { indptr: undefined, indices: noIndices() };
      const indptr = await read(layout.indptr, p);
      checkIndptr(placed, p, indptr);
      const indices = await read(layout.indices, p);
      checkIndices(placed, p, indices);
      return { indptr, indices };
    },
  };
}
