import { GformatError } from "../error.js";

/** Whether a text starts like a URL. One letter is a drive of Windows, and no scheme. */
export function looksLikeUrl(text: string): boolean {
  return /^\s*[a-z][a-z0-9+.-]+:\/\//i.test(text);
}

/** Undoes the percent-encoding of a user name or password. Each character of the result stands for one byte. */
function unescapeBytes(text: string): string {
  return text.replace(/%([0-9a-f]{2})/gi, (_, digits: string) => String.fromCharCode(parseInt(digits, 16)));
}

/** Makes the request for a URL. `fetch` refuses a user and password in the URL, so they move to a header. */
export function requestFor(address: string | URL, init: RequestInit): { url: URL; headers: Headers } {
  // The platform's errors quote what they refuse, which may be a password, a signature or a token.
  let url: URL;
  try {
    url = new URL(address, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch {
    throw new GformatError("source", "cannot fetch the file: the URL is malformed");
  }
  let headers: Headers;
  try {
    headers = new Headers(init.headers);
  } catch {
    throw new GformatError("source", "cannot fetch the file: a header of the request has an illegal name or value");
  }
  if ((url.username || url.password) && !headers.has("authorization")) {
    headers.set("authorization", `Basic ${btoa(unescapeBytes(`${url.username}:${url.password}`))}`);
  }
  url.username = "";
  url.password = "";
  return { url, headers };
}

/** Says why a `fetch` failed, from the names and codes of its errors alone, since their texts may hold a URL. */
export function describeFailure(error: unknown, signal: AbortSignal | null | undefined): string {
  if (signal?.aborted) {
    const timedOut = signal.reason instanceof DOMException && signal.reason.name === "TimeoutError";
    return timedOut ? "the request timed out, and was aborted" : "the request was aborted";
  }
  const code = (error as { cause?: { code?: unknown } } | undefined)?.cause?.code;
  if (typeof code === "string" && /^[A-Z0-9_]+$/.test(code)) return `the request failed with ${code}`;
  return "the request failed; check the URL, the network and, in a browser, that the server allows this origin (CORS) without a login";
}
