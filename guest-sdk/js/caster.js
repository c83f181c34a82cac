// Abilities as async functions, and the system that resumes them.

import { sleepUntilControls } from "./batch.js";
import { AIM, Body, Owner, Position } from "./common.js";
import { Component, field } from "./data.js";
import { call, host, indexOf } from "./host.js";
import { Vec2 } from "./vec2.js";
import { World } from "./world.js";

/** @import { Control } from "./settings.js" */

/** A resumed cast is given so many turns of the promise queue to end or to wait again. */
const MAX_TURNS = 64;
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

/** One run of an ability. */
class Cast {
  /** @type {{ready: () => unknown, promise: Promise<void>, resolve: () => void, reject: (error: Error) => void}[]} */
  #waits = [];
  #stirred = false;
  #cancelled = false;
  /** @type {{error: unknown} | undefined} */
  #failure;
  done = false;

  /** @param {() => unknown} body */
  async start(body) {
    const end = () => (this.done = this.#stirred = true);
    Promise.resolve(body()).then(end, (error) => {
      if (error !== CANCELLED) this.#failure = { error };
      end();
    });
    await this.#settle();
  }

  /** @param {() => unknown} ready */
  waitUntil(ready) {
    if (this.#cancelled) return Promise.reject(CANCELLED);
    if (ready()) return Promise.resolve();
    /** @type {any} */
    const wait = { ready };
    wait.promise = new Promise((resolve, reject) => Object.assign(wait, { resolve, reject }));
    this.#waits.push(wait);
    this.#stirred = true;
    return /** @type {Promise<void>} */ (wait.promise);
  }

  async resume() {
    for (const wait of [...this.#waits]) {
      if (this.done || !wait.ready()) continue;
      this.#waits.splice(this.#waits.indexOf(wait), 1);
      this.#stirred = false;
      wait.resolve();
      await this.#settle();
    }
  }

  /** Makes each of its waits throw, so that `finally` blocks run. */
  async cancel() {
    this.#cancelled = true;
    if (!this.#waits.length) return;
    for (const { promise, reject } of this.#waits.splice(0)) {
      promise.catch(ignore);
      reject(CANCELLED);
    }
    this.#stirred = false;
    await this.#settle();
  }

  async #settle() {
    for (let turn = 0; turn < MAX_TURNS && !this.#stirred; turn++) await null;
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
    const [start, direction] = [this.position(), offset.normalizeOrZero()];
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
      await this.waitUntil(() => !(whole = unbroken()) || this.tick >= end);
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
 * @returns {(actors: Uint32Array, columns: Uint32Array[]) => Promise<Uint32Array[]>}
 */
export function abilitySystem(control, timers, ability) {
  /** @type {Map<number, Cast>} */
  const casts = new Map();
  const world = new World();
  const cancel = async (/** @type {(entity: number) => boolean} */ which) => {
    for (const entity of [...casts.keys()].filter(which).sort((a, b) => a - b)) {
      await casts.get(entity)?.cancel();
      casts.delete(entity);
    }
  };
  /** @type {(actors: Uint32Array, owners: Uint32Array) => Promise<void>} */
  const runCasts = async (actors, owners) => {
    if (casts.size) await cancel((entity) => !actors.includes(entity));
    /** @type {Uint32Array} */
    const seats = host.players.operating(indexOf(control, "control"));
    if (!seats.length && !casts.size) return;
    for (let index = 0; index < actors.length; index++) {
      const entity = actors[index];
      let cast = casts.get(entity);
      if (cast) {
        await cast.resume();
      } else {
        if (!seats.includes(owners[index * Owner._words])) continue;
        if (call.tick < (world.get(entity, timers)?.cooldown[1] ?? 0)) continue;
        casts.set(entity, (cast = new Cast()));
        const me = new Caster(entity, Owner._load(owners, index), control, timers, cast);
        await cast.start(() => ability(me));
      }
      if (cast.done) {
        casts.delete(entity);
        await cast.cancel();
      }
    }
    if (casts.size && world.retiring) await cancel(() => true);
  };
  return async (actors, [, owners]) => {
    await runCasts(actors, owners);
    if (!casts.size) sleepUntilControls([indexOf(control, "control")]);
    return [];
  };
}
