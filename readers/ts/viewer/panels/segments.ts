import { hierarchy, treemap, type HierarchyRectangularNode } from "d3-hierarchy";
import { h } from "../dom.js";
import { byteSize, count, relationNames, visible } from "../format.js";
import type { Opened } from "../opening.js";
import { table, type TableColumn } from "../tables.js";
import { colorClass, fileText, panel, responsive } from "../widgets.js";
import { usageOf, type Usage } from "./segment-usage.js";

/** The whole map, a column, or one of its segments. */
interface Tile {
  usage?: Usage;
  size?: number;
  children?: Tile[];
}

const HEIGHT = 300;
const FIRST_ROWS = 8;
/** Tiles below this share of the map would be specks, so their columns are drawn in one piece or not at all. */
const LEAST_SHARE = 1 / 2000;

function nameOf({ owner, name }: Usage): string {
  return owner ? `${owner}: ${name}` : name;
}

function tileOf(usage: Usage, total: number): Tile {
  const { size, segmentSizes } = usage;
  const isDivided = segmentSizes.length > 1 && size / segmentSizes.length >= total * LEAST_SHARE;
  if (!isDivided) return { usage, size };
  return { usage, children: segmentSizes.map((size) => ({ size })) };
}

function place(element: HTMLElement, { x0, y0, x1, y1 }: HierarchyRectangularNode<Tile>): HTMLElement {
  Object.assign(element.style, { left: `${x0}px`, top: `${y0}px`, width: `${x1 - x0}px`, height: `${y1 - y0}px` });
  return element;
}

function drawMap(usages: Usage[], colorOf: (usage: Usage) => string, width: number): HTMLElement {
  const total = usages.reduce((sum, usage) => sum + usage.size, 0);
  const children = usages.filter(({ size }) => size >= total * LEAST_SHARE).map((usage) => tileOf(usage, total));
  const root = hierarchy<Tile>({ children }).sum((tile) => tile.size ?? 0);
  const layOut = treemap<Tile>().size([width, HEIGHT]).round(true);

  const map = h("div", {
    class: "map",
    role: "img",
    "aria-label": "The segments by size. The table below lists them.",
  });
  map.style.height = `${HEIGHT}px`;
  for (const column of layOut(root).children ?? []) {
    const usage = column.data.usage!;
    for (const segment of column.leaves()) map.append(place(h("div", { class: `segment ${colorOf(usage)}` }), segment));
    const title = visible(`${nameOf(usage)},  ${byteSize(usage.size)}`);
    const frame = h("div", { class: "column", title });
    const hasRoom = column.x1 - column.x0 > 56 && column.y1 - column.y0 > 54;
    const lines = [usage.owner, usage.name, byteSize(usage.size)].filter(Boolean);
    if (hasRoom) frame.append(...lines.map((line) => h("span", {}, fileText(line))));
    map.append(place(frame, column));
  }
  return map;
}

/** A map of the segments, in which area is size, and a table of the same. The header alone tells. */
export function segmentsPanel({ parts, graph }: Opened): HTMLElement {
  const usages = usageOf(parts, [...relationNames(graph.relations).values()]);
  const colors = new Map([["", "color-none"]]);
  for (const { owner } of usages) {
    if (!colors.has(owner)) colors.set(owner, colorClass(colors.size - 1));
  }
  const colorOf = (usage: Usage) => colors.get(usage.owner)!;
  const map = responsive((width) => drawMap(usages, colorOf, width));
  const columns: TableColumn<Usage>[] = [
    { title: "Array", cell: (usage) => h("span", { class: `swatch ${colorOf(usage)}` }, fileText(nameOf(usage))) },
    { title: "Segments", cell: (usage) => count(usage.segmentSizes.length), numeric: true },
    { title: "Size", cell: (usage) => byteSize(usage.size), numeric: true },
  ];
  if (usages.some((usage) => usage.compressed)) {
    columns.push({ title: "Unpacked", cell: (usage) => byteSize(usage.plainSize), numeric: true });
  }
  const list = table(usages, columns, FIRST_ROWS);
  const section = panel("Segments", map, list);
  section.classList.add("tall");
  return section;
}
