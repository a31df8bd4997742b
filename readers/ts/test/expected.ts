import assert from "node:assert/strict";
import type { Column, Graph, Layout, NodeType, Tensor, Value } from "gformat";
import type { Content, DataColumn, StoredArray, StoredColumn, StoredLayout, StoredType } from "./suite.js";

// Typed without narrowing, which makes the types of variables in loops circular.
const same: (actual: unknown, expected: unknown) => void = assert.deepEqual;

function halfFloat(bits: number): number {
  // Moves the fields into a Float32, whose exponent has a bias that is larger by 112.
  const single = Buffer.alloc(4);
  single.writeUInt32LE(((bits & 0x7fff) << 13) | ((bits & 0x7c00) === 0x7c00 ? 0x7f800000 : 0));
  return single.readFloatLE() * 2 ** 112 * (bits & 0x8000 ? -1 : 1);
}

const DTYPES: [name: string, size: number, read: (bytes: Buffer) => number | bigint][] = [
  ["Bool", 1, (b) => b.readUInt8()],
  ["Int8", 1, (b) => b.readInt8()],
  ["UInt8", 1, (b) => b.readUInt8()],
  ["Int16", 2, (b) => b.readInt16LE()],
  ["UInt16", 2, (b) => b.readUInt16LE()],
  ["Int32", 4, (b) => b.readInt32LE()],
  ["UInt32", 4, (b) => b.readUInt32LE()],
  ["Int64", 8, (b) => b.readBigInt64LE()],
  ["UInt64", 8, (b) => b.readBigUInt64LE()],
  ["Float16", 2, (b) => halfFloat(b.readUInt16LE())],
  ["BFloat16", 2, (b) => Buffer.of(0, 0, b[0]!, b[1]!).readFloatLE()],
  ["Float32", 4, (b) => b.readFloatLE()],
  ["Float64", 8, (b) => b.readDoubleLE()],
];

export function items({ dtype, hex }: StoredArray): (number | bigint)[] {
  const [, size, read] = DTYPES[dtype]!;
  const bytes = Buffer.from(hex!, "hex");
  return Array.from({ length: bytes.length / size }, (_, i) => read(bytes.subarray(i * size)));
}

async function assertArray(reading: Promise<Tensor>, stored: StoredArray): Promise<void> {
  if (stored.hex === null) return assert.rejects(reading, { code: "unsupported" });
  const { dtype, shape, values } = await reading;
  same([dtype, shape.map(String), [...values]], [DTYPES[stored.dtype]![0], stored.shape, items(stored)]);
}

async function assertColumn(column: Column | undefined, stored: StoredColumn | null, rows: bigint[]): Promise<void> {
  same(!column, !stored);
  if (!column || !stored) return;
  same([column.dtype, column.rowShape.map(String)], [DTYPES[stored.dtype]?.[0], stored.row_shape]);
  for (const [p, array] of stored.arrays.entries()) {
    const count = rows[p]!;
    same(column.has(p), array !== null || count === 0n);
    if (!column.dtype) await assert.rejects(column.read(p), { code: "unsupported" });
    else if (!column.has(p)) await assert.rejects(column.read(p), { code: "absent" });
    else {
      await assertArray(column.read(p), array ?? { dtype: stored.dtype, shape: ["0", ...stored.row_shape], hex: "" });
    }
    if (!array?.hex) continue;
    const start = count / 3n;
    const end = count - count / 4n;
    const rowDigits = array.hex.length / Number(count);
    const hex = array.hex.slice(Number(start) * rowDigits, Number(end) * rowDigits);
    await assertArray(column.read(p, start, end), { ...array, shape: [`${end - start}`, ...stored.row_shape], hex });
  }
}

/** The rows of one partition of a ragged column, with a list as its dtype, shape and items. */
function raggedRows(stored: DataColumn, p: number): unknown[] {
  const { kind, offsets } = stored.ragged!;
  const ends = offsets[p] ? items(offsets[p]).map(Number) : [];
  const size = stored.row_shape.reduce((total, dim) => total * Number(dim), DTYPES[stored.dtype]![1]);
  return ends.slice(1).map((end, i) => {
    const hex = stored.arrays[p]!.hex!.slice(2 * size * ends[i]!, 2 * size * end);
    if (kind === 1) return Buffer.from(hex, "hex").toString();
    if (kind === 2) return new Uint8Array(Buffer.from(hex, "hex"));
    return [DTYPES[stored.dtype]![0], [`${end - ends[i]!}`, ...stored.row_shape], items({ ...stored.arrays[p]!, hex })];
  });
}

