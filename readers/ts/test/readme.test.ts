import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFile, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { load } from "./suite.js";

test("the README's example runs in a project that has the package installed", async (t) => {
  const root = fileURLToPath(new URL("..", import.meta.url));
  const [, example] = /```js\n(.*?)```/s.exec(await readFile(join(root, "README.md"), "utf8"))!;
  const project = await mkdtemp(join(tmpdir(), "gformat-"));
  t.after(() => rm(project, { recursive: true }));
  await mkdir(join(project, "node_modules"));
  await symlink(root, join(project, "node_modules", "gformat"));
  await writeFile(join(project, "example.mjs"), example!);
  await copyFile(load("valid", "example").path, join(project, "graph.gf"));
  const env = { ...process.env, FORCE_COLOR: "0" };
  const output = execFileSync(process.execPath, ["example.mjs"], { cwd: project, env, encoding: "utf8" });
  assert.equal(output, "0 -> 2 1\n1 -> 2 1\n");
});
