// The keyboard and the mouse, as one source. The mouse also steers a free camera.

import { fromButtons } from "./direction.js";
import { Source } from "./source.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Binding } from "../play/bindings.js" */

/** By `MouseEvent.button`. */
export const MOUSE_BUTTONS = ["MouseLeft", "MouseMiddle", "MouseRight"];
/** Each one's bit in `MouseEvent.buttons`. */
const BUTTON_BITS = [1, 4, 2];
const MODIFIERS = ["Shift", "Control", "Alt"];

export class KeyboardSource extends Source {
  /** The mouse on the screen. @type {Pair | null} */
  #pointer = null;
  #isOverMap = false;
  /** The keys that are down, with the control that each had when it went down. @type {Map<string, Binding>} */
  #keys = new Map();
  #panning = false;
  /** Browsers follow a tap with made-up mouse events, which must not take the aim from the finger. */
  #isFinger = false;
  #bindings;

  /**
   * @param {HTMLCanvasElement} canvas which fills the window
   * @param {Binding[]} bindings
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(canvas, bindings, camera, signal) {
    super("keyboard", camera);
    this.#bindings = bindings;
    const options = { signal, passive: false };
    const notePointer = (/** @type {PointerEvent} */ event) => (this.#isFinger = event.pointerType === "touch");
    addEventListener("pointerdown", notePointer, { signal, capture: true });
    addEventListener("pointermove", notePointer, { signal, capture: true });
    addEventListener("keydown", (event) => this.#keyDown(event), options);
    addEventListener("keyup", (event) => this.#keyUp(event), options);
    // The browser's own menu takes the releases while it is open.
    addEventListener("contextmenu", (event) => event.defaultPrevented || this.releaseAll(), options);
    addEventListener("mousemove", (event) => this.#isFinger || this.#mouseMove(event), options);
    addEventListener("mouseup", (event) => this.#isFinger || this.#mouseUp(event), options);
    document.documentElement.addEventListener("mouseleave", () => (this.#isOverMap = false), options);
    canvas.addEventListener("mousedown", (event) => this.#isFinger || this.#mouseDown(event, canvas), options);
    canvas.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), options);
  }

  get aim() {
    return this.#pointer && this.camera.toMap(this.#pointer);
  }

  get hover() {
    return this.#isOverMap && !this.#panning ? this.#pointer : null;
  }

  releaseAll() {
    this.#keys.clear();
    this.#panning = false;
    this.#isOverMap = false;
    super.releaseAll();
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    if (event.key === "Meta") this.releaseAll();
    this.#followModifiers(event);
    const onButton = event.target instanceof HTMLButtonElement && ["Space", "Enter", "Tab"].includes(event.code);
    const gameHasCtrl = this.#bindingOf("ControlLeft") || this.#bindingOf("ControlRight");
    if (onButton || event.metaKey || (event.ctrlKey && !gameHasCtrl)) return;
    if (this.#pressKey(event.code)) event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  #keyUp(event) {
    // macOS says nothing of the keys that come up while Command is down.
    if (event.key === "Meta") this.releaseAll();
    this.#releaseKey(event.code);
    this.#followModifiers(event);
  }

  /**
   * Every event says which modifiers are down, which makes up for a release that a shortcut has swallowed.
   * @param {KeyboardEvent | MouseEvent} event
   */
  #followModifiers(event) {
    for (const modifier of MODIFIERS.filter((name) => !event.getModifierState(name))) {
      // AltGr is in the place of the right Alt, and is no Alt.
      if (modifier === "Alt" && event.getModifierState("AltGraph")) continue;
      for (const side of ["Left", "Right"]) this.#releaseKey(modifier + side);
    }
  }

  /**
   * @param {MouseEvent} event
   * @param {HTMLCanvasElement} canvas
   */
  #mouseDown(event, canvas) {
    event.preventDefault();
    canvas.focus();
    this.#move(event);
    const key = MOUSE_BUTTONS[event.button];
    const isBound = this.#pressKey(key);
    if (!isBound && key === "MouseMiddle") this.#panning = true;
  }

  /** @param {MouseEvent} event */
  #mouseUp(event) {
    this.#move(event);
    if (MOUSE_BUTTONS[event.button] === "MouseMiddle") this.#panning = false;
    this.#releaseKey(MOUSE_BUTTONS[event.button]);
  }

  /**
   * A button may have come up over another window.
   * @param {MouseEvent} event
   */
  #mouseMove(event) {
    const released = MOUSE_BUTTONS.filter((_, index) => !(event.buttons & BUTTON_BITS[index]));
    if (released.includes("MouseMiddle")) this.#panning = false;
    this.#move(event);
    for (const button of released) this.#releaseKey(button);
    this.#followModifiers(event);
  }

  /** @param {MouseEvent} event */
  #move({ clientX, clientY, target }) {
    const [x, y] = this.#pointer ?? [clientX, clientY];
    if (this.#panning) this.camera.pan(clientX - x, clientY - y);
    this.#pointer = [clientX, clientY];
    this.#isOverMap = target instanceof HTMLCanvasElement;
    // Browsers also report a mouse at rest, when the page changes beneath it.
    const hasMoved = clientX !== x || clientY !== y;
    if (hasMoved && this.#isOverMap) this.listener?.used();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32);
    this.camera.zoom(Math.exp(-pixels / 500), [event.clientX, event.clientY]);
  }

  /** @param {string} key */
  #bindingOf(key) {
    // On-screen keyboards give an empty code, which is also how a binding marks a place without a key.
    return key ? this.#bindings.find(({ keys }) => keys.includes(key)) : undefined;
  }

  /**
   * @param {string} key
   * @returns {boolean} whether a control has this key
   */
  #pressKey(key) {
    const binding = this.#bindingOf(key);
    if (!binding) return false;
    if (this.#keys.has(key)) return true;
    this.#keys.set(key, binding);
    if (binding.kind === "stick") this.#steer(binding);
    this.press(binding);
    return true;
  }

  /** @param {string} key */
  #releaseKey(key) {
    const binding = this.#keys.get(key);
    if (!binding) return;
    this.#keys.delete(key);
    if (binding.kind === "stick") this.#steer(binding);
    const hasOtherKeyDown = [...this.#keys.values()].includes(binding);
    if (hasOtherKeyDown) this.listener?.changed([]);
    else this.release(binding);
  }

  /** @param {Binding} stick */
  #steer(stick) {
    const isDown = (/** @type {number} */ way) => stick.keys.some((key, at) => at % 4 === way && this.#keys.has(key));
    this.setStick(stick, fromButtons([0, 1, 2, 3].map(isDown)));
  }
}
