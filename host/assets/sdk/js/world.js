// What a system can do in a frame.

import { call, host, indexOf } from "./host.js";
import { Vec2 } from "./vec2.js";

/** @import { Component, Effect, Event } from "./data.js" */
/** @import { Control } from "./settings.js" */

/** @typedef {{min: Vec2, max: Vec2}} Rect */
/**
 * @typedef {object} Terrain
 * @property {string} name
 * @property {Vec2} size The bottom right corner. The top left is 0, 0.
 * @property {Rect[]} walls
 * @property {Vec2[]} starts Where players may begin, at least one for each seat.
 * @property {Rect[]} startBoxes By team. Empty if the map has too few.
 * @property {{name: string, at: Vec2}[]} markers
 */
/** @typedef {{seat: number, name: string, team: number, computer: boolean, left?: "quit" | "lost"}} Player */

/** The entity that holds the singletons. */
const MATCH = 1;

/** @type {Terrain | undefined} */
let terrain;

/**
 * @template {object} T
 * @param {Component<T>} component
 * @param {[Uint32Array, Uint32Array]} column
 * @returns {[entity: number, row: T][]}
 */
const paired = (component, [ids, words]) => Array.from(ids, (id, index) => [id, component.load(words, index)]);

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
    const words = host.entities.get(entity, indexOf(component));
    return words && component.load(words, 0);
  }

  /**
   * @param {number} entity
   * @param {Component<any>} component
   */
  has(entity, component) {
    return host.entities.get(entity, indexOf(component)) !== undefined;
  }

  /**
   * Every entity that had a component when the system began, in order of creation.
   * @template {object} T
   * @param {Component<T>} component
   */
  all(component) {
    return paired(component, host.entities.all(indexOf(component)));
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
    const words = host.history.getSeen(seat, entity, indexOf(component));
    return words && component.load(words, 0);
  }

  /**
   * Every entity that had a component in that frame. Some may be gone by now.
   * @template {object} T
   * @param {number} seat
   * @param {Component<T>} component
   */
  allSeen(seat, component) {
    return paired(component, host.history.allSeen(seat, indexOf(component)));
  }

  /**
   * Gives an entity a component, in place of any that it had. Fields that are left out take their defaults.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} [row]
   */
  set(entity, component, row = {}) {
    host.entities.set(entity, indexOf(component), component.encode([row]));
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
   * @param {number} entity
   * @param {Component<any>} component
   */
  remove(entity, component) {
    host.entities.remove(entity, indexOf(component));
  }

  /**
   * A singleton component.
   * @template {object} T
   * @param {Component<T>} component
   */
  single(component) {
    if (!component.singleton) throw new TypeError(`\`${component.name}\` is not a singleton`);
    return /** @type {T} */ (this.get(MATCH, component));
  }

  /**
   * @template {object} T
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} row
   */
  setSingle(component, row) {
    if (!component.singleton) throw new TypeError(`\`${component.name}\` is not a singleton`);
    this.set(MATCH, component, row);
  }

  /**
   * Creates an entity, as in `spawn([Position, { at }], [Actor])`.
   * @template {object[]} T
   * @param {{[Nth in keyof T]: [Component<T[Nth]>, Partial<NoInfer<T[Nth]>>?]}} parts
   * @returns {number}
   */
  spawn(...parts) {
    const entity = host.entities.spawn();
    for (const [component, row] of parts) this.set(entity, component, row);
    return entity;
  }

  /**
   * Destroys an entity at the end of the frame.
   * @param {number} entity
   */
  despawn(entity) {
    host.entities.despawn(entity);
  }

  /**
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
    host.effects.post(indexOf(effect), effect.encode([row]));
  }

  /**
   * Goes through the pending effects, oldest first, in a system that adjusts or resolves them.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   * @param {(row: T) => boolean | void} handle Changes one, or returns false to cancel it.
   */
  handle(effect, handle) {
    const pending = effect.decode(host.effects.pending(indexOf(effect)));
    if (!pending.length) return;
    host.effects.settle(indexOf(effect), effect.encode(pending.filter((row) => handle(row) !== false)));
  }

  /**
   * What the latest `resolve` stage applied of an effect.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   */
  applied(effect) {
    return effect.decode(host.effects.applied(indexOf(effect)));
  }

  /**
   * Shows or plays something once.
   * @template {object} T
   * @param {Event<T>} event
   * @param {Partial<NoInfer<T>>} row
   */
  emit(event, row) {
    host.effects.emit(indexOf(event), event.encode([row]));
  }

  /**
   * The map of this match.
   * @returns {Terrain}
   */
  get map() {
    if (terrain) return terrain;
    /** @type {Terrain} */
    const map = host.space.getTerrain();
    const rect = (/** @type {Rect} */ { min, max }) => ({ min: Vec2.from(min), max: Vec2.from(max) });
    return (terrain = {
      name: map.name,
      size: Vec2.from(map.size),
      walls: map.walls.map(rect),
      starts: map.starts.map(Vec2.from),
      startBoxes: map.startBoxes.map(rect),
      markers: map.markers.map(({ name, at }) => ({ name, at: Vec2.from(at) })),
    });
  }

  /**
   * The first wall or edge of the map on the line from `start` to `end`.
   * @param {Vec2} start
   * @param {Vec2} end
   * @returns {{at: Vec2, normal: Vec2, distance: number} | undefined}
   */
  raycast(start, end) {
    const hit = host.space.raycast(start, end);
    return hit && { at: Vec2.from(hit.at), normal: Vec2.from(hit.normal), distance: hit.distance };
  }

  /**
   * The entities with a component within `radius` of `centre`, nearest first. The system must read `Position` too.
   * @param {Component<any>} component
   * @param {Vec2} centre
   * @param {number} radius
   */
  within(component, centre, radius, limit = 0xffffffff) {
    /** @type {{entity: number, at: Vec2}[]} */
    const found = host.space.within(centre, radius, indexOf(component), limit);
    return found.map(({ entity, at }) => ({ entity, at: Vec2.from(at) }));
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
   * A seat's control in this frame.
   * @param {number} seat
   * @param {Control} control
   * @returns {{active: boolean, at: Vec2, origin: Vec2}}
   */
  control(seat, control) {
    const { active, at, origin } = host.players.control(seat, indexOf(control));
    return { active, at: Vec2.from(at), origin: Vec2.from(origin) };
  }

  /**
   * Operates a control of a computer seat for this frame. A person's seat is left alone.
   * @param {number} seat
   * @param {Control} control
   * @param {{active?: boolean, at?: Vec2, origin?: Vec2}} [state]
   */
  drive(seat, control, { active = true, at = Vec2.ZERO, origin = Vec2.ZERO } = {}) {
    host.players.drive(seat, indexOf(control), { active, at, origin });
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
