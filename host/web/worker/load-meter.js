// Finds out whether this device keeps up with its match.

const PERIOD_MS = 1000;
const MOST_BUSY_SHARE = 0.8;
/** Compiling or catching up may fill a period or two. */
const MOST_BUSY_PERIODS = 3;
/** A spell of work that is longer than this shows as a stutter. */
const LONG_SPELL_MS = 50;
const MOST_GROWING_SPELLS = 3;

export class LoadMeter {
  #periodBegan;
  #busyMs = 0;
  #busyPeriods = 0;
  #lastSpellMs = 0;
  #growingSpells = 0;

  /** @param {number} now */
  constructor(now) {
    this.#periodBegan = now;
  }

  get isOverloaded() {
    return this.#busyPeriods >= MOST_BUSY_PERIODS || this.#growingSpells >= MOST_GROWING_SPELLS;
  }

  /**
   * Counts a spell of work.
   * @param {number} began
   * @param {number} ended
   */
  add(began, ended) {
    const spellMs = ended - began;
    // Each spell runs the frames that fell due during the last. If they grow, it will never catch up.
    const isGrowing = spellMs > Math.max(LONG_SPELL_MS, this.#lastSpellMs);
    this.#growingSpells = isGrowing ? this.#growingSpells + 1 : 0;
    this.#lastSpellMs = spellMs;

    this.#busyMs += spellMs;
    const elapsed = ended - this.#periodBegan;
    if (elapsed < PERIOD_MS) return;
    this.#busyPeriods = this.#busyMs > elapsed * MOST_BUSY_SHARE ? this.#busyPeriods + 1 : 0;
    this.#periodBegan = ended;
    this.#busyMs = 0;
  }
}
