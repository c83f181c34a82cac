// The messages that are about the lobby. `host/src/server/protocol/lobby.rs` is the other side.

/** @import { Pair, RatingChange, ResultCard, Terrain } from "../play/protocol.js" */

/** @typedef {{ name: string, about: string, operand: "none" | "number" | "map-name" | "mod-name" }} Attribute */
/** @typedef {{ variant: string, modName: string, mode: string, teams: number[], map: string }} Game */
/** @typedef {{ name: string, variant: string, title: string, map: string, seats: number, people: string[] }} Listing */
/** @typedef {{ id: number, name: string }} Named */
/** @typedef {Named & { doing: "waiting" | "idle" | "starting" | "playing" | "watching" | "away" }} Presence */
/** @typedef {{ code: string, private: boolean, leader: number | null, members: Presence[], absent: Pair[] }} Party */

/**
 * @typedef {object} Card
 * @property {string} name
 * @property {number} number what `!play` calls it
 * @property {string} title
 * @property {string} about
 * @property {string[]} modes
 * @property {Pair} players the fewest and the most
 * @property {boolean} ranked
 * @property {Terrain | null} map
 */

/**
 * @typedef {object} Wish
 * @property {string} attribute
 * @property {number} weight
 * @property {string | null} [comparison]
 * @property {number | null} [number]
 * @property {string | null} [name]
 * @property {string | null} [need] `required` or `forbidden`
 */

/**
 * @typedef {object} Ticket
 * @property {string[]} variants
 * @property {string[]} sizes
 * @property {Record<string, boolean>} extras
 * @property {Wish[]} wishes
 * @property {number | null} deadline in seconds
 * @property {boolean} fill
 * @property {boolean} never_alone
 * @property {string | null} room
 */

/**
 * @typedef {object} Offer
 * @property {"lobby"} type
 * @property {Card[]} variants
 * @property {Attribute[]} attributes
 * @property {string[]} maps
 * @property {string[]} mods
 * @property {string[]} sizes
 * @property {string[]} extras
 */

/**
 * @typedef {object} Room
 * @property {string} id
 * @property {string} variant
 * @property {Game | null} game a standing room has none
 * @property {string[]} guests
 * @property {string[]} joined
 * @property {number | null} startsIn
 */

/**
 * @typedef {object} Standing
 * @property {"standing"} type
 * @property {number} waited
 * @property {number} deadline
 * @property {number | null} maxPoints
 * @property {number} threshold
 * @property {string} reason
 * @property {string[]} notes
 * @property {{ game: Game, points: number, unmet: string[] } | null} nearest
 * @property {Pair[]} affinities a player, and from -1 to 1
 */

/**
 * @typedef {object} Line
 * @property {"chat"} type
 * @property {number} number
 * @property {number | null} from
 * @property {string} name
 * @property {string} text
 * @property {string | null} room
 * @property {boolean} party
 */

/** @typedef {{ type: "hall", people: Presence[], present: number, rooms: Room[] }} Hall */
/** @typedef {{ type: "you", id: number, slot: number, name: string, ticket: Ticket, queued: boolean }} You */

/**
 * @typedef {Offer | Hall | Standing | Line | You
 *   | { type: "matches", matches: Listing[] }
 *   | { type: "ignored", players: Named[] }
 *   | { type: "dismissed", cause: "replaced" | "uninvited" | "kicked" | "banned" | "failed", reason: string }
 *   | { type: "queued", full: boolean }
 *   | { type: "refused", reason: string }
 *   | { type: "left" }
 *   | { type: "note", text: string }
 *   | { type: "party", party: Party | null }
 *   | { type: "ready-check", game: Game, seconds: number }
 *   | { type: "found", game: Game, assets: string[] }
 *   | ({ type: "rated" } & RatingChange)
 *   | ({ type: "result" } & ResultCard)
 *   | { type: "relayed", url: string }
 *   | { type: "moved", port: number }} LobbyReply
 */

/**
 * @typedef {{ type: "hello", key: string, slot: number | null, invite: string | null, fetches: boolean }
 *   | ({ type: "play" | "prefer", name: string } & Ticket)
 *   | { type: "ready", ready: boolean }
 *   | { type: "fetched" }
 *   | { type: "party", action: "create", private: boolean }
 *   | { type: "party", action: "join", code: string }
 *   | { type: "party", action: "remove", player: number }
 *   | { type: "party", action: "leave" }
 *   | { type: "say", text: string, party: boolean }
 *   | { type: "ignore", player: number, ignored: boolean }
 *   | { type: "resume", token: string }
 *   | { type: "watch", name: string }
 *   | { type: "unwatch" }
 *   | { type: "leave" }} LobbyRequest
 */

/** @typedef {(request: LobbyRequest) => void} Send */

export {};
