import type { Column } from "../../src/index.js";
import { describeDirection, isUndirected, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { button, fileText, later, note, table, type TableColumn } from "../widgets.js";
import type { Row } from "./neighborhood.js";
import { reasonToSkip, rowText } from "./values.js";

const END_TITLES = { incoming: "From", outgoing: "To" };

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
          if (reason) return reason;
          return later(async () => {
            const { values } = await column.gather([number]);
            return fileText(await rowText(column, values, 0));
          });
        },
      },
    ],
  );
}

function edgeColumn(name: string, column: Column, { text }: Row): TableColumn<number> {
  return { title: fileText(name), cell: (edge) => later(async () => fileText(await text(column, edge))) };
}

/** The edges of one row, with their weights and data. */
export function edgeList(row: Row, visit: (node: GraphNode) => void): HTMLElement {
  const { direction, degree, ends } = row;
  const { layout, relation, relationName, way } = direction;
  const name = isUndirected(relation) ? relationName : describeDirection(direction);
  const list = h("div", { class: "edges" }, h("h4", {}, fileText(name), `: ${counted(degree, "edge")}`));
  if (ends.length === 0) {
    list.append(note("Choose this relation above to see them."));
    return list;
  }
  if (ends.length < degree) list.append(note(`A sample of ${count(ends.length)}, at even steps.`));

  const link = (edge: number) => button(fileText(ends[edge]!.label), () => visit(ends[edge]!), "link");
  const columns: TableColumn<number>[] = [
    { title: isUndirected(relation) ? "Neighbour" : END_TITLES[way], cell: link },
  ];
  if (layout.weights) columns.push(edgeColumn("weight", layout.weights, row));
  for (const [name, column] of layout.data) columns.push(edgeColumn(name, column, row));
  if (layout.edgeIds) columns.push({ ...edgeColumn("Edge id", layout.edgeIds, row), numeric: true });
  list.append(table([...ends.keys()], columns));
  return list;
}
