import { GformatError } from "../error.js";

/** `setTimeout` takes a longer delay for 0. */
const MAX_DELAY = 2 ** 31 - 1;

/**
 * Aborts the requests to a server once none of them has got anything for some time. It watches them together, since a
 * browser makes some wait for a connection while others are served.
 */
export class Watchdog {
  private readonly requests = new Set<AbortController>();
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly timeoutMs: number) {}

  /** Runs a request, whose signal fires when the time is up or when the caller's own signal does. */
  async watch<T>(own: AbortSignal | null | undefined, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const control = new AbortController();
    const abort = () => control.abort(own?.reason);
    own?.throwIfAborted();
    own?.addEventListener("abort", abort);
    this.requests.add(control);
    if (this.requests.size === 1) this.noteProgress();
    try {
      return await request(control.signal);
    } finally {
      own?.removeEventListener("abort", abort);
      this.requests.delete(control);
      if (this.requests.size === 0) clearTimeout(this.timer);
    }
  }

  noteProgress(): void {
    clearTimeout(this.timer);
    if (this.timeoutMs > MAX_DELAY) return;
    this.timer = setTimeout(() => {
      const reason = new GformatError("source", `the server sent nothing for ${this.timeoutMs / 1000} seconds`);
      for (const request of this.requests) request.abort(reason);
      // A request that starts before the aborted ones have ended needs a timer too.
      this.requests.clear();
    }, this.timeoutMs);
  }
}
