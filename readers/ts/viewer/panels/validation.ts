import type { Progress } from "../../src/index.js";
import { h } from "../dom.js";
import { byteSize } from "../format.js";
import type { Opened } from "../opening.js";
import { button } from "../widgets.js";
import type { Job, Report } from "../worker.js";

let scriptUrl: string | undefined;

function startWorker(): Worker {
  scriptUrl ??= URL.createObjectURL(new Blob([document.querySelector("script")!.text], { type: "text/javascript" }));
  return new Worker(scriptUrl);
}

function describeProgress({ stage, done, total }: Progress): string {
  if (stage === "checksums") return `Checksums: ${byteSize(done)} of ${byteSize(total)}`;
  return `The checksums are right. Graph rules: step ${Math.min(done + 1, total)} of ${total}`;
}

/** A button that starts and stops validation, with its progress and its verdict. */
export function validationControls({ origin, parts, signal }: Opened): HTMLElement {
  const bar = h("progress", { "aria-label": "Validation", hidden: "" });
  const stage = h("span", { class: "note" });
  const verdict = h("span", { role: "status" });
  const toggle = button("Validate", () => (worker ? finish("Stopped before the end.") : start()));
  let worker: Worker | undefined;
  let checksumsAreRight = false;

  function start(): void {
    checksumsAreRight = false;
    worker = startWorker();
    worker.onmessage = ({ data }: MessageEvent<Report>) => receive(data);
    worker.onerror = () => finish("The validation did not finish: the browser stopped it.", "failure");
    worker.postMessage({ origin, headerChecksums: parts.files.map((file) => file.headerChecksum) } satisfies Job);
    toggle.textContent = "Stop";
    verdict.textContent = "";
    bar.removeAttribute("value");
    bar.hidden = false;
  }

  function receive(report: Report): void {
    switch (report.kind) {
      case "progress":
        checksumsAreRight = report.progress.stage === "invariants";
        bar.value = report.progress.done / report.progress.total;
        stage.textContent = describeProgress(report.progress);
        return;
      case "valid":
        return finish("Valid: all checksums and rules hold.", "success");
      case "invalid":
        return finish(`Invalid. ${report.message}`, "failure");
      case "undecided": {
        const reached = checksumsAreRight
          ? "The checksums are right, but the graph rules were not all checked."
          : "The validation did not finish.";
        return finish(`${reached} ${report.message}`, "failure");
      }
    }
  }

  function finish(message: string, className = ""): void {
    worker?.terminate();
    worker = undefined;
    toggle.textContent = "Validate";
    bar.hidden = true;
    stage.textContent = "";
    verdict.className = className;
    verdict.textContent = message;
  }

  signal.addEventListener("abort", () => worker?.terminate());
  return h("div", { class: "controls" }, toggle, bar, stage, verdict);
}
