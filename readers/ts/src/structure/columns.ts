import { isOneOf, type DType } from "../dtype.js";
import { refuse } from "../error.js";
import { nodesIn } from "../header/bounds.js";
import { IdKind, NONE, RowOrder, type Column, type Header, type Layout } from "../header/model.js";
import { describeArray, isTooLarge, shapeOf } from "../header/names.js";
import { allLayouts, dataGroups, describeRelation, describeType, knownIdMaps } from "../header/traverse.js";
import { quote } from "../quote.js";

/** A column with its row of the table in the spec. */
interface Role {
  column: Column;
  where: string;
  /** `some` stands for any number above 0. */
  rows: (partition: number) => bigint | "some";
  /** Left out where any will do. */
  dtypes?: DType[] | undefined;
  anyRowShape?: true;
}

const INDEXES: DType[] = ["Int32", "Int64"];

function listRoles(header: Header): Role[] {
  const roles: Role[] = [];
  const add = (column: Column | undefined, where: string, rows: Role["rows"], dtypes?: DType[]) => {
    if (column) roles.push({ column, where, rows, dtypes });
  };
  const addData = (data: Column[], owner: string, rows: Role["rows"]) => {
    for (const column of data)
      roles.push({ column, where: `${quote(column.name)} in ${owner}`, rows, anyRowShape: true });
  };

  for (const type of header.nodeTypes) addData(type.data, describeType(type), (p) => nodesIn(type, p));
  for (const { ids, type, where } of knownIdMaps(header)) {
    const nodes = (p: number) => nodesIn(type, p);
    if (ids.kind === IdKind.Integer) add(ids.values, `values in ${where}`, nodes, ["Int64", "UInt64"]);
    else add(ids.values, `values in ${where}`, (p) => (nodes(p) ? "some" : 0n), ["UInt8"]);
    add(ids.offsets, `offsets in ${where}`, (p) => nodes(p) && nodes(p) + 1n, ["Int64"]);
    add(ids.order, `order in ${where}`, nodes, ["Int64"]);
  }
  for (const { layout, rowType, where } of allLayouts(header)) {
    const edges = (p: number) => layout.partitions.get(p).numEdges;
    const pointers: DType[] = isOneOf(layout.indices.dtype, "Int64") ? ["Int64"] : INDEXES;
    add(layout.indptr, `indptr in ${where}`, (p) => edges(p) && nodesIn(rowType, p) + 1n, pointers);
    add(layout.indices, `indices in ${where}`, edges, INDEXES);
    add(layout.edgeIds, `edge_ids in ${where}`, edges, INDEXES);
    add(layout.weights, `weights in ${where}`, edges);
    addData(layout.data, where, edges);
  }
  return roles;
}

function sameDims(a: BigUint64Array, b: BigUint64Array): boolean {
  return a.length === b.length && a.every((dim, i) => dim === b[i]);
}

function checkArrays(header: Header): void {
  const { names, present } = header;
  const roles = listRoles(header);
  for (const { column, where, dtypes, anyRowShape } of roles) {
    if (dtypes && !isOneOf(column.dtype, ...dtypes)) refuse("G9", `the column ${where} is not ${dtypes.join(" or ")}`);
    if (column.rowShape.length > (anyRowShape ? 15 : 0) || isTooLarge(column.rowShape)) {
      refuse("G9", `the column ${where} has a row shape that is not allowed`);
    }
  }
  for (const { column, where } of roles) {
    if (column.arrays.length !== present.length || column.arrays.some((i) => i !== NONE && i >= names.length)) {
      refuse("G10", `the column ${where} does not have a name or NONE for each of ${present.length} partitions`);
    }
  }
  for (const { column, where, rows } of roles) {
    column.arrays.forEach((index, p) => {
      const stored = index !== NONE;
      if (rows(p) === 0n ? stored : column.tag === "" && stored !== (present[p] === 1)) {
        refuse("G11", `the column ${where} ${stored ? "must not have" : "lacks"} an array for partition ${p}`);
      }
    });
  }
  for (const { column, where, rows } of roles) {
    column.arrays.forEach((index, p) => {
      if (index === NONE) return;
      const name = names.get(index);
      const shape = shapeOf(header, name);
      const rowsFit = rows(p) === "some" ? (shape[0] ?? 0n) > 0n : shape[0] === rows(p);
      if (name.dtype !== column.dtype || !rowsFit || !sameDims(shape.subarray(1), column.rowShape)) {
        refuse(
          "G12",
          `${describeArray(header, index)} lacks the dtype or shape of partition ${p} of the column ${where}`,
        );
      }
    });
  }
}

function checkData(header: Header): void {
  const groups = dataGroups(header);
  for (const { data, where } of groups) {
    const seen = new Set([""]);
    for (const { name } of data) {
      if (seen.has(name)) refuse("G13", `the column name ${quote(name)} in ${where} is empty or repeated`);
      seen.add(name);
    }
  }
  for (const { data, where } of groups) {
    for (const { name, labels, dtype } of data) {
      if (labels === NONE) continue;
      const array = labels < header.names.length ? header.names.get(labels) : undefined;
      if (!array || !isOneOf(array.dtype, "UInt8") || array.numDims !== 1) {
        refuse("G14", `the labels of the column ${quote(name)} in ${where} are no UInt8 array of one dimension`);
      }
      if (!isOneOf(dtype, "Int8", "Int16", "Int32", "Int64")) {
        refuse("G14", `the column ${quote(name)} in ${where} has labels, but no signed integer dtype`);
      }
    }
  }
}

function sameColumns(a: Layout, b: Layout): boolean {
  const same = (x: Column, y: Column) => x.name === y.name && x.dtype === y.dtype && sameDims(x.rowShape, y.rowShape);
  return (
    a.weights?.dtype === b.weights?.dtype &&
    !a.edgeIds === !b.edgeIds &&
    a.data.length === b.data.length &&
    a.data.every((column, i) => same(column, b.data[i]!))
  );
}

/** Checks G8 to G16. */
export function checkColumns(header: Header): void {
  for (const { ids, where } of knownIdMaps(header)) {
    if ((ids.kind === IdKind.Integer) !== !ids.offsets) {
      refuse("G8", `${where} ${ids.offsets ? "are integers, but have offsets" : "are texts, but have no offsets"}`);
    }
  }
  checkArrays(header);
  checkData(header);
  for (const relation of header.relations) {
    if (relation.csc && relation.csr && !sameColumns(relation.csc, relation.csr)) {
      refuse("G15", `the two layouts of ${describeRelation(relation)} have different columns`);
    }
  }
  for (const { layout, where } of allLayouts(header)) {
    if (layout.rowOrder === RowOrder.Time && !layout.data.some((c) => c.name === "time" && c.rowShape.length === 0)) {
      refuse("G16", `${where} is ordered by time, but has no column "time" of single values`);
    }
  }
}
