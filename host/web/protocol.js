// The text messages between the page and its server. `host/src/server/protocol.rs` is the other side.

/** @typedef {[number, number]} Pair */
/** @typedef {{ title: string, size: Pair, walls: [number, number, number, number][] }} Terrain */
/** @typedef {{ name: string, kind: "int" | "uint" | "float" | "flag" | "entity" | "text", words: number }} Field */
/** @typedef {{ name: string, fields: Field[] }} Schema */
/** @typedef {{ name: string, kind: "hold" | "stick" | "pointer" | "press" | "drag", label: string, keys: string[] }} Control */
/** @typedef {{ name: string, team: number, computer: boolean, left: "quit" | "lost" | null }} Player */
/** @typedef {{ name: string, about: string, operand: "none" | "number" | "map-name" | "mod-name" }} Attribute */
/** @typedef {{ name: string, title: string, about: string, modes: string[], players: Pair, map: Terrain | null }} Card */
/** @typedef {{ name: string, variant: string, title: string, map: string, seats: number, people: string[] }} Listing */
/** @typedef {{ attribute: string, weight: number, comparison?: string, number?: number, name?: string }} Wish */
/** @typedef {{ control: number, at: Pair, origin?: Pair }} Action */

/**
 * What is on offer.
 * @typedef {{ type: "lobby", variants: Card[], attributes: Attribute[], maps: string[], mods: string[] }} Offer
 */

/**
 * What stays the same throughout a match. Views follow as binary messages. A watcher has no seat.
 * @typedef {object} Setup
 * @property {"match"} type
 * @property {number | null} seat
 * @property {string} title
 * @property {number} frameMs
 * @property {string} launch a hash, by which the match's recording is found
 * @property {Terrain} map
 * @property {Control[]} controls
 * @property {Schema[]} components
 * @property {Schema[]} events
 * @property {{ name: string, url: string, type: string }[]} assets
 */

/**
 * What changes now and then. `ranks` has an item for each team once the match is decided.
 * @typedef {object} Status
 * @property {"status"} type
 * @property {Player[]} players
 * @property {number[] | null} ranks
 * @property {string[]} faults
 * @property {string | null} notice why the match stands still
 * @property {[string, string][]} figures
 */

/**
 * How the playing of a recording stands, after the order with this number. Each seek ends with a new set-up.
 * @typedef {object} Playback
 * @property {"playback"} type
 * @property {number} order
 * @property {boolean} playing
 * @property {number} speed
 * @property {number | null} seeking the frame that an unfinished seek is going to
 * @property {number} frame
 * @property {string} checksum
 * @property {number} end
 * @property {string | null} flaw why the recording ends before its match did
 */

/** @typedef {{ playing?: boolean, speed?: number, seek?: number }} Order */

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
 *   | { type: "ack" }
 *   | { type: "ping", at: number }} Request
 */

export {};
