import type { Column } from "../../src/index.js";
import { escapeControls } from "../../src/quote.js";
import { h } from "../dom.js";
import { button, Slot } from "../widgets.js";
import { FIRST_LIMITS, readShown, reasonToSkip, type Limits } from "./values.js";

/** "More" shows this many times as much. */
const GROWTH = 16;
/** A browser takes seconds to lay out more than this. */
const MAX_CHARACTERS = 2 ** 17;

/** Keeps the line breaks and tabs of a text, and escapes the other controls. */
function withLines(text: string): string {
  return text.replace(/(?:(?!\r\n)[^\n\t])+/g, (line) => escapeControls(line)).replaceAll("\r\n", "\n");
}

/** Lets the browser save the whole of a text, of bytes or of a list. */
async function save(column: Column, partition: number, row: bigint): Promise<void> {
  const whole = { text: 2 ** 26, bytes: 0, items: 2 ** 26 };
  const isBytes = column.kind === "Bytes";
  const content = isBytes
    ? ((await column.readValues(partition, row, row + 1n))[0] as Uint8Array<ArrayBuffer>)
    : (await readShown(column, partition, row, whole)).text;
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: isBytes ? "value.bin" : "value.txt" }).click();
  URL.revokeObjectURL(href);
}

/** One row of a column. It is read when it is made, and a long one only as far as it is shown. */
export function cell(column: Column, partition: number, row: bigint): HTMLElement {
  const reason = reasonToSkip(column, partition);
  if (reason) return h("span", { class: "note" }, reason);
  const slot = new Slot("span");
  const saving = new Slot("span");

  async function render(limits: Limits): Promise<HTMLElement> {
    const { text, isCut, isMissing } = await readShown(column, partition, row, limits);
    const value = h("bdi", { class: isMissing ? "value note" : "value" }, withLines(text));
    if (limits !== FIRST_LIMITS) value.tabIndex = 0;
    const result = h("span", {}, value);
    if (!isCut) return result;
    const more = { text: limits.text * GROWTH, bytes: limits.bytes * GROWTH, items: limits.items * GROWTH };
    const focus = () => slot.element.querySelector<HTMLElement>(".value")?.focus();
    const showMore = () => slot.show(() => render(more), focus);
    const saveAll = () => saving.show(() => save(column, partition, row).then(() => ""));
    if (text.length <= MAX_CHARACTERS) result.append(" ", button("More", showMore, "link"));
    result.append(" ", button("Save", saveAll, "link"), saving.element);
    return result;
  }

  slot.show(() => render(FIRST_LIMITS));
  return slot.element;
}
