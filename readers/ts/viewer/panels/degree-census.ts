import type { Layout } from "../../src/index.js";
import { smaller } from "../../src/sorted.js";
import { mapConcurrently } from "../../src/storage/concurrency.js";

/** Nodes from `start` up to `end`, within one partition. */
interface Run {
  start: bigint;
  end: bigint;
}

const SAMPLE_RUNS = 64n;
const SAMPLE_RUN_LENGTH = 1024n;
const FULL_RUN_LENGTH = 2n ** 17n;
const HUBS = 5;

/** Tallies the degrees of the rows that are at hand: all of them, or a sample. */
export class DegreeCensus {
  /** Bin 0 counts the degree 0, and bin `b` the degrees from 2^(b - 1) up to 2^b. */
  readonly bins: number[] = [0];
  /** The nodes of the highest degrees, the highest first. */
  readonly hubs: { node: bigint; degree: bigint }[] = [];
  /** How many nodes have been tallied, and how many could be. */
  counted = 0n;
  readonly total: bigint;
  private readonly partitions: (Run & { hasEdges: boolean })[] = [];

  constructor(
    private readonly layout: Layout,
    present: readonly boolean[],
  ) {
    for (const [p, { offset, numNodes, numEdges }] of layout.partitions.entries()) {
      if (present[p]) this.partitions.push({ start: offset, end: offset + numNodes, hasEdges: numEdges > 0n });
    }
    this.total = this.partitions.reduce((sum, { start, end }) => sum + end - start, 0n);
  }

  get isSmall(): boolean {
    return this.total <= SAMPLE_RUNS * SAMPLE_RUN_LENGTH;
  }

  /** Reads runs of nodes at even steps. Single nodes would cost a request each. */
  async sample(): Promise<void> {
    const runs: Run[] = [];
    let before = 0n;
    let next = 0n;
    for (const { start, end } of this.partitions) {
      for (; next < SAMPLE_RUNS; next++) {
        const first = start + (next * this.total) / SAMPLE_RUNS - before;
        if (first >= end) break;
        runs.push({ start: first, end: smaller(first + SAMPLE_RUN_LENGTH, end) });
      }
      before += end - start;
    }
    await mapConcurrently(runs, (run) => this.tally(run));
  }

  /** Reads every degree. An error that `onProgress` throws ends the count. */
  async countAll(onProgress?: () => void): Promise<void> {
    await mapConcurrently(this.partitions, async ({ start, end, hasEdges }) => {
      if (!hasEdges) {
        this.bins[0]! += Number(end - start);
        this.counted += end - start;
        return;
      }
      for (let first = start; first < end; first += FULL_RUN_LENGTH) {
        await this.tally({ start: first, end: smaller(first + FULL_RUN_LENGTH, end) });
        onProgress?.();
      }
    });
  }

  private async tally({ start, end }: Run): Promise<void> {
    const degrees = await this.layout.degrees(start, end);
    for (const [i, degree] of degrees.entries()) {
      const bin = degree === 0n ? 0 : degree.toString(2).length;
      while (this.bins.length <= bin) this.bins.push(0);
      this.bins[bin]!++;
      if (degree >= (this.hubs[HUBS - 1]?.degree ?? 1n)) this.offerHub(start + BigInt(i), degree);
    }
    this.counted += end - start;
  }

  /** Among equal degrees the lower node wins, so that the order in which reads end does not matter. */
  private offerHub(node: bigint, degree: bigint): void {
    const last = this.hubs[HUBS - 1];
    if (last?.degree === degree && last.node < node) return;
    this.hubs.push({ node, degree });
    this.hubs.sort((a, b) => Number(b.degree - a.degree) || Number(a.node - b.node));
    this.hubs.splice(HUBS);
  }
}
