// Decides which instant of the match is on screen: a little behind the newest view, so that there is
// nearly always a later one to move towards.

import { clamp } from "./table.js";

/** @import { Happening, View } from "./decoder.js" */

const LEAST_DELAY_MS = 20;
const MOST_DELAY_MS = 400;
/** A prompt picture is at least this far on its way to the newest view. */
const LEAST_PROMPT_FRAMES = 0.1;
/** Past this, the playhead jumps instead of hurrying. */
const JUMP_MS = 500;
/** A hidden tab draws nothing, so what it receives is dropped past these counts. */
const MOST_VIEWS = 40;
const MOST_EVENTS = 4096;

export class Timeline {
  /** The frame on screen, with a fraction. */
  playhead = 0;
  /** @type {View[]} */
  #views = [];
  /** @type {Happening[]} */
  #events = [];
  #frameMs;
  #arrivedAt = 0;
  #advancedAt = 0;
  #spacingMs = 33;
  #jitterMs = 4;
  #isPrompt;

  /**
   * @param {number} frameMs
   * @param {boolean} isPrompt for views that are made on this device as time passes. They need no room for jitter,
   *   and each shows in the very next picture
   */
  constructor(frameMs, isPrompt = false) {
    this.#frameMs = frameMs;
    this.#isPrompt = isPrompt;
    if (isPrompt) this.#spacingMs = frameMs;
  }

  /** How long a frame lasts on screen, which differs in a recording that is played fast or slowly. */
  set frameMs(/** @type {number} */ ms) {
    this.#frameMs = ms;
  }

  /** The events that the playhead has yet to pass. */
  get waitingEvents() {
    return this.#events;
  }

  /** How far the screen is kept behind the views. */
  get delayMs() {
    if (this.#isPrompt) return this.#spacingMs;
    return clamp(this.#spacingMs + 2.5 * this.#jitterMs + 4, LEAST_DELAY_MS, MOST_DELAY_MS);
  }

  /**
   * @param {View} view
   * @param {Happening[]} events
   * @param {number} now
   */
  add(view, events, now) {
    const newest = this.#views.at(-1);
    if (!newest || view.frame < newest.frame) {
      this.#views = [];
      this.#events = [];
      this.playhead = view.frame;
    } else if (view.frame === newest.frame) {
      this.#views.pop();
    } else {
      const spacing = Math.min((view.frame - newest.frame) * this.#frameMs, MOST_DELAY_MS);
      const surprise = Math.min(Math.abs(now - this.#arrivedAt - spacing), MOST_DELAY_MS / 4);
      this.#spacingMs += (spacing - this.#spacingMs) / 8;
      this.#jitterMs += (surprise - this.#jitterMs) / (surprise > this.#jitterMs ? 8 : 32);
    }
    this.#arrivedAt = now;
    if (this.#views.push(view) > MOST_VIEWS) this.#views.shift();
    if (events.length > 0) this.#events = this.#events.concat(events).slice(-MOST_EVENTS);
  }

  /**
   * Moves the playhead. Gives the views on either side of it, and the events that it passed.
   * @param {number} now
   */
  advance(now) {
    const views = this.#views;
    const newest = views.at(-1);
    const elapsed = Math.max(0, now - this.#advancedAt);
    this.#advancedAt = now;
    if (!newest) return null;

    const wanted = newest.frame + Math.min(0, now - this.#arrivedAt - this.delayMs) / this.#frameMs;
    const coasting = this.playhead + elapsed / this.#frameMs;
    const error = wanted - coasting;
    const next = coasting + error * (Math.abs(error) * this.#frameMs > JUMP_MS ? 1 : Math.min(1, elapsed / 200));
    const earliest = this.#isPrompt ? (views.at(-2) ?? newest).frame + LEAST_PROMPT_FRAMES : views[0].frame;
    this.playhead = Math.min(Math.max(next, this.playhead, earliest), newest.frame);

    while (views.length > 1 && views[1].frame <= this.playhead) views.shift();
    const [from, to = from] = views;
    const waiting = this.#events.findIndex((event) => event.frame > this.playhead);
    const events = this.#events.splice(0, waiting < 0 ? Infinity : waiting);
    return { from, to, blend: to === from ? 0 : (this.playhead - from.frame) / (to.frame - from.frame), events };
  }
}
