import type { Checksum } from "../checksum.js";
import { GformatError, refuse } from "../error.js";
import { Codec, type Segment } from "../header/model.js";
import type { Structs } from "../header/table.js";
import { checkLimit, type Settings } from "../options.js";
import { blameChange, readExactly, type Bytes, type Source } from "../source/source.js";
import { BlockTable } from "./block-table.js";
import { Cache } from "./cache.js";
import { undoFilters } from "./filters.js";
import { extentSize, isZstd, plainBlockSize, tableSize } from "./geometry.js";
import { loadDecompress } from "./zstd.js";

/** The most bytes of blocks or padding that one request asks for. */
const BATCH_SIZE = 8 * 2 ** 20;
const CACHE_SIZE = 16 * 2 ** 20;

/** Reads the plain bytes of segments, and checks C1 to C5. */
export class SegmentReader {
  /** Block tables that passed C1 and C2. */
  private readonly tables = new Cache<BlockTable>(CACHE_SIZE);
  /** Checked plain blocks from which a slice was read. */
  private readonly blocks = new Cache<Uint8Array>(CACHE_SIZE);
  /** For each segment that was read, 1 for each block that passed C3. It outlasts the blocks in the cache. */
  private readonly verified = new Map<number, Uint8Array>();

  constructor(
    private readonly source: Source,
    private readonly segments: Structs<Segment>,
    private readonly checksum: Checksum,
    private readonly settings: Settings,
    /** Names a segment in a message. It may be slow. */
    private readonly describe: (index: number) => string,
  ) {}

  /** Gives the plain bytes from `start` up to `end` > `start` of a segment whose codec is known. */
  async read(index: number, start: bigint, end: bigint): Promise<Bytes> {
    const segment = this.segments.get(index);
    if (end > Number.MAX_SAFE_INTEGER) {
      throw new GformatError("limit", `${this.describe(index)} is read beyond 2^53 bytes`);
    }
    const from = Number(start);
    const length = Number(end - start);
    const whole = end - start === segment.plainSize;
    if (
      segment.codec === Codec.Raw &&
      !whole &&
      this.source.version === "same" &&
      this.mayReadAlone(index, from, length)
    ) {
      const bytes = await readExactly(this.source, Number(segment.offset) + from, length);
      // This very read may have shown that the file changed. Then only the checksums can vouch for the bytes.
      if (this.source.version === "same") return bytes;
    }
    const isInOneBlock = (from % segment.blockSize) + length <= segment.blockSize;
    if (isInOneBlock && !whole) return blameChange(this.source, () => this.readInBlock(index, from, length));
    return blameChange(this.source, () => this.readBlocks(index, from, length, whole));
  }

  /** Whether a slice of a raw segment needs no verifying, and is not at hand in the cache either. */
  private mayReadAlone(index: number, start: number, length: number): boolean {
    if (!this.settings.verify) return true;
    const { blockSize } = this.segments.get(index);
    const first = Math.floor(start / blockSize);
    const stop = Math.ceil((start + length) / blockSize);
    if (stop === first + 1 && this.blocks.get(`${index} ${first}`)) return false;
    return this.verified.get(index)?.subarray(first, stop).includes(0) === false;
  }

  /** The sum of the sizes that `checkAll` reports. It reads compressed blocks twice, for C3 and for C4. */
  bytesToCheck(): number {
    let total = 0;
    for (const [, segment] of this.segments.entries()) {
      total += Number(segment.size);
      if (isZstd(segment)) total += Number(segment.size);
    }
    return total;
  }

  /** Checks one rule at a time on all segments, so that the first rule that is broken is the one reported. */
  checkAll(advance: (bytes: number) => void): Promise<void> {
    return blameChange(this.source, async () => {
      await this.checkTables();
      for (const [index] of this.segments.entries()) {
        await this.storedBlocks(index, 0, Infinity, (stored) => advance(stored.length));
      }
      for (const [index, segment] of this.segments.entries()) {
        if (!isZstd(segment)) continue;
        const decode = await this.decoder(index);
        await this.storedBlocks(index, 0, Infinity, (stored, block) => {
          decode(stored, block);
          advance(stored.length);
        });
      }
      for (const [index, segment] of this.segments.entries()) await this.checkPadding(index, segment);
    });
  }

  /** C1 and C2 in one pass. A breach of C2 waits until all tables have passed C1. */
  private async checkTables(): Promise<void> {
    let firstWithBadEnds: number | undefined;
    for (const [index, segment] of this.segments.entries()) {
      const table = await this.fetchTable(index);
      if (table.endsFit(segment)) this.tables.set(`${index}`, table);
      else firstWithBadEnds ??= index;
    }
    if (firstWithBadEnds !== undefined) this.refuseEnds(firstWithBadEnds);
  }

