import { checkIds } from "./invariants/ids.js";
import { checkLayoutsAgree } from "./invariants/layouts.js";
import { checkRows } from "./invariants/rows.js";
import { checkValues } from "./invariants/values.js";
import type { Container } from "./storage/container.js";

/** Checks the levels that opening a file does not: checksums, then invariants. */
export async function validate(file: Container): Promise<void> {
  await file.segments.checkAll();
  await checkRows(file);
  await checkLayoutsAgree(file);
  await checkIds(file);
  await checkValues(file);
}
