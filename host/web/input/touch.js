// The touch screen as a source: virtual sticks, the control bar as buttons, and taps and drags on the map.

import { byId } from "../dom.js";
import { isCentred } from "./direction.js";
import { Fingers, distance } from "./fingers.js";
import { MapGestures } from "./map-gestures.js";
import { Source } from "./source.js";
import { StickAim } from "./stick-aim.js";
import { VirtualStick } from "./virtual-stick.js";

/** @import { Pair } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Binding } from "../play/bindings.js" */
/** @import { FingerHandler } from "./fingers.js" */
/** @import { Scheme } from "./scheme.js" */

/** A finger that strays no further than this has tapped. */
const TAP_PX = 12;
/** A finger that goes this far from a button is carrying it to the map, and has not just slipped. */
const CARRY_PX = 60;
/** The aiming stick works the primary control from this push on. A lighter push only aims. */
const FIRING_PUSH = 0.6;

export class TouchSource extends Source {
  /** The control that the next touch of the map operates, in place of the usual ones. @type {Binding | null} */
  armed = null;
  /** The point of the map that was touched last, unless a stick has aimed since. @type {Pair | null} */
  #spot = null;
  /** The finger that points, on the screen. The map may move beneath it. @type {Pair | null} */
  #finger = null;
  /** @type {Pair | null} */
  #focus = null;
  /** How many fingers hold each control. @type {Map<Binding, number>} */
  #holders = new Map();
  #stickAim = new StickAim();
  #scheme;
  #fingers;

