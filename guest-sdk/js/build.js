// `retick build` runs this in the project, as `node sdk/build.js KIND WIT_FILE -o OUTPUT`. The sources are loaded as
// the modules that they are, and not bundled, so that an error names its own file and line.

import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { componentize } from "@bytecodealliance/componentize-js";

/**
 * SpiderMonkey as it comes first collects garbage at about 80 MiB, past a script's limits of both memory and fuel, and
 * nothing but the constants in its code says when. These are those instructions, as they are and as they are to be.
 */
const THRESHOLDS = [
  // Of its heap, from 27 MiB to 2.
  ["428080c08d808080a00637029c12", "4280808081808080a00637029c12"],
  // Of what objects allocate besides, from 38 MiB to 8.
  ["4280808093808080083703d812", "4280808084808080083703d812"],
];

/** About as much as ComponentizeJS needs to link the engine. */
const LINKER_BYTES = 640 << 20;

/** @param {string} name A file that ComponentizeJS comes with. */
const shipped = (name) => new URL(`../lib/${name}`, import.meta.resolve("@bytecodealliance/componentize-js"));

/**
 * The linker's memory grows by a little at a time, and Node collects garbage at each step, which would be half of the
 * build. A large input that it refuses makes that one step.
 */
async function growLinker() {
  const { splicer } = await import(shipped("spidermonkey-embedding-splicer.js").href);
  try {
    splicer.spliceBindings(new Uint8Array(LINKER_BYTES), [], "no world", undefined, "script", false);
  } catch {
    // It has freed the input, and keeps the memory.
  }
}

/** Writes the engine with its thresholds lowered, and returns the path. */
function tunedEngine() {
  const engine = readFileSync(shipped("starlingmonkey_embedding.wasm"));
  for (const [from, to] of THRESHOLDS) {
    const place = engine.indexOf(from, 0, "hex");
    if (place < 0) throw new Error("this SDK needs @bytecodealliance/componentize-js 0.23.0, and another is installed");
    engine.write(to, place, "hex");
  }
  writeFileSync("target/engine.wasm", engine);
  return resolve("target/engine.wasm");
}

/**
 * @param {string} path
 * @param {string} text
 */
function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/**
 * TypeScript with spaces in place of its types, which leaves every line where it was.
 * @param {string} path
 */
async function erased(path) {
  const { default: blank } = await import("ts-blank-space");
  const text = readFileSync(path, "utf8");
  return blank(text, (node) => {
    const before = text.slice(0, node.pos) + text.slice(node.pos).match(/^(\s|\/\/.*|\/\*[^]*?\*\/)*/)[0];
    const remedy = "write this without an enum, a namespace, a parameter property or a `<Type>` cast";
    throw new Error(`${path}:${before.split("\n").length}: only types are taken out of TypeScript, so ${remedy}`);
  });
}

/** The main module, as the entry imports it. If there is any TypeScript, that is in a copy of `src` without types. */
async function mainModule() {
  const paths = readdirSync("src", { recursive: true }).map((name) => join("src", name));
  const sources = paths.filter((path) => /(?<!\.d)\.(m?js|ts)$/.test(path) && existsSync(path));
  if (!sources.some((path) => path.endsWith(".ts"))) return "../src/main.js";

  rmSync("target/src", { recursive: true, force: true });
  write("target/sdk/retick.js", 'export * from "../../sdk/retick.js";');
  for (const path of sources.filter((path) => statSync(path).isFile())) {
    const text = path.endsWith(".ts") ? await erased(path) : readFileSync(path, "utf8");
    write(join("target", path), text);
    if (!path.endsWith(".ts")) continue;
    // TypeScript lets `./name.js` stand for `./name.ts`.
    const alias = path.replace(/ts$/, "js");
    if (sources.includes(alias)) throw new Error(`there are both ${path} and ${alias}: remove one`);
    const exports = /\bexport\s+default\b|\bas\s+default\b/.test(text) ? ["*", "{ default }"] : ["*"];
    write(join("target", alias), exports.map((what) => `export ${what} from "./${basename(path)}";`).join("\n"));
  }
  return "./src/main.js";
}

const [kind, wit, , output] = process.argv.slice(2);
const entry = resolve("target/entry.js");
try {
  write(
    entry,
    `import { exportsOf } from "../sdk/worlds/${kind}.js";
import * as main from "${await mainModule()}";
export const { systems, listCall, definition, handover, scorer } = exportsOf(main);
`,
  );
  const engine = tunedEngine();
  await growLinker();
  const { component } = await componentize({
    engine,
    sourcePath: entry,
    witWorld: readFileSync(wit, "utf8"),
    worldName: "script",
    disableFeatures: ["stdio", "random", "clocks", "http", "fetch-event"],
  });
  writeFileSync(output, component);
} catch (error) {
  const message = String(error.message ?? error).replace(/^Failed to initialize component.*\n/, "");
  console.error(message.replaceAll("target/src/", "src/"));
  process.exitCode = 1;
}
