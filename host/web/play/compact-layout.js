// The layout for fingers, in which the HUD and the controls surround the map. `style/compact.css` places them, and
// this fits the camera to the room that is left.

import { byId } from "../dom.js";

/** @import { Camera } from "../draw/camera.js" */

export class CompactLayout {
  #isShown = false;
  /** The size of the window for which the margin was measured. */
  #windowSize = "";
  #camera;

  /**
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(camera, signal) {
    this.#camera = camera;
    const observer = new ResizeObserver(() => this.#measure());
    observer.observe(byId("playfield"));
    signal.addEventListener("abort", () => {
      observer.disconnect();
      this.show(false);
    });
  }

  /** @param {boolean} isShown */
  show(isShown) {
    if (isShown === this.#isShown) return;
    this.#isShown = isShown;
    document.body.classList.toggle("compact", isShown);
    this.#camera.margin = null;
    this.#measure();
  }

  #measure() {
    if (!this.#isShown) return;
    const { left, top, right, bottom } = byId("playfield").getBoundingClientRect();
    const windowSize = `${innerWidth} ${innerHeight}`;
    // A margin only grows, or the map would jump under the fingers whenever a value of the HUD came and went.
    const old = windowSize === this.#windowSize ? this.#camera.margin : null;
    this.#windowSize = windowSize;
    this.#camera.margin = {
      left: Math.max(left, old?.left ?? 0),
      top: Math.max(top, old?.top ?? 0),
      right: Math.max(innerWidth - right, old?.right ?? 0),
      bottom: Math.max(innerHeight - bottom, old?.bottom ?? 0),
    };
  }
}
