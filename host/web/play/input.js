// Turns keys and the mouse into the match's controls, and steers a free camera.

/** @import { Camera } from "../draw/camera.js" */
/** @import { PageAction } from "../protocol.js" */
/** @import { Pair } from "../types.js" */
/** @import { Binding } from "./bindings.js" */

const BUTTONS = ["MouseLeft", "MouseMiddle", "MouseRight"];
/** Each one's bit in `MouseEvent.buttons`. */
const BUTTON_BITS = [1, 4, 2];
const MODIFIERS = ["Shift", "Control", "Alt"];
/** Up, left, down, right. */
const DIRECTIONS = [
  [0, -1],
  [-1, 0],
  [0, 1],
  [1, 0],
];
/** A drag shorter than this is a click. */
const CLICK_PX = 4;
/** The pointer is sent at most this often. Keys are sent at once. */
const POINTER_MS = 15;
/** Held controls are sent at least this often, which keeps the frame being seen up to date. */
const REFRESH_MS = 100;

export class Input {
  /** The pointer on the screen, while it is over the page. @type {Pair | null} */
  hover = null;
  /** Where each drag under way began on the map. @type {Map<Binding, Pair>} */
  drags = new Map();
  /** @type {Pair | null} */
  #pointer = null;
  /** @type {Set<string>} */
  #down = new Set();
  #panning = false;
  #sent = "[]";
  #sentAt = 0;
  #bindings;
  #camera;
  #send;

