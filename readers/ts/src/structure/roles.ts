import { dtypeName, isOneOf, type DType } from "../dtype.js";
import { nodesIn } from "../header/bounds.js";
import { arrayOf, numEdgesIn } from "../header/listing.js";
import { IdKind, isRagged, NONE, type Column, type Header } from "../header/model.js";
import { shapeOf } from "../header/names.js";
import {
  allLayouts,
  allTypes,
  describeType,
  knownIdMaps,
  type PlacedIdMap,
  type PlacedLayout,
} from "../header/traverse.js";
import { quote } from "../quote.js";

/** A column, with what the table of columns in the spec asks of it. */
export interface Role {
  column: Column;
  where: string;
  /** `some` stands for any number above 0, and `any` for an array of any length. Where it is 0 there is no array. */
  rows: (partition: number) => bigint | "some" | "any";
  /** Left out where any will do. */
  dtypes?: DType[];
  anyRowShape?: true;
  /** Set where a partition that is present may do without its array. */
  optional?: true;
}

const INDEXES: DType[] = ["Int32", "Int64"];

function dataRoles(data: Column[], owner: string, rows: (partition: number) => bigint): Role[] {
  return data.flatMap((column): Role[] => {
    const where = `${quote(column.name)} in ${owner}`;
    if (!isRagged(column)) return [{ column, where, rows, anyRowShape: true }];
    return [
      { column, where, rows: (p) => (rows(p) === 0n ? 0n : "any"), anyRowShape: true },
      { column: column.offsets!, where: `offsets of ${where}`, rows: (p) => (rows(p) === 0n ? 0n : rows(p) + 1n) },
    ];
  });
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

function startRoles({ collection }: Header): Role[] {
  if (!collection) return [];
  const rows = (p: number) => (nodesIn(collection.graphs, p) === 0n ? 0n : nodesIn(collection.graphs, p) + 1n);
  return collection.starts.map((column, t) => ({ column, where: `starts of node type ${t}`, rows, dtypes: ["Int64"] }));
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
    ...allTypes(header).flatMap((type) => dataRoles(type.data, describeType(type), (p) => nodesIn(type, p))),
    ...startRoles(header),
    ...knownIdMaps(header).flatMap(idRoles),
    ...allLayouts(header).flatMap((placed) => layoutRoles(header, placed)),
  ];
}
