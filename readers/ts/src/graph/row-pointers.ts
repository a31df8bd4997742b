import type { Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import type { Header, Layout } from "../header/model.js";
import type { PlacedLayout } from "../header/traverse.js";
import { joinColumn, type JoinedColumn } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";

/** Says where the rows of a layout start and end. */
export class RowPointers {
  private readonly indptr: JoinedColumn;

  constructor(
    parts: Parts,
    pick: (header: Header) => Layout,
    private readonly placed: PlacedLayout,
  ) {
    this.indptr = joinColumn(parts, (header) => pick(header).indptr, placed.where)!;
  }

  /** The start of each row of a partition from `start` up to `end`, and the end of the last. */
  async slice(p: number, start: bigint, end: bigint): Promise<Indexes> {
    const { layout, where } = this.placed;
    const { numNodes, numEdges } = layout.partitions.get(p);
    if (numEdges === 0n) return new Int32Array(Number(end - start) + 1);
    const pointers = (await this.indptr.values(p, [start, end + 1n])) as Indexes;
    const first = BigInt(pointers[0]!);
    const last = BigInt(pointers.at(-1)!);
    const startFits = start === 0n ? first === 0n : first >= 0n;
    const endFits = end === numNodes ? last === numEdges : last <= numEdges;
    if (!startFits || !endFits || !neverFalls(pointers)) {
      refuse("I1", `the indptr of partition ${p} of ${where} does not rise from 0 to ${numEdges}`);
    }
    return pointers;
  }
}

function neverFalls(values: Indexes): boolean {
  for (let i = 1; i < values.length; i++) {
    if (values[i]! < values[i - 1]!) return false;
  }
  return true;
}
