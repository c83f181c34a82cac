// Gives the page's devices to its seat. Where several people share the page, each guest gets a gamepad first.
// The devices themselves are in `../input/`.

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

/** @import { Pair, ReplyOf } from "../client/types.js" */
/** @import { Camera } from "../draw/camera.js" */
/** @import { Pad } from "../input/pad.js" */
/** @import { PageAction } from "../protocol.js" */

/** Without a guest's seat, the input is for the page's own. */
/** @typedef {(held: PageAction[], presses: PageAction[], guest?: number) => void} SendInput */

/** Whether the device is mainly worked by fingers. */
const coarsePointer = matchMedia("(pointer: coarse)");

export class Input {
  /** Those of the seats from 1 on. @type {SeatInput[]} */
  guests = [];
  /** @type {Map<Pad, GamepadSource>} */
  #padSources = new Map();
  #padMenus = new PadMenus();
  #pads;
  #rebinding;
  #layout;
  #isSeated;

  /**
   * @param {ReplyOf<"match">} setup
   * @param {number} guests
   * @param {Camera} camera
   * @param {SendInput} send
   * @param {(text: string) => void} tell adds to the message list
   * @param {AbortSignal} signal
   */
  constructor(setup, guests, camera, send, tell, signal) {
    const canvas = byId("stage", HTMLCanvasElement);
    this.#isSeated = setup.seat !== null;
    this.keymap = new Keymap(setup.title, this.#isSeated ? setup.controls : []);
    this.seat = new SeatInput(this.keymap.bindings, camera, send);
    for (let guest = 1; guest <= guests; guest++) {
      this.guests.push(new SeatInput(this.keymap.bindings, camera, (held, presses) => send(held, presses, guest)));
    }
    this.touch = new TouchSource(canvas, this.keymap.scheme, camera, signal);
    this.seat.add(new KeyboardSource(canvas, this.keymap.bindings, camera, signal));
    this.seat.add(this.touch);
    if (coarsePointer.matches) this.seat.prefer(this.touch);
    this.#pads = this.#watchPads(camera, tell);
    this.#rebinding = new Rebinding(this.keymap, setup.title, signal);
    this.#layout = new CompactLayout(camera, signal);
    this.#showDevice();

    const releaseAll = () => {
      for (const seat of [this.seat, ...this.guests]) seat.releaseAll();
    };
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
      if (pad.pressed.length > 0) this.#seatOf(source).prefer(source);
      const isInMenu = this.#rebinding.handlePad(pad) || this.#padMenus.handle(pad, now);
      if (isInMenu) source.releaseAll();
    }
    this.seat.update(now, focus, elapsedMs);
    this.#showDevice();
  }

  /**
   * Called for each picture, after `update`.
   * @param {number} now
   * @param {(seat: number) => Pair | null} focusOf
   * @param {number} elapsedMs
   */
  updateGuests(now, focusOf, elapsedMs) {
    for (const [index, guest] of this.guests.entries()) guest.update(now, focusOf(index + 1), elapsedMs);
  }

  /** @param {GamepadSource} source */
  #seatOf(source) {
    return this.guests.find((guest) => guest.sources.includes(source)) ?? this.seat;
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
        const free = this.guests.findIndex((guest) => guest.sources.length === 0);
        const seat = this.guests[free] ?? this.seat;
        seat.add(source);
        seat.prefer(source);
        // Players count from 1, and the first has the page's own seat.
        tell(this.guests.length > 0 ? `Player ${free + 2} has a gamepad` : "Gamepad connected");
      },
      disconnected: (pad) => {
        const source = this.#padSources.get(pad);
        this.#padSources.delete(pad);
        if (source) this.#seatOf(source).remove(source);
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
