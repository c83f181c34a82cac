// `retick build` runs this in the project, as `node sdk/build.js KIND WIT_FILE -o OUTPUT`. The sources are loaded as
// the modules that they are, and not bundled, so that an error names its own file and line.

import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { componentize } from "@bytecodealliance/componentize-js";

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
