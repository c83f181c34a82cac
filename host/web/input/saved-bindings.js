// Keeps a player's own keys and buttons in the browser, for each game.

import { recall, remember } from "../dom.js";

/**
 * What a player has changed, by the control's name. An empty key or button is one that they have cleared.
 * @typedef {{ keys: Map<string, string[]>, buttons: Map<string, string> }} Choices
 */

/** The form of `KeyboardEvent.code`, and of our names for buttons. */
const NAME = /^([A-Z][A-Za-z0-9]{0,31})?$/;
const MOST_KEYS = 64;

/**
 * Whatever is damaged is left out, so those controls have their defaults.
 * @param {string} game
 * @returns {Choices}
 */
export function loadChoices(game) {
  let stored;
  try {
    stored = JSON.parse(recall("localStorage", `controls.${game}`) ?? "null");
  } catch {
    stored = null;
  }
  const keys = Object.entries(stored?.keys ?? {}).filter(([, value]) => areKeys(value));
  const buttons = Object.entries(stored?.buttons ?? {}).filter(([, value]) => isName(value));
  return { keys: new Map(keys), buttons: new Map(buttons) };
}

/**
 * @param {string} game
 * @param {Choices} choices
 */
export function saveChoices(game, { keys, buttons }) {
  const text = JSON.stringify({ keys: Object.fromEntries(keys), buttons: Object.fromEntries(buttons) });
  remember("localStorage", `controls.${game}`, keys.size + buttons.size > 0 ? text : null);
}

/** @param {unknown} value */
function areKeys(value) {
  return Array.isArray(value) && value.length > 0 && value.length <= MOST_KEYS && value.every(isName);
}

/** @param {unknown} value */
export function isName(value) {
  return typeof value === "string" && NAME.test(value);
}
