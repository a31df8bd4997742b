import type { Structs } from "./table.js";

export const NONE = 0xffffffff;
export const Codec = { Raw: 0, Zstd: 1, ShuffleZstd: 2, DeltaShuffleZstd: 3 } as const;
export const RowOrder = { Unspecified: 0, Neighbor: 1, Time: 2 } as const;
export const IdKind = { Integer: 0, Text: 1, Decimal: 2 } as const;
export const ColumnKind = { Fixed: 0, Text: 1, Bytes: 2, List: 3 } as const;
export const TIME_UNITS = ["s", "ms", "us", "ns"] as const;

export interface Segment {
  offset: bigint;
  size: bigint;
  plainSize: bigint;
  tableOffset: bigint;
  checksum: bigint;
  alignment: number;
  blockSize: number;
  codec: number;
  width: number;
}

export interface Name {
  keyOffset: number;
  dimOffset: number;
  segment: number;
  keySize: number;
  dtype: number;
  numDims: number;
}

/** The rows of one partition in one layout. */
export interface Partition {
  /** The node of the first row. */
  offset: bigint;
  numNodes: bigint;
  numEdges: bigint;
}

/** How the bytes of a column stand for Float32 values. A channel is one place in a row of values. */
export interface Quantization {
  bits: number;
  rowShape: BigUint64Array;
  offsets: Float32Array;
  scales: Float32Array;
  numLiterals: Uint8Array;
  literals: Float32Array;
}

/** The partitions that a layout or column has entries for, in ascending order. Undefined stands for all. */
export type Listed = Uint32Array | undefined;

export interface Column {
  name: string;
  dtype: number;
  rowShape: BigUint64Array;
  listed: Listed;
  /** An entry for each listed partition. `arrayOf` finds that of a partition. */
  arrays: Uint32Array;
  labels: number;
  timeUnit: (typeof TIME_UNITS)[number] | undefined;
  tag: string;
  quantization: Quantization | undefined;
  kind: number;
  /** Where each row starts among the values in `arrays`. Once G21 holds, a column has these exactly if it is ragged. */
  offsets: Column | undefined;
  isTime: boolean;
}

export function isRagged({ kind }: Column): boolean {
  return kind !== ColumnKind.Fixed;
}

export function isOfKnownKind({ kind }: Column): boolean {
  return kind <= ColumnKind.List;
}

export interface IdMap {
  kind: number;
  values: Column;
  offsets: Column | undefined;
  order: Column | undefined;
}

export function hasKnownKind({ kind }: IdMap): boolean {
  return kind <= IdKind.Decimal;
}

export interface NodeType {
  /** Set where it describes the graphs of a collection. Its name then means nothing. */
  isGraphs?: true;
  name: string;
  numNodes: bigint;
  bounds: BigUint64Array;
  data: Column[];
  ids: IdMap | undefined;
  /** The array of the retired nodes, or NONE. */
  retired: number;
}

export interface Layout {
  kind: "csc" | "csr";
  rowOrder: number;
  listed: Listed;
  /** An entry for each listed partition. */
  partitions: Structs<Partition>;
  /** Set in a layout that may have sparse partitions. */
  rows: Column | undefined;
  indptr: Column;
  indices: Column;
  weights: Column | undefined;
  edgeIds: Column | undefined;
  data: Column[];
}

export interface Relation {
  srcType: number;
  name: string;
  dstType: number;
  numEdges: bigint;
  numRecords: bigint;
  mirrored: boolean;
  csc: Layout | undefined;
  csr: Layout | undefined;
  /** The index of a relation, or NONE. */
  reverse: number;
}

/** How the graph was built. */
export interface Build {
  /** By name, each as JSON. */
  options: ReadonlyMap<string, string>;
  /** What each input gave, by the digest of its content. */
  inputs: ReadonlyMap<string, string>;
}

export interface Collection {
  graphs: NodeType;
  /** For each node type, each graph's first node within its partition. */
  starts: Column[];
}

export interface Header {
  segmentAlignment: bigint;
  segments: Structs<Segment>;
  names: Structs<Name>;
  keys: Uint8Array;
  dims: BigUint64Array;
  numPartitions: bigint;
  present: Uint8Array;
  nodeTypes: NodeType[];
  relations: Relation[];
  metadata: Map<string, string>;
  graphId: string;
  build: Build | undefined;
  collection: Collection | undefined;
}
