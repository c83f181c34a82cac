// Plays `view.sound` events, and owns the mute button.

import { byId, recall, remember } from "../dom.js";
import { clamp } from "../view/table.js";

/** @import { Camera } from "../draw/camera.js" */
/** @import { Table } from "../view/table.js" */

const MOST_VOICES = 24;
/** The same sound does not start twice within this time, which would only make it louder. */
const LEAST_GAP_S = 0.03;

export class Speaker {
  /** @type {{ context: AudioContext, master: GainNode } | null} */
  #output = null;
  #muted = recall("localStorage", "muted") === "yes";
  #voices = 0;
  /** @type {WeakMap<AudioBuffer, number>} */
  #startedAt = new WeakMap();

  constructor() {
    byId("mute").addEventListener("click", () => {
      this.#muted = !this.#muted;
      remember("localStorage", "muted", this.#muted ? "yes" : null);
      this.#applyMute();
    });
    // Browsers allow sound only after the player has done something.
    for (const type of ["click", "keydown"]) addEventListener(type, () => this.#wake(), true);
    if (navigator.userActivation?.hasBeenActive) this.#wake();
    this.#applyMute();
  }

  /**
   * Sounds fade with their distance from the screen, unless they are meant for one seat.
   * @param {AudioBuffer | undefined} buffer
   * @param {Table} event
   * @param {boolean} personal
   * @param {Camera} camera
   */
  play(buffer, event, personal, camera) {
    if (!buffer || !this.#output || this.#muted || this.#voices >= MOST_VOICES) return;
    const { context, master } = this.#output;
    if (context.state !== "running" || context.currentTime - (this.#startedAt.get(buffer) ?? -1) < LEAST_GAP_S) return;
    const across = personal ? 0 : ((event.number(0, "at", 0) - camera.x) * camera.scale) / camera.width;
    const down = personal ? 0 : ((event.number(0, "at", 1) - camera.y) * camera.scale) / camera.width;
    const gain = clamp(event.number(0, "volume"), 0, 1) * clamp(1.25 - Math.hypot(across, down), 0, 1);
    if (gain < 0.01) return;
    const source = new AudioBufferSourceNode(context, { buffer });
    source
      .connect(new GainNode(context, { gain }))
      .connect(new StereoPannerNode(context, { pan: clamp(across * 1.2, -0.8, 0.8) }))
      .connect(master);
    source.onended = () => this.#voices--;
    this.#voices++;
    this.#startedAt.set(buffer, context.currentTime);
    source.start();
  }

  #wake() {
    if (!this.#output) {
      const context = new AudioContext();
      const master = new GainNode(context);
      master.connect(new DynamicsCompressorNode(context)).connect(context.destination);
      this.#output = { context, master };
      this.#applyMute();
    }
    if (this.#output.context.state === "suspended") this.#output.context.resume().catch(() => {});
  }

  #applyMute() {
    byId("mute").setAttribute("aria-pressed", String(this.#muted));
    if (this.#output) this.#output.master.gain.value = this.#muted ? 0 : 0.6;
  }
}
