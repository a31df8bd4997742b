import { scaleBand, scaleLinear, scaleSymlog } from "d3-scale";
import { h, svg } from "../dom.js";
import { compact } from "../format.js";
import { moveByArrows, responsive } from "../widgets.js";

export interface Bar {
  /** Under the bar, where there is room. */
  label: string;
  value: number;
  /** Shown under the chart when the bar is pointed at or has the focus. */
  description: string;
  faint?: boolean;
}

const HEIGHT = 200;
const MARGIN = { top: 10, right: 12, bottom: 24, left: 44 };
const LABEL_WIDTH = 44;
const MAX_BAR_STEP = 96;

function axisScale(highest: number, kind: "linear" | "log") {
  const range = [HEIGHT - MARGIN.bottom, MARGIN.top];
  if (kind === "linear") {
    const scale = scaleLinear([0, highest], range).nice(4);
    return { scale, ticks: scale.ticks(4).filter(Number.isInteger) };
  }
  const ticks = [0];
  const step = highest > 1e8 ? 1000 : 10;
  for (let tick = 1; tick <= highest; tick *= step) ticks.push(tick);
  return { scale: scaleSymlog([0, highest], range), ticks };
}

export function barChart(title: string, bars: Bar[], kind: "linear" | "log"): HTMLElement {
  const readout = h("p", { class: "readout", "aria-hidden": "true" });
  const figure = responsive((width) => {
    const chart = svg("svg", { width, height: HEIGHT, role: "group", "aria-label": title, class: "chart" });
    const { scale: y, ticks } = axisScale(Math.max(1, ...bars.map((bar) => bar.value)), kind);
    for (const tick of ticks) {
      chart.append(
        svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
        svg("text", { x: MARGIN.left - 6, y: y(tick) + 4, "text-anchor": "end" }, compact(tick)),
      );
    }

    const right = Math.min(width - MARGIN.right, MARGIN.left + bars.length * MAX_BAR_STEP);
    const x = scaleBand(bars.keys(), [MARGIN.left, right]).padding(0.15);
    const labelEvery = Math.ceil(LABEL_WIDTH / x.step());
    const marks: SVGElement[] = [];
    for (const [i, { label, value, description, faint }] of bars.entries()) {
      const box = { x: x(i)!, y: y(value), width: x.bandwidth(), height: y(0) - y(value) };
      // The frame has the chart's height, so that a low bar can be pointed at and can show the focus.
      const frame = svg("rect", { ...box, y: MARGIN.top, height: y(0) - MARGIN.top, class: "frame" });
      const bar = svg("rect", { ...box, class: faint ? "faint" : "" });
      const mark = svg("g", { role: "img", class: "bar" }, svg("title", {}, description), bar, frame);
      const readOut = () => {
        for (const other of marks) other.classList.toggle("current", other === mark);
        readout.replaceChildren(description);
      };
      for (const event of ["focus", "pointermove"]) mark.addEventListener(event, readOut);
      marks.push(mark);
      chart.append(mark);
      if (i % labelEvery !== 0) continue;
      chart.append(svg("text", { x: box.x + box.width / 2, y: HEIGHT - 6, "text-anchor": "middle" }, label));
    }
    moveByArrows(marks);
    return chart;
  });
  return h("div", {}, figure, readout);
}
