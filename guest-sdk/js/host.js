// The host's imports, and what is known of the current call.

/**
 * The interfaces of `wit/` by name, and the functions of `interpreters/quickjs/main.c`. `start.js` fills it in.
 * @type {Record<string, any>}
 */
export const host = {};

export const call = {
  /** False while the script's top level runs, which is before any match. */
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
  const index = indexes.get(item);
  if (index !== undefined && item._noun === noun) return index;
  checkKind(item, noun);
  throw new Error(`the ${noun} \`${item.name}\` is not declared: add it with ${REMEDIES[noun]}`);
}

/** @param {unknown} value */
export function shown(value) {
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
    for (const line of values.map(shown).join(" ").split("\n")) host.log.write(level, line);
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
