import type { Column, Graph, NodeType, Relation } from "../../src/index.js";
import { h } from "../dom.js";
import { count, visible } from "../format.js";
import { table } from "../tables.js";
import { colorClass, fileText, note, panel } from "../widgets.js";

const MAX_LISTED = 30;
const ID_KINDS = { Kept: "the node numbers", Integer: "integers", Text: "text", Decimal: "long integers" };

/** What one value of a column stands for. */
function valueType({ dtype, rowShape, timeUnit, hasLabels }: Column): string {
  const shape = rowShape.length > 0 ? `[${rowShape.join(", ")}]` : "";
  if (hasLabels) return `categories${shape}`;
  const stored = `${dtype?.toLowerCase() ?? "unknown type"}${shape}`;
  return timeUnit ? `${stored}, time in ${timeUnit}` : stored;
}

function columnType(column: Column): string {
  const { kind, quantizedBits, isTime } = column;
  if (kind === undefined) return "unknown kind";
  if (kind === "Text" || kind === "Bytes") return kind.toLowerCase();
  if (kind === "List") return `list of ${valueType(column)}`;
  let text = valueType(column);
  if (quantizedBits) text += `, in ${quantizedBits} bits`;
  if (isTime) text += ", declared as the time";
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
  const graphs = graph.collection?.graphs;
  const types = table(graphs ? [...graph.nodeTypes, graphs] : graph.nodeTypes, [
    { title: "Type", cell: (type) => (type === graphs ? "(the graphs)" : typeName(graph, type)) },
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

function relationName(relation: Relation): HTMLElement {
  const { name, reverse } = relation;
  const title = h("span", {}, fileText(name));
  if (reverse === relation) title.append(note("symmetric"));
  else if (reverse) title.append(note("reverse of ", fileText(reverse.name)));
  return title;
}

function edgeColumns({ csc, csr }: Relation): [string, Column][] {
  const { weights, data } = (csc ?? csr)!;
  return weights ? [["weight", weights], ...data] : [...data];
}

export function relationsPanel(graph: Graph): HTMLElement {
  if (graph.relations.length === 0) return panel("Relations", note("The graph has none."));
  const relations = table(graph.relations, [
    { title: "From", cell: ({ src }) => typeName(graph, src) },
    { title: "Relation", cell: relationName },
    { title: "To", cell: ({ dst }) => typeName(graph, dst) },
    { title: "Edges", cell: ({ numEdges }) => count(numEdges), numeric: true },
    { title: "Stored", cell: storedAs },
    { title: "Data", cell: (relation) => columnList(edgeColumns(relation)) },
  ]);
  return panel("Relations", relations);
}

function entryTable(entries: ReadonlyMap<string, string> | undefined, keyTitle: string, valueTitle: string) {
  if (!entries?.size) return [];
  const entryList = table(
    [...entries],
    [
      { title: keyTitle, cell: ([key]) => fileText(key) },
      { title: valueTitle, cell: ([, value]) => fileText(value) },
    ],
  );
  return [entryList];
}

export function metadataPanel(graph: Graph): HTMLElement {
  const section = panel(
    "Metadata",
    ...entryTable(graph.metadata, "Key", "Value"),
    ...entryTable(graph.build?.options, "Built with the option", "Value"),
    ...entryTable(graph.build?.inputs, "Digest of an input", "It gave"),
  );
  section.append(note(`Generation ${count(graph.generation)}.`));
  if (graph.graphId) section.append(note(`Graph id: ${visible(graph.graphId)}`));
  return section;
}
