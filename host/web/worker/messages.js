// What passes between the page and its worker.

/** @import { DatagramOffer } from "../protocol.js" */

/** @typedef {{ type: "packet", isDatagram: boolean, bytes: Uint8Array }} Packet */

/**
 * The first order says what the worker is to run. Addresses are whole URLs.
 * @typedef {(
 *   | { type: "peer", seat: number | null, files: string[], datagrams: DatagramOffer | null }
 *   | { type: "replay", url: string }
 *   | { type: "solo", launch: Uint8Array, urls: string[], people: number }
 * )} Start
 */

/** @typedef {Start | Packet | { type: "request", json: string } | { type: "pause", isPaused: boolean }} Order */

/**
 * @typedef {(
 *   | Packet
 *   | { type: "loaded" }
 *   | { type: "reply", json: string }
 *   | { type: "view", bytes: Uint8Array }
 *   | { type: "asset", hash: string, bytes: Uint8Array<ArrayBuffer> }
 *   | { type: "heartbeat", usesWebTransport: boolean }
 *   | { type: "stopped", reason: string }
 * )} News
 */

export {};
