// The row of controls at the foot of the screen, with their keys, cooldowns and channels.

import { byId, make, setText } from "../dom.js";
import { keyName } from "./bindings.js";
import { learnLayout } from "./layout.js";

/** @import { Moment } from "../view/moment.js" */
/** @import { Binding } from "./bindings.js" */
/** @import { Input } from "./input.js" */

/** A figure that lasted less than this would only flicker. */
const LEAST_COUNTDOWN_S = 0.3;

export class ControlBar {
  #cameraHint = make("li", "control camera", make("span", "label", "Zoom, pan"), make("kbd", "", "Wheel, edges"));
  #items;
  #frameMs;

  /**
   * @param {Binding[]} bindings
   * @param {number} frameMs
   */
  constructor(bindings, frameMs) {
    this.#frameMs = frameMs;
    learnLayout();
    this.#items = bindings.map((binding) => {
      const key = make("kbd", "", describeKeys(binding));
      const wait = make("span", "wait");
      const element = make("li", "control", make("span", "label", binding.label), key, wait);
      element.dataset.control = binding.name;
      return { binding, element, key, wait };
    });
    byId("controls").replaceChildren(...this.#items.map(({ element }) => element), this.#cameraHint);
    this.#cameraHint.hidden = true;
  }

  /**
   * @param {Moment} moment
   * @param {Input} input
   * @param {number} focus the player's own entity, or 0
   * @param {boolean} freeCamera
   */
  update(moment, input, focus, freeCamera) {
    this.#cameraHint.hidden = !freeCamera;
    for (const { binding, element, key, wait } of this.#items) {
      setText(key, describeKeys(binding));
      const timers = moment.table(`ability.${binding.name}`);
      const focused = timers.find(focus);
      const row = focused >= 0 ? focused : moment.ownRow(timers);
      const channel = row < 0 ? null : moment.timer(timers, row, "channel");
      const cooldown = row < 0 || channel ? null : moment.timer(timers, row, "cooldown");
      element.classList.toggle("down", input.isDown(binding));
      element.classList.toggle("channelling", channel !== null);
      element.classList.toggle("cooling", cooldown !== null);
      element.style.setProperty("--fraction", ((channel ?? cooldown)?.done ?? 0).toFixed(2));
      const seconds = ((cooldown?.ticksLeft ?? 0) * this.#frameMs) / 1000;
      setText(wait, seconds > LEAST_COUNTDOWN_S ? seconds.toFixed(seconds < 10 ? 1 : 0) : "");
    }
  }
}

/** @param {Binding} binding */
function describeKeys({ kind, keys }) {
  if (kind === "pointer") return "Mouse";
  if (kind === "stick") return keys.slice(0, 4).map(keyName).join(" ");
  const names = keys.filter(Boolean).slice(0, 2).map(keyName).join(" / ") || "No key";
  return kind === "drag" ? names.replace("click", "drag") : names;
}
