// The first module that the interpreter runs. It finds the others, and gives what the script exports.
//
// It can import nothing by a statement, since the interpreter asks it for every other module.

/** @typedef {{path: string, contents: Uint8Array}} File */

/** What a script may import by name. */
const NAMED = new Map([
  ["retick", "sdk/retick.js"],
  ["retick/testing", "sdk/testing.js"],
]);

/**
 * A relative import as a path from the top of the project.
 * @param {string} importer
 * @param {string} specifier
 */
function follow(importer, specifier) {
  const parts = importer.split("/").slice(0, -1);
  for (const part of specifier.split("/")) {
    // A lone file has no folder above it, and may still import `../sdk/retick.js`.
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** @param {Record<string, any>} imports The host's interfaces, and the interpreter's own functions. */
export function start(imports) {
  /** @type {Map<string, Uint8Array | undefined>} A module's code is dropped once it has been compiled. */
  const files = new Map();

  /** @type {Record<string, any>} */
  const exports = {
    /** @type {(importer: string, specifier: string) => string} */
    resolve(importer, specifier) {
      const path = /^\.\.?\//.test(specifier) ? follow(importer, specifier) : NAMED.get(specifier);
      // TypeScript lets `./name.js` stand for `./name.ts`.
      const found = [path, path?.replace(/\.js$/, ".ts")].find((choice) => choice && files.has(choice));
      if (found) return found;
      const rule = 'a script can import "retick", and its project\'s files by a path such as "./name.js"';
      throw Object.assign(new Error(`there is no module "${specifier}"; ${rule}`), { importer, specifier });
    },

    /** @param {string} path */
    read(path) {
      const code = files.get(path);
      files.set(path, undefined);
      return imports.decode(code);
    },

    report: String,

    loader: {
      /** @type {(given: File[], entries: string[], product?: string) => Promise<object>} */
      async loadSource(given, entries, product) {
        for (const { path, contents } of given.splice(0)) files.set(path, contents);
        const { host } = await import("./host.js");
        Object.assign(host, imports);
        const { report, placeImport } = await import("./errors.js");
        exports.report = report;
        await import("./platform.js");
        const { addExports } = await import("./exports.js");

        const texts = new Map(files);
        let main = {};
        try {
          for (const entry of entries) main = await import(`../${entry}`);
        } catch (error) {
          throw placeImport(error, texts);
        }
        const loaded = await addExports(exports, main, product);
        return { tag: "loaded", val: loaded };
      },
    },
  };
  return exports;
}
