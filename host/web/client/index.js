// The npm package `retick`. Nothing in this folder or in `../worker` touches the DOM, and the package is made of both.

export { Client } from "./client.js";
export { Column } from "./column.js";
export { Controls } from "./controls.js";
export { createKey } from "./key.js";
export { Picture } from "./picture.js";

/** @typedef {import("./picture.js").AnyGame} AnyGame */
/** @typedef {import("./changes.js").Changes} Changes */
/** @typedef {import("./client.js").ClientOptions} ClientOptions */
/** @typedef {import("./controls.js").Point} Point */
/** @typedef {import("./types.js").Source} Source */
/** @typedef {import("./client.js").Stage} Stage */
/** @typedef {import("./client.js").Ticket} Ticket */

/**
 * @template {AnyGame} [Game=AnyGame]
 * @typedef {import("./picture.js").GameEvent<Game>} GameEvent
 */
