import type { DType, Indexes, Tensor } from "../dtype.js";
import type { Build, Partition } from "../header/model.js";

/** A node number or a position. A `number` has to be a safe integer. */
export type Integer = number | bigint;

/** An open file, or several parts. It keeps the generation that it was opened at. */
export interface Graph {
  /** That of the first file, as is `metadata`. */
  readonly generation: bigint;
  /** Equal in all parts of one graph, or empty. */
  readonly graphId: string;
  readonly metadata: ReadonlyMap<string, string>;
  /** For each partition, whether an open file holds it. */
  readonly present: readonly boolean[];
  readonly nodeTypes: readonly NodeType[];
  readonly relations: readonly Relation[];
  /** How the graph was built, where the file says. */
  readonly build: Build | undefined;
  /** Set where the graph is the union of many small ones. */
  readonly collection: Collection | undefined;
  /** The keys of the blobs in the open files. */
  readonly blobs: readonly string[];
  /** The keys of the blobs that lie in another part. */
  readonly absentBlobs: readonly string[];
  blob(key: string): Promise<Tensor>;
  /** Reads each file whole, and rejects for the first rule that one breaks. */
  validate(options?: ValidateOptions): Promise<void>;
  close(): Promise<void>;
}

export interface ValidateOptions {
  /** Called often. An error that it throws ends the validation. */
  onProgress?: (progress: Progress) => void;
}

/** The stage `checksums` counts bytes. `invariants` follows it, and counts groups of rules. */
export interface Progress {
  stage: "checksums" | "invariants";
  done: number;
  total: number;
}

export interface NodeType {
  readonly name: string;
  /** Retired nodes count too. */
  readonly numNodes: bigint;
  /** How many nodes were deleted. Each keeps its number, but has no id and no edges, and its data means nothing. */
  readonly numRetired: bigint;
  /** Partition `p` owns the nodes from `bounds[p]` up to, but without, `bounds[p + 1]`. */
  readonly bounds: readonly bigint[];
  /** `Kept` where a node's id is its number. Undefined where this reader does not know the kind. */
  readonly idKind: "Kept" | "Integer" | "Text" | "Decimal" | undefined;
  readonly data: ReadonlyMap<string, NodeColumn>;
  /** The partition that owns a node, and the node's row in that partition's arrays. */
  locate(node: Integer): { partition: number; row: bigint };
  /** The original id of a node: a string for text ids, else an integer. A retired node is a `RangeError`. */
  id(node: Integer): Promise<bigint | string>;
  isRetired(node: Integer): Promise<boolean>;
  /**
   * The node that has an original id, or undefined where none has. Where a partition that is not open could hold the
   * id, it rejects with the code `absent`.
   */
  find(id: Integer | string): Promise<bigint | undefined>;
}

export interface Collection {
  /** The small graphs, with their ids and data, as if they were nodes. Its name means nothing. */
  readonly graphs: NodeType;
  /** The nodes that one of them has of a type, by default the first: from `start` up to, but without, `end`. */
  nodesOf(graph: Integer, type?: NodeType): Promise<{ start: bigint; end: bigint }>;
}

export interface Relation {
  readonly src: NodeType;
  readonly name: string;
  readonly dst: NodeType;
  readonly numEdges: bigint;
  readonly numRecords: bigint;
  readonly mirrored: boolean;
  /** The relation that is declared to hold the same edges the other way round. It may be this one. */
  readonly reverse: Relation | undefined;
  /** A row per destination, which lists its sources. */
  readonly csc: Layout | undefined;
  /** A row per source, which lists its destinations. */
  readonly csr: Layout | undefined;
}

