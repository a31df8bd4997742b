import type { Graph, Layout, NodeType, Relation } from "../src/index.js";
import { relationNames } from "./format.js";

export interface GraphNode {
  type: NodeType;
  number: bigint;
}

/** One way to follow a relation, in the words of the page. */
export interface Direction {
  relation: Relation;
  relationName: string;
  layout: Layout;
  /** Whether a row lists the edges that come in to its node, or those that go out. */
  way: "incoming" | "outgoing";
  rowType: NodeType;
  neighborType: NodeType;
  /** False where `layout` is that of the opposite direction, so that only a scan of it finds a node's edges. */
  isStored: boolean;
}

/** The stored layouts. Those of the largest relation come first, since it tells the most about the graph. */
export function directionsOf(graph: Graph): Direction[] {
  const directions: Direction[] = [];
  for (const [relation, relationName] of relationNames(graph.relations)) {
    const { src, dst, csc, csr } = relation;
    const shared = { relation, relationName, isStored: true };
    if (csc) directions.push({ ...shared, layout: csc, way: "incoming", rowType: dst, neighborType: src });
    if (csr) directions.push({ ...shared, layout: csr, way: "outgoing", rowType: src, neighborType: dst });
  }
  return directions.sort((a, b) => Number(b.relation.numEdges - a.relation.numEdges));
}

/** The opposites of the stored directions, for the directed relations that have only one layout. */
export function unstoredDirections(stored: Direction[]): Direction[] {
  const lone = stored.filter(({ relation }) => !isUndirected(relation) && !(relation.csc && relation.csr));
  return lone.map((direction) => ({
    ...direction,
    way: direction.way === "incoming" ? "outgoing" : "incoming",
    rowType: direction.neighborType,
    neighborType: direction.rowType,
    isStored: false,
  }));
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
