// Abilities as async functions, and the system that resumes them.

import { sleepUntilControls } from "./batch.js";
import { AIM, Body, Owner, Position } from "./common.js";
import { Component, field } from "./data.js";
import { call, host, indexOf } from "./host.js";
import { Vec2 } from "./vec2.js";
import { World } from "./world.js";

/** @import { Control } from "./settings.js" */

const CANCELLED = new Error("the cast was cancelled");
const ignore = () => {};

/**
 * The component from which pages draw cooldowns and channels. Each pair is a first tick and the tick at which it is
 * over, so both outlive a swap of the script.
 * @param {Control} control
 */
export function timersOf(control) {
  const ticks = field.array(field.uint, 2);
  return new Component(`ability.${control.name}`, { cooldown: ticks, channel: ticks });
}

/** @typedef {{ready: () => unknown, promise: Promise<void>, resolve: () => void, reject: (error: Error) => void}} Wait */

/** One run of an ability. */
class Cast {
  /** @type {Wait[]} It is replaced and never changed, so that a loop over it can resume the cast. */
  #waits = [];
  #cancelled = false;
  /** @type {{error: unknown} | undefined} */
  #failure;
  done = false;

  /** @param {() => unknown} body */
  start(body) {
    const end = () => (this.done = true);
    Promise.resolve(body()).then(end, (error) => {
      if (error !== CANCELLED) this.#failure = { error };
      end();
    });
    this.#settle();
  }

  /** @param {() => unknown} ready */
  waitUntil(ready) {
    if (this.#cancelled) return Promise.reject(CANCELLED);
    if (ready()) return Promise.resolve();
    /** @type {any} */
    const wait = { ready };
    wait.promise = new Promise((resolve, reject) => {
      wait.resolve = resolve;
      wait.reject = reject;
    });
    this.#waits = this.#waits.concat(wait);
    return /** @type {Promise<void>} */ (wait.promise);
  }

  resume() {
    const waits = this.#waits;
    for (let nth = 0; nth < waits.length && !this.done; nth++) {
      if (!waits[nth].ready()) continue;
      this.#waits = this.#waits.filter((wait) => wait !== waits[nth]);
      waits[nth].resolve();
      this.#settle();
    }
  }

  /** Makes each of its waits throw, so that `finally` blocks run. */
  cancel() {
    this.#cancelled = true;
    const waits = this.#waits;
    if (!waits.length) return;
    this.#waits = [];
    for (const { promise, reject } of waits) {
      promise.catch(ignore);
      reject(CANCELLED);
    }
    this.#settle();
  }

  /** Lets the cast run until it ends or waits again. */
  #settle() {
    host.runJobs();
    if (this.#failure) throw this.#failure.error;
    if (!this.done && !this.#waits.length && !this.#cancelled) {
      throw new Error("an ability awaits a promise that no frame will settle: use `me.wait` or `me.waitUntil`");
    }
  }
}

/**
 * The entity that casts an ability. If it is destroyed or stops being an actor, or a live swap replaces the script, the
 * `await` that it is in throws, so clean up in `finally`.
 */
export class Caster extends World {
  #control;
  #timers;
  #cast;

  /**
   * Only the SDK makes one.
   * @param {number} id
   * @param {{seat: number, team: number}} owner
   * @param {Control} control
   * @param {ReturnType<typeof timersOf>} timers
   * @param {{waitUntil: (ready: () => unknown) => Promise<void>}} cast
   */
  constructor(id, owner, control, timers, cast) {
    super();
    /** The entity. */
    this.id = id;
    /** Its seat and team, to put on what it creates. */
    this.owner = owner;
    /** Its player's seat. */
    this.seat = owner.seat;
    this.#control = control;
    this.#timers = timers;
    this.#cast = cast;
  }

  /** Where it is. */
  position() {
    return this.get(this.id, Position)?.at ?? new Vec2(0, 0);
  }

  /** The way from it to the point that its player aims at now. */
  aim() {
    const aim = this.control(this.seat, AIM);
    return aim.active ? aim.at.minus(this.position()) : new Vec2(0, 0);
  }

