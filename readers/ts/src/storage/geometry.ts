import { Codec, type Segment } from "../header/model.js";

export const TABLE_ENTRY_SIZE = 16;

export function isZstd(segment: Segment): boolean {
  return segment.codec >= Codec.Zstd && segment.codec <= Codec.DeltaShuffleZstd;
}

export function hasKnownCodec(segment: Segment): boolean {
  return segment.codec === Codec.Raw || isZstd(segment);
}

export function extentSize({ size, alignment }: Segment): bigint {
  return ((size - 1n) / BigInt(alignment) + 1n) * BigInt(alignment);
}

export function tableSize({ plainSize, blockSize }: Segment): bigint {
  return ((plainSize - 1n) / BigInt(blockSize) + 1n) * BigInt(TABLE_ENTRY_SIZE);
}

export function plainBlockSize({ plainSize, blockSize }: Segment, block: number): number {
  return Math.min(blockSize, Number(plainSize) - block * blockSize);
}
