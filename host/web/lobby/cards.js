// The games on offer, as cards to tick.

import { make } from "../dom.js";
import { scratch } from "../draw/colour.js";
import { modeName } from "./words.js";

/** @import { Terrain, VariantCard } from "../protocol.js" */

/**
 * @param {VariantCard} variant
 * @param {boolean} checked
 */
export function card({ name, number, title, about, modes, players: [least, most], ranked, map }, checked) {
  const facts = [`${least === most ? least : `${least}–${most}`} players`, ...modes.map(modeName)];
  if (ranked) facts.push("ranked");
  const head = make("span", "head", make("strong", "", title), make("span", "number", `!play ${number}`));
  const text = make("span", "text", head, make("span", "about", about), make("span", "facts", facts.join(" · ")));
  return make("label", "card", tick(name, title, checked), make("span", "plan", map ? plan(map) : ""), text);
}

/**
 * A game that was ticked and is no longer on offer. It stays until it is unticked, as no tick would mean any game.
 * @param {string} name
 */
export function goneCard(name) {
  const text = make("span", "text", make("strong", "", name), make("span", "gone", "No longer on offer"));
  return make("label", "card", tick(name, name, true), make("span", "plan"), text);
}

/**
 * @param {string} value
 * @param {string} ariaLabel
 * @param {boolean} checked
 */
function tick(value, ariaLabel, checked) {
  return Object.assign(make("input"), { type: "checkbox", name: "variant", value, checked, ariaLabel });
}

/**
 * A small picture of a map.
 * @param {Terrain} map
 */
function plan({ size: [width, height], walls }) {
  const scale = 176 / Math.max(width, height);
  const context = scratch(Math.ceil(width * scale), Math.ceil(height * scale));
  context.scale(scale, scale);
  context.fillStyle = "#20242d";
  context.fillRect(0, 0, width, height);
  context.fillStyle = "#7d8698";
  for (const wall of walls) context.fillRect(...wall);
  return context.canvas;
}
