// What a system can do in a frame.

import { Command, Extra, applied, controlState, flush, outdate, pending, queue } from "./batch.js";
import { Secret } from "./common.js";
import { call, host, indexOf } from "./host.js";
import { Profile } from "./profile.js";
import { Vec2 } from "./vec2.js";

/** @import { Component, Effect, Event } from "./data.js" */
/** @import { Control } from "./settings.js" */
/** @import { Asset } from "./view.js" */

/** @typedef {{min: Vec2, max: Vec2}} Rect An area, by its top left and bottom right corners. */
/** @typedef {{name: string, at: Vec2}} Marker A named point on the map. Several may share a name. */
/**
 * A map as its file describes it.
 * @typedef {object} GameMap
 * @property {string} name
 * @property {Vec2} size The bottom right corner. The top left is 0, 0.
 * @property {Rect[]} walls
 * @property {Vec2[]} starts Where players may begin, at least one for each seat.
 * @property {Rect[]} startBoxes By team. Empty if the map has too few.
 * @property {Marker[]} markers
 */
/**
 * Where a ray was stopped.
 * @typedef {object} Hit
 * @property {Vec2} at
 * @property {Vec2} normal The unit vector out of the surface, or zero if the ray began inside it.
 * @property {number} distance
 */
/** @typedef {{entity: number, at: Vec2}} Neighbour An entity found by distance, and its position. */
/**
 * Who is in a seat.
 * @typedef {object} Player
 * @property {number} seat
 * @property {string} name
 * @property {number} team
 * @property {boolean} computer Whether scripts are to drive its controls.
 * @property {"quit" | "lost"} [left] Set from the frame on which a person leaves until one joins.
 */
/**
 * A control in this frame.
 * @typedef {object} ControlState
 * @property {boolean} active
 * @property {Vec2} at A stick's direction, the point of a pointer or a press, or where a drag ended.
 * @property {Vec2} origin Where a drag began.
 */

/** The entity that holds the singletons. */
const MATCH = 1;

/** @type {GameMap | undefined} */
let terrain;

const point = (/** @type {{x: number, y: number}} */ { x, y }) => new Vec2(x, y);

/**
 * @template {object} T
 * @param {Component<T>} component
 * @param {[Uint32Array, Uint32Array]} column
 * @returns {[entity: number, row: T][]}
 */
const paired = (component, [ids, words]) => Array.from(ids, (id, index) => [id, component._load(words, index)]);

/**
 * The match, as the running system sees it. Entities and seats are numbers, and rows are copies: `set` stores a change.
 * Everything that a system touches must be declared with it; anything else is a fault.
 */
export class World {
  /** The current frame, counted from 0. */
  get tick() {
    return call.tick;
  }

  /** The length of a frame in seconds. */
  get dt() {
    return Math.fround(call.frameMs / 1000);
  }

  /**
   * Whether this is the script's last frame, because a live swap replaces or removes it.
   * @returns {boolean}
   */
  get retiring() {
    return host.context.retiring();
  }

  /**
   * The first tick by which so many milliseconds have passed.
   * @param {number} ms
   */
  after(ms) {
    return call.tick + Math.ceil(ms / call.frameMs);
  }

  /**
   * An entity's component.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @returns {T | undefined}
   */
  get(entity, component) {
    flush();
    const words = host.entities.get(entity, indexOf(component, "component"));
    return words && component._load(words, 0);
  }

  /**
   * Whether an entity has a component.
   * @param {number} entity
   * @param {Component<any>} component
   */
  has(entity, component) {
    flush();
    return host.entities.get(entity, indexOf(component, "component")) !== undefined;
  }

  /**
   * Every entity that had a component when the system began, in order of creation.
   * @template {object} T
   * @param {Component<T>} component
   */
  all(component) {
    return paired(component, host.entities.all(indexOf(component, "component")));
  }

