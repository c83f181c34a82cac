// One component's rows, as a game's own client reads them.

/** @import { Field } from "../protocol.js" */
/** @import { Table } from "./table.js" */

/**
 * The entities that have a component, and their rows. It never changes, so it may be kept.
 * @template Row
 */
export class Column {
  #table;

  /** @param {Table} table */
  constructor(table) {
    this.#table = table;
  }

  get name() {
    return this.#table.layout.name;
  }

  /** As the game's scripts declare them. @returns {readonly Field[]} */
  get fields() {
    return this.#table.layout.fields;
  }

  /** In rising order. Do not write to it. */
  get entities() {
    return this.#table.entities;
  }

  /** @param {number} entity */
  has(entity) {
    return this.#table.find(entity) >= 0;
  }

  /**
   * An entity's row, as a new object.
   * @param {number} entity
   * @returns {Row | undefined}
   */
  get(entity) {
    const row = this.#table.find(entity);
    return row < 0 ? undefined : /** @type {Row} */ (readRow(this.#table, row));
  }

  /**
   * One number of a row, with no object made. A flag reads as 0 or 1, and a missing row or field as 0.
   * @param {number} entity
   * @param {keyof Row & string} property
   * @param {number} index for a field of several numbers
   */
  number(entity, property, index = 0) {
    const table = this.#table;
    const row = table.find(entity);
    const field = fieldsByProperty(table).get(property);
    return row < 0 || !field ? 0 : table.read(row, table.slot(field.name), index);
  }

  /** @returns {Generator<[entity: number, row: Row]>} */
  *[Symbol.iterator]() {
    for (const [row, entity] of this.#table.entities.entries()) {
      yield [entity, /** @type {Row} */ (readRow(this.#table, row))];
    }
  }
}

/**
 * A row as the object that `retick types` describes.
 * @param {Table} table
 * @param {number} row
 */
export function readRow(table, row) {
  /** @type {Record<string, unknown>} */
  const object = {};
  for (const [property, field] of fieldsByProperty(table)) object[property] = readField(table, row, field);
  return object;
}

/**
 * @param {Table} table
 * @param {number} row
 * @param {Field} field
 */
function readField(table, row, { name, kind, words }) {
  if (kind === "text") return table.text(row, name);
  const slot = table.slot(name);
  const one = (/** @type {number} */ index) => {
    const number = table.read(row, slot, index);
    return kind === "flag" ? number !== 0 : number;
  };
  return words === 1 ? one(0) : Array.from({ length: words }, (_, index) => one(index));
}

/** By layout. @type {WeakMap<object, Map<string, Field>>} */
const properties = new WeakMap();

/**
 * The field `per-second` is the property `perSecond`.
 * @param {Table} table
 */
function fieldsByProperty({ layout }) {
  let fields = properties.get(layout);
  if (!fields) {
    const propertyOf = (/** @type {string} */ name) => name.replace(/-([a-z])/g, (_, letter) => letter.toUpperCase());
    fields = new Map(layout.fields.map((field) => [propertyOf(field.name), field]));
    properties.set(layout, fields);
  }
  return fields;
}
