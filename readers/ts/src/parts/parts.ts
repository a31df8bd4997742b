import { GformatError } from "../error.js";
import { listedPartitions } from "../header/listing.js";
import type { Header, Layout } from "../header/model.js";
import { numRetired } from "../header/names.js";
import { allTypes } from "../header/traverse.js";
import { withDefaults, type Options, type Settings } from "../options.js";
import { quote } from "../quote.js";
import { mapConcurrently } from "../storage/concurrency.js";
import type { Source } from "../source/source.js";
import { Container } from "../storage/container.js";

/** Opens the bytes of one file. */
export type Opener = () => Source | Promise<Source>;

/** The files behind an open graph: one, or several parts of the same graph. */
export class Parts {
  /** The header of the first file. All agree with it on the types, relations, bounds and counts. */
  readonly header: Header;
  /** For each partition, whether some file holds it. */
  readonly present: boolean[];
  readonly settings: Settings;

  /** Messages call the files by `names`, or else by their positions in the list. */
  constructor(
    readonly files: readonly Container[],
    readonly names?: readonly string[],
  ) {
    this.header = files[0]!.header;
    this.settings = files[0]!.settings;
    if (files.length > 1) checkSameGraph(files, names);
    this.present = Array.from(this.header.present, (_, p) => this.holding(p) !== undefined);
  }

  /** Opens every file, or leaves none open. */
  static async open(openers: readonly Opener[], options: Options, names?: readonly string[]): Promise<Parts> {
    if (openers.length === 0) throw new RangeError("there is no file to open: the list is empty");
    const settings = withDefaults(options);
    const files: Container[] = [];
    try {
      await mapConcurrently(openers, async (opener, i) => {
        files[i] = await inFile(i, openers.length, names, async () => Container.open(await opener(), settings));
      });
      return new Parts(files, names);
    } catch (error) {
      await closeAll(files);
      throw error;
    }
  }

  /** The first file in which a partition is present. */
  holding(partition: number): Container | undefined {
    return this.files.find(({ header }) => header.present[partition] === 1);
  }

  close(): Promise<void> {
    return closeAll(this.files);
  }
}

async function closeAll(files: readonly Container[]): Promise<void> {
  await Promise.all(files.map((file) => file.source.close()));
}

/** Runs work on one of `count` files. Where there are several, a failure says which. */
export async function inFile<T>(
  index: number,
  count: number,
  names: readonly string[] | undefined,
  work: () => Promise<T>,
): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const file = names ? `in ${quote(names[index]!)}` : `file ${index + 1} of ${count}`;
    if (count > 1 && error instanceof GformatError) error.message += ` (${file})`;
    throw error;
  }
}

function layoutOutline(layout: Layout | undefined): unknown {
  if (!layout) return undefined;
  const filled = [...listedPartitions(layout)].filter(([, { numEdges }]) => numEdges > 0n);
  const edges = filled.map(([p, { numEdges }]) => `${p}:${numEdges}`).join();
  return [layout.rowOrder, edges, Boolean(layout.weights), Boolean(layout.edgeIds)];
}

/** What all parts of a graph have in common, whichever arrays they store. */
function outline(header: Header): string {
  const { nodeTypes, relations } = header;
  return JSON.stringify([
    allTypes(header).map(({ name, bounds, ids }) => [name, bounds.join(), ids?.kind, Boolean(ids?.order)]),
    nodeTypes.map((type) => `${numRetired(header, type)}`),
    relations.map((r) => [r.srcType, r.name, r.dstType, `${r.numRecords}`, r.mirrored, r.reverse]),
    relations.map((r) => [layoutOutline(r.csc), layoutOutline(r.csr)]),
  ]);
}

function checkSameGraph(files: readonly Container[], names: readonly string[] | undefined): void {
  const label = (i: number) => (names ? quote(names[i]!) : i + 1);
  const first = files[0]!.header;
  const expected = outline(first);
  for (const [i, { header }] of files.entries()) {
    if (i === 0) continue;
    if (first.graphId === "" || header.graphId !== first.graphId) {
      throw new GformatError("mismatch", `the files ${label(0)} and ${label(i)} are not parts of one graph`);
    }
    if (outline(header) !== expected) {
      throw new GformatError(
        "mismatch",
        `the files ${label(0)} and ${label(i)} have one graph id, but describe different graphs`,
      );
    }
  }
}
