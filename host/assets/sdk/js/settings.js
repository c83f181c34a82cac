// What players operate, and what admins set.

import { call, host, indexOf } from "./host.js";

/** Something that a player operates. Scripts that use one name share it. */
export class Control {
  /** @readonly */
  _noun = "control";
  #declaration;

  /**
   * @param {string} name
   * @param {"hold" | "press" | "stick" | "pointer" | "drag"} kind A button that is active while it is down, or for one
   *   frame; a direction; a point on the map; or an area dragged out on it.
   * @param {{label?: string, keys?: string[]}} [options] Keys are as browsers name them (`KeyQ`, `Space`), or
   *   `MouseLeft`, `MouseMiddle` and `MouseRight`. A stick takes them in fours: up, left, down, right.
   */
  constructor(name, kind, { label = "", keys = [] } = {}) {
    /** @readonly The name that scripts share it by. */
    this.name = name;
    this.#declaration = { name, kind, label, keys };
  }

  _declaration() {
    return this.#declaration;
  }
}

/**
 * Makes a parameter that an admin can set only within `range`, if that is given.
 * @typedef {(name: string, initial: number, about: string, range?: [number, number]) => Parameter<number>} Ranged
 */

/**
 * A setting that an admin can change in a variant file, as `SCRIPT.NAME`.
 * @template T
 */
export class Parameter {
  /** @readonly */
  _noun = "parameter";
  #declaration;

  /**
   * @private
   * @param {string} name
   * @param {string} tag
   * @param {unknown} val
   * @param {string} about
   * @param {[number, number]} [range]
   */
  constructor(name, tag, val, about, range) {
    /** @readonly What follows the script's name in a variant file. */
    this.name = name;
    this.#declaration = { name, about, default: { tag, val }, range };
  }

  /** @type {Ranged} A whole number. */
  static integer = (name, initial, about, range) => new Parameter(name, "integer", BigInt(initial), about, range);
  /** @type {Ranged} Any number. */
  static number = (name, initial, about, range) => new Parameter(name, "number", initial, about, range);
  /** @type {(name: string, initial: boolean, about: string) => Parameter<boolean>} True or false. */
  static flag = (name, initial, about) => new Parameter(name, "flag", initial, about);
  /** @type {(name: string, initial: string, about: string) => Parameter<string>} Text. */
  static text = (name, initial, about) => new Parameter(name, "text", initial, about);

  /**
   * Its value in this match.
   * @returns {T}
   */
  get() {
    if (!call.inFrame && !call.parameters)
      throw new Error(`the parameter \`${this.name}\` has no value before a match`);
    const index = indexOf(this, "parameter");
    const { tag, val } = call.parameters?.[index] ?? host.context.parameter(index);
    return /** @type {T} */ (tag === "integer" ? Number(val) : val);
  }

  _declaration() {
    return this.#declaration;
  }
}
