import { GformatError } from "./error.js";

export interface Options {
  /**
   * Verify each block before its first use, which fetches the whole block. The default is true. With false, a slice of
   * an uncompressed array is fetched alone and not verified; whole arrays and compressed blocks still are.
   */
  verify?: boolean;
  /** The largest header, block table, array or working table that a call may allocate. The default is 2^30 bytes. */
  maxBytes?: number;
}

export type Settings = Required<Options>;

export function withDefaults({ verify = true, maxBytes = 2 ** 30 }: Options): Settings {
  if (!(maxBytes > 0)) throw new RangeError(`maxBytes must be above 0, not ${maxBytes}`);
  return { verify, maxBytes };
}

/** Gives a size that came from a file as a number, if it may be allocated. */
export function checkLimit({ maxBytes }: Settings, size: number | bigint, what: string): number {
  if (size > maxBytes) throw new GformatError("limit", `${what} needs ${size} bytes, but maxBytes is ${maxBytes}`);
  return Number(size);
}
