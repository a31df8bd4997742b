import type { NodeType } from "../header/model.js";
import { numRetired } from "../header/names.js";
import { checkRetiredItems } from "../invariants/retired.js";
import type { Container } from "../storage/container.js";
import { itemsBetween } from "../storage/search.js";

/** Tells whether single nodes are retired, by a search in the file. Every part holds the whole list. */
export class RetiredNodes {
  readonly count: bigint;

  constructor(
    private readonly file: Container,
    private readonly type: NodeType,
  ) {
    this.count = numRetired(file.header, type);
  }

  async has(node: bigint): Promise<boolean> {
    const { file, type } = this;
    if (this.count === 0n) return false;
    const { items } = await itemsBetween(file, type.retired, node, node + 1n, (seen) => checkRetiredItems(type, seen));
    return items.length > 0;
  }
}
