import { locate, nodesIn } from "../header/bounds.js";
import { describeIds, describeType } from "../header/traverse.js";
import { joinData } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { exactInteger, integerIn } from "./arguments.js";
import { columnOf, gatherTensor } from "./column.js";
import { IdLookup } from "./id-map.js";
import type { Integer, NodeColumn, NodeType } from "./types.js";

const ID_KINDS = ["Integer", "Text", "Decimal"] as const;

export function nodeTypeOf(parts: Parts, number: number): NodeType {
  const type = parts.header.nodeTypes[number]!;
  const lookup = type.ids && new IdLookup(parts, number);
  const checked = (node: Integer) => integerIn(node, 0n, type.numNodes, "the node");
  const place = (node: Integer) => {
    const [partition, row] = locate(type, checked(node));
    return { partition, row };
  };
  const data = new Map<string, NodeColumn>();
  for (const [name, column] of joinData(parts, (header) => header.nodeTypes[number]!.data, describeType(type))) {
    data.set(name, {
      ...columnOf(column, (p) => nodesIn(type, p)),
      gather: async (nodes) => gatherTensor(column, Array.from(nodes, place)),
    });
  }
  let bounds: bigint[] | undefined;

  return {
    name: type.name,
    numNodes: type.numNodes,
    get bounds() {
      return (bounds ??= [...type.bounds]);
    },
    idKind: type.ids ? ID_KINDS[type.ids.kind] : "Kept",
    data,
    locate: place,
    async id(node) {
      return lookup ? lookup.id(checked(node)) : checked(node);
    },
    async find(id) {
      const wanted = typeof id === "string" ? id : exactInteger(id, "the id");
      if (lookup) return lookup.find(wanted);
      if (typeof wanted === "string") throw new TypeError(`${describeIds(type)} are integers`);
      return wanted >= 0n && wanted < type.numNodes ? wanted : undefined;
    },
  };
}
