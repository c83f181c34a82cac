// What the control bar says operates each control, on the device that is in use.

import { keyName } from "../play/bindings.js";
import { GamepadSource } from "./gamepad.js";
import { padName, stickLayout } from "./pad-layout.js";
import { TouchSource } from "./touch.js";

/** @import { Binding } from "../play/bindings.js" */
/** @import { Keymap } from "./keymap.js" */
/** @import { Source } from "./source.js" */

/**
 * @param {Binding} binding
 * @param {Source} source
 * @param {Keymap} keymap
 */
export function describeControl(binding, source, keymap) {
  if (source instanceof TouchSource) return describeGestures(binding, source);
  if (source instanceof GamepadSource) return describePad(binding, keymap, source.pad.id);
  return describeKeys(binding);
}

/**
 * How a free camera is steered.
 * @param {Source} source
 * @param {Keymap} keymap
 */
export function describeCamera(source, keymap) {
  if (source.device === "touch") return { label: "Zoom, pan", how: "2 fingers" };
  if (source.device === "keyboard") return { label: "Zoom, pan", how: "Wheel, edges" };
  const pans = stickLayout(keymap.scheme).pan !== null;
  if (!keymap.padZooms) return pans ? { label: "Pan", how: "Right stick" } : null;
  return pans ? { label: "Zoom, pan", how: "D-pad ↑ ↓, right stick" } : { label: "Zoom", how: "D-pad ↑ ↓" };
}

/**
 * @param {Binding} binding
 * @param {Keymap} keymap
 * @param {string} padId
 */
export function describePad(binding, keymap, padId) {
  const { controls, aim } = stickLayout(keymap.scheme);
  const part = binding.kind === "pointer" ? aim : (controls.get(binding) ?? keymap.padButtons.get(binding));
  if (!part) return "No button";
  return binding.kind === "drag" ? `Hold ${padName(part, padId)}` : padName(part, padId);
}

/** @param {Binding} binding */
function describeKeys({ kind, keys }) {
  if (kind === "pointer") return "Mouse";
  if (kind === "stick") {
    const firstKeys = [0, 1, 2, 3].map((way) => keys.find((key, at) => key && at % 4 === way));
    return firstKeys.map((key) => (key ? keyName(key) : "–")).join(" ");
  }
  const names = keys.filter(Boolean).slice(0, 2).map(keyName).join(" / ") || "No key";
  return kind === "drag" ? names.replace("click", "drag") : names;
}

/**
 * @param {Binding} binding
 * @param {TouchSource} source
 */
function describeGestures(binding, { gestures }) {
  if (binding === gestures.tap) return "Tap map";
  if (binding === gestures.drag) return "Drag map";
  return binding === gestures.hold ? "Hold map" : "";
}
