import type { Values } from "../dtype.js";
import { GformatError } from "../error.js";
import { NONE, type Column, type Header } from "../header/model.js";
import { quote } from "../quote.js";
import type { Container, Rows } from "../storage/container.js";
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

function signature(column: Column): string {
  return `${column.dtype} ${column.rowShape.join()} ${column.timeUnit} ${column.labels === NONE}`;
}

/** One column across the parts. Each partition comes from the first file that stores it. */
export class JoinedColumn {
  /** The first listing. All agree with it on the dtype, row shape and time unit. */
  readonly described: Column;

  constructor(
    readonly listings: readonly Listing[],
    /** Names the column in messages. */
    readonly where: string,
  ) {
    this.described = listings[0]!.column;
    if (listings.some(({ column }) => signature(column) !== signature(this.described))) {
      throw new GformatError("mismatch", `the parts disagree on the type or shape of ${where}`);
    }
  }

  isStored(partition: number): boolean {
    return this.listings.some(({ column }) => column.arrays[partition] !== NONE);
  }

  /** Takes a partition that has rows. */
  holder(partition: number): Holder {
    const listing = this.listings.find(({ column }) => column.arrays[partition] !== NONE);
    if (!listing) throw new GformatError("absent", `no open file holds partition ${partition} of ${this.where}`);
    return { ...listing, array: listing.column.arrays[partition]! };
  }

  /** Some rows of a partition that has rows. */
  async values(partition: number, rows: Rows): Promise<Values> {
    const { file, array } = this.holder(partition);
    return file.values(array, rows);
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