function plain(value: Value): unknown {
  if (typeof value === "string" || value instanceof Uint8Array) return value;
  return [value.dtype, value.shape.map(String), [...value.values]];
}

async function assertRagged(column: Column, stored: DataColumn, rows: bigint[]): Promise<void> {
  for (const [p, count] of rows.entries()) {
    await assert.rejects(column.read(p), column.kind ? TypeError : { code: "unsupported" });
    if (!column.kind || !column.has(p)) {
      await assert.rejects(column.readValues(p), { code: column.kind ? "absent" : "unsupported" });
      continue;
    }
    const expected = raggedRows(stored, p);
    same((await column.readValues(p)).map(plain), expected);
    same((await column.readValues(p, count / 2n)).map(plain), expected.slice(Number(count / 2n)));
    for (const [row, value] of expected.entries()) same(plain((await column.preview(p, row, 2 ** 26)).start), value);
  }
}

/** A data column as it reads: where it is quantized, with the values that the suite gives for its codes. */
function decoded(column: DataColumn): StoredColumn {
  if (!column.quantization) return column;
  const { row_shape, values } = column.quantization;
  const dtype = DTYPES.findIndex(([name]) => name === "Float32");
  const arrays = column.arrays.map(
    (array, p) => array && { dtype, shape: [array.shape[0]!, ...row_shape], hex: values[p]! },
  );
  return { dtype, row_shape, arrays };
}

/** A layout with an entry for every partition, also those that it does not list. */
function unlisted(stored: StoredLayout | null, { bounds }: StoredType): StoredLayout | null {
  const listed = stored?.listed;
  if (!stored || !listed) return stored;
  const spread = <T>(entries: T[]) => bounds.slice(1).map((_, p) => entries[listed.indexOf(p)] ?? null);
  const column = <C extends StoredColumn>(c: C) => ({ ...c, arrays: spread(c.arrays) });
  const empty = (p: number) => ({
    offset: bounds[p]!,
    num_nodes: `${BigInt(bounds[p + 1]!) - BigInt(bounds[p]!)}`,
    num_edges: "0",
  });
  return {
    ...stored,
    partitions: spread(stored.partitions).map((partition, p) => partition ?? empty(p)),
    rows: column(stored.rows!),
    indptr: column(stored.indptr),
    indices: column(stored.indices),
    weights: stored.weights && column(stored.weights),
    edge_ids: stored.edge_ids && column(stored.edge_ids),
    data: stored.data.map(({ quantization, ragged, ...c }) => ({
      ...column(c),
      ragged: ragged && { ...ragged, offsets: spread(ragged.offsets) },
      quantization: quantization && { ...quantization, values: spread(quantization.values) },
    })),
  };
}

/** Asserts that `edges` and `degrees` agree with `row` and the columns, which are compared with the suite. */
async function assertEdges(layout: Layout, node: bigint): Promise<void> {
  const { partition, start, end, neighbors } = await layout.row(node);
  same([...(await layout.degrees(node, node + 1n))], [end - start]);
  const read = (column: Column | undefined) => column?.read(partition, start, end).catch(() => null);
  const weights = await read(layout.weights);
  const edgeIds = await read(layout.edgeIds);
  if (weights === null || edgeIds === null) return;
  const data = new Map<string, Tensor>();
  const values = new Map<string, Value[]>();
  for (const [name, column] of layout.data) {
    if (column.kind !== "Fixed") values.set(name, await column.readValues(partition, start, end));
    const rows = await read(column);
    if (rows) data.set(name, rows);
  }
  const edges = await layout.edges(node, { data: [...data.keys(), ...values.keys()] });
  same(edges, { degree: end - start, neighbors, weights, edgeIds: edgeIds?.values, data, values });
}

async function assertSparse(layout: Layout, p: number, rows: StoredArray, indptr: StoredArray, indices: StoredArray) {
  const { offset, numNodes } = layout.partitions[p]!;
  const filled = items(rows).map(BigInt);
  const pointers = items(indptr);
  const startOf = (row: bigint) => pointers[filled.filter((each) => each < row).length]!;
  if (numNodes > 2 ** 30) {
    await assert.rejects(layout.partition(p), { code: "limit" });
  } else {
    const dense = Array.from({ length: Number(numNodes) + 1 }, (_, row) => startOf(BigInt(row)));
    same([...(await layout.partition(p)).indptr!], dense);
  }
  const near = filled.slice(0, 3).flatMap((row) => [row - 1n, row, row + 1n]);
  for (const i of new Set([0n, ...near, filled.at(-1)!, numNodes - 1n])) {
    if (i < 0n || i >= numNodes) continue;
    const start = BigInt(startOf(i));
    const end = BigInt(startOf(i + 1n));
    const row = await layout.row(offset + i);
    const neighbors = items(indices).slice(Number(start), Number(end));
    same({ ...row, neighbors: [...row.neighbors] }, { partition: p, start, end, neighbors });
  }
  await assertEdges(layout, offset + filled[0]!);
}

