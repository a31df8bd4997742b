import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { load } from "./suite.js";

function dump(...args: string[]) {
  const program = fileURLToPath(new URL("../dist/gf-dump.js", import.meta.url));
  return spawnSync(process.execPath, [program, ...args], { encoding: "utf8" });
}

test("edges are printed with exact node numbers", () => {
  const { path, edges } = load("valid", "numbers-2e62");
  const { status, stdout } = dump(path);
  assert.deepEqual([status, stdout.split("\n")], [0, [...edges, ""]]);
});

test("--json prints the content, with names as data and no control character", () => {
  const { path, content } = load("valid", "texts");
  const { stdout } = dump("--json", path);
  assert.deepEqual(JSON.parse(stdout), content);
  assert.match(stdout, /^[^\p{Cc}\p{Cf}]*\n$/u);
});

test("a broken rule exits with 1, names the rule and prints nothing", () => {
  const { status, stdout, stderr } = dump(load("invalid", "I11-blob").path);
  assert.deepEqual([status, stdout], [1, ""]);
  assert.match(stderr, /^gf-dump: \[I11] /);
});

test("any other failure exits with 2 and one line of text", () => {
  for (const [args, message] of [
    [[], /usage/],
    [["missing\x1b[2J.gf"], /ENOENT.*missing\\u001b/],
    [["--max-bytes", "9", load("valid", "example").path], /maxBytes is 9/],
  ] as const) {
    const { status, stderr } = dump(...args);
    assert.equal(status, 2);
    assert.match(stderr, message);
    assert.match(stderr, /^\P{Cc}*\n$/u);
  }
});
