// The keys and gamepad buttons of one game: its defaults, with the player's changes over them.

import { RESERVED, bind } from "../play/bindings.js";
import { bindButtons, bindableButtons } from "./pad-layout.js";
import { isName, loadChoices, saveChoices } from "./saved-bindings.js";
import { schemeOf } from "./scheme.js";

/** @import { Binding } from "../play/bindings.js" */
/** @import { Control } from "../protocol.js" */

/**
 * A place for one key, or for the gamepad button, of a control.
 * @typedef {{ binding: Binding, place: number | "pad" }} Slot
 */

/** The system takes these, and macOS hides other keys' releases while one is down. */
const SYSTEM_KEYS = ["MetaLeft", "MetaRight", "Unidentified"];

export class Keymap {
  /** These objects last for the match, and their `keys` change. @type {Binding[]} */
  bindings;
  /** @type {Map<Binding, string>} */
  padButtons = new Map();
  /** About keys that two controls want. @type {string[]} */
  warnings = [];
  #game;
  #controls;
  #choices;

  /**
   * @param {string} game
   * @param {Control[]} controls
   */
  constructor(game, controls) {
    this.#game = game;
    this.#controls = controls;
    this.#choices = loadChoices(game);
    this.bindings = bind(controls).bindings;
    this.scheme = schemeOf(this.bindings);
    this.#apply();
  }

  /** Whether the D-pad's up and down are free to zoom. */
  get padZooms() {
    const taken = [...this.padButtons.values()];
    return this.mayBindButton("Up") && !taken.includes("Up") && !taken.includes("Down");
  }

  /** @param {string} key */
  mayBindKey(key) {
    // Enter opens the chat, unless the game itself has claimed it.
    if (key === "Enter") return this.#controls.some(({ keys }) => keys.includes(key));
    return isName(key) && !RESERVED.includes(key) && !SYSTEM_KEYS.includes(key);
  }

  /** @param {string} button */
  mayBindButton(button) {
    return bindableButtons(this.scheme).includes(button);
  }

  /**
   * The key or button in a slot, or "".
   * @param {Slot} slot
   */
  get({ binding, place }) {
    return (place === "pad" ? this.padButtons.get(binding) : binding.keys[place]) ?? "";
  }

  /**
   * Puts a key or a button in a slot, or clears it with "". A slot that had it gets this one's old value.
   * @param {Slot} slot
   * @param {string} value
   * @returns {Slot | undefined} that other slot
   */
  set(slot, value) {
    const old = this.get(slot);
    if (value === old) return undefined;
    const rival = value ? this.#slotsLike(slot).find((other) => this.get(other) === value) : undefined;
    if (rival) this.#choose(rival, old);
    this.#choose(slot, value);
    saveChoices(this.#game, this.#choices);
    this.#apply();
    return rival;
  }

  reset() {
    this.#choices = { keys: new Map(), buttons: new Map() };
    saveChoices(this.#game, this.#choices);
    this.#apply();
  }

  /**
   * All the slots of the same device.
   * @param {Slot} slot
   * @returns {Slot[]}
   */
  #slotsLike({ place }) {
    if (place === "pad") return this.scheme.buttons.map((binding) => ({ binding, place }));
    return this.bindings.flatMap((binding) => binding.keys.map((_, place) => ({ binding, place })));
  }

  /**
   * @param {Slot} slot
   * @param {string} value
   */
  #choose({ binding, place }, value) {
    if (place === "pad") {
      // Defaults are given out in turn, so a button that comes free would shift the others. All are fixed first.
      for (const [{ name }, button] of this.padButtons) this.#choices.buttons.set(name, button);
      this.#choices.buttons.set(binding.name, value);
      this.padButtons.set(binding, value);
      return;
    }
    // The same goes for the spare keys of controls that did not get what they declare.
    for (const { name, keys, index } of this.bindings) {
      const isSpare = keys.some((key) => !this.#controls[index].keys.includes(key));
      if (isSpare) this.#choices.keys.set(name, keys);
    }
    const keys = Array.from({ length: Math.max(binding.keys.length, place + 1) }, (_, at) => binding.keys[at] ?? "");
    keys[place] = value;
    binding.keys = keys;
    this.#choices.keys.set(binding.name, keys);
  }

  #apply() {
    const allowed = [...this.#choices.keys].filter(([, keys]) => keys.every((key) => this.mayBindKey(key)));
    const { bindings, warnings } = bind(this.#controls, new Map(allowed));
    for (const [index, { keys }] of bindings.entries()) this.bindings[index].keys = keys;
    this.warnings = warnings;
    this.padButtons = bindButtons(this.scheme, this.#choices.buttons);
  }
}
