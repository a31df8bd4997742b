import { dtypeName, toValues, type Tensor } from "../dtype.js";
import { GformatError, unsupported } from "../error.js";
import * as model from "../header/model.js";
import { readLabels } from "../invariants/items.js";
import { checkLimit } from "../options.js";
import { quote } from "../quote.js";
import type { Container } from "../storage/container.js";
import { decodeText } from "../text.js";
import { checkPartition, integerIn } from "./arguments.js";
import type { Column } from "./types.js";

/** What a string in an array costs beyond its characters, roughly. */
const STRING_OVERHEAD = 32;

/** The array of a partition that has rows. */
export function storedArray(column: model.Column, partition: number, where: string): number {
  const index = column.arrays[partition]!;
  if (index === model.NONE)
    throw new GformatError("absent", `this file does not hold partition ${partition} of ${where}`);
  return index;
}

export function columnOf(file: Container, column: model.Column, rows: (p: number) => bigint, where: string): Column {
  const dtype = dtypeName(column.dtype);
  return {
    dtype,
    rowShape: [...column.rowShape],
    timeUnit: column.timeUnit,
    tag: column.tag,
    has(p) {
      checkPartition(p, column.arrays.length);
      return column.arrays[p] !== model.NONE || rows(p) === 0n;
    },
    async read(p, start = 0n, end) {
      checkPartition(p, column.arrays.length);
      const count = rows(p);
      const from = integerIn(start, 0n, count + 1n, "start");
      const to = integerIn(end ?? count, from, count + 1n, "end");
      if (!dtype) unsupported(where, `dtype ${column.dtype}`);
      const values =
        count === 0n
          ? toValues(column.dtype, new Uint8Array(0))
          : await file.values(storedArray(column, p, where), [from, to]);
      return { dtype, shape: [to - from, ...column.rowShape], values } as Tensor;
    },
    async labels() {
      if (column.labels === model.NONE) return undefined;
      const bytes = await readLabels(file, column.labels);
      const size = bytes.reduce((sum, byte) => sum + (byte === 0 ? STRING_OVERHEAD : 1), 0);
      checkLimit(file.settings, size, `listing the labels of ${where}`);
      return decodeText(bytes).split("\0").slice(0, -1);
    },
  };
}

export function dataOf(file: Container, data: model.Column[], rows: (p: number) => bigint, owner: string) {
  return new Map(data.map((c) => [c.name, columnOf(file, c, rows, `the column ${quote(c.name)} in ${owner}`)]));
}
