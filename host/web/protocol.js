// The text messages between the page and its server. `host/src/server/protocol` is the other side.

/** @import { Action, Motion, Order, Pair, Playback, Setup, Status, Terrain } from "./play/protocol.js" */

/** @typedef {{ name: string, about: string, operand: "none" | "number" | "map-name" | "mod-name" }} Attribute */
/** @typedef {{ name: string, title: string, about: string, modes: string[], players: Pair, map: Terrain | null }} Card */
/** @typedef {{ name: string, variant: string, title: string, map: string, seats: number, people: string[] }} Listing */
/** @typedef {{ attribute: string, weight: number, comparison?: string, number?: number, name?: string }} Wish */

/**
 * What is on offer.
 * @typedef {{ type: "lobby", variants: Card[], attributes: Attribute[], maps: string[], mods: string[] }} Offer
 */

/**
 * @typedef {Offer | Setup | Status | Playback
 *   | { type: "queued", full: boolean }
 *   | { type: "left" }
 *   | { type: "matches", matches: Listing[] }
 *   | { type: "seated", token: string, play: string, watch: string }
 *   | { type: "watching", name: string, watch: string }
 *   | { type: "peer", text: string, done: number | null }
 *   | { type: "refused", reason: string }
 *   | { type: "ended", reason: string }
 *   | { type: "pong", at: number }} Reply
 */

/**
 * @typedef {{ type: "play", name: string, variant: string | null, wishes: Wish[], waitForPerson: boolean }
 *   | { type: "resume", token: string }
 *   | { type: "watch", name: string }
 *   | { type: "leave" }
 *   | { type: "input", held: Action[], presses: Action[], seen: number }
 *   | ({ type: "replay", number: number } & Order)
 *   | { type: "motion", motion: Motion }
 *   | { type: "ack" }
 *   | { type: "ping", at: number }} Request
 */

export {};
