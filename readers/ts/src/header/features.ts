import { refuse } from "../error.js";
import { quote } from "../quote.js";
import { NONE, type Header } from "./model.js";
import { layoutsOf } from "./traverse.js";

function usesQuantization({ nodeTypes, relations }: Header): boolean {
  const owners = [...nodeTypes, ...relations.flatMap(layoutsOf)];
  return owners.some(({ data }) => data.some((column) => column.quantization));
}

/** The features that this reader knows, each with the test of whether a header uses it. */
const FEATURES = new Map<string, (header: Header) => boolean>([
  ["sparse-rows", ({ relations }) => relations.flatMap(layoutsOf).some((layout) => layout.rows)],
  ["quantized-data", usesQuantization],
  ["retired-nodes", ({ nodeTypes }) => nodeTypes.some((type) => type.retired !== NONE)],
]);

/** Checks H5. */
export function knownFeatures(required: Iterable<string>): Set<string> {
  const features = new Set<string>();
  for (const feature of required) {
    if (!FEATURES.has(feature)) {
      refuse("H5", `the file needs the feature ${quote(feature)}, which this reader does not know`);
    }
    features.add(feature);
  }
  return features;
}

/** Checks H7. */
export function checkFeaturesListed(header: Header, listed: Set<string>): void {
  for (const [feature, isUsedBy] of FEATURES) {
    if (!listed.has(feature) && isUsedBy(header)) {
      refuse("H7", `the file uses the feature ${quote(feature)}, but does not list it as required to read`);
    }
  }
}
