const { fround } = Math;

/**
 * A point or a direction in map units; y grows downwards. It computes in 32-bit floats, as components store them, and
 * so gives the same bits as the vectors of the other languages.
 */
export class Vec2 {
  /** @readonly The point 0, 0. */
  static ZERO = /** @type {Vec2} */ (Object.freeze(new Vec2(0, 0)));

  /**
   * @param {number} x
   * @param {number} y
   */
  constructor(x, y) {
    /** @readonly How far to the right. */
    this.x = fround(x);
    /** @readonly How far down. */
    this.y = fround(y);
  }

  /**
   * The unit vector at an angle.
   * @param {number} radians Clockwise from the right.
   */
  static fromAngle(radians) {
    return new Vec2(Math.cos(radians), Math.sin(radians));
  }

  /**
   * The sum.
   * @param {Vec2} other
   */
  plus(other) {
    return new Vec2(this.x + other.x, this.y + other.y);
  }

  /**
   * The way from another point to this one.
   * @param {Vec2} other
   */
  minus(other) {
    return new Vec2(this.x - other.x, this.y - other.y);
  }

  /**
   * The same direction, so many times as long.
   * @param {number} factor
   */
  times(factor) {
    return new Vec2(this.x * fround(factor), this.y * fround(factor));
  }

  /**
   * The dot product.
   * @param {Vec2} other
   */
  dot(other) {
    return fround(fround(this.x * other.x) + fround(this.y * other.y));
  }

  /**
   * Whether both are the same point.
   * @param {Vec2} other
   */
  equals(other) {
    return this.x === other.x && this.y === other.y;
  }

  /** Its distance from 0, 0. */
  length() {
    return fround(Math.sqrt(this.dot(this)));
  }

  /**
   * Its distance from another point.
   * @param {Vec2} other
   */
  distance(other) {
    return this.minus(other).length();
  }

  /** Radians, clockwise from the right. */
  toAngle() {
    return Math.atan2(this.y, this.x);
  }

  /** The same direction with length 1, or zero if it has none. */
  normalizeOrZero() {
    const factor = fround(1 / this.length());
    return Number.isFinite(factor) && factor > 0 ? this.times(factor) : new Vec2(0, 0);
  }

  /**
   * The same direction, no longer than this.
   * @param {number} most
   */
  clampLengthMax(most) {
    if (!(this.dot(this) > fround(fround(most) ** 2))) return this;
    const length = this.length();
    return new Vec2(this.x / length, this.y / length).times(most);
  }

  /** As `(x, y)`. */
  toString() {
    return `(${this.x}, ${this.y})`;
  }
}

/**
 * Makes a {@link Vec2}.
 * @param {number} x
 * @param {number} y
 */
export const vec2 = (x, y) => new Vec2(x, y);
