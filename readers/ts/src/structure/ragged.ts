import { isOneOf } from "../dtype.js";
import { refuse } from "../error.js";
import { ColumnKind, isRagged, NONE, type Column, type Header } from "../header/model.js";
import { dataGroups } from "../header/traverse.js";
import { quote } from "../quote.js";

/** Says how a data column breaks G21, if it does. */
function faultOf(column: Column): string | undefined {
  const { kind, arrays, offsets, quantization, dtype, rowShape } = column;
  if (!isRagged(column)) return offsets && "is not ragged, but has offsets";
  if (arrays.some((array, entry) => (array === NONE) !== (offsets!.arrays[entry] === NONE))) {
    return "does not have its values and its offsets for the same partitions";
  }
  if (quantization) return "is both ragged and quantized";
  if (rowShape.includes(0n)) return "is ragged, and has values of no items";
  const holdsBytes = kind === ColumnKind.Text || kind === ColumnKind.Bytes;
  if (holdsBytes && (!isOneOf(dtype, "UInt8") || rowShape.length > 0)) {
    return "holds texts or bytes, but is not of UInt8";
  }
  return undefined;
}

/** Checks G21. */
export function checkColumnKinds(header: Header): void {
  for (const { data, where } of dataGroups(header)) {
    for (const column of data) {
      const fault = faultOf(column);
      if (fault) refuse("G21", `the column ${quote(column.name)} in ${where} ${fault}`);
    }
  }
}
