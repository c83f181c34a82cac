// A Chromium tab on one of the pages, and what it has sent and been shown.

import assert from "node:assert/strict";
import path from "node:path";
import { setTimeout } from "node:timers/promises";

import { Decoder } from "../../host/web/client/decoder.js";
import { PATIENCE_MS, until } from "./harness.js";

/** Runs in the page, and reports what passes between it and its worker. */
function tapWorkers() {
  const encode = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  window.Worker = class extends Worker {
    constructor(...values) {
      super(...values);
      this.addEventListener("message", ({ data }) => {
        if (data.type === "reply") window.tapWorker("reply", data.json);
        if (data.type === "view") window.tapWorker("view", encode(data.bytes));
      });
    }

    postMessage(order) {
      if (order.type === "request") window.tapWorker("request", order.json);
      super.postMessage(order);
    }
  };
}

/** Whether a binary message is for the page's peer, and so is no view. */
function isPacket(payload) {
  return (payload[0] === 0x80 || payload[0] === 0x81) && payload[1] === 0;
}

/**
 * A browser without workers stays on the server's views.
 * @typedef {import("playwright-core").BrowserContextOptions & { hasWorkers?: boolean }} TabOptions
 */

export class Tab {
  /** @type {string[]} */
  errors = [];
  setup = null;
  view = null;
  /** Every input that it sent. */
  inputs = [];
  /** Every event that it was sent. */
  events = [];
  /** Where its views come from. @type {"server" | "worker" | null} */
  source = null;
  #decoder;

  /**
   * The tab is closed when the test ends, and must not have logged an error.
   * @param {import("node:test").TestContext} test
   * @param {import("playwright-core").Browser | import("playwright-core").BrowserContext} browser
   * @param {string} url
   * @param {TabOptions} options
   */
  static async open(test, browser, url, options = {}) {
    const tab = await Tab.blank(browser, options);
    const { page } = tab;
    test.after(async () => {
      // A replay has no seat to give up, and its Leave would load another page while this one closes.
      if (!(await page.isVisible("#transport")) && (await page.isVisible("#leave"))) {
        await page.dispatchEvent("#leave", "click");
        if (await page.isVisible("#leaving")) await page.dispatchEvent("#leave-for-good", "click");
      }
      // Closing has no time limit of its own.
      await Promise.race([page.close(), setTimeout(PATIENCE_MS, undefined, { ref: false })]);
      assert.deepEqual(tab.errors, []);
    });
    await page.goto(url);
    return tab;
  }

  /**
   * A blank tab, which is left to its browser to close.
   * @param {import("playwright-core").Browser | import("playwright-core").BrowserContext} browser
   * @param {TabOptions} options
   */
  static async blank(browser, { hasWorkers = true, ...options } = {}) {
    const page = await browser.newPage({ viewport: { width: 960, height: 540 }, ...options });
    const tab = Object.assign(new Tab(), { page });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => tab.errors.push(error.stack));
    page.on("console", (message) => {
      // The browser itself logs a WebTransport handshake that is cut short, as by the end of its match.
      const isHandshake = message.text().startsWith("Failed to establish a connection to https:");
      if (message.type() === "error" && !isHandshake) tab.errors.push(message.text());
    });
    page.on("websocket", (socket) => {
      socket.on("framesent", ({ payload }) => typeof payload === "string" && tab.#sent(payload));
      socket.on("framereceived", ({ payload }) => {
        if (typeof payload === "string") tab.#replied("server", payload);
        else if (!isPacket(payload)) tab.#shown("server", payload);
      });
    });
    await page.exposeFunction("tapWorker", (kind, text) => {
      if (kind === "request") tab.#sent(text);
      else if (kind === "reply") tab.#replied("worker", text);
      else tab.#shown("worker", Buffer.from(text, "base64"));
    });
    await page.addInitScript(hasWorkers ? tapWorkers : "delete window.Worker");
    return tab;
  }

  #sent(json) {
    const request = JSON.parse(json);
    if (request.type === "input") this.inputs.push(request);
  }

  #replied(source, json) {
    const reply = JSON.parse(json);
    if (reply.type === "match") this.setup = reply;
    if (["match", "views-restarted"].includes(reply.type)) {
      this.source = source;
      this.#decoder = new Decoder(this.setup);
    }
  }

  #shown(source, bytes) {
    if (source !== this.source) return;
    const { view, events } = this.#decoder.decode(bytes);
    this.view = view;
    this.events.push(...events);
  }

  /** Waits until the page runs the match itself. */
  predicts() {
    return until("the page runs the match", () => this.source === "worker");
  }

  /**
   * @param {string} name
   * @param {string} [variant]
   */
  async play(name, variant) {
    await this.page.fill("#name", name);
    if (variant) await this.page.check(`[name=variant][value=${variant}]`);
    await this.page.click("#play");
  }

  /** Leaves the match, and confirms that if other people are in it. */
  async leave() {
    await this.page.click("#leave");
    if (await this.page.isVisible("#leaving")) await this.page.click("#leave-for-good");
  }

  /**
   * Leaves a picture in the folder that `SCREENSHOTS` names, if it is set.
   * @param {string} name
   */
  async screenshot(name) {
    if (process.env.SCREENSHOTS)
      await this.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  }

  /**
   * Waits for a line of the score board, and gives its value.
   * @param {string} name
   */
  score(name) {
    const line = this.page.locator("#hud-board li", { has: this.page.getByText(name, { exact: true }) });
    return line.locator(".value").textContent();
  }

  /**
   * Where the latest view says that a seat's own entity is.
   * @param {number} seat
   */
  position(seat = this.setup.seat) {
    const [focus, owners, positions] = ["view.focus", "owner", "position"].map((name) => this.view.tables.get(name));
    const entity = focus.entities.find((entity) => owners.number(owners.find(entity), "seat") === seat);
    return [0, 1].map((axis) => positions.number(positions.find(entity), "at", axis));
  }

  /**
   * The latest that the tab sent of a held control.
   * @param {string} name
   */
  held(name) {
    return this.inputs.at(-1)?.held.find(({ control }) => this.setup.controls[control].name === name);
  }

  /**
   * Moves the mouse, as a hand would, until it is over a point of the map.
   * @param {() => number[]} target
   */
  async aimAt(target) {
    const mouse = [480, 270];
    await until("the mouse is on its target", async () => {
      await this.page.mouse.move(mouse[0], mouse[1]);
      const sent = this.inputs.length;
      await until("the aim is sent", () => this.inputs.length > sent + 1 && this.held("aim"));
      const error = target().map((coordinate, axis) => coordinate - this.held("aim").at[axis]);
      error.forEach((distance, axis) => (mouse[axis] += distance * 25));
      return Math.hypot(...error) < 0.15;
    });
  }
}
