// Rows of one component or event, read by field name.

/** @import { Schema } from "../protocol.js" */

/** Well-known floats travel as whole numbers of these steps, and as `NOT_FINITE` if they have no such number. */
const FLOAT_STEPS = 256;
const NOT_FINITE = -(2 ** 31);
const utf8 = new TextDecoder();
/** The floats of a game's own rows travel as their bits, which these two turn into a number. */
const bits = new Int32Array(1);
const bitsAsFloat = new Float32Array(bits.buffer);

/** Where a field lies in its row. A missing one has no words, and reads as zero. */
/** @typedef {{ offset: number, words: number, kind: string }} Slot */
/** @type {Slot} */
const MISSING = { offset: 0, words: 0, kind: "uint" };

export class Layout {
  /** @type {Map<string, Slot>} */
  slots = new Map();
  width = 0;

  /** @param {Pick<Schema, "name" | "fields">} schema */
  constructor(schema) {
    this.name = schema.name;
    this.fields = schema.fields;
    const isExact = !isWellKnown(schema.name);
    for (const { name, kind, words } of schema.fields) {
      this.slots.set(name, { offset: this.width, words, kind: isExact && kind === "float" ? "exact-float" : kind });
      this.width += words;
    }
  }
}

/** A table never changes, so views that follow one another share those that stayed the same. */
export class Table {
  static EMPTY = new Table(new Layout({ name: "", fields: [] }));
  #lastFound = 0;

  /**
   * @param {Layout} layout
   * @param {Uint32Array} entities in rising order
   * @param {Int32Array} words the rows, back to back
   */
  constructor(layout, entities = new Uint32Array(0), words = new Int32Array(0)) {
    this.layout = layout;
    this.entities = entities;
    this.words = words;
    this.length = entities.length;
  }

  /**
   * An entity's row, or -1. Asking in rising order is the fast case.
   * @param {number} entity
   */
  find(entity) {
    const { entities } = this;
    let high = this.length;
    if (this.#lastFound + 1 < high && entities[this.#lastFound + 1] === entity) return ++this.#lastFound;
    let low = 0;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (entities[middle] === entity) return (this.#lastFound = middle);
      if (entities[middle] < entity) low = middle + 1;
      else high = middle;
    }
    return -1;
  }

  /** @param {string} name */
  slot(name) {
    return this.layout.slots.get(name) ?? MISSING;
  }

  /**
   * One word of a field as the number that it stands for, which may be NaN.
   * @param {number} row
   * @param {Slot} slot
   */
  read(row, slot, index = 0) {
    if (index >= slot.words) return 0;
    const word = this.words[row * this.layout.width + slot.offset + index];
    if (slot.kind === "float") return word === NOT_FINITE ? NaN : word / FLOAT_STEPS;
    if (slot.kind === "exact-float") {
      bits[0] = word;
      return bitsAsFloat[0];
    }
    return slot.kind === "int" ? word : word >>> 0;
  }

  /**
   * Like `read`, by name, with 0 for NaN.
   * @param {number} row
   * @param {string} name
   */
  number(row, name, index = 0) {
    return this.read(row, this.slot(name), index) || 0;
  }

  /**
   * @param {number} row
   * @param {string} name
   */
  text(row, name) {
    const { offset, words, kind } = this.slot(name);
    if (kind !== "text") return "";
    const bytes = new Uint8Array(this.words.buffer, (row * this.layout.width + offset) * 4, words * 4);
    const end = bytes.indexOf(0);
    return utf8.decode(end < 0 ? bytes : bytes.subarray(0, end));
  }
}

/**
 * Whether every page is sent the rows of this name. `host/crates/view/src/rows.rs` has the same rule.
 * @param {string} name
 */
function isWellKnown(name) {
  return name === "position" || name === "owner" || name.startsWith("view.") || name.startsWith("ability.");
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
