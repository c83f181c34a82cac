// The form that makes a ticket: a name, a game and preferences.

import { byId, make, recall, remember } from "./dom.js";
import { scratch } from "./draw/colour.js";

/** @import { Attribute, Card, Listing, Offer, Request, Wish } from "./protocol.js" */
/** @import { Terrain } from "./play/protocol.js" */

const COMPARISONS = [
  [">=", "at least"],
  ["=", "exactly"],
  ["<=", "at most"],
  [">", "over"],
  ["<", "under"],
];
const MOST_MATCHES = 50;
const MODES = new Map([
  ["ffa", "FFA"],
  ["teams", "Teams"],
]);

export class Lobby {
  /** @type {(() => Wish)[]} */
  #wishes = [];
  #shown = "";

  constructor() {
    byId("name", HTMLInputElement).value = recall("localStorage", "name") ?? "";
    byId("wishes").addEventListener("input", () => this.#countWishes());
  }

  /** @param {Offer} offer */
  show(offer) {
    // After a reconnection the offer is usually the same, and the player's choices stay.
    if (this.#shown === JSON.stringify(offer)) return;
    this.#shown = JSON.stringify(offer);
    const cards = offer.variants.map((variant, index) => card(variant, index === 0));
    if (cards.length > 1) cards.push(anyCard());
    byId("variants").replaceChildren(
      ...(cards.length > 0 ? cards : [make("p", "", "This server has no games. Its log says why.")]),
    );
    const rows = offer.attributes.map((attribute) => wishRow(attribute, offer));
    this.#wishes = rows.map((row) => row.read);
    byId("wishes").replaceChildren(...rows.map((row) => row.element));
    byId("preferences").hidden = rows.length === 0;
    this.#countWishes();
  }

  /**
   * Lists the newest of the running matches.
   * @param {Listing[]} matches
   * @param {(name: string) => void} watch
   */
  showMatches(matches, watch) {
    const rows = matches.slice(-MOST_MATCHES).map(({ name, title, map, seats, people }) => {
      const button = Object.assign(make("button", "", "Watch"), { type: "button", onclick: () => watch(name) });
      const facts = [map, `${people.length} of ${seats} seats`, people.join(", ")].join(" · ");
      return make("li", "", make("span", "text", make("strong", "", title), facts), button);
    });
    byId("matches").replaceChildren(...rows.reverse());
    byId("running").hidden = rows.length === 0;
  }

  /** @returns {Request} */
  ticket() {
    const name = byId("name", HTMLInputElement).value.trim();
    remember("localStorage", "name", name);
    // Not through FormData, which skips the form while it is disabled, as it still is at Play Again.
    const chosen = [...byId("variants").querySelectorAll("input")].find((input) => input.checked);
    return {
      type: "play",
      name,
      variant: chosen?.value || null,
      wishes: this.#wished(),
      waitForPerson: byId("wait-for-person", HTMLInputElement).checked,
    };
  }

  #wished() {
    return this.#wishes.map((read) => read()).filter((wish) => wish.weight !== 0);
  }

  #countWishes() {
    const count = this.#wished().length;
    byId("wish-count").textContent = count === 0 ? "optional" : `${count} set`;
  }
}

/**
 * @param {Card} variant
 * @param {boolean} checked
 */
function card({ name, title, about, modes, players: [least, most], map }, checked) {
  const facts = [
    `${least === most ? least : `${least}–${most}`} players`,
    ...modes.map((mode) => MODES.get(mode) ?? mode),
  ];
  const text = make(
    "span",
    "text",
    make("strong", "", title),
    make("span", "about", about),
    make("span", "facts", facts.join(" · ")),
  );
  return make("label", "card", radio(name, checked), make("span", "plan", map ? plan(map) : ""), text);
}

function anyCard() {
  const about = make("span", "about", "Whichever best suits your preferences and who is here.");
  return make(
    "label",
    "card any",
    radio("", false),
    make("span", "plan", "?"),
    make("span", "text", make("strong", "", "Any game"), about),
  );
}

/**
 * @param {string} value
 * @param {boolean} checked
 */
function radio(value, checked) {
  return Object.assign(make("input"), { type: "radio", name: "variant", value, checked });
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

/**
 * @param {Attribute} attribute
 * @param {Offer} offer
 */
function wishRow({ name, about, operand }, offer) {
  const weight = Object.assign(make("input"), {
    type: "range",
    min: "-10",
    max: "10",
    value: "0",
    ariaLabel: `Weight of ${name}`,
  });
  const shown = make("output", "", "0");
  weight.addEventListener("input", () => {
    shown.textContent = weight.valueAsNumber > 0 ? `+${weight.value}` : weight.value.replace("-", "−");
    shown.dataset.sign = String(Math.sign(weight.valueAsNumber));
  });
  const head = make("span", "head", make("span", "name", name));
  /** @type {() => Partial<Wish>} */
  let condition = () => ({});
  if (operand === "number") {
    const comparison = select(`Comparison of ${name}`, COMPARISONS);
    const number = Object.assign(make("input"), {
      type: "number",
      step: "any",
      value: "4",
      required: true,
      ariaLabel: name,
    });
    head.append(comparison, number);
    condition = () => ({ comparison: comparison.value, number: number.valueAsNumber });
  } else if (operand !== "none") {
    const choice = select(
      name,
      (operand === "map-name" ? offer.maps : offer.mods).map((item) => [item, item]),
    );
    head.append(choice);
    condition = () => ({ name: choice.value });
  }
  return {
    element: make("li", "wish", make("span", "what", head, make("span", "about", about)), weight, shown),
    read: () => ({ attribute: name, weight: weight.valueAsNumber, ...condition() }),
  };
}

/**
 * @param {string} ariaLabel
 * @param {string[][]} options values and what they read
 */
function select(ariaLabel, options) {
  return Object.assign(make("select", "", ...options.map(([value, text]) => new Option(text, value))), { ariaLabel });
}
