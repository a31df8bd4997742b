import { refuse } from "../error.js";
import { nodesIn } from "../header/bounds.js";
import { listedPartitions } from "../header/listing.js";
import type { Header } from "../header/model.js";
import { allLayouts, allTypes, describeRelation, describeType } from "../header/traverse.js";
import { neverFalls, risesWithin } from "../sorted.js";

function checkNodeTypes(header: Header): void {
  const { nodeTypes, present } = header;
  if (nodeTypes.length === 0) refuse("G2", "the file has no node type");
  const seen = new Set([""]);
  for (const type of nodeTypes) {
    if (seen.has(type.name)) refuse("G2", `${describeType(type)} has an empty or repeated name`);
    seen.add(type.name);
  }
  for (const type of allTypes(header)) {
    const { bounds, numNodes } = type;
    if (numNodes > 2n ** 62n) refuse("G3", `${describeType(type)} has more than 2^62 nodes`);
    const spansNodes = bounds[0] === 0n && bounds.at(-1) === numNodes;
    if (bounds.length !== present.length + 1 || !spansNodes || !neverFalls(bounds)) {
      refuse("G3", `the bounds of ${describeType(type)} do not cut ${numNodes} nodes into ${present.length} ranges`);
    }
  }
}

function checkRelations({ relations, nodeTypes }: Header): void {
  const seen = new Set<string>();
  for (const relation of relations) {
    const { srcType, dstType, name } = relation;
    if (Math.max(srcType, dstType) >= nodeTypes.length) {
      refuse("G4", `${describeRelation(relation)} refers to a node type that does not exist`);
    }
    const identity = `${srcType} ${dstType} ${name}`;
    if (name === "" || seen.has(identity)) refuse("G4", `${describeRelation(relation)} has no name or is repeated`);
    seen.add(identity);
  }
  for (const relation of relations) {
    if (!relation.csc && !relation.csr) refuse("G5", `${describeRelation(relation)} has no layout`);
  }
}

function checkPartitions(header: Header): void {
  const layouts = allLayouts(header);
  for (const { layout, where } of layouts) {
    if (!layout.listed) continue;
    if (!layout.rows) refuse("G17", `${where} lists partitions, but has no rows`);
    if (!risesWithin(layout.listed, header.present.length)) {
      refuse("G17", `the partitions that ${where} lists do not rise strictly below ${header.present.length}`);
    }
  }
  for (const { layout, rowType, where } of layouts) {
    const expected = (layout.listed ?? header.present).length;
    if (layout.partitions.length !== expected) {
      refuse("G6", `${where} has ${layout.partitions.length} partitions, not ${expected}`);
    }
    for (const [p, { offset, numNodes }] of listedPartitions(layout)) {
      if (offset !== rowType.bounds[p] || numNodes !== nodesIn(rowType, p)) {
        refuse("G6", `partition ${p} of ${where} does not follow the bounds of ${describeType(rowType)}`);
      }
    }
  }
  for (const { layout, relation, where } of layouts) {
    if (relation.numEdges > 2n ** 61n || relation.numRecords > 2n ** 61n) {
      refuse("G7", `${describeRelation(relation)} has more than 2^61 edges or records`);
    }
    let total = 0n;
    for (const [p, { numNodes, numEdges }] of listedPartitions(layout)) {
      if (numNodes === 0n && numEdges !== 0n) refuse("G7", `partition ${p} of ${where} has edges but no nodes`);
      total += numEdges;
    }
    if (total !== relation.numEdges) refuse("G7", `${where} has ${total} edges, not ${relation.numEdges}`);
  }
}

/** Checks G1 to G7, and G17. */
export function checkGraph(header: Header): void {
  const { numPartitions, present } = header;
  if (numPartitions < 1 || numPartitions > 2 ** 20) refuse("G1", `the file has ${numPartitions} partitions`);
  if (present.length !== Number(numPartitions) || present.some((flag) => flag > 1)) {
    refuse("G1", `"present" does not hold a 0 or 1 for each of ${numPartitions} partitions`);
  }
  checkNodeTypes(header);
  checkRelations(header);
  checkPartitions(header);
}
