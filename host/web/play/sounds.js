// A match's `view.sound` events and `view.loop` rows, as they are heard from where the camera is.

import { clamp } from "../client/table.js";

/** @import { Assets } from "../assets.js" */
/** @import { Moment } from "../client/moment.js" */
/** @import { Table } from "../client/table.js" */
/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Speaker } from "./speaker.js" */

/** How long a match's first sounds wait for their files, and for the browser to allow sound. */
const PATIENCE_MS = 5000;
const MOST_WAITING = 24;

export class Sounds {
  /** @type {{ event: Table, until: number }[]} */
  #waiting = [];
  #speaker;
  #assets;
  #camera;

  /**
   * @param {Speaker} speaker
   * @param {Assets} assets
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(speaker, assets, camera, signal) {
    this.#speaker = speaker;
    this.#assets = assets;
    this.#camera = camera;
    const stopLoops = () => speaker.loop([]);
    // A hidden tab draws nothing, so it would not notice that a loop has gone.
    document.addEventListener("visibilitychange", stopLoops, { signal });
    signal.addEventListener("abort", stopLoops);
  }

  /**
   * Sounds fade with their distance from the screen, unless they are meant for one seat.
   * @param {Table} event
   */
  play(event) {
    const isPersonal = event.slot("only").words > 0 && (event.number(0, "only") | 0) >= 0;
    /** @type {Pair} */
    const at = isPersonal ? this.#camera.centre : [event.number(0, "at", 0), event.number(0, "at", 1)];
    this.#speaker.play(this.#assets.sound(event.number(0, "sound")), this.#mix(event.number(0, "volume"), at));
  }

  /**
   * @param {Table} event
   * @param {number} now
   */
  playWhenReady(event, now) {
    if (this.#waiting.length < MOST_WAITING) this.#waiting.push({ event, until: now + PATIENCE_MS });
  }

  /**
   * Called for each picture.
   * @param {Moment} moment
   * @param {number} now
   * @param {boolean} isOver the last view stays on screen, and its loops would never end
   */
  update(moment, now, isOver) {
    for (const sound of this.#waiting.splice(0).filter(({ until }) => now < until)) {
      if (this.#speaker.isAwake && this.#assets.sound(sound.event.number(0, "sound"))) this.play(sound.event);
      else this.#waiting.push(sound);
    }
    const table = moment.table("view.loop");
    const loops = [];
    for (let row = 0; row < table.length && !isOver; row++) {
      const entity = table.entities[row];
      const buffer = this.#assets.sound(table.number(row, "sound"));
      /** @type {Pair} */
      const at = moment.locate(entity) ? [moment.x, moment.y] : this.#camera.centre;
      if (buffer) loops.push({ entity, buffer, ...this.#mix(table.number(row, "volume"), at) });
    }
    this.#speaker.loop(loops);
  }

  /**
   * @param {number} volume
   * @param {Pair} at on the map
   */
  #mix(volume, [x, y]) {
    const camera = this.#camera;
    const across = ((x - camera.x) * camera.scale) / camera.width;
    const down = ((y - camera.y) * camera.scale) / camera.width;
    const gain = clamp(volume, 0, 1) * clamp(1.25 - Math.hypot(across, down), 0, 1);
    return { gain, pan: clamp(across * 1.2, -0.8, 0.8) };
  }
}
