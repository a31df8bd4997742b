import { refuse } from "../error.js";
import { quote } from "../quote.js";
import { isRagged, NONE, type Column, type Header } from "./model.js";
import { allTypes, layoutsOf } from "./traverse.js";

type Uses = (header: Header) => boolean;

function hasData(header: Header, test: (column: Column) => boolean): boolean {
  const owners = [...allTypes(header), ...header.relations.flatMap(layoutsOf)];
  return owners.some(({ data }) => data.some(test));
}

function hasDeclarations(header: Header): boolean {
  return header.relations.some(({ reverse }) => reverse !== NONE) || hasData(header, ({ isTime }) => isTime);
}

/** The features that this reader knows, each with the test of whether a header uses it. */
const FEATURES = new Map<string, Uses>([
  ["sparse-rows", ({ relations }) => relations.flatMap(layoutsOf).some((layout) => layout.rows)],
  ["quantized-data", (header) => hasData(header, ({ quantization }) => quantization !== undefined)],
  ["ragged-data", (header) => hasData(header, isRagged)],
  ["retired-nodes", ({ nodeTypes }) => nodeTypes.some((type) => type.retired !== NONE)],
]);

/** Those that only a program that changes the file has to know. */
const UPDATE_FEATURES = new Map<string, Uses>([
  ["declarations", hasDeclarations],
  ["build-record", ({ build }) => build !== undefined],
  ["collection", ({ collection }) => collection !== undefined],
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

/** Checks H7 and H8. */
export function checkFeaturesListed(header: Header, toRead: Set<string>, toUpdate: Set<string>): void {
  for (const [rule, features, listed, action] of [
    ["H7", FEATURES, toRead, "read"],
    ["H8", UPDATE_FEATURES, toUpdate, "update"],
  ] as const) {
    for (const [feature, isUsedBy] of features) {
      if (!listed.has(feature) && isUsedBy(header)) {
        refuse(rule, `the file uses the feature ${quote(feature)}, but does not list it as required to ${action}`);
      }
    }
  }
}
