// Makes the two programs that are one file each, with the licences of their libraries: the viewer and gf-dump.
import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = dirname(fileURLToPath(import.meta.url));
const read = (...path) => readFile(join(root, ...path), "utf8");

async function bundle(entry, options) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
    ...options,
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  return { text: outputFiles[0].text, inputs: Object.keys(inputs) };
}

async function licences(inputs) {
  const packages = new Set(inputs.flatMap((path) => /^node_modules\/[^/]+/.exec(path) ?? []));
  const texts = [`gformat\n\n${await read("LICENSE")}`];
  for (const folder of [...packages].sort()) texts.push(`${folder.split("/")[1]}\n\n${await read(folder, "LICENSE")}`);
  return texts.join("\n\n");
}

function escapeHtml(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

function allow(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

async function viewer() {
  const script = await bundle("viewer/main.ts", { minify: true });
  const style = await bundle("viewer/style.css", { minify: true });
  // The browser runs this one script and nothing else, whatever a file holds. `data:` is how libzstd loads its code.
  const policy = [
    "default-src 'none'",
    `script-src ${allow(script.text)} 'wasm-unsafe-eval'`,
    `style-src ${allow(style.text)}`,
    "worker-src blob:",
    "connect-src http: https: data:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const pieces = {
    policy: `<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}" />`,
    style: `<style>${style.text}</style>`,
    licences: `<pre>${escapeHtml(await licences(script.inputs))}</pre>`,
    script: `<script>${script.text}</script>`,
  };
  const page = await read("viewer/index.html");
  return page.replace(/<!-- build: (\w+) -->/g, (_, name) => pieces[name]);
}

/** Node starts one file in half the time that it takes for the reader's modules. */
async function gfDump() {
  const { text, inputs } = await bundle("src/gf-dump.ts", { platform: "node", format: "esm" });
  return `${text}\n/*\n${await licences(inputs)}\n*/\n`;
}

await mkdir(join(root, "dist"), { recursive: true });
await writeFile(join(root, "dist/viewer.html"), await viewer());
await writeFile(join(root, "dist/gf-dump.js"), await gfDump());
