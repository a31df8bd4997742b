import { INT64 } from "../dtype.js";
import { refuse } from "../error.js";
import { quote } from "../quote.js";
import type { Bytes } from "../source/source.js";
import { compareBytes } from "../text.js";
import { checkFeaturesListed, knownFeatures } from "./features.js";
import { ColumnKind, NONE, RowOrder, TIME_UNITS } from "./model.js";
import type {
  Build,
  Collection,
  Column,
  Header,
  IdMap,
  Layout,
  Listed,
  Name,
  NodeType,
  Partition,
  Quantization,
  Relation,
  Segment,
} from "./model.js";
import { NAME_SIZE, PARTITION_SIZE, SEGMENT_SIZE } from "./schema.js";
import { Table } from "./table.js";
import { verifyHeader } from "./verifier.js";

function segment(view: DataView, at: number): Segment {
  return {
    offset: view.getBigUint64(at, true),
    size: view.getBigUint64(at + 8, true),
    plainSize: view.getBigUint64(at + 16, true),
    tableOffset: view.getBigUint64(at + 24, true),
    checksum: view.getBigUint64(at + 32, true),
    alignment: view.getUint32(at + 40, true),
    blockSize: view.getUint32(at + 44, true),
    codec: view.getUint8(at + 48),
    width: view.getUint8(at + 49),
  };
}

function name(view: DataView, at: number): Name {
  return {
    keyOffset: view.getUint32(at, true),
    dimOffset: view.getUint32(at + 4, true),
    segment: view.getUint32(at + 8, true),
    keySize: view.getUint16(at + 12, true),
    dtype: view.getUint8(at + 14),
    numDims: view.getUint8(at + 15),
  };
}

function partition(view: DataView, at: number): Partition {
  return {
    offset: view.getBigUint64(at, true),
    numNodes: view.getBigUint64(at + 8, true),
    numEdges: view.getBigUint64(at + 16, true),
  };
}

/** A column that is no data column, so that the fields which only those use are ignored. */
function column(table: Table<"Column">, listed?: Listed): Column {
  return {
    name: "",
    dtype: table.u8("dtype"),
    rowShape: table.u64s("row_shape"),
    listed,
    arrays: table.u32s("arrays"),
    labels: NONE,
    timeUnit: undefined,
    tag: "",
    quantization: undefined,
    kind: ColumnKind.Fixed,
    offsets: undefined,
    isTime: false,
  };
}

function optionalColumn(table: Table<"Column"> | undefined, listed?: Listed): Column | undefined {
  return table && column(table, listed);
}

function quantization(table: Table<"Quantization">): Quantization {
  return {
    bits: table.u8("bits"),
    rowShape: table.u64s("row_shape"),
    offsets: table.f32s("offsets"),
    scales: table.f32s("scales"),
    numLiterals: table.bytes("num_literals"),
    literals: table.f32s("literals"),
  };
}

function dataColumn(table: Table<"Column">, listed?: Listed): Column {
  const unit = table.string("time_unit");
  const quantized = table.table("quantization", "Quantization");
  const kind = table.u8("kind");
  const shared = { ...column(table, listed), name: table.string("name"), tag: table.string("tag") };
  const offsets = { ...shared, dtype: INT64, rowShape: new BigUint64Array(0), arrays: table.u32s("offsets") };
  return {
    ...shared,
    labels: table.u32("labels", NONE),
    timeUnit: TIME_UNITS.find((known) => known === unit),
    quantization: quantized && quantization(quantized),
    kind,
    // The offsets of a fixed column are kept, for G21 to refuse.
    offsets: kind !== ColumnKind.Fixed || offsets.arrays.length > 0 ? offsets : undefined,
    isTime: table.u8("is_time") !== 0,
  };
}

function idMap(table: Table<"IdMap">): IdMap {
  return {
    kind: table.u8("kind"),
    values: column(table.table("values", "Column")!),
    offsets: optionalColumn(table.table("offsets", "Column")),
    order: optionalColumn(table.table("order", "Column")),
  };
}

