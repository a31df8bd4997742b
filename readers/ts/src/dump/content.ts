import { absentBlobs, storedBlobs } from "../header/blobs.js";
import { hasKnownKind, NONE, type Column, type IdMap, type Layout } from "../header/model.js";
import type { Container } from "../storage/container.js";
import { Hex, type Json } from "./json.js";

/** The `Graph` of conformance/README.md. */
export function content(file: Container): Json {
  const { header } = file;
  const array = (index: number): Json => {
    if (index === NONE) return undefined;
    const { dtype } = header.names.get(index);
    const shape = [...file.shape(index)];
    return { dtype, shape, hex: file.canRead(index) ? new Hex(() => file.pieces(index)) : undefined };
  };
  const column = (c: Column | undefined) =>
    c && { dtype: c.dtype, row_shape: [...c.rowShape], arrays: [...c.arrays].map(array) };
  const data = (columns: Column[]): Json =>
    columns.map((c) => ({
      ...column(c),
      name: c.name,
      tag: c.tag,
      time_unit: c.timeUnit ?? "",
      labels: array(c.labels),
    }));
  const idMap = (ids: IdMap): Json =>
    hasKnownKind(ids)
      ? { kind: ids.kind, values: column(ids.values), offsets: column(ids.offsets), order: column(ids.order) }
      : { kind: ids.kind };
  const layout = (l: Layout | undefined): Json =>
    l && {
      row_order: l.rowOrder,
      partitions: Array.from(l.partitions.entries(), ([, p]) => ({
        offset: p.offset,
        num_nodes: p.numNodes,
        num_edges: p.numEdges,
      })),
      indptr: column(l.indptr),
      indices: column(l.indices),
      weights: column(l.weights),
      edge_ids: column(l.edgeIds),
      data: data(l.data),
    };

  return {
    generation: file.generation,
    graph_id: header.graphId,
    metadata: header.metadata,
    present: [...header.present],
    node_types: header.nodeTypes.map((type) => ({
      name: type.name,
      num_nodes: type.numNodes,
      bounds: [...type.bounds],
      data: data(type.data),
      ids: type.ids && idMap(type.ids),
    })),
    relations: header.relations.map((relation) => ({
      src_type: relation.srcType,
      name: relation.name,
      dst_type: relation.dstType,
      num_edges: relation.numEdges,
      num_records: relation.numRecords,
      mirrored: relation.mirrored,
      csc: layout(relation.csc),
      csr: layout(relation.csr),
    })),
    blobs: new Map([...storedBlobs(header)].map(([key, index]) => [key, array(index)])),
    absent_blobs: absentBlobs(header),
  };
}