async function assertData(data: ReadonlyMap<string, Column>, stored: DataColumn[], rows: bigint[]): Promise<void> {
  same(
    [...data].map(([name, column]) => [name, column.tag, column.timeUnit ?? ""]),
    stored.map((column) => [column.name, column.tag, column.time_unit]),
  );
  for (const expected of stored) {
    const column = data.get(expected.name)!;
    same(column.quantizedBits, expected.quantization?.bits);
    same([column.isTime, column.hasLabels], [expected.is_time ?? false, expected.labels !== null]);
    same(column.kind, ["Fixed", "Text", "Bytes", "List"][expected.ragged?.kind ?? 0]);
    if (expected.ragged) await assertRagged(column, expected, rows);
    else await assertColumn(column, decoded(expected), rows);
    if (expected.labels?.hex === null) await assert.rejects(column.labels(), { code: "unsupported" });
    else {
      const joined = (await column.labels())?.map((label) => `${label}\0`).join("");
      same(joined === undefined ? undefined : Buffer.from(joined).toString("hex"), expected.labels?.hex);
    }
  }
}

async function assertLayout(layout: Layout | undefined, stored: StoredLayout | null): Promise<void> {
  same(!layout, !stored);
  if (!layout || !stored) return;
  same(layout.rowOrder, ["Unspecified", "Neighbor", "Time"][stored.row_order]);
  same(
    layout.partitions.map((p) => ({ offset: `${p.offset}`, num_nodes: `${p.numNodes}`, num_edges: `${p.numEdges}` })),
    stored.partitions,
  );
  for (const [p, { offset, numNodes, numEdges }] of layout.partitions.entries()) {
    const indptr = stored.indptr.arrays[p];
    const indices = stored.indices.arrays[p];
    if (numEdges === 0n) {
      const empty = await layout.partition(p);
      same([empty.indptr, empty.indices.length], [undefined, 0]);
      if (numNodes) same((await layout.row(offset + numNodes - 1n)).neighbors.length, 0);
    } else if (!indptr?.hex || !indices?.hex) {
      await assert.rejects(layout.partition(p), { code: indptr ? "unsupported" : "absent" });
      await assert.rejects(layout.row(offset), { code: indptr ? "unsupported" : "absent" });
    } else if (stored.rows?.arrays[p]) {
      await assertSparse(layout, p, stored.rows.arrays[p], indptr, indices);
    } else {
      await assertEdges(layout, offset + numNodes - 1n);
      const pointers = items(indptr);
      const neighbors = items(indices);
      const whole = await layout.partition(p);
      same([[...whole.indptr!], [...whole.indices]], [pointers, neighbors]);
      for (const i of new Set([0n, numNodes / 2n, numNodes - 1n])) {
        const [start, end] = pointers.slice(Number(i)).map(BigInt);
        const row = await layout.row(offset + i);
        same(
          { ...row, neighbors: [...row.neighbors] },
          { partition: p, start, end, neighbors: neighbors.slice(Number(start), Number(end)) },
        );
      }
    }
  }
  const rows = layout.partitions.map((p) => p.numEdges);
  await assertColumn(layout.weights, stored.weights, rows);
  await assertColumn(layout.edgeIds, stored.edge_ids, rows);
  await assertData(layout.data, stored.data, rows);
}

