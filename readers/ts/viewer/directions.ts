import type { Graph, Layout, NodeType, Relation } from "../src/index.js";
import { relationNames } from "./format.js";

export interface GraphNode {
  type: NodeType;
  number: bigint;
}

/** A stored layout, in the words of the page. */
export interface Direction {
  relation: Relation;
  relationName: string;
  layout: Layout;
  /** Whether a row lists the edges that come in to its node, or those that go out. */
  way: "incoming" | "outgoing";
  rowType: NodeType;
  neighborType: NodeType;
}

export function directionsOf(graph: Graph): Direction[] {
  const directions: Direction[] = [];
  for (const [relation, relationName] of relationNames(graph.relations)) {
    const { src, dst, csc, csr } = relation;
    if (csc) directions.push({ relation, relationName, layout: csc, way: "incoming", rowType: dst, neighborType: src });
    if (csr) directions.push({ relation, relationName, layout: csr, way: "outgoing", rowType: src, neighborType: dst });
  }
  return directions;
}

export function describeDirection({ relationName, way }: Direction): string {
  return `${relationName}, ${way}`;
}

/** Whether the relation was made symmetric, so that either layout tells all. */
export function isUndirected({ mirrored, src, dst }: Relation): boolean {
  return mirrored && src === dst;
}

/** The original id of a node, or its number after a `#` where the id cannot be had. */
export async function labelOf({ type, number }: GraphNode, graph: Graph): Promise<string> {
  if (await type.isRetired(number)) return `#${number}, retired`;
  const isStored = type.idKind === "Kept" || graph.present[type.locate(number).partition];
  if (!type.idKind || !isStored) return `#${number}`;
  return String(await type.id(number));
}
