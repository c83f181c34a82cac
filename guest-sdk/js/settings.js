// What players operate, and what admins set.

import { call, host, indexOf } from "./host.js";

/** Something that a player operates. Scripts that use one name share it. */
export class Control {
  /** @readonly */
  noun = "control";
  remedy = "`rules.declare()`";

  /**
   * @param {string} name
   * @param {"hold" | "press" | "stick" | "pointer" | "drag"} kind A button that is active while it is down, or for one
   *   frame; a direction; a point on the map; or an area dragged out on it.
   * @param {{label?: string, keys?: string[]}} [options] Keys are as browsers name them (`KeyQ`, `Space`), or
   *   `MouseLeft`, `MouseMiddle` and `MouseRight`. A stick takes them in fours: up, left, down, right.
   */
  constructor(name, kind, { label = "", keys = [] } = {}) {
    this.name = name;
    this.kind = kind;
    this.label = label;
    this.keys = keys;
  }

  declaration() {
    return { name: this.name, kind: this.kind, label: this.label, keys: this.keys };
  }
}

/**
 * A setting that an admin can change in a variant file, as `SCRIPT.NAME`.
 * @template T
 */
export class Parameter {
  /** @readonly */
  noun = "parameter";
  remedy = "`rules.declare()`";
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
    this.name = name;
    this.#declaration = { name, about, default: { tag, val }, range };
  }

  /** @type {(name: string, initial: number, about: string, range?: [number, number]) => Parameter<number>} */
  static integer = (name, initial, about, range) => new Parameter(name, "integer", BigInt(initial), about, range);
  /** @type {(name: string, initial: number, about: string, range?: [number, number]) => Parameter<number>} */
  static number = (name, initial, about, range) => new Parameter(name, "number", initial, about, range);
  /** @type {(name: string, initial: boolean, about: string) => Parameter<boolean>} */
  static flag = (name, initial, about) => new Parameter(name, "flag", initial, about);
  /** @type {(name: string, initial: string, about: string) => Parameter<string>} */
  static text = (name, initial, about) => new Parameter(name, "text", initial, about);

  /**
   * Its value in this match.
   * @returns {T}
   */
  get value() {
    if (!call.inFrame && !call.parameters)
      throw new Error(`the parameter \`${this.name}\` has no value before a match`);
    const { tag, val } = call.parameters?.[indexOf(this)] ?? host.context.parameter(indexOf(this));
    return /** @type {T} */ (tag === "integer" ? Number(val) : val);
  }

  declaration() {
    return this.#declaration;
  }
}
