// Makes dist/viewer.html: the page with its style, its script and the licences of the libraries in that script.
import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const read = (...path) => readFile(join(root, ...path), "utf8");

async function bundle(entry) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const [{ inputs }] = Object.values(metafile.outputs);
  return { text: outputFiles[0].text, inputs: Object.keys(inputs) };
}

async function licences(inputs) {
  const packages = new Set(inputs.flatMap((path) => /^node_modules\/[^/]+/.exec(path) ?? []));
  const texts = [`gformat\n\n${await read("LICENSE")}`];
  for (const folder of [...packages].sort()) texts.push(`${folder.split("/")[1]}\n\n${await read(folder, "LICENSE")}`);
  return texts.join("\n\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

function allow(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

const script = await bundle("viewer/main.ts");
const style = await bundle("viewer/style.css");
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
  licences: `<pre>${await licences(script.inputs)}</pre>`,
  script: `<script>${script.text}</script>`,
};
const page = (await read("viewer/index.html")).replace(/<!-- build: (\w+) -->/g, (_, name) => pieces[name]);
await mkdir(join(root, "dist"), { recursive: true });
await writeFile(join(root, "dist/viewer.html"), page);