  /**
   * An entity's component in the frame that a seat's player was seeing. The system declares it in `rewinds`.
   * @template {object} T
   * @param {number} seat
   * @param {number} entity
   * @param {Component<T>} component
   * @returns {T | undefined}
   */
  getSeen(seat, entity, component) {
    const words = host.history.getSeen(seat, entity, indexOf(component, "component"));
    return words && component._load(words, 0);
  }

  /**
   * Every entity that had a component in that frame. Some may be gone by now.
   * @template {object} T
   * @param {number} seat
   * @param {Component<T>} component
   */
  allSeen(seat, component) {
    return paired(component, host.history.allSeen(seat, indexOf(component, "component")));
  }

  /**
   * Gives an entity a component, in place of any that it had. Fields that are left out take their defaults.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} [row]
   */
  set(entity, component, row = {}) {
    queue(Command.SET, indexOf(component, "component"), [entity], component._encode([row]));
  }

  /**
   * Changes an entity's component, if it has it.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @param {(row: T) => unknown} change
   */
  update(entity, component, change) {
    const row = this.get(entity, component);
    if (!row) return;
    change(row);
    this.set(entity, component, row);
  }

  /**
   * Takes a component from an entity, if it has it.
   * @param {number} entity
   * @param {Component<any>} component
   */
  remove(entity, component) {
    queue(Command.REMOVE, indexOf(component, "component"), [entity]);
  }

  /**
   * A singleton component.
   * @template {object} T
   * @param {Component<T>} component
   */
  single(component) {
    if (!component._singleton) throw new TypeError(`\`${component.name}\` is not a singleton`);
    return /** @type {T} */ (this.get(MATCH, component));
  }

  /**
   * Replaces a singleton component.
   * @template {object} T
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} row
   */
  setSingle(component, row) {
    if (!component._singleton) throw new TypeError(`\`${component.name}\` is not a singleton`);
    this.set(MATCH, component, row);
  }

  /**
   * Creates an entity, as in `spawn([Position, { at }], [Actor])`.
   * @template {object[]} T
   * @param {{[Nth in keyof T]: [Component<T[Nth]>, Partial<NoInfer<T[Nth]>>?]}} parts
   * @returns {number}
   */
  spawn(...parts) {
    // A command for an entity that does not exist yet must do nothing.
    flush();
    const entity = host.entities.spawn();
    for (const [component, row] of parts) this.set(entity, component, row);
    return entity;
  }

  /**
   * Destroys an entity at the end of the frame.
   * @param {number} entity
   */
  despawn(entity) {
    queue(Command.DESPAWN, 0, [entity]);
  }

  /**
   * Whether an entity exists.
   * @param {number} entity
   * @returns {boolean}
   */
  exists(entity) {
    return host.entities.exists(entity);
  }

  /**
   * Asks for an effect. From the `adjust` stage on, it waits for the next frame.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   * @param {NoInfer<T>} row
   */
  post(effect, row) {
    queue(Command.POST, indexOf(effect, "effect"), effect._encode([row]));
  }

  /**
   * Goes through the pending effects, oldest first, in a system that adjusts or resolves them.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   * @param {(row: T) => boolean | void} handle Changes one, or returns false to cancel it.
   */
  handle(effect, handle) {
    const index = indexOf(effect, "effect");
    const rows = effect._decode(pending(index));
    if (!rows.length) return;
    queue(Command.SETTLE, index, effect._encode(rows.filter((row) => handle(row) !== false)));
    outdate(Extra.PENDING, index);
  }

  /**
   * What the latest `resolve` stage applied of an effect.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   */
  applied(effect) {
    return effect._decode(applied(indexOf(effect, "effect")));
  }

  /**
   * Shows or plays something once.
   * @template {object} T
   * @param {Event<T>} event
   * @param {Partial<NoInfer<T>>} row
   */
  emit(event, row) {
    queue(Command.EMIT, indexOf(event, "event"), event._encode([row]));
  }

