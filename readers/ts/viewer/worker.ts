import { openGraph } from "../src/graph/graph.js";
import { GformatError, type Progress } from "../src/index.js";
import { explain } from "./messages.js";
import { sourceOf, type Origin } from "./opening.js";

/** What the worker tells the page. `undecided` is a failure that says nothing about the file. */
export type Report =
  { kind: "progress"; progress: Progress } | { kind: "valid" } | { kind: "invalid" | "undecided"; message: string };

const REPORT_EVERY_MS = 50;

function report(message: Report): void {
  postMessage(message);
}

async function validate(origin: Origin): Promise<void> {
  const openers = origin.map((file) => () => sourceOf(file));
  const graph = await openGraph(openers, {});
  let reportedAt = -Infinity;
  await graph.validate({
    onProgress(progress) {
      const isTooSoon = performance.now() - reportedAt < REPORT_EVERY_MS;
      if (isTooSoon && progress.stage === "checksums") return;
      reportedAt = performance.now();
      report({ kind: "progress", progress });
    },
  });
}

/** Validates the origin that the page sends. This runs in a worker, since one rule can compute for minutes. */
export function serveValidation(): void {
  addEventListener("message", ({ data }: MessageEvent<Origin>) => {
    validate(data).then(
      () => report({ kind: "valid" }),
      (error: unknown) => {
        const isInvalid = error instanceof GformatError && error.code === "invalid";
        report({ kind: isInvalid ? "invalid" : "undecided", message: explain(error) });
      },
    );
  });
}
