// How the lobby words things.

import { clock } from "../dom.js";

/** @import { Game, GameOffer } from "../protocol.js" */

const MODES = new Map([
  ["ffa", "FFA"],
  ["teams", "Teams"],
  ["small-teams", "Small teams"],
  ["big-teams", "Big teams"],
]);

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {Map<string, string>} */
let titles = new Map();

/** @param {GameOffer} offer */
export function learnTitles(offer) {
  titles = new Map(offer.variants.map(({ name, title }) => [name, title]));
}

/** @param {string} variant */
export function title(variant) {
  return titles.get(variant) ?? variant;
}

/** @param {string} mode or size */
export function modeName(mode) {
  return MODES.get(mode) ?? mode;
}

/**
 * Such as "2v2 on canyon".
 * @param {Game} game
 */
export function shape({ mode, teams, map }) {
  return `${mode === "ffa" ? `FFA of ${teams.length}` : teams.join("v")} on ${map}`;
}

/** @param {Game} game */
export function gameName(game) {
  return `${title(game.variant)}, ${shape(game)}`;
}

/** @param {number} seconds */
export function minutes(seconds) {
  return clock(seconds * 1000);
}

/** @param {number} value */
export function points(value) {
  return String(Math.round(value * 10) / 10).replace("-", "−");
}

/** @param {number} seconds since 1970 */
export function dateAndTime(seconds) {
  return WHEN.format(seconds * 1000);
}
