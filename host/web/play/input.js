// Gives every device of the page to its one seat. The devices themselves are in `../input/`.

import { byId } from "../dom.js";
import { GamepadSource } from "../input/gamepad.js";
import { KeyboardSource } from "../input/keyboard.js";
import { Keymap } from "../input/keymap.js";
import { PadList } from "../input/pad-list.js";
import { PadMenus } from "../input/pad-menus.js";
import { SeatInput } from "../input/seat-input.js";
import { TouchSource } from "../input/touch.js";
import { CompactLayout } from "./compact-layout.js";
import { Rebinding } from "./rebinding.js";

/** @import { Camera } from "../draw/camera.js" */
/** @import { Pad } from "../input/pad.js" */
/** @import { PageAction } from "../protocol.js" */
/** @import { Pair, ReplyOf } from "../types.js" */

/** Whether the device is mainly worked by fingers. */
const coarsePointer = matchMedia("(pointer: coarse)");

export class Input {
  /** @type {Map<Pad, GamepadSource>} */
  #padSources = new Map();
  #padMenus = new PadMenus();
  #pads;
  #rebinding;
  #layout;
  #isSeated;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {Camera} camera
   * @param {(held: PageAction[], presses: PageAction[]) => void} send
   * @param {(text: string) => void} tell adds to the message list
   * @param {AbortSignal} signal
   */
  constructor(setup, camera, send, tell, signal) {
    const canvas = byId("stage", HTMLCanvasElement);
    this.#isSeated = setup.seat !== null;
    this.keymap = new Keymap(setup.title, this.#isSeated ? setup.controls : []);
    this.seat = new SeatInput(this.keymap.bindings, camera, send);
    this.touch = new TouchSource(canvas, this.keymap.scheme, camera, signal);
    this.seat.add(new KeyboardSource(canvas, this.keymap.bindings, camera, signal));
    this.seat.add(this.touch);
    if (coarsePointer.matches) this.seat.prefer(this.touch);
    this.#pads = this.#watchPads(camera, tell);
    this.#rebinding = new Rebinding(this.keymap, setup.title, signal);
    this.#layout = new CompactLayout(camera, signal);
    this.#showDevice();

    const releaseAll = () => this.seat.releaseAll();
    addEventListener("blur", releaseAll, { signal });
    document.addEventListener("visibilitychange", releaseAll, { signal });
    document.addEventListener("fullscreenchange", releaseAll, { signal });
  }

  /** The source that was used last. */
  get current() {
    const [latest] = this.seat.sources;
    // A tablet's keyboard has no mouse, so a key must not take away the touch controls.
    const isTablet = coarsePointer.matches && latest.device === "keyboard" && latest.aim === null;
    return isTablet ? this.touch : latest;
  }

  /** About keys that two controls want, which is of no use to a player with another device. */
  get warnings() {
    return this.current.device === "keyboard" ? this.keymap.warnings : [];
  }

  /**
   * Called for each picture.
   * @param {number} now
   * @param {Pair | null} focus where the player's own entity is
   * @param {number} elapsedMs
   */
  update(now, focus, elapsedMs) {
    this.#pads.poll();
    for (const [pad, source] of this.#padSources) {
      if (pad.pressed.length > 0) this.seat.prefer(source);
      const isInMenu = this.#rebinding.handlePad(pad) || this.#padMenus.handle(pad, now);
      if (isInMenu) source.releaseAll();
    }
    this.seat.update(now, focus, elapsedMs);
    this.#showDevice();
  }

  /**
   * @param {Camera} camera
   * @param {(text: string) => void} tell
   */
  #watchPads(camera, tell) {
    return new PadList({
      connected: (pad) => {
        const source = new GamepadSource(pad, this.keymap, camera);
        this.#padSources.set(pad, source);
        this.seat.add(source);
        this.seat.prefer(source);
        tell("Gamepad connected");
      },
      disconnected: (pad) => {
        const source = this.#padSources.get(pad);
        this.#padSources.delete(pad);
        if (source) this.seat.remove(source);
        tell("Gamepad disconnected");
      },
      unsupported: () => tell("This browser does not know that gamepad's buttons, so it cannot be used"),
    });
  }

  /** The style sheets choose what to show by the device. */
  #showDevice() {
    const { device } = this.current;
    if (document.body.dataset.device !== device) document.body.dataset.device = device;
    this.#layout.show(this.#isSeated && (device === "touch" || coarsePointer.matches));
  }
}
