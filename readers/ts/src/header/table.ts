import type { Bytes } from "../source/source.js";
import { decodeText } from "../text.js";
import { TABLES, type TableName } from "./schema.js";

type Key<T extends TableName> = keyof (typeof TABLES)[T] & string;

const KEYS = new Map(Object.entries(TABLES).map(([name, fields]) => [name, Object.keys(fields)]));

/** The fields of one table in a header that passed `verifyHeader` and starts its buffer. */
export class Table<T extends TableName> {
  private constructor(
    private readonly view: DataView<ArrayBuffer>,
    private readonly name: T,
    private readonly at: number,
  ) {}

  static root(header: Bytes): Table<"Header"> {
    const view = new DataView(header.buffer);
    return new Table(view, "Header", view.getUint32(0, true));
  }

  /** The position of a field, or undefined where it is left out. */
  private find(key: Key<T>): number | undefined {
    const vtable = this.at - this.view.getInt32(this.at, true);
    const entry = 4 + 2 * KEYS.get(this.name)!.indexOf(key);
    if (entry >= this.view.getUint16(vtable, true)) return undefined;
    const offset = this.view.getUint16(vtable + entry, true);
    return offset === 0 ? undefined : this.at + offset;
  }

  private follow(at: number): number {
    return at + this.view.getUint32(at, true);
  }

  /** The start and number of the items of the vector that the offset at `at` leads to. */
  private items(at: number | undefined): [start: number, length: number] {
    if (at === undefined) return [0, 0];
    const vector = this.follow(at);
    const length = this.view.getUint32(vector, true);
    // An empty vector may be unaligned, and a typed array would refuse its start.
    return length === 0 ? [0, 0] : [vector + 4, length];
  }

  u8(key: Key<T>): number {
    const at = this.find(key);
    return at === undefined ? 0 : this.view.getUint8(at);
  }

  u32(key: Key<T>, fallback = 0): number {
    const at = this.find(key);
    return at === undefined ? fallback : this.view.getUint32(at, true);
  }

  u64(key: Key<T>): bigint {
    const at = this.find(key);
    return at === undefined ? 0n : this.view.getBigUint64(at, true);
  }

  f32s(key: Key<T>): Float32Array {
    return new Float32Array(this.view.buffer, ...this.items(this.find(key)));
  }

  bytes(key: Key<T>): Uint8Array {
    return new Uint8Array(this.view.buffer, ...this.items(this.find(key)));
  }

  u32s(key: Key<T>): Uint32Array {
    return new Uint32Array(this.view.buffer, ...this.items(this.find(key)));
  }

  u64s(key: Key<T>): BigUint64Array {
    return new BigUint64Array(this.view.buffer, ...this.items(this.find(key)));
  }

  string(key: Key<T>): string {
    return decodeText(this.bytes(key));
  }

  *strings(key: Key<T>): Generator<string> {
    const [start, length] = this.items(this.find(key));
    for (let i = 0; i < length; i++) yield decodeText(new Uint8Array(this.view.buffer, ...this.items(start + 4 * i)));
  }

  /** Decodes each struct when it is asked for, so that a long vector costs no more than its bytes. */
  structs<S>(key: Key<T>, size: number, decode: (view: DataView, at: number) => S): Structs<S> {
    const [start, length] = this.items(this.find(key));
    return new Structs(length, (i) => decode(this.view, start + i * size));
  }

  table<U extends TableName>(key: Key<T>, name: U): Table<U> | undefined {
    const at = this.find(key);
    return at === undefined ? undefined : new Table(this.view, name, this.follow(at));
  }

  tables<U extends TableName>(key: Key<T>, name: U): Table<U>[] {
    const [start, length] = this.items(this.find(key));
    return Array.from({ length }, (_, i) => new Table(this.view, name, this.follow(start + 4 * i)));
  }
}

export class Structs<S> {
  constructor(
    readonly length: number,
    /** Takes an index below `length`. */
    readonly get: (index: number) => S,
  ) {}

  *entries(): Generator<[number, S]> {
    for (let i = 0; i < this.length; i++) yield [i, this.get(i)];
  }
}
