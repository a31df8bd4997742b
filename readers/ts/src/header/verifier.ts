import { refuse } from "../error.js";
import type { Bytes } from "../source/source.js";
import { isUtf8 } from "../text.js";
import { TABLES, type Field, type TableName } from "./schema.js";

const MAX_TABLES = 1_000_000;
const IDENTIFIER = 0x544d4647; // "GFMT"

/** Walks all that the schema reaches. The schema has no cycle, so the recursion is shallow, and H3 bounds the work. */
class Verifier {
  private readonly view: DataView;
  private tables = 0;
  private reachedBytes = 0;
  private badText: string | undefined;

  constructor(private readonly bytes: Bytes) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  run(): void {
    if (this.view.getUint32(4, true) !== IDENTIFIER) refuse("H2", "the header's identifier is not GFMT");
    this.table(this.follow(0, "the root"), "Header");
    if (this.badText !== undefined) refuse("H4", `${this.badText} is not valid UTF-8`);
  }

  private place(at: number, size: number, align: number, what: string): void {
    if (at < 0 || at + size > this.bytes.length) refuse("H2", `${what} lies outside the header`);
    if (at % align !== 0) refuse("H2", `${what} is not at a multiple of ${align}`);
  }

  private follow(at: number, what: string): number {
    this.place(at, 4, 4, what);
    const offset = this.view.getUint32(at, true);
    if (offset === 0) refuse("H2", `the offset to ${what} is 0`);
    return at + offset;
  }

  private table(at: number, name: TableName): void {
    this.place(at, 4, 4, name);
    const vtable = at - this.view.getInt32(at, true);
    const what = `the vtable of ${name}`;
    this.place(vtable, 2, 2, what);
    const size = this.view.getUint16(vtable, true);
    if (size % 2 !== 0) refuse("H2", `${what} has an odd size`);
    this.place(vtable, size, 2, what);
    this.tables++;
    if (this.tables > MAX_TABLES) refuse("H3", `the header reaches more than ${MAX_TABLES} tables`);

    let entry = 4;
    for (const [key, field] of Object.entries<Field>(TABLES[name])) {
      const offset = entry < size ? this.view.getUint16(vtable + entry, true) : 0;
      if (offset !== 0) this.field(at + offset, field, `${name}.${key}`);
      else if (field.required) refuse("H2", `${name}.${key} is required, but missing`);
      entry += 2;
    }
  }

  private field(at: number, field: Field, what: string): void {
    switch (field.kind) {
      case "deprecated":
        break;
      case "scalar":
        this.place(at, field.size, field.size, what);
        break;
      case "vector":
        this.vector(this.follow(at, what), field.size, field.align, what);
        break;
      case "string":
        this.string(this.follow(at, what), what);
        break;
      case "table":
        this.table(this.follow(at, what), field.of as TableName);
        break;
      case "strings":
        this.eachTarget(at, what, (item) => this.string(item, what));
        break;
      case "tables":
        this.eachTarget(at, what, (item) => this.table(item, field.of as TableName));
        break;
    }
  }

  /** Follows the offset at `at` to a vector of offsets, and then each of those. */
  private eachTarget(at: number, what: string, visit: (target: number) => void): void {
    const vector = this.follow(at, what);
    const length = this.vector(vector, 4, 4, what);
    for (let i = 0; i < length; i++) visit(this.follow(vector + 4 + 4 * i, what));
  }

  private vector(at: number, size: number, align: number, what: string): number {
    this.place(at, 4, 4, what);
    const length = this.view.getUint32(at, true);
    if (length > 0) this.place(at + 4, length * size, align, `the content of ${what}`);
    this.reachedBytes += length * size;
    if (this.reachedBytes > 2 * this.bytes.length) {
      refuse("H3", "the vectors and strings that the header reaches exceed twice its size");
    }
    return length;
  }

  private string(at: number, what: string): void {
    const end = at + 4 + this.vector(at, 1, 1, what);
    if (this.bytes[end] !== 0) refuse("H2", `${what} does not end with a zero byte inside the header`);
    if (!isUtf8(this.bytes.subarray(at + 4, end))) this.badText ??= what;
  }
}

/** Checks H2 to H4 on a header of at least 8 bytes. */
export function verifyHeader(bytes: Bytes): void {
  new Verifier(bytes).run();
}
