// Reads a match: views come in from a server or a peer, and each picture takes out a blended moment and the events
// that are due. The built-in page and the npm package both read through this.

import { Decoder } from "./decoder.js";
import { Handover } from "./handover.js";
import { Moment } from "./moment.js";
import { Timeline } from "./timeline.js";

/** @import { Happening } from "./decoder.js" */
/** @import { ReplyOf } from "./types.js" */

/** An entity that a change of source moves by more than this share of the map's width is not smoothed. */
const LONGEST_HANDOVER = 1 / 8;
/** Views that are further apart than this, as after a stall, allow no longer a move. */
const LONGEST_BLEND_S = 0.25;

export class MatchReader {
  /** The last picture. @type {Moment | null} */
  #drawn = null;
  /** It takes over with the first view from a new source. @type {Timeline | null} */
  #nextTimeline = null;
  /** @type {Handover | null} */
  #handover = null;
  /** The frame of the newest view. */
  #newestFrame = -1;
  /** Earlier sources have given the events up to this frame. */
  #handedOverAt = -1;
  #setup;
  #decoder;
  #timeline;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {boolean} isPrompt whether the views are made on this device as time passes
   */
  constructor(setup, isPrompt = false) {
    this.#setup = setup;
    this.#decoder = new Decoder(setup);
    this.#timeline = new Timeline(setup.frameMs, isPrompt);
  }

  /** The frame on screen, with a fraction. */
  get playhead() {
    return this.#timeline.playhead;
  }

  /** How far the screen is kept behind the views. */
  get delayMs() {
    return this.#timeline.delayMs;
  }

  /** How many times faster than life the views come. */
  set speed(/** @type {number} */ speed) {
    this.#timeline.frameMs = this.#setup.frameMs / speed;
  }

  /**
   * Expects views that start afresh from elsewhere, and glides from the last picture to them.
   * @param {boolean} isPrompt whether they are made on this device as time passes
   */
  changeSource(isPrompt) {
    this.#decoder = new Decoder(this.#setup);
    this.#nextTimeline = new Timeline(this.#setup.frameMs, isPrompt);
    this.#handedOverAt = Math.max(this.#handedOverAt, this.#newestFrame);
  }

  /**
   * Takes a view as it arrives, and gives it decoded.
   * @param {Uint8Array} bytes
   * @param {number} now
   * @param {(event: Happening) => boolean} takesAtOnce sees each new event, and says whether it has dealt with it
   */
  add(bytes, now, takesAtOnce = () => false) {
    const { view, events } = this.#decoder.decode(bytes);
    this.#newestFrame = view.frame;
    // A new source may go through frames again whose events the old one has given: a peer is ahead of the server.
    let timed = events.filter((event) => event.frame > this.#handedOverAt && !takesAtOnce(event));
    if (this.#nextTimeline) {
      timed = this.#timeline.waitingEvents.concat(timed);
      this.#timeline = this.#nextTimeline;
      this.#nextTimeline = null;
      const longest = this.#setup.map.size[0] * LONGEST_HANDOVER;
      this.#handover = this.#drawn && new Handover(this.#drawn, view, longest, now);
    }
    this.#timeline.add(view, timed, now);
    return view;
  }

  /**
   * Moves on to the next picture. There is none before the first view.
   * @param {number} now
   * @param {number} teleportSpeed a faster move, in map units a second, is a teleport and is not blended
   * @returns {{ moment: Moment, events: Happening[] } | null}
   */
  advance(now, teleportSpeed) {
    const span = this.#timeline.advance(now);
    if (!span) return null;
    const seconds = ((span.to.frame - span.from.frame) * this.#setup.frameMs) / 1000;
    const leap = teleportSpeed * Math.min(seconds, LONGEST_BLEND_S);
    this.#drawn = new Moment(span, this.#setup.seat, leap, this.#handover?.at(now) ?? null);
    return { moment: this.#drawn, events: span.events };
  }
}
