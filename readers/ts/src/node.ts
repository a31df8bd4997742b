import { openGraph } from "./graph/graph.js";
import type { Graph } from "./graph/types.js";
import type { Options } from "./options.js";
import { fileSource, listParts } from "./source/file.js";

export * from "./index.js";

/** Parts beyond this many are opened for each read, so that any number fits the system's limit. */
const MAX_DESCRIPTORS = 128;

/** Opens a file on disk, or several parts of a graph, and checks the structure. Reads preambles and headers. */
export function openFile(path: string | URL | readonly (string | URL)[], options: Options = {}): Promise<Graph> {
  const openers = [path].flat().map((part, i) => () => fileSource(part, i < MAX_DESCRIPTORS));
  return openGraph(openers, options);
}

/** Opens all `.gf` files of a folder, in the order of their names, as the parts of one graph. */
export async function openFolder(folder: string | URL, options: Options = {}): Promise<Graph> {
  return openFile(await listParts(folder), options);
}
