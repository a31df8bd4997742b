/** How a field is stored. `size` is that of a scalar or of a vector's item. */
export type Field = { required?: true } & (
  | { kind: "scalar"; size: number }
  | { kind: "vector"; size: number; align: number }
  | { kind: "string" | "strings" | "deprecated" }
  | { kind: "table" | "tables"; of: string }
);

export const SEGMENT_SIZE = 56;
export const NAME_SIZE = 16;
export const PARTITION_SIZE = 24;

const scalar = (size: number): Field => ({ kind: "scalar", size });
const vector = (size: number, align = size): Field => ({ kind: "vector", size, align });
const table = (of: string): Field => ({ kind: "table", of });
const tables = (of: string): Field => ({ kind: "tables", of });
const required = (field: Field): Field => ({ ...field, required: true });
const string: Field = { kind: "string" };
const strings: Field = { kind: "strings" };
const deprecated: Field = { kind: "deprecated" };
const skipped = { skipped_1: deprecated, skipped_2: deprecated, skipped_3: deprecated };

/** The tables of schema/gformat.fbs. The position of a field is its slot in the vtable. */
export const TABLES = {
  Quantization: {
    bits: scalar(1),
    row_shape: vector(8),
    offsets: required(vector(4)),
    scales: required(vector(4)),
    num_literals: vector(1),
    literals: vector(4),
  },
  Column: {
    name: string,
    dtype: scalar(1),
    row_shape: vector(8),
    arrays: required(vector(4)),
    labels: scalar(4),
    time_unit: string,
    tag: string,
    ...skipped,
    quantization: table("Quantization"),
    kind: scalar(1),
    offsets: vector(4),
    is_time: scalar(1),
  },
  IdMap: {
    kind: scalar(1),
    values: required(table("Column")),
    offsets: table("Column"),
    order: table("Column"),
  },
  NodeType: {
    name: required(string),
    num_nodes: scalar(8),
    bounds: required(vector(8)),
    data: tables("Column"),
    ids: table("IdMap"),
    ...skipped,
    retired: scalar(4),
  },
  Layout: {
    row_order: scalar(1),
    partitions: required(vector(PARTITION_SIZE, 8)),
    indptr: required(table("Column")),
    indices: required(table("Column")),
    weights: table("Column"),
    edge_ids: table("Column"),
    data: tables("Column"),
    ...skipped,
    rows: table("Column"),
    listed: vector(4),
  },
  Relation: {
    src_type: scalar(4),
    name: required(string),
    dst_type: scalar(4),
    num_edges: scalar(8),
    num_records: scalar(8),
    mirrored: scalar(1),
    csc: table("Layout"),
    csr: table("Layout"),
    ...skipped,
    reverse: scalar(4),
  },
  Entry: {
    key: required(string),
    value: required(string),
  },
  Build: {
    options: tables("Entry"),
    inputs: tables("Entry"),
  },
  Collection: {
    graphs: required(table("NodeType")),
    starts: required(tables("Column")),
  },
  Header: {
    required_to_read: strings,
    required_to_update: strings,
    segment_alignment: scalar(8),
    segments: required(vector(SEGMENT_SIZE, 8)),
    names: required(vector(NAME_SIZE, 4)),
    keys: required(vector(1)),
    dims: required(vector(8)),
    num_partitions: scalar(8),
    present: required(vector(1)),
    node_types: required(tables("NodeType")),
    relations: required(tables("Relation")),
    metadata: tables("Entry"),
    graph_id: string,
    ...skipped,
    build: table("Build"),
    collection: table("Collection"),
  },
};

export type TableName = keyof typeof TABLES;
