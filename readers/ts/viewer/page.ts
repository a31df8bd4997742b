import type { GraphNode } from "./directions.js";
import { h } from "./dom.js";
import { Explorer } from "./explorer/explorer.js";
import { graphPanel } from "./explorer/graph-panel.js";
import { Notice } from "./messages.js";
import { hasDearReads, open, type Origin, type Opened } from "./opening.js";
import { degreesPanel } from "./panels/degrees.js";
import { partitionsPanel } from "./panels/partitions.js";
import { metadataPanel, nodeTypesPanel, relationsPanel } from "./panels/schema.js";
import { segmentsPanel } from "./panels/segments.js";
import { summaryPanel } from "./panels/summary.js";
import { Slot } from "./widgets.js";

function find<T extends HTMLElement>(selector: string): T {
  return document.querySelector<T>(selector)!;
}

function panels(opened: Opened): HTMLElement {
  const { graph } = opened;
  const explorer = new Explorer(graph, opened.signal, hasDearReads(opened.parts));
  const visit = (node: GraphNode) => explorer.visit(node);
  return h(
    "div",
    { class: "panels" },
    summaryPanel(opened),
    graph.collection && graphPanel(graph, graph.collection, visit),
    explorer.element,
    nodeTypesPanel(graph),
    relationsPanel(graph),
    segmentsPanel(opened),
    partitionsPanel(graph),
    degreesPanel(graph, visit),
    metadataPanel(graph),
  );
}

function droppedFiles(transfer: DataTransfer): File[] {
  if ([...transfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    throw new Notice("That is a folder. Select the .gf files in it, and drop those.");
  }
  return [...transfer.files];
}

/** The files that `gformat view` serves beside the page. */
async function servedFiles(): Promise<Origin> {
  const response = await fetch("files.json").catch(() => undefined);
  if (!response?.ok) throw new Notice("The command “gformat view” has stopped. Run it again.");
  return (await response.json()) as string[];
}

/** Wires up the ways to open a graph. */
export function startPage(): void {
  const view = new Slot();
  view.element.append(find("#welcome"));
  find("main").append(view.element);

  const verify = find<HTMLInputElement>("#verify");

  function show(choose: () => Origin | Promise<Origin>): void {
    view.element.replaceChildren(h("p", { role: "status" }, "Opening…"));
    view.show(async (signal) => {
      const origin = await choose();
      verify.onchange = () => show(() => origin);
      return panels(await open(origin, verify.checked, signal));
    });
  }

  if (location.hash === "#served") show(servedFiles);

  const picker = find<HTMLInputElement>("#files");
  find("#choose").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    const files = [...picker.files!];
    // Otherwise choosing the same file again, after it has changed, would do nothing.
    picker.value = "";
    if (files.length > 0) show(() => files);
  });

  find("#remote").addEventListener("submit", (event) => {
    event.preventDefault();
    // A space separates two URLs only where a scheme follows, since a pasted path may hold one.
    const urls = find<HTMLInputElement>("#url")
      .value.trim()
      .split(/\s+(?=https?:\/\/)/i);
    show(() => urls);
  });

  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    show(() => droppedFiles(event.dataTransfer!));
  });
}
