// One instant between two views: where things are, and who may see them.

import { Table, clamp } from "./table.js";

/** @import { View } from "./decoder.js" */
/** @import { Pair } from "./types.js" */

/** Chains of `view.attach` end here, which also ends cycles. */
const MOST_ATTACHMENTS = 8;

export class Moment {
  /** Where the last successful `locate` found its entity. */
  x = 0;
  y = 0;
  #from;
  #to;
  #seat;
  #leap;
  #positions;
  #laterPositions;
  #at;
  #attachments;
  #glide;

  /**
   * @param {{ from: View, to: View, blend: number }} span
   * @param {number | null} seat
   * @param {number} leap a move between the views that is longer than this is a teleport, and is not blended
   * @param {{ offsets: Map<number, Pair>, share: number } | null} glide what is left of a handover
   */
  constructor({ from, to, blend }, seat, leap, glide = null) {
    this.#glide = glide;
    this.#from = from;
    this.#to = to;
    this.#seat = seat;
    this.#leap = leap;
    this.blend = blend;
    this.tick = from.tick + (to.tick - from.tick) * blend;
    this.#positions = this.table("position");
    this.#laterPositions = this.later("position");
    this.#at = this.#positions.slot("at");
    this.#attachments = this.table("view.attach");
  }

  /** The earlier of the two views, which has the rows that are on screen. */
  get view() {
    return this.#from;
  }

  /** @param {string} name */
  table(name) {
    return this.#from.tables.get(name) ?? Table.EMPTY;
  }

  /** @param {string} name */
  later(name) {
    return this.#to.tables.get(name) ?? Table.EMPTY;
  }

  /**
   * The first row of a table whose entity belongs to a seat, or -1.
   * @param {Table} table
   * @param {number | null} seat this page's, unless another is named
   */
  ownRow(table, seat = this.#seat) {
    const owners = this.table("owner");
    return table.entities.findIndex((entity) => {
      const row = owners.find(entity);
      return row >= 0 && owners.number(row, "seat") === seat;
    });
  }

  /**
   * Whether an entity is anywhere, and if so sets `x` and `y`.
   * @param {number} entity
   */
  locate(entity) {
    const attachments = this.#attachments;
    let offsetX = 0;
    let offsetY = 0;
    for (let depth = 0, row; (row = attachments.find(entity)) >= 0; depth++) {
      if (depth === MOST_ATTACHMENTS) return false;
      const later = this.later("view.attach");
      offsetX += this.#blended(attachments, later, row, "offset", 0);
      offsetY += this.#blended(attachments, later, row, "offset", 1);
      entity = attachments.number(row, "to");
    }
    const at = this.#at;
    const row = this.#positions.find(entity);
    if (row < 0) return false;
    let x = this.#positions.read(row, at, 0);
    let y = this.#positions.read(row, at, 1);
    const laterRow = this.#laterPositions.find(entity);
    if (laterRow >= 0) {
      const dx = this.#laterPositions.read(laterRow, at, 0) - x;
      const dy = this.#laterPositions.read(laterRow, at, 1) - y;
      if (dx * dx + dy * dy <= this.#leap * this.#leap) {
        x += dx * this.blend;
        y += dy * this.blend;
      }
    }
    const glide = this.#glide?.offsets.get(entity);
    if (this.#glide && glide) {
      x += glide[0] * this.#glide.share;
      y += glide[1] * this.#glide.share;
    }
    this.x = x + offsetX;
    this.y = y + offsetY;
    return !Number.isNaN(x + y);
  }

  /**
   * One coordinate of a field that holds a point or a size, blended unless it leaps.
   * @param {Table} table
   * @param {number} row
   * @param {string} field
   * @param {number} index
   */
  coordinate(table, row, field, index) {
    return this.#blended(table, this.later(table.layout.name), row, field, index);
  }

  /**
   * A row's `angle`, blended the short way round.
   * @param {Table} table
   * @param {number} row
   */
  angle(table, row) {
    const angle = table.number(row, "angle");
    const later = this.later(table.layout.name);
    const laterRow = later === table ? -1 : later.find(table.entities[row]);
    if (laterRow < 0) return angle;
    const turn = later.number(laterRow, "angle") - angle;
    return angle + (turn - Math.round(turn / (2 * Math.PI)) * 2 * Math.PI) * this.blend;
  }

  /**
   * How far a pair of ticks in an `ability.CONTROL` row has run, from 0 to 1, or null if it is not running.
   * @param {Table} table
   * @param {number} row
   * @param {"cooldown" | "channel"} field
   */
  timer(table, row, field) {
    const start = table.number(row, field, 0);
    const end = table.number(row, field, 1);
    if (end <= start || this.tick >= end) return null;
    return { done: clamp((this.tick - start) / (end - start), 0, 1), ticksLeft: end - this.tick };
  }

  /** The tables of every `ability.CONTROL`. */
  abilities() {
    return [...this.#from.tables.values()].filter((table) => table.layout.name.startsWith("ability."));
  }

  /**
   * Half the larger side of an entity's shape or sprite, or 0.
   * @param {number} entity
   */
  radius(entity) {
    let side = 0;
    for (const table of [this.table("view.shape"), this.table("view.sprite")]) {
      const row = table.find(entity);
      if (row >= 0) side = Math.max(side, table.number(row, "size", 0), table.number(row, "size", 1));
    }
    return side / 2;
  }

  /**
   * @param {Table} table
   * @param {Table} later
   * @param {number} row
   * @param {string} field
   * @param {number} index
   */
  #blended(table, later, row, field, index) {
    const value = table.number(row, field, index);
    const laterRow = later === table ? -1 : later.find(table.entities[row]);
    const change = laterRow < 0 ? 0 : later.number(laterRow, field, index) - value;
    return Math.abs(change) <= this.#leap ? value + change * this.blend : value;
  }
}
