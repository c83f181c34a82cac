// The host's imports, and what is known of the current call.

/**
 * The interfaces of `wit/`, by name. The module of each world fills it in, so that the rest loads in any world.
 * @type {Record<string, any>}
 */
export const host = {};

export const call = {
  /** False while the script's top level runs, which is during the build. */
  started: false,
  inFrame: false,
  tick: 0,
  frameMs: 0,
  /** @type {bigint | undefined} */
  random: undefined,
  /** @type {any[] | undefined} The parameters of `define`, which has no match to ask. */
  parameters: undefined,
};

/** @type {Map<object, number>} The index in the manifest of all that the script declares. */
export const indexes = new Map();

const REMEDIES = {
  component: "`reads` or `writes` on the system",
  effect: "`posts`, `adjusts`, `resolves` or `observes` on the system",
  event: "`rules.event()`",
  control: "`rules.control()`",
  parameter: "`rules.parameter()`",
};

/**
 * @param {{name: string, _noun: string}} item
 * @param {string} noun
 */
export function checkKind(item, noun) {
  if (item?._noun !== noun) throw new TypeError(`\`${item?.name ?? item}\` is no ${noun}`);
}

/**
 * @param {{name: string, _noun: string}} item
 * @param {keyof typeof REMEDIES} noun
 */
export function indexOf(item, noun) {
  checkKind(item, noun);
  const index = indexes.get(item);
  if (index !== undefined) return index;
  throw new Error(`the ${noun} \`${item.name}\` is not declared: add it with ${REMEDIES[noun]}`);
}

/** @param {unknown} value */
function shown(value) {
  const isData = Array.isArray(value) || /** @type {object} */ (value)?.toString === Object.prototype.toString;
  try {
    return isData ? JSON.stringify(value) : String(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

/** @param {string} level */
const logger =
  (level) =>
  (/** @type {unknown[]} */ ...values) => {
    if (call.started) for (const line of values.map(shown).join(" ").split("\n")) host.log.write(level, line);
  };

/** Lines for the host's log, as are those of `console`. Each is written once, however often its frame is run. */
export const log = {
  /** Detail for finding a fault. */
  debug: logger("debug"),
  /** Normal operation. */
  info: logger("info"),
  /** Something is wrong. */
  warn: logger("warn"),
};

/**
 * An error's message, and the innermost line of the script's own code.
 * @param {unknown} error
 */
export function explain(error) {
  const place = error instanceof Error && error.stack?.match(/\bsrc\/[^:\n]+:\d+/);
  return shown(error) + (place ? ` (at ${place[0]})` : "");
}

/**
 * An export whose errors become faults with their own words.
 * @template {unknown[]} A, R
 * @param {(...parameters: A) => R} body
 * @returns {(...parameters: A) => Promise<R>}
 */
export function exported(body) {
  return async (...parameters) => {
    call.started = true;
    try {
      return await body(...parameters);
    } catch (error) {
      host.log.panic(explain(error));
      throw error;
    }
  };
}

/**
 * A function that the script has to export.
 * @param {Record<string, any>} main
 * @param {string} name
 */
export function required(main, name) {
  if (typeof main[name] !== "function") throw new Error(`the main module must export a function named \`${name}\``);
  return main[name];
}
