import { openGraph } from "./graph/graph.js";
import type { Graph } from "./graph/types.js";
import type { Options } from "./options.js";
import { blobSource } from "./source/blob.js";
import { HttpSource } from "./source/http.js";

export type { DType, Indexes, Tensor } from "./dtype.js";
export { GformatError, type ErrorCode } from "./error.js";
export type * from "./graph/types.js";
export type { Build, Partition } from "./header/model.js";
export type { Options } from "./options.js";

export interface UrlOptions extends Options {
  /** Passed to every `fetch`: headers, credentials, a signal. */
  request?: RequestInit;
  /** Reads fail once the server has sent nothing for this long. The default is 30,000; `Infinity` waits for ever. */
  timeoutMs?: number;
}

/** Opens a `Blob` or a `File`, or several parts of a graph, and checks the structure. Reads preambles and headers. */
export function openBlob(blob: Blob | readonly Blob[], options: Options = {}): Promise<Graph> {
  const openers = [blob].flat().map((part) => () => blobSource(part));
  return openGraph(openers, options);
}

/** Opens a file, or several parts, on a server that honours `Range`. Makes two requests for each. */
export function openUrl(url: string | URL | readonly (string | URL)[], options: UrlOptions = {}): Promise<Graph> {
  const openers = [url].flat().map((part) => () => new HttpSource(part, options.request, options.timeoutMs));
  return openGraph(openers, options);
}
