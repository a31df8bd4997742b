import { h, type Child } from "./dom.js";
import { count, visible } from "./format.js";
import { explain } from "./messages.js";

const PAGE_ROWS = 50;
const COLORS = 6;

/** The class that gives an element one of the colours of the style sheet. */
export function colorClass(index: number): string {
  return `color-${index % COLORS}`;
}

/** Text from a file, kept apart so that its direction of writing does not reorder what is around it. */
export function fileText(text: string): HTMLElement {
  return h("bdi", {}, visible(text));
}

export function note(...children: Child[]): HTMLElement {
  return h("p", { class: "note" }, ...children);
}

export function panel(title: string, ...children: Child[]): HTMLElement {
  return h("section", { "aria-label": title }, h("h2", {}, title), ...children);
}

export function button(label: Child, onClick: () => void, className = ""): HTMLButtonElement {
  const element = h("button", { type: "button", class: className }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** A drop-down list. `onChoose` gets the index of the chosen name. */
export function chooser(label: string, names: string[], onChoose: (index: number) => void): HTMLSelectElement {
  const select = h("select", { "aria-label": label });
  for (const name of names) select.append(h("option", {}, visible(name, 100)));
  select.addEventListener("change", () => onChoose(select.selectedIndex));
  return select;
}

export interface TableColumn<T> {
  title: Child;
  cell: (item: T) => Child;
  numeric?: boolean;
}

/** A table that makes its rows a page at a time. */
export function table<T>(items: readonly T[], columns: TableColumn<T>[], firstRows = PAGE_ROWS): HTMLElement {
  const align = (column: TableColumn<T>) => ({ class: column.numeric ? "number" : "" });
  const titles = columns.map((column) => h("th", { scope: "col", ...align(column) }, column.title));
  const body = h("tbody", {});
  const more = button("", () => addRows(PAGE_ROWS));

  function addRows(rows: number): void {
    const shown = body.rows.length;
    for (const item of items.slice(shown, shown + rows)) {
      body.append(h("tr", {}, ...columns.map((column) => h("td", align(column), column.cell(item)))));
    }
    const left = items.length - body.rows.length;
    more.textContent = `Show more (${count(left)} left)`;
    more.hidden = left === 0;
  }

  addRows(firstRows);
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, ...titles)), body), more);
}

/** Draws when the element gets its width, and again when that changes, so that text keeps its size. */
export function responsive(draw: (width: number) => Element): HTMLElement {
  const element = h("div", { class: "figure", "aria-busy": "true" });
  let drawnWidth = 0;
  const observer = new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    // Changing the height inside the observer's own call would be reported as a loop.
    requestAnimationFrame(() => {
      element.replaceChildren(draw(width));
      element.ariaBusy = "false";
    });
  });
  observer.observe(element);
  return element;
}

/** A place that shows the result of the latest work given to it, or why that failed. */
export class Slot {
  readonly element: HTMLElement;
  private latest: AbortController | undefined;

  constructor(tag: "div" | "span" = "div") {
    this.element = h(tag, {});
  }

  /** The signal fires when newer work takes over. `onShown` is called once the result is in the page. */
  show(work: (signal: AbortSignal) => Promise<Node | string>, onShown?: () => void): void {
    this.latest?.abort();
    this.latest = new AbortController();
    const { signal } = this.latest;
    this.element.ariaBusy = "true";
    void work(signal)
      .catch((error: unknown) => h("span", { class: "failure", role: "alert" }, explain(error)))
      .then((result) => {
        if (signal.aborted) return;
        this.element.replaceChildren(result);
        this.element.ariaBusy = "false";
        onShown?.();
      });
  }
}

/** Text that arrives later. If it fails, the rest of the page stays. */
export function later(work: () => Promise<Node | string>): HTMLElement {
  const slot = new Slot("span");
  slot.show(work);
  return slot.element;
}
