import { GformatError, type ErrorCode } from "../src/index.js";
import { escapeControls } from "../src/quote.js";

/** A failure whose message is already meant for the user. */
export class Notice extends Error {}

const CUT_OFF = "The file is cut off. Copy or download it again.";
const TOO_NEW = "The file needs a newer viewer.";

/** Rules whose breach has a likelier cause than damage. */
const BY_RULE: Record<string, string> = {
  P1: "This is not a .gf file. The command “gformat convert” makes one from an edge list.",
  P2: CUT_OFF,
  P3: TOO_NEW,
  P6: CUT_OFF,
  H5: TOO_NEW,
};

const BY_CODE: Record<ErrorCode, string> = {
  invalid: "The file is damaged.",
  unsupported: TOO_NEW,
  absent: "That lies in a part that is not open.",
  mismatch: "These files do not belong together.",
  limit: "That is too large for a browser. The gformat command has no such limit.",
  source: "The file cannot be read.",
};

/** A plain sentence, and then the reader's own words. */
export function explain(error: unknown): string {
  if (error instanceof Notice) return error.message;
  if (!(error instanceof GformatError)) return `The viewer failed: ${escapeControls(String(error))}`;
  const plain = BY_RULE[error.rule ?? ""] ?? BY_CODE[error.code];
  return `${plain} Details: ${escapeControls(error.message)}.`;
}

/** Gives undefined where the data lies in another part. */
export async function unlessAbsent<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof GformatError && error.code === "absent") return undefined;
    throw error;
  }
}
