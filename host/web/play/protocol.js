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
 * How a match ended.
 * @typedef {object} MatchResult
 * @property {number[]} ranks by team, 0 for the winners; empty if nobody has won
 * @property {number[]} forfeits the seats whose players quit or stayed away
 * @property {number[]} excused the seats whose players the server cut off, and who are not rated
 * @property {string | null} unrated why no rating changes
 */

/** @typedef {MatchResult & { launch: string, title: string, seat: number | null, players: Player[] }} ResultCard */
/** @typedef {{ mean: number, deviation: number }} Rating */
/** @typedef {{ launch: string, mod: string, before: Rating, after: Rating }} RatingChange */

/**
 * What changes now and then. It has the keys of a result once the match is decided.
 * @typedef {Progress & Partial<MatchResult>} Status
 */

/**
 * @typedef {object} Progress
 * @property {"status"} type
 * @property {Player[]} players
 * @property {boolean} isOver whether the game itself has ended, which a forfeit does not wait for
 * @property {string[]} faults
 * @property {string | null} notice why the match stands still
 * @property {[string, string][]} figures
 * @property {Council} council
 * @property {Line[]} lines those that are new to this page
 */

/** @typedef {{ kind: "chat" | "announcement" | "problem" | "news" | "return", name: string | null, text: string }} Line */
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
 * @property {boolean} rated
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
