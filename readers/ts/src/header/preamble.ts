import type { Checksum } from "../checksum.js";
import { refuse } from "../error.js";
import type { Bytes } from "../source/source.js";
import { compareBytes } from "../text.js";

export const PREAMBLE_SIZE = 4160;
const MAGIC = [0x89, 0x47, 0x46, 0x4d, 0x54, 0x0d, 0x0a, 0x1a];
const SLOT_OFFSETS = [64, 4096];

export interface Slot {
  generation: bigint;
  headerOffset: number;
  headerSize: number;
  headerChecksum: bigint;
  committed: number;
}

/** Checks P1 to P7, and gives the current slot. */
export function currentSlot(preamble: Bytes, fileSize: number, checksum: Checksum): Slot {
  if (MAGIC.some((byte, i) => preamble[i] !== byte)) refuse("P1", "not a gformat file: the magic is missing");
  if (preamble.length < PREAMBLE_SIZE)
    refuse("P2", `the file ends after ${preamble.length} bytes, inside the preamble`);
  const view = new DataView(preamble.buffer, preamble.byteOffset);
  const version = view.getUint32(8, true);
  if (version !== 1) refuse("P3", `the format version is ${version}, and this reader knows only 1`);

  const word = (slot: number, index: number) => view.getBigUint64(slot + 8 * index, true);
  const body = (slot: number) => preamble.subarray(slot, slot + 40);
  const [a, b] = SLOT_OFFSETS.filter((slot) => word(slot, 0) !== 0n && checksum(body(slot)) === word(slot, 5));
  if (a === undefined) refuse("P4", "neither slot is valid");
  if (b !== undefined && word(a, 0) === word(b, 0) && compareBytes(body(a), body(b)) !== 0) {
    refuse("P5", `the slots differ, but both have the generation ${word(a, 0)}`);
  }
  const slot = b !== undefined && word(b, 0) > word(a, 0) ? b : a;

  const [offset, size, committed] = [word(slot, 1), word(slot, 2), word(slot, 4)];
  if (fileSize < committed) refuse("P6", `the file has ${fileSize} of its ${committed} committed bytes`);
  if (offset % 8n !== 0n || offset < PREAMBLE_SIZE || size < 8 || size > 2 ** 30 || offset + size > committed) {
    refuse("P7", `a header of ${size} bytes cannot lie at ${offset} in ${committed} committed bytes`);
  }
  return {
    generation: word(slot, 0),
    headerOffset: Number(offset),
    headerSize: Number(size),
    headerChecksum: word(slot, 3),
    committed: Number(committed),
  };
}
