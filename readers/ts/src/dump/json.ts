import { escapeControls } from "../quote.js";

/** A `bigint` prints as a decimal string, a `Map` as an object, and `undefined` as null. */
export type Json =
  undefined | boolean | number | bigint | string | Json[] | Map<string, Json> | Hex | { [key: string]: Json };

/** Bytes that print as a hexadecimal string, and are read only then. */
export class Hex {
  constructor(readonly pieces: () => AsyncIterable<Uint8Array>) {}
}

export async function* jsonText(value: Json): AsyncGenerator<string> {
  if (typeof value === "bigint") {
    yield `"${value}"`;
  } else if (typeof value !== "object") {
    yield escapeControls(JSON.stringify(value ?? null));
  } else if (value instanceof Hex) {
    yield '"';
    for await (const piece of value.pieces()) yield Buffer.from(piece).toString("hex");
    yield '"';
  } else if (Array.isArray(value)) {
    yield "[";
    for (const [i, item] of value.entries()) {
      if (i > 0) yield ",";
      yield* jsonText(item);
    }
    yield "]";
  } else {
    yield "{";
    let separator = "";
    const entries = value instanceof Map ? value : Object.entries(value);
    for (const [key, item] of entries) {
      yield `${separator}${escapeControls(JSON.stringify(key))}:`;
      yield* jsonText(item);
      separator = ",";
    }
    yield "}";
  }
}
