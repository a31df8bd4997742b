import type { Quantization } from "../header/model.js";

/** The values that whole rows of codes stand for. Takes a quantization that has passed G18. */
export function dequantize(quantization: Quantization, stored: Uint8Array): Float32Array<ArrayBuffer> {
  const { bits, offsets, scales, numLiterals, literals } = quantization;
  const channels = offsets.length;
  const rowBytes = Math.ceil((channels * bits) / 8);
  const mask = 2 ** bits - 1;
  const values = new Float32Array((stored.length / rowBytes) * channels);
  let filled = 0;
  for (let rowStart = 0; rowStart < stored.length; rowStart += rowBytes) {
    let firstLiteral = 0;
    for (let channel = 0; channel < channels; channel++) {
      const bit = channel * bits;
      const code = (stored[rowStart + (bit >>> 3)]! >> (bit & 7)) & mask;
      const literalCount = numLiterals.length === 0 ? 0 : numLiterals[channel]!;
      const scaledCodes = mask + 1 - literalCount;
      // JavaScript computes in Float64, and the store rounds to Float32, just as the spec asks.
      if (code < scaledCodes) values[filled] = offsets[channel]! + scales[channel]! * code;
      else values[filled] = literals[firstLiteral + code - scaledCodes]!;
      firstLiteral += literalCount;
      filled++;
    }
  }
  return values;
}
