// The ready check: a match has been found, and waits for a yes.

import { byId } from "../dom.js";

/** @import { Send } from "../client/types.js" */

const TICK_MS = 100;

/** A key that was meant for the chat must not answer. */
const GRACE_MS = 500;

export class ReadyCheck {
  #dialog = byId("check", HTMLDialogElement);
  #timer = 0;
  #openedAt = 0;

  /**
   * @param {Send} send
   * @param {() => void} accepted
   */
  constructor(send, accepted) {
    const answer = (/** @type {boolean} */ ready) => {
      send({ type: "ready", ready });
      this.close();
      if (ready) accepted();
    };
    byId("accept").addEventListener("click", () => answer(true));
    byId("decline").addEventListener("click", () => answer(false));
    this.#dialog.addEventListener("cancel", () => answer(false));
    this.#dialog.addEventListener("keydown", (event) => {
      event.stopPropagation();
      if (event.timeStamp < this.#openedAt + GRACE_MS) event.preventDefault();
    });
  }

  /**
   * @param {string} game
   * @param {number} seconds
   */
  open(game, seconds) {
    this.close();
    this.#openedAt = performance.now();
    const time = Object.assign(byId("check-time", HTMLProgressElement), { max: seconds, value: seconds });
    this.#timer = window.setInterval(
      () => (time.value = seconds - (performance.now() - this.#openedAt) / 1000),
      TICK_MS,
    );
    byId("check-game").textContent = game;
    this.#dialog.showModal();
  }

  close() {
    clearInterval(this.#timer);
    this.#dialog.close();
  }
}
