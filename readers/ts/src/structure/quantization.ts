import { isOneOf } from "../dtype.js";
import { refuse } from "../error.js";
import type { Column, Header, Quantization } from "../header/model.js";
import { product } from "../header/names.js";
import { dataGroups, describeRelation } from "../header/traverse.js";
import { quote } from "../quote.js";
import { compareBytes } from "../text.js";

/** Says how a quantized column breaks G18, if it does. */
function faultOf(column: Column, quantization: Quantization): string | undefined {
  const { bits, rowShape, offsets, scales, numLiterals, literals } = quantization;
  if (bits !== 8 && bits !== 4) return `has ${bits} bits, and not 8 or 4`;
  if (rowShape.length > 15) return "has a row shape of more than 15 dimensions";
  const channels = offsets.length;
  if (channels === 0 || product(rowShape) !== BigInt(channels) || scales.length !== channels) {
    return "does not have a channel, or an offset and a scale for each";
  }
  if (!offsets.every(Number.isFinite) || !scales.every(Number.isFinite)) {
    return "has an offset or a scale that is not finite";
  }
  if (numLiterals.length !== 0 && numLiterals.length !== channels) return "does not count the literals of each channel";
  if (numLiterals.some((count) => count >= 2 ** bits)) return "has a channel with no code left for its scale";
  const counted = numLiterals.reduce((sum, count) => sum + count, 0);
  if (counted !== literals.length) return `counts ${counted} literals, but has ${literals.length}`;
  const rowBytes = BigInt(Math.ceil((channels * bits) / 8));
  if (!isOneOf(column.dtype, "UInt8") || column.rowShape.length !== 1 || column.rowShape[0] !== rowBytes) {
    return `is not stored as UInt8 in rows of ${rowBytes} bytes`;
  }
  return undefined;
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function equalBitForBit(a: Quantization | undefined, b: Quantization | undefined): boolean {
  if (!a || !b) return a === b;
  const vectors = ["rowShape", "offsets", "scales", "numLiterals", "literals"] as const;
  return a.bits === b.bits && vectors.every((name) => compareBytes(bytesOf(a[name]), bytesOf(b[name])) === 0);
}

/** Checks G18 and G19. */
export function checkQuantizations(header: Header): void {
  for (const { data, where } of dataGroups(header)) {
    for (const column of data) {
      const fault = column.quantization && faultOf(column, column.quantization);
      if (fault) refuse("G18", `the quantized column ${quote(column.name)} in ${where} ${fault}`);
    }
  }
  for (const relation of header.relations) {
    const { csc, csr } = relation;
    if (!csc || !csr) continue;
    for (const [i, { name, quantization }] of csc.data.entries()) {
      if (equalBitForBit(quantization, csr.data[i]!.quantization)) continue;
      refuse("G19", `the two layouts of ${describeRelation(relation)} quantize the column ${quote(name)} differently`);
    }
  }
}
