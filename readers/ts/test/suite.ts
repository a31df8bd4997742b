import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export interface StoredArray {
  dtype: number;
  shape: string[];
  hex: string | null;
}

export interface StoredColumn {
  dtype: number;
  row_shape: string[];
  arrays: (StoredArray | null)[];
}

export interface DataColumn extends StoredColumn {
  name: string;
  tag: string;
  time_unit: string;
  labels: StoredArray | null;
  is_time?: true;
  ragged?: { kind: number; offsets: (StoredArray | null)[] };
  quantization?: { bits: number; row_shape: string[]; values: (string | null)[] };
}

export interface StoredLayout {
  row_order: number;
  partitions: { offset: string; num_nodes: string; num_edges: string }[];
  indptr: StoredColumn;
  indices: StoredColumn;
  weights: StoredColumn | null;
  edge_ids: StoredColumn | null;
  rows?: StoredColumn;
  listed?: number[];
  data: DataColumn[];
}

export interface StoredType {
  name: string;
  num_nodes: string;
  bounds: string[];
  data: DataColumn[];
  ids: { kind: number; values?: StoredColumn; offsets?: StoredColumn | null } | null;
  retired?: StoredArray;
}

/** The content of a valid file, as conformance/README.md lays it out. */
export interface Content {
  generation: string;
  graph_id: string;
  metadata: Record<string, string>;
  present: number[];
  node_types: StoredType[];
  relations: {
    src_type: number;
    name: string;
    dst_type: number;
    num_edges: string;
    num_records: string;
    mirrored: boolean;
    reverse?: number;
    csc: StoredLayout | null;
    csr: StoredLayout | null;
  }[];
  blobs: Record<string, StoredArray>;
  absent_blobs: string[];
  collection?: { graphs: StoredType; starts: StoredColumn[] };
  build?: Record<"options" | "inputs", Record<string, string>>;
}

/** A file of the conformance suite. A valid one has `edges` and `content`, and an invalid one a `rule`. */
export interface Case {
  name: string;
  path: string;
  bytes: Buffer<ArrayBuffer>;
  rule: string;
  edges: string[];
  content: Content;
}

export function load(folder: "valid" | "invalid", name: string): Case {
  const stem = fileURLToPath(new URL(`../../../conformance/${folder}/${name}`, import.meta.url));
  const description = JSON.parse(readFileSync(`${stem}.json`, "utf8")) as Case;
  return { ...description, name, path: `${stem}.gf`, bytes: readFileSync(`${stem}.gf`) };
}

/** The path of a file that files/make.py wrote. */
export function written(name: string): string {
  return fileURLToPath(new URL(`../test/files/${name}`, import.meta.url));
}

export function loadAll(folder: "valid" | "invalid"): Case[] {
  const files = readdirSync(new URL(`../../../conformance/${folder}`, import.meta.url)).filter((f) =>
    f.endsWith(".gf"),
  );
  assert.ok(files.length > 50, `the suite has only ${files.length} ${folder} files`);
  return files.sort().map((file) => load(folder, file.slice(0, -3)));
}
