// Write Retick game rules in JavaScript or TypeScript. A script is ordinary code with ordinary state: the host
// snapshots the interpreter's memory, so variables, closures and suspended async functions all roll back by themselves.
//
// `src/main.js` or `.ts` exports `rules` for an ability script, `rules` and `game` for a variant script, or
// `attributes` for a scoring script. Durations are in milliseconds of match time.
//
// Import this file, as "retick" or by its path, and `testing.js` in tests. The others, and members whose names begin
// with `_`, are the SDK's own.

export { Caster } from "./caster.js";
export * from "./common.js";
export { Component, Effect, Event, field } from "./data.js";
export { log } from "./host.js";
export * as physics from "./physics.js";
export { random } from "./random.js";
export { Rules } from "./rules.js";
export { Attribute, holds } from "./scoring.js";
export { Control, Parameter } from "./settings.js";
export { Vec2, vec2 } from "./vec2.js";
export * as view from "./view.js";
export { World } from "./world.js";

/** @typedef {import("./game.js").Entrant} Entrant */
/** @typedef {import("./game.js").Game} Game */
/** @typedef {import("./game.js").PlayerOption} PlayerOption */
/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {import("./rules.js").Access} Access */
/** @typedef {import("./scoring.js").Candidate} Candidate */
/** @typedef {import("./scoring.js").Comparison} Comparison */
/** @typedef {import("./world.js").ControlState} ControlState */
/** @typedef {import("./world.js").GameMap} GameMap */
/** @typedef {import("./world.js").Hit} Hit */
/** @typedef {import("./world.js").Marker} Marker */
/** @typedef {import("./world.js").Neighbour} Neighbour */
/** @typedef {import("./world.js").Player} Player */
/** @typedef {import("./world.js").Rect} Rect */
/**
 * The row of a component, effect or event, as in `Row<typeof Hurt>`.
 * @template S
 * @typedef {S extends import("./data.js").Schema<infer T extends object> ? T : never} Row
 */
/**
 * @template {readonly import("./data.js").Component<any>[]} Q
 * @typedef {import("./rules.js").Query<Q>} Query
 */
