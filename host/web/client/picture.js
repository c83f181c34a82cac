// What a game's own client draws from.

import { changesBetween, onlyIn } from "./changes.js";
import { Column, readRow } from "./column.js";
import { Table } from "./table.js";

/** @import { AssetLink, Control, MatchResult, MessageLine, Player } from "../protocol.js" */
/** @import { Changes } from "./changes.js" */
/** @import { Happening } from "./decoder.js" */
/** @import { Moment } from "./moment.js" */
/** @import { ReplyOf } from "./types.js" */

/**
 * A game of which no types are known. `retick types` writes an interface of this shape for a variant.
 * @typedef {object} AnyGame
 * @property {Record<string, any>} components
 * @property {Record<string, any>} events
 * @property {Record<string, string>} controls
 */

/**
 * A cosmetic event. Testing its `name` narrows the type of its `fields`.
 * @template {AnyGame} [Game=AnyGame]
 * @typedef {{
 *   [Name in keyof Game["events"] & string]: { name: Name, frame: number, fields: Game["events"][Name] }
 * }[keyof Game["events"] & string]} GameEvent
 */

/**
 * What a picture is made from.
 * @typedef {object} PictureParts
 * @property {ReplyOf<"match">} setup
 * @property {ReplyOf<"status"> | null} status
 * @property {string | null} notice
 * @property {MessageLine[]} messages
 * @property {Moment} moment
 * @property {Happening[]} events
 * @property {Map<string, Table> | null} before the tables of the last picture
 * @property {PositionBuffers} buffers
 */

/** Shared by a match's pictures, so that reading positions makes no arrays. */
/** @typedef {{ entities: Uint32Array, at: Float32Array }} PositionBuffers */

/** @type {Map<string, Table>} */
const NO_TABLES = new Map();

/**
 * What is on the screen now, and what has changed since the last picture. Only what is asked for is worked out.
 * @template {AnyGame} [Game=AnyGame]
 */
export class Picture {
  /** @type {Map<string, Changes>} */
  #changes = new Map();
  /** @type {number[] | undefined} */
  #appeared;
  /** @type {number[] | undefined} */
  #gone;
  /** @type {GameEvent<Game>[] | undefined} */
  #events;
  #parts;
  #tables;
  #before;

  /** @param {PictureParts} parts */
  constructor(parts) {
    this.#parts = parts;
    this.#tables = parts.moment.view.tables;
    this.#before = parts.before ?? NO_TABLES;
  }

  get title() {
    return this.#parts.setup.title;
  }

  /** The player's seat, or null for someone who watches. */
  get seat() {
    return this.#parts.setup.seat;
  }

  /** The position in the match's log. */
  get frame() {
    return this.#parts.moment.view.frame;
  }

  /** The game's own clock. */
  get tick() {
    return this.#parts.moment.view.tick;
  }

  /** How long a tick lasts. */
  get frameMs() {
    return this.#parts.setup.frameMs;
  }

  /**
   * Whether this is the first picture of a match, of new scripts, or of a connection that has come back. Forget all
   * entities then: every row is `added`, and the components and controls may have changed.
   */
  get isFirst() {
    return this.#parts.before === null;
  }

  /** @returns {readonly Control[]} */
  get controls() {
    return this.#parts.setup.controls;
  }

  /** The map's width and height. */
  get mapSize() {
    return this.#parts.setup.map.size;
  }

  /** Each is x, y, width and height. */
  get walls() {
    return this.#parts.setup.map.walls;
  }

  /** The match's images and sounds, with whole addresses. @returns {readonly AssetLink[]} */
  get assets() {
    return this.#parts.setup.assets;
  }

  /** By seat. @returns {readonly Player[]} */
  get players() {
    return this.#parts.status?.players ?? [];
  }

  /** How the match has ended, once that is known. @returns {MatchResult | null} */
  get result() {
    if (!this.#parts.status?.ranks) return null;
    const { ranks, forfeits = [], excused = [], unrated = null } = this.#parts.status;
    return { ranks, forfeits, excused, unrated };
  }

  /** Why no frames are running. */
  get notice() {
    return this.#parts.notice;
  }

  /** The latest few faults of the game's scripts. @returns {readonly string[]} */
  get faults() {
    return this.#parts.status?.faults ?? [];
  }

  /** The chat and news since the last picture. @returns {readonly MessageLine[]} */
  get messages() {
    return this.#parts.messages;
  }

  /** Every component that this client is sent. @returns {Column<Record<string, unknown>>[]} */
  get columns() {
    return Array.from(this.#tables.values(), (table) => new Column(table));
  }

  /**
   * A component's rows. The column is empty if the match has no such component, or keeps it secret.
   * @template {keyof Game["components"] & string} Name
   * @param {Name} name
   * @returns {Column<Game["components"][Name]>}
   */
  column(name) {
    return new Column(this.#parts.moment.table(name));
  }

  /**
   * What has happened to a component since the last picture.
   * @param {keyof Game["components"] & string} name
   */
  changes(name) {
    let changes = this.#changes.get(name);
    if (!changes) {
      changes = changesBetween(this.#before.get(name) ?? Table.EMPTY, this.#parts.moment.table(name));
      this.#changes.set(name, changes);
    }
    return changes;
  }

  /** The entities that have a component now and had none, in rising order. @returns {readonly number[]} */
  get appeared() {
    return (this.#appeared ??= onlyIn(this.#tables, this.#before));
  }

  /** The entities that had a component and have none now, in rising order. @returns {readonly number[]} */
  get gone() {
    return (this.#gone ??= onlyIn(this.#before, this.#tables));
  }

  /** Each event is in one picture only. @returns {readonly GameEvent<Game>[]} */
  get events() {
    this.#events ??= this.#parts.events.map(
      ({ frame, row }) => /** @type {GameEvent<Game>} */ ({ name: row.layout.name, frame, fields: readRow(row, 0) }),
    );
    return this.#events;
  }

  /**
   * Where to draw an entity: blended between frames, smoothed, and with its attachments followed.
   * @param {number} entity
   * @returns {[x: number, y: number] | undefined}
   */
  position(entity) {
    const { moment } = this.#parts;
    return moment.locate(entity) ? [moment.x, moment.y] : undefined;
  }

  /**
   * The same for every entity that is anywhere, in rising order. `at` has an x and a y for each. The next call writes
   * over both arrays.
   * @returns {{ entities: Uint32Array, at: Float32Array }}
   */
  positions() {
    const { moment, buffers } = this.#parts;
    const placed = moment.table("position").entities;
    const attached = moment.table("view.attach").entities;
    const most = placed.length + attached.length;
    if (buffers.entities.length < most) {
      buffers.entities = new Uint32Array(2 * most);
      buffers.at = new Float32Array(4 * most);
    }
    let count = 0;
    // The two lists are merged, and an entity that is in both counts once.
    for (let p = 0, a = 0; p < placed.length || a < attached.length;) {
      const nextPlaced = p < placed.length ? placed[p] : Infinity;
      const nextAttached = a < attached.length ? attached[a] : Infinity;
      const entity = Math.min(nextPlaced, nextAttached);
      if (nextPlaced === entity) p++;
      if (nextAttached === entity) a++;
      if (!moment.locate(entity)) continue;
      buffers.entities[count] = entity;
      buffers.at[2 * count] = moment.x;
      buffers.at[2 * count + 1] = moment.y;
      count++;
    }
    return { entities: buffers.entities.subarray(0, count), at: buffers.at.subarray(0, 2 * count) };
  }
}
