// The row of controls at the foot of the screen, with their keys, cooldowns and channels. On a touch screen
// they are also the buttons, which `../input/touch.js` listens to.

import { byId, make, setText } from "../dom.js";
import { GamepadSource } from "../input/gamepad.js";
import { describeCamera, describeControl } from "../input/names.js";
import { padName } from "../input/pad-layout.js";
import { learnLayout } from "./layout.js";

/** @import { Moment } from "../client/moment.js" */
/** @import { Binding } from "./bindings.js" */
/** @import { Input } from "./input.js" */

/** A figure that lasted less than this would only flicker. */
const LEAST_COUNTDOWN_S = 0.3;

export class ControlBar {
  #cameraHint = makeHint();
  #menuHint = makeHint();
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
      const key = make("kbd");
      const wait = make("span", "wait");
      const element = make("li", "control", make("span", "label", binding.label), key, wait);
      element.dataset.control = binding.name;
      element.classList.toggle("analogue", binding.kind === "stick" || binding.kind === "pointer");
      return { binding, element, key, wait };
    });
    byId("controls").replaceChildren(...this.#items.map(({ element }) => element), this.#cameraHint, this.#menuHint);
  }

  /**
   * @param {Moment} moment
   * @param {Input} input
   * @param {number} focus the player's own entity, or 0
   * @param {boolean} freeCamera
   */
  update(moment, input, focus, freeCamera) {
    const { current, keymap, seat, touch } = input;
    const hasMenuButton = current instanceof GamepadSource && this.#items.length > 0;
    showHint(this.#cameraHint, freeCamera ? describeCamera(current, keymap) : null);
    showHint(this.#menuHint, hasMenuButton ? { label: "Menu", how: padName("Start", current.pad.id) } : null);
    for (const { binding, element, key, wait } of this.#items) {
      setText(key, describeControl(binding, current, keymap));
      const timers = moment.table(`ability.${binding.name}`);
      const focused = timers.find(focus);
      const row = focused >= 0 ? focused : moment.ownRow(timers);
      const channel = row < 0 ? null : moment.timer(timers, row, "channel");
      const cooldown = row < 0 || channel ? null : moment.timer(timers, row, "cooldown");
      element.classList.toggle("down", seat.isDown(binding));
      element.classList.toggle("armed", touch.armed === binding);
      element.classList.toggle("channelling", channel !== null);
      element.classList.toggle("cooling", cooldown !== null);
      element.style.setProperty("--fraction", ((channel ?? cooldown)?.done ?? 0).toFixed(2));
      const seconds = ((cooldown?.ticksLeft ?? 0) * this.#frameMs) / 1000;
      setText(wait, seconds > LEAST_COUNTDOWN_S ? seconds.toFixed(seconds < 10 ? 1 : 0) : "");
    }
  }
}

/** An item for something that the page does, and not the game. */
function makeHint() {
  return Object.assign(make("li", "control hint", make("span", "label"), make("kbd")), { hidden: true });
}

/**
 * @param {HTMLElement} element
 * @param {{ label: string, how: string } | null} hint
 */
function showHint(element, hint) {
  element.hidden = hint === null;
  setText(element.children[0], hint?.label ?? "");
  setText(element.children[1], hint?.how ?? "");
}
