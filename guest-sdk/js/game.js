// The game that a variant script offers.

import { explain } from "./errors.js";
import { call } from "./host.js";
import { Profile } from "./profile.js";

/**
 * Something that each player picks before a match, such as a class, a role or a deck.
 * @typedef {object} PlayerOption
 * @property {string} name
 * @property {string} label What players read.
 * @property {string[]} choices The names that can be picked.
 * @property {string[]} default The picks of the computer, and of someone who has made none. Everyone picks so many.
 * @property {number} [copies] How often one player may pick the same choice: once unless given.
 */

/**
 * A person whom the queue would put in a match.
 * @typedef {object} Entrant
 * @property {Profile} profile What they bring, without their record.
 * @property {number} team The team that the queue would give them, for even ratings.
 */

/**
 * Gets the number of seats on each team. It returns each entrant's team, or what the group lacks, for its players to
 * read. The computer takes the seats that are left. A party must stay on one team, unless every team has one seat, and
 * the same question must get the same answer.
 * @typedef {(teams: number[], entrants: Entrant[]) => number[] | string} Divide
 */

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
 * @property {PlayerOption[]} [options] At most 8.
 * @property {Divide} [divide] Has the queue ask for the teams of a group that it has matched.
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
  options: [],
  divide: undefined,
};
const NEEDED = ["modName", "title", "about", "lineUps", "maps"];
const OPTION_KEYS = ["name", "label", "choices", "default", "copies"];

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

/**
 * The `matchmaking` interface of a script.
 * @param {() => Game} describe
 */
export function matchmakingOf(describe) {
  /** @type {Game} */
  let game;
  return {
    /** @param {unknown[]} parameters */
    getTerms(parameters) {
      call.parameters = parameters;
      game = describe();
      const options = game.options ?? [];
      const stray = options.flatMap(Object.keys).find((key) => !OPTION_KEYS.includes(key));
      if (stray) throw new TypeError(`a player's option has no \`${stray}\``);
      return { options: options.map((option) => ({ ...option, copies: option.copies ?? 1 })), divides: !!game.divide };
    },

    /**
     * @param {Uint32Array} teams
     * @param {{profile: import("./profile.js").RawProfile, team: number}[]} given
     */
    divide(teams, given) {
      const entrants = given.map(({ profile, team }) => ({ profile: new Profile(profile), team }));
      const answer = game.divide?.(Array.from(teams), entrants);
      if (typeof answer === "string") return { tag: "err", val: answer };
      if (Array.isArray(answer)) return { tag: "ok", val: answer };
      throw new TypeError("`divide` must return an array of teams, or a string that says what the group lacks");
    },
  };
}
