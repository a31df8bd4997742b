import { loadChecksum } from "../dist/checksum.js";
import { storedBlobs } from "../dist/header/blobs.js";
import { decodeHeader } from "../dist/header/decode.js";
import { Table } from "../dist/header/table.js";

const checksum = await loadChecksum();
const SLOTS = [64, 4096];

/** The places of some fields in a `Segment`. */
const SEGMENT = { offset: 0, tableOffset: 24, checksum: 32 };

/** Edits a copy of a valid file whose slots are equal, and puts its checksums right again. */
export class Editor {
  bytes: Buffer<ArrayBuffer>;
  readonly headerAt: number;
  readonly headerSize: number;
  /** Where each `Segment` lies in the file, and what it said before any edit. */
  readonly segments: { at: number; offset: number; size: number; tableAt: number; blocks: number }[];
  private readonly header;
  private readonly namesAt: number;
  private readonly dimsAt: number;

  constructor(original: Uint8Array) {
    this.bytes = Buffer.from(original);
    this.headerAt = this.get(64 + 8);
    this.headerSize = this.get(64 + 16);
    const header = new Uint8Array(original.subarray(this.headerAt, this.headerAt + this.headerSize));
    this.header = decodeHeader(header);
    this.namesAt = this.headerAt + Table.root(header).bytes("names").byteOffset;
    this.dimsAt = this.headerAt + this.header.dims.byteOffset;
    const first = this.headerAt + Table.root(header).bytes("segments").byteOffset;
    this.segments = Array.from(this.header.segments.entries(), ([i, segment]) => ({
      at: first + 56 * i,
      offset: Number(segment.offset),
      size: Number(segment.size),
      tableAt: Number(segment.tableOffset),
      blocks: Math.ceil(Number(segment.plainSize) / segment.blockSize),
    }));
  }

  get(at: number): number {
    return Number(this.bytes.readBigUInt64LE(at));
  }

  set(at: number, value: number | bigint): void {
    this.bytes.writeBigUInt64LE(BigInt(value), at);
  }

  /** Sets a word of both slots. */
  setSlots(word: number, value: number | bigint): void {
    for (const slot of SLOTS) this.set(slot + 8 * word, value);
  }

  /** Makes the header say that all but the preamble lies so much further into the file. */
  moveBy(distance: number): void {
    for (const { at, offset, tableAt } of this.segments) {
      this.set(at + SEGMENT.offset, offset + distance);
      this.set(at + SEGMENT.tableOffset, tableAt + distance);
    }
    this.setSlots(1, this.headerAt + distance);
    this.setSlots(4, this.bytes.length + distance);
  }

  /** Points the key of a name at other bytes of the header's keys. */
  setKey(index: number, key: string): void {
    this.bytes.writeUInt32LE(Buffer.from(this.header.keys).indexOf(key), this.namesAt + 16 * index);
    this.bytes.writeUInt16LE(Buffer.byteLength(key), this.namesAt + 16 * index + 12);
  }

  /** Gives a blob of plain bytes, which has its segment and its shape to itself, other content at the file's end. */
  replaceBlob(key: string, content: Uint8Array, blockSize: number): void {
    const name = this.header.names.get(storedBlobs(this.header).get(key)!);
    const { alignment } = this.header.segments.get(name.segment);
    const roundUp = (value: number) => Math.ceil(value / (8 * alignment)) * 8 * alignment;
    const offset = roundUp(this.bytes.length);
    const size = content.length;
    const tableAt = roundUp(offset + size);
    const blocks = Math.ceil(size / blockSize);
    this.bytes = Buffer.concat([this.bytes], tableAt + 16 * blocks);
    this.bytes.set(content, offset);
    for (let b = 0; b < blocks; b++) this.set(tableAt + 16 * b, Math.min((b + 1) * blockSize, size));

    const { at } = Object.assign(this.segments[name.segment]!, { offset, size, tableAt, blocks });
    [offset, size, size, tableAt].forEach((value, word) => this.set(at + 8 * word, value));
    this.bytes.writeUInt32LE(blockSize, at + 44);
    this.set(this.dimsAt + 8 * name.dimOffset, size);
    this.setSlots(4, this.bytes.length);
  }

  /** Gives the file with the checksums of its blocks, tables, header and slots made right. */
  sealed(): Buffer<ArrayBuffer> {
    const seal = (at: number, start: number, end: number) => this.set(at, checksum(this.bytes.subarray(start, end)));
    for (const { at, offset, tableAt, blocks } of this.segments) {
      for (let b = 0, start = 0; b < blocks; b++) {
        const end = this.get(tableAt + 16 * b);
        seal(tableAt + 16 * b + 8, offset + start, offset + end);
        start = end;
      }
      seal(at + SEGMENT.checksum, tableAt, tableAt + 16 * blocks);
    }
    for (const slot of SLOTS) {
      seal(slot + 24, this.headerAt, this.headerAt + this.headerSize);
      seal(slot + 40, slot, slot + 40);
    }
    return this.bytes;
  }
}
