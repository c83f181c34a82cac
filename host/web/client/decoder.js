// Rebuilds views from the server's deltas. `host/crates/view/src/delta.rs` describes the format.

import { Layout, Table } from "./table.js";

/** @import { Schema } from "../protocol.js" */

/** A cosmetic event, as a table of one row. */
/** @typedef {{ frame: number, row: Table }} Happening */
/** @typedef {{ frame: number, tick: number, tables: Map<string, Table> }} View */

const ONE_ROW = new Uint32Array(1);

export class Decoder {
  #tables;
  #events;

  /** @param {{ components: Schema[], events: Schema[] }} setup */
  constructor({ components, events }) {
    this.#tables = components.map((schema) => new Table(new Layout(schema)));
    this.#events = events.map((schema) => new Layout(schema));
  }

  /**
   * @param {Uint8Array} bytes
   * @returns {{ view: View, events: Happening[] }}
   */
  decode(bytes) {
    const reader = new Reader(bytes);
    const frame = reader.unsigned();
    const tick = reader.unsigned();
    for (let column = reader.unsigned(); column > 0; column = reader.unsigned()) {
      this.#tables[column - 1] = patch(this.#tables[column - 1], reader);
    }
    const events = [];
    while (!reader.done) {
      const age = reader.unsigned();
      const layout = this.#events[reader.unsigned()];
      const words = Int32Array.from({ length: layout.width }, () => reader.signed());
      events.push({ frame: frame - age, row: new Table(layout, ONE_ROW, words) });
    }
    return { view: { frame, tick, tables: new Map(this.#tables.map((table) => [table.layout.name, table])) }, events };
  }
}

/**
 * @param {Table} old
 * @param {Reader} reader
 */
function patch(old, reader) {
  const { width } = old.layout;
  const table = withRows(old, reader.rising(), reader.rising());
  const { words, length } = table;
  let place = 0;
  for (let run = reader.unsigned(); run > 0; run = reader.unsigned()) {
    place += reader.unsigned();
    for (; run > 0; run--, place++) words[(place % length) * width + Math.floor(place / length)] += reader.signed();
  }
  return table;
}

/**
 * A copy of a table without some entities, and with rows of zeros for others.
 * @param {Table} old
 * @param {number[]} removed
 * @param {number[]} added
 */
function withRows(old, removed, added) {
  if (removed.length + added.length === 0) return new Table(old.layout, old.entities, old.words.slice());
  const { width } = old.layout;
  const entities = new Uint32Array(old.length - removed.length + added.length);
  const words = new Int32Array(entities.length * width);
  for (let row = 0, from = 0, gone = 0, fresh = 0; row < entities.length; row++) {
    for (; gone < removed.length && old.entities[from] === removed[gone]; from++) gone++;
    if (from === old.length || added[fresh] < old.entities[from]) {
      entities[row] = added[fresh++];
    } else {
      entities[row] = old.entities[from];
      for (let word = 0; word < width; word++) words[row * width + word] = old.words[from * width + word];
      from++;
    }
  }
  return new Table(old.layout, entities, words);
}

class Reader {
  #bytes;
  #next = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get done() {
    return this.#next >= this.#bytes.length;
  }

  unsigned() {
    for (let value = 0, shift = 0; ; shift += 7) {
      if (this.done) throw new Error("a view was cut short");
      const byte = this.#bytes[this.#next++];
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
  }

  signed() {
    const zigzag = this.unsigned();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** A count, and that many rising numbers as the gaps between them. */
  rising() {
    let last = 0;
    return Array.from({ length: this.unsigned() }, () => (last += this.unsigned()));
  }
}
