import type { Column, Graph, NodeType, Relation } from "../../src/index.js";
import { h } from "../dom.js";
import { count, visible } from "../format.js";
import { colorClass, fileText, note, panel, table } from "../widgets.js";

const MAX_LISTED = 30;
const ID_KINDS = { Kept: "the node numbers", Integer: "integers", Text: "text", Decimal: "long integers" };

function columnType({ dtype, rowShape, timeUnit, quantizedBits }: Column): string {
  let text = dtype?.toLowerCase() ?? "unknown type";
  if (rowShape.length > 0) text += `[${rowShape.join(", ")}]`;
  if (quantizedBits) text += `, in ${quantizedBits} bits`;
  if (timeUnit) text += `, time in ${timeUnit}`;
  return text;
}

function columnList(columns: [string, Column][]): HTMLElement {
  const list = h("ul", {});
  for (const [name, column] of columns.slice(0, MAX_LISTED)) {
    list.append(h("li", {}, fileText(name), " ", h("span", { class: "note" }, columnType(column))));
  }
  if (columns.length > MAX_LISTED) list.append(h("li", {}, `and ${count(columns.length - MAX_LISTED)} more`));
  return list;
}

/** The name of a node type, after the colour that its nodes are drawn in. */
export function typeName(graph: Graph, type: NodeType): HTMLElement {
  return h("span", { class: `swatch ${colorClass(graph.nodeTypes.indexOf(type))}` }, fileText(type.name));
}

function nodeCount({ numNodes, numRetired }: NodeType): string {
  if (numRetired === 0n) return count(numNodes);
  return `${count(numNodes)}, of which ${count(numRetired)} retired`;
}

export function nodeTypesPanel(graph: Graph): HTMLElement {
  const types = table(graph.nodeTypes, [
    { title: "Type", cell: (type) => typeName(graph, type) },
    { title: "Nodes", cell: nodeCount, numeric: true },
    { title: "Ids", cell: (type) => (type.idKind ? ID_KINDS[type.idKind] : "of an unknown kind") },
    { title: "Data", cell: (type) => columnList([...type.data]) },
  ]);
  return panel("Node types", types);
}

function storedAs({ csc, csr, mirrored }: Relation): string {
  const facts = [];
  if (csc) facts.push("CSC");
  if (csr) facts.push("CSR");
  if (mirrored) facts.push("mirrored");
  return facts.join(", ");
}

function edgeColumns({ csc, csr }: Relation): [string, Column][] {
  const { weights, data } = (csc ?? csr)!;
  return weights ? [["weight", weights], ...data] : [...data];
}

export function relationsPanel(graph: Graph): HTMLElement {
  if (graph.relations.length === 0) return panel("Relations", note("The graph has none."));
  const relations = table(graph.relations, [
    { title: "From", cell: ({ src }) => typeName(graph, src) },
    { title: "Relation", cell: ({ name }) => fileText(name) },
    { title: "To", cell: ({ dst }) => typeName(graph, dst) },
    { title: "Edges", cell: ({ numEdges }) => count(numEdges), numeric: true },
    { title: "Stored", cell: storedAs },
    { title: "Data", cell: (relation) => columnList(edgeColumns(relation)) },
  ]);
  return panel("Relations", relations);
}

export function metadataPanel(graph: Graph): HTMLElement {
  const section = panel("Metadata");
  if (graph.metadata.size > 0) {
    section.append(
      table(
        [...graph.metadata],
        [
          { title: "Key", cell: ([key]) => fileText(key) },
          { title: "Value", cell: ([, value]) => fileText(value) },
        ],
      ),
    );
  }
  section.append(note(`Generation ${count(graph.generation)}.`));
  if (graph.graphId) section.append(note(`Graph id: ${visible(graph.graphId)}`));
  return section;
}