async function assertIds(type: NodeType, stored: StoredType, complete: boolean): Promise<void> {
  const { ids } = stored;
  const retired = stored.retired ? (items(stored.retired) as bigint[]) : [];
  same(type.numRetired, BigInt(retired.length));
  for (let node = 0n; stored.retired && node < type.numNodes; node++) {
    same(await type.isRetired(node), retired.includes(node));
    if (!ids) same(await type.find(node), retired.includes(node) ? undefined : node);
  }
  if (!ids && retired.length > 0) return assert.rejects(type.id(retired[0]!), RangeError);
  if (type.numNodes === 0n) return assert.rejects(type.id(0), RangeError);
  const last = type.numNodes - 1n;
  if (!ids) {
    return same([await type.id(last), await type.find(last), await type.find(last + 1n)], [last, last, undefined]);
  }
  if (!ids.values) return assert.rejects(type.id(0), { code: "unsupported" });
  for (const [p, values] of ids.values.arrays.entries()) {
    const first = type.bounds[p]!;
    const offsets = ids.offsets?.arrays[p];
    if (first === type.bounds[p + 1]) continue;
    if (!values?.hex || offsets?.hex === null) {
      await assert.rejects(type.id(first), { code: values ? "unsupported" : "absent" });
      continue;
    }
    const ends = offsets ? items(offsets).map(Number) : [];
    const texts = ends.slice(1).map((end, i) => Buffer.from(values.hex!, "hex").toString("utf8", ends[i], end));
    const expected = [items(values), texts, ids.kind === 2 ? texts.map(BigInt) : []][ids.kind]!;
    for (const [row, id] of expected.entries()) {
      const node = first + BigInt(row);
      same(type.locate(node), { partition: p, row: BigInt(row) });
      if (retired.includes(node)) {
        await assert.rejects(type.id(node), { name: "RangeError", message: /retired/ });
        if (complete) assert.notEqual(await type.find(id), node);
        else assert.notEqual(await type.find(id).catch(() => undefined), node);
        continue;
      }
      same(await type.id(node), id);
      same(await type.find(id), node);
    }
  }
}

async function assertCollection({ collection, nodeTypes }: Graph, content: Content): Promise<void> {
  same(!collection, !content.collection);
  if (!collection || !content.collection) return;
  const { graphs } = collection;
  same(graphs.bounds.map(String), content.collection.graphs.bounds);
  const rows = graphs.bounds.slice(1).map((bound, p) => bound - graphs.bounds[p]!);
  await assertData(graphs.data, content.collection.graphs.data, rows);
  await assertIds(graphs, content.collection.graphs, !content.present.includes(0));
  for (const [t, type] of nodeTypes.entries()) {
    for (let graph = 0n; graph < graphs.numNodes; graph++) {
      const { partition, row } = graphs.locate(graph);
      const starts = content.collection.starts[t]!.arrays[partition];
      if (!starts) {
        await assert.rejects(collection.nodesOf(graph, type), { code: "absent" });
        continue;
      }
      const [start, end] = items(starts)
        .slice(Number(row))
        .map((local) => type.bounds[partition]! + BigInt(local));
      same(await collection.nodesOf(graph, type), { start, end });
    }
  }
}

/** Asserts that the public interface gives the content that the suite describes. */
export async function assertContent(graph: Graph, content: Content): Promise<void> {
  same(
    [`${graph.generation}`, graph.graphId, graph.metadata, graph.present, new Set(graph.blobs), graph.absentBlobs],
    [
      content.generation,
      content.graph_id,
      new Map(Object.entries(content.metadata)),
      content.present.map(Boolean),
      new Set(Object.keys(content.blobs)),
      content.absent_blobs,
    ],
  );
  const { build } = graph;
  same(
    build && { options: Object.fromEntries(build.options), inputs: Object.fromEntries(build.inputs) },
    content.build,
  );
  for (const [key, array] of Object.entries(content.blobs)) await assertArray(graph.blob(key), array);
  for (const key of content.absent_blobs) await assert.rejects(graph.blob(key), { code: "absent" });

  same(
    graph.nodeTypes.map((type) => [type.name, `${type.numNodes}`, type.bounds.map(String)]),
    content.node_types.map((type) => [type.name, type.num_nodes, type.bounds]),
  );
  for (const [t, type] of graph.nodeTypes.entries()) {
    const rows = type.bounds.slice(1).map((bound, p) => bound - type.bounds[p]!);
    await assertData(type.data, content.node_types[t]!.data, rows);
    await assertIds(type, content.node_types[t]!, !content.present.includes(0));
  }

  await assertCollection(graph, content);

  const typeName = (t: number) => content.node_types[t]!.name;
  same(
    graph.relations.map((r) => [r.src.name, r.name, r.dst.name, `${r.numEdges}`, `${r.numRecords}`, r.mirrored]),
    content.relations.map((r) => [
      typeName(r.src_type),
      r.name,
      typeName(r.dst_type),
      r.num_edges,
      r.num_records,
      r.mirrored,
    ]),
  );
  for (const [r, relation] of graph.relations.entries()) {
    const { csc, csr, src_type, dst_type, reverse } = content.relations[r]!;
    assert.equal(relation.reverse, graph.relations[reverse ?? -1]);
    await assertLayout(relation.csc, unlisted(csc, content.node_types[dst_type]!));
    await assertLayout(relation.csr, unlisted(csr, content.node_types[src_type]!));
  }
}
