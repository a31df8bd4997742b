import { h } from "../dom.js";
import { byteSize, count, counted } from "../format.js";
import { nameOf, type Opened } from "../opening.js";
import { fileText } from "../widgets.js";
import { notesOnMissing } from "./missing.js";
import { validationControls } from "./validation.js";

function sum(values: bigint[]): bigint {
  return values.reduce((total, value) => total + value, 0n);
}

/** The file's name and totals, how much of it has been read, and validation. */
export function summaryPanel(opened: Opened): HTMLElement {
  const { origin, graph, parts, meter } = opened;
  const title = h("h2", {}, fileText(nameOf(origin[0]!)));
  if (origin.length > 1) title.append(` and ${counted(origin.length - 1, "other file")}`);

  const bytesRead = h("span", {}, byteSize(meter.bytes));
  meter.addEventListener("change", () => bytesRead.replaceChildren(byteSize(meter.bytes)));
  const figures = {
    ...(graph.collection && { Graphs: count(graph.collection.graphs.numNodes) }),
    Nodes: count(sum(graph.nodeTypes.map((type) => type.numNodes))),
    Edges: count(sum(graph.relations.map((relation) => relation.numEdges))),
    Partitions: count(graph.present.length),
    Size: byteSize(parts.files.reduce((total, file) => total + file.source.size, 0)),
    "Read to show this": bytesRead,
  };
  const list = h("dl", {});
  for (const [name, value] of Object.entries(figures)) list.append(h("div", {}, h("dt", {}, name), h("dd", {}, value)));

  const section = h("section", { class: "wide summary", "aria-label": "Summary" }, title, list);
  section.append(validationControls(opened), ...notesOnMissing(graph));
  return section;
}
