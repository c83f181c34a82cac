// Private state that outlives a live swap.

import { Vec2 } from "./vec2.js";

/** @type {Map<string, {state: Record<string, unknown>, key: string, shape: string}>} */
const kept = new Map();

/**
 * @param {string} name
 * @param {Record<string, unknown>} state
 */
export function keep(name, state) {
  if (Object.getPrototypeOf(state) !== Object.prototype) throw new TypeError(`\`${name}\` must be a plain object`);
  for (const [key, value] of Object.entries(state)) {
    kept.set(`${name}.${key}`, { state, key, shape: `json ${value?.constructor?.name ?? "any"}` });
  }
}

/** @type {(key: string, value: any) => unknown} Tags what JSON would lose. */
function pack(_, value) {
  if (value instanceof Map || value instanceof Set) return { $: value.constructor.name, of: [...value] };
  if (value instanceof Vec2) return { $: "Vec2", of: [value.x, value.y] };
  if (typeof value === "bigint") return { $: "BigInt", of: String(value) };
  return typeof value === "number" && !Number.isFinite(value) ? { $: "Number", of: String(value) } : value;
}

/** @type {Map<unknown, (of: any) => unknown>} */
const UNPACK = new Map(
  Object.entries({
    Map: (/** @type {any} */ entries) => new Map(entries),
    Set: (/** @type {any} */ items) => new Set(items),
    Vec2: (/** @type {any} */ [x, y]) => new Vec2(x, y),
    BigInt,
    Number,
  }),
);

/** @type {(key: string, value: any) => unknown} */
const unpack = (_, value) => UNPACK.get(value?.$)?.(value.of) ?? value;

export const handover = {
  save: () =>
    Array.from(kept, ([name, { state, key, shape }]) => ({
      name,
      shape,
      data: new TextEncoder().encode(JSON.stringify(state[key] ?? null, pack)),
    })),
  load: (/** @type {{name: string, data: Uint8Array}[]} */ items) => {
    for (const { name, data } of items) {
      const place = kept.get(name);
      if (place) place.state[place.key] = JSON.parse(new TextDecoder().decode(data), unpack);
    }
  },
};
