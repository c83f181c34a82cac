// Fingers and gamepads for tests.

import { until } from "./harness.js";

export const PORTRAIT = { width: 390, height: 720 };
export const LANDSCAPE = { width: 780, height: 350 };

/** The options of a tab that is a phone. */
export function phone(viewport) {
  return { viewport, isMobile: true, hasTouch: true };
}

/** Waits until the page has drawn two more pictures, and so has polled its devices and acted on them. */
export function nextPictures(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** The presses of one control that a tab has sent. */
export function pressesOf(tab, name) {
  const presses = tab.inputs.flatMap((input) => input.presses);
  return presses.filter(({ control }) => tab.setup.controls[control].name === name);
}

/** Waits until a tab has sent all that it has done so far. */
export async function settle(tab) {
  await nextPictures(tab.page);
  const sent = tab.inputs.length;
  await until("more input is sent", () => tab.inputs.length > sent + 1);
}

/** Real touches, through the browser's protocol. Each finger has a number. */
export class Touchscreen {
  #fingers = new Map();

  static async of(page) {
    return Object.assign(new Touchscreen(), { page, session: await page.context().newCDPSession(page) });
  }

  /** A point of an element, in halves of its size from its centre. */
  async pointOf(selector, [across, down] = [0, 0]) {
    const { x, y, width, height } = await this.page.locator(selector).boundingBox();
    return [x + (width * (1 + across)) / 2, y + (height * (1 + down)) / 2];
  }

  /** Puts a finger down, or moves it if it is down. */
  async put(id, [x, y]) {
    const type = this.#fingers.has(id) ? "touchMove" : "touchStart";
    this.#fingers.set(id, { id, x, y });
    await this.#send(type, [...this.#fingers.values()]);
  }

  async lift(id) {
    const finger = this.#fingers.get(id);
    this.#fingers.delete(id);
    await this.#send("touchEnd", [finger]);
  }

  /** As when the system takes over the screen. */
  async cancel() {
    this.#fingers.clear();
    await this.#send("touchCancel", []);
  }

  /** Lands on the first point, and lifts at the last. */
  async stroke(...points) {
    for (const point of points) await this.put(9, point);
    await this.lift(9);
  }

  async tap(selector) {
    await this.stroke(await this.pointOf(selector));
  }

  #send(type, touchPoints) {
    return this.session.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
}

const PAD_BUTTONS = "A B X Y LB RB LT RT Back Start LS RS Up Down Left Right".split(" ");

/** A stand-in for a gamepad, as the browser's protocol has none. */
export class FakePad {
  static async plug(page, { index = 0, id = "Test pad", mapping = "standard" } = {}) {
    const buttons = PAD_BUTTONS.map(() => ({ pressed: false, value: 0 }));
    const pad = new FakePad();
    Object.assign(pad, { page, index, state: { index, id, mapping, connected: true, buttons, axes: [0, 0, 0, 0] } });
    await pad.#show(pad.state);
    return pad;
  }

  unplug() {
    return this.#show(null);
  }

  /** @param {number} value from 0 for up to 1 for down */
  set(button, value) {
    this.state.buttons[PAD_BUTTONS.indexOf(button)] = { pressed: value > 0.1, value };
    return this.#show(this.state);
  }

  async press(...buttons) {
    for (const button of buttons) {
      await this.set(button, 1);
      await this.set(button, 0);
    }
  }

  /** @param {"left" | "right"} stick */
  push(stick, [x, y]) {
    this.state.axes.splice(stick === "left" ? 0 : 2, 2, x, y);
    return this.#show(this.state);
  }

  async #show(state) {
    const install = ([index, state]) => {
      window.pads ??= [null, null, null, null];
      window.pads[index] = state;
      navigator.getGamepads = () => window.pads;
    };
    await this.page.evaluate(install, [this.index, state]);
    await nextPictures(this.page);
  }
}
