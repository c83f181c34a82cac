// Merges some sources into the input of one seat, and decides when to send it.

import { POINTER_MS, REFRESH_MS } from "../client/controls.js";
import { isCentred, limited } from "./direction.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Binding } from "../play/bindings.js" */
/** @import { PageAction } from "../protocol.js" */
/** @import { Press, Source } from "./source.js" */

export class SeatInput {
  /** The one that was used last comes first. @type {Source[]} */
  sources = [];
  #sent = "[]";
  #sentAt = 0;
  #bindings;
  #camera;
  #send;

  /**
   * @param {Binding[]} bindings
   * @param {Camera} camera
   * @param {(held: PageAction[], presses: PageAction[]) => void} send
   */
  constructor(bindings, camera, send) {
    this.#bindings = bindings;
    this.#camera = camera;
    this.#send = send;
  }

  /** @param {Source} source */
  add(source) {
    this.sources.push(source);
    source.listener = {
      used: () => this.prefer(source),
      changed: (presses) => this.#flush(presses),
    };
  }

  /** @param {Source} source */
  remove(source) {
    source.releaseAll();
    source.listener = null;
    this.sources = this.sources.filter((other) => other !== source);
  }

  /**
   * Makes a source the one in use.
   * @param {Source} source
   */
  prefer(source) {
    this.sources = [source, ...this.sources.filter((other) => other !== source)];
  }

  /** The source whose aim counts. Two aims cannot be added up, so the latest wins. */
  get aimer() {
    return this.sources.find((source) => source.aim !== null);
  }

  /** @param {Binding} binding */
  isDown(binding) {
    return this.sources.some((source) => source.down.has(binding) || source.sticks.has(binding));
  }

  /**
   * Called for each picture, since the aim moves with the camera as well as with the devices.
   * @param {number} now
   * @param {Pair | null} focus where the seat's own entity is
   * @param {number} elapsedMs
   */
  update(now, focus, elapsedMs) {
    for (const source of this.sources) source.update(focus, elapsedMs);
    const waited = now - this.#sentAt;
    if (waited < POINTER_MS) return;
    if (waited >= REFRESH_MS || JSON.stringify(this.#held()) !== this.#sent) this.#flush([]);
  }

  /** Lets go of everything, for when the page will not hear of keys coming up. */
  releaseAll() {
    for (const source of this.sources) source.releaseAll();
  }

  #held() {
    /** @type {PageAction[]} */
    const held = [];
    for (const binding of this.#bindings) {
      const at = this.#valueOf(binding);
      if (at) held.push({ control: binding.index, at: rounded(at) });
    }
    return held;
  }

  /**
   * @param {Binding} binding
   * @returns {Pair | null} null unless the control is held
   */
  #valueOf(binding) {
    if (binding.kind === "hold") return this.isDown(binding) ? [0, 0] : null;
    if (binding.kind === "pointer") return this.aimer?.aim ?? null;
    if (binding.kind !== "stick") return null;
    /** @type {Pair} */
    const sum = [0, 0];
    for (const source of this.sources) {
      const [x, y] = source.sticks.get(binding) ?? [0, 0];
      sum[0] += x;
      sum[1] += y;
    }
    return isCentred(sum) ? null : limited(sum);
  }

  /** @param {Press[]} presses */
  #flush(presses) {
    const held = this.#held();
    const aim = this.aimer?.aim ?? this.#camera.centre;
    const actions = presses.map(({ binding, at = aim, origin }) => ({
      control: binding.index,
      at: rounded(at),
      origin: origin && rounded(origin),
    }));
    this.#sent = JSON.stringify(held);
    this.#sentAt = performance.now();
    this.#send(held, actions);
  }
}

/**
 * @param {Pair} point
 * @returns {Pair}
 */
function rounded([x, y]) {
  return [Math.round(x * 1000) / 1000, Math.round(y * 1000) / 1000];
}
