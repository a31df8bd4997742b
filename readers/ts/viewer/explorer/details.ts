import type { Column, Tensor } from "../../src/index.js";
import { describeDirection, isUndirected, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { button, fileText, later, note, table, type TableColumn } from "../widgets.js";
import type { Row } from "./neighborhood.js";
import { reasonToSkip, rowText } from "./values.js";

const END_TITLES = { incoming: "From", outgoing: "To" };

function skipped(reason: string | undefined): HTMLElement {
  return h("span", { class: "note" }, reason);
}

/** A table of a node's data. Each value is read when its row is shown. */
export function nodeData({ type, number }: GraphNode): HTMLElement | undefined {
  if (type.data.size === 0) return undefined;
  const { partition } = type.locate(number);
  return table(
    [...type.data],
    [
      { title: "Data", cell: ([name]) => fileText(name) },
      {
        title: "Value",
        cell([, column]) {
          const reason = reasonToSkip(column, partition);
          if (reason) return skipped(reason);
          return later(async () => fileText(await rowText(column, await column.gather([number]), 0)));
        },
      },
    ],
  );
}

function edgeColumn(name: string, column: Column, rows: Tensor | undefined, partition: number): TableColumn<number> {
  return {
    title: fileText(name),
    cell(edge) {
      if (!rows) return skipped(reasonToSkip(column, partition));
      return later(async () => fileText(await rowText(column, rows, edge)));
    },
  };
}

/** The edges of one row, with their weights and data. */
export function edgeList(center: GraphNode, row: Row, visit: (node: GraphNode) => void): HTMLElement {
  const { direction, edges, ends } = row;
  const { layout, relation, relationName, way } = direction;
  const name = isUndirected(relation) ? relationName : describeDirection(direction);
  const list = h("div", { class: "edges" }, h("h4", {}, fileText(name), `: ${counted(edges.degree, "edge")}`));
  if (ends.length === 0) {
    list.append(note("Choose this relation above to see them."));
    return list;
  }
  if (ends.length < edges.degree) list.append(note(`A sample of ${count(ends.length)}, at even steps along the row.`));

  const { partition } = center.type.locate(center.number);
  const link = (edge: number) => button(fileText(ends[edge]!.label), () => visit(ends[edge]!), "link");
  const columns: TableColumn<number>[] = [
    { title: isUndirected(relation) ? "Neighbour" : END_TITLES[way], cell: link },
  ];
  if (layout.weights) columns.push(edgeColumn("weight", layout.weights, edges.weights, partition));
  for (const [name, column] of layout.data) columns.push(edgeColumn(name, column, edges.data.get(name), partition));
  if (edges.edgeIds) columns.push({ title: "Edge id", cell: (edge) => String(edges.edgeIds![edge]), numeric: true });
  list.append(table([...ends.keys()], columns));
  return list;
}
