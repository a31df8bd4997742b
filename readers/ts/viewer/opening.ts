import { graphOf } from "../src/graph/graph.js";
import type { Graph } from "../src/index.js";
import { Parts } from "../src/parts/parts.js";
import { blobSource } from "../src/source/blob.js";
import { HttpSource } from "../src/source/http.js";
import type { Bytes, Source } from "../src/source/source.js";
import { Cache } from "../src/storage/cache.js";
import { Notice } from "./messages.js";

/** The files of one graph, each on disk or at a URL. */
export type Origin = (File | string)[];

/** Counts the bytes that were read, and fires `change`. */
export class Meter extends EventTarget {
  bytes = 0;

  add(bytes: number): void {
    this.bytes += bytes;
    this.dispatchEvent(new Event("change"));
  }
}

export interface Opened {
  origin: Origin;
  graph: Graph;
  /** The files behind the graph, for what the public interface does not tell: how they are laid out. */
  parts: Parts;
  meter: Meter;
  /** Fires when the page turns to another graph. */
  signal: AbortSignal;
}

/** The most that the page loads at once: a header, a list of labels, or the ids of a part. */
const MAX_BYTES = 2 ** 28;
const LARGE_BLOCK = 2 ** 19;
const PAGE_SIZE = 4096;
const CACHE_SIZE = 4 * 2 ** 20;

function absoluteUrl(text: string): string {
  const url = URL.canParse(text, location.href) && new URL(text, location.href);
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Notice("Give a URL that starts with http:// or https://. For a file on this computer, use Choose files.");
  }
  return url.href;
}

/** The name of a file. Of a URL that is the end of the path alone, since the rest may hold a secret. */
export function nameOf(file: File | string): string {
  if (typeof file !== "string") return file.name;
  const { pathname, host } = new URL(file);
  const name = pathname.split("/").at(-1) || host;
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export function sourceOf(file: File | string, signal?: AbortSignal): Source {
  if (typeof file === "string") return new HttpSource(file, { signal });
  return blobSource(file);
}

/** Counts what is read. A view makes hundreds of tiny reads, so those within one page of the file share a request. */
function paged(source: Source, meter: Meter, signal: AbortSignal): Source {
  const pages = new Cache<Bytes>(CACHE_SIZE);
  async function fetchBytes(offset: number, length: number): Promise<Bytes> {
    const bytes = await source.read(offset, length);
    meter.add(bytes.length);
    return bytes;
  }
  return {
    get size() {
      return source.size;
    },
    get version() {
      return source.version;
    },
    async read(offset, length) {
      signal.throwIfAborted();
      const within = offset % PAGE_SIZE;
      if (within + length > PAGE_SIZE) return fetchBytes(offset, length);
      const start = offset - within;
      const page = await pages.load(`${start}`, () => fetchBytes(start, PAGE_SIZE));
      return page.slice(within, within + length);
    },
    close: () => source.close(),
  };
}

/** Whether each scattered row costs a large block to verify, as in huge arrays and the files of release 0.2.0. */
export function hasDearReads({ settings, files }: Parts): boolean {
  const segments = files.flatMap(({ header }) => Array.from(header.segments.entries(), ([, segment]) => segment));
  const hasLargeBlocks = segments.some(({ blockSize, plainSize }) => blockSize >= LARGE_BLOCK && plainSize > blockSize);
  return settings.verify && hasLargeBlocks;
}

/** Reads the preambles and headers. Once `signal` fires, every read fails, which ends all work on the graph. */
export async function open(given: Origin, verify: boolean, signal: AbortSignal): Promise<Opened> {
  const origin = given.map((file) => (typeof file === "string" ? absoluteUrl(file) : file));
  const meter = new Meter();
  const openers = origin.map((file) => () => paged(sourceOf(file, signal), meter, signal));
  const parts = await Parts.open(openers, { maxBytes: MAX_BYTES, verify }, origin.map(nameOf));
  return { origin, graph: graphOf(parts), parts, meter, signal };
}
