// What a game's own client does in its seat: controls by their names, choices and chat.

/** @import { Control, Motion, PageAction } from "../protocol.js" */
/** @import { AnyGame } from "./picture.js" */
/** @import { MatchLink } from "./types.js" */

/** A stick or a pointer that has only moved is sent at most this often. Anything else is sent at once. */
export const POINTER_MS = 15;
/** Held controls are sent at least this often, which keeps the frame being seen up to date. */
export const REFRESH_MS = 100;

const MOST_CHOICE_BYTES = 64;

/** @typedef {readonly [x: number, y: number]} Point */

/**
 * The names of a game's controls of some kinds.
 * @template {AnyGame} Game
 * @template {string} Kind
 * @typedef {{
 *   [Name in keyof Game["controls"] & string]: Game["controls"][Name] & Kind extends never ? never : Name
 * }[keyof Game["controls"] & string]} ControlName
 */

/**
 * The seat that controls go to.
 * @typedef {{ controls: Control[], link: MatchLink, seenFrame: () => number }} SeatLink
 */

/**
 * While the player has no seat, nothing is sent.
 * @template {AnyGame} [Game=AnyGame]
 */
export class Controls {
  /** By name, so that what is held outlasts a swap of scripts. @type {Map<string, [number, number]>} */
  #held = new Map();
  #hasMoved = false;
  #sentAt = 0;
  #seat;

  /** @param {() => SeatLink | null} seat */
  constructor(seat) {
    this.#seat = seat;
  }

  /**
   * Holds a control until it is released.
   * @param {ControlName<Game, "hold" | "stick" | "pointer">} name
   * @param {Point} at a stick's direction, no longer than 1, or a pointer's place on the map
   */
  hold(name, at = [0, 0]) {
    this.#check(name, ["hold", "stick", "pointer"]);
    const before = this.#held.get(name);
    const [x, y] = checkedPoint(name, at);
    this.#held.set(name, [x, y]);
    if (!before) this.#send([]);
    else if (before[0] !== x || before[1] !== y) this.#hasMoved = true;
  }

  /** @param {ControlName<Game, "hold" | "stick" | "pointer">} name */
  release(name) {
    if (this.#held.delete(name)) this.#send([]);
  }

  /** Call this when the window loses the focus, as it will not hear of keys coming up. */
  releaseAll() {
    if (this.#held.size === 0) return;
    this.#held.clear();
    this.#send([]);
  }

  /**
   * Uses a control once.
   * @param {ControlName<Game, "press" | "drag">} name
   * @param {Point} at the place on the map that it is aimed at
   * @param {Point} [origin] where a drag began
   */
  press(name, at = [0, 0], origin) {
    const control = this.#check(name, ["press", "drag"]);
    this.#send([{ control, at: checkedPoint(name, at), origin: origin && checkedPoint(name, origin) }]);
  }

  /**
   * Chooses a `view.button`, a `view.pick` or a `view.text-box`.
   * @param {number} entity
   * @param {number} index that of its row
   * @param {string} text what was typed, in at most 64 bytes
   * @returns {boolean} whether it was sent
   */
  choose(entity, index = 0, text = "") {
    for (const number of [entity, index]) {
      if (number !== number >>> 0) throw new TypeError(`a choice's entity and index are whole numbers, not ${number}`);
    }
    if (new TextEncoder().encode(text).length > MOST_CHOICE_BYTES) {
      throw new RangeError(`a choice's text has at most ${MOST_CHOICE_BYTES} bytes`);
    }
    return this.sendMotion({ type: "choose", choice: { entity, index, text } });
  }

  /**
   * Sends a line of chat to the match.
   * @param {string} text
   * @returns {boolean} whether it was sent
   */
  say(text) {
    return this.sendMotion({ type: "say", text });
  }

  /**
   * Asks anything else of the match, such as a save.
   * @param {Motion} motion
   * @returns {boolean} whether it was sent
   */
  sendMotion(motion) {
    return this.#seat()?.link.send({ type: "motion", motion }) ?? false;
  }

  /**
   * Sends what is held, if that is due. `Client.update` calls it.
   * @param {number} now
   */
  flush(now) {
    if (now - this.#sentAt >= (this.#hasMoved ? POINTER_MS : REFRESH_MS)) this.#send([]);
  }

  /**
   * A control's position among the match's, or -1 while there is no match.
   * @param {string} name
   * @param {string[]} kinds
   */
  #check(name, kinds) {
    const controls = this.#seat()?.controls;
    if (!controls) return -1;
    const index = controls.findIndex((control) => control.name === name);
    if (index < 0) {
      const names = controls.map((control) => control.name).filter(Boolean);
      throw new RangeError(`this game has no control "${name}"; it has ${names.join(", ") || "none"}`);
    }
    const { kind } = controls[index];
    if (kinds.includes(kind)) return index;
    throw new TypeError(`"${name}" is a ${kind} control, so use ${kinds.includes("press") ? "hold" : "press"}()`);
  }

  /** @param {PageAction[]} presses */
  #send(presses) {
    const seat = this.#seat();
    if (!seat) return;
    /** @type {PageAction[]} */
    const held = [];
    for (const [control, { name }] of seat.controls.entries()) {
      const at = this.#held.get(name);
      if (at) held.push({ control, at });
    }
    this.#hasMoved = false;
    this.#sentAt = performance.now();
    seat.link.send({ type: "input", held, presses, seen: seat.seenFrame() });
  }
}

/**
 * JSON has no NaN, so the server would take one for a broken message, and close the socket.
 * @param {string} name
 * @param {Point} point
 * @returns {[number, number]}
 */
function checkedPoint(name, point) {
  if (Number.isFinite(point[0]) && Number.isFinite(point[1])) return [point[0], point[1]];
  throw new TypeError(`the point for "${name}" must be two finite numbers, such as [1, 0], and not ${point}`);
}
