import { locate, nodesIn } from "../header/bounds.js";
import type * as model from "../header/model.js";
import { describeIds, describeType } from "../header/traverse.js";
import type { Container } from "../storage/container.js";
import { exactInteger, integerIn } from "./arguments.js";
import { dataOf } from "./column.js";
import { IdLookup } from "./id-map.js";
import type { Integer, NodeType } from "./types.js";

export function nodeTypeOf(file: Container, type: model.NodeType): NodeType {
  const lookup = type.ids && new IdLookup(file, type, type.ids);
  const checked = (node: Integer) => integerIn(node, 0n, type.numNodes, "the node");
  let bounds: bigint[] | undefined;

  return {
    name: type.name,
    numNodes: type.numNodes,
    get bounds() {
      return (bounds ??= [...type.bounds]);
    },
    data: dataOf(file, type.data, (p) => nodesIn(type, p), describeType(type)),
    locate(node) {
      const [partition, row] = locate(type, checked(node));
      return { partition, row };
    },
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
