import { refuse } from "../error.js";
import { locate, nodesIn } from "../header/bounds.js";
import { NONE } from "../header/model.js";
import { knownIdMaps, type PlacedIdMap } from "../header/traverse.js";
import { checkOrderEntry, checkTextId, compareIds, type StoredId } from "../id.js";
import { checkLimit } from "../options.js";
import type { Container } from "../storage/container.js";

/** The ids of one partition, by row. */
export type Ids = (row: number) => StoredId;

/** Takes I7 for granted. */
export async function loadIds(file: Container, { ids }: PlacedIdMap, p: number): Promise<Ids> {
  const values = await file.values(ids.values.arrays[p]!);
  const offsetArray = ids.offsets?.arrays[p];
  if (offsetArray === undefined) return (row) => values[row] as bigint;
  const offsets = await file.values(offsetArray);
  return (row) => values.subarray(Number(offsets[row]), Number(offsets[row + 1])) as Uint8Array;
}

/** Gives nothing where the ids cannot be read. */
async function load(file: Container, map: PlacedIdMap, p: number): Promise<Ids | undefined> {
  const { values, offsets } = map.ids;
  if (!file.canRead(values.arrays[p]) || (offsets && !file.canRead(offsets.arrays[p]))) return undefined;
  return loadIds(file, map, p);
}

/** Visits the ids that can be read, in node order. */
async function inNodeOrder(file: Container, map: PlacedIdMap, visit: (id: StoredId, node: bigint) => void) {
  for (const p of file.header.present.keys()) {
    const ids = await load(file, map, p);
    if (!ids) continue;
    const [first, count] = [map.type.bounds[p]!, Number(nodesIn(map.type, p))];
    for (let row = 0; row < count; row++) visit(ids(row), first + BigInt(row));
  }
}

/** Visits the ids as `order` lists them, provided that all partitions are present and can be read. */
async function inListedOrder(file: Container, map: PlacedIdMap, visit: (id: StoredId, node: bigint) => void) {
  const { ids, type, where } = map;
  const stored = [ids.values, ids.offsets, ids.order].flatMap((c) => [...(c?.arrays ?? [])].filter((i) => i !== NONE));
  if (file.header.present.includes(0) || !stored.every((index) => file.canRead(index))) return;
  const size = stored.reduce((sum, index) => sum + file.plainSize(index), 0n);
  checkLimit(file.settings, size, `checking the order of ${where}`);

  const partitions: (Ids | undefined)[] = [];
  for (const p of file.header.present.keys()) partitions.push(await load(file, map, p));
  for (const index of ids.order!.arrays.filter((i) => i !== NONE)) {
    for (const node of (await file.values(index)) as BigInt64Array) {
      checkOrderEntry(type, node, where);
      const [p, row] = locate(type, node);
      visit(partitions[p]!(Number(row)), node);
    }
  }
}

/** I7 for a partition whose offsets are stored. */
export async function checkOffsets(file: Container, { ids, where }: PlacedIdMap, p: number): Promise<void> {
  const offsets = (await file.values(ids.offsets!.arrays[p]!)) as BigInt64Array;
  const length = file.shape(ids.values.arrays[p]!)[0];
  if (offsets[0] !== 0n || offsets.at(-1) !== length || offsets.some((end, i) => i > 0 && end <= offsets[i - 1]!)) {
    refuse("I7", `the offsets of partition ${p} of ${where} do not rise strictly from 0 to ${length}`);
  }
}

/** Checks I7 to I9. */
export async function checkIds(file: Container): Promise<void> {
  const maps = knownIdMaps(file.header);
  for (const map of maps) {
    for (const p of file.header.present.keys()) {
      if (file.canRead(map.ids.offsets?.arrays[p])) await checkOffsets(file, map, p);
    }
  }
  for (const map of maps.filter(({ ids }) => ids.offsets)) {
    await inNodeOrder(file, map, (id, node) => checkTextId(map.ids.kind, id as Uint8Array, node, map.where));
  }
  for (const map of maps) {
    let previous: StoredId | undefined;
    await (map.ids.order ? inListedOrder : inNodeOrder)(file, map, (id, node) => {
      if (previous !== undefined && compareIds(map.ids.kind, previous, id) >= 0) {
        refuse("I9", `in ${map.where}, that of node ${node} is not above the one before`);
      }
      previous = id;
    });
  }
}