  /** Whether the ability's control is active in this frame. */
  held() {
    return this.control(this.seat, this.#control).active;
  }

  /**
   * The bodies of other teams within `radius` of it, nearest first.
   * @param {number} radius
   */
  foesWithin(radius) {
    const bodies = this.within(Body, this.position(), radius).map(({ entity }) => entity);
    return bodies.filter((body) => (this.get(body, Owner) ?? this.owner).team !== this.owner.team);
  }

  /**
   * Moves it by `offset`, or until it meets a wall. The ability must write `Position`.
   * @param {Vec2} offset
   */
  teleport(offset) {
    const start = this.position();
    const direction = offset.normalizeOrZero();
    const radius = this.get(this.id, Body)?.radius ?? 0;
    const wall = this.raycast(start, start.plus(offset).plus(direction.times(radius)));
    this.set(this.id, Position, {
      at: start.plus(wall ? direction.times(Math.max(wall.distance - radius, 0)) : offset),
    });
  }

  /**
   * Keeps the ability from being cast again for so many milliseconds, from now.
   * @param {number} ms
   */
  startCooldown(ms) {
    this.#setTimer("cooldown", [this.tick, this.after(ms)]);
  }

  /** Goes on in the next frame. */
  nextFrame() {
    const now = this.tick;
    return this.waitUntil(() => this.tick > now);
  }

  /**
   * Goes on after so many milliseconds.
   * @param {number} ms
   */
  wait(ms) {
    const end = this.after(ms);
    return this.waitUntil(() => this.tick >= end);
  }

  /**
   * Goes on as soon as `ready` is true. It is asked now, and then once in each frame.
   * @param {() => unknown} ready
   */
  waitUntil(ready) {
    return this.#cast.waitUntil(ready);
  }

  /**
   * Like `wait`, and shows players the progress.
   * @param {number} ms
   */
  async channel(ms) {
    await this.channelWhile(ms, () => true);
  }

  /**
   * Channels for as long as `unbroken` is true. Returns whether it got to the end.
   * @param {number} ms
   * @param {() => boolean} unbroken Asked in each frame.
   */
  async channelWhile(ms, unbroken) {
    const end = this.after(ms);
    let whole = true;
    this.#setTimer("channel", [this.tick, end]);
    try {
      await this.waitUntil(() => !(whole = unbroken()) || call.tick >= end);
    } finally {
      this.#setTimer("channel", [0, 0]);
    }
    return whole;
  }

  /**
   * @param {"cooldown" | "channel"} timer
   * @param {number[]} ticks
   */
  #setTimer(timer, ticks) {
    this.set(this.id, this.#timers, { ...this.get(this.id, this.#timers), [timer]: ticks });
  }
}

/**
 * The system of one ability. It cancels the casts of lost actors, then runs the others in entity order.
 * @param {Control} control
 * @param {ReturnType<typeof timersOf>} timers
 * @param {(me: Caster) => unknown} ability
 * @returns {(actors: Uint32Array, columns: Uint32Array[]) => Uint32Array[]}
 */
export function abilitySystem(control, timers, ability) {
  /** @type {Map<number, Cast>} */
  const casts = new Map();
  const world = new World();
  const controls = [indexOf(control, "control")];

  /** @param {Uint32Array} spared */
  function cancelAllBut(spared) {
    /** @type {number[]} */
    const entities = [];
    casts.forEach((_, entity) => spared.includes(entity) || entities.push(entity));
    if (!entities.length) return;
    for (const entity of entities.sort((a, b) => a - b)) {
      casts.get(entity)?.cancel();
      casts.delete(entity);
    }
  }

  /** @type {(entity: number, owner: {seat: number, team: number}) => Cast | undefined} */
  function start(entity, owner) {
    if (call.tick < (world.get(entity, timers)?.cooldown[1] ?? 0)) return undefined;
    const cast = new Cast();
    casts.set(entity, cast);
    cast.start(() => ability(new Caster(entity, owner, control, timers, cast)));
    return cast;
  }

  /** @type {(actors: Uint32Array, owners: Uint32Array, seats: Uint32Array) => void} */
  function runCasts(actors, owners, seats) {
    const isOperated = seats.length > 0;
    for (let index = 0, count = actors.length; index < count; index++) {
      let cast = casts.get(actors[index]);
      if (cast) cast.resume();
      else if (isOperated && seats.includes(owners[index * Owner._words])) {
        cast = start(actors[index], Owner._load(owners, index));
      }
      if (cast?.done) {
        casts.delete(actors[index]);
        cast.cancel();
      }
    }
  }

  return (actors, columns) => {
    if (casts.size) cancelAllBut(actors);
    const seats = host.players.operating(controls[0]);
    if (seats.length || casts.size) runCasts(actors, columns[1], seats);
    if (casts.size && world.retiring) cancelAllBut(new Uint32Array());
    if (!casts.size) sleepUntilControls(controls);
    return [];
  };
}
