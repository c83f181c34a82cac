// Turns the keyboard and the mouse into the game's controls.

/** @import { Client, Point } from "retick" */
/** @import { Game } from "./arena.js" */

/** @type {Record<number, "shoot" | "rocket" | undefined>} */
const BUTTONS = { 0: "shoot", 2: "rocket" };

export class Input {
  /** @type {Set<string>} */
  #keys = new Set();
  /** Where the mouse is, from -1 to 1 across the window and upwards. @type {Point} */
  #pointer = [0, 0];
  #controls;
  #toMap;

  /**
   * @param {Client<Game>} client
   * @param {HTMLCanvasElement} canvas
   * @param {(pointer: Point) => Point} toMap
   */
  constructor({ controls }, canvas, toMap) {
    this.#controls = controls;
    this.#toMap = toMap;
    addEventListener("keydown", ({ code, repeat }) => {
      if (repeat) return;
      this.#keys.add(code);
      this.#steer();
      if (code === "Space") controls.press("dash", toMap(this.#pointer));
      if (code === "KeyE") controls.press("heal", toMap(this.#pointer));
    });
    addEventListener("keyup", ({ code }) => {
      this.#keys.delete(code);
      this.#steer();
    });
    addEventListener("mousemove", ({ clientX, clientY }) => {
      this.#pointer = [(2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight];
    });
    canvas.addEventListener("mousedown", ({ button }) => BUTTONS[button] && controls.hold(BUTTONS[button]));
    addEventListener("mouseup", ({ button }) => BUTTONS[button] && controls.release(BUTTONS[button]));
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("blur", () => {
      this.#keys.clear();
      controls.releaseAll();
    });
  }

  /** Called for each picture, as the point under the mouse moves with the camera. */
  aim() {
    this.#controls.hold("aim", this.#toMap(this.#pointer));
  }

  #steer() {
    const x = Number(this.#keys.has("KeyD")) - Number(this.#keys.has("KeyA"));
    const y = Number(this.#keys.has("KeyS")) - Number(this.#keys.has("KeyW"));
    const length = Math.hypot(x, y);
    if (length === 0) this.#controls.release("move");
    else this.#controls.hold("move", [x / length, y / length]);
  }
}
