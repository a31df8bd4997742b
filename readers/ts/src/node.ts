import { graphOf } from "./graph/graph.js";
import type { Graph } from "./graph/types.js";
import type { Options } from "./options.js";
import { fileSource } from "./source/file.js";
import { Container } from "./storage/container.js";

export * from "./index.js";

/** Opens a file on disk, and checks its structure. Reads only the preamble and the header. */
export async function openFile(path: string | URL, options: Options = {}): Promise<Graph> {
  return graphOf(await Container.open(await fileSource(path), options));
}
