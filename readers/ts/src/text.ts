import { GformatError } from "./error.js";

// Without `ignoreBOM`, a name would lose a leading U+FEFF.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const MAX_STRING = 2 ** 28;

/** By the number of bytes that follow the first: the lowest code point that needs so many. */
const LOWEST_POINT = [0, 0x80, 0x800, 0x10000];

function bytesAfter(lead: number): number {
  if (lead < 0xe0) return 1;
  if (lead < 0xf0) return 2;
  return 3;
}

/** Whether the bytes are UTF-8 by RFC 3629. Unlike a strict `TextDecoder`, this allocates nothing. */
export function isUtf8(bytes: Uint8Array): boolean {
  let at = 0;
  while (at < bytes.length) {
    const lead = bytes[at]!;
    at++;
    if (lead < 0x80) continue;
    if (lead < 0xc0 || lead > 0xf7) return false;
    const more = bytesAfter(lead);
    let point = lead & (0x3f >> more);
    for (let i = 0; i < more; i++) {
      const next = bytes[at + i] ?? 0;
      if ((next & 0xc0) !== 0x80) return false;
      point = (point << 6) | (next & 0x3f);
    }
    at += more;
    const isSurrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < LOWEST_POINT[more]! || point > 0x10ffff || isSurrogate) return false;
  }
  return true;
}

/** Drops the first bytes of a character whose others were cut off. */
export function withoutCutCharacter(bytes: Uint8Array): Uint8Array {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes.at(-back)!;
    if (byte >= 0xc0) return bytesAfter(byte) >= back ? bytes.subarray(0, -back) : bytes;
  }
  return bytes;
}

/** Decodes bytes that passed `isUtf8`. */
export function decodeText(bytes: Uint8Array): string {
  if (bytes.length > MAX_STRING) throw new GformatError("limit", `a text of ${bytes.length} bytes is too long`);
  return decoder.decode(bytes);
}

/** The order of the format. JavaScript's `<` compares UTF-16 units, which differs beyond U+FFFF. */
export function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a[i] !== b[i]) return a[i]! - b[i]!;
  }
  return a.length - b.length;
}
