// The bar that steers a recording, and its keys.

import { clamp } from "../client/table.js";
import { byId, clock, make, setText } from "../dom.js";
import { makeDialog } from "../play/dialog.js";

/** @import { Playback, ReplayCommand, Request } from "../protocol.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
const SKIP_MS = 5000;
/** Orders that come faster than this, as from a drag, are merged. */
const ORDER_MS = 50;
/** A seek with less than this to go would only make its note flicker. */
const LONG_SEEK_MS = 2500;

export class Transport {
  frameMs = 1;
  speed = 1;
  #playing = true;
  /** The frame that was asked for, until the server is there. @type {number | null} */
  #target = null;
  /** @type {Playback | null} */
  #heard = null;
  /** @type {Partial<ReplayCommand> | null} */
  #unsent = null;
  #orders = 0;
  #dragging = false;
  #slider = byId("seek", HTMLInputElement);
  #speeds = byId("speed", HTMLSelectElement);
  #wasStuck = false;
  #box;
  #send;
  #playhead;

  /**
   * @param {(request: Request) => void} send
   * @param {() => number} playhead gives the frame on screen
   */
  constructor(send, playhead) {
    this.#send = send;
    this.#playhead = playhead;
    this.#speeds.append(...SPEEDS.map((speed) => new Option(`${speed}×`, String(speed), false, speed === 1)));
    this.#speeds.addEventListener("change", () => this.#order({ speed: Number(this.#speeds.value) }));
    this.#slider.addEventListener("input", () => this.#seek(this.#slider.valueAsNumber));
    this.#slider.addEventListener("pointerdown", () => (this.#dragging = true));
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (this.#dragging = false));
    byId("play-pause").addEventListener("click", () => this.#toggle());
    const [carryOn, stop] = [make("button", "", "Continue"), make("button", "", "Stop")];
    this.#box = makeDialog("out-of-sync-box", "The game is out of sync.", [make("div", "actions", carryOn, stop)]);
    stop.addEventListener("click", () => this.#box.close());
    carryOn.addEventListener("click", () => {
      this.#box.close();
      this.#order({ carryOn: true, playing: true });
    });
    addEventListener("keydown", (event) => this.#key(event));
    const loop = () => {
      requestAnimationFrame(loop);
      this.#draw();
    };
    loop();
  }

  /** Asks a new connection to go on from where the last one was. */
  resume() {
    this.#order({ playing: this.#playing, speed: this.speed, seek: this.#frame || undefined });
  }

  /** @param {Playback} playback */
  hear(playback) {
    this.#heard = playback;
    byId("transport").hidden = false;
    // What the server says is out of date while an order is on its way.
    if (this.#unsent || playback.order !== this.#orders) return;
    [this.#playing, this.speed, this.#target] = [playback.playing, playback.speed, playback.seeking];
    this.#speeds.value = String(this.speed);
    if (playback.stuck && !this.#wasStuck) this.#box.showModal();
    this.#wasStuck = playback.stuck;
  }

  get #frame() {
    return this.#target ?? Math.round(this.#playhead());
  }

  #toggle() {
    const finished = !this.#playing && this.#frame === this.#heard?.end;
    this.#order({ playing: !this.#playing, ...(finished && { seek: 0 }) });
  }

  /** @param {number} frame */
  #seek(frame) {
    this.#order({ seek: clamp(Math.round(frame), 0, this.#heard?.end ?? 0) });
  }

  /** @param {number} steps */
  #changeSpeed(steps) {
    this.#order({ speed: SPEEDS[clamp(SPEEDS.indexOf(this.speed) + steps, 0, SPEEDS.length - 1)] });
  }

  /** @param {number} frames */
  #step(frames) {
    this.#order({ playing: false });
    this.#seek(this.#frame + frames);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { key, target } = event;
    const taken = key === " " && target instanceof HTMLButtonElement;
    if (taken || !this.#heard || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      " ": () => event.repeat || this.#toggle(),
      ArrowLeft: () => this.#seek(this.#frame - SKIP_MS / this.frameMs),
      ArrowRight: () => this.#seek(this.#frame + SKIP_MS / this.frameMs),
      ArrowUp: () => this.#changeSpeed(1),
      ArrowDown: () => this.#changeSpeed(-1),
      ",": () => this.#step(-1),
      ".": () => this.#step(1),
      Home: () => this.#seek(0),
      End: () => this.#seek(Infinity),
    };
    if (actions[key]) event.preventDefault();
    actions[key]?.();
  }

  /** @param {Partial<ReplayCommand>} order */
  #order(order) {
    this.#playing = order.playing ?? this.#playing;
    this.#target = order.seek ?? this.#target;
    this.speed = order.speed ?? this.speed;
    if (!this.#unsent) setTimeout(() => this.#flush(), ORDER_MS);
    this.#unsent = { ...this.#unsent, ...order };
  }

  #flush() {
    this.#send({ type: "replay", number: ++this.#orders, ...this.#unsent });
    this.#unsent = null;
  }

  #draw() {
    if (!this.#heard) return;
    const { end, flaw, seeking, frame } = this.#heard;
    const time = `${clock(this.#frame * this.frameMs)} / ${clock(end * this.frameMs)}`;
    const far = seeking !== null && (seeking - frame) * this.frameMs > LONG_SEEK_MS && this.#target !== null;
    this.#slider.max = String(end);
    if (!this.#dragging) this.#slider.valueAsNumber = this.#frame;
    this.#slider.ariaValueText = time;
    setText(byId("time"), time);
    setText(byId("play-pause"), this.#playing ? "Pause" : "Play");
    setText(byId("playback-note"), far ? `Seeking… ${clock(frame * this.frameMs)}` : (flaw ?? ""));
  }
}
