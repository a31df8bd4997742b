import type { Graph } from "../../src/index.js";
import { describeDirection, directionsOf, labelOf, type Direction, type GraphNode } from "../directions.js";
import { h } from "../dom.js";
import { compact, count, counted } from "../format.js";
import { button, chooser, fileText, later, note, panel, Slot } from "../widgets.js";
import { barChart, type Bar } from "./bars.js";
import { DegreeCensus } from "./degree-census.js";

function barOf(nodes: number, bin: number): Bar {
  const lowest = bin === 0 ? 0n : 2n ** BigInt(bin - 1);
  const highest = 2n ** BigInt(bin) - 1n;
  const degrees = lowest === highest ? count(lowest) : `${count(lowest)} to ${count(highest)}`;
  const label = compact(Number(lowest)) + (lowest === highest ? "" : "+");
  return { label, value: nodes, description: `Degree ${degrees}: ${counted(nodes, "node")}` };
}

/** A histogram of the degrees, from a sample at first where the nodes are many, and the nodes of the highest. */
export function degreesPanel(graph: Graph, visit: (node: GraphNode) => void): HTMLElement | undefined {
  const directions = directionsOf(graph);
  if (directions.length === 0) return undefined;
  const view = new Slot();

  function hubList({ rowType }: Direction, census: DegreeCensus): HTMLElement | undefined {
    if (census.hubs.length === 0) return undefined;
    const list = h("p", { class: "hubs" }, census.counted < census.total ? "Highest in the sample:" : "Highest:");
    for (const { node: number, degree } of census.hubs) {
      const node = { type: rowType, number };
      const label = later(async () => fileText(await labelOf(node, graph)));
      const link = button(label, () => visit(node), "link");
      list.append(" ", h("span", {}, link, ` (${count(degree)})`));
    }
    return list;
  }

  function result(direction: Direction, census: DegreeCensus): HTMLElement {
    const { relation, rowType } = direction;
    if (census.total === 0n) return note("No open file holds any of these nodes.");
    const meanDegree = Number(relation.numEdges) / Number(rowType.numNodes);
    const mean = `The mean in the whole graph is ${count(meanDegree)}.`;
    const retired = rowType.numRetired > 0n ? note("Retired nodes count as nodes of degree 0.") : undefined;
    const chart = barChart("Nodes by degree", census.bins.map(barOf), "log");
    const view = h("div", {}, chart, hubList(direction, census), retired);
    if (census.counted === census.total) {
      view.append(note(`Nodes by degree, of all ${count(census.total)} in the open files. ${mean}`));
    } else {
      view.append(note(`Nodes by degree, in a sample of ${count(census.counted)} of ${count(census.total)}. ${mean}`));
      view.append(note("The sample takes runs of nodes, so it is skewed where their numbers follow their degrees."));
      view.append(button("Count all", () => showAll(direction)));
    }
    return view;
  }

  function showQuick(direction: Direction): void {
    view.show(async () => {
      const census = new DegreeCensus(direction.layout, graph.present);
      if (census.isSmall) await census.countAll();
      else await census.sample();
      return result(direction, census);
    });
  }

  function showAll(direction: Direction): void {
    const bar = h("progress", { "aria-label": "Counting degrees" });
    const stop = button("Stop", () => showQuick(direction));
    view.element.replaceChildren(h("div", { class: "controls" }, stop, bar));
    stop.focus();
    view.show(async (signal) => {
      const census = new DegreeCensus(direction.layout, graph.present);
      await census.countAll(() => {
        signal.throwIfAborted();
        bar.value = Number(census.counted) / Number(census.total);
      });
      return result(direction, census);
    });
  }

  showQuick(directions[0]!);
  const choice = chooser("Degrees in", directions.map(describeDirection), (index) => showQuick(directions[index]!));
  return panel("Degrees", choice, view.element);
}
