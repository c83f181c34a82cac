// Unit tests, which `retick test` runs. Each file in a project's `tests` adds some with `test`.

import { Actor, Body, Owner, Position } from "./common.js";
import { checkKind, host } from "./host.js";
import { Vec2 } from "./vec2.js";

/** @import { Component, Effect, Event } from "./data.js" */
/** @import { Control, Parameter } from "./settings.js" */
/** @import { ControlState, Rect } from "./world.js" */

const FRAME_MS = 16;
/** The entity that holds the singletons. */
const MATCH = 1;

/** @type {{name: string, body: () => unknown}[]} */
const tests = [];

/**
 * Adds a test, which fails if it throws. Each runs in an interpreter of its own.
 * @param {string} name
 * @param {() => unknown} body
 */
export function test(name, body) {
  tests.push({ name, body });
}

export const _suite = {
  testNames: () => tests.map(({ name }) => name),
  runTest: (/** @type {number} */ index) => tests[index].body(),
};

/**
 * A value as it would be written, with its keys in order. Equal values give equal text.
 * @param {unknown} value
 * @returns {string}
 */
function written(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Symbol.iterator in value) return `[${Array.from(/** @type {Iterable<unknown>} */ (value), written).join(", ")}]`;
  const members = Object.entries(value).map(([key, member]) => `${key}: ${written(member)}`);
  return `{${members.sort().join(", ")}}`;
}

/**
 * Fails the test unless two values are equal. Objects and collections are compared by what they hold.
 * @param {unknown} actual
 * @param {unknown} expected
 */
export function assertEqual(actual, expected) {
  if (written(actual) !== written(expected))
    throw new Error(`expected ${written(expected)}, but got ${written(actual)}`);
}

const nameOf = (/** @type {{name: string} | string} */ item) => (typeof item === "string" ? item : item.name);

/**
 * A real match of the project's script and no other, with two seats on teams of their own, 16 ms frames and an empty
 * map of 40 by 40. Nothing moves or loses health unless the script makes it.
 */
export class TestMatch {
  #teams = [0, 1];

  /** Starts a match, in place of any earlier one. */
  constructor() {
    host.testMatch.start();
  }

  /**
   * Replaces the seats with one person on each of these teams. This and the next seven come before the first step.
   * @param {number[]} teams
   */
  seats(teams) {
    host.testMatch.seats(teams);
    this.#teams = teams;
    return this;
  }

  /**
   * Gives a seat to the computer, so that the script can drive it.
   * @param {number} seat
   */
  computer(seat) {
    host.testMatch.computer(seat);
    return this;
  }

  /**
   * Sets where the random numbers come from.
   * @param {number | bigint} seed
   */
  seed(seed) {
    host.testMatch.seed(BigInt(seed));
    return this;
  }

  /**
   * Sets a parameter, as a variant file would.
   * @param {Parameter<any> | string} parameter It, or its name.
   * @param {number | boolean | string} value
   */
  parameter(parameter, value) {
    const tag = typeof value === "string" ? "text" : typeof value === "boolean" ? "flag" : "number";
    const tagged = Number.isInteger(value) ? { tag: "integer", val: BigInt(value) } : { tag, val: value };
    host.testMatch.parameter(nameOf(parameter), tagged);
    return this;
  }

  /**
   * Sets what a seat's player has picked for an option. A test match has no game, and so no default picks.
   * @param {number} seat
   * @param {string} name
   * @param {string[]} picks
   */
  pick(seat, name, picks) {
    host.testMatch.pick(seat, name, picks);
    return this;
  }

  /**
   * Sets a number in the record of a seat's player.
   * @param {number} seat
   * @param {string} name
   * @param {number} value
   */
  tally(seat, name, value) {
    host.testMatch.tally(seat, name, BigInt(value));
    return this;
  }

  /**
   * Adds a wall to the map.
   * @param {Rect} wall
   */
  wall(wall) {
    host.testMatch.wall(wall);
    return this;
  }

  /**
   * Adds a marker to the map.
   * @param {string} name
   * @param {Vec2} at
   */
  marker(name, at) {
    host.testMatch.marker(name, at);
    return this;
  }

  /**
   * Creates an entity without components.
   * @returns {number}
   */
  spawn() {
    return host.testMatch.spawn();
  }