  /**
   * @param {HTMLCanvasElement} canvas which fills the window
   * @param {Scheme} scheme
   * @param {Camera} camera
   * @param {AbortSignal} signal
   */
  constructor(canvas, scheme, camera, signal) {
    super("touch", camera);
    this.#scheme = scheme;
    this.#fingers = new Fingers(signal);
    this.#addSticks();

    const gestures = new MapGestures(camera, (point) => this.#touchMap(point));
    this.#fingers.watch(canvas, (point, event) => {
      if (event.pointerType !== "touch") return null;
      const wasTyping = document.activeElement instanceof HTMLInputElement && document.activeElement.type === "text";
      const bringsUpControls = scheme.buttons.length > 0 && !document.body.classList.contains("compact");
      canvas.focus();
      this.listener?.used();
      // A touch that closes the chat is not for the game. Nor is a laptop's first, which moves the map beneath it.
      return wasTyping || bringsUpControls ? null : gestures.land(point);
    });
    this.#fingers.watch(byId("controls"), (point, { target }) => {
      const name = target instanceof Element && target.closest("[data-control]")?.getAttribute("data-control");
      const binding = scheme.buttons.find((button) => button.name === name);
      return binding ? this.#touchButton(binding, point) : null;
    });

    // A rotation moves everything from under the fingers. The height alone also changes with the browser's bars.
    let width = innerWidth;
    const resized = () => {
      if (innerWidth !== width) this.releaseAll();
      width = innerWidth;
    };
    addEventListener("resize", resized, { signal });
  }

  get aim() {
    if (this.#finger) return this.camera.toMap(this.#finger);
    return this.#spot ?? this.#stickAim.point(this.#focus ?? this.camera.centre, this.camera);
  }

  /**
   * The controls that one finger on the map operates.
   * @returns {{ hold?: Binding, tap?: Binding, drag?: Binding }}
   */
  get gestures() {
    const { primary, secondary, buttons } = this.#scheme;
    const chosen = this.armed ?? primary;
    if (chosen?.kind === "hold") return { hold: chosen };
    const drag = chosen?.kind === "drag" ? chosen : buttons.find(({ kind }) => kind === "drag");
    const press = [primary, secondary].find((binding) => binding?.kind === "press");
    return { tap: this.armed ?? press ?? drag, drag };
  }

  /**
   * @param {Pair | null} focus
   * @param {number} elapsedMs
   */
  update(focus, elapsedMs) {
    this.#focus = focus ?? this.#focus;
    // Thumbs that are on sticks cannot pan.
    if (focus && this.sticks.size > 0) this.camera.approach(focus, elapsedMs);
  }

  releaseAll() {
    this.#fingers.cancelAll();
    this.armed = null;
    super.releaseAll();
  }

  /** The first stick is for the left thumb, and all others are for the right. */
  #addSticks() {
    const { sticks, hasPointer, usesCursor } = this.#scheme;
    const made = sticks.map((binding) => this.#makeStick(binding));
    if (hasPointer && !usesCursor) made.push(this.#makeAimingStick());
    const elements = made.map(({ element }) => element);
    byId("left-sticks").replaceChildren(...elements.slice(0, 1));
    byId("right-sticks").replaceChildren(...elements.slice(1));
  }

  /** @param {Binding} binding */
  #makeStick(binding) {
    const { sticks, usesCursor, hasPointer } = this.#scheme;
    return new VirtualStick(binding.label, this.#fingers, (push) => {
      this.setStick(binding, push);
      // A stop is sent at once, as a hidden tab draws no next picture.
      if (isCentred(push)) return this.listener?.changed([]);
      this.listener?.used();
      if (binding !== sticks[0] || usesCursor) return;
      this.#stickAim.follow(push);
      // With no aiming stick, moving is the only way to take the aim back from a touched point.
      if (!hasPointer) this.#spot = null;
    });
  }

  #makeAimingStick() {
    const { primary } = this.#scheme;
    /** @type {FingerHandler | null} */
    let firing = null;
    return new VirtualStick("Aim", this.#fingers, (push) => {
      this.#stickAim.steer(push);
      if (!isCentred(push)) {
        this.#spot = null;
        this.listener?.used();
      }
      if (primary && Math.hypot(...push) >= FIRING_PUSH) {
        firing ??= this.#hold(primary);
      } else {
        firing?.cancel();
        firing = null;
      }
    });
  }

  /**
   * @param {Binding} binding
   * @param {Pair} start
   * @returns {FingerHandler}
   */
  #touchButton(binding, start) {
    const { usesCursor, primary, secondary } = this.#scheme;
    this.listener?.used();
    if (!usesCursor) return this.#hold(binding);
    const needsPoint = binding.kind === "drag" || binding === primary || binding === secondary;
    if (!needsPoint && binding.kind === "hold") return this.#hold(binding);

    // A game does not say whether a press uses its point. So any can be carried to the map, and acts on lifting.
    const isCarried = (/** @type {Pair} */ point) =>
      binding.kind === "press" &&
      distance(start, point) > CARRY_PX &&
      document.elementFromPoint(...point) instanceof HTMLCanvasElement;
    return {
      move: (point) => (this.#finger = isCarried(point) ? point : null),
      lift: (point) => {
        this.#finger = null;
        if (isCarried(point)) this.#spot = this.camera.toMap(point);
        if (needsPoint && !isCarried(point)) this.armed = this.armed === binding ? null : binding;
        else this.#click(binding);
      },
      cancel: () => (this.#finger = null),
    };
  }

  /**
   * @param {Pair} start
   * @returns {FingerHandler}
   */
  #touchMap(start) {
    const { hold, tap, drag } = this.gestures;
    const origin = this.camera.toMap(start);
    const pans = !hold && !drag && !this.#scheme.hasPointer;
    let last = start;
    let isTap = true;
    this.#finger = start;
    const holding = hold && this.#hold(hold);

    const move = (/** @type {Pair} */ point) => {
      this.#finger = point;
      if (isTap && distance(start, point) <= TAP_PX) return;
      if (isTap && drag) this.press(drag, origin);
      if (pans) this.camera.pan(point[0] - last[0], point[1] - last[1]);
      isTap = false;
      last = point;
    };
    const cancel = () => {
      this.#finger = null;
      holding?.cancel();
      if (drag) this.cancel(drag);
    };
    const lift = (/** @type {Pair} */ point) => {
      move(point);
      this.#spot = this.aim;
      if (isTap && tap) this.#click(tap);
      if (!isTap && drag) this.release(drag);
      this.armed = null;
      cancel();
    };
    return { move, lift, cancel };
  }

  /**
   * Keeps a control down until the last finger that holds it has gone.
   * @param {Binding} binding
   * @returns {FingerHandler}
   */
  #hold(binding) {
    this.#holders.set(binding, (this.#holders.get(binding) ?? 0) + 1);
    this.press(binding);
    const letGo = () => {
      const left = (this.#holders.get(binding) ?? 1) - 1;
      this.#holders.set(binding, left);
      if (left === 0) this.cancel(binding);
    };
    return { lift: letGo, cancel: letGo };
  }

  /** @param {Binding} binding */
  #click(binding) {
    this.press(binding);
    this.release(binding);
  }
}
