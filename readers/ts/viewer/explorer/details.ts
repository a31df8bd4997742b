import type { Column, Graph } from "../../src/index.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import { describeDirection, isUndirected, labelOf, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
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

function edgeTable(graph: Graph, { direction, degree, page }: Row, visit: (node: GraphNode) => void): HTMLElement {
  const { layout, relation, way, neighborType: type } = direction;
  type Listed = Edge & { node: LabeledNode };
  const valuesOf = (title: string, column: Column): TableColumn<Listed> => ({
    title: fileText(title),
    cell: ({ partition, position }) => cell(column, partition, position),
  });
  const columns: TableColumn<Listed>[] = [
    {
      title: isUndirected(relation) ? "Neighbour" : NEIGHBOR_TITLES[way],
      cell: ({ node }) => button(fileText(node.label), () => visit(node), "link"),
    },
  ];
  if (layout.weights) columns.push(valuesOf("weight", layout.weights));
  for (const [name, column] of layout.data) columns.push(valuesOf(name, column));
  if (layout.edgeIds) columns.push({ ...valuesOf("Edge id", layout.edgeIds), numeric: true });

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
  const links = h("p", { class: "legend" });
  const lists = rows.map((row, i) => {
    const summary = h("summary", {}, ...titleOf(row));
    const list = h("details", { class: "edges" }, summary);
    const { absentPartitions, degree } = row;
    if (absentPartitions.length > 0) {
      const what = degree === 0n ? "Any that it has lie" : "More may lie";
      list.append(note(`${what} in ${partitionList(absentPartitions)}, which no open file holds.`));
    }
    const fill = () => degree > 0n && list.append(edgeTable(graph, row, visit));
    if (i < UNFOLDED_TABLES) {
      list.open = true;
      fill();
      links.append(button(h("span", {}, ...titleOf(row)), () => jumpTo(summary), "link"));
    } else {
      list.addEventListener("toggle", fill, { once: true });
    }
    return list;
  });
  if (rows.length > UNFOLDED_TABLES) {
    const rest = lists[UNFOLDED_TABLES]!.querySelector("summary")!;
    links.append(button(`and ${rows.length - UNFOLDED_TABLES} more`, () => jumpTo(rest), "link"));
  }
  return { links, lists };
}

function jumpTo(element: HTMLElement): void {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "start" });
}
