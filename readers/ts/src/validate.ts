import { checkIds } from "./invariants/ids.js";
import { checkItems } from "./invariants/items.js";
import { checkLayoutsAgree } from "./invariants/layout-agreement.js";
import { checkLayouts } from "./invariants/layouts.js";
import type { Container } from "./storage/container.js";

/** Checks the levels that opening a file does not: checksums, then invariants. */
export async function validate(file: Container): Promise<void> {
  await file.segments.checkAll();
  await checkLayouts(file);
  await checkLayoutsAgree(file);
  await checkIds(file);
  await checkItems(file);
}
