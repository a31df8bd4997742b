import { absentBlobs, storedBlobs } from "../header/blobs.js";
import { hasKnownKind, NONE } from "../header/model.js";
import type { Column, IdMap, Layout, NodeType, Quantization } from "../header/model.js";
import { smaller } from "../sorted.js";
import type { Container } from "../storage/container.js";
import { dequantize } from "../storage/dequantize.js";
import { Hex, type Json } from "./json.js";

type JsonObject = Record<string, Json>;

/** How many values are decoded at a time. */
const PIECE_VALUES = 2 ** 20;

function array(file: Container, index: number): Json {
  if (index === NONE) return undefined;
  const { dtype } = file.header.names.get(index);
  const hex = file.canRead(index) ? new Hex(() => file.pieces(index)) : undefined;
  return { dtype, shape: [...file.shape(index)], hex };
}

function column(file: Container, stored: Column | undefined): JsonObject | undefined {
  if (!stored) return undefined;
  const arrays = Array.from(stored.arrays, (index) => array(file, index));
  return { dtype: stored.dtype, row_shape: [...stored.rowShape], arrays };
}

async function* decodedPieces(file: Container, index: number, quantization: Quantization): AsyncGenerator<Uint8Array> {
  const rows = file.shape(index)[0]!;
  const step = BigInt(Math.ceil(PIECE_VALUES / quantization.offsets.length));
  for (let row = 0n; row < rows; row += step) {
    const values = dequantize(quantization, await file.bytes(index, [row, smaller(row + step, rows)]));
    const bits = new Uint32Array(values.buffer);
    // The suite spells every NaN in one way.
    for (const [i, value] of values.entries()) {
      if (Number.isNaN(value)) bits[i] = 0x7fc00000;
    }
    yield new Uint8Array(values.buffer);
  }
}

function dataColumn(file: Container, stored: Column): Json {
  const { name, tag, timeUnit, labels, quantization } = stored;
  const result: JsonObject = {
    ...column(file, stored),
    name,
    tag,
    time_unit: timeUnit ?? "",
    labels: array(file, labels),
  };
  if (stored.isTime) result.is_time = true;
  if (stored.offsets) result.ragged = { kind: stored.kind, offsets: column(file, stored.offsets)!.arrays };
  if (quantization) {
    const values = Array.from(stored.arrays, (index) => {
      return file.canRead(index) ? new Hex(() => decodedPieces(file, index, quantization)) : undefined;
    });
    result.quantization = { bits: quantization.bits, row_shape: [...quantization.rowShape], values };
  }
  return result;
}

function idMap(file: Container, ids: IdMap): Json {
  const { kind, values, offsets, order } = ids;
  if (!hasKnownKind(ids)) return { kind };
  return { kind, values: column(file, values), offsets: column(file, offsets), order: column(file, order) };
}

function nodeType(file: Container, type: NodeType): Json {
  const result: JsonObject = {
    name: type.name,
    num_nodes: type.numNodes,
    bounds: [...type.bounds],
    data: type.data.map((each) => dataColumn(file, each)),
    ids: type.ids && idMap(file, type.ids),
  };
  if (type.retired !== NONE) result.retired = array(file, type.retired);
  return result;
}

function layout(file: Container, stored: Layout | undefined): Json {
  if (!stored) return undefined;
  const result: JsonObject = {
    row_order: stored.rowOrder,
    partitions: Array.from(stored.partitions.entries(), ([, { offset, numNodes, numEdges }]) => ({
      offset,
      num_nodes: numNodes,
      num_edges: numEdges,
    })),
    indptr: column(file, stored.indptr),
    indices: column(file, stored.indices),
    weights: column(file, stored.weights),
    edge_ids: column(file, stored.edgeIds),
    data: stored.data.map((each) => dataColumn(file, each)),
  };
  if (stored.rows) {
    result.rows = column(file, stored.rows);
    result.listed = [...stored.listed!];
  }
  return result;
}

/** The `Graph` of conformance/README.md. */
export function content(file: Container): Json {
  const { header } = file;
  return {
    generation: file.generation,
    graph_id: header.graphId,
    metadata: header.metadata,
    present: [...header.present],
    node_types: header.nodeTypes.map((type) => nodeType(file, type)),
    relations: header.relations.map((relation) => ({
      src_type: relation.srcType,
      name: relation.name,
      dst_type: relation.dstType,
      num_edges: relation.numEdges,
      num_records: relation.numRecords,
      mirrored: relation.mirrored,
      csc: layout(file, relation.csc),
      csr: layout(file, relation.csr),
      ...(relation.reverse !== NONE && { reverse: relation.reverse }),
    })),
    blobs: new Map([...storedBlobs(header)].map(([key, index]) => [key, array(file, index)])),
    absent_blobs: absentBlobs(header),
    ...(header.collection && {
      collection: {
        graphs: nodeType(file, header.collection.graphs),
        starts: header.collection.starts.map((each) => column(file, each)),
      },
    }),
    ...(header.build && { build: { options: new Map(header.build.options), inputs: new Map(header.build.inputs) } }),
  };
}
