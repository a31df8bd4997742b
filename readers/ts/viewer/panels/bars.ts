import { scaleBand, scaleLinear, scaleSymlog } from "d3-scale";
import { svg } from "../dom.js";
import { compact } from "../format.js";
import { responsive } from "../widgets.js";

export interface Bar {
  /** Under the bar, where there is room. */
  label: string;
  value: number;
  /** Shown on pointing at the bar, and read out by screen readers. */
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
  return responsive((width) => {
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
    for (const [i, { label, value, description, faint }] of bars.entries()) {
      const box = { x: x(i)!, y: y(value), width: x.bandwidth(), height: y(0) - y(value) };
      chart.append(svg("rect", { ...box, role: "img", class: faint ? "faint" : "" }, svg("title", {}, description)));
      if (i % labelEvery !== 0) continue;
      chart.append(svg("text", { x: box.x + box.width / 2, y: HEIGHT - 6, "text-anchor": "middle" }, label));
    }
    return chart;
  });
}
