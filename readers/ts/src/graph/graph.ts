import { dtypeName, type Tensor } from "../dtype.js";
import { GformatError } from "../error.js";
import { absentBlobs, storedBlobs } from "../header/blobs.js";
import { placeLayout } from "../header/traverse.js";
import { quote } from "../quote.js";
import type { Container } from "../storage/container.js";
import { validate } from "../validate.js";
import { layoutOf } from "./layout.js";
import { nodeTypeOf } from "./node-type.js";
import type { Graph } from "./types.js";

export function graphOf(file: Container): Graph {
  const { header } = file;
  const nodeTypes = header.nodeTypes.map((type) => nodeTypeOf(file, type));
  // Keys may overlap in the header, so their strings can be far larger than it. They are made only when asked for.
  let indexes: Map<string, number> | undefined;
  const stored = () => (indexes ??= storedBlobs(header));

  return {
    generation: file.generation,
    graphId: header.graphId,
    metadata: header.metadata,
    present: Array.from(header.present, Boolean),
    nodeTypes,
    relations: header.relations.map((relation) => ({
      src: nodeTypes[relation.srcType]!,
      name: relation.name,
      dst: nodeTypes[relation.dstType]!,
      numEdges: relation.numEdges,
      numRecords: relation.numRecords,
      mirrored: relation.mirrored,
      csc: relation.csc && layoutOf(file, placeLayout(header, relation, relation.csc)),
      csr: relation.csr && layoutOf(file, placeLayout(header, relation, relation.csr)),
    })),
    get blobs() {
      return [...stored().keys()];
    },
    get absentBlobs() {
      return absentBlobs(header);
    },
    async blob(key) {
      const index = stored().get(key);
      if (index === undefined) {
        if (absentBlobs(header).includes(key))
          throw new GformatError("absent", `the blob ${quote(key)} lies in another part`);
        throw new RangeError(`the graph has no blob ${quote(key)}`);
      }
      const values = await file.values(index);
      return { dtype: dtypeName(header.names.get(index).dtype), shape: [...file.shape(index)], values } as Tensor;
    },
    validate: () => validate(file),
    close: () => file.source.close(),
  };
}
