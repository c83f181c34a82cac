// `retick build` runs this in the project, as `node sdk/build.js KIND WIT_FILE -o OUTPUT`. The sources are loaded as
// the modules that they are, and not bundled, so that an error names its own file and line.

import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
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

/** Writes the engine with its thresholds lowered, and returns the path. */
function tunedEngine() {
  const main = import.meta.resolve("@bytecodealliance/componentize-js");
  const engine = readFileSync(new URL("../lib/starlingmonkey_embedding.wasm", main));
  for (const [from, to] of THRESHOLDS) {
    const place = engine.indexOf(from, 0, "hex");
    if (place < 0) throw new Error("this SDK needs @bytecodealliance/componentize-js 0.23.0, and another is installed");
    engine.write(to, place, "hex");
  }
  writeFileSync("target/engine.wasm", engine);
  return resolve("target/engine.wasm");
}

const [kind, wit, , output] = process.argv.slice(2);
const entry = resolve("target/entry.js");
writeFileSync(
  entry,
  `import { exportsOf } from "../sdk/worlds/${kind}.js";
import * as main from "../src/main.js";
export const { systems, definition, handover, scorer } = exportsOf(main);
`,
);
try {
  const { component } = await componentize({
    engine: tunedEngine(),
    sourcePath: entry,
    witWorld: readFileSync(wit, "utf8"),
    worldName: "script",
    disableFeatures: ["stdio", "random", "clocks", "http", "fetch-event"],
  });
  writeFileSync(output, component);
} catch (error) {
  console.error(String(error.message ?? error).replace(/^Failed to initialize component.*\n/, ""));
  process.exitCode = 1;
}
