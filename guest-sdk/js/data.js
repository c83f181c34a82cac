// Typed data, and how it maps to the 32-bit words that the host stores.
//
// Loops that run for every row count with an index. In an interpreter, iterators and callbacks cost several times more.

import { Vec2 } from "./vec2.js";

const bits = new Uint32Array(1);
const single = new Float32Array(bits.buffer);
const toFloat = (/** @type {number} */ word) => ((bits[0] = word), single[0]);
const toBits = (/** @type {number} */ value) => ((single[0] = value), bits[0]);

/**
 * The type of a field. Those in {@link field} are all that the host knows.
 * @template T
 */
export class FieldType {
  /**
   * @param {"int" | "uint" | "float" | "flag" | "entity" | "text"} kind
   * @param {number} words
   * @param {T} initial
   * @param {(words: Uint32Array, at: number) => T} load
   * @param {(words: Uint32Array, at: number, value: T) => void} store
   * @param {string} [name]
   */
  constructor(kind, words, initial, load, store, name) {
    this._kind = kind;
    this._words = words;
    this._initial = initial;
    this._load = load;
    this._store = store;
    this._name = name;
  }

  /**
   * The same type, with its value in a new singleton and wherever a row leaves it out.
   * @param {T} initial
   */
  default(initial) {
    return new FieldType(this._kind, this._words, initial, this._load, this._store, this._name);
  }

  /**
   * The same type, for a field whose shared name is not its key in kebab case.
   * @param {string} name
   */
  named(name) {
    return new FieldType(this._kind, this._words, this._initial, this._load, this._store, name);
  }
}

/**
 * @template T
 * @param {FieldType<T>["_kind"]} kind
 * @param {T} initial
 * @param {(word: number) => T} load
 * @param {(value: T) => number} store
 */
function oneWord(kind, initial, load, store) {
  /** @type {FieldType<T>["_store"]} */
  const checked = (words, at, value) => {
    const word = store(value);
    if (!Number.isFinite(word)) throw new TypeError(`${value} does not fit`);
    words[at] = word;
  };
  return new FieldType(kind, 1, initial, (words, at) => load(words[at]), checked);
}

const same = (/** @type {number} */ word) => word;
const signed = (/** @type {number} */ value) => (value >= -(2 ** 31) && value < 2 ** 31 ? value : NaN);
const unsigned = (/** @type {number} */ value) => (value >= 0 && value < 2 ** 32 ? value : NaN);

/** The types of fields. A whole number drops its fraction. */
export const field = {
  /** @type {FieldType<number>} A whole number of 32 bits, with a sign. */
  int: oneWord("int", 0, (word) => word | 0, signed),
  /** @type {FieldType<number>} One without a sign. Also a seat, a tick, a colour or an asset. */
  uint: oneWord("uint", 0, same, unsigned),
  /** @type {FieldType<number>} A float of 32 bits. */
  float: oneWord("float", 0, toFloat, (value) => (typeof value === "number" ? toBits(value) : NaN)),
  /** @type {FieldType<boolean>} True or false. */
  flag: oneWord("flag", false, Boolean, (value) => (value ? 1 : 0)),
  /** @type {FieldType<number>} 0 is no entity. */
  entity: oneWord("entity", 0, same, unsigned),
  /** @type {FieldType<number | null>} A seat, or `null` for none in particular. */
  optionalSeat: oneWord(
    "int",
    /** @type {number | null} */ (null),
    (word) => (word === 0xffffffff ? null : word),
    (seat) => seat ?? -1,
  ),
  /** A point or a direction. */
  vec2: new FieldType(
    "float",
    2,
    Vec2.ZERO,
    (words, at) => new Vec2(toFloat(words[at]), toFloat(words[at + 1])),
    (words, at, { x, y }) => {
      if (typeof x !== "number" || typeof y !== "number") throw new TypeError("expected a Vec2");
      words[at] = toBits(x);
      words[at + 1] = toBits(y);
    },
  ),

  /** Some of the numbers from 0 to 63, such as seats or teams. They are read back in rising order. */
  set: new FieldType(
    "uint",
    2,
    /** @type {number[]} */ ([]),
    (words, at) => {
      const numbers = [];
      for (let number = 0; number < 64; number++) {
        if (words[at + (number >> 5)] & (1 << (number & 31))) numbers.push(number);
      }
      return numbers;
    },
    (words, at, numbers) => {
      words.fill(0, at, at + 2);
      for (const number of numbers) {
        if (number !== (number & 63)) throw new TypeError(`${number} is no whole number from 0 to 63`);
        words[at + (number >> 5)] |= 1 << (number & 31);
      }
    },
  ),

  /**
   * Text of at most so many bytes of UTF-8. Longer text is cut between characters.
   * @param {number} bytes
   * @returns {FieldType<string>}
   */
  text(bytes) {
    const place = (/** @type {Uint32Array} */ words, /** @type {number} */ at) =>
      new Uint8Array(words.buffer, words.byteOffset + 4 * at, bytes);
    return new FieldType(
      "text",
      Math.ceil(bytes / 4),
      "",
      (words, at) => new TextDecoder().decode(place(words, at)).replace(/\0+$/, ""),
      (words, at, text) => {
        const encoded = new TextEncoder().encode(text);
        let end = Math.min(bytes, encoded.length);
        while (encoded[end] >> 6 === 2) end--;
        place(words, at).fill(0).set(encoded.subarray(0, end));
      },
    );
  },

  /**
   * One of these words, stored as its position.
   * @template {string} const C
   * @param {readonly C[]} choices
   * @returns {FieldType<C>}
   */
  choice(choices) {
    const position = (/** @type {C} */ choice) => (choices.includes(choice) ? choices.indexOf(choice) : NaN);
    return oneWord("uint", choices[0], (word) => choices[word] ?? choices[0], position);
  },

  /**
   * So many of one type.
   * @template T
   * @param {FieldType<T>} item
   * @param {number} length
   * @returns {FieldType<T[]>}
   */
  array(item, length) {
    return new FieldType(
      item._kind,
      item._words * length,
      Array(length).fill(item._initial),
      (words, at) => {
        const items = [];
        for (let index = 0; index < length; index++) items.push(item._load(words, at + index * item._words));
        return items;
      },
      (words, at, items) => {
        if (items.length !== length) throw new TypeError(`expected ${length} items, not ${items.length}`);
        for (let index = 0; index < length; index++) item._store(words, at + index * item._words, items[index]);
      },
    );
  },
};

