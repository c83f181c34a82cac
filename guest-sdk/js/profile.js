// What players bring to a match.

/**
 * @typedef {object} RawProfile
 * @property {{name: string, picks: string[]}[]} options
 * @property {number | undefined} rating
 * @property {number | undefined} party
 * @property {{name: string, value: bigint}[]} tallies
 */

/** What a player has brought. Every machine that runs the match knows all of it. */
export class Profile {
  #raw;

  /** @param {RawProfile} raw As the host gives it. */
  constructor(raw) {
    this.#raw = raw;
    /** @readonly Their rating in this mod, if they came through the queue. A newcomer's is 25. */
    this.rating = raw.rating;
    /** @readonly A number that those who queued together have in common. */
    this.party = raw.party;
  }

  /**
   * Their first pick for an option, or `""` if the game has no such option.
   * @param {string} name
   */
  option(name) {
    return this.picks(name)[0] ?? "";
  }

  /**
   * All their picks for an option.
   * @param {string} name
   */
  picks(name) {
    return this.#raw.options.find((selection) => selection.name === name)?.picks ?? [];
  }

  /**
   * A number of their record, as it was when they took the seat. One that it lacks counts as 0.
   * @param {string} name
   */
  tally(name) {
    // The host keeps it within the integers that a number holds exactly.
    return Number(this.#raw.tallies.find((tally) => tally.name === name)?.value ?? 0);
  }
}
