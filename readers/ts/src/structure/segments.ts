import { refuse } from "../error.js";
import { Codec, type Header, type Segment } from "../header/model.js";
import { PREAMBLE_SIZE, type Slot } from "../header/preamble.js";
import { extentSize, isZstd, tableSize } from "../storage/geometry.js";

function within(value: number | bigint, low: number, high: number): boolean {
  return value >= low && value <= high;
}

function sizesSuitCodec(segment: Segment): boolean {
  const { codec, width, size, plainSize } = segment;
  if (isZstd(segment)) return [1, 2, 4, 8].includes(width) && plainSize % BigInt(width) === 0n;
  return codec !== Codec.Raw || size === plainSize;
}

/** S6. Runs that are not empty are disjoint exactly when their sorted starts and their sorted ends alternate. */
function checkDisjoint({ segments }: Header, slot: Slot): void {
  const starts = new Float64Array(2 * segments.length + 1);
  const ends = new Float64Array(starts.length);
  let count = 0;
  const addRun = (start: number | bigint, size: number | bigint) => {
    starts[count] = Number(start);
    ends[count] = Number(start) + Number(size);
    count++;
  };
  addRun(slot.headerOffset, slot.headerSize);
  for (const [, segment] of segments.entries()) {
    addRun(segment.offset, extentSize(segment));
    addRun(segment.tableOffset, tableSize(segment));
  }
  starts.sort();
  ends.sort();
  for (let i = 1; i < count; i++) {
    if (starts[i]! < ends[i - 1]!) refuse("S6", `extents, block tables or the header overlap at byte ${starts[i]}`);
  }
}

/** Checks S1 to S6. Afterwards every offset and stored size is at most the file's length, so it is exact as a number. */
export function checkSegments(header: Header, slot: Slot): void {
  const { segments, segmentAlignment } = header;
  if (!within(segmentAlignment, 1, 2 ** 30)) refuse("S1", `the segment alignment is ${segmentAlignment}`);
  for (const [i, { alignment }] of segments.entries()) {
    if (!within(alignment, 1, 2 ** 30) || alignment % Number(segmentAlignment) !== 0) {
      refuse(
        "S1",
        `segment ${i} has the alignment ${alignment}, in a file whose segment alignment is ${segmentAlignment}`,
      );
    }
  }
  for (const [i, { offset, alignment, tableOffset }] of segments.entries()) {
    if (offset % BigInt(alignment) !== 0n || tableOffset % 8n !== 0n) {
      const places = `it lies at ${offset} with the alignment ${alignment}, and its table at ${tableOffset}`;
      refuse("S2", `segment ${i} is misaligned: ${places}`);
    }
  }
  for (const [i, { size, plainSize, blockSize }] of segments.entries()) {
    const blockSizeFits = within(blockSize, 64, 2 ** 20) && (blockSize & (blockSize - 1)) === 0;
    if (!within(size, 1, 2 ** 62) || !within(plainSize, 1, 2 ** 62) || !blockSizeFits) {
      refuse("S3", `segment ${i} has the size ${size}, the plain size ${plainSize} and the block size ${blockSize}`);
    }
  }
  for (const [i, segment] of segments.entries()) {
    if (sizesSuitCodec(segment)) continue;
    const { size, plainSize, width, codec } = segment;
    refuse(
      "S4",
      `segment ${i} has the size ${size}, the plain size ${plainSize} and the width ${width} under codec ${codec}`,
    );
  }
  const inFile = (start: bigint, size: bigint) => start >= PREAMBLE_SIZE && start + size <= slot.committed;
  for (const [i, segment] of segments.entries()) {
    if (!inFile(segment.offset, extentSize(segment)) || !inFile(segment.tableOffset, tableSize(segment))) {
      refuse("S5", `segment ${i} or its block table lies outside the bytes ${PREAMBLE_SIZE} to ${slot.committed}`);
    }
  }
  checkDisjoint(header, slot);
}
