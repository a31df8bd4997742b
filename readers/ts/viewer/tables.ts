import { h, type Child } from "./dom.js";
import { count } from "./format.js";
import { button, Slot } from "./widgets.js";

const MORE_ROWS = 50;
const PAGE_ROWS = 20;

export interface TableColumn<T> {
  title: Child;
  cell: (item: T) => Child;
  numeric?: boolean;
}

function alignment<T>({ numeric }: TableColumn<T>) {
  return { class: numeric ? "number" : "" };
}

function head<T>(columns: TableColumn<T>[]): HTMLElement {
  // A page that is replaced keeps its own titles until the next is shown.
  const copy = (title: Child) => (title instanceof Node ? title.cloneNode(true) : title);
  const titles = columns.map((column) => h("th", { scope: "col", ...alignment(column) }, copy(column.title)));
  return h("thead", {}, h("tr", {}, ...titles));
}

function rowsOf<T>(items: readonly T[], columns: TableColumn<T>[]): HTMLElement[] {
  return items.map((item) => h("tr", {}, ...columns.map((column) => h("td", alignment(column), column.cell(item)))));
}

/** A table of items that are at hand. It shows the first, and more on request. */
export function table<T>(items: readonly T[], columns: TableColumn<T>[], firstRows = MORE_ROWS): HTMLElement {
  const body = h("tbody", {});
  const more = button("", () => {
    // The button moves down with the new rows, or goes, so the focus moves to the first of them.
    const first = addRows(MORE_ROWS)!;
    first.tabIndex = -1;
    first.focus();
  });

  function addRows(number: number): HTMLElement | undefined {
    const rows = rowsOf(items.slice(body.rows.length, body.rows.length + number), columns);
    body.append(...rows);
    const left = items.length - body.rows.length;
    more.textContent = `Show more (${count(left)} left)`;
    more.hidden = left === 0;
    return rows[0];
  }

  // The button takes as much room as two rows.
  addRows(items.length <= firstRows + 2 ? items.length : firstRows);
  return h("div", { class: "scroll" }, h("table", {}, head(columns), body), more);
}

/** A table of `total` items, which are read a page at a time. Its controls are above it, so they stay in place. */
export function pagedTable<T>(
  total: bigint,
  columns: TableColumn<T>[],
  read: (first: bigint, count: number) => Promise<T[]>,
): HTMLElement {
  const numPages = Math.ceil(Number(total) / PAGE_ROWS);
  const view = new Slot();
  const input = h("input", { type: "number", min: 1, max: numPages, "aria-label": "Page" });
  // Unlike `disabled`, `aria-disabled` lets a button keep the focus.
  const previous = button("Previous", () => turnTo(page - 1));
  const next = button("Next", () => turnTo(page + 1));
  let page = 1;

  function turnTo(wanted: number): void {
    page = Math.min(Math.max(Math.floor(wanted) || 1, 1), numPages);
    input.value = `${page}`;
    previous.ariaDisabled = `${page === 1}`;
    next.ariaDisabled = `${page === numPages}`;
    const first = BigInt(page - 1) * BigInt(PAGE_ROWS);
    view.show(async () => {
      const body = h("tbody", {}, ...rowsOf(await read(first, PAGE_ROWS), columns));
      return h("div", { class: "scroll" }, h("table", {}, head(columns), body));
    });
  }

  input.addEventListener("change", () => turnTo(input.valueAsNumber));
  turnTo(1);
  const position = h("label", {}, "Page ", input, ` of ${count(numPages)}`);
  const controls = numPages > 1 ? h("div", { class: "controls pager" }, previous, position, next) : undefined;
  return h("div", {}, controls, view.element);
}
