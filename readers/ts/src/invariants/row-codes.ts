import { mixWord, randomSeed } from "../hash.js";
import { compareBytes } from "../text.js";

/** The bytes of each row of one partition. */
type Rows = (row: number) => Uint8Array;

/** Gives equal rows of a ragged column one code, exactly, by a hash table with open addressing. */
export class RowCodes {
  private readonly partitions: Rows[] = [];
  /** For each slot: 0 if it is free, else 1 + an index into `partitions`. A row's code is its slot. */
  private readonly owners: Uint32Array;
  private readonly rows: Uint32Array;
  private readonly seed = randomSeed();

  /** The memory that the table needs, beside the rows that it keeps. */
  static bytesFor(capacity: bigint): bigint {
    return 8n * (2n * capacity + 1n);
  }

  constructor(capacity: number) {
    this.owners = new Uint32Array(2 * capacity + 1);
    this.rows = new Uint32Array(2 * capacity + 1);
  }

  /** The code of each row, where a row that is new gets one. */
  add(rows: Rows, count: number): Int32Array {
    const owner = this.partitions.push(rows);
    return new Int32Array(count).map((_, row) => {
      const slot = this.slotOf(rows(row));
      this.owners[slot] = owner;
      this.rows[slot] = row;
      return slot;
    });
  }

  /** The code of each row. One that was never added gets that of a free slot, which no other has. */
  find(rows: Rows, count: number): Int32Array {
    return new Int32Array(count).map((_, row) => this.slotOf(rows(row)));
  }

  private slotOf(bytes: Uint8Array): number {
    const { length } = this.rows;
    for (let slot = (bytes.reduce(mixWord, this.seed) >>> 0) % length; ; slot = (slot + 1) % length) {
      const rows = this.partitions[this.owners[slot]! - 1];
      if (!rows || compareBytes(rows(this.rows[slot]!), bytes) === 0) return slot;
    }
  }
}
