// The text messages between the page and its server. `host/src/server/protocol` is the other side.

/** @import { Action, Motion, Order, Playback, Setup, Status } from "./play/protocol.js" */
/** @import { LobbyReply, LobbyRequest } from "./lobby/protocol.js" */

/** @typedef {{ type: "referred", url: string, ticket: string, stay: string }} Referred */

/**
 * @typedef {LobbyReply | Setup | Status | Playback | Referred
 *   | { type: "seated", token: string, play: string, watch: string }
 *   | { type: "watching", name: string, watch: string }
 *   | { type: "peer", text: string, done: number | null }
 *   | { type: "ended", reason: string }
 *   | { type: "requeued", reason: string }
 *   | { type: "pong", at: number }} Reply
 */

/**
 * @typedef {LobbyRequest
 *   | { type: "input", held: Action[], presses: Action[], seen: number }
 *   | ({ type: "replay", number: number } & Order)
 *   | { type: "motion", motion: Motion }
 *   | { type: "ack" }
 *   | { type: "ping", at: number }} Request
 */

export {};
