import { refuse } from "../error.js";
import { hasKnownKind, NONE, type Header } from "../header/model.js";
import { isVectorOf, numRetired } from "../header/names.js";
import { describeType } from "../header/traverse.js";

/** Checks G20. */
export function checkRetiredArrays(header: Header): void {
  for (const type of header.nodeTypes) {
    if (type.retired === NONE) continue;
    const where = describeType(type);
    if (!isVectorOf(header, type.retired, "Int64")) {
      refuse("G20", `the retired nodes of ${where} are no Int64 array of one dimension`);
    }
    const count = numRetired(header, type);
    if (count === 0n || count > type.numNodes) {
      refuse("G20", `${where} lists ${count} of ${type.numNodes} nodes as retired`);
    }
    if (type.ids && hasKnownKind(type.ids) && !type.ids.order) {
      refuse("G20", `${where} has retired nodes, but its id map has no order`);
    }
  }
}
