import { loadChecksum } from "../checksum.js";
import { isOneOf, itemSize, toValues, type Values } from "../dtype.js";
import { GformatError, refuse, unsupported } from "../error.js";
import { decodeHeader } from "../header/decode.js";
import { isOfKnownKind, NONE, type Column, type Header } from "../header/model.js";
import { describeArray, product, shapeOf } from "../header/names.js";
import { currentSlot, PREAMBLE_SIZE } from "../header/preamble.js";
import { checkLimit, withDefaults, type Options, type Settings } from "../options.js";
import { smaller } from "../sorted.js";
import { blameChange, readExactly, type Bytes, type Source } from "../source/source.js";
import { checkCollectionOutline } from "../structure/collection.js";
import { checkColumns } from "../structure/columns.js";
import { checkDeclarations } from "../structure/declarations.js";
import { checkGraph } from "../structure/graph.js";
import { checkNames } from "../structure/names.js";
import { checkQuantizations } from "../structure/quantization.js";
import { checkColumnKinds } from "../structure/ragged.js";
import { checkRetiredArrays } from "../structure/retired.js";
import { checkSegments } from "../structure/segments.js";
import { describeSegment } from "./describe-segment.js";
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
    /** It covers the checksums of all arrays, so it differs where any content does. */
    readonly headerChecksum: bigint,
    readonly header: Header,
    readonly segments: SegmentReader,
  ) {}

  /** Reads the preamble and the header. Closes the source if that fails. */
  static async open(source: Source, options: Options): Promise<Container> {
    try {
      const isLittleEndian = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;
      if (!isLittleEndian) {
        throw new GformatError("unsupported", "this reader needs a little-endian machine");
      }
      const settings = withDefaults(options);
      const checksum = await loadChecksum();
      const preamble = await source.read(0, PREAMBLE_SIZE);
      const slot = currentSlot(preamble, source.size, checksum);
      const header = await blameChange(source, async () => {
        checkLimit(settings, slot.headerSize, "the header");
        const bytes = await readExactly(source, slot.headerOffset, slot.headerSize);
        if (checksum(bytes) !== slot.headerChecksum) refuse("H1", "the header has a wrong checksum");
        return decodeHeader(bytes);
      });
      checkSegments(header, slot);
      checkNames(header);
      checkGraph(header);
      checkColumns(header);
      checkQuantizations(header);
      checkRetiredArrays(header);
      checkColumnKinds(header);
      checkDeclarations(header);
      checkCollectionOutline(header);
      const describe = (segment: number) => describeSegment(header, segment);
      const segments = new SegmentReader(source, header.segments, checksum, settings, describe);
      return new Container(source, settings, slot.generation, slot.headerChecksum, header, segments);
    } catch (error) {
      await source.close();
      throw error;
    }
  }

  /** Whether the array is stored, in a dtype and under a codec that this reader knows. */
  canRead(index: number): boolean {
    return index !== NONE && this.unknownIn(index) === undefined;
  }

  /** Whether every array that a column stores can be read. So it is for a column that is not there. */
  canReadColumn(column: Column | undefined): boolean {
    if (!column) return true;
    if (!isOfKnownKind(column) || !this.canReadColumn(column.offsets)) return false;
    return column.arrays.every((index) => index === NONE || this.canRead(index));
  }

  shape(index: number): BigUint64Array {
    return shapeOf(this.header, this.header.names.get(index));
  }

  plainSize(index: number): bigint {
    const { segment } = this.header.names.get(index);
    return segment === NONE ? 0n : this.header.segments.get(segment).plainSize;
  }

  /** The plain bytes of an array, or of some of its rows. */
  bytes(index: number, rows?: Rows): Promise<Bytes> {
    return this.read(index, rows, 1n);
  }

  async values(index: number, rows?: Rows): Promise<Values> {
    const { dtype } = this.header.names.get(index);
    const growth = isOneOf(dtype, "Float16", "BFloat16") ? 2n : 1n;
    return toValues(dtype, await this.read(index, rows, growth));
  }

  /** The plain bytes of an array of any size, in pieces that each hold whole items. */
  async *pieces(index: number): AsyncGenerator<Bytes> {
    const { segment } = this.header.names.get(index);
    const plainSize = this.plainSize(index);
    const step = 2n ** 22n;
    for (let at = 0n; at < plainSize; at += step) {
      yield await this.segments.read(segment, at, smaller(at + step, plainSize));
    }
  }

  private unknownIn(index: number): string | undefined {
    const { dtype, segment } = this.header.names.get(index);
    if (itemSize(dtype) === undefined) return `dtype ${dtype}`;
    if (segment === NONE) return undefined;
    const stored = this.header.segments.get(segment);
    return hasKnownCodec(stored) ? undefined : `codec ${stored.codec}`;
  }

  /** The caller will widen the bytes by the factor `growth`, and the limit holds for the result. */
  private async read(index: number, rows: Rows | undefined, growth: bigint): Promise<Bytes> {
    const where = describeArray(this.header, index);
    const unknown = this.unknownIn(index);
    if (unknown) unsupported(where, unknown);
    const { dtype, segment } = this.header.names.get(index);
    const shape = this.shape(index);
    const rowSize = product(shape.subarray(1)) * BigInt(itemSize(dtype)!);
    const [start, end] = rows ?? [0n, shape[0] ?? 1n];
    const size = checkLimit(this.settings, (end - start) * rowSize * growth, where);
    return size === 0 ? new Uint8Array(0) : this.segments.read(segment, start * rowSize, end * rowSize);
  }
}
