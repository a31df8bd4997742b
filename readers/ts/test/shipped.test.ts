import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

test("the page that the Python package ships is the one that these sources build", () => {
  const read = (path: string) => readFileSync(new URL(path, import.meta.url));
  const isCurrent = read("../dist/viewer.html").equals(read("../../../gformat/_cli/viewer.html"));
  assert.ok(isCurrent, "run `npm run ship` in readers/ts, and commit the page");
});
