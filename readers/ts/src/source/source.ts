import { GformatError } from "../error.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/** Where the bytes of a file come from. */
export interface Source {
  /** The length of the file, as of the latest read. */
  readonly size: number;
  /** Whether all reads so far saw one version of the file. Once it leaves `same`, it never returns there. */
  readonly version: "same" | "unknown" | "changed";
  /** Gives `length` > 0 bytes at the start of a new buffer, or fewer where the file ends. */
  read(offset: number, length: number): Promise<Bytes>;
  close(): Promise<void>;
}

export function changed(cause?: unknown): GformatError {
  return new GformatError("source", "the file changed while it was open; open it again", { cause });
}

/** Reads bytes that lay inside the file when it was opened. */
export async function readExactly(source: Source, offset: number, length: number): Promise<Bytes> {
  const bytes = await source.read(offset, length);
  if (bytes.length !== length) throw changed();
  return bytes;
}

/** Runs `work`. Where a checksum fails in a file that has changed, reports the change, since no rule need be broken. */
export async function blameChange<T>(source: Source, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const byChecksum = error instanceof GformatError && /^(C|H1)/.test(error.rule ?? "");
    throw byChecksum && source.version === "changed" ? changed(error) : error;
  }
}

/** Runs `work`, and reports any failure of the platform as one of the source. */
export async function asSourceError<T>(action: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof GformatError) throw cause;
    throw new GformatError("source", `cannot ${action}: ${cause instanceof Error ? cause.message : String(cause)}`, {
      cause,
    });
  }
}
