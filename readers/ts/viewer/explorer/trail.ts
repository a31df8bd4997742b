import type { GraphNode } from "../directions.js";

/** What an entry of the browser's history holds. Nodes and ids stay out of it, since a browser saves it to disk. */
interface State {
  trail: number;
  step: number;
}

/** The nodes that were visited. Each has an entry in the browser's history, so that its Back and Forward work. */
export class Trail {
  /** Tells this graph's entries from those of a graph that was open before. */
  private readonly id = Math.random();
  private readonly nodes: GraphNode[] = [];
  private step = -1;

  /** Calls `onMove` when the browser goes back or forward, until `signal` fires. */
  constructor(signal: AbortSignal, onMove: () => void) {
    const move = (event: PopStateEvent) => {
      const state = event.state as State | null;
      if (state?.trail !== this.id) return;
      this.step = state.step;
      onMove();
    };
    // The browser would scroll to where the entry was left, and away from the heading that gets the focus.
    history.scrollRestoration = "manual";
    addEventListener("popstate", move, { signal });
  }

  get current(): GraphNode | undefined {
    return this.nodes[this.step];
  }

  get canGoBack(): boolean {
    return this.step > 0;
  }

  add(node: GraphNode): void {
    this.step++;
    this.nodes.splice(this.step, Infinity, node);
    const state: State = { trail: this.id, step: this.step };
    if (this.step === 0) history.replaceState(state, "");
    else history.pushState(state, "");
  }
}
