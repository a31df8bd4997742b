import { loadChecksum } from "../checksum.js";
import { isOneOf, itemSize, toValues, type Values } from "../dtype.js";
import { GformatError, refuse } from "../error.js";
import { decodeHeader } from "../header/decode.js";
import { NONE, type Header } from "../header/model.js";
import { describeArray, product, shapeOf } from "../header/names.js";
import { currentSlot, PREAMBLE_SIZE } from "../header/preamble.js";
import { checkLimit, withDefaults, type Options, type Settings } from "../options.js";
import { blameChange, readExactly, type Bytes, type Source } from "../source/source.js";
import { checkColumns } from "../structure/columns.js";
import { checkGraph } from "../structure/graph.js";
import { checkNames } from "../structure/names.js";
import { checkSegments } from "../structure/segments.js";
import { hasKnownCodec } from "./geometry.js";
import { SegmentReader } from "./segments.js";

/** The rows from `start` up to `end`, both within the array's first dimension. */
export type Rows = readonly [start: bigint, end: bigint];

/** An open file whose structure is checked. Its arrays go by their index in `header.names`. */
export class Container {
  private constructor(
    readonly source: Source,
    readonly settings: Settings,
    readonly generation: bigint,
    readonly header: Header,
    readonly segments: SegmentReader,
  ) {}

  /** Reads the preamble and the header. Closes the source if that fails. */
  static async open(source: Source, options: Options): Promise<Container> {
    try {
      if (new Uint8Array(Uint16Array.of(1).buffer)[0] !== 1) {
        throw new GformatError("unsupported", "this reader needs a little-endian machine");
      }
      const settings = withDefaults(options);
      const checksum = await loadChecksum();
      const preamble = await source.read(0, PREAMBLE_SIZE);
      const slot = currentSlot(preamble, source.size, checksum);
      const header = await blameChange(source, async () => {
        const bytes = await readExactly(source, slot.headerOffset, checkLimit(settings, slot.headerSize, "the header"));
        if (checksum(bytes) !== slot.headerChecksum) refuse("H1", "the header has a wrong checksum");
        return decodeHeader(bytes);
      });
      checkSegments(header, slot);
      checkNames(header);
      checkGraph(header);
      checkColumns(header);
      const segments = new SegmentReader(source, header.segments, checksum, settings);
      return new Container(source, settings, slot.generation, header, segments);
    } catch (error) {
      await source.close();
      throw error;
    }
  }

  /** Whether the array is stored, in a dtype and under a codec that this reader knows. */
  canRead(index: number | undefined): index is number {
    return index !== undefined && index !== NONE && this.unknownIn(index) === undefined;
  }

  shape(index: number): BigUint64Array {
    return shapeOf(this.header, this.header.names.get(index));
  }

  /** The plain bytes of an array, or of some of its rows. */
  async bytes(index: number, rows?: Rows): Promise<Bytes> {
    const [start, end] = this.span(index, rows);
    return start === end ? new Uint8Array(0) : this.segments.read(this.header.names.get(index).segment, start, end);
  }

  async values(index: number, rows?: Rows): Promise<Values> {
    const { dtype } = this.header.names.get(index);
    if (isOneOf(dtype, "Float16", "BFloat16")) this.span(index, rows, 2n);
    return toValues(dtype, await this.bytes(index, rows));
  }

  /** The plain bytes of an array of any size, in pieces that each hold whole items. */
  async *pieces(index: number): AsyncGenerator<Bytes> {
    const { segment } = this.header.names.get(index);
    if (segment === NONE) return;
    const { plainSize } = this.header.segments.get(segment);
    const step = 2n ** 22n;
    for (let at = 0n; at < plainSize; at += step) {
      yield await this.segments.read(segment, at, at + step < plainSize ? at + step : plainSize);
    }
  }

  private unknownIn(index: number): string | undefined {
    const { dtype, segment } = this.header.names.get(index);
    if (itemSize(dtype) === undefined) return `dtype ${dtype}`;
    const stored = segment === NONE ? undefined : this.header.segments.get(segment);
    return stored && !hasKnownCodec(stored) ? `codec ${stored.codec}` : undefined;
  }

  /** The bytes that hold the rows, if they can be read and may be allocated after growing by `growth`. */
  private span(index: number, rows: Rows | undefined, growth = 1n): [start: bigint, end: bigint] {
    const what = describeArray(this.header, index);
    const unknown = this.unknownIn(index);
    if (unknown) throw new GformatError("unsupported", `${what} has the ${unknown}, which this reader does not know`);
    const shape = this.shape(index);
    const rowSize = product(shape.subarray(1)) * BigInt(itemSize(this.header.names.get(index).dtype)!);
    const [start, end] = rows ?? [0n, shape[0] ?? 1n];
    checkLimit(this.settings, (end - start) * rowSize * growth, what);
    return [start * rowSize, end * rowSize];
  }
}
