// Scoring scripts: what players can wish for, and how far a game grants each wish.

/**
 * A game that the queue could start.
 * @typedef {object} Candidate
 * @property {string} variantName
 * @property {string} modName
 * @property {"duel" | "teams" | "ffa"} mode
 * @property {number} players
 * @property {string} mapName
 * @property {string[]} mapTags In lower case.
 */
/** @typedef {"less" | "at-most" | "equal" | "at-least" | "greater"} Comparison How a number must relate to a wish's. */
/**
 * Makes an attribute. `rate` says how far a game grants the wish: true or false, or 0 to 1 for partial points.
 * @template {unknown[]} Wish
 * @typedef {(name: string, about: string, rate: (game: Candidate, ...wish: Wish) => number | boolean)
 *   => Attribute} Maker
 */

/** Something about a game that players can wish for. A scoring script's `attributes` function returns a list. */
export class Attribute {
  /**
   * @private
   * @param {string} name
   * @param {string} about
   * @param {string} operand
   * @param {(game: Candidate, ...wish: any[]) => number | boolean} rate
   */
  constructor(name, about, operand, rate) {
    this._declaration = { name, about, operand };
    this._rate = rate;
  }

  /** @type {Maker<[]>} One that is wished for by its name alone. */
  static plain = (name, about, rate) => new Attribute(name, about, "none", rate);
  /** @type {Maker<[comparison: Comparison, wished: number]>} One that is compared with a number. */
  static number = (name, about, rate) => new Attribute(name, about, "number", rate);
  /** @type {Maker<[wished: string]>} One that names a map. */
  static map = (name, about, rate) => new Attribute(name, about, "map-name", rate);
  /** @type {Maker<[wished: string]>} One that names a mod. */
  static modName = (name, about, rate) => new Attribute(name, about, "mod-name", rate);
}

/**
 * Whether a game's number relates to the wished one in this way.
 * @param {Comparison} comparison
 * @param {number} actual
 * @param {number} wished
 */
export function holds(comparison, actual, wished) {
  const [less, equal, greater] = [actual < wished, actual === wished, actual > wished];
  return { less, "at-most": less || equal, equal, "at-least": greater || equal, greater }[comparison];
}

/**
 * The `scorer` interface of a script.
 * @param {Attribute[]} attributes
 */
export function scorerOf(attributes) {
  /** @type {(attribute: number, condition: {val?: unknown}, candidates: Candidate[]) => Float32Array} */
  const rate = (attribute, { val = [] }, candidates) =>
    Float32Array.from(candidates, (game) =>
      Math.min(Math.max(Number(attributes[attribute]._rate(game, ...[val].flat())), 0), 1),
    );
  return { attributes: () => attributes.map((each) => each._declaration), rate };
}
