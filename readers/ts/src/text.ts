import { GformatError } from "./error.js";

// Without `ignoreBOM`, a name would lose a leading U+FEFF.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const MAX_STRING = 2 ** 28;

/** Whether the bytes are UTF-8 by RFC 3629. Unlike a strict `TextDecoder`, this allocates nothing. */
export function isUtf8(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length;) {
    const lead = bytes[at++]!;
    if (lead < 0x80) continue;
    if (lead < 0xc0 || lead > 0xf7) return false;
    const [more, least] = lead < 0xe0 ? [1, 0x80] : lead < 0xf0 ? [2, 0x800] : [3, 0x10000];
    let point = lead & (0x3f >> more);
    for (let i = 0; i < more; i++) {
      const next = bytes[at++] ?? 0;
      if (next >> 6 !== 2) return false;
      point = (point << 6) | (next & 0x3f);
    }
    if (point < least || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return false;
  }
  return true;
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
