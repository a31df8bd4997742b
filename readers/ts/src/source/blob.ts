import { asSourceError, changed, type Source } from "./source.js";

/** A browser reports a file that was rewritten, moved or removed by one of these, in words about permissions. */
const CHANGES = ["NotReadableError", "NotFoundError"];

export function blobSource(blob: Blob): Source {
  let wasReadable = false;
  return {
    size: blob.size,
    // A Blob is immutable, and one backed by a file fails to read once that file has changed.
    version: "same",
    read: (offset, length) =>
      asSourceError("read the Blob", async () => {
        try {
          const bytes = new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer());
          wasReadable = true;
          return bytes;
        } catch (error) {
          throw wasReadable && error instanceof DOMException && CHANGES.includes(error.name) ? changed(error) : error;
        }
      }),
    close: () => Promise.resolve(),
  };
}
