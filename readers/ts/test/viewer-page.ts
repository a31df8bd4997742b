// The viewer in a browser, and what a user does there.
import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext } from "node:test";
import type { Locator } from "playwright-core";
import { launchChromium } from "./chromium.js";
import type { Handler } from "./server.js";

export const VIEWER = new URL("../dist/viewer.html", import.meta.url).href;

// One page serves all tests, as it would a user who opens file after file.
const browser = await launchChromium();
after(() => browser.close());
export const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
export const requests: string[] = [];
const faults: string[] = [];
page.on("request", (request) => requests.push(request.url()));
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
await page.goto(VIEWER);

export const panel = (name: string) => page.locator(`section[aria-label="${name}"]`);
export const explorer = panel("Neighbourhood");
export const neighborhood = page.locator(".neighborhood");
export const press = (name: string) => page.locator("button", { hasText: name }).first().press("Enter");
export const heading = () => page.locator("h3").textContent();
export const text = async (locator: Locator) => (await locator.innerText()).replace(/\s+/g, " ");
export const bars = (name: string) => panel(name).locator(".bar title").allTextContents();
export const drawn = () => explorer.locator(".node[role=button] title").allTextContents();

export async function settle(): Promise<void> {
  await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
  assert.deepEqual(faults.splice(0), []);
}

export async function choose(...paths: string[]): Promise<void> {
  await page.setInputFiles("#files", paths);
  await settle();
}

export async function submit(selector: string, value: string): Promise<void> {
  await page.fill(selector, value);
  await page.keyboard.press("Enter");
  await settle();
}

export const search = (id: string) => submit("input[type=search]", id);

export async function verdict(): Promise<string> {
  const status = panel("Summary").locator("[role=status]:not(:empty)");
  return (await status.textContent())!;
}

export function acrossOrigins(handle: Handler): Handler {
  return (request, response) => {
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-expose-headers", "Content-Range, ETag");
    handle(request, response);
  };
}

export async function onDisk(t: TestContext, bytes: Uint8Array | string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "gformat-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "graph.gf"), bytes);
  return join(folder, "graph.gf");
}
