import { dtypeName, newValues, type Tensor, type Values } from "../dtype.js";
import { GformatError, unsupported } from "../error.js";
import { isOfKnownKind, NONE } from "../header/model.js";
import { countLabels, readLabels } from "../invariants/items.js";
import { checkLimit } from "../options.js";
import type { JoinedColumn } from "../parts/joined-column.js";
import { mapConcurrently } from "../storage/concurrency.js";
import { compareBytes, decodeText } from "../text.js";
import { checkPartition, integerIn } from "./arguments.js";
import { gatherRows, type Place } from "./gather.js";
import { previewValue, sliceValues } from "./ragged.js";
import type { Column, Integer } from "./types.js";

const KINDS = ["Fixed", "Text", "Bytes", "List"] as const;

/** What a string in an array costs beyond its characters, roughly. */
const STRING_OVERHEAD = 32;

async function tensorOf(column: JoinedColumn, rows: bigint, read: () => Promise<Values> | Values): Promise<Tensor> {
  const { dtype: code, rowShape, described } = column;
  if (!isOfKnownKind(described)) unsupported(column.where, `kind ${described.kind}`);
  if (column.offsets) throw new TypeError(`${column.where} is ragged: use readValues or gatherValues`);
  const dtype = dtypeName(code);
  if (!dtype) unsupported(column.where, `dtype ${code}`);
  return { dtype, shape: [rows, ...rowShape], values: await read() } as Tensor;
}

/** The rows at some places, which have to exist. */
export function gatherTensor(column: JoinedColumn, places: readonly Place[]): Promise<Tensor> {
  return tensorOf(column, BigInt(places.length), () => gatherRows(column, places));
}

/** The rows of a partition from `start` up to `end`, which have to exist. */
export function sliceTensor(column: JoinedColumn, partition: number, start: bigint, end: bigint): Promise<Tensor> {
  if (start === end) return gatherTensor(column, []);
  return tensorOf(column, end - start, () => column.values(partition, [start, end]));
}

async function labelsOf({ listings, where }: JoinedColumn): Promise<string[]> {
  const first = listings[0]!;
  const bytes = await readLabels(first.file, first.column.labels);
  // A value may come from any part, so it has to mean the same in all.
  await mapConcurrently(listings.slice(1), async ({ file, column }) => {
    if (compareBytes(await file.bytes(column.labels), bytes) !== 0) {
      throw new GformatError("mismatch", `the parts disagree on the labels of ${where}`);
    }
  });
  const size = bytes.length + countLabels(bytes) * (STRING_OVERHEAD - 1);
  checkLimit(first.file.settings, size, `listing the labels of ${where}`);
  return decodeText(bytes).split("\0").slice(0, -1);
}

export function columnOf(column: JoinedColumn, rows: (partition: number) => bigint): Column {
  const { described } = column;
  const numPartitions = column.listings[0]!.file.header.present.length;
  function range(p: number, start: Integer = 0n, end?: Integer): [bigint, bigint] {
    checkPartition(p, numPartitions);
    const from = integerIn(start, 0n, rows(p) + 1n, "start");
    return [from, integerIn(end ?? rows(p), from, rows(p) + 1n, "end")];
  }
  return {
    kind: KINDS[described.kind],
    isTime: described.isTime,
    hasLabels: described.labels !== NONE,
    dtype: dtypeName(column.dtype),
    rowShape: [...column.rowShape],
    quantizedBits: described.quantization?.bits as 8 | 4 | undefined,
    timeUnit: described.timeUnit,
    tag: described.tag,
    has(p) {
      checkPartition(p, numPartitions);
      return column.isStored(p) || rows(p) === 0n;
    },
    async read(p, start, end) {
      const [from, to] = range(p, start, end);
      if (rows(p) === 0n) return tensorOf(column, 0n, () => newValues(column.dtype, 0));
      return tensorOf(column, to - from, () => column.values(p, [from, to]));
    },
    readValues: async (p, start, end) => sliceValues(column, p, ...range(p, start, end)),
    async preview(partition, row, limit) {
      checkPartition(partition, numPartitions);
      const place = { partition, row: integerIn(row, 0n, rows(partition), "the row") };
      return previewValue(column, place, integerIn(limit, 0n, 2n ** 63n, "the limit"));
    },
    async labels() {
      return described.labels === NONE ? undefined : labelsOf(column);
    },
  };
}
