import { refuse } from "../error.js";

/** Decodes the one frame in `stored` to `length` bytes, or refuses it for C4. `where` names it in messages. */
export type Decompress = (stored: Uint8Array, length: number, where: () => string) => Uint8Array;

const MAGIC = 0xfd2fb528;
const RLE_BLOCK = 1;
const MAX_WINDOW = 2 ** 23;
/** By the flags of those two fields in a frame's descriptor. */
const DICTIONARY_ID_BYTES = [0, 1, 2, 4];
const CONTENT_SIZE_BASE = [0, 256, 0, 0];

function windowSize(descriptor: number): number {
  const base = 2 ** (10 + (descriptor >> 3));
  const eighths = descriptor & 7;
  return base + (base / 8) * eighths;
}

/** Walks the headers of a frame (RFC 8878, 3.1.1), since libzstd also takes frames that C4 forbids. */
function checkFrame(stored: Uint8Array, length: number, where: () => string): void {
  let at = 0;
  const skip = (size: number) => {
    at += size;
    if (at > stored.length) refuse("C4", `${where()} ends inside its zstd frame`);
  };
  // Reads a little-endian number. Above 2^53 it is inexact, but still differs from any length of a block.
  const take = (size: number) => {
    skip(size);
    return stored.subarray(at - size, at).reduceRight((value, byte) => value * 256 + byte, 0);
  };

  if (take(4) !== MAGIC) refuse("C4", `${where()} does not start with a zstd frame`);
  const descriptor = take(1);
  // A single segment has no window descriptor. Its window is its content, which is one plain block.
  const isSingleSegment = (descriptor & 0x20) !== 0;
  if (!isSingleSegment && windowSize(take(1)) > MAX_WINDOW) refuse("C4", `${where()} needs a window above 2^23 bytes`);
  const dictionary = take(DICTIONARY_ID_BYTES[descriptor & 3]!);
  if (dictionary !== 0) refuse("C4", `${where()} needs a dictionary`);

  const sizeFlag = descriptor >> 6;
  let declared: number | undefined;
  if (sizeFlag > 0 || isSingleSegment) declared = take(2 ** sizeFlag) + CONTENT_SIZE_BASE[sizeFlag]!;
  if (declared !== length) refuse("C4", `${where()} does not declare its ${length} plain bytes`);

  let isLast = false;
  while (!isLast) {
    const blockHeader = take(3);
    isLast = (blockHeader & 1) === 1;
    const blockType = (blockHeader >> 1) & 3;
    skip(blockType === RLE_BLOCK ? 1 : blockHeader >> 3);
  }
  const hasContentChecksum = (descriptor & 4) !== 0;
  if (hasContentChecksum) skip(4);
  if (at !== stored.length) refuse("C4", `${where()} has bytes after its zstd frame`);
}

async function load(): Promise<Decompress> {
  const { ZSTDDecoder } = await import("zstddec");
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return (stored, length, where) => {
    checkFrame(stored, length, where);
    // An error of libzstd comes back as an empty array.
    const plain = decoder.decode(stored, length);
    if (plain.length !== length) refuse("C4", `${where()} does not decode to ${length} bytes`);
    return plain;
  };
}

let loading: Promise<Decompress> | undefined;

/** Loads libzstd on the first call, so that files without compression never do. */
export function loadDecompress(): Promise<Decompress> {
  loading ??= load().catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}
