import { createXXHash3, type IHasher } from "hash-wasm";

export type Checksum = (bytes: Uint8Array) => bigint;

let hasher: Promise<IHasher> | undefined;

/** Gives XXH3-64 with seed 0. */
export async function loadChecksum(): Promise<Checksum> {
  hasher ??= createXXHash3();
  const ready = await hasher;
  return (bytes) => BigInt(`0x${ready.init().update(bytes).digest("hex")}`);
}
