import { GformatError, type Progress } from "../src/index.js";
import { inFile, Parts } from "../src/parts/parts.js";
import { changed, type Source } from "../src/source/source.js";
import { mapConcurrently } from "../src/storage/concurrency.js";
import { Container } from "../src/storage/container.js";
import { validateParts } from "../src/validate.js";
import { explain } from "./messages.js";
import { nameOf, sourceOf, type Origin } from "./opening.js";

/** The files to validate, and the checksums of the headers that the page shows. */
export interface Job {
  origin: Origin;
  headerChecksums: bigint[];
}

/** What the worker tells the page. `undecided` is a failure that says nothing about the file. */
export type Report =
  { kind: "progress"; progress: Progress } | { kind: "valid" } | { kind: "invalid" | "undecided"; message: string };

const REPORT_EVERY_MS = 50;

function report(message: Report): void {
  postMessage(message);
}

/** Opens a file that the page has opened. A verdict on any other content would not be one on what the page shows. */
async function reopen(source: Source, headerChecksum: bigint): Promise<Container> {
  const file = await Container.open(source, {}).catch((error: unknown) => {
    const hasChanged =
      error instanceof GformatError && (error.code === "invalid" || error.cause instanceof DOMException);
    throw hasChanged ? changed(error) : error;
  });
  if (file.headerChecksum !== headerChecksum) throw changed();
  return file;
}

async function validate({ origin, headerChecksums }: Job): Promise<void> {
  const names = origin.map(nameOf);
  const files = await mapConcurrently(origin, (file, i) =>
    inFile(i, origin.length, names, () => reopen(sourceOf(file), headerChecksums[i]!)),
  );
  let reportedAt = -Infinity;
  await validateParts(new Parts(files, names), {
    onProgress(progress) {
      const isTooSoon = performance.now() - reportedAt < REPORT_EVERY_MS;
      if (isTooSoon && progress.stage === "checksums") return;
      reportedAt = performance.now();
      report({ kind: "progress", progress });
    },
  });
}

/** Validates the files that the page sends. This runs in a worker, since one rule can compute for minutes. */
export function serveValidation(): void {
  addEventListener("message", ({ data }: MessageEvent<Job>) => {
    validate(data).then(
      () => report({ kind: "valid" }),
      (error: unknown) => {
        const isInvalid = error instanceof GformatError && error.code === "invalid";
        report({ kind: isInvalid ? "invalid" : "undecided", message: explain(error) });
      },
    );
  });
}
