// The state of one gamepad with the standard mapping, without its jitter.

import { fromButtons, withDeadZone } from "./direction.js";

/** @import { Pair } from "../client/types.js" */

/** @typedef {"left" | "right" | "dpad"} PadStick */

/** In the order of the standard mapping, under their names on an Xbox pad. */
const BUTTONS = "A B X Y LB RB LT RT Back Start LS RS Up Down Left Right".split(" ");
/** In the order of a stick's keys. */
export const DPAD = ["Up", "Left", "Down", "Right"];

const DEAD_ZONE = 0.2;
const FULL_PUSH = 0.95;
/** A trigger goes down further in than it comes up, so that a finger between the two does not chatter. */
const TRIGGER_DOWN = 0.35;
const TRIGGER_UP = 0.2;

export class Pad {
  /** The buttons that have gone down since the poll before. @type {string[]} */
  pressed = [];
  /** The buttons that are down, less those that are ignored. @type {Set<string>} */
  down = new Set();
  /** @type {Record<PadStick, Pair>} */
  sticks = centredSticks();
  /** All the buttons that are down. */
  #held;

  /** @param {Gamepad} gamepad */
  constructor(gamepad) {
    this.id = gamepad.id;
    // Browsers reveal a pad at its first press, which is not meant for the game.
    this.#held = heldButtons(gamepad, []);
  }

  /** @param {Gamepad} gamepad */
  poll(gamepad) {
    const held = heldButtons(gamepad, this.#held);
    this.pressed = held.filter((button) => !this.#held.includes(button));
    this.down = new Set(held.filter((button) => this.down.has(button) || this.pressed.includes(button)));
    this.#held = held;
    const [leftX = 0, leftY = 0, rightX = 0, rightY = 0] = gamepad.axes;
    this.sticks = {
      left: withDeadZone([leftX, leftY], DEAD_ZONE, FULL_PUSH),
      right: withDeadZone([rightX, rightY], DEAD_ZONE, FULL_PUSH),
      dpad: fromButtons(DPAD.map((button) => this.down.has(button))),
    };
  }

  /** Ignores each button that is down until it is pressed again, and the sticks until the next poll. */
  ignoreHeld() {
    this.pressed = [];
    this.down.clear();
    this.sticks = centredSticks();
  }
}

/**
 * @param {Gamepad} gamepad
 * @param {string[]} before the buttons that were down
 */
function heldButtons({ buttons }, before) {
  return BUTTONS.filter((name, index) => {
    const { pressed = false, value = 0 } = buttons[index] ?? {};
    if (name !== "LT" && name !== "RT") return pressed;
    return value > (before.includes(name) ? TRIGGER_UP : TRIGGER_DOWN);
  });
}

/** @returns {Record<PadStick, Pair>} */
function centredSticks() {
  return { left: [0, 0], right: [0, 0], dpad: [0, 0] };
}
