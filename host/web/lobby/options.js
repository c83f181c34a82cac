// What games let each player pick for themselves, such as a role or a deck.

import { byId, make, select, setText } from "../dom.js";

/** @import { TicketForm, VariantCard } from "../protocol.js" */
/** @typedef {VariantCard["options"][number]} GameOption */

export class PlayerOptions {
  /** The last picks that were valid, by variant and option. Defaults are left out. @type {Map<string, Map<string, string[]>>} */
  #picks = new Map();
  /** By variant. @type {Map<string, HTMLElement>} */
  #groups = new Map();

  /** @returns {TicketForm["options"]} */
  read() {
    const changed = [...this.#picks].filter(([, options]) => options.size > 0);
    return Object.fromEntries(changed.map(([variant, options]) => [variant, Object.fromEntries(options)]));
  }

  /**
   * Shows a ticket's picks, without those that are no longer on offer.
   * @param {VariantCard[]} variants
   * @param {TicketForm["options"]} picks
   */
  write(variants, picks) {
    const wanted = new Map(Object.entries(picks));
    this.#picks.clear();
    this.#groups.clear();
    for (const { name, title, options } of variants.filter((variant) => variant.options.length > 0)) {
      const old = new Map(Object.entries(wanted.get(name) ?? {}));
      const kept = new Map();
      const fields = options.map((option) => field(title, option, stillOnOffer(option, old.get(option.name)), kept));
      this.#picks.set(name, kept);
      this.#groups.set(name, make("div", "", ...fields));
    }
    byId("option-list").replaceChildren(...this.#groups.values());
  }

  /** @param {string[]} variants those whose options are shown, or none for all */
  showOnly(variants) {
    for (const [name, group] of this.#groups) group.hidden = variants.length > 0 && !variants.includes(name);
    byId("player-options").hidden = [...this.#groups.values()].every((group) => group.hidden);
  }

  /** Moves the focus to a pick that must be changed, and says what is wrong with it. Gives "" if there is none. */
  pointOutProblem() {
    const wrong = byId("option-list").querySelector(":scope > :not([hidden]) [aria-invalid=true]");
    if (wrong instanceof HTMLElement) wrong.focus();
    return wrong?.closest("fieldset")?.querySelector(".problem")?.textContent ?? "";
  }
}

/**
 * @param {string} title the game's
 * @param {GameOption} option
 * @param {string[]} picks
 * @param {Map<string, string[]>} kept is given the picks whenever they are valid
 */
function field(title, option, picks, kept) {
  const name = `${title}: ${option.label}`;
  const choices = option.choices.map((choice) => [choice, choice]);
  const selects = picks.map((pick, index) => select(picks.length > 1 ? `${name} ${index + 1}` : name, choices, pick));
  const problem = Object.assign(make("p", "problem"), { role: "alert" });
  const check = () => {
    const chosen = selects.map(({ value }) => value);
    const excess = tooOften(option, chosen);
    for (const one of selects) one.ariaInvalid = String(one.value === excess);
    const limit = option.copies === 1 ? "only once" : `at most ${option.copies} times`;
    setText(problem, excess === undefined ? "" : `${name} can have “${excess}” ${limit}. Change one of them.`);
    if (excess !== undefined) return;
    if (chosen.every((pick, index) => pick === option.default[index])) kept.delete(option.name);
    else kept.set(option.name, chosen);
  };
  const fieldset = make("fieldset", "", make("legend", "", name), ...selects, problem);
  // This runs before the form's own listener, which hands in the ticket.
  fieldset.addEventListener("change", check);
  check();
  return fieldset;
}

/**
 * The picks with a default for each that has gone, or all the defaults if that breaks the limit on copies.
 * @param {GameOption} option
 * @param {string[]} picks
 */
function stillOnOffer(option, picks = []) {
  const mended = option.default.map((usual, index) => (option.choices.includes(picks[index]) ? picks[index] : usual));
  return tooOften(option, mended) === undefined ? mended : option.default;
}

/**
 * A choice that is picked more often than it may be.
 * @param {GameOption} option
 * @param {string[]} picks
 */
function tooOften({ copies }, picks) {
  return picks.find((pick) => picks.filter((other) => other === pick).length > copies);
}
