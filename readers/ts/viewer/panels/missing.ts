// What the graph has, and the open files lack. The headers alone tell.
import type { Column, Graph } from "../../src/index.js";
import { directionsOf } from "../directions.js";
import { count, counted, partitionList } from "../format.js";
import { fileText, note } from "../widgets.js";

const MAX_NAMED = 12;

function names(all: Iterable<string>): HTMLElement {
  const list = [...all];
  const rest = list.length > MAX_NAMED ? ` and ${count(list.length - MAX_NAMED)} more` : "";
  return fileText(list.slice(0, MAX_NAMED).join(", ") + rest);
}

/** By tag, the columns that lack rows of a partition that is open. */
function missingColumns(graph: Graph): Map<string, Set<string>> {
  const open = [...graph.present.keys()].filter((p) => graph.present[p]);
  const owners: [string, ReadonlyMap<string, Column>][] = graph.nodeTypes.map(({ name, data }) => [name, data]);
  if (graph.collection) owners.push(["graphs", graph.collection.graphs.data]);
  for (const { relationName, layout } of directionsOf(graph)) owners.push([relationName, layout.data]);
  const byTag = new Map<string, Set<string>>();
  for (const [owner, data] of owners) {
    for (const [name, column] of data) {
      if (!column.tag || open.every((p) => column.has(p))) continue;
      byTag.set(column.tag, (byTag.get(column.tag) ?? new Set<string>()).add(`${owner}: ${name}`));
    }
  }
  return byTag;
}

export function notesOnMissing(graph: Graph): HTMLElement[] {
  const notes = [];
  const absent = [...graph.present.keys()].filter((p) => !graph.present[p]);
  if (absent.length > 0) {
    const share = `${count(graph.present.length - absent.length)} of ${counted(graph.present.length, "partition")}`;
    const advice = `Open it together with the parts that hold ${partitionList(absent)} to see all.`;
    notes.push(note(`This is a part of the graph, with ${share}. The totals are those of the whole. ${advice}`));
  }
  for (const [tag, columns] of missingColumns(graph)) {
    notes.push(note("The side file with the tag “", fileText(tag), "” is not open. It holds ", names(columns), "."));
  }
  const { absentBlobs } = graph;
  if (absentBlobs.length > 0) notes.push(note("These blobs lie in a file that is not open: ", names(absentBlobs), "."));
  return notes;
}
