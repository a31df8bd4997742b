import { nodesIn } from "../header/bounds.js";
import { refuseStarts } from "../invariants/collection.js";
import { joinColumn } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { nodeTypeOf } from "./node-type.js";
import type { Collection, NodeType } from "./types.js";

/** Takes parts that have a collection, and their node types. */
export function collectionOf(parts: Parts, nodeTypes: readonly NodeType[]): Collection {
  const graphs = nodeTypeOf(parts, nodeTypes.length);
  return {
    graphs,
    async nodesOf(graph, nodeType = nodeTypes[0]!) {
      const t = nodeTypes.indexOf(nodeType);
      const type = parts.header.nodeTypes[t];
      if (!type) throw new RangeError("the node type is not one of this graph");
      const { partition: p, row } = graphs.locate(graph);
      const starts = joinColumn(parts, (header) => header.collection!.starts[t], "the graphs' starts")!;
      const [start = 0n, end = 0n] = (await starts.values(p, [row, row + 2n])) as BigInt64Array;
      if (start < 0n || end < start || end > nodesIn(type, p)) refuseStarts(type, p);
      return { start: type.bounds[p]! + start, end: type.bounds[p]! + end };
    },
  };
}
