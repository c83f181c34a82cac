import { call, host } from "./host.js";
import { Vec2 } from "./vec2.js";

const { fround } = Math;

/** Random numbers that follow from the match's seed. Every language's SDK draws the same ones. */
export const random = {
  /** 32 random bits. */
  bits() {
    // SplitMix64.
    const before = call.random ?? (call.inFrame ? host.context.seed() : 0n);
    const state = (call.random = BigInt.asUintN(64, before + 0x9e3779b97f4a7c15n));
    const mixed = BigInt.asUintN(64, (state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    return Number(BigInt.asUintN(64, (mixed ^ (mixed >> 27n)) * 0x94d049bb133111ebn) >> 32n);
  },

  /**
   * A whole number from 0 to `count - 1`.
   * @param {number} count
   */
  below(count) {
    return Number((BigInt(random.bits()) * BigInt(count)) >> 32n);
  },

  /**
   * A number from `low` up to `high`.
   * @param {number} low
   * @param {number} high
   */
  between(low, high) {
    return fround(fround(low) + fround(fround(fround(high) - fround(low)) * ((random.bits() >>> 8) / 2 ** 24)));
  },

  /**
   * True with this probability, from 0 to 1.
   * @param {number} probability
   */
  chance(probability) {
    return random.between(0, 1) < fround(probability);
  },

  /** A unit vector. */
  direction() {
    return Vec2.fromAngle(random.between(0, 2 * Math.PI));
  },

  /**
   * One of the items, unless there are none.
   * @template T
   * @param {readonly T[]} items
   * @returns {T | undefined}
   */
  pick(items) {
    return items[random.below(items.length)];
  },
};
