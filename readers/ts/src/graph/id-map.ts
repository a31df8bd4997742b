import { GformatError, refuse, unsupported } from "../error.js";
import { locate, nodesIn } from "../header/bounds.js";
import { hasKnownKind, IdKind, type IdMap, type NodeType } from "../header/model.js";
import { describeIds, typeAt } from "../header/traverse.js";
import { checkIdSize, checkOrderEntry, checkTextId, compareIds, isFiller, type StoredId } from "../id.js";
import { joinColumn, type JoinedColumn } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { decodeText } from "../text.js";
import { IdTable } from "./id-table.js";
import type { RetiredNodes } from "./retired-nodes.js";

/** Nodes from `start` up to `end` whose ids are all stored. */
interface Stretch {
  start: bigint;
  end: bigint;
}

/** Looks up single ids in place, in both directions. */
export class IdLookup {
  private readonly type: NodeType;
  private readonly ids: IdMap;
  private readonly where: string;
  private readonly values: JoinedColumn;
  private readonly offsets: JoinedColumn | undefined;
  private readonly order: JoinedColumn | undefined;
  private stretches: Stretch[] | undefined;
  private table: Promise<IdTable> | undefined;

  /** Takes the number of a node type that has an id map. */
  constructor(
    private readonly parts: Parts,
    private readonly number: number,
    private readonly retired: RetiredNodes,
  ) {
    this.type = typeAt(parts.header, number);
    this.ids = this.type.ids!;
    this.where = describeIds(this.type);
    const join = (name: "values" | "offsets" | "order") =>
      joinColumn(parts, (header) => typeAt(header, number).ids![name], this.where);
    this.values = join("values")!;
    this.offsets = join("offsets");
    this.order = join("order");
  }

  async id(node: bigint): Promise<bigint | string> {
    this.checkKind();
    const id = await this.stored(node);
    if (typeof id === "bigint") return id;
    return this.ids.kind === IdKind.Text ? decodeText(id) : BigInt(decodeText(id));
  }

  async find(id: bigint | string): Promise<bigint | undefined> {
    this.checkKind();
    const { kind } = this.ids;
    if (kind === IdKind.Text && typeof id !== "string") throw new TypeError(`${this.where} are strings`);
    if (kind !== IdKind.Text && typeof id === "string") throw new TypeError(`${this.where} are integers`);
    // Encoding would turn a lone surrogate into U+FFFD, which may be the id of another node.
    if (typeof id === "string" && /\p{Cs}/u.test(id)) return undefined;
    const wanted = kind === IdKind.Integer ? BigInt(id) : new TextEncoder().encode(String(id));

    this.stretches ??= this.storedStretches();
    if (!this.order) return this.findInNodeOrder(wanted, this.stretches);
    const stored = this.stretches.reduce((sum, { start, end }) => sum + end - start, 0n);
    if (stored === this.type.numNodes) return this.findInListedOrder(wanted);
    return (await this.storedTable()).find(wanted) ?? this.mayBeAbsent();
  }

  private checkKind(): void {
    if (!hasKnownKind(this.ids)) unsupported(this.where, `kind ${this.ids.kind}`);
  }

  private mayBeAbsent(): never {
    throw new GformatError("absent", `no open file has this id, but other parts hold more of ${this.where}`);
  }

  private storedStretches(): Stretch[] {
    const stretches: Stretch[] = [];
    for (const [p, present] of this.parts.present.entries()) {
      if (!present || nodesIn(this.type, p) === 0n) continue;
      const start = this.type.bounds[p]!;
      const end = this.type.bounds[p + 1]!;
      const last = stretches.at(-1);
      if (last?.end === start) last.end = end;
      else stretches.push({ start, end });
    }
    return stretches;
  }

  /** `order` has the retired nodes at its end, where the search does not go. */
  private async findInListedOrder(wanted: StoredId): Promise<bigint | undefined> {
    const { node } = await this.search(wanted, 0n, this.type.numNodes - this.retired.count);
    if (node !== undefined && isFiller(wanted) && (await this.retired.has(node))) {
      refuse("I9", `the order of ${this.where} lists the retired node ${node} among the others`);
    }
    return node;
  }

  /** Ids rise with the nodes, so an id is surely missing if it falls inside a stretch, or beyond an end of the type. */
  private async findInNodeOrder(wanted: StoredId, stretches: Stretch[]): Promise<bigint | undefined> {
    // The last stretch that starts with an id at or below the wanted one, or else the first.
    let low = 0;
    let high = stretches.length;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (compareIds(this.ids.kind, await this.stored(stretches[middle]!.start), wanted) <= 0) low = middle;
      else high = middle;
    }
    const { start, end } = stretches[low] ?? { start: 0n, end: 0n };
    const { node, rank } = await this.search(wanted, start, end);
    if (node !== undefined) return node;
    if (rank === start && start > 0n) this.mayBeAbsent();
    if (rank === end && end < this.type.numNodes) this.mayBeAbsent();
    return undefined;
  }

  /** A binary search among the ranks from `low` up to `high`. `rank` is where the id is, or would belong. */
  private async search(wanted: StoredId, low: bigint, high: bigint): Promise<{ node?: bigint; rank: bigint }> {
    while (low < high) {
      const rank = (low + high) / 2n;
      const node = this.order ? (await this.integers(this.order, rank, 1n))[0]! : rank;
      checkOrderEntry(this.type, node, this.where);
      const comparison = compareIds(this.ids.kind, await this.stored(node), wanted);
      if (comparison === 0) return { node, rank };
      if (comparison < 0) low = rank + 1n;
      else high = rank;
    }
    return { rank: low };
  }

  /** `order` leads into partitions that are not at hand, so a part needs a table of the ids that it has. */
  private storedTable(): Promise<IdTable> {
    this.table ??= IdTable.load(this.parts, this.number).catch((error: unknown) => {
      this.table = undefined;
      throw error;
    });
    return this.table;
  }

  /** Reads `count` items of a 64-bit column, from the row of a node on. */
  private async integers(column: JoinedColumn, node: bigint, count: bigint): Promise<BigInt64Array | BigUint64Array> {
    const [p, row] = locate(this.type, node);
    return (await column.values(p, [row, row + count])) as BigInt64Array | BigUint64Array;
  }

  private async stored(node: bigint): Promise<StoredId> {
    if (!this.offsets) return (await this.integers(this.values, node, 1n))[0]!;
    const [start = 0n, end = 0n] = await this.integers(this.offsets, node, 2n);
    const [p] = locate(this.type, node);
    const { file, array } = this.values.holder(p);
    if (start < 0n || end <= start || end > file.shape(array)[0]!) {
      refuse("I7", `in ${this.where}, that of node ${node} runs from byte ${start} to ${end}`);
    }
    checkIdSize(end - start, node, this.where);
    const id = await file.bytes(array, [start, end]);
    checkTextId(this.ids.kind, id, node, this.where);
    return id;
  }
}