  /**
   * Shows or plays something once, to those alone whom a secret names, as in `{ seats: [0] }`. Some system of the
   * script must declare `Secret`, which keeps the match on the server.
   * @template {object} T
   * @param {Event<T>} event
   * @param {Partial<NoInfer<T>>} row
   * @param {{seats?: number[], teams?: number[]}} secret
   */
  emitSecretly(event, row, secret) {
    // It has no command, and must not overtake the events that wait in the batch.
    flush();
    host.secrets.emitSecretly(indexOf(event, "event"), event._encode([row]), Secret._encode([secret]));
  }

  /**
   * The contents of a data file that `rules.assets()` has declared. `TextDecoder` makes text of them.
   * @param {Asset} file
   * @returns {Uint8Array}
   */
  readFile(file) {
    if (!file?._fileName) throw new TypeError(`\`${file}\` is no asset`);
    return host.files.readFile(file._fileName);
  }

  /**
   * The map of this match.
   * @returns {GameMap}
   */
  get map() {
    if (terrain) return terrain;
    /** @type {GameMap} */
    const map = host.space.getTerrain();
    const rect = (/** @type {Rect} */ { min, max }) => ({ min: point(min), max: point(max) });
    return (terrain = {
      name: map.name,
      size: point(map.size),
      walls: map.walls.map(rect),
      starts: map.starts.map(point),
      startBoxes: map.startBoxes.map(rect),
      markers: map.markers.map(({ name, at }) => ({ name, at: point(at) })),
    });
  }

  /**
   * The first wall or edge of the map on the line from `start` to `end`.
   * @param {Vec2} start
   * @param {Vec2} end
   * @returns {Hit | undefined}
   */
  raycast(start, end) {
    const hit = host.space.raycast(start, end);
    return hit && { at: point(hit.at), normal: point(hit.normal), distance: hit.distance };
  }

  /**
   * The entities with a component within `radius` of `centre`, nearest first. The system must read `Position` too.
   * @param {Component<any>} component
   * @param {Vec2} centre
   * @param {number} radius
   */
  within(component, centre, radius) {
    return this.nearest(component, centre, radius, 0xffffffff);
  }

  /**
   * The first `count` of those that `within` gives.
   * @param {Component<any>} component
   * @param {Vec2} centre
   * @param {number} radius
   * @param {number} count
   * @returns {Neighbour[]}
   */
  nearest(component, centre, radius, count) {
    /** @type {Neighbour[]} */
    const found = host.space.within(centre, radius, indexOf(component, "component"), count);
    return found.map(({ entity, at }) => ({ entity, at: point(at) }));
  }

  /**
   * Who is in each seat.
   * @returns {Player[]}
   */
  players() {
    return host.players
      .roster()
      .map((/** @type {Player} */ player, /** @type {number} */ seat) => ({ ...player, seat }));
  }

  /**
   * What the latest player to take a seat has brought: their options, rating, party and record.
   * @param {number} seat
   */
  profile(seat) {
    return new Profile(host.profiles.getProfile(seat));
  }

  /**
   * A seat's control in this frame.
   * @param {number} seat
   * @param {Control} control
   * @returns {ControlState}
   */
  control(seat, control) {
    const { active, at, origin } = controlState(seat, indexOf(control, "control"));
    return { active, at: point(at), origin: point(origin) };
  }

  /**
   * Operates a control of a computer seat for this frame. A person's seat is left alone.
   * @param {number} seat
   * @param {Control} control
   * @param {Partial<ControlState>} [state]
   */
  drive(seat, control, { active = true, at = Vec2.ZERO, origin = Vec2.ZERO } = {}) {
    const index = indexOf(control, "control");
    host.players.drive(seat, index, { active, at, origin });
    outdate(Extra.CONTROL, index);
  }

  /**
   * Reports how much of the match has been played, from 0 to 1.
   * @param {number} fraction
   */
  progress(fraction) {
    host.referee.progress(fraction);
  }

  /**
   * Ends the match with each team's rank: 0 for the winners, and equal for a tie.
   * @param {number[]} ranks
   */
  finish(ranks) {
    host.referee.finish(Uint32Array.from(ranks));
  }
}
