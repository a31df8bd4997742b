import type { Relation } from "../src/index.js";
import { escapeControls } from "../src/quote.js";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const MAX_PARTITIONS_NAMED = 12;
const LIST = new Intl.ListFormat("en-GB");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

/** Text from a file, cut to a length, and with escapes for what a browser would hide or obey. */
export function visible(text: string, maxLength = 1000): string {
  if (text.length <= maxLength) return escapeControls(text);
  const start = text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, "");
  return `${escapeControls(start)}…`;
}

export function count(value: number | bigint): string {
  return value.toLocaleString("en", { maximumFractionDigits: 2 });
}

/** Such as `12K`, for an axis. */
export function compact(value: number): string {
  return COMPACT.format(value);
}

export function counted(value: number | bigint, noun: string): string {
  return Number(value) === 1 ? `1 ${noun}` : `${count(value)} ${noun}s`;
}

/** Such as `partitions 0, 2 and 5`. Of many it names the first. */
export function partitionList(partitions: readonly number[]): string {
  const shown = partitions.slice(0, MAX_PARTITIONS_NAMED).map(String);
  if (partitions.length > shown.length) shown.push(`${count(partitions.length - shown.length)} more`);
  return `${partitions.length === 1 ? "partition" : "partitions"} ${LIST.format(shown)}`;
}

export function byteSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const unit = Math.min(Math.floor(Math.log2(bytes) / 10), BYTE_UNITS.length - 1);
  return `${(bytes / 1024 ** unit).toFixed(1)} ${BYTE_UNITS[unit]}`;
}

/** A relation's name, with its ends where the name alone could mean several. */
export function relationNames(relations: readonly Relation[]): Map<Relation, string> {
  const uses = new Map<string, number>();
  for (const { name } of relations) uses.set(name, (uses.get(name) ?? 0) + 1);
  const names = new Map<Relation, string>();
  for (const relation of relations) {
    const { src, name, dst } = relation;
    names.set(relation, uses.get(name) === 1 ? name : `${name} (${src.name} → ${dst.name})`);
  }
  return names;
}
