// The game that a variant script offers.

import { explain } from "./errors.js";
import { call } from "./host.js";

/**
 * What a variant script's `game` function returns. It may read parameters, and throws if they make no game.
 * @typedef {object} Game
 * @property {string} modName What its variants have in common, for players who wish for a mod by name.
 * @property {string} title The name that players see.
 * @property {string} about One line that tells players what to do.
 * @property {{mode: "duel" | "teams" | "ffa", teams: number[]}[]} lineUps The number of seats on each team.
 * @property {string[]} maps The names of its maps.
 * @property {string[]} [abilities] Ability scripts that it needs.
 * @property {number} [frameMs] 16 unless given.
 * @property {"rollback" | "lockstep"} [netMode] How machines keep in step.
 * @property {boolean} [predictAll] Whether a peer draws everything as predicted.
 * @property {number} [rewindMs] How far back `getSeen` reaches: 220 unless given.
 * @property {"resync" | "ask"} [recovery] What happens when machines fall out of step.
 * @property {"computer" | "remove"} [onLeave] What happens when a person leaves.
 * @property {boolean} [dropIn] Whether a person may take over a computer seat.
 * @property {boolean} [ranked] Whether results change ratings.
 * @property {string[]} [extras] Words for what sets it apart, which players can ask to have on or off.
 * @property {{start: number, perMinute: number}} [ratingWindow] How far apart its players' ratings may be at once, and
 *   what each minute of waiting adds.
 */

const USUAL = {
  abilities: [],
  frameMs: 16,
  netMode: "rollback",
  predictAll: false,
  rewindMs: 220,
  recovery: "resync",
  onLeave: "computer",
  dropIn: false,
  ranked: false,
  extras: [],
  ratingWindow: undefined,
};
const NEEDED = ["modName", "title", "about", "lineUps", "maps"];

/**
 * The `definition` interface of a script.
 * @param {() => Game} describe
 */
export function definitionOf(describe) {
  return {
    /** @param {unknown[]} parameters */
    define(parameters) {
      call.parameters = parameters;
      try {
        const game = describe();
        const missing = NEEDED.find((key) => !(key in game));
        const stray = Object.keys(game).find((key) => !(key in USUAL) && !NEEDED.includes(key));
        if (missing || stray)
          throw new TypeError(missing ? `a game needs \`${missing}\`` : `a game has no \`${stray}\``);
        const { onLeave: leavePolicy, ...rest } = { ...USUAL, ...game };
        return { tag: "ok", val: { ...rest, leavePolicy } };
      } catch (error) {
        return { tag: "err", val: explain(error) };
      }
    },
  };
}
