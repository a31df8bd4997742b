import type { Collection, Graph } from "../../src/index.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";
import { isUndirected, labelOf, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { typeName } from "../panels/schema.js";
import { pagedTable, type TableColumn } from "../tables.js";
import { button, fileText, note, panel, responsive, searchForm, Slot } from "../widgets.js";
import { cell } from "./cell.js";
import { edgeColumns, foldedTables, nodeData, nodeLink } from "./details.js";
import { draw } from "./drawing.js";
import type { LabeledNode } from "./neighborhood.js";
import { findIn } from "./search.js";
import { readRun, readSmallGraph, type EdgeRun, type GraphEdge, type NodeRun } from "./small-graph.js";

const MAX_DRAWN_NODES = 64;
const MAX_DRAWN_EDGES = 512;

type Visit = (node: GraphNode) => void;

/** The panel that shows one graph of a collection. `visit` is called with a node that is chosen there. */
export function graphPanel(graph: Graph, collection: Collection, visit: Visit): HTMLElement {
  const { graphs } = collection;
  if (graphs.numNodes === 0n) return panel("Graph", note("The collection has no graphs."));
  const view = new Slot();
  const answer = new Slot("span");
  answer.element.role = "status";
  // Unlike `disabled`, `aria-disabled` lets a button keep the focus.
  const previous = button("Previous graph", () => turnTo(current - 1n));
  const next = button("Next graph", () => turnTo(current + 1n));
  let current = 0n;

  function turnTo(number: bigint): void {
    if (number < 0n || number >= graphs.numNodes) return;
    current = number;
    previous.ariaDisabled = `${number === 0n}`;
    next.ariaDisabled = `${number === graphs.numNodes - 1n}`;
    answer.element.replaceChildren();
    view.show(() => render(graph, collection, number, visit));
  }

  const form = searchForm("Graph id", (typed) => {
    answer.show(async (signal) => {
      const number = await findIn(graphs, typed);
      signal.throwIfAborted();
      if (number === undefined) return "No graph has this id.";
      turnTo(number);
      return "";
    });
  });
  const { bounds } = graphs;
  turnTo(bounds.find((start, p) => graph.present[p] && start < bounds[p + 1]!) ?? 0n);
  const section = panel("Graph", h("div", { class: "controls" }, form, previous, next, answer.element), view.element);
  section.classList.add("wide");
  return section;
}

function total(runs: { count: bigint }[]): bigint {
  return runs.reduce((sum, run) => sum + run.count, 0n);
}

async function render(graph: Graph, collection: Collection, number: bigint, visit: Visit): Promise<HTMLElement> {
  const { nodes, edges } = await readSmallGraph(graph, collection, number);
  const own = { type: collection.graphs, number };
  const { partition } = own.type.locate(number);
  const sizes = `${counted(total(nodes), "node")} and ${counted(total(edges), "edge")}`;
  const data = nodeData(own);
  const tables = [
    ...nodes.map((run) => ({
      title: [typeName(graph, run.type), `: ${counted(run.count, "node")}`],
      make: () => nodeTable(run, visit),
    })),
    ...edges.map((run) => ({
      title: [fileText(run.direction.relationName), `: ${counted(run.count, "edge")}`],
      make: () => edgeTable(run, visit),
    })),
  ];
  return h(
    "div",
    { class: "small-graph" },
    h("h3", {}, fileText(await labelOf(own, graph))),
    note(`Graph number ${count(number)}, in partition ${count(partition)}, with ${sizes}`),
    h("div", { class: "beside" }, await picture(graph, nodes, edges, visit), data && h("div", { class: "data" }, data)),
    h("div", { class: "beside" }, ...foldedTables(tables)),
  );
}

async function picture(graph: Graph, nodeRuns: NodeRun[], edgeRuns: EdgeRun[], visit: Visit) {
  if (nodeRuns.length === 0) return undefined;
  if (total(nodeRuns) > MAX_DRAWN_NODES || total(edgeRuns) > MAX_DRAWN_EDGES) {
    return note(`Only a graph of up to ${MAX_DRAWN_NODES} nodes and ${MAX_DRAWN_EDGES} edges is drawn.`);
  }
  const nodes = await mapConcurrently(nodeRuns, (run) => readRun(run.count, run.nodeAt));
  const links = await mapConcurrently(edgeRuns, async (run) => {
    const directed = !isUndirected(run.direction.relation);
    return (await readRun(run.count, run.edgeAt)).map(({ source, target }) => ({ source, target, directed }));
  });
  return responsive((width) => draw(graph, { nodes: nodes.flat(), links: links.flat() }, width, visit));
}

function nodeTable({ type, count, nodeAt }: NodeRun, visit: Visit): HTMLElement {
  const columns: TableColumn<LabeledNode>[] = [{ title: "Node", cell: (node) => nodeLink(node, visit) }];
  for (const [name, column] of type.data) {
    columns.push({
      title: fileText(name),
      cell({ number }) {
        const { partition, row } = type.locate(number);
        return cell(column, partition, row);
      },
    });
  }
  return pagedTable(count, columns, (first, limit) => readRun(count, nodeAt, first, limit));
}

function edgeTable({ direction, count, edgeAt }: EdgeRun, visit: Visit): HTMLElement {
  const columns: TableColumn<GraphEdge>[] = [
    { title: "From", cell: ({ source }) => nodeLink(source, visit) },
    { title: "To", cell: ({ target }) => nodeLink(target, visit) },
    ...edgeColumns(direction.layout),
  ];
  return pagedTable(count, columns, (first, limit) => readRun(count, edgeAt, first, limit));
}
