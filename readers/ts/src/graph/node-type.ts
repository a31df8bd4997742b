import { locate, nodesIn } from "../header/bounds.js";
import { describeIds, describeType, typeAt } from "../header/traverse.js";
import { joinData } from "../parts/joined-column.js";
import type { Parts } from "../parts/parts.js";
import { exactInteger, integerIn } from "./arguments.js";
import { columnOf, gatherTensor } from "./column.js";
import { IdLookup } from "./id-map.js";
import { gatherValues } from "./ragged.js";
import { RetiredNodes } from "./retired-nodes.js";
import type { Integer, NodeColumn, NodeType } from "./types.js";

const ID_KINDS = ["Integer", "Text", "Decimal"] as const;

export function nodeTypeOf(parts: Parts, number: number): NodeType {
  const type = typeAt(parts.header, number);
  const retired = new RetiredNodes(parts.files[0]!, type);
  const lookup = type.ids && new IdLookup(parts, number, retired);
  const checked = (node: Integer) => integerIn(node, 0n, type.numNodes, "the node");
  const place = (node: Integer) => {
    const [partition, row] = locate(type, checked(node));
    return { partition, row };
  };
  const data = new Map<string, NodeColumn>();
  for (const [name, column] of joinData(parts, (header) => typeAt(header, number).data, describeType(type))) {
    data.set(name, {
      ...columnOf(column, (p) => nodesIn(type, p)),
      gather: async (nodes) => gatherTensor(column, Array.from(nodes, place)),
      gatherValues: async (nodes) => gatherValues(column, Array.from(nodes, place)),
    });
  }
  let bounds: bigint[] | undefined;

  return {
    name: type.name,
    numNodes: type.numNodes,
    numRetired: retired.count,
    get bounds() {
      bounds ??= [...type.bounds];
      return bounds;
    },
    idKind: type.ids ? ID_KINDS[type.ids.kind] : "Kept",
    data,
    locate: place,
    async id(node) {
      const exact = checked(node);
      const id = lookup ? await lookup.id(exact) : exact;
      // An id map holds 0 for a retired node, so any other id spares the search.
      const mayBeRetired = !lookup || String(id) === "0";
      if (mayBeRetired && (await retired.has(exact))) {
        throw new RangeError(`the node ${exact} is retired, and has no id`);
      }
      return id;
    },
    isRetired: async (node) => retired.has(checked(node)),
    async find(id) {
      const wanted = typeof id === "string" ? id : exactInteger(id, "the id");
      if (lookup) return lookup.find(wanted);
      if (typeof wanted === "string") throw new TypeError(`${describeIds(type)} are integers`);
      if (wanted < 0n || wanted >= type.numNodes || (await retired.has(wanted))) return undefined;
      return wanted;
    },
  };
}
