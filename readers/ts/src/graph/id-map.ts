import { refuse, unsupported } from "../error.js";
import { locate } from "../header/bounds.js";
import { hasKnownKind, IdKind, type Column, type IdMap, type NodeType } from "../header/model.js";
import { describeIds } from "../header/traverse.js";
import { checkIdSize, checkOrderEntry, checkTextId, compareIds, type StoredId } from "../id.js";
import type { Container } from "../storage/container.js";
import { decodeText } from "../text.js";
import { storedArray } from "./column.js";

/** Looks up single ids in place, in both directions. */
export class IdLookup {
  private readonly where: string;

  constructor(
    private readonly file: Container,
    private readonly type: NodeType,
    private readonly ids: IdMap,
  ) {
    this.where = describeIds(type);
  }

  async id(node: bigint): Promise<bigint | string> {
    this.checkKind();
    const id = await this.stored(node);
    if (typeof id === "bigint") return id;
    return this.ids.kind === IdKind.Text ? decodeText(id) : BigInt(decodeText(id));
  }

  async find(id: bigint | string): Promise<bigint | undefined> {
    this.checkKind();
    const { kind, order } = this.ids;
    if ((kind === IdKind.Text) !== (typeof id === "string")) {
      throw new TypeError(`${this.where} are ${kind === IdKind.Text ? "strings" : "integers"}`);
    }
    // Encoding would turn a lone surrogate into U+FFFD, which may be the id of another node.
    if (typeof id === "string" && /\p{Cs}/u.test(id)) return undefined;
    const wanted = kind === IdKind.Integer ? BigInt(id) : new TextEncoder().encode(String(id));

    for (let [low, high] = [0n, this.type.numNodes]; low < high;) {
      const rank = (low + high) / 2n;
      const node = order ? (await this.integers(order, rank, 1n))[0]! : rank;
      checkOrderEntry(this.type, node, this.where);
      const comparison = compareIds(kind, await this.stored(node), wanted);
      if (comparison === 0) return node;
      if (comparison < 0) low = rank + 1n;
      else high = rank;
    }
    return undefined;
  }

  private checkKind(): void {
    if (!hasKnownKind(this.ids)) unsupported(this.where, `kind ${this.ids.kind}`);
  }

  /** Reads `count` items of a 64-bit column, from the row of a node on. */
  private async integers(column: Column, node: bigint, count: bigint): Promise<BigInt64Array | BigUint64Array> {
    const [p, row] = locate(this.type, node);
    const values = await this.file.values(storedArray(column, p, this.where), [row, row + count]);
    return values as BigInt64Array | BigUint64Array;
  }

  private async stored(node: bigint): Promise<StoredId> {
    const { kind, values, offsets } = this.ids;
    if (!offsets) return (await this.integers(values, node, 1n))[0]!;
    const [start = 0n, end = 0n] = await this.integers(offsets, node, 2n);
    const array = storedArray(values, locate(this.type, node)[0], this.where);
    if (start < 0n || end <= start || end > this.file.shape(array)[0]!) {
      refuse("I7", `in ${this.where}, that of node ${node} runs from byte ${start} to ${end}`);
    }
    checkIdSize(end - start, node, this.where);
    const id = await this.file.bytes(array, [start, end]);
    checkTextId(kind, id, node, this.where);
    return id;
  }
}
