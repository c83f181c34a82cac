/* tslint:disable */
/* eslint-disable */

/**
 * Files that a session starts with.
 */
export class Files {
    free(): void;
    [Symbol.dispose](): void;
    /**
     * A file is known by its hash, so a damaged one is simply never asked for.
     */
    add(bytes: Uint8Array | number[]): void;
    constructor();
}

/**
 * The last frames of a recording, to be run again and again.
 */
export class RollbackBench {
    free(): void;
    [Symbol.dispose](): void;
    constructor(recording: Uint8Array | number[], frames: number);
    /**
     * Rolls back and runs the frames so many times, and returns the checksum after them.
     */
    run(times: number): string;
}

/**
 * Times are in milliseconds, from any fixed moment. After anything has been passed to it, and when
 * it has asked to be, call [`update`](Self::update). An error is final.
 */
export class Session {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    /**
     * Takes a datagram from the server.
     */
    datagram(now: number, bytes: Uint8Array | number[]): void;
    /**
     * Takes a reliable message from the server.
     */
    message(now: number, bytes: Uint8Array | number[]): void;
    /**
     * Follows a server's match, for a page that has this seat or watches.
     */
    static peer(page: any, seat: number | null | undefined, cached: Files, now: number): Session;
    /**
     * Plays a recording.
     */
    static replay(page: any, recording: Uint8Array | number[]): Session;
    /**
     * Takes a request of the page, as JSON.
     */
    request(now: number, json: string): void;
    /**
     * Plays a launch file with people in so many seats, and the computer in the rest. The page is
     * shown what the first seat sees.
     */
    static solo(page: any, launch: Uint8Array | number[], files: Files, people: number, seed: number): Session;
    /**
     * Does what is due, and returns when to call it again if nothing arrives first.
     */
    update(now: number): number | undefined;
}

/**
 * The support module imports this.
 */
export function answer_import(index: number): boolean;

/**
 * The support module imports this and the next, as WebAssembly has no fused multiply-add.
 */
export function fused32(a: number, b: number, c: number): number;

export function fused64(a: number, b: number, c: number): number;

/**
 * Without this, a panic would show only as `unreachable`.
 */
export function log_panics(): void;

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly __wbg_files_free: (a: number, b: number) => void;
    readonly __wbg_rollbackbench_free: (a: number, b: number) => void;
    readonly __wbg_session_free: (a: number, b: number) => void;
    readonly answer_import: (a: number) => number;
    readonly files_add: (a: number, b: number, c: number) => void;
    readonly files_new: () => number;
    readonly fused32: (a: number, b: number, c: number) => number;
    readonly fused64: (a: number, b: number, c: number) => number;
    readonly log_panics: () => void;
    readonly rollbackbench_new: (a: number, b: number, c: number) => [number, number, number];
    readonly rollbackbench_run: (a: number, b: number) => [number, number, number, number];
    readonly session_datagram: (a: number, b: number, c: number, d: number) => void;
    readonly session_message: (a: number, b: number, c: number, d: number) => void;
    readonly session_peer: (a: any, b: number, c: number, d: number) => number;
    readonly session_replay: (a: any, b: number, c: number) => [number, number, number];
    readonly session_request: (a: number, b: number, c: number, d: number) => [number, number];
    readonly session_solo: (a: any, b: number, c: number, d: number, e: number, f: number) => [number, number, number];
    readonly session_update: (a: number, b: number) => [number, number, number, number];
    readonly __wbindgen_malloc: (a: number, b: number) => number;
    readonly __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
    readonly __wbindgen_free: (a: number, b: number, c: number) => void;
    readonly __wbindgen_exn_store: (a: number) => void;
    readonly __externref_table_alloc: () => number;
    readonly __wbindgen_externrefs: WebAssembly.Table;
    readonly __externref_table_dealloc: (a: number) => void;
    readonly __wbindgen_start: () => void;
}

export type SyncInitInput = BufferSource | WebAssembly.Module;

/**
 * Instantiates the given `module`, which can either be bytes or
 * a precompiled `WebAssembly.Module`.
 *
 * @param {{ module: SyncInitInput }} module - Passing `SyncInitInput` directly is deprecated.
 *
 * @returns {InitOutput}
 */
export function initSync(module: { module: SyncInitInput } | SyncInitInput): InitOutput;

/**
 * If `module_or_path` is {RequestInfo} or {URL}, makes a request and
 * for everything else, calls `WebAssembly.instantiate` directly.
 *
 * @param {{ module_or_path: InitInput | Promise<InitInput> }} module_or_path - Passing `InitInput` directly is deprecated.
 *
 * @returns {Promise<InitOutput>}
 */
export default function __wbg_init (module_or_path: { module_or_path: InitInput | Promise<InitInput> } | InitInput | Promise<InitInput>): Promise<InitOutput>;
