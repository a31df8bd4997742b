import { refuse } from "../error.js";

/** Decodes the one frame in `stored` to `length` bytes, or refuses it for C4. `where` names it in messages. */
export type Decompress = (stored: Uint8Array, length: number, where: string) => Uint8Array;

const MAGIC = 0xfd2fb528;
const RLE_BLOCK = 1;
const MAX_WINDOW = 2 ** 23;

/** Walks the headers of a frame (RFC 8878, 3.1.1), since libzstd also takes frames that C4 forbids. */
function checkFrame(stored: Uint8Array, length: number, where: string): void {
  let at = 0;
  const skip = (size: number) => {
    at += size;
    if (at > stored.length) refuse("C4", `${where} ends inside its zstd frame`);
  };
  // Inexact above 2^53, where it still differs from any length of a block.
  const take = (size: number) => {
    skip(size);
    return stored.subarray(at - size, at).reduceRight((value, byte) => value * 256 + byte, 0);
  };

  if (take(4) !== MAGIC) refuse("C4", `${where} does not start with a zstd frame`);
  const descriptor = take(1);
  const singleSegment = (descriptor >> 5) & 1;
  // A single segment has no window descriptor. Its window is its content, which is one plain block.
  const window = singleSegment ? 0 : take(1);
  if (2 ** (7 + (window >> 3)) * (8 + (window & 7)) > MAX_WINDOW)
    refuse("C4", `${where} needs a window above 2^23 bytes`);
  if (take([0, 1, 2, 4][descriptor & 3]!) !== 0) refuse("C4", `${where} needs a dictionary`);
  const sizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6]!;
  if (sizeBytes === 0 || take(sizeBytes) + (sizeBytes === 2 ? 256 : 0) !== length) {
    refuse("C4", `${where} does not declare its ${length} plain bytes`);
  }
  for (let last = false; !last;) {
    const block = take(3);
    last = (block & 1) === 1;
    skip(((block >> 1) & 3) === RLE_BLOCK ? 1 : block >> 3);
  }
  if (descriptor & 4) skip(4); // the content checksum
  if (at !== stored.length) refuse("C4", `${where} has bytes after its zstd frame`);
}

async function load(): Promise<Decompress> {
  const decoder = new (await import("zstddec")).ZSTDDecoder();
  await decoder.init();
  return (stored, length, where) => {
    checkFrame(stored, length, where);
    // An error of libzstd comes back as an empty array.
    const plain = decoder.decode(stored, length);
    return plain.length === length ? plain : refuse("C4", `${where} does not decode to ${length} bytes`);
  };
}

let loading: Promise<Decompress> | undefined;

/** Loads libzstd on the first call, so that files without compression never do. */
export function loadDecompress(): Promise<Decompress> {
  return (loading ??= load().catch((error: unknown) => {
    loading = undefined;
    throw error;
  }));
}
