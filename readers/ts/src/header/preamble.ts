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

/** A slot as it is stored. `body` is the part that its own checksum covers. */
interface StoredSlot {
  generation: bigint;
  headerOffset: bigint;
  headerSize: bigint;
  headerChecksum: bigint;
  committed: bigint;
  body: Uint8Array;
  checksum: bigint;
}

function readSlot(preamble: Bytes, at: number): StoredSlot {
  const view = new DataView(preamble.buffer, preamble.byteOffset + at);
  return {
    generation: view.getBigUint64(0, true),
    headerOffset: view.getBigUint64(8, true),
    headerSize: view.getBigUint64(16, true),
    headerChecksum: view.getBigUint64(24, true),
    committed: view.getBigUint64(32, true),
    body: preamble.subarray(at, at + 40),
    checksum: view.getBigUint64(40, true),
  };
}

/** Checks P4 and P5. */
function newestSlot(preamble: Bytes, checksum: Checksum): StoredSlot {
  const slots = SLOT_OFFSETS.map((at) => readSlot(preamble, at));
  const [a, b] = slots.filter((slot) => slot.generation !== 0n && checksum(slot.body) === slot.checksum);
  if (!a) refuse("P4", "neither slot is valid");
  if (!b) return a;
  if (a.generation === b.generation && compareBytes(a.body, b.body) !== 0) {
    refuse("P5", `the slots differ, but both have the generation ${a.generation}`);
  }
  return b.generation > a.generation ? b : a;
}

/** Checks P1 to P7, and gives the current slot. */
export function currentSlot(preamble: Bytes, fileSize: number, checksum: Checksum): Slot {
  if (MAGIC.some((byte, i) => preamble[i] !== byte)) refuse("P1", "not a gformat file: the magic is missing");
  if (preamble.length < PREAMBLE_SIZE) {
    refuse("P2", `the file ends after ${preamble.length} bytes, inside the preamble`);
  }
  const version = new DataView(preamble.buffer, preamble.byteOffset).getUint32(8, true);
  if (version !== 1) refuse("P3", `the format version is ${version}, and this reader knows only 1`);

  const { generation, headerOffset, headerSize, headerChecksum, committed } = newestSlot(preamble, checksum);
  if (fileSize < committed) refuse("P6", `the file has ${fileSize} of its ${committed} committed bytes`);
  const startFits = headerOffset % 8n === 0n && headerOffset >= PREAMBLE_SIZE;
  const sizeFits = headerSize >= 8 && headerSize <= 2 ** 30 && headerOffset + headerSize <= committed;
  if (!startFits || !sizeFits) {
    refuse("P7", `a header of ${headerSize} bytes cannot lie at ${headerOffset} in ${committed} committed bytes`);
  }
  return {
    generation,
    headerOffset: Number(headerOffset),
    headerSize: Number(headerSize),
    headerChecksum,
    committed: Number(committed),
  };
}
