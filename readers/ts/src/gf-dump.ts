#!/usr/bin/env node
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { content } from "./dump/content.js";
import { edgeLines } from "./dump/edges.js";
import { jsonText } from "./dump/json.js";
import { GformatError } from "./error.js";
import { Parts } from "./parts/parts.js";
import { escapeControls } from "./quote.js";
import { fileSource } from "./source/file.js";
import { Container } from "./storage/container.js";
import { validateParts } from "./validate.js";

const USAGE = "usage: gf-dump [--json] [--max-bytes N] FILE";
const HELP = `${USAGE}

Checks a .gf file against every rule, then prints a "src dst" line per edge.

  --json         print the whole content instead
  --max-bytes N  the largest buffer to allocate (maxBytes; default 1073741824)

Exits with 1 if the file breaks a rule, and with 2 for any other failure.`;

async function* jsonLine(file: Container): AsyncGenerator<string> {
  yield* jsonText(content(file));
  yield "\n";
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { json: { type: "boolean" }, "max-bytes": { type: "string" }, help: { type: "boolean", short: "h" } },
    allowPositionals: true,
  });
  if (values.help) return console.log(HELP);
  if (positionals.length !== 1) throw new Error(USAGE);
  const file = await Container.open(await fileSource(positionals[0]!), {
    maxBytes: values["max-bytes"] === undefined ? undefined : Number(values["max-bytes"]),
  });
  try {
    await validateParts(new Parts([file]), {});
    await pipeline(values.json ? jsonLine(file) : edgeLines(file), process.stdout);
  } finally {
    await file.source.close();
  }
}

main().catch((error: NodeJS.ErrnoException) => {
  // Whoever reads the output, such as `head`, has seen enough.
  if (error.code === "EPIPE") return;
  console.error(`gf-dump: ${escapeControls(error.message)}`);
  process.exitCode = error instanceof GformatError && error.code === "invalid" ? 1 : 2;
});
