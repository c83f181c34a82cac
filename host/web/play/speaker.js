// Plays single and looping sounds, and owns the mute button.

import { byId, recall, remember } from "../dom.js";

/** How loud a sound is from 0 to 1, and how far to the right from -1 to 1. @typedef {{ gain: number, pan: number }} Mix */
/** @typedef {{ source: AudioBufferSourceNode, volume: GainNode, panner: StereoPannerNode }} Voice */

const MOST_VOICES = 24;
const MOST_LOOPS = 8;
const LEAST_GAIN = 0.01;
/** A loop's volume eases over about this long, as a jump would be heard as a click. */
const EASE_S = 0.02;
/** The same sound does not start twice within this time, which would only make it louder. */
const LEAST_GAP_S = 0.03;

export class Speaker {
  /** @type {{ context: AudioContext, master: GainNode } | null} */
  #output = null;
  #muted = recall("localStorage", "muted") === "yes";
  #voices = 0;
  /** By entity. @type {Map<number, Voice>} */
  #loops = new Map();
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

  /** Whether the browser lets it make a sound yet. */
  get isAwake() {
    return this.#output?.context.state === "running";
  }

  /**
   * @param {AudioBuffer | undefined} buffer
   * @param {Mix} mix
   */
  play(buffer, mix) {
    const output = this.isAwake && !this.#muted ? this.#output : null;
    if (!buffer || !output || this.#voices >= MOST_VOICES || mix.gain < LEAST_GAIN) return;
    const { currentTime } = output.context;
    if (currentTime - (this.#startedAt.get(buffer) ?? -1) < LEAST_GAP_S) return;
    const { source } = startVoice(output, { buffer }, mix);
    source.onended = () => this.#voices--;
    this.#voices++;
    this.#startedAt.set(buffer, currentTime);
  }

  /**
   * Keeps the loudest of these sounds looping, and stops every other loop.
   * @param {(Mix & { entity: number, buffer: AudioBuffer })[]} loops
   */
  loop(loops) {
    const output = this.#output;
    if (!output) return;
    const audible = this.isAwake && !this.#muted ? loops.filter(({ gain }) => gain >= LEAST_GAIN) : [];
    const wanted = audible.sort((a, b) => b.gain - a.gain).slice(0, MOST_LOOPS);
    const now = output.context.currentTime;
    for (const [entity, { source, volume }] of this.#loops) {
      if (wanted.some((loop) => loop.entity === entity && loop.buffer === source.buffer)) continue;
      volume.gain.setTargetAtTime(0, now, EASE_S);
      source.stop(now + 5 * EASE_S);
      this.#loops.delete(entity);
    }
    for (const { entity, buffer, gain, pan } of wanted) {
      const voice = this.#loops.get(entity) ?? startVoice(output, { buffer, loop: true }, { gain: 0, pan });
      this.#loops.set(entity, voice);
      voice.volume.gain.setTargetAtTime(gain, now, EASE_S);
      voice.panner.pan.setTargetAtTime(pan, now, EASE_S);
    }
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

/**
 * @param {{ context: AudioContext, master: GainNode }} output
 * @param {AudioBufferSourceOptions} sound
 * @param {Mix} mix
 * @returns {Voice}
 */
function startVoice({ context, master }, sound, { gain, pan }) {
  const source = new AudioBufferSourceNode(context, sound);
  const volume = new GainNode(context, { gain });
  const panner = new StereoPannerNode(context, { pan });
  source.connect(volume).connect(panner).connect(master);
  source.start();
  return { source, volume, panner };
}
