// The form in which the people at an exported game choose their match.

import { byId, recall, remember, setText } from "../dom.js";

/**
 * One line-up on one map, from `game.json`. `host/crates/cli/src/export.rs` writes it.
 * @typedef {{ map: string, teams: number[], launch: string, files: string[] }} Setup
 */

export class SoloMenu {
  #size = byId("solo-size", HTMLSelectElement);
  #map = byId("solo-map", HTMLSelectElement);
  #people = byId("solo-people", HTMLSelectElement);
  #setups;
  #isSecret;

  /**
   * @param {Setup[]} setups
   * @param {boolean} isSecret people who shared a screen would see each other's secrets
   */
  constructor(setups, isSecret) {
    this.#isSecret = isSecret;
    this.#setups = setups;
    const sizes = setups.map(({ teams }) => sizeName(teams));
    offer(this.#size, sizes, recall("localStorage", "solo-size"));
    this.#update(recall("localStorage", "solo-map"));
    byId("solo-form").addEventListener("change", () => this.#update(this.#map.value));
    byId("solo-form").hidden = false;
  }

  /** The match that is chosen, which is remembered for the next visit. */
  choice() {
    remember("localStorage", "solo-size", this.#size.value);
    remember("localStorage", "solo-map", this.#map.value);
    const ofSize = this.#ofSize();
    return {
      setup: ofSize.find(({ map }) => map === this.#map.value) ?? ofSize[0],
      people: Number(this.#people.value),
    };
  }

  #ofSize() {
    return this.#setups.filter(({ teams }) => sizeName(teams) === this.#size.value);
  }

  /** @param {string | null} map the one to keep, if it fits the size */
  #update(map) {
    const setups = this.#ofSize();
    const maps = setups.map((setup) => setup.map);
    offer(this.#map, maps, map);
    const most = this.#isSecret ? 1 : seatsOf(setups[0].teams);
    const counts = Array.from({ length: most }, (_, index) => String(index + 1));
    offer(this.#people, counts, this.#people.value);
    const hint =
      this.#people.value === "1"
        ? "The computer plays the other seats."
        : "Player 1 has the keyboard and the mouse. Each of the others presses a button on a gamepad to take a seat.";
    setText(byId("solo-hint"), hint);
  }
}

/**
 * @param {HTMLSelectElement} select
 * @param {string[]} values
 * @param {string | null} wanted
 */
function offer(select, values, wanted) {
  select.replaceChildren(...[...new Set(values)].map((value) => new Option(value, value, false, value === wanted)));
}

/** @param {number[]} teams */
function seatsOf(teams) {
  return teams.reduce((sum, seats) => sum + seats, 0);
}

/** @param {number[]} teams */
function sizeName(teams) {
  if (teams.length === 1) return teams[0] === 1 ? "Alone" : `${teams[0]} together`;
  const isEachForThemselves = teams.length > 2 && teams.every((seats) => seats === 1);
  return isEachForThemselves ? `${teams.length}, free for all` : teams.join(" v ");
}
