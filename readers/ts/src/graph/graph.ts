import { dtypeName, type Tensor } from "../dtype.js";
import { GformatError } from "../error.js";
import { absentBlobs, storedBlobs } from "../header/blobs.js";
import type { Options } from "../options.js";
import { Parts, type Opener } from "../parts/parts.js";
import { quote } from "../quote.js";
import type { Container } from "../storage/container.js";
import { validateParts } from "../validate.js";
import { collectionOf } from "./collection.js";
import { layoutOf } from "./layout.js";
import { nodeTypeOf } from "./node-type.js";
import type { Graph, Relation } from "./types.js";

type Blobs = Map<string, { file: Container; index: number }>;

/** Each blob, in the first part that stores it. */
function findBlobs(parts: Parts): Blobs {
  const blobs: Blobs = new Map();
  for (const file of parts.files) {
    for (const [key, index] of storedBlobs(file.header)) {
      if (!blobs.has(key)) blobs.set(key, { file, index });
    }
  }
  return blobs;
}

export function graphOf(parts: Parts): Graph {
  const { header } = parts;
  const nodeTypes = header.nodeTypes.map((_, t) => nodeTypeOf(parts, t));
  const relations: Relation[] = header.relations.map((relation, r) => ({
    src: nodeTypes[relation.srcType]!,
    name: relation.name,
    dst: nodeTypes[relation.dstType]!,
    numEdges: relation.numEdges,
    numRecords: relation.numRecords,
    mirrored: relation.mirrored,
    csc: relation.csc && layoutOf(parts, r, "csc"),
    csr: relation.csr && layoutOf(parts, r, "csr"),
    get reverse() {
      return relations[relation.reverse];
    },
  }));
  // Keys may overlap in the header, so their strings can be far larger than it. They are made only when asked for.
  let blobs: Blobs | undefined;
  const stored = () => {
    blobs ??= findBlobs(parts);
    return blobs;
  };
  const absent = () => {
    const keys = new Set(parts.files.flatMap((file) => absentBlobs(file.header)));
    return [...keys].filter((key) => !stored().has(key));
  };

  return {
    generation: parts.files[0]!.generation,
    graphId: header.graphId,
    metadata: header.metadata,
    present: parts.present,
    nodeTypes,
    relations,
    build: header.build,
    collection: header.collection && collectionOf(parts, nodeTypes),
    get blobs() {
      return [...stored().keys()];
    },
    get absentBlobs() {
      return absent();
    },
    async blob(key) {
      const found = stored().get(key);
      if (!found) {
        if (absent().includes(key)) throw new GformatError("absent", `the blob ${quote(key)} lies in another part`);
        throw new RangeError(`the graph has no blob ${quote(key)}`);
      }
      const { file, index } = found;
      const values = await file.values(index);
      return { dtype: dtypeName(file.header.names.get(index).dtype), shape: [...file.shape(index)], values } as Tensor;
    },
    validate: (options = {}) => validateParts(parts, options),
    close: () => parts.close(),
  };
}

export async function openGraph(openers: readonly Opener[], options: Options): Promise<Graph> {
  const parts = await Parts.open(openers, options);
  try {
    return graphOf(parts);
  } catch (error) {
    await parts.close();
    throw error;
  }
}
