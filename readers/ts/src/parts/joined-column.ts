import { FLOAT32, type Values } from "../dtype.js";
import { GformatError } from "../error.js";
import { arrayOf } from "../header/listing.js";
import { NONE, type Column, type Header } from "../header/model.js";
import { product } from "../header/names.js";
import { checkLimit } from "../options.js";
import { quote } from "../quote.js";
import type { Container, Rows } from "../storage/container.js";
import { dequantize } from "../storage/dequantize.js";
import type { Parts } from "./parts.js";

/** A column as one file lists it. */
export interface Listing {
  file: Container;
  column: Column;
}

/** Where the rows of one partition lie. `array` is an index into the names of `file`. */
export interface Holder extends Listing {
  array: number;
}

/** The dtype and row shape that a column reads as. */
function readType({ dtype, rowShape, quantization }: Column): { dtype: number; rowShape: BigUint64Array } {
  if (quantization) return { dtype: FLOAT32, rowShape: quantization.rowShape };
  return { dtype, rowShape };
}

function signature(column: Column): string {
  const { dtype, rowShape } = readType(column);
  return `${dtype} ${rowShape.join()} ${column.timeUnit} ${column.labels === NONE} ${column.kind} ${column.isTime}`;
}

/** One column across the parts. Each partition comes from the first file that stores it. */
export class JoinedColumn {
  /** The first listing. All agree with it on the kind, the time unit, and whether there are labels. */
  readonly described: Column;
  /** These two are of the values that `values` gives, which differ from the stored ones under quantization. */
  readonly dtype: number;
  readonly rowShape: BigUint64Array;
  /** Set in a ragged column. By G21 a file stores a partition's offsets and values together. */
  readonly offsets: JoinedColumn | undefined;

  constructor(
    readonly listings: readonly Listing[],
    /** Names the column in messages. */
    readonly where: string,
  ) {
    this.described = listings[0]!.column;
    const { dtype, rowShape } = readType(this.described);
    this.dtype = dtype;
    this.rowShape = rowShape;
    const expected = signature(this.described);
    if (listings.some(({ column }) => signature(column) !== expected)) {
      throw new GformatError("mismatch", `the parts disagree on the type or shape of ${where}`);
    }
    if (this.described.offsets) {
      const offsets = listings.map(({ file, column }) => ({ file, column: column.offsets! }));
      this.offsets = new JoinedColumn(offsets, where);
    }
  }

  isStored(partition: number): boolean {
    return this.listings.some(({ column }) => arrayOf(column, partition) !== NONE);
  }

  /** Takes a partition that has rows. */
  holder(partition: number): Holder {
    for (const { file, column } of this.listings) {
      const array = arrayOf(column, partition);
      if (array !== NONE) return { file, column, array };
    }
    throw new GformatError("absent", `no open file holds partition ${partition} of ${this.where}`);
  }

  /** Some rows of a partition that has rows. */
  async values(partition: number, rows: Rows): Promise<Values> {
    const { file, column, array } = this.holder(partition);
    if (!column.quantization) return file.values(array, rows);
    const [start, end] = rows;
    checkLimit(file.settings, (end - start) * product(this.rowShape) * 4n, this.where);
    return dequantize(column.quantization, await file.bytes(array, rows));
  }
}

/** Joins a column, if any part lists it. */
export function joinColumn(
  parts: Parts,
  pick: (header: Header) => Column | undefined,
  where: string,
): JoinedColumn | undefined {
  const listings: Listing[] = [];
  for (const file of parts.files) {
    const column = pick(file.header);
    if (column) listings.push({ file, column });
  }
  return listings.length > 0 ? new JoinedColumn(listings, where) : undefined;
}

/** Joins the data columns of a node type or a layout by name. A part need not list them all. */
export function joinData(parts: Parts, pick: (header: Header) => Column[], owner: string): Map<string, JoinedColumn> {
  const byName = new Map<string, Listing[]>();
  for (const file of parts.files) {
    for (const column of pick(file.header)) {
      const listings = byName.get(column.name) ?? [];
      listings.push({ file, column });
      byName.set(column.name, listings);
    }
  }
  const joined = new Map<string, JoinedColumn>();
  for (const [name, listings] of byName) {
    joined.set(name, new JoinedColumn(listings, `the column ${quote(name)} in ${owner}`));
  }
  return joined;
}