  /**
   * Creates an `Actor` of a seat, with a `Position`, an `Owner` and a `Body` of radius 0.5.
   * @param {number} seat
   * @param {Vec2} at
   */
  actor(seat, at) {
    const team = this.#teams[seat];
    if (team === undefined) throw new RangeError(`there is no seat ${seat}`);
    const entity = this.spawn();
    this.set(entity, Actor).set(entity, Position, { at });
    this.set(entity, Owner, { seat, team }).set(entity, Body, { radius: 0.5 });
    return entity;
  }

  /**
   * Gives an entity a component, whether or not the script declares it.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} [row]
   */
  set(entity, component, row = {}) {
    checkKind(component, "component");
    host.testMatch.set(entity, component.name, component._encode([row]));
    return this;
  }

  /**
   * Replaces a singleton component.
   * @template {object} T
   * @param {Component<T>} component
   * @param {Partial<NoInfer<T>>} row
   */
  setSingle(component, row) {
    return this.set(MATCH, component, row);
  }

  /**
   * Takes a component from an entity.
   * @param {number} entity
   * @param {Component<any>} component
   */
  remove(entity, component) {
    host.testMatch.remove(entity, component.name);
    return this;
  }

  /**
   * Posts an effect for the next frame, as another script would.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   * @param {NoInfer<T>} row
   */
  post(effect, row) {
    checkKind(effect, "effect");
    host.testMatch.post(effect.name, effect._encode([row]));
    return this;
  }

  /**
   * Operates a control. A press or a drag lasts for one frame, and the others until they are changed.
   * @param {number} seat
   * @param {Control | string} control It, or its name.
   * @param {Partial<ControlState>} [state]
   */
  operate(seat, control, { active = true, at = Vec2.ZERO, origin = Vec2.ZERO } = {}) {
    host.testMatch.operate(seat, nameOf(control), { active, at, origin });
    return this;
  }

  /** Runs one frame. */
  step() {
    host.testMatch.step(1);
    return this;
  }

  /**
   * Runs as many frames as it takes for so many milliseconds to pass.
   * @param {number} ms
   */
  runFor(ms) {
    host.testMatch.step(Math.ceil(ms / FRAME_MS));
    return this;
  }

  /**
   * The frame that the next step will run.
   * @returns {number}
   */
  tick() {
    return host.testMatch.tick();
  }

  /**
   * Whether an entity exists.
   * @param {number} entity
   * @returns {boolean}
   */
  exists(entity) {
    return host.testMatch.exists(entity);
  }

  /**
   * An entity's component.
   * @template {object} T
   * @param {number} entity
   * @param {Component<T>} component
   * @returns {T | undefined}
   */
  get(entity, component) {
    const words = host.testMatch.get(entity, component.name);
    return words && component._load(words, 0);
  }

  /**
   * A singleton component that the script declares.
   * @template {object} T
   * @param {Component<T>} component
   */
  single(component) {
    const row = this.get(MATCH, component);
    if (!row) throw new TypeError("the script declares no such singleton");
    return row;
  }

  /**
   * Every entity that has a component, in order of creation.
   * @template {object} T
   * @param {Component<T>} component
   * @returns {[entity: number, row: T][]}
   */
  all(component) {
    const [entities, words] = host.testMatch.all(component.name);
    return Array.from(entities, (entity, index) => [entity, component._load(words, index)]);
  }

  /**
   * All that has been applied of an effect since the match began.
   * @template {{source: number}} T
   * @param {Effect<T>} effect
   */
  applied(effect) {
    return effect._decode(host.testMatch.applied(effect.name));
  }

  /**
   * Every event of a kind since the match began.
   * @template {object} T
   * @param {Event<T>} event
   */
  events(event) {
    return event._decode(host.testMatch.events(event.name));
  }

  /**
   * Every line that the script has logged.
   * @returns {string[]}
   */
  log() {
    return host.testMatch.log();
  }

  /**
   * What the script last reported.
   * @returns {number}
   */
  progress() {
    return host.testMatch.progress();
  }

  /**
   * Each team's rank, if the script has ended the match.
   * @returns {number[] | undefined}
   */
  ranks() {
    const ranks = host.testMatch.ranks();
    return ranks && [...ranks];
  }
}
