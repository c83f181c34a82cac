// The parts of the messages that are about a running match. `host/src/server/protocol/play.rs` is the other side.

/** @typedef {[number, number]} Pair */
/** @typedef {{ title: string, size: Pair, walls: [number, number, number, number][] }} Terrain */
/** @typedef {{ name: string, kind: "int" | "uint" | "float" | "flag" | "entity" | "text", words: number }} Field */
/** @typedef {{ name: string, fields: Field[] }} Schema */
/** @typedef {{ name: string, kind: "hold" | "stick" | "pointer" | "press" | "drag", label: string, keys: string[] }} Control */
/** @typedef {{ name: string, team: number, computer: boolean, left: "quit" | "lost" | null }} Player */
/** @typedef {{ control: number, at: Pair, origin?: Pair }} Action */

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
 * @property {Council} council
 * @property {Line[]} lines those that are new to this page
 */

/** @typedef {{ kind: "chat" | "announcement" | "problem" | "news", name: string | null, text: string }} Line */
/** @typedef {{ number: number, tick: number, timed: boolean }} SaveSlot */
/** @typedef {{ seat: number, name: string, standing: "ok" | "desynced" | "quit" }} Attendee */
/** @typedef {{ desync: number, players: Attendee[], quitIn: number }} Halt */

/**
 * Who decides, and what. The three flags are about the master's buttons. Times are in seconds.
 * @typedef {object} Council
 * @property {number | null} master
 * @property {boolean} maySave
 * @property {boolean} mayLoad
 * @property {boolean} mayContinue
 * @property {SaveSlot[]} saves
 * @property {Halt | null} halt
 * @property {{ save: number, seconds: number } | null} countdown
 * @property {boolean} relayed whether this game has split from the server's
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
 * @property {boolean} stuck whether it has stopped because the next frame is out of sync
 */

/** @typedef {{ playing?: boolean, speed?: number, seek?: number, carryOn?: boolean }} Order */

/** @typedef {{ type: "say", text: string } | { type: "save" | "continue" } | { type: "load", save: number }} Motion */

export {};