/**
 * The fields of a row, in the order that they are stored.
 * @template T
 * @typedef {{[Key in keyof T]: FieldType<T[Key]>}} Fields
 */

/**
 * The layout of a component, effect or event. Scripts that use one name share the data, so give private ones a prefix,
 * as in `my-mod.charge`.
 * @template {object} T
 */
export class Schema {
  /** @type {{key: string, type: FieldType<any>, at: number}[]} */
  #layout = [];
  #fields;

  /**
   * @param {string} name
   * @param {Fields<T>} fields
   */
  constructor(name, fields) {
    /** @readonly The name that scripts share it by. */
    this.name = name;
    this._words = 0;
    this.#fields = fields;
    for (const [key, type] of Object.entries(fields)) {
      if (!(type instanceof FieldType)) throw new TypeError(`\`${name}.${key}\` needs a type, such as \`field.int\``);
      this.#layout.push({ key, type, at: this._words });
      this._words += type._words;
    }
  }

  /**
   * A whole row, with the default of each field that is left out.
   * @param {Partial<T>} [row]
   */
  make(row = {}) {
    return this._load(this._encode([row]), 0);
  }

  /**
   * @param {Uint32Array} words
   * @param {number} index
   * @returns {T}
   */
  _load(words, index) {
    /** @type {any} */
    const row = {};
    const layout = this.#layout;
    const start = index * this._words;
    for (let nth = 0; nth < layout.length; nth++) {
      const place = layout[nth];
      row[place.key] = place.type._load(words, start + place.at);
    }
    return row;
  }

  /** @param {Uint32Array} words */
  _decode(words) {
    return Array.from({ length: words.length / this._words }, (_, index) => this._load(words, index));
  }

  /** @param {Partial<T>[]} rows */
  _encode(rows) {
    const words = new Uint32Array(rows.length * this._words);
    for (let index = 0; index < rows.length; index++) this.#store(words, index * this._words, rows[index]);
    return words;
  }

  /**
   * @param {Uint32Array} words
   * @param {number} start
   * @param {any} row
   */
  #store(words, start, row) {
    for (const key in row) if (!(key in this.#fields)) throw new TypeError(`\`${this.name}\` has no field \`${key}\``);
    const layout = this.#layout;
    for (let nth = 0; nth < layout.length; nth++) {
      const place = layout[nth];
      const value = row[place.key];
      try {
        place.type._store(words, start + place.at, value === undefined ? place.type._initial : value);
      } catch (error) {
        throw new TypeError(`the field \`${place.key}\` of \`${this.name}\`: ${/** @type {Error} */ (error).message}`);
      }
    }
  }

  _declaration() {
    const initial = this._encode([{}]);
    const fields = this.#layout.map(({ key, type, at }) => ({
      name: type._name ?? key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
      kind: type._kind,
      initial: initial.slice(at, at + type._words),
    }));
    return { name: this.name, fields };
  }
}

/**
 * Data that entities carry.
 * @template {object} T
 * @extends {Schema<T>}
 */
export class Component extends Schema {
  /** @readonly */
  _noun = "component";

  /**
   * @param {string} name
   * @param {Fields<T>} fields
   * @param {{singleton?: boolean}} [options] A singleton exists exactly once. See `World.single`.
   */
  constructor(name, fields, { singleton = false } = {}) {
    super(name, fields);
    this._singleton = singleton;
  }

  _declaration() {
    return { ...super._declaration(), singleton: this._singleton };
  }
}

/**
 * A change that any system may post and that one system resolves. Its first field is `source: field.entity`.
 * @template {{source: number}} T
 * @extends {Schema<T>}
 */
export class Effect extends Schema {
  /** @readonly */
  _noun = "effect";

  /**
   * @param {string} name
   * @param {Fields<T>} fields
   * @param {{budget?: number}} [options] The most that are resolved in one frame. The rest wait their turn.
   */
  constructor(name, fields, { budget } = {}) {
    super(name, fields);
    this._budget = budget;
  }

  _declaration() {
    return { ...super._declaration(), budget: this._budget };
  }
}

/**
 * Something to show or play once, which has no bearing on the match.
 * @template {object} T
 * @extends {Schema<T>}
 */
export class Event extends Schema {
  /** @readonly */
  _noun = "event";
}
