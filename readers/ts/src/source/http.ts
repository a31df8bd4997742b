import { GformatError } from "../error.js";
import { quote } from "../quote.js";
import { describeFailure, requestFor } from "./address.js";
import type { Bytes, Source } from "./source.js";
import { Watchdog } from "./watchdog.js";

const DEFAULT_TIMEOUT_MS = 30_000;

function fail(message: string): never {
  throw new GformatError("source", message);
}

/** Quotes a header of a response if it has its usual form. In any other, a server may have echoed the request. */
function quoteHeader(value: string, usual: RegExp): string {
  return usual.test(value) ? quote(value) : "(malformed)";
}

/** Status 416 is in order only where the file ends before the range, and then says where. */
function sizeFromRefusal(headers: Headers, offset: number): number {
  const match = /^bytes \*\/(\d+)$/i.exec(headers.get("content-range") ?? "");
  if (!match || Number(match[1]) > offset) fail("the server refused the range (status 416); the file may have changed");
  return Number(match[1]);
}

function isWebPage(headers: Headers): boolean {
  return /^\s*text\/html/i.test(headers.get("content-type") ?? "");
}

function refuseWebPage(): never {
  fail("the server sent a web page in place of the file; it may ask for a login, or the link may lead to a preview");
}

/** Status 200 is in order only where the range covers the whole file. */
function sizeFromWhole(headers: Headers, offset: number, length: number): number {
  const size = Number(headers.get("content-length") ?? NaN);
  const isCovered = offset === 0 && size <= length;
  if (!isCovered && isWebPage(headers)) refuseWebPage();
  if (!isCovered) fail("the server ignores Range; download the file and open the copy");
  return size;
}

function sizeFromRange(headers: Headers, offset: number, length: number): number {
  const range = headers.get("content-range");
  if (range === null) {
    fail("the response has no Content-Range; across origins, list it in Access-Control-Expose-Headers");
  }
  const match = /^bytes (\d+)-(\d+)\/(\d+)$/i.exec(range);
  const first = Number(match?.[1]);
  const last = Number(match?.[2]);
  const size = Number(match?.[3]);
  const isAsAsked = first === offset && first <= last && last === Math.min(offset + length, size) - 1;
  if (!isAsAsked || !Number.isSafeInteger(size)) {
    const sent = quoteHeader(range, /^bytes [\d*/-]+$/i);
    fail(`asked for the bytes ${offset}-${offset + length - 1}, the server sent ${sent}`);
  }
  return size;
}

/** The length of the file, from a response that has to hold the bytes asked for, or all those before the file's end. */
function fileSize({ status, headers }: Response, offset: number, length: number): number {
  if (status === 416) return sizeFromRefusal(headers, offset);
  if (status === 401 || status === 403) {
    fail(`the server refused access with the status ${status}; the link may have expired, or need a login`);
  }
  if (status !== 200 && status !== 206) fail(`the server answered with the status ${status}`);
  const encoding = headers.get("content-encoding") ?? "identity";
  if (encoding !== "identity") {
    if (isWebPage(headers)) refuseWebPage();
    fail(`the server sent the encoding ${quoteHeader(encoding, /^[a-z-]{1,12}$/)}, in which ranges have no meaning`);
  }
  if (status === 200) return sizeFromWhole(headers, offset, length);
  return sizeFromRange(headers, offset, length);
}

/** Reads a body of exactly `length` bytes, and never holds more, whatever the server sends. */
async function readBody(
  body: ReadableStreamDefaultReader<Uint8Array> | undefined,
  length: number,
  watchdog: Watchdog,
): Promise<Bytes> {
  const bytes = new Uint8Array(length);
  let filled = 0;
  while (body) {
    const { done, value } = await body.read();
    if (done) break;
    watchdog.noteProgress();
    if (filled + value.length > length) fail(`the server sent more than the ${length} bytes that it announced`);
    bytes.set(value, filled);
    filled += value.length;
  }
  if (filled !== length) fail(`the server sent ${filled} of ${length} bytes`);
  return bytes;
}

/** No message names the URL, and no error of the platform is chained: either may hold a credential. */
export class HttpSource implements Source {
  size = 0;
  version: Source["version"] = "same";
  private firstStamp: string | undefined;
  private readonly watchdog: Watchdog;
  // Unlike `private` fields, these stay out of a log that prints the object.
  readonly #url: string | URL;
  readonly #request: RequestInit;

  constructor(url: string | URL, request: RequestInit = {}, timeoutMs = DEFAULT_TIMEOUT_MS) {
    if (!(timeoutMs > 0)) throw new RangeError(`timeoutMs must be above 0, not ${timeoutMs}`);
    this.watchdog = new Watchdog(timeoutMs);
    this.#url = url;
    this.#request = request;
  }

  async read(offset: number, length: number): Promise<Bytes> {
    try {
      return await this.watchdog.watch(this.#request.signal, (signal) => this.fetchRange(offset, length, signal));
    } catch (error) {
      if (error instanceof GformatError) throw error;
      return fail(`cannot fetch the file: ${describeFailure(error, this.#request.signal)}`);
    }
  }

  private async fetchRange(offset: number, length: number, signal: AbortSignal): Promise<Bytes> {
    const { url, headers } = requestFor(this.#url, this.#request);
    headers.set("range", `bytes=${offset}-${offset + length - 1}`);
    // A browser's cache can piece a range together from several versions of the file.
    const response = await fetch(url, { cache: "no-store", ...this.#request, headers, signal });
    this.watchdog.noteProgress();
    const body = response.body?.getReader();
    try {
      const size = fileSize(response, offset, length);
      this.observe(size, response.headers);
      if (size <= offset) return new Uint8Array(0);
      const bytes = await readBody(body, Math.min(length, size - offset), this.watchdog);
      // A server may give a .gf file that type by mistake, but no web page starts with the first byte of the magic.
      if (offset === 0 && isWebPage(response.headers) && bytes[0] !== 0x89) refuseWebPage();
      return bytes;
    } catch (error) {
      // A browser fails a body that was aborted with an error of its own, and not with the reason.
      signal.throwIfAborted();
      throw error;
    } finally {
      // Stops a download that was refused. It rejects only where reading has already thrown.
      await body?.cancel().catch(() => undefined);
    }
  }

  // If-Match would be simpler, but an update in place changes the ETag and leaves the open generation readable.
  private observe(size: number, headers: Headers): void {
    const etag = headers.get("etag");
    const stamp = JSON.stringify([size, etag, headers.get("last-modified")]);
    this.size = size;
    this.firstStamp ??= stamp;
    const isStrong = etag?.startsWith('"');
    if (stamp !== this.firstStamp) this.version = "changed";
    else if (this.version === "same" && !isStrong) this.version = "unknown";
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
