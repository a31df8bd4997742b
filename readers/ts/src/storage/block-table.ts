import { Codec, type Segment } from "../header/model.js";
import type { Bytes } from "../source/source.js";
import { plainBlockSize } from "./geometry.js";

/** Where each stored block of a segment lies, counted from the segment's offset, and its checksum. */
export class BlockTable {
  readonly byteLength: number;
  readonly numBlocks: number;
  /** Two for each block: its end and its checksum. */
  private readonly words: BigUint64Array;

  constructor(bytes: Bytes) {
    this.byteLength = bytes.length;
    this.words = new BigUint64Array(bytes.buffer);
    this.numBlocks = this.words.length / 2;
  }

  start(block: number): number {
    return block === 0 ? 0 : this.end(block - 1);
  }

  end(block: number): number {
    return Number(this.words[2 * block]);
  }

  checksum(block: number): bigint {
    return this.words[2 * block + 1]!;
  }

  /** C2. */
  endsFit(segment: Segment): boolean {
    for (let block = 0; block < this.numBlocks; block++) {
      const size = this.end(block) - this.start(block);
      if (size <= 0 || size > 2 * segment.blockSize + 64) return false;
      if (segment.codec === Codec.Raw && size !== plainBlockSize(segment, block)) return false;
    }
    return this.end(this.numBlocks - 1) === Number(segment.size);
  }
}
