import type { Column, Graph, Layout } from "../../src/index.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import { describeDirection, isUndirected, labelOf, type GraphNode } from "../directions.js";
import { h, type Child } from "../dom.js";
import { counted, partitionList } from "../format.js";
import { pagedTable, table, type TableColumn } from "../tables.js";
import { button, fileText, note } from "../widgets.js";
import { cell } from "./cell.js";
import type { LabeledNode, Row } from "./neighborhood.js";
import type { Edge } from "./rows.js";

const NEIGHBOR_TITLES = { incoming: "From", outgoing: "To" };
const FIRST_DATA_ROWS = 14;
/** A node may have hundreds of relations. The tables of the others are read when they are unfolded. */
const UNFOLDED_TABLES = 6;

/** A table of a node's data. Each value is read when its row is shown. */
export function nodeData({ type, number }: GraphNode): HTMLElement | undefined {
  if (type.data.size === 0) return undefined;
  const { partition, row } = type.locate(number);
  const columns: TableColumn<[string, Column]>[] = [
    { title: "Data", cell: ([name]) => fileText(name) },
    { title: "Value", cell: ([, column]) => cell(column, partition, row) },
  ];
  return table([...type.data], columns, FIRST_DATA_ROWS);
}

export function nodeLink(node: LabeledNode, visit: (node: GraphNode) => void): HTMLElement {
  return button(fileText(node.label), () => visit(node), "link");
}

/** The columns of a table for the weights, data and ids of some edges. */
export function edgeColumns(layout: Layout): TableColumn<Omit<Edge, "neighbor">>[] {
  const valuesOf = (title: string, column: Column): TableColumn<Omit<Edge, "neighbor">> => ({
    title: fileText(title),
    cell: ({ partition, position }) => cell(column, partition, position),
  });
  const columns = layout.weights ? [valuesOf("weight", layout.weights)] : [];
  for (const [name, column] of layout.data) columns.push(valuesOf(name, column));
  if (layout.edgeIds) columns.push({ ...valuesOf("Edge id", layout.edgeIds), numeric: true });
  return columns;
}

/** Tables under titles. The first few are unfolded, and each other is made when it is. */
export function foldedTables(tables: { title: Child[]; make: () => Node }[]): HTMLElement[] {
  return tables.map(({ title, make }, i) => {
    const list = h("details", { class: "edges" }, h("summary", {}, ...title));
    const fill = () => list.append(make());
    list.open = i < UNFOLDED_TABLES;
    if (list.open) fill();
    else list.addEventListener("toggle", fill, { once: true });
    return list;
  });
}

function edgeTable(graph: Graph, { direction, degree, page }: Row, visit: (node: GraphNode) => void): HTMLElement {
  const { layout, relation, way, neighborType: type } = direction;
  const title = isUndirected(relation) ? "Neighbour" : NEIGHBOR_TITLES[way];
  const columns: TableColumn<Edge & { node: LabeledNode }>[] = [
    { title, cell: ({ node }) => nodeLink(node, visit) },
    ...edgeColumns(layout),
  ];
  return pagedTable(degree, columns, async (first, count) =>
    mapConcurrently(await page(first, count), async (edge) => {
      const node = { type, number: edge.neighbor };
      return { ...edge, node: { ...node, label: await labelOf(node, graph) } };
    }),
  );
}

function titleOf({ direction, degree, absentPartitions }: Row): [HTMLElement, string] {
  const name = fileText(isUndirected(direction.relation) ? direction.relationName : describeDirection(direction));
  if (absentPartitions.length === 0) return [name, `: ${counted(degree, "edge")}`];
  return [name, degree === 0n ? ": not in the open files" : `: at least ${counted(degree, "edge")}`];
}

/** The edges of each row with their weights and data, and links that lead to the first few of those tables. */
export function edgeLists(graph: Graph, rows: Row[], visit: (node: GraphNode) => void) {
  function content(row: Row): Node {
    const { absentPartitions, degree } = row;
    const what = degree === 0n ? "Any that it has lie" : "More may lie";
    const absent = absentPartitions.length > 0 && `${what} in ${partitionList(absentPartitions)}`;
    const remark = absent ? note(`${absent}, which no open file holds.`) : undefined;
    return h("div", {}, remark, degree > 0n ? edgeTable(graph, row, visit) : undefined);
  }
  const lists = foldedTables(rows.map((row) => ({ title: titleOf(row), make: () => content(row) })));
  const linkTo = (label: Child, i: number) => button(label, () => jumpTo(lists[i]!.querySelector("summary")!), "link");
  const links = h("p", { class: "legend" });
  links.append(...rows.slice(0, UNFOLDED_TABLES).map((row, i) => linkTo(h("span", {}, ...titleOf(row)), i)));
  if (rows.length > UNFOLDED_TABLES) links.append(linkTo(`and ${rows.length - UNFOLDED_TABLES} more`, UNFOLDED_TABLES));
  return { links, lists };
}

function jumpTo(element: HTMLElement): void {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "start" });
}
