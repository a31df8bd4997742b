import type { Checksum } from "../checksum.js";
import { GformatError, refuse } from "../error.js";
import { Codec, type Segment } from "../header/model.js";
import type { Structs } from "../header/table.js";
import { checkLimit, type Settings } from "../options.js";
import { blameChange, readExactly, type Bytes, type Source } from "../source/source.js";
import { Cache } from "./cache.js";
import { undoFilters } from "./filters.js";
import { extentSize, isZstd, plainBlockSize, tableSize } from "./geometry.js";
import { loadDecompress } from "./zstd.js";

/** The most bytes of blocks or padding that one request asks for. */
const BATCH_SIZE = 8 * 2 ** 20;
const CACHE_SIZE = 16 * 2 ** 20;

/** Reads the plain bytes of segments, and checks C1 to C5. */
export class SegmentReader {
  /** Block tables that passed C1 and C2. Each has the end of block `b` at `2 * b`, and its checksum next. */
  private readonly tables = new Cache<BigUint64Array>(CACHE_SIZE);
  /** Checked plain blocks from which a slice was read. */
  private readonly blocks = new Cache<Uint8Array>(CACHE_SIZE);

  constructor(
    private readonly source: Source,
    private readonly segments: Structs<Segment>,
    private readonly checksum: Checksum,
    private readonly settings: Settings,
  ) {}

  /** Gives the plain bytes from `start` up to `end` > `start` of a segment whose codec is known. */
  async read(index: number, start: bigint, end: bigint): Promise<Bytes> {
    const segment = this.segments.get(index);
    if (end > Number.MAX_SAFE_INTEGER) throw new GformatError("limit", `segment ${index} is read beyond 2^53 bytes`);
    const [from, length] = [Number(start), Number(end - start)];
    const whole = end - start === segment.plainSize;
    if (segment.codec === Codec.Raw && !whole && !this.settings.verify && this.source.version === "same") {
      const bytes = await readExactly(this.source, Number(segment.offset) + from, length);
      // This very read may have shown that the file changed. Then only the checksums can vouch for the bytes.
      if (this.source.version === "same") return bytes;
    }
    return blameChange(this.source, () => this.readChecked(index, from, length, whole));
  }

  /** The sum of the sizes that `checkAll` reports. It reads compressed blocks twice, for C3 and for C4. */
  bytesToCheck(): number {
    let total = 0;
    for (const [, segment] of this.segments.entries()) total += Number(segment.size) * (isZstd(segment) ? 2 : 1);
    return total;
  }

  /** Checks one rule at a time on all segments, so that the first rule that is broken is the one reported. */
  checkAll(advance: (bytes: number) => void): Promise<void> {
    return blameChange(this.source, async () => {
      const each = async (check: (index: number, segment: Segment) => Promise<unknown>) => {
        for (const [index, segment] of this.segments.entries()) await check(index, segment);
      };
      let badEnds: number | undefined;
      await each(async (i, segment) => {
        const table = await this.fetchTable(i);
        if (endsAreRight(segment, table)) this.tables.set(`${i}`, table);
        else badEnds ??= i;
      });
      if (badEnds !== undefined) refuseEnds(badEnds);
      await each((i) => this.storedBlocks(i, 0, Infinity, (stored) => advance(stored.length)));
      await each(async (i, segment) => {
        if (!isZstd(segment)) return;
        const decode = await this.decoder(i);
        await this.storedBlocks(i, 0, Infinity, (stored, block) => {
          decode(stored, block);
          advance(stored.length);
        });
      });
      await each((i, segment) => this.checkPadding(i, segment));
    });
  }

  private async readChecked(index: number, start: number, length: number, whole: boolean): Promise<Bytes> {
    const { blockSize } = this.segments.get(index);
    let first = Math.floor(start / blockSize);
    const stop = Math.ceil((start + length) / blockSize);
    // Allocated once a block has passed its checks, so that a damaged header alone costs no memory.
    let bytes: Bytes | undefined;
    const copy = (plain: Uint8Array, block: number) => {
      const skipped = start - block * blockSize;
      bytes ??= new Uint8Array(length);
      bytes.set(plain.subarray(Math.max(skipped, 0), skipped + length), Math.max(-skipped, 0));
    };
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
      if (!whole && (block === first || block === stop - 1)) this.blocks.set(`${index} ${block}`, plain.slice());
    });
    return bytes!;
  }

  private async fetchTable(index: number): Promise<BigUint64Array> {
    const segment = this.segments.get(index);
    const size = checkLimit(this.settings, tableSize(segment), `the block table of segment ${index}`);
    const bytes = await readExactly(this.source, Number(segment.tableOffset), size);
    if (this.checksum(bytes) !== segment.checksum)
      refuse("C1", `the block table of segment ${index} has a wrong checksum`);
    return new BigUint64Array(bytes.buffer);
  }

  private async table(index: number): Promise<BigUint64Array> {
    const cached = this.tables.get(`${index}`);
    if (cached) return cached;
    const table = await this.fetchTable(index);
    if (!endsAreRight(this.segments.get(index), table)) refuseEnds(index);
    this.tables.set(`${index}`, table);
    return table;
  }

  /** Visits the blocks from `first` up to `stop` or the last, as stored, after checking C3. */
  private async storedBlocks(index: number, first: number, stop: number, visit: Visit): Promise<void> {
    const table = await this.table(index);
    const offset = Number(this.segments.get(index).offset);
    const startOf = (block: number) => (block === 0 ? 0 : Number(table[2 * block - 2]));
    stop = Math.min(stop, table.length / 2);
    for (let block = first; block < stop;) {
      const base = startOf(block);
      let next = block + 1;
      while (next < stop && startOf(next + 1) - base <= BATCH_SIZE) next++;
      const batch = await readExactly(this.source, offset + base, startOf(next) - base);
      for (; block < next; block++) {
        const stored = batch.subarray(startOf(block) - base, startOf(block + 1) - base);
        if (this.checksum(stored) !== table[2 * block + 1]) {
          refuse("C3", `block ${block} of segment ${index} has a wrong checksum`);
        }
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
      const filtered = decompress(stored, plainBlockSize(segment, block), `block ${block} of segment ${index}`);
      return undoFilters(filtered, segment);
    };
  }

  private async checkPadding(index: number, segment: Segment): Promise<void> {
    const end = Number(segment.offset + extentSize(segment));
    for (let at = Number(segment.offset + segment.size); at < end; at += BATCH_SIZE) {
      const padding = await readExactly(this.source, at, Math.min(BATCH_SIZE, end - at));
      for (let i = 0; i < padding.length; i++) {
        if (padding[i] !== 0) refuse("C5", `the padding of segment ${index} is not zero at byte ${at + i}`);
      }
    }
  }
}

type Visit = (bytes: Uint8Array, block: number) => void;

function endsAreRight(segment: Segment, table: BigUint64Array): boolean {
  let start = 0n;
  for (let block = 0; 2 * block < table.length; block++) {
    const size = Number(table[2 * block]! - start);
    const fits =
      segment.codec === Codec.Raw ? size === plainBlockSize(segment, block) : size <= 2 * segment.blockSize + 64;
    if (size <= 0 || !fits) return false;
    start = table[2 * block]!;
  }
  return start === segment.size;
}

function refuseEnds(index: number): never {
  refuse("C2", `the ends in the block table of segment ${index} do not fit its blocks`);
}
