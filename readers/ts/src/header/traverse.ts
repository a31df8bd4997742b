import { quote } from "../quote.js";
import {
  hasKnownKind,
  type Column,
  type Header,
  type IdMap,
  type Layout,
  type NodeType,
  type Relation,
} from "./model.js";

/** A layout in its relation. `where` names it in messages. */
export interface PlacedLayout {
  layout: Layout;
  relation: Relation;
  /** The type whose bounds the layout follows. */
  rowType: NodeType;
  /** The type that `indices` refers to. */
  neighborType: NodeType;
  where: string;
}

/** An id map of a known kind. */
export interface PlacedIdMap {
  ids: IdMap;
  type: NodeType;
  where: string;
}

/** The node types, and then the graphs of a collection, for which the same rules on columns and ids hold. */
export function allTypes({ nodeTypes, collection }: Header): NodeType[] {
  return collection ? [...nodeTypes, collection.graphs] : nodeTypes;
}

/** One of `allTypes`, without making that list. */
export function typeAt({ nodeTypes, collection }: Header, number: number): NodeType {
  return nodeTypes[number] ?? collection!.graphs;
}

export function describeType(type: NodeType): string {
  return type.isGraphs ? "the collection's graphs" : `the node type ${quote(type.name)}`;
}

export function describeIds(type: NodeType): string {
  return `the ids of ${describeType(type)}`;
}

export function describeRelation(relation: Relation): string {
  return `the relation ${quote(relation.name)}`;
}

/** The layouts that a relation has: one or two, or none in a file that breaks G5. */
export function layoutsOf({ csc, csr }: Relation): Layout[] {
  return [csc, csr].filter((layout) => layout !== undefined);
}

/** Needs a header that has passed G4. */
export function placeLayout(header: Header, relation: Relation, layout: Layout): PlacedLayout {
  const src = header.nodeTypes[relation.srcType]!;
  const dst = header.nodeTypes[relation.dstType]!;
  const where = `the ${layout.kind} layout of ${describeRelation(relation)}`;
  if (layout.kind === "csc") return { layout, relation, rowType: dst, neighborType: src, where };
  return { layout, relation, rowType: src, neighborType: dst, where };
}

export function allLayouts(header: Header): PlacedLayout[] {
  return header.relations.flatMap((relation) =>
    layoutsOf(relation).map((layout) => placeLayout(header, relation, layout)),
  );
}

export function knownIdMaps(header: Header): PlacedIdMap[] {
  const maps: PlacedIdMap[] = [];
  for (const type of allTypes(header)) {
    if (type.ids && hasKnownKind(type.ids)) maps.push({ ids: type.ids, type, where: describeIds(type) });
  }
  return maps;
}

/** The data columns of each node type and each layout. */
export function dataGroups(header: Header): { data: Column[]; where: string }[] {
  return [
    ...allTypes(header).map((type) => ({ data: type.data, where: describeType(type) })),
    ...allLayouts(header).map(({ layout, where }) => ({ data: layout.data, where })),
  ];
}
