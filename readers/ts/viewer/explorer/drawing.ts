import { forceCollide, forceLink, forceManyBody, forceSimulation, type SimulationNodeDatum } from "d3-force";
import type { Graph } from "../../src/index.js";
import { svg } from "../dom.js";
import { visible } from "../format.js";
import { colorClass, moveByArrows } from "../widgets.js";
import type { LabeledNode, Link } from "./neighborhood.js";

/** A node among its neighbours or, without a centre, a whole small graph. */
interface Picture {
  center?: LabeledNode;
  nodes: LabeledNode[];
  links: Link[];
}

interface Point extends SimulationNodeDatum {
  x: number;
  y: number;
}

const RADIUS = 7;
const CENTER_RADIUS = 11;
/** No two nodes come closer than twice this, which leaves room for their labels. */
const CLEARANCE = 34;
const LABEL_LENGTH = 12;
const STEPS = 250;

function clamp(value: number, limit: number): number {
  return Math.max(-limit, Math.min(limit, value));
}

/** Places the nodes around the origin. The layout is computed at once, so nothing moves under the pointer. */
function layOut({ center, nodes, links }: Picture, width: number, height: number): Map<LabeledNode, Point> {
  const points = nodes.map(() => ({ x: NaN, y: NaN }));
  const pointOf = new Map(nodes.map((node, i) => [node, points[i]!]));
  if (center) Object.assign(pointOf.get(center)!, { fx: 0, fy: 0 });
  const springs = links
    .filter(({ source, target }) => source !== target)
    .map(({ source, target }) => ({
      source: pointOf.get(source)!,
      target: pointOf.get(target)!,
      isSpoke: source === center || target === center,
    }));
  const reach = Math.min(width, height) * 0.3;
  const strength = center ? 0.05 : 0.5;
  const pull = forceLink(springs)
    .distance(({ isSpoke }) => (isSpoke ? reach : 2 * CLEARANCE))
    .strength(({ isSpoke }) => (isSpoke ? 0.2 : strength));
  const simulation = forceSimulation(points)
    .force("links", pull)
    .force("spread", forceManyBody().strength(-90))
    .force("room", forceCollide(CLEARANCE).iterations(3))
    .stop();
  for (let step = 0; step < STEPS; step++) {
    simulation.tick();
    for (const point of points) {
      point.x = clamp(point.x, width / 2 - CLEARANCE - RADIUS);
      point.y = clamp(point.y, height / 2 - CLEARANCE + RADIUS);
    }
  }
  return pointOf;
}

function drawLink(
  { source, target, directed }: Link,
  center: LabeledNode | undefined,
  pointOf: Map<LabeledNode, Point>,
) {
  const from = pointOf.get(source)!;
  const to = pointOf.get(target)!;
  if (source === target) return svg("circle", { class: "link spoke", cx: from.x, cy: from.y - 18, r: 12 });
  // The line stops short of the target, so that its arrowhead is not hidden.
  const gap = (target === center ? CENTER_RADIUS : RADIUS) + 3;
  const share = 1 - gap / Math.max(Math.hypot(to.x - from.x, to.y - from.y), gap);
  const line = svg("line", { class: "link", x1: from.x, y1: from.y });
  line.setAttribute("x2", `${from.x + (to.x - from.x) * share}`);
  line.setAttribute("y2", `${from.y + (to.y - from.y) * share}`);
  if (!center || source === center || target === center) line.classList.add("spoke");
  if (directed) line.setAttribute("marker-end", "url(#arrow)");
  return line;
}

function drawNode(graph: Graph, node: LabeledNode, { x, y }: Point, radius: number): SVGGElement {
  const color = colorClass(graph.nodeTypes.indexOf(node.type));
  return svg(
    "g",
    { class: `node ${color}`, transform: `translate(${x} ${y})` },
    svg("title", {}, visible(`${node.type.name} ${node.label}`)),
    svg("circle", { class: "halo", r: radius + 8 }),
    svg("circle", { r: radius }),
    svg("text", { y: radius + 13, "text-anchor": "middle" }, visible(node.label, LABEL_LENGTH)),
  );
}

/** Makes the neighbours one stop of the Tab key. The arrow keys go round them, and Enter or Space chooses. */
function makeOperable(marks: SVGGElement[], choose: (index: number) => void): void {
  moveByArrows(marks);
  for (const [i, mark] of marks.entries()) {
    mark.setAttribute("role", "button");
    mark.addEventListener("click", () => choose(i));
    mark.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(i);
    });
  }
}

export function draw(graph: Graph, picture: Picture, width: number, visit: (node: LabeledNode) => void) {
  const { center, nodes, links } = picture;
  // A narrow drawing grows downwards, to keep the area that its nodes need.
  const height = Math.ceil(Math.max(Math.min(440, width), (nodes.length * 6 * CLEARANCE ** 2) / width));
  const pointOf = layOut(picture, width, height);
  const angle = (node: LabeledNode) => Math.atan2(pointOf.get(node)!.y, pointOf.get(node)!.x);
  const neighbors = nodes.filter((node) => node !== center).sort((a, b) => angle(a) - angle(b));
  const marks = neighbors.map((node) => drawNode(graph, node, pointOf.get(node)!, RADIUS));
  makeOperable(marks, (index) => visit(neighbors[index]!));

  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" };
  const viewBox = `${-width / 2} ${-height / 2} ${width} ${height}`;
  const label = center ? "The node and its neighbours" : "The graph";
  return svg(
    "svg",
    { class: "drawing", width, height, viewBox, role: "group", "aria-label": label },
    svg("marker", arrow, svg("path", { d: "M0 1L8 4L0 7z" })),
    ...links.map((link) => drawLink(link, center, pointOf)),
    center && drawNode(graph, center, pointOf.get(center)!, CENTER_RADIUS),
    ...marks,
  );
}
