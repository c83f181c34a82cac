// Write Retick game rules in JavaScript. A script is ordinary code with ordinary state: the host snapshots the engine's
// memory, so variables, closures and suspended async functions all roll back, save and replay by themselves.
//
// `src/main.js` exports `rules` for an ability script, `rules` and `game` for a variant script, or `attributes` for a
// scoring script. Durations are in milliseconds of match time.

export { Caster } from "./caster.js";
export * from "./common.js";
export { Component, Effect, Event, FieldType, field } from "./data.js";
export { log } from "./host.js";
export { random } from "./random.js";
export { Rules } from "./rules.js";
export { Attribute, holds } from "./scoring.js";
export { Control, Parameter } from "./settings.js";
export { Vec2, vec2 } from "./vec2.js";
export * as view from "./view.js";
export { World } from "./world.js";

/** @typedef {import("./game.js").Game} Game */
/** @typedef {import("./scoring.js").Candidate} Candidate */
/**
 * @template {readonly import("./data.js").Component<any>[]} Q
 * @typedef {import("./rules.js").Rows<Q>} Rows
 */
