import { graphOf } from "./graph/graph.js";
import type { Graph } from "./graph/types.js";
import type { Options } from "./options.js";
import { blobSource } from "./source/blob.js";
import { HttpSource } from "./source/http.js";
import { Container } from "./storage/container.js";

export type { DType, Indexes, Tensor } from "./dtype.js";
export { GformatError, type ErrorCode } from "./error.js";
export type { Column, Graph, Integer, Layout, NodeType, Relation } from "./graph/types.js";
export type { Partition } from "./header/model.js";
export type { Options } from "./options.js";

export interface UrlOptions extends Options {
  /** Passed to every `fetch`: headers, credentials, a signal. */
  request?: RequestInit;
}

/** Opens a `Blob` or a `File`, and checks its structure. Reads only the preamble and the header. */
export async function openBlob(blob: Blob, options: Options = {}): Promise<Graph> {
  return graphOf(await Container.open(blobSource(blob), options));
}

/** Opens a file on a server that honours `Range`, and checks its structure. Makes two requests. */
export async function openUrl(url: string | URL, options: UrlOptions = {}): Promise<Graph> {
  return graphOf(await Container.open(new HttpSource(url, options.request), options));
}
