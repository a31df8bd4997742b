import { newValues, valueSize, type Indexes } from "../dtype.js";
import { nodesIn } from "../header/bounds.js";
import { arrayOf, numEdgesIn } from "../header/listing.js";
import { NONE, type Header, type Layout } from "../header/model.js";
import type { PlacedLayout } from "../header/traverse.js";
import { checkPointers, checkSparsePointers, checkSparseRows } from "../invariants/layouts.js";
import { checkLimit } from "../options.js";
import { joinColumn, type Holder, type JoinedColumn } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { itemsBetween } from "../storage/search.js";

/** Says where the rows of a layout start and end, whether it stores all rows or only those that have edges. */
export class RowPointers {
  private readonly indptr: JoinedColumn;

  constructor(
    parts: Parts,
    private readonly pick: (header: Header) => Layout,
    private readonly placed: PlacedLayout,
  ) {
    this.indptr = joinColumn(parts, (header) => pick(header).indptr, placed.where)!;
  }

  /** The start of each row of a partition from `start` up to `end`, and the end of the last. */
  async slice(p: number, start: bigint, end: bigint): Promise<Indexes> {
    if (numEdgesIn(this.placed.layout, p) === 0n) return new Int32Array(Number(end - start) + 1);
    const holder = this.indptr.holder(p);
    // An indptr has its meaning only with the rows of its own file.
    const rows = arrayOf(this.pick(holder.file.header).rows, p);
    if (rows === NONE) return this.stored(holder, p, start, end);
    return this.expanded(holder, rows, p, start, end);
  }

  /** The entries of the stored indptr from `first` to `last`, both included. */
  private async stored({ file, array }: Holder, p: number, first: bigint, last: bigint): Promise<Indexes> {
    const pointers = (await file.values(array, [first, last + 1n])) as Indexes;
    checkPointers(this.placed, p, pointers, { atStart: first === 0n, atEnd: last + 1n === file.shape(array)[0] });
    return pointers;
  }

  /** The slice that a sparse partition would have if it stored every row. */
  private async expanded(holder: Holder, rows: number, p: number, start: bigint, end: bigint): Promise<Indexes> {
    const { placed } = this;
    const { file, column } = holder;
    const length = end - start + 1n;
    const what = `listing ${length - 1n} of the ${nodesIn(placed.rowType, p)} rows of partition ${p} of ${placed.where}`;
    checkLimit(file.settings, length * BigInt(valueSize(column.dtype)), what);
    const { position, items } = await itemsBetween(file, rows, start, end, (seen) => checkSparseRows(placed, p, seen));
    const sparse = await this.stored(holder, p, position, position + BigInt(items.length));
    checkSparsePointers(placed, p, sparse);

    const dense = newValues(column.dtype, Number(length)) as Indexes;
    let filled = 0;
    for (let i = 0; i <= items.length; i++) {
      // A row starts where the next one that has edges starts, or where the last of those ends.
      const stop = i < items.length ? Number(BigInt(items[i]!) - start) + 1 : dense.length;
      for (; filled < stop; filled++) dense[filled] = sparse[i]!;
    }
    return dense;
  }
}
