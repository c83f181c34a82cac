// Telling the host what was thrown, and from where.

import { host, shown } from "./host.js";

// The SDK's own calls count towards this.
Object.assign(Error, { stackTraceLimit: 64 });

/**
 * The calls that were under way when an error was made, innermost first.
 * @param {unknown} error
 */
function framesOf(error) {
  const stack = error instanceof Error ? String(error.stack) : "";
  // A line is `at FUNCTION (FILE:LINE:COLUMN)`, or `at FILE:LINE:COLUMN` for a syntax error.
  return Array.from(stack.matchAll(/^ +at (?:(.*?) \()?(.+):(\d+):\d+\)?$/gm), ([, name = "", file, line]) => ({
    file,
    line: Number(line),
    name: name.startsWith("<") ? "" : name,
  }));
}

/**
 * Notes the stack of an error that nothing has caught, and gives its message.
 * @param {unknown} error
 */
export function report(error) {
  for (const { file, line, name } of framesOf(error)) host.noteFrame(file, line, name);
  return shown(error);
}

/**
 * An error's message, and the innermost line of the script's own code.
 * @param {unknown} error
 */
export function explain(error) {
  const place = framesOf(error).find(({ file }) => !file.startsWith("sdk/"));
  return shown(error) + (place ? ` (at ${place.file}:${place.line})` : "");
}

/**
 * Imports are linked before any code runs, so the error of a bad one has no line. This finds it in the text.
 * @param {any} error
 * @param {Map<string, Uint8Array | undefined>} files
 */
export function placeImport(error, files) {
  const missing = String(error?.message).match(/^Could not find export '(.+)' in module/)?.[1];
  const pattern =
    missing && new RegExp(`\\b(?:import|export)\\s[^;"']*?(?<![\\w$])${missing.replaceAll("$", "\\$")}\\b`);
  for (const [path, code] of files) {
    if (!code || path.startsWith("sdk/")) continue;
    const text = host.decode(code);
    const found = pattern ? text.match(pattern) : null;
    let at = found ? found.index + found[0].length : -1;
    if (error?.importer === path)
      at = Math.max(...[`"`, `'`].map((quote) => text.indexOf(quote + error.specifier + quote)));
    if (at < 0) continue;
    host.noteFrame(path, text.slice(0, at).split("\n").length, "");
    break;
  }
  return error;
}
