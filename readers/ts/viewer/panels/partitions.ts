import type { Graph } from "../../src/index.js";
import { describeDirection, directionsOf } from "../directions.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { chooser, note, panel } from "../widgets.js";
import { barChart, type Bar } from "./bars.js";

/** Something that each partition has a number of. */
interface Measure {
  name: string;
  noun: "edge" | "node";
  sizes: () => bigint[];
}

const MAX_BARS = 128;

/** An edge that two layouts hold counts once, at its destination. */
function edgesOfAllRelations(graph: Graph): bigint[] {
  const sizes = graph.present.map(() => 0n);
  for (const { csc, csr } of graph.relations) {
    for (const [p, { numEdges }] of (csc ?? csr)!.partitions.entries()) sizes[p]! += numEdges;
  }
  return sizes;
}

function measuresOf(graph: Graph): Measure[] {
  const edges = directionsOf(graph).map<Measure>((direction) => ({
    name: `Edges: ${describeDirection(direction)}`,
    noun: "edge",
    sizes: () => direction.layout.partitions.map((partition) => partition.numEdges),
  }));
  const nodes = graph.nodeTypes.map<Measure>((type) => ({
    name: `Nodes: ${type.name}`,
    noun: "node",
    sizes: () => type.bounds.slice(1).map((bound, p) => bound - type.bounds[p]!),
  }));
  if (graph.relations.length < 2) return [...edges, ...nodes];
  return [{ name: "Edges: all relations", noun: "edge", sizes: () => edgesOfAllRelations(graph) }, ...edges, ...nodes];
}

function largest(sizes: bigint[]): bigint {
  return sizes.reduce((most, size) => (size > most ? size : most));
}

function balance(graph: Graph, { name, noun, sizes: listSizes }: Measure): HTMLElement {
  const sizes = listSizes();
  const perBar = Math.ceil(sizes.length / MAX_BARS);
  const bars: Bar[] = [];
  for (let first = 0; first < sizes.length; first += perBar) {
    const group = sizes.slice(first, first + perBar);
    const size = largest(group);
    bars.push({
      label: `${first}`,
      value: Number(size),
      description: `Partition ${first + group.indexOf(size)}: ${counted(size, noun)}`,
      faint: !graph.present.slice(first, first + perBar).includes(true),
    });
  }

  const most = largest(sizes);
  const mean = sizes.reduce((total, size) => total + Number(size), 0) / sizes.length;
  const sentences = [];
  if (most === 0n) sentences.push(`No partition has any ${noun}s.`);
  else if (sizes.length === 1) sentences.push(`The only partition has ${counted(most, noun)}.`);
  else sentences.push(`The largest has ${counted(most, noun)}, ${count(Number(most) / mean)} times the mean.`);
  if (perBar > 1) sentences.push(`A bar shows the largest of ${perBar} partitions.`);
  if (graph.present.includes(false)) sentences.push("Faint ones lie in other parts.");
  return h("div", {}, barChart(name, bars, "linear"), note(sentences.join(" ")));
}

/** How evenly the edges and nodes are spread. The header alone tells. */
export function partitionsPanel(graph: Graph): HTMLElement {
  const measures = measuresOf(graph);
  const view = h("div", {}, balance(graph, measures[0]!));
  const names = measures.map((measure) => measure.name);
  const choice = chooser("Count", names, (index) => view.replaceChildren(balance(graph, measures[index]!)));
  return panel("Partitions", choice, view);
}
