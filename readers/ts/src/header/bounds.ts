import type { NodeType } from "./model.js";

export function nodesIn(type: NodeType, partition: number): bigint {
  return type.bounds[partition + 1]! - type.bounds[partition]!;
}

/** The partition that owns a node of the type, and the node's row there. */
export function locate(type: NodeType, node: bigint): [partition: number, row: bigint] {
  let low = 0;
  let high = type.bounds.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (type.bounds[middle]! <= node) low = middle;
    else high = middle;
  }
  return [low, node - type.bounds[low]!];
}
