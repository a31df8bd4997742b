import { refuse } from "../error.js";
import { locate, nodesIn } from "../header/bounds.js";
import { arrayOf, listedArrays } from "../header/listing.js";
import { NONE } from "../header/model.js";
import { knownIdMaps, type PlacedIdMap } from "../header/traverse.js";
import { checkOrderEntry, checkTextId, compareIds, isFiller, type StoredId } from "../id.js";
import { checkLimit } from "../options.js";
import { risesStrictly } from "../sorted.js";
import type { Container } from "../storage/container.js";
import { readable } from "./layouts.js";
import { loadRetired } from "./retired.js";

/** The ids of one partition, by row. */
export type Ids = (row: number) => StoredId;
type Visit = (id: StoredId, node: bigint) => void;

/** Needs a partition that has passed I7. */
export async function loadIds(file: Container, { ids }: PlacedIdMap, p: number): Promise<Ids> {
  const values = await file.values(arrayOf(ids.values, p));
  if (!ids.offsets) return (row) => values[row] as bigint;
  const offsets = await file.values(arrayOf(ids.offsets, p));
  return (row) => values.subarray(Number(offsets[row]), Number(offsets[row + 1])) as Uint8Array;
}

async function loadIfReadable(file: Container, map: PlacedIdMap, p: number): Promise<Ids | undefined> {
  const { values, offsets } = map.ids;
  if (!file.canRead(arrayOf(values, p))) return undefined;
  if (offsets && !file.canRead(arrayOf(offsets, p))) return undefined;
  return loadIds(file, map, p);
}

/** Visits the ids that can be read, in node order. */
async function inNodeOrder(file: Container, map: PlacedIdMap, visit: Visit): Promise<void> {
  for (const p of file.header.present.keys()) {
    const ids = await loadIfReadable(file, map, p);
    if (!ids) continue;
    const first = map.type.bounds[p]!;
    const count = Number(nodesIn(map.type, p));
    for (let row = 0; row < count; row++) visit(ids(row), first + BigInt(row));
  }
}

/** Visits the ids of the nodes that are not retired as `order` lists them, provided that all of it can be read. */
async function inListedOrder(file: Container, map: PlacedIdMap, visit: Visit): Promise<void> {
  const { ids, type, where } = map;
  const columns = [ids.values, ids.offsets, ids.order].filter((column) => column !== undefined);
  if (file.header.present.includes(0) || !columns.every((column) => file.canReadColumn(column))) return;
  if (type.retired !== NONE && !file.canRead(type.retired)) return;
  let size = 0n;
  for (const column of columns) {
    for (const array of column.arrays) {
      if (array !== NONE) size += file.plainSize(array);
    }
  }
  checkLimit(file.settings, size, `checking the order of ${where}`);

  const retired = await loadRetired(file, type);
  const partitions: (Ids | undefined)[] = [];
  for (const p of file.header.present.keys()) partitions.push(await loadIfReadable(file, map, p));
  let left = Number(type.numNodes) - retired.nodes.length;
  for await (const [, order] of readable(file, ids.order)) {
    const covered = order.subarray(0, left) as BigInt64Array;
    left -= covered.length;
    for (const node of covered) {
      checkOrderEntry(type, node, where);
      if (retired.has(node)) refuse("I9", `the order of ${where} lists the retired node ${node} among the others`);
      const [p, row] = locate(type, node);
      visit(partitions[p]!(Number(row)), node);
    }
  }
}

/** I7 for a partition whose offsets are stored. */
export async function checkOffsets(file: Container, { ids, where }: PlacedIdMap, p: number): Promise<void> {
  const offsets = (await file.values(arrayOf(ids.offsets, p))) as BigInt64Array;
  const length = file.shape(arrayOf(ids.values, p))[0];
  if (offsets[0] !== 0n || offsets.at(-1) !== length || !risesStrictly(offsets)) {
    refuse("I7", `the offsets of partition ${p} of ${where} do not rise strictly from 0 to ${length}`);
  }
}

/** I9. */
async function checkRising(file: Container, map: PlacedIdMap): Promise<void> {
  let previous: StoredId | undefined;
  const visit: Visit = (id, node) => {
    if (previous !== undefined && compareIds(map.ids.kind, previous, id) >= 0) {
      refuse("I9", `in ${map.where}, that of node ${node} is not above the one before`);
    }
    previous = id;
  };
  if (map.ids.order) await inListedOrder(file, map, visit);
  else await inNodeOrder(file, map, visit);
}

/** I15. */
async function checkRetiredIds(file: Container, map: PlacedIdMap): Promise<void> {
  const { ids, type, where } = map;
  if (!file.canRead(type.retired)) return;
  const retired = await loadRetired(file, type);
  const firstRetiredRank = type.numNodes - BigInt(retired.nodes.length);
  for (const [p, array] of listedArrays(ids.order!)) {
    if (!file.canRead(array) || type.bounds[p + 1]! <= firstRetiredRank) continue;
    const order = await file.values(array);
    // The place in the list of retired nodes that the partition's first entry stands for. It may be negative.
    const shift = Number(type.bounds[p]! - firstRetiredRank);
    for (let row = Math.max(0, -shift); row < order.length; row++) {
      if (order[row] !== retired.nodes[shift + row]) {
        refuse("I15", `the order of ${where} does not end with the retired nodes`);
      }
    }
  }
  await inNodeOrder(file, map, (id, node) => {
    if (!isFiller(id) && retired.has(node)) refuse("I15", `in ${where}, that of the retired node ${node} is not 0`);
  });
}

/** Checks I7 to I9, and I15. */
export async function checkIds(file: Container): Promise<void> {
  const maps = knownIdMaps(file.header);
  const textMaps = maps.filter(({ ids }) => ids.offsets);
  for (const map of textMaps) {
    for (const [p, array] of listedArrays(map.ids.offsets!)) {
      if (file.canRead(array)) await checkOffsets(file, map, p);
    }
  }
  for (const map of textMaps) {
    await inNodeOrder(file, map, (id, node) => checkTextId(map.ids.kind, id as Uint8Array, node, map.where));
  }
  for (const map of maps) await checkRising(file, map);
  for (const map of maps) await checkRetiredIds(file, map);
}
