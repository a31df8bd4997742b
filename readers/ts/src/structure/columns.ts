import { isOneOf } from "../dtype.js";
import { refuse } from "../error.js";
import { listedArrays } from "../header/listing.js";
import { IdKind, isRagged, NONE, RowOrder, type Column, type Header, type Layout } from "../header/model.js";
import { describeArray, isTooLarge, isVectorOf, sameDims, shapeOf } from "../header/names.js";
import { allLayouts, dataGroups, describeRelation, knownIdMaps } from "../header/traverse.js";
import { quote } from "../quote.js";
import { listRoles, type Role } from "./roles.js";

/** G11 for one entry of a column. */
function mayHaveEntry({ column, rows, optional }: Role, p: number, isStored: boolean, isPresent: boolean): boolean {
  if (rows(p) === 0n) return !isStored;
  if (column.tag !== "") return true;
  if (isStored) return isPresent;
  return !isPresent || optional === true;
}

/** G12 for one array of a column. */
function fitsColumn(header: Header, { column, rows }: Role, p: number, array: number): boolean {
  const name = header.names.get(array);
  const shape = shapeOf(header, name);
  if (name.dtype !== column.dtype || shape.length === 0 || !sameDims(shape.subarray(1), column.rowShape)) return false;
  const expected = rows(p);
  if (expected === "any") return true;
  return expected === "some" ? shape[0]! > 0n : shape[0] === expected;
}

/** G9 to G12. */
function checkArrays(header: Header): void {
  const { names, present } = header;
  const roles = listRoles(header);
  for (const { column, where, dtypes, anyRowShape } of roles) {
    if (dtypes && !isOneOf(column.dtype, ...dtypes)) refuse("G9", `the column ${where} is not ${dtypes.join(" or ")}`);
    const maxDims = anyRowShape ? 15 : 0;
    if (column.rowShape.length > maxDims || isTooLarge(column.rowShape)) {
      refuse("G9", `the column ${where} has a row shape that is not allowed`);
    }
  }
  for (const { column, where } of roles) {
    const count = (column.listed ?? present).length;
    if (column.arrays.length !== count || column.arrays.some((i) => i !== NONE && i >= names.length)) {
      refuse("G10", `the column ${where} does not have a name or NONE for each of ${count} partitions`);
    }
  }
  for (const role of roles) {
    for (const [p, array] of listedArrays(role.column)) {
      const isStored = array !== NONE;
      if (mayHaveEntry(role, p, isStored, present[p] === 1)) continue;
      refuse("G11", `the column ${role.where} ${isStored ? "must not have" : "lacks"} an array for partition ${p}`);
    }
  }
  for (const role of roles) {
    for (const [p, array] of listedArrays(role.column)) {
      if (array === NONE || fitsColumn(header, role, p, array)) continue;
      const what = describeArray(header, array);
      refuse("G12", `${what} lacks the dtype or shape of partition ${p} of the column ${role.where}`);
    }
  }
}

/** G13 and G14. */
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
      if (!isVectorOf(header, labels, "UInt8")) {
        refuse("G14", `the labels of the column ${quote(name)} in ${where} are no UInt8 array of one dimension`);
      }
      if (!isOneOf(dtype, "Int8", "Int16", "Int32", "Int64")) {
        refuse("G14", `the column ${quote(name)} in ${where} has labels, but no signed integer dtype`);
      }
    }
  }
}

function sameColumns(a: Layout, b: Layout): boolean {
  const same = (x: Column, y: Column) =>
    x.name === y.name && x.dtype === y.dtype && x.kind === y.kind && sameDims(x.rowShape, y.rowShape);
  return (
    a.weights?.dtype === b.weights?.dtype &&
    Boolean(a.edgeIds) === Boolean(b.edgeIds) &&
    a.data.length === b.data.length &&
    a.data.every((column, i) => same(column, b.data[i]!))
  );
}

/** Checks G8 to G16. */
export function checkColumns(header: Header): void {
  for (const { ids, where } of knownIdMaps(header)) {
    const areIntegers = ids.kind === IdKind.Integer;
    if (areIntegers && ids.offsets) refuse("G8", `${where} are integers, but have offsets`);
    if (!areIntegers && !ids.offsets) refuse("G8", `${where} are texts, but have no offsets`);
  }
  checkArrays(header);
  checkData(header);
  for (const relation of header.relations) {
    if (relation.csc && relation.csr && !sameColumns(relation.csc, relation.csr)) {
      refuse("G15", `the two layouts of ${describeRelation(relation)} have different columns`);
    }
  }
  for (const { layout, where } of allLayouts(header)) {
    const time = layout.data.find(({ name }) => name === "time");
    if (layout.rowOrder === RowOrder.Time && (!time || isRagged(time) || time.rowShape.length > 0)) {
      refuse("G16", `${where} is ordered by time, but has no column "time" of single values`);
    }
  }
}
