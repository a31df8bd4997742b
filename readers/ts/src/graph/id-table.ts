import { mixWord, randomSeed } from "../hash.js";
import { nodesIn } from "../header/bounds.js";
import type { NodeType } from "../header/model.js";
import { describeIds, typeAt } from "../header/traverse.js";
import { compareIds, isFiller, type StoredId } from "../id.js";
import { checkOffsets, loadIds, type Ids } from "../invariants/ids.js";
import { loadRetired, type RetiredSet } from "../invariants/retired.js";
import { checkLimit } from "../options.js";
import type { Parts } from "../parts/parts.js";

/** Each node has two slots, and a slot two numbers of 4 bytes. */
const BYTES_PER_NODE = 16n;

/** The ids of the partitions at hand, in memory, behind a hash table with open addressing. */
export class IdTable {
  private readonly ids = new Map<number, Ids>();
  /** For each slot: 0 if it is free, else 1 + a partition. */
  private readonly partitions: Uint32Array;
  private readonly rows: Uint32Array;
  private readonly seed = randomSeed();

  private constructor(
    private readonly type: NodeType,
    count: number,
  ) {
    this.partitions = new Uint32Array(2 * count + 1);
    this.rows = new Uint32Array(2 * count + 1);
  }

  /** Takes the number of a node type whose id map is of a known kind. */
  static async load(parts: Parts, number: number): Promise<IdTable> {
    const type = typeAt(parts.header, number);
    const where = describeIds(type);
    const stored = [];
    let count = 0n;
    let size = 0n;
    for (const p of parts.present.keys()) {
      const file = parts.holding(p);
      if (!file || nodesIn(type, p) === 0n) continue;
      const ids = typeAt(file.header, number).ids!;
      stored.push({ p, file, map: { ids, type, where } });
      count += nodesIn(type, p);
      size += file.plainSize(ids.values.arrays[p]!);
      if (ids.offsets) size += file.plainSize(ids.offsets.arrays[p]!);
    }

    checkLimit(parts.settings, size + count * BYTES_PER_NODE, `searching a part of ${where}`);

    const retired = await loadRetired(parts.files[0]!, type);
    const table = new IdTable(type, Number(count));
    for (const { p, file, map } of stored) {
      if (map.ids.offsets) await checkOffsets(file, map, p);
      table.add(p, await loadIds(file, map, p), retired);
    }
    return table;
  }

  find(id: StoredId): bigint | undefined {
    const slot = this.slotOf(id);
    const p = this.partitions[slot]! - 1;
    return p < 0 ? undefined : this.type.bounds[p]! + BigInt(this.rows[slot]!);
  }

  private add(p: number, ids: Ids, retired: RetiredSet): void {
    this.ids.set(p, ids);
    const count = Number(nodesIn(this.type, p));
    for (let row = 0; row < count; row++) {
      const id = ids(row);
      if (isFiller(id) && retired.has(this.type.bounds[p]! + BigInt(row))) continue;
      const slot = this.slotOf(id);
      this.partitions[slot] = p + 1;
      this.rows[slot] = row;
    }
  }

  private hash(id: StoredId): number {
    const words = typeof id === "bigint" ? [Number(BigInt.asIntN(32, id)), Number(BigInt.asIntN(32, id >> 32n))] : id;
    let hash = this.seed;
    for (const word of words) hash = mixWord(hash, word);
    return hash >>> 0;
  }

  /** The slot that holds the id, or the free one where it belongs. */
  private slotOf(id: StoredId): number {
    const { length } = this.rows;
    for (let slot = this.hash(id) % length; ; slot = (slot + 1) % length) {
      const ids = this.ids.get(this.partitions[slot]! - 1);
      if (!ids || compareIds(this.type.ids!.kind, ids(this.rows[slot]!), id) === 0) return slot;
    }
  }
}
