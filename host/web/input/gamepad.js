// One gamepad as a source. A stick aims from the player's entity or moves a cursor, and may steer a free camera.

import { clamp } from "../client/table.js";
import { isCentred } from "./direction.js";
import { stickLayout } from "./pad-layout.js";
import { Source } from "./source.js";
import { StickAim } from "./stick-aim.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Keymap } from "./keymap.js" */
/** @import { Pad } from "./pad.js" */

/** At a full push, in lengths of the window's longer side. */
const CURSOR_PER_MS = 0.0007;
const PAN_PX_PER_MS = 0.9;
/** A held button zooms by a factor of e in this time. */
const ZOOM_MS = 600;

export class GamepadSource extends Source {
  /** On the screen. @type {Pair | null} */
  #cursor = null;
  #isCursorMoving = false;
  /** @type {Pair | null} */
  #focus = null;
  #stickAim = new StickAim();
  /** The sticks at the last picture, coarsely. */
  #lastPushes = "";
  #keymap;
  #layout;

  /**
   * @param {Pad} pad which the caller polls
   * @param {Keymap} keymap
   * @param {Camera} camera
   */
  constructor(pad, keymap, camera) {
    super("gamepad", camera);
    this.pad = pad;
    this.#keymap = keymap;
    this.#layout = stickLayout(keymap.scheme);
  }

  get aim() {
    if (this.#aimsFrom) return this.#stickAim.point(this.#aimsFrom, this.camera);
    return this.#cursor && this.camera.toMap(this.#cursor);
  }

  get hover() {
    return this.#isCursorMoving ? this.#cursor : null;
  }

  /**
   * @param {Pair | null} focus
   * @param {number} elapsedMs
   */
  update(focus, elapsedMs) {
    this.#focus = focus ?? this.#focus;
    this.#noticeUse();
    for (const [binding, stick] of this.#layout.controls) this.setStick(binding, this.pad.sticks[stick]);
    // The aim comes before the buttons, whose presses carry it.
    this.#moveAim(elapsedMs);
    for (const [binding, button] of this.#keymap.padButtons) {
      if (this.pad.pressed.includes(button)) this.press(binding);
      else if (this.down.has(binding) && !this.pad.down.has(button)) this.release(binding);
    }
    this.#steerCamera(elapsedMs);
    if (focus && this.sticks.size > 0) this.camera.approach(focus, elapsedMs);
  }

  releaseAll() {
    this.pad.ignoreHeld();
    super.releaseAll();
  }

  /** A game that shows no entity as the player's has nothing to aim from, and gets a cursor. */
  get #aimsFrom() {
    return this.#keymap.scheme.usesCursor ? null : this.#focus;
  }

  /** Only a change counts, or a pad that lies on its stick would keep the aim from the mouse. */
  #noticeUse() {
    const { left, right } = this.pad.sticks;
    const pushes = [...left, ...right].map((axis) => Math.round(axis * 10)).join();
    const hasMoved = pushes !== this.#lastPushes && !(isCentred(left) && isCentred(right));
    this.#lastPushes = pushes;
    if (hasMoved || this.pad.pressed.length > 0) this.listener?.used();
  }

  /** @param {number} elapsedMs */
  #moveAim(elapsedMs) {
    const { sticks } = this.pad;
    const { aim } = this.#layout;
    if (this.#aimsFrom) {
      this.#isCursorMoving = false;
      this.#stickAim.follow(sticks.left);
      if (aim) this.#stickAim.steer(sticks[aim]);
      return;
    }
    if (!aim) return;
    const { width, height } = this.camera;
    const [dx, dy] = sticks[aim];
    const [x, y] = this.#cursor ?? [width / 2, height / 2];
    // The speed goes with the square of the push, so that a light one is fine enough to pick a small thing.
    const step = Math.hypot(dx, dy) * CURSOR_PER_MS * Math.max(width, height) * elapsedMs;
    this.#cursor = [clamp(x + dx * step, 0, width), clamp(y + dy * step, 0, height)];
    this.#isCursorMoving = step > 0;
  }

  /** @param {number} elapsedMs */
  #steerCamera(elapsedMs) {
    const { camera, pad } = this;
    if (this.#layout.pan) {
      const [x, y] = pad.sticks[this.#layout.pan];
      camera.pan(-x * PAN_PX_PER_MS * elapsedMs, -y * PAN_PX_PER_MS * elapsedMs);
    }
    const way = Number(pad.down.has("Up")) - Number(pad.down.has("Down"));
    if (way === 0 || !this.#keymap.padZooms) return;
    const [x, y] = this.#aimsFrom ?? this.aim ?? camera.centre;
    camera.zoom(Math.exp((way * elapsedMs) / ZOOM_MS), [camera.screenX(x), camera.screenY(y)]);
  }
}
