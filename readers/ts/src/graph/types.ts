import type { DType, Indexes, Tensor } from "../dtype.js";
import type { Partition } from "../header/model.js";

/** A node number or a position. A `number` has to be a safe integer. */
export type Integer = number | bigint;

/** An open file. It keeps the generation that it was opened at. */
export interface Graph {
  readonly generation: bigint;
  /** Equal in all parts of one graph, or empty. */
  readonly graphId: string;
  readonly metadata: ReadonlyMap<string, string>;
  /** For each partition, whether this file holds it. */
  readonly present: readonly boolean[];
  readonly nodeTypes: readonly NodeType[];
  readonly relations: readonly Relation[];
  /** The keys of the blobs in this file. */
  readonly blobs: readonly string[];
  /** The keys of the blobs that lie in another part. */
  readonly absentBlobs: readonly string[];
  blob(key: string): Promise<Tensor>;
  /** Reads the whole file, and rejects for the first rule that it breaks. */
  validate(): Promise<void>;
  close(): Promise<void>;
}

export interface NodeType {
  readonly name: string;
  readonly numNodes: bigint;
  /** Partition `p` owns the nodes from `bounds[p]` up to, but without, `bounds[p + 1]`. */
  readonly bounds: readonly bigint[];
  readonly data: ReadonlyMap<string, Column>;
  /** The partition that owns a node, and the node's row in that partition's arrays. */
  locate(node: Integer): { partition: number; row: bigint };
  /** The original id of a node: a string for text ids, else an integer. */
  id(node: Integer): Promise<bigint | string>;
  /** The node that has an original id, by a binary search in the file. */
  find(id: Integer | string): Promise<bigint | undefined>;
}

export interface Relation {
  readonly src: NodeType;
  readonly name: string;
  readonly dst: NodeType;
  readonly numEdges: bigint;
  readonly numRecords: bigint;
  readonly mirrored: boolean;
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
  /** The neighbours of a node. `column.read(partition, start, end)` gives the same edges of any column. */
  row(node: Integer): Promise<{ partition: number; start: bigint; end: bigint; neighbors: Indexes }>;
  /** All rows of a partition. One without edges has no `indptr`, which stands for all zeros. */
  partition(partition: number): Promise<{ indptr: Indexes | undefined; indices: Indexes }>;
}

/** An array for each partition, with a row per node or per edge. */
export interface Column {
  /** Undefined where this reader does not know the dtype. */
  readonly dtype: DType | undefined;
  readonly rowShape: readonly bigint[];
  /** Set where the values count this unit since 1970-01-01 UTC. */
  readonly timeUnit: "s" | "ms" | "us" | "ns" | undefined;
  /** Not empty where the arrays may lie in a side file. */
  readonly tag: string;
  /** Whether this file holds the rows of a partition. True where there are none. */
  has(partition: number): boolean;
  /** The rows of a partition from `start` up to, but without, `end`. By default, all. */
  read(partition: number, start?: Integer, end?: Integer): Promise<Tensor>;
  /** The text that each value stands for, if the column has labels. The value -1 stands for none. */
  labels(): Promise<string[] | undefined>;
}
