import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { TABLES } from "../dist/header/schema.js";

const schema = readFileSync(new URL("../../../schema/gformat.fbs", import.meta.url), "utf8").replace(/\/\/.*/g, "");
const SCALARS: Record<string, number> = { bool: 1, ubyte: 1, ushort: 2, uint: 4, float: 4, ulong: 8 };
for (const [, name, base] of schema.matchAll(/enum (\w+) : (\w+)/g)) SCALARS[name!] = SCALARS[base!]!;

function declared(keyword: string) {
  const blocks = [...schema.matchAll(RegExp(`${keyword} (\\w+) {([^}]*)}`, "g"))];
  return new Map(blocks.map(([, name, body]) => [name!, [...body!.matchAll(/(\w+): (\[?)(\w+)([^;]*);/g)]]));
}

function storage(type: string, isVector: boolean): object {
  const size = SCALARS[type];
  if (size) return isVector ? { kind: "vector", size, align: size } : { kind: "scalar", size };
  if (type === "string") return { kind: isVector ? "strings" : "string" };
  const sizes = declared("struct")
    .get(type)
    ?.map((field) => SCALARS[field[3]!]!);
  if (!sizes) return { kind: isVector ? "tables" : "table", of: type };
  const align = Math.max(...sizes);
  return { kind: "vector", size: Math.ceil(sizes.reduce((a, b) => a + b) / align) * align, align };
}

function fieldOf(type: string, isVector: boolean, attributes: string): object {
  if (attributes.includes("deprecated")) return { kind: "deprecated" };
  return { ...storage(type, isVector), ...(attributes.includes("required") && { required: true }) };
}

test("the verifier's tables are those of the schema, field by field", () => {
  const expected = [...declared("table")].map(([name, fields]) => [
    name,
    fields.map(([, key, bracket, type, rest]) => [key, fieldOf(type!, bracket === "[", rest!)]),
  ]);
  assert.deepEqual(
    Object.entries(TABLES).map(([name, fields]) => [name, Object.entries(fields)]),
    expected,
  );
});
