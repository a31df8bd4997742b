import type { Graph, Relation } from "../../src/index.js";
import { directionsOf, isUndirected, unstoredDirections, type Direction, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
import { count, counted, relationNames } from "../format.js";
import { typeName } from "../panels/schema.js";
import { button, chooser, fileText, note, panel, responsive, searchForm, Slot } from "../widgets.js";
import { edgeLists, nodeData } from "./details.js";
import { draw } from "./drawing.js";
import { readNeighborhood, type Neighborhood } from "./neighborhood.js";
import { scanCost } from "./rows.js";
import { firstNode, search } from "./search.js";
import { Trail } from "./trail.js";

/** Scans are on from the start where all of them together read no more indexes than this. */
const CHEAP_SCAN = 2n ** 18n;

/** The panel that finds a node, draws it among its neighbours, and moves from node to node. */
export class Explorer {
  readonly element: HTMLElement;
  private readonly stored: Direction[];
  private readonly unstored: Direction[];
  private readonly scan = h("input", { type: "checkbox" });
  private readonly among = h("input", { type: "checkbox" });
  /** The relations to draw: all, or the one that was chosen. */
  private relations: readonly Relation[];
  private readonly trail: Trail;
  private readonly back = button("Back", () => history.back());
  private readonly answer = new Slot("span");
  private readonly view = new Slot();

  /** `closing` fires when the page turns to another graph. With `readsAreDear`, each row costs a large block. */
  constructor(
    private readonly graph: Graph,
    closing: AbortSignal,
    readsAreDear: boolean,
  ) {
    this.trail = new Trail(closing, () => this.showMoved());
    this.relations = graph.relations;
    // The second layout of an undirected relation would only list each edge again.
    this.stored = directionsOf(graph).filter(
      ({ relation, way }) => !(isUndirected(relation) && relation.csc && way === "outgoing"),
    );
    this.unstored = unstoredDirections(this.stored);
    this.back.disabled = true;
    this.answer.element.role = "status";
    const form = searchForm("Node id", (typed) => this.answer.show((signal) => this.find(typed, signal)));
    const controls = h("div", { class: "controls" }, form, this.back, this.relationChooser());
    if (this.unstored.length > 0) controls.append(this.scanSwitch());
    this.among.checked = !readsAreDear;
    this.among.addEventListener("change", () => this.showCurrent());
    if (readsAreDear) controls.append(h("label", {}, this.among, " Edges among neighbours"));
    controls.append(this.answer.element);
    this.element = panel("Neighbourhood", controls, this.view.element);
    this.element.classList.add("wide");

    this.view.show(async (signal) => {
      const node = await firstNode(graph, this.stored);
      if (!node) return note("The graph has no nodes.");
      signal.throwIfAborted();
      closing.throwIfAborted();
      this.trail.add(node);
      return this.render(node, signal);
    });
  }

  visit(node: GraphNode): void {
    this.trail.add(node);
    this.showMoved();
  }

  /** The focus goes to the node's heading, since what had the focus is usually gone. */
  private showMoved(): void {
    this.answer.show(() => Promise.resolve(""));
    this.showCurrent(() => {
      const heading = this.view.element.querySelector("h3");
      heading?.focus({ preventScroll: true });
      const { top } = this.view.element.getBoundingClientRect();
      if (top < 0 || top > innerHeight / 2) this.element.scrollIntoView({ block: "start" });
    });
  }

  private showCurrent(onShown?: () => void): void {
    const node = this.trail.current;
    this.back.disabled = !this.trail.canGoBack;
    if (node) this.view.show((signal) => this.render(node, signal), onShown);
  }

  private async find(typed: string, signal: AbortSignal): Promise<Node | string> {
    const { nodes, mayBeElsewhere } = await search(this.graph, typed);
    signal.throwIfAborted();
    const [first, ...others] = nodes;
    if (!first && mayBeElsewhere) return "No open file has this id. Another part of the graph may have it.";
    if (!first) return "No node has this id.";
    this.trail.add(first);
    this.showCurrent();
    const answer = h("span", {}, "Found in ", fileText(first.type.name), others.length > 0 ? ". Also in:" : ".");
    for (const node of others) {
      const link = button(fileText(node.type.name), () => this.visit(node), "link");
      answer.append(" ", link);
    }
    return answer;
  }

  private relationChooser(): HTMLElement | undefined {
    const { relations } = this.graph;
    if (relations.length < 2) return undefined;
    return chooser("Relation", ["All relations", ...relationNames(relations).values()], (index) => {
      this.relations = index === 0 ? relations : [relations[index - 1]!];
      this.showCurrent();
    });
  }

  private scanSwitch(): HTMLElement {
    const cost = this.unstored.reduce((sum, { layout }) => sum + scanCost(layout), 0n);
    this.scan.checked = cost <= CHEAP_SCAN;
    this.scan.addEventListener("change", () => this.showCurrent());
    return h("label", {}, this.scan, " Both directions");
  }

  private async render(node: GraphNode, signal: AbortSignal): Promise<HTMLElement> {
    const { graph } = this;
    const chosen = new Set(this.relations);
    const directions = this.stored.filter(({ relation }) => chosen.has(relation));
    const unstored = this.unstored.filter(({ relation, rowType }) => chosen.has(relation) && rowType === node.type);
    const remarks = [];
    if (this.scan.checked) directions.push(...unstored);
    else if (unstored.length > 0) remarks.push(remarkOnUnstored(unstored));
    const neighborhood = await readNeighborhood(graph, node, directions, this.among.checked, signal);
    const isFiltered = this.relations.length < graph.relations.length;
    remarks.unshift(...remarksOn(neighborhood, isFiltered));

    const visit = (next: GraphNode) => this.visit(next);
    const drawing = responsive((width) => draw(graph, neighborhood, width, visit));
    const picture = h("div", {}, drawing);
    if (graph.nodeTypes.length > 1) {
      const types = new Set(neighborhood.nodes.map(({ type }) => type));
      picture.append(h("p", { class: "legend" }, ...Array.from(types, (type) => typeName(graph, type))));
    }
    picture.append(note(remarks.join(" ")));

    const { partition } = node.type.locate(node.number);
    const { links, lists } = edgeLists(graph, neighborhood.rows, visit);
    const data = neighborhood.isRetired ? note("This node was deleted. It has no id, edges or data.") : nodeData(node);
    return h(
      "div",
      { class: "neighborhood" },
      h("h3", { tabindex: -1 }, fileText(neighborhood.center.label)),
      note(typeName(graph, node.type), `, number ${count(node.number)}, in partition ${count(partition)}`),
      links,
      h("div", { class: "beside" }, picture, data && h("div", { class: "data" }, data)),
      h("div", { class: "beside" }, ...lists),
    );
  }
}

function remarkOnUnstored(directions: Direction[]): string {
  const ways = [...new Set(directions.map(({ way }) => way))].join(" or ");
  const edges = directions.reduce((sum, { relation }) => sum + relation.numEdges, 0n);
  return `Some ${ways} edges may be left out. “Both directions” reads all ${counted(edges, "edge")} to find them.`;
}

/** Says what the drawing leaves out. */
function remarksOn({ rows, linksAreComplete, skippedRows }: Neighborhood, isFiltered: boolean): string[] {
  const degree = rows.reduce((sum, row) => sum + row.degree, 0n);
  const drawn = rows.reduce((sum, row) => sum + row.drawn.length, 0);
  const hasAbsentRows = rows.some(({ absentPartitions }) => absentPartitions.length > 0);
  const remarks = [];
  const scope = hasAbsentRows ? " in the open files" : "";
  if (drawn < degree) remarks.push(`Drawn is a sample of ${drawn} of its ${counted(degree, "edge")}${scope}.`);
  if (hasAbsentRows) remarks.push("A part that is not open may hold more of its edges.");
  else if (degree === 0n) remarks.push(isFiltered ? "It has no edges in this relation." : "No edges were found.");
  if (isFiltered) remarks.push("A filter is on: choose “All relations” to see the others.");
  if (skippedRows > 0) remarks.push("Too many relations to read at once: choose one to see the others.");
  if (!linksAreComplete) remarks.push("Some edges between the neighbours may be left out.");
  return remarks;
}
