import { newValues, type Indexes, type Tensor } from "../dtype.js";
import { locate, nodesIn } from "../header/bounds.js";
import { numEdgesIn } from "../header/listing.js";
import type { Header, Partition } from "../header/model.js";
import { placeLayout } from "../header/traverse.js";
import { checkIndices } from "../invariants/layouts.js";
import { checkLimit } from "../options.js";
import { joinColumn, joinData, type JoinedColumn } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { quote } from "../quote.js";
import { smaller } from "../sorted.js";
import { mapConcurrently } from "../storage/concurrency.js";
import { checkPartition, integerIn } from "./arguments.js";
import { columnOf, gatherTensor, sliceTensor } from "./column.js";
import type { Place } from "./gather.js";
import { gatherValues, sliceValues } from "./ragged.js";
import { RowPointers } from "./row-pointers.js";
import type { Integer, Layout } from "./types.js";

const ROW_ORDERS = ["Unspecified", "Neighbor", "Time"] as const;

/** `count` places at even steps among the rows of a partition from `start` up to `end`. */
function spread(partition: number, start: bigint, end: bigint, count: bigint): Place[] {
  return Array.from({ length: Number(count) }, (_, i) => ({
    partition,
    row: start + (BigInt(i) * (end - start)) / count,
  }));
}

/** Takes the number of a relation that has a layout of this kind. */
export function layoutOf(parts: Parts, number: number, kind: "csc" | "csr"): Layout {
  const pick = (header: Header) => header.relations[number]![kind]!;
  const placed = placeLayout(parts.header, parts.header.relations[number]!, pick(parts.header));
  const { layout, rowType, where } = placed;
  const pointers = new RowPointers(parts, pick, placed);
  const indices = joinColumn(parts, (header) => pick(header).indices, where)!;
  const weights = joinColumn(parts, (header) => pick(header).weights, `the column of weights in ${where}`);
  const edgeIds = joinColumn(parts, (header) => pick(header).edgeIds, `the column of edge ids in ${where}`);
  const data = joinData(parts, (header) => pick(header).data, where);
  const edgesIn = (p: number) => numEdgesIn(layout, p);
  let partitions: Partition[] | undefined;

  async function span(node: Integer) {
    const [partition, row] = locate(rowType, integerIn(node, 0n, rowType.numNodes, "the node"));
    const pair = await pointers.slice(partition, row, row + 1n);
    return { partition, start: BigInt(pair[0]!), end: BigInt(pair[1]!) };
  }

  async function checkedNeighbors(p: number, reading: Promise<Tensor>): Promise<Indexes> {
    const neighbors = (await reading).values as Indexes;
    checkIndices(placed, p, neighbors);
    return neighbors;
  }

  function dataColumn(name: string): JoinedColumn {
    const column = data.get(name);
    if (!column) throw new RangeError(`${where} has no column ${quote(name)}`);
    return column;
  }

  return {
    rowOrder: ROW_ORDERS[layout.rowOrder]!,
    get partitions() {
      partitions ??= parts.present.map((_, p) => ({
        offset: rowType.bounds[p]!,
        numNodes: nodesIn(rowType, p),
        numEdges: edgesIn(p),
      }));
      return partitions;
    },
    weights: weights && columnOf(weights, edgesIn),
    edgeIds: edgeIds && columnOf(edgeIds, edgesIn),
    data: new Map(Array.from(data, ([name, column]) => [name, columnOf(column, edgesIn)])),

    async row(node, first = 0n, count = 2n ** 62n) {
      const { partition, ...whole } = await span(node);
      const start = whole.start + integerIn(first, 0n, whole.end - whole.start + 1n, "the first edge");
      const end = smaller(start + integerIn(count, 0n, 2n ** 63n, "the count"), whole.end);
      const neighbors = await checkedNeighbors(partition, sliceTensor(indices, partition, start, end));
      return { partition, start, end, neighbors };
    },

    async edges(node, { data: names = [...data.keys()], limit } = {}) {
      const fixed = names.filter((name) => !dataColumn(name).offsets);
      const ragged = names.filter((name) => dataColumn(name).offsets);
      const most = integerIn(limit ?? 2n ** 62n, 0n, 2n ** 63n, "the limit");
      const { partition, start, end } = await span(node);
      const degree = end - start;
      const places = degree > most ? spread(partition, start, end, most) : undefined;
      const read = (column: JoinedColumn) =>
        places ? gatherTensor(column, places) : sliceTensor(column, partition, start, end);
      const readValues = (column: JoinedColumn) =>
        places ? gatherValues(column, places) : sliceValues(column, partition, start, end);
      const [neighbors, rowWeights, rowIds, rowData, rowValues] = await Promise.all([
        checkedNeighbors(partition, read(indices)),
        weights && read(weights),
        edgeIds && read(edgeIds),
        mapConcurrently(fixed.map(dataColumn), read),
        mapConcurrently(ragged.map(dataColumn), readValues),
      ]);
      return {
        degree,
        neighbors,
        weights: rowWeights,
        edgeIds: rowIds?.values as Indexes | undefined,
        data: new Map(fixed.map((name, i) => [name, rowData[i]!])),
        values: new Map(ragged.map((name, i) => [name, rowValues[i]!])),
      };
    },

    async degrees(start, end) {
      const first = integerIn(start, 0n, rowType.numNodes + 1n, "start");
      const stop = integerIn(end, first, rowType.numNodes + 1n, "end");
      checkLimit(parts.settings, 8n * (stop - first + 1n), `listing the degrees in ${where}`);
      const degrees = new BigInt64Array(Number(stop - first));
      let node = first;
      let filled = 0;
      while (node < stop) {
        const [p, row] = locate(rowType, node);
        const count = smaller(rowType.bounds[p + 1]!, stop) - node;
        const ends = await pointers.slice(p, row, row + count);
        for (let i = 0; i + 1 < ends.length; i++) degrees[filled + i] = BigInt(ends[i + 1]!) - BigInt(ends[i]!);
        filled += Number(count);
        node += count;
      }
      return degrees;
    },

    async partition(p) {
      checkPartition(p, parts.present.length);
      if (edgesIn(p) === 0n) return { indptr: undefined, indices: newValues(layout.indices.dtype, 0) as Indexes };
      const indptr = await pointers.slice(p, 0n, nodesIn(rowType, p));
      return { indptr, indices: await checkedNeighbors(p, sliceTensor(indices, p, 0n, edgesIn(p))) };
    },
  };
}
