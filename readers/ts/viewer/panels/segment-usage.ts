import { storedBlobs } from "../../src/header/blobs.js";
import { Codec, NONE, type Column, type Header } from "../../src/header/model.js";
import { allTypes } from "../../src/header/traverse.js";
import type { Parts } from "../../src/parts/parts.js";

/** The segments that one column or blob takes, in all open files. */
export interface Usage {
  /** The name of a node type or a relation, "blobs", or nothing. */
  owner: string;
  name: string;
  segmentSizes: number[];
  size: number;
  plainSize: number;
  compressed: boolean;
}

/** Arrays, by their index in the header's names, under the names that the page gives them. */
type Arrays = [owner: string, name: string, arrays: Iterable<number>];

function* columnArrays(owner: string, fixed: Record<string, Column | undefined>, data: Column[]): Generator<Arrays> {
  for (const [name, column] of Object.entries(fixed)) {
    if (column) yield [owner, name, column.arrays];
  }
  for (const column of data) {
    yield [owner, column.name, column.arrays];
    if (column.offsets) yield [owner, `offsets of ${column.name}`, column.offsets.arrays];
    yield [owner, `categories of ${column.name}`, [column.labels]];
  }
}

function* arraysOf(header: Header, relationNames: string[]): Generator<Arrays> {
  for (const { arrays } of header.collection?.starts ?? []) yield ["graphs", "starts", arrays];
  for (const { isGraphs, ids, data, retired, ...type } of allTypes(header)) {
    const name = isGraphs ? "graphs" : type.name;
    yield [name, "retired nodes", [retired]];
    yield* columnArrays(name, { ids: ids?.values, "id offsets": ids?.offsets, "id order": ids?.order }, data);
  }
  for (const [r, relation] of header.relations.entries()) {
    for (const layout of [relation.csc, relation.csr]) {
      if (!layout) continue;
      const { kind, rows, indptr, indices, weights, edgeIds, data } = layout;
      const fixed = { rows, indptr, indices, weights, "edge ids": edgeIds };
      for (const [owner, name, arrays] of columnArrays(relationNames[r]!, fixed, data)) {
        yield [owner, `${kind.toUpperCase()} ${name}`, arrays];
      }
    }
  }
  for (const [key, index] of storedBlobs(header)) yield ["blobs", key, [index]];
  yield ["", "other arrays", Array.from({ length: header.names.length }, (_, index) => index)];
}

/** Where the bytes of the files go, the largest first. The sizes add up to that of the files. */
export function usageOf({ files }: Parts, relationNames: string[]): Usage[] {
  const usages = new Map<string, Usage>();
  let rest = 0;
  for (const { header, source } of files) {
    rest += source.size;
    // Several names may share a segment. It counts for the first.
    const seen = new Set([NONE]);
    for (const [owner, name, arrays] of arraysOf(header, relationNames)) {
      const key = JSON.stringify([owner, name]);
      const usage = usages.get(key) ?? { owner, name, segmentSizes: [], size: 0, plainSize: 0, compressed: false };
      for (const array of arrays) {
        // Opening checks the indexes only of the columns that the reader knows.
        if (array >= header.names.length) continue;
        const { segment } = header.names.get(array);
        if (seen.has(segment)) continue;
        seen.add(segment);
        const { size, plainSize, codec } = header.segments.get(segment);
        usage.segmentSizes.push(Number(size));
        usage.size += Number(size);
        usage.plainSize += Number(plainSize);
        usage.compressed ||= codec !== Codec.Raw;
        rest -= Number(size);
      }
      if (usage.size > 0) usages.set(key, usage);
    }
  }
  const name = "headers, checksums, padding and unused bytes";
  const overhead = { owner: "", name, segmentSizes: [], size: rest, plainSize: rest, compressed: false };
  return [...usages.values(), overhead].sort((a, b) => b.size - a.size);
}
