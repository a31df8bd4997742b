/**
 * - `invalid`: the file breaks the rule in `rule`.
 * - `unsupported`: the array has a dtype, codec, or kind of id or column that this reader does not know.
 * - `absent`: the data lies in another part of the graph.
 * - `mismatch`: files that were opened together are not parts of one graph.
 * - `limit`: the call needs a buffer above `maxBytes`.
 * - `source`: the bytes could not be fetched, or the file changed under the reader.
 */
export type ErrorCode = "invalid" | "unsupported" | "absent" | "mismatch" | "limit" | "source";

/** A fault of the file or its source. A bad argument is a `RangeError` or a `TypeError` instead. */
export class GformatError extends Error {
  override readonly name = "GformatError";
  readonly code: ErrorCode;
  /** The id of the broken rule in spec.md, such as `G3`, where `code` is `invalid`. */
  readonly rule: string | undefined;

  constructor(code: ErrorCode, message: string, { rule, ...options }: { rule?: string; cause?: unknown } = {}) {
    super(rule === undefined ? message : `[${rule}] ${message}`, options);
    this.code = code;
    this.rule = rule;
  }
}

/** `feature` is a dtype, codec or kind with its number, such as `codec 9`. */
export function unsupported(where: string, feature: string): never {
  throw new GformatError("unsupported", `this reader does not know the ${feature} of ${where}`);
}

export function refuse(rule: string, message: string): never {
  throw new GformatError("invalid", message, { rule });
}
