import type { Indexes } from "../dtype.js";
import { refuse } from "../error.js";
import { listedPartitions } from "../header/listing.js";
import { NONE, type NodeType } from "../header/model.js";
import { allLayouts, describeType, type PlacedLayout } from "../header/traverse.js";
import { lowerBound, risesWithin } from "../sorted.js";
import type { Container } from "../storage/container.js";
import { canLoadRows, loadRows } from "../storage/filled-rows.js";
import { readable } from "./layouts.js";

/** The retired nodes of a type, in memory. */
export class RetiredSet {
  /** Marks the remainders of the retired nodes, which spares most other nodes the search. */
  private readonly marks: Uint8Array;

  constructor(readonly nodes: BigInt64Array) {
    this.marks = new Uint8Array(8 * nodes.length + 1);
    for (const node of nodes) this.marks[Number(node) % this.marks.length] = 1;
  }

  has(node: number | bigint): boolean {
    if (this.marks[Number(node) % this.marks.length] === 0) return false;
    return this.nodes[lowerBound(this.nodes, node)] === BigInt(node);
  }
}

/** I13 for a run of a type's retired nodes. */
export function checkRetiredItems(type: NodeType, nodes: Indexes): void {
  if (!risesWithin(nodes, type.numNodes)) {
    const where = `the retired nodes of ${describeType(type)}`;
    refuse("I13", `${where} do not rise strictly from at least 0 to below ${type.numNodes}`);
  }
}

/** Reads the retired nodes of a type, if it has any, and checks I13. */
export async function loadRetired(file: Container, type: NodeType): Promise<RetiredSet> {
  if (type.retired === NONE) return new RetiredSet(new BigInt64Array(0));
  const nodes = (await file.values(type.retired)) as BigInt64Array;
  checkRetiredItems(type, nodes);
  return new RetiredSet(nodes);
}

function refuseEdge({ where }: PlacedLayout, node: number | bigint): never {
  refuse("I14", `${where} has an edge at the retired node ${node}`);
}

async function checkRows(file: Container, placed: PlacedLayout, retired: RetiredSet): Promise<void> {
  for (const [p, { offset }] of listedPartitions(placed.layout)) {
    if (!canLoadRows(file, placed.layout, p)) continue;
    for (const { row } of await loadRows(file, placed.layout, p)) {
      if (retired.has(offset + row)) refuseEdge(placed, offset + row);
    }
  }
}

async function checkNeighbors(file: Container, placed: PlacedLayout, retired: RetiredSet): Promise<void> {
  for await (const [, indices] of readable(file, placed.layout.indices)) {
    for (const node of indices) {
      if (retired.has(node)) refuseEdge(placed, node);
    }
  }
}

/** Checks I13 and I14. It holds the retired nodes of one type at a time. */
export async function checkRetired(file: Container): Promise<void> {
  const types = file.header.nodeTypes.filter((type) => file.canRead(type.retired));
  for (const type of types) await loadRetired(file, type);
  const layouts = allLayouts(file.header);
  for (const type of types) {
    const retired = await loadRetired(file, type);
    for (const placed of layouts) {
      if (placed.rowType === type) await checkRows(file, placed, retired);
      if (placed.neighborType === type) await checkNeighbors(file, placed, retired);
    }
  }
}
