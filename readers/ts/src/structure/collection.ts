import { refuse } from "../error.js";
import { nodesIn } from "../header/bounds.js";
import { NONE, type Header } from "../header/model.js";
import { allTypes } from "../header/traverse.js";

/** Checks G24. */
export function checkCollectionOutline(header: Header): void {
  const { collection, nodeTypes, present } = header;
  if (!collection) return;
  if (collection.starts.length !== nodeTypes.length) {
    refuse("G24", "the collection does not have starts for each node type");
  }
  for (const type of allTypes(header)) {
    if (type.retired !== NONE) refuse("G24", "a collection has retired nodes or graphs");
    for (const p of present.keys()) {
      if (nodesIn(type, p) > 0n && nodesIn(collection.graphs, p) === 0n) {
        refuse("G24", `partition ${p} has nodes, but no graph`);
      }
    }
  }
}
