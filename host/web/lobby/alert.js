// Calls back a player who has looked away: a chime, the tab's title, a buzz, and a notification where it is allowed.

import { recall } from "../dom.js";

const NOTES_HZ = [660, 880, 1320];
const NOTE_S = 0.11;

/** A wait this long is worth asking whether the page may notify. */
const LONG_WAIT_S = 120;

const TITLE = document.title;

/** @type {AudioContext | null} */
let audio = null;
/** @type {Notification | null} */
let notification = null;

addEventListener("focus", calm);
addEventListener("pointerdown", calm);
addEventListener("keydown", calm);

/**
 * Browsers allow sound and notifications only after a click, so call this from one.
 * @param {number} deadline in seconds
 */
export function prepareAlert(deadline) {
  audio ??= new AudioContext();
  if (deadline >= LONG_WAIT_S && globalThis.Notification?.permission === "default") Notification.requestPermission();
}

/**
 * @param {string} headline
 * @param {string} body
 */
export function raiseAlert(headline, body) {
  calm();
  document.title = `▶ ${headline} · ${TITLE}`;
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(200);
  if (audio && recall("localStorage", "muted") !== "yes") chime(audio);
  if (document.hasFocus() || globalThis.Notification?.permission !== "granted") return;
  try {
    notification = Object.assign(new Notification(headline, { body, icon: "icon.svg" }), { onclick: () => focus() });
  } catch {
    // Some phones let only a service worker notify.
  }
}

export function calm() {
  document.title = TITLE;
  notification?.close();
  notification = null;
}

/** @param {AudioContext} context */
function chime(context) {
  NOTES_HZ.forEach((frequency, index) => {
    const [tone, volume] = [new OscillatorNode(context, { frequency }), new GainNode(context)];
    const start = context.currentTime + index * NOTE_S;
    volume.gain.setValueAtTime(0.2, start).exponentialRampToValueAtTime(0.001, start + 4 * NOTE_S);
    tone.connect(volume).connect(context.destination);
    tone.start(start);
    tone.stop(start + 4 * NOTE_S);
  });
}
