import { h, type Child } from "./dom.js";
import { visible } from "./format.js";
import { explain } from "./messages.js";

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

export function searchForm(label: string, onSubmit: (typed: string) => void): HTMLElement {
  const input = h("input", { type: "search", "aria-label": label, placeholder: label, required: "" });
  input.autocomplete = "off";
  input.spellcheck = false;
  const form = h("form", { role: "search" }, input, h("button", {}, "Find"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit(input.value);
  });
  return form;
}

/** A drop-down list. `onChoose` gets the index of the chosen name. */
export function chooser(label: string, names: string[], onChoose: (index: number) => void): HTMLSelectElement {
  const select = h("select", { "aria-label": label });
  for (const name of names) select.append(h("option", {}, visible(name, 100)));
  select.addEventListener("change", () => onChoose(select.selectedIndex));
  return select;
}

/** Makes some marks one stop of the Tab key. The arrow keys, Home and End move among them. */
export function moveByArrows(marks: SVGElement[]): void {
  for (const [i, mark] of marks.entries()) {
    mark.tabIndex = i === 0 ? 0 : -1;
    mark.addEventListener("keydown", (event) => {
      // With Alt, the arrows go back and forward in the browser.
      if (event.altKey || event.metaKey) return;
      const targets: Record<string, number> = {
        ArrowRight: i + 1,
        ArrowDown: i + 1,
        ArrowLeft: i - 1,
        ArrowUp: i - 1,
        Home: 0,
        End: -1,
      };
      const target = targets[event.key];
      if (target === undefined) return;
      event.preventDefault();
      const next = marks.at(target % marks.length)!;
      mark.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    });
  }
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
