// The bar that pauses, steps, scrubs and replays the match.

import { byId, make, setText } from "../dom.js";

/** @import { State } from "./page.js" */

export class TimeBar {
  element = Object.assign(make("div", "dev-panel time"), { role: "group", ariaLabel: "Time", hidden: true });
  #slider = Object.assign(make("input"), { id: "dev-seek", type: "range", ariaLabel: "Frame" });
  #where = Object.assign(make("span"), { id: "dev-frame" });
  #seconds = Object.assign(make("select"), { id: "dev-seconds", ariaLabel: "Seconds to replay" });
  #onSave = Object.assign(make("input"), { id: "dev-on-save", type: "checkbox" });
  #toggle;
  #isMoving = true;
  #frame = 0;
  /** The frame that the slider asks for, until the server is there. @type {number | null} */
  #target = null;
  /** The orders that have yet to be answered. */
  #unanswered = 0;
  #order;

  /** @param {(order: object) => Promise<void>} send */
  constructor(send) {
    this.#order = (/** @type {object} */ order) => (this.#unanswered++, send(order).then(() => this.#unanswered--));
    const seconds = () => Number(this.#seconds.value);
    const button = (/** @type {string} */ label, /** @type {string} */ key, /** @type {() => object} */ order) => {
      const element = Object.assign(make("button", "", label), { title: key, ariaKeyShortcuts: key });
      element.addEventListener("click", (event) => {
        this.#order(order());
        // After a click, Space must go to the game again.
        if (event.detail > 0) byId("stage").focus();
      });
      addEventListener("keydown", (event) => {
        if (event.key !== key) return;
        event.preventDefault();
        element.click();
      });
      return element;
    };
    this.#toggle = button("Pause", "F8", () => ({ type: this.#isMoving ? "pause" : "play" }));
    this.#seconds.append(...[2, 5, 10, 30].map((n) => new Option(`${n} s`, String(n), false, n === 5)));
    this.element.append(
      this.#toggle,
      button("Back", "F9", () => ({ type: "seek", frame: (this.#frame = Math.max(0, this.#frame - 1)) })),
      button("Step", "F10", () => ({ type: "step" })),
      this.#slider,
      this.#where,
      button("Replay", "F4", () => ({ type: "replay", seconds: seconds() })),
      this.#seconds,
      make("label", "", this.#onSave, " on save"),
      button("Restart", "F2", () => ({ type: "restart" })),
    );
    for (const input of [this.#onSave, this.#seconds]) {
      const tell = () => this.#order({ type: "replay-on-save", seconds: this.#onSave.checked ? seconds() : null });
      input.addEventListener("change", tell);
    }
    // It wraps in a narrow window, and the other panels keep clear of it.
    const publishHeight = () => document.body.style.setProperty("--time-bar", `${this.element.offsetHeight}px`);
    new ResizeObserver(publishHeight).observe(this.element);
    this.#slider.addEventListener("input", () => this.#seek(this.#slider.valueAsNumber));
    this.#slider.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());
  }

  /** @param {State} state */
  show({ match, pace, replayOnSave }) {
    this.element.hidden = match === null;
    if (!match) return;
    const { start, frame, end, frameMs, isNewest } = match;
    this.#isMoving = pace === "playing" || pace === "replaying";
    setText(this.#toggle, this.#isMoving ? "Pause" : "Play");
    const back = frame < end ? `, −${(((end - frame) * frameMs) / 1000).toFixed(2)} s` : "";
    setText(this.#where, `frame ${frame}${back}${isNewest ? "" : ", older code"}`);
    if (this.#unanswered > 1) return;
    this.#frame = frame;
    if (this.#unanswered === 0) this.#onSave.checked = replayOnSave !== null;
    if (this.#target === null) Object.assign(this.#slider, { min: start, max: end, value: frame });
  }

  /**
   * A drag makes more wishes than the server can grant, so only the latest is sent.
   * @param {number} frame
   */
  async #seek(frame) {
    const isSeeking = this.#target !== null;
    this.#target = frame;
    if (isSeeking) return;
    for (let sent = null; sent !== this.#target;) await this.#order({ type: "seek", frame: (sent = this.#target) });
    this.#target = null;
  }
}
