import { asSourceError, type Source } from "./source.js";

export function blobSource(blob: Blob): Source {
  return {
    size: blob.size,
    // A Blob is immutable, and one backed by a file fails to read once that file has changed.
    version: "same",
    read: (offset, length) =>
      asSourceError(
        "read the Blob",
        async () => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
      ),
    close: () => Promise.resolve(),
  };
}
