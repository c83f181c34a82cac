// The client's own types for messages. Those that the server defines are in `protocol.d.ts`, which is generated.

/** @import { Reply, Request, ResultCard } from "../protocol.js" */

/** @typedef {[number, number]} Pair */

/** @typedef {(request: Request) => void} Send */

/**
 * What a match on screen talks to: the server, or a worker in its place.
 * @typedef {object} MatchLink
 * @property {(request: Request & { seat?: number }) => boolean} send says whether it did
 * @property {number} roundTrip
 * @property {number} bytesReceived
 */

/**
 * Where a match's pictures come from.
 * @typedef {(
 *   | { runsOn: "server", reason: string }
 *   | { runsOn: "device", usesWebTransport: boolean, figures: [string, string][], notice: string | null }
 * )} Source
 */

/**
 * What shows a match.
 * @typedef {object} Screen
 * @property {(bytes: Uint8Array) => void} view
 * @property {(isPrompt: boolean) => void} changeSource as in `MatchReader`
 * @property {(source: Source) => void} explain
 */

/**
 * The reply that has this `type`.
 * @template {Reply["type"]} Type
 * @typedef {Extract<Reply, { type: Type }>} ReplyOf
 */

/**
 * A result as the page shows it. The page makes one for a watcher too, who has no seat.
 * @typedef {Omit<ResultCard, "seat"> & { seat: number | null }} ShownResult
 */

export {};
