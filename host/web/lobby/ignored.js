// Whom the player ignores. The server keeps the list, and holds back their lines in the waiting room.

/** @import { NamedPlayer } from "../protocol.js" */

/** By number, with the name that each was last seen with. @type {Map<number, string>} */
export const ignored = new Map();

/** @param {NamedPlayer[]} players */
export function setIgnored(players) {
  ignored.clear();
  for (const { id, name } of players) ignored.set(id, name);
}

/**
 * For a match's chat, which knows only names.
 * @param {string} name
 */
export function isIgnored(name) {
  return [...ignored.values()].includes(name);
}
