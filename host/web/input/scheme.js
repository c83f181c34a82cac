// Works out from a game's controls how it is played without a mouse. Scripts declare only kinds and keys, so a
// control's mouse button stands for its role: what is on the left button is the main thing to do at a point.

/** @import { Binding } from "../play/bindings.js" */

/**
 * @typedef {object} Scheme
 * @property {Binding[]} sticks
 * @property {Binding[]} buttons the controls that go down and up: holds, presses and drags
 * @property {boolean} hasPointer
 * @property {boolean} usesCursor whether points are picked on the map, and not aimed at from the player's entity
 * @property {Binding | undefined} primary the control that is declared on the left mouse button
 * @property {Binding | undefined} secondary the one on the right button
 */

/**
 * @param {Binding[]} bindings with the keys that the game gives them, as a player's own keys change no role
 * @returns {Scheme}
 */
export function schemeOf(bindings) {
  const sticks = bindings.filter(({ kind }) => kind === "stick");
  const buttons = bindings.filter(({ kind }) => kind !== "stick" && kind !== "pointer");
  return {
    sticks,
    buttons,
    hasPointer: bindings.some(({ kind }) => kind === "pointer"),
    usesCursor: sticks.length === 0 || buttons.some(({ kind }) => kind === "drag"),
    primary: buttons.find(({ keys }) => keys.includes("MouseLeft")),
    secondary: buttons.find(({ keys }) => keys.includes("MouseRight")),
  };
}
