import { refuse } from "../error.js";
import { Codec, type Header, type Segment } from "../header/model.js";
import { PREAMBLE_SIZE, type Slot } from "../header/preamble.js";
import { extentSize, isZstd, tableSize } from "../storage/geometry.js";

const within = (value: number | bigint, low: number, high: number) => value >= low && value <= high;

/** Checks S1 to S6. Afterwards every offset and stored size is at most the file's length, so it is exact as a number. */
export function checkSegments({ segments, segmentAlignment }: Header, slot: Slot): void {
  const each = (rule: string, holds: (segment: Segment) => boolean, fault: (segment: Segment) => string) => {
    for (const [i, segment] of segments.entries()) {
      if (!holds(segment)) refuse(rule, `segment ${i} ${fault(segment)}`);
    }
  };
  const inFile = (start: bigint, size: bigint) => start >= PREAMBLE_SIZE && start + size <= slot.committed;

  if (!within(segmentAlignment, 1, 2 ** 30)) refuse("S1", `the segment alignment is ${segmentAlignment}`);
  each(
    "S1",
    (s) => within(s.alignment, 1, 2 ** 30) && s.alignment % Number(segmentAlignment) === 0,
    (s) => `has the alignment ${s.alignment}, in a file whose segment alignment is ${segmentAlignment}`,
  );
  each(
    "S2",
    (s) => s.offset % BigInt(s.alignment) === 0n && s.tableOffset % 8n === 0n,
    (s) => `is misaligned: it lies at ${s.offset} with the alignment ${s.alignment}, and its table at ${s.tableOffset}`,
  );
  each(
    "S3",
    (s) =>
      within(s.size, 1, 2 ** 62) &&
      within(s.plainSize, 1, 2 ** 62) &&
      within(s.blockSize, 64, 2 ** 20) &&
      (s.blockSize & (s.blockSize - 1)) === 0,
    (s) => `has the size ${s.size}, the plain size ${s.plainSize} and the block size ${s.blockSize}`,
  );
  each(
    "S4",
    (s) =>
      isZstd(s)
        ? [1, 2, 4, 8].includes(s.width) && s.plainSize % BigInt(s.width) === 0n
        : s.codec !== Codec.Raw || s.size === s.plainSize,
    (s) => `has the size ${s.size}, the plain size ${s.plainSize} and the width ${s.width} under codec ${s.codec}`,
  );
  each(
    "S5",
    (s) => inFile(s.offset, extentSize(s)) && inFile(s.tableOffset, tableSize(s)),
    () => `or its block table lies outside the bytes ${PREAMBLE_SIZE} to ${slot.committed}`,
  );

  // Runs that are not empty are disjoint exactly when their sorted starts and their sorted ends alternate.
  const starts = new Float64Array(2 * segments.length + 1).fill(slot.headerOffset);
  const ends = new Float64Array(starts.length).fill(slot.headerOffset + slot.headerSize);
  for (const [i, s] of segments.entries()) {
    starts.set([Number(s.offset), Number(s.tableOffset)], 2 * i);
    ends.set([Number(s.offset + extentSize(s)), Number(s.tableOffset + tableSize(s))], 2 * i);
  }
  ends.sort();
  starts.sort().forEach((start, i) => {
    if (i > 0 && start < ends[i - 1]!) refuse("S6", `extents, block tables or the header overlap at byte ${start}`);
  });
}
