import { dtypeName, newValues, type Tensor, type Values } from "../dtype.js";
import { GformatError, unsupported } from "../error.js";
import { NONE } from "../header/model.js";
import { countLabels, readLabels } from "../invariants/items.js";
import { checkLimit } from "../options.js";
import type { JoinedColumn } from "../parts/joined-column.js";
import { mapConcurrently } from "../storage/concurrency.js";
import { compareBytes, decodeText } from "../text.js";
import { checkPartition, integerIn } from "./arguments.js";
import { gatherRows, type Place } from "./gather.js";
import type { Column } from "./types.js";

/** What a string in an array costs beyond its characters, roughly. */
const STRING_OVERHEAD = 32;

async function tensorOf(column: JoinedColumn, rows: bigint, read: () => Promise<Values> | Values): Promise<Tensor> {
  const { dtype: code, rowShape } = column;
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
  return {
    dtype: dtypeName(column.dtype),
    rowShape: [...column.rowShape],
    quantizedBits: described.quantization?.bits as 8 | 4 | undefined,
    timeUnit: described.timeUnit,
    tag: described.tag,
    has(p) {
      checkPartition(p, numPartitions);
      return column.isStored(p) || rows(p) === 0n;
    },
    async read(p, start = 0n, end) {
      checkPartition(p, numPartitions);
      const count = rows(p);
      const from = integerIn(start, 0n, count + 1n, "start");
      const to = integerIn(end ?? count, from, count + 1n, "end");
      if (count === 0n) return tensorOf(column, 0n, () => newValues(column.dtype, 0));
      return tensorOf(column, to - from, () => column.values(p, [from, to]));
    },
    async labels() {
      return described.labels === NONE ? undefined : labelsOf(column);
    },
  };
}
