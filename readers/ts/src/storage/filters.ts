import { Codec, type Segment } from "../header/model.js";

function unshuffle(shuffled: Uint8Array, width: number): Uint8Array {
  const count = shuffled.length / width;
  const plain = new Uint8Array(shuffled.length);
  for (let b = 0; b < width; b++) {
    for (let i = 0; i < count; i++) plain[i * width + b] = shuffled[b * count + i]!;
  }
  return plain;
}

/** Adds byte by byte with a carry, which serves every width and wraps as the spec asks. */
function accumulate(bytes: Uint8Array, width: number): void {
  for (let item = width; item < bytes.length; item += width) {
    let carry = 0;
    for (let at = item; at < item + width; at++) {
      const sum = carry + bytes[at]! + bytes[at - width]!;
      bytes[at] = sum;
      carry = sum >> 8;
    }
  }
}

/** Turns one decompressed block into its plain bytes. */
export function undoFilters(block: Uint8Array, { codec, width }: Segment): Uint8Array {
  if (codec === Codec.Zstd) return block;
  const plain = unshuffle(block, width);
  if (codec === Codec.DeltaShuffleZstd) accumulate(plain, width);
  return plain;
}
