import { dtypeName, isOneOf, type DType } from "../dtype.js";
import { nodesIn } from "../header/bounds.js";
import { arrayOf, numEdgesIn } from "../header/listing.js";
import { IdKind, NONE, type Column, type Header } from "../header/model.js";
import { shapeOf } from "../header/names.js";
import { allLayouts, describeType, knownIdMaps, type PlacedIdMap, type PlacedLayout } from "../header/traverse.js";
import { quote } from "../quote.js";

/** A column, with what the table of columns in the spec asks of it. */
export interface Role {
  column: Column;
  where: string;
  /** `some` stands for any number above 0. */
  rows: (partition: number) => bigint | "some";
  /** Left out where any will do. */
  dtypes?: DType[];
  anyRowShape?: true;
  /** Set where a partition that is present may do without its array. */
  optional?: true;
}

const INDEXES: DType[] = ["Int32", "Int64"];

function dataRoles(data: Column[], owner: string, rows: Role["rows"]): Role[] {
  return data.map((column) => ({ column, where: `${quote(column.name)} in ${owner}`, rows, anyRowShape: true }));
}

function idRoles({ ids, type, where }: PlacedIdMap): Role[] {
  const nodes = (p: number) => nodesIn(type, p);
  const textBytes = (p: number) => (nodes(p) === 0n ? 0n : "some");
  const offsets = (p: number) => (nodes(p) === 0n ? 0n : nodes(p) + 1n);
  const values = { column: ids.values, where: `values in ${where}` };
  const roles: Role[] = [];
  if (ids.kind === IdKind.Integer) roles.push({ ...values, rows: nodes, dtypes: ["Int64", "UInt64"] });
  else roles.push({ ...values, rows: textBytes, dtypes: ["UInt8"] });
  if (ids.offsets) roles.push({ column: ids.offsets, where: `offsets in ${where}`, rows: offsets, dtypes: ["Int64"] });
  if (ids.order) roles.push({ column: ids.order, where: `order in ${where}`, rows: nodes, dtypes: ["Int64"] });
  return roles;
}

function layoutRoles(header: Header, { layout, rowType, where }: PlacedLayout): Role[] {
  const { rows, indptr, indices, edgeIds, weights, data } = layout;
  const edges = (p: number) => numEdgesIn(layout, p);
  const filledRows = (p: number) => (edges(p) === 0n ? 0n : "some");
  const pointers = (p: number) => {
    if (edges(p) === 0n) return 0n;
    const rowsArray = arrayOf(rows, p);
    if (rowsArray === NONE) return nodesIn(rowType, p) + 1n;
    // An array of rows without dimensions is refused for G12 in its own role.
    const [count = 0n] = shapeOf(header, header.names.get(rowsArray));
    return count + 1n;
  };
  const pointerTypes: DType[] = isOneOf(indices.dtype, "Int64") ? ["Int64"] : INDEXES;

  const roles: Role[] = [{ column: indptr, where: `indptr in ${where}`, rows: pointers, dtypes: pointerTypes }];
  if (rows) {
    // The role of indptr comes first, so its dtype is known by the time that this one is tested.
    const dtypes = [dtypeName(indptr.dtype)!];
    roles.push({ column: rows, where: `rows in ${where}`, rows: filledRows, dtypes, optional: true });
  }
  roles.push({ column: indices, where: `indices in ${where}`, rows: edges, dtypes: INDEXES });
  if (edgeIds) roles.push({ column: edgeIds, where: `edge_ids in ${where}`, rows: edges, dtypes: INDEXES });
  if (weights) roles.push({ column: weights, where: `weights in ${where}`, rows: edges });
  return [...roles, ...dataRoles(data, where, edges)];
}

export function listRoles(header: Header): Role[] {
  return [
    ...header.nodeTypes.flatMap((type) => dataRoles(type.data, describeType(type), (p) => nodesIn(type, p))),
    ...knownIdMaps(header).flatMap(idRoles),
    ...allLayouts(header).flatMap((placed) => layoutRoles(header, placed)),
  ];
}