export interface Layout {
  readonly rowOrder: "Unspecified" | "Neighbor" | "Time";
  readonly partitions: readonly Partition[];
  readonly weights: Column | undefined;
  readonly edgeIds: Column | undefined;
  readonly data: ReadonlyMap<string, Column>;
  /**
   * The neighbours of a node. `column.read(partition, start, end)` gives the same edges of any column.
   * With `first` and `count`, it gives at most that many from that edge on, and `start` and `end` are theirs.
   */
  row(
    node: Integer,
    first?: Integer,
    count?: Integer,
  ): Promise<{ partition: number; start: bigint; end: bigint; neighbors: Indexes }>;
  /** The edges of a node's row, with their weights, edge ids and data. */
  edges(node: Integer, options?: EdgeOptions): Promise<Edges>;
  /** The length of the row of each node from `start` up to, but without, `end`. */
  degrees(start: Integer, end: Integer): Promise<BigInt64Array>;
  /**
   * All rows of a partition. One without edges has no `indptr`, which stands for all zeros. Otherwise `indptr` has an
   * entry for each node and one more, also where the file stores only the rows that have edges.
   */
  partition(partition: number): Promise<{ indptr: Indexes | undefined; indices: Indexes }>;
}

export interface EdgeOptions {
  /** The data columns to read. By default, all. */
  data?: readonly string[];
  /** Of a longer row, read only this many edges, at even steps. */
  limit?: Integer;
}

/** Edges of one row, in their stored order. Each array has a row per edge. */
export interface Edges {
  /** The length of the whole row, whatever the limit. */
  degree: bigint;
  neighbors: Indexes;
  weights: Tensor | undefined;
  edgeIds: Indexes | undefined;
  /** The data columns of the kind `Fixed`. */
  data: Map<string, Tensor>;
  /** The ragged ones. */
  values: Map<string, Value[]>;
}

/** A row of a ragged column: a string for `Text`, bytes for `Bytes`, a tensor for `List`. A missing one is empty. */
export type Value = string | Uint8Array | Tensor;

export interface Preview {
  /** Of the whole row: its bytes, or the values of a list. */
  length: number;
  /** The row, or as much as the limit allows. A text ends with a whole character. */
  start: Value;
}

/** An array for each partition, with a row per node or per edge. */
export interface Column {
  /**
   * Any kind but `Fixed` is ragged: its rows differ in length, and `dtype` and `rowShape` describe one value of a row.
   * Undefined where this reader does not know the kind.
   */
  readonly kind: "Fixed" | "Text" | "Bytes" | "List" | undefined;
  /** Whether it is declared to hold the time at which each node or edge came to be. */
  readonly isTime: boolean;
  /** Whether the values are the codes of categories. */
  readonly hasLabels: boolean;
  /** Undefined where this reader does not know the dtype. */
  readonly dtype: DType | undefined;
  readonly rowShape: readonly bigint[];
  /** Set where the file stores each value in so few bits. The column reads as `Float32` all the same. */
  readonly quantizedBits: 8 | 4 | undefined;
  /** Set where the values count this unit since 1970-01-01 UTC. */
  readonly timeUnit: "s" | "ms" | "us" | "ns" | undefined;
  /** Not empty where the arrays may lie in a side file. */
  readonly tag: string;
  /** Whether an open file holds the rows of a partition. True where there are none. */
  has(partition: number): boolean;
  /** The rows of a partition from `start` up to, but without, `end`. By default, all. */
  read(partition: number, start?: Integer, end?: Integer): Promise<Tensor>;
  /** The same for a ragged column. Each of the two is a `TypeError` for the other's columns. */
  readValues(partition: number, start?: Integer, end?: Integer): Promise<Value[]>;
  /** Reads at most `limit` bytes, or values of a list, of one row of a ragged column. */
  preview(partition: number, row: Integer, limit: Integer): Promise<Preview>;
  /** The text that each value stands for, if the column has labels. The value -1 stands for none. */
  labels(): Promise<string[] | undefined>;
}

/** A column with a row per node. */
export interface NodeColumn extends Column {
  /** The rows of some nodes, in the order given. Rows that lie close together share a read. */
  gather(nodes: Iterable<Integer>): Promise<Tensor>;
  /** The same for a ragged column. */
  gatherValues(nodes: Iterable<Integer>): Promise<Value[]>;
}
