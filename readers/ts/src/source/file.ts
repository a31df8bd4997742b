import { constants, type BigIntStats } from "node:fs";
import { open, readdir, realpath, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GformatError } from "../error.js";
import { looksLikeUrl } from "./address.js";
import { asSourceError, type Bytes, type Source } from "./source.js";

/** Node takes the length of a read as a signed 32-bit number. */
const MAX_READ = 2 ** 30;

/** Without O_NONBLOCK, opening a named pipe waits for a writer. */
const FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

class FileSource implements Source {
  size: number;
  version: Source["version"] = "same";
  private closed = false;

  /** Without a handle, each read opens the path again. */
  constructor(
    private readonly path: string,
    private readonly handle: FileHandle | undefined,
    private readonly opened: BigIntStats,
  ) {
    this.size = Number(opened.size);
  }

  read(offset: number, length: number): Promise<Bytes> {
    return asSourceError("read the file", async () => {
      if (this.closed) throw new GformatError("source", "cannot read the file: it is closed");
      if (this.handle) return this.readFrom(this.handle, offset, length);
      const handle = await open(this.path, FLAGS);
      try {
        return await this.readFrom(handle, offset, length);
      } finally {
        await handle.close();
      }
    });
  }

  private async readFrom(handle: FileHandle, offset: number, length: number): Promise<Bytes> {
    const bytes = new Uint8Array(length);
    let filled = 0;
    while (filled < length) {
      const wanted = Math.min(length - filled, MAX_READ);
      const { bytesRead } = await handle.read(bytes, filled, wanted, offset + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    // After the read, so that the size covers every slot that the read saw.
    const now = await handle.stat({ bigint: true });
    const { ino, size, mtimeNs } = this.opened;
    this.size = Number(now.size);
    if (now.ino !== ino || now.size !== size || now.mtimeNs !== mtimeNs) this.version = "changed";
    return bytes.subarray(0, filled);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.handle?.close();
  }
}

/** Refuses a URL before the system can quote it, with its credentials, as a missing path. */
function localPath(path: string | URL): string {
  if (typeof path === "string" && !looksLikeUrl(path)) return path;
  if (typeof path !== "string" && path.protocol === "file:") return fileURLToPath(path);
  throw new GformatError("source", "the path is a URL, which only openUrl opens");
}

/** The paths of the `.gf` files in a folder, by name. Hidden files are left out. */
export function listParts(folder: string | URL): Promise<string[]> {
  return asSourceError("list the folder", async () => {
    const path = localPath(folder);
    const names = (await readdir(path)).filter((name) => /^[^.].*\.gf$/is.test(name));
    if (names.length === 0) throw new GformatError("source", "the folder holds no .gf file");
    return names.sort().map((name) => join(path, name));
  });
}

/** A file that is kept open stays readable when another takes its name, but holds a descriptor until it is closed. */
export function fileSource(path: string | URL, keepOpen = true): Promise<Source> {
  return asSourceError("open the file", async () => {
    const local = localPath(path);
    const handle = await open(local, FLAGS);
    let kept: FileHandle | undefined;
    try {
      const stats = await handle.stat({ bigint: true });
      if (!stats.isFile()) throw new GformatError("source", "the path is not a regular file");
      if (keepOpen) kept = handle;
      // The working directory may change before the path is opened again.
      const lasting = keepOpen ? local : await realpath(local);
      return new FileSource(lasting, kept, stats);
    } finally {
      if (!kept) await handle.close();
    }
  });
}
