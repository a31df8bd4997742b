import { mixWord, randomSeed } from "../hash.js";

/** Counts records of a fixed number of 32-bit words, exactly, in a hash table with open addressing. */
export class Multiset {
  private readonly records: Int32Array;
  private readonly counts: Uint32Array;
  /** 0 for a free slot, else 1 + the number of a record. */
  private readonly slots: Uint32Array;
  private distinct = 0;
  private readonly seed = randomSeed();

  /** The memory that a multiset needs. */
  static bytesFor(capacity: bigint, words: bigint): bigint {
    return 4n * (capacity * (words + 3n) + 1n);
  }

  constructor(
    capacity: number,
    private readonly words: number,
  ) {
    this.records = new Int32Array(capacity * words);
    this.counts = new Uint32Array(capacity);
    this.slots = new Uint32Array(2 * capacity + 1);
  }

  add(record: Int32Array): void {
    const slot = this.find(record);
    if (this.slots[slot] === 0) {
      this.records.set(record, this.distinct * this.words);
      this.distinct++;
      this.slots[slot] = this.distinct;
    }
    const number = this.slots[slot]! - 1;
    this.counts[number]!++;
  }

  /** Takes out one copy, and tells whether there was one. */
  remove(record: Int32Array): boolean {
    const number = this.slots[this.find(record)]! - 1;
    if (number < 0 || this.counts[number] === 0) return false;
    this.counts[number]!--;
    return true;
  }

  /** The slot that holds the record, or the free one where it belongs. */
  private find(record: Int32Array): number {
    const { words, records, slots } = this;
    let hash = this.seed;
    for (let w = 0; w < words; w++) hash = mixWord(hash, record[w]!);
    for (let slot = (hash >>> 0) % slots.length; ; slot = (slot + 1) % slots.length) {
      if (slots[slot] === 0) return slot;
      const start = (slots[slot]! - 1) * words;
      let w = 0;
      while (w < words && records[start + w] === record[w]) w++;
      if (w === words) return slot;
    }
  }
}
