// The overlay of network and drawing figures.

import { byId, make } from "../dom.js";

/** @import { MatchLink } from "../client/types.js" */

const PERIOD_MS = 500;
/** The characters that fit beside a label. */
const SHORT_VALUE = 12;

export class Figures {
  /** What the server adds. @type {[string, string][]} */
  remote = [];
  /** What the page's own peer adds, or why there is none. @type {[string, string][]} */
  source = [];
  views = 0;
  #pictures = 0;
  #drawingMs = 0;
  #since = performance.now();
  #bytes;
  #link;

  /**
   * @param {MatchLink} link
   * @param {AbortSignal} signal
   */
  constructor(link, signal) {
    this.#link = link;
    this.#bytes = link.bytesReceived;
    const toggle = () => {
      byId("figures").hidden = !byId("figures").hidden;
      byId("show-figures").setAttribute("aria-pressed", String(!byId("figures").hidden));
    };
    byId("show-figures").addEventListener("click", toggle, { signal });
    const onKey = (/** @type {KeyboardEvent} */ event) => {
      if (event.code !== "F3") return;
      event.preventDefault();
      if (!event.repeat) toggle();
    };
    addEventListener("keydown", onKey, { signal });
  }

  /**
   * Counts a picture whose drawing began at `start`.
   * @param {number} start
   * @param {number} delayMs
   */
  pictureDrawn(start, delayMs) {
    const now = performance.now();
    this.#pictures++;
    this.#drawingMs += now - start;
    if (now - this.#since < PERIOD_MS) return;
    const seconds = (now - this.#since) / 1000;
    const { roundTrip, bytesReceived } = this.#link;
    const figures = [
      ["Round trip", Number.isNaN(roundTrip) ? "–" : `${Math.round(roundTrip)} ms`],
      ["View delay", `${Math.round(delayMs)} ms`],
      ["Views", `${Math.round(this.views / seconds)} /s`],
      ["Received", `${((bytesReceived - this.#bytes) / seconds / 1000).toFixed(1)} kB/s`],
      ["Pictures", `${Math.round(this.#pictures / seconds)} /s`],
      ["Drawing", `${(this.#drawingMs / this.#pictures).toFixed(1)} ms`],
      ...this.remote,
      ...this.source,
    ];
    // A peer's figures are of its connection to the server, and replace those of this page's own.
    const merged = new Map(figures.map(([label, value]) => [label, value]));
    byId("figures").replaceChildren(...[...merged].flatMap(row));
    this.#since = now;
    this.#bytes = bytesReceived;
    this.views = this.#pictures = this.#drawingMs = 0;
  }
}

/** @param {[string, string]} figure */
function row([label, value]) {
  return [make("dt", "", label), make("dd", value.length > SHORT_VALUE ? "long" : "", value)];
}