  /** Small reads come in crowds, such as the ids of a node's neighbours. Those in one block share its fetch. */
  private async readInBlock(index: number, start: number, length: number): Promise<Bytes> {
    const { blockSize } = this.segments.get(index);
    const block = Math.floor(start / blockSize);
    const plain = await this.blocks.load(`${index} ${block}`, async () => {
      const decode = await this.decoder(index);
      let decoded: Uint8Array | undefined;
      await this.storedBlocks(index, block, block + 1, (stored) => {
        decoded = decode(stored, block);
      });
      return decoded!;
    });
    const within = start % blockSize;
    return plain.slice(within, within + length);
  }

  private async readBlocks(index: number, start: number, length: number, whole: boolean): Promise<Bytes> {
    const { blockSize } = this.segments.get(index);
    const end = start + length;
    // Allocated once a block has passed its checks, so that a damaged header alone costs no memory.
    let bytes: Bytes | undefined;
    const copy = (plain: Uint8Array, block: number) => {
      const blockStart = block * blockSize;
      const from = Math.max(start, blockStart);
      bytes ??= new Uint8Array(length);
      bytes.set(plain.subarray(from - blockStart, end - blockStart), from - start);
    };

    let first = Math.floor(start / blockSize);
    const stop = Math.ceil(end / blockSize);
    for (; first < stop; first++) {
      const cached = this.blocks.get(`${index} ${first}`);
      if (!cached) break;
      copy(cached, first);
    }
    if (first === stop) return bytes!;
    const decode = await this.decoder(index);
    await this.storedBlocks(index, first, stop, (stored, block) => {
      const plain = decode(stored, block);
      copy(plain, block);
      // The blocks at the ends of a slice hold its neighbours, which are likely to be read next.
      if (!whole && (block === first || block === stop - 1)) this.blocks.set(`${index} ${block}`, plain.slice());
    });
    return bytes!;
  }

  private async fetchTable(index: number): Promise<BlockTable> {
    const segment = this.segments.get(index);
    const size = checkLimit(this.settings, tableSize(segment), `the block table of segment ${index}`);
    const bytes = await readExactly(this.source, Number(segment.tableOffset), size);
    if (this.checksum(bytes) !== segment.checksum) {
      refuse("C1", `the block table of ${this.describe(index)} has a wrong checksum`);
    }
    return new BlockTable(bytes);
  }

  private table(index: number): Promise<BlockTable> {
    return this.tables.load(`${index}`, async () => {
      const table = await this.fetchTable(index);
      if (!table.endsFit(this.segments.get(index))) this.refuseEnds(index);
      return table;
    });
  }

  /** Visits the blocks from `first` up to `stop` or the last, as stored, after checking C3. */
  private async storedBlocks(index: number, first: number, stop: number, visit: Visit): Promise<void> {
    const table = await this.table(index);
    const offset = Number(this.segments.get(index).offset);
    const last = Math.min(stop, table.numBlocks) - 1;
    const verified = this.verified.get(index) ?? new Uint8Array(table.numBlocks);
    this.verified.set(index, verified);
    let block = first;
    while (block <= last) {
      const batchStart = table.start(block);
      let batchLast = block;
      while (batchLast < last && table.end(batchLast + 1) - batchStart <= BATCH_SIZE) batchLast++;
      const batch = await readExactly(this.source, offset + batchStart, table.end(batchLast) - batchStart);
      for (; block <= batchLast; block++) {
        const stored = batch.subarray(table.start(block) - batchStart, table.end(block) - batchStart);
        if (this.checksum(stored) !== table.checksum(block)) {
          refuse("C3", `block ${block} of ${this.describe(index)} has a wrong checksum`);
        }
        verified[block] = 1;
        visit(stored, block);
      }
    }
  }

  /** Gives the function that turns a stored block of a segment into its plain bytes, after checking C4. */
  private async decoder(index: number): Promise<(stored: Uint8Array, block: number) => Uint8Array> {
    const segment = this.segments.get(index);
    if (segment.codec === Codec.Raw) return (stored) => stored;
    const decompress = await loadDecompress();
    return (stored, block) => {
      const where = () => `block ${block} of ${this.describe(index)}`;
      const filtered = decompress(stored, plainBlockSize(segment, block), where);
      return undoFilters(filtered, segment);
    };
  }

  private async checkPadding(index: number, segment: Segment): Promise<void> {
    const end = Number(segment.offset + extentSize(segment));
    for (let at = Number(segment.offset + segment.size); at < end; at += BATCH_SIZE) {
      const padding = await readExactly(this.source, at, Math.min(BATCH_SIZE, end - at));
      for (let i = 0; i < padding.length; i++) {
        if (padding[i] !== 0) refuse("C5", `the padding of ${this.describe(index)} is not zero at byte ${at + i}`);
      }
    }
  }

  private refuseEnds(index: number): never {
    refuse("C2", `the ends in the block table of ${this.describe(index)} do not fit its blocks`);
  }
}

type Visit = (bytes: Uint8Array, block: number) => void;
