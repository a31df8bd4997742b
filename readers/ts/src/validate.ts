import type { ValidateOptions } from "./graph/types.js";
import { checkCollection } from "./invariants/collection.js";
import { checkIds } from "./invariants/ids.js";
import { checkItems } from "./invariants/items.js";
import { checkLayoutsAgree } from "./invariants/layout-agreement.js";
import { checkLayouts } from "./invariants/layouts.js";
import { checkRagged } from "./invariants/ragged.js";
import { checkRetired } from "./invariants/retired.js";
import { inFile, type Parts } from "./parts/parts.js";
import type { Container } from "./storage/container.js";

const INVARIANTS = [checkRagged, checkLayouts, checkLayoutsAgree, checkRetired, checkCollection, checkIds, checkItems];

/** Checks the levels that opening does not, in each file alone: checksums, then invariants. */
export async function validateParts({ files, names }: Parts, { onProgress }: ValidateOptions): Promise<void> {
  const eachFile = async (work: (file: Container) => Promise<void>) => {
    for (const [i, file] of files.entries()) await inFile(i, files.length, names, () => work(file));
  };

  const bytes = files.reduce((sum, file) => sum + file.segments.bytesToCheck(), 0);
  let checked = 0;
  await eachFile((file) =>
    file.segments.checkAll((size) => {
      checked += size;
      onProgress?.({ stage: "checksums", done: checked, total: bytes });
    }),
  );

  const steps = files.length * INVARIANTS.length;
  let done = 0;
  onProgress?.({ stage: "invariants", done, total: steps });
  await eachFile(async (file) => {
    for (const check of INVARIANTS) {
      await check(file);
      done++;
      onProgress?.({ stage: "invariants", done, total: steps });
    }
  });
}
