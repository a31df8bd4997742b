import { constants, type BigIntStats } from "node:fs";
import { open, readdir, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GformatError } from "../error.js";
import { looksLikeUrl } from "./address.js";
import { asSourceError, type Bytes, type Source } from "./source.js";

/** Node takes the length of a read as a signed 32-bit number. */
const MAX_READ = 2 ** 30;

class FileSource implements Source {
  size: number;
  version: Source["version"] = "same";

  constructor(
    private readonly handle: FileHandle,
    private readonly opened: BigIntStats,
  ) {
    this.size = Number(opened.size);
  }

  read(offset: number, length: number): Promise<Bytes> {
    return asSourceError("read the file", async () => {
      const bytes = new Uint8Array(length);
      let filled = 0;
      while (filled < length) {
        const { bytesRead } = await this.handle.read(
          bytes,
          filled,
          Math.min(length - filled, MAX_READ),
          offset + filled,
        );
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      // After the read, so that the size covers every slot that the read saw.
      const now = await this.handle.stat({ bigint: true });
      this.size = Number(now.size);
      if (now.size !== this.opened.size || now.mtimeNs !== this.opened.mtimeNs) this.version = "changed";
      return bytes.subarray(0, filled);
    });
  }

  close(): Promise<void> {
    return this.handle.close();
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

export function fileSource(path: string | URL): Promise<Source> {
  return asSourceError("open the file", async () => {
    // Without O_NONBLOCK, opening a named pipe waits for a writer.
    const handle = await open(localPath(path), constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await handle.stat({ bigint: true });
      if (!stats.isFile()) throw new GformatError("source", "the path is not a regular file");
      return new FileSource(handle, stats);
    } catch (error) {
      await handle.close();
      throw error;
    }
  });
}