  /**
   * @param {HTMLCanvasElement} canvas which fills the window
   * @param {Binding[]} bindings
   * @param {Camera} camera
   * @param {(held: PageAction[], presses: PageAction[]) => void} send
   * @param {AbortSignal} signal
   */
  constructor(canvas, bindings, camera, send, signal) {
    this.#bindings = bindings;
    this.#camera = camera;
    this.#send = send;
    const options = { signal, passive: false };
    addEventListener("keydown", (event) => this.#keyDown(event), options);
    addEventListener("keyup", (event) => this.#keyUp(event), options);
    // The browser's own menu takes the releases while it is open.
    addEventListener("contextmenu", (event) => event.defaultPrevented || this.releaseAll(), options);
    document.addEventListener("fullscreenchange", () => this.releaseAll(), options);
    addEventListener("mousemove", (event) => this.#mouseMove(event), options);
    addEventListener("mouseup", (event) => this.#mouseUp(event), options);
    addEventListener("blur", () => this.releaseAll(), options);
    document.addEventListener("visibilitychange", () => this.releaseAll(), options);
    document.documentElement.addEventListener("mouseleave", () => (this.hover = null), options);
    canvas.addEventListener("mousedown", (event) => this.#mouseDown(event, canvas), options);
    canvas.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), options);
  }

  /** The point of the map that the player aims at. */
  get aim() {
    return this.#camera.toMap(this.#pointer ?? [this.#camera.width / 2, this.#camera.height / 2]);
  }

  /** @param {Binding} binding */
  isDown(binding) {
    return binding.keys.some((key) => this.#down.has(key));
  }

  /**
   * Called for each picture, since the aim moves with the camera as well as with the mouse.
   * @param {number} now
   */
  update(now) {
    const waited = now - this.#sentAt;
    if (waited >= REFRESH_MS || (waited >= POINTER_MS && JSON.stringify(this.#held()) !== this.#sent)) this.#flush([]);
  }

  /** Lets go of everything, for when the page will not hear of keys coming up. */
  releaseAll() {
    this.#down.clear();
    this.drags.clear();
    this.#panning = false;
    this.hover = null;
    this.#flush([]);
  }

  /** @param {KeyboardEvent} event */
  #keyUp(event) {
    // macOS says nothing of the keys that come up while Command is down.
    if (event.key === "Meta") this.releaseAll();
    this.#release(event.code);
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
      for (const side of ["Left", "Right"]) this.#release(modifier + side);
    }
  }

  /** @param {KeyboardEvent} event */
  #keyDown(event) {
    if (event.key === "Meta") this.releaseAll();
    this.#followModifiers(event);
    const onButton = event.target instanceof HTMLButtonElement && ["Space", "Enter", "Tab"].includes(event.code);
    const gameHasCtrl = this.#isBound("ControlLeft") || this.#isBound("ControlRight");
    if (onButton || event.metaKey || (event.ctrlKey && !gameHasCtrl) || !this.#isBound(event.code)) return;
    event.preventDefault();
    this.#press(event.code);
  }

  /**
   * @param {MouseEvent} event
   * @param {HTMLCanvasElement} canvas
   */
  #mouseDown(event, canvas) {
    event.preventDefault();
    canvas.focus();
    this.#move(event);
    const key = BUTTONS[event.button];
    if (this.#isBound(key)) this.#press(key);
    else if (key === "MouseMiddle") this.#panning = true;
  }

  /** @param {MouseEvent} event */
  #mouseUp(event) {
    this.#move(event);
    if (BUTTONS[event.button] === "MouseMiddle") this.#panning = false;
    this.#release(BUTTONS[event.button]);
  }

  /**
   * A button may have come up over another window.
   * @param {MouseEvent} event
   */
  #mouseMove(event) {
    const released = BUTTONS.filter((_, index) => !(event.buttons & BUTTON_BITS[index]));
    if (released.includes("MouseMiddle")) this.#panning = false;
    this.#move(event);
    for (const button of released) this.#release(button);
    this.#followModifiers(event);
  }

  /** @param {MouseEvent} event */
  #move({ clientX, clientY, target }) {
    if (this.#panning && this.#pointer) this.#camera.pan(clientX - this.#pointer[0], clientY - this.#pointer[1]);
    this.#pointer = [clientX, clientY];
    this.hover = target instanceof HTMLCanvasElement && !this.#panning ? this.#pointer : null;
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32);
    this.#camera.zoom(Math.exp(-pixels / 500), [event.clientX, event.clientY]);
  }

  /** @param {string} key */
  #isBound(key) {
    return this.#bindings.some((binding) => binding.keys.includes(key));
  }

  /** @param {string} key */
  #press(key) {
    if (this.#down.has(key)) return;
    this.#down.add(key);
    const binding = this.#bindings.find(({ keys }) => keys.includes(key));
    if (binding?.kind === "drag") this.drags.set(binding, this.aim);
    this.#flush(binding?.kind === "press" ? [{ control: binding.index, at: rounded(this.aim) }] : []);
  }

  /** @param {string} key */
  #release(key) {
    if (!this.#down.delete(key)) return;
    const presses = [];
    for (const [binding, origin] of this.drags) {
      if (!binding.keys.includes(key)) continue;
      this.drags.delete(binding);
      const at = this.aim;
      const click = Math.hypot(at[0] - origin[0], at[1] - origin[1]) * this.#camera.scale < CLICK_PX;
      presses.push({ control: binding.index, at: rounded(at), origin: rounded(click ? at : origin) });
    }
    this.#flush(presses);
  }

  #held() {
    /** @type {PageAction[]} */
    const held = [];
    for (const binding of this.#bindings) {
      const control = binding.index;
      if (binding.kind === "hold" && this.isDown(binding)) held.push({ control, at: [0, 0] });
      if (binding.kind === "pointer" && this.#pointer) held.push({ control, at: rounded(this.aim) });
      if (binding.kind === "stick") {
        const ways = DIRECTIONS.filter((_, way) =>
          binding.keys.some((key, at) => at % 4 === way && this.#down.has(key)),
        );
        const [x, y] = ways.reduce(([x, y], [dx, dy]) => [x + dx, y + dy], [0, 0]);
        const length = Math.hypot(x, y);
        if (length > 0) held.push({ control, at: rounded([x / length, y / length]) });
      }
    }
    return held;
  }

  /** @param {PageAction[]} presses */
  #flush(presses) {
    const held = this.#held();
    this.#sent = JSON.stringify(held);
    this.#sentAt = performance.now();
    this.#send(held, presses);
  }
}

/**
 * @param {Pair} point
 * @returns {Pair}
 */
function rounded([x, y]) {
  return [Math.round(x * 1000) / 1000, Math.round(y * 1000) / 1000];
}
