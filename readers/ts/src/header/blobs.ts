import { compareBytes, decodeText } from "../text.js";
import type { Header } from "./model.js";
import { keyOf } from "./names.js";

/** The index of each name under `prefix`, by the rest of its key. */
function namesUnder(header: Header, prefix: string): Map<string, number> {
  const wanted = new TextEncoder().encode(prefix);
  const found = new Map<string, number>();
  for (const [index, name] of header.names.entries()) {
    const key = keyOf(header, name);
    if (compareBytes(key.subarray(0, wanted.length), wanted) === 0) {
      found.set(decodeText(key.subarray(wanted.length)), index);
    }
  }
  return found;
}

/** The index in `header.names` of each blob that the file stores. */
export function storedBlobs(header: Header): Map<string, number> {
  return namesUnder(header, "blobs/");
}

/** The blobs that lie in another part. One that this file stores too is not among them. */
export function absentBlobs(header: Header): string[] {
  const stored = storedBlobs(header);
  return [...namesUnder(header, "absent-blobs/").keys()].filter((key) => !stored.has(key));
}