function nodeType(table: Table<"NodeType">): NodeType {
  const ids = table.table("ids", "IdMap");
  return {
    name: table.string("name"),
    numNodes: table.u64("num_nodes"),
    bounds: table.u64s("bounds"),
    data: table.tables("data", "Column").map((each) => dataColumn(each)),
    ids: ids && idMap(ids),
    retired: table.u32("retired", NONE),
  };
}

function collection(table: Table<"Collection">): Collection {
  return {
    graphs: { ...nodeType(table.table("graphs", "NodeType")!), isGraphs: true },
    starts: table.tables("starts", "Column").map((each) => column(each)),
  };
}

function layout(relation: Table<"Relation">, kind: "csc" | "csr"): Layout | undefined {
  const table = relation.table(kind, "Layout");
  if (!table) return undefined;
  const rowOrder = table.u8("row_order");
  const rows = table.table("rows", "Column");
  const stored = table.u32s("listed");
  // A list in a layout without rows is kept, for G17 to refuse.
  const listed = rows || stored.length > 0 ? stored : undefined;
  return {
    kind,
    rowOrder: rowOrder <= RowOrder.Time ? rowOrder : RowOrder.Unspecified,
    listed,
    partitions: table.structs("partitions", PARTITION_SIZE, partition),
    rows: optionalColumn(rows, listed),
    indptr: column(table.table("indptr", "Column")!, listed),
    indices: column(table.table("indices", "Column")!, listed),
    weights: optionalColumn(table.table("weights", "Column"), listed),
    edgeIds: optionalColumn(table.table("edge_ids", "Column"), listed),
    data: table.tables("data", "Column").map((each) => dataColumn(each, listed)),
  };
}

function relation(table: Table<"Relation">): Relation {
  return {
    srcType: table.u32("src_type"),
    name: table.string("name"),
    dstType: table.u32("dst_type"),
    numEdges: table.u64("num_edges"),
    numRecords: table.u64("num_records"),
    mirrored: table.u8("mirrored") !== 0,
    csc: layout(table, "csc"),
    csr: layout(table, "csr"),
    reverse: table.u32("reverse", NONE),
  };
}

/** Checks H6. */
function entryMap(entries: Table<"Entry">[], what: string): Map<string, string> {
  for (let i = 1; i < entries.length; i++) {
    if (compareBytes(entries[i - 1]!.bytes("key"), entries[i]!.bytes("key")) >= 0) {
      refuse("H6", `the ${what} ${quote(entries[i]!.string("key"))} is repeated or out of order`);
    }
  }
  return new Map(entries.map((entry) => [entry.string("key"), entry.string("value")]));
}

function build(table: Table<"Build">): Build {
  return {
    options: entryMap(table.tables("options", "Entry"), "build option"),
    inputs: entryMap(table.tables("inputs", "Entry"), "build input"),
  };
}

/** Checks H2 to H8, and decodes the header. */
export function decodeHeader(bytes: Bytes): Header {
  verifyHeader(bytes);
  const root = Table.root(bytes);
  const features = knownFeatures(root.strings("required_to_read"));
  const record = root.table("build", "Build");
  const graphs = root.table("collection", "Collection");
  const header = {
    metadata: entryMap(root.tables("metadata", "Entry"), "metadata key"),
    build: record && build(record),
    segmentAlignment: root.u64("segment_alignment"),
    segments: root.structs("segments", SEGMENT_SIZE, segment),
    names: root.structs("names", NAME_SIZE, name),
    keys: root.bytes("keys"),
    dims: root.u64s("dims"),
    numPartitions: root.u64("num_partitions"),
    present: root.bytes("present"),
    nodeTypes: root.tables("node_types", "NodeType").map(nodeType),
    relations: root.tables("relations", "Relation").map(relation),
    graphId: root.string("graph_id"),
    collection: graphs && collection(graphs),
  };
  checkFeaturesListed(header, features, new Set(root.strings("required_to_update")));
  return header;
}
