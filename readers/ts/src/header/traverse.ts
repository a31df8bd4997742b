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

export function describeType(type: NodeType): string {
  return `the node type ${quote(type.name)}`;
}

export function describeIds(type: NodeType): string {
  return `the ids of ${describeType(type)}`;
}

export function describeRelation(relation: Relation): string {
  return `the relation ${quote(relation.name)}`;
}

/** Takes G4 for granted. */
export function placeLayout(header: Header, relation: Relation, layout: Layout): PlacedLayout {
  const [src, dst] = [header.nodeTypes[relation.srcType]!, header.nodeTypes[relation.dstType]!];
  const [rowType, neighborType] = layout.kind === "csc" ? [dst, src] : [src, dst];
  return {
    layout,
    relation,
    rowType,
    neighborType,
    where: `the ${layout.kind} layout of ${describeRelation(relation)}`,
  };
}

export function allLayouts(header: Header): PlacedLayout[] {
  return header.relations.flatMap((relation) =>
    [relation.csc, relation.csr].flatMap((layout) => (layout ? [placeLayout(header, relation, layout)] : [])),
  );
}

export function knownIdMaps(header: Header): PlacedIdMap[] {
  return header.nodeTypes.flatMap((type) =>
    type.ids && hasKnownKind(type.ids) ? [{ ids: type.ids, type, where: describeIds(type) }] : [],
  );
}

/** The data columns of each node type and each layout. */
export function dataGroups(header: Header): { data: Column[]; where: string }[] {
  return [
    ...header.nodeTypes.map((type) => ({ data: type.data, where: describeType(type) })),
    ...allLayouts(header).map(({ layout, where }) => ({ data: layout.data, where })),
  ];
}
