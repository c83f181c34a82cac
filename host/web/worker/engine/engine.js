/* @ts-self-types="./engine.d.ts" */
import { Program, Support, Guest } from '../runtime.js';


/**
 * Files that a session starts with.
 */
export class Files {
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        FilesFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_files_free(ptr, 0);
    }
    /**
     * A file is known by its hash, so a damaged one is simply never asked for.
     * @param {Uint8Array | number[]} bytes
     */
    add(bytes) {
        const ptr0 = passArray8ToWasm0(bytes, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        wasm.files_add(this.__wbg_ptr, ptr0, len0);
    }
    constructor() {
        const ret = wasm.files_new();
        this.__wbg_ptr = ret;
        FilesFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
}
if (Symbol.dispose) Files.prototype[Symbol.dispose] = Files.prototype.free;

/**
 * The last frames of a recording, to be run again and again.
 */
export class RollbackBench {
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        RollbackBenchFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_rollbackbench_free(ptr, 0);
    }
    /**
     * @param {Uint8Array | number[]} recording
     * @param {number} frames
     */
    constructor(recording, frames) {
        const val2 = +frames;
        const ptr0 = passArray8ToWasm0(recording, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.rollbackbench_new(ptr0, len0, val2);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        this.__wbg_ptr = ret[0];
        RollbackBenchFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
    /**
     * Rolls back and runs the frames so many times, and returns the checksum after them.
     * @param {number} times
     * @returns {string}
     */
    run(times) {
        let deferred2_0;
        let deferred2_1;
        try {
            const ret = wasm.rollbackbench_run(this.__wbg_ptr, times);
            var ptr1 = ret[0];
            var len1 = ret[1];
            if (ret[3]) {
                ptr1 = 0; len1 = 0;
                throw takeFromExternrefTable0(ret[2]);
            }
            deferred2_0 = ptr1;
            deferred2_1 = len1;
            return getStringFromWasm0(ptr1, len1);
        } finally {
            wasm.__wbindgen_free(deferred2_0, deferred2_1, 1);
        }
    }
}
if (Symbol.dispose) RollbackBench.prototype[Symbol.dispose] = RollbackBench.prototype.free;

/**
 * Times are in milliseconds, from any fixed moment. After anything has been passed to it, and when
 * it has asked to be, call [`update`](Self::update). An error is final.
 */
export class Session {
    static __wrap(ptr) {
        const obj = Object.create(Session.prototype);
        obj.__wbg_ptr = ptr;
        SessionFinalization.register(obj, obj.__wbg_ptr, obj);
        return obj;
    }
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        SessionFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_session_free(ptr, 0);
    }
    /**
     * Takes a datagram from the server.
     * @param {number} now
     * @param {Uint8Array | number[]} bytes
     */
    datagram(now, bytes) {
        const val2 = +now;
        const ptr0 = passArray8ToWasm0(bytes, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        wasm.session_datagram(this.__wbg_ptr, val2, ptr0, len0);
    }
    /**
     * Takes a reliable message from the server.
     * @param {number} now
     * @param {Uint8Array | number[]} bytes
     */
    message(now, bytes) {
        const val2 = +now;
        const ptr0 = passArray8ToWasm0(bytes, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        wasm.session_message(this.__wbg_ptr, val2, ptr0, len0);
    }
    /**
     * Follows a server's match, for a page that has this seat or watches.
     * @param {any} page
     * @param {number | null | undefined} seat
     * @param {Files} cached
     * @param {number} now
     * @returns {Session}
     */
    static peer(page, seat, cached, now) {
        const val2 = +(isLikeNone(seat) ? 0xFFFFFF : seat);
        const val3 = +now;
        _assertClass(cached, Files);
        var ptr0 = cached.__destroy_into_raw();
        const ret = wasm.session_peer(page, val2, ptr0, val3);
        return Session.__wrap(ret);
    }
    /**
     * Plays a recording.
     * @param {any} page
     * @param {Uint8Array | number[]} recording
     * @returns {Session}
     */
    static replay(page, recording) {
        const ptr0 = passArray8ToWasm0(recording, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.session_replay(page, ptr0, len0);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        return Session.__wrap(ret[0]);
    }
    /**
     * Takes a request of the page, as JSON.
     * @param {number} now
     * @param {string} json
     */
    request(now, json) {
        const val2 = +now;
        const ptr0 = passStringToWasm0(json, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.session_request(this.__wbg_ptr, val2, ptr0, len0);
        if (ret[1]) {
            throw takeFromExternrefTable0(ret[0]);
        }
    }
    /**
     * Plays a launch file with people in so many seats, and the computer in the rest. The page is
     * shown what the first seat sees.
     * @param {any} page
     * @param {Uint8Array | number[]} launch
     * @param {Files} files
     * @param {number} people
     * @param {number} seed
     * @returns {Session}
     */
    static solo(page, launch, files, people, seed) {
        const val3 = +people;
        const val4 = +seed;
        let ptr0, len0, ptr1;
        try {
            ptr0 = passArray8ToWasm0(launch, wasm.__wbindgen_malloc);
            len0 = WASM_VECTOR_LEN;
            _assertClass(files, Files);
            ptr1 = files.__destroy_into_raw();
        } catch (e) {
            if (ptr1) wasm.__wbg_files_free(ptr1, 1);
            if (ptr0) { wasm.__wbindgen_free(ptr0, len0 * 1, 1); }
            throw e;
        }
        const ret = wasm.session_solo(page, ptr0, len0, ptr1, val3, val4);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        return Session.__wrap(ret[0]);
    }
    /**
     * Does what is due, and returns when to call it again if nothing arrives first.
     * @param {number} now
     * @returns {number | undefined}
     */
    update(now) {
        const ret = wasm.session_update(this.__wbg_ptr, now);
        if (ret[3]) {
            throw takeFromExternrefTable0(ret[2]);
        }
        return ret[0] === 0 ? undefined : ret[1];
    }
}
if (Symbol.dispose) Session.prototype[Symbol.dispose] = Session.prototype.free;

/**
 * The support module imports this.
 * @param {number} index
 * @returns {boolean}
 */
export function answer_import(index) {
    const ret = wasm.answer_import(index);
    return ret !== 0;
}

/**
 * The support module imports this and the next, as WebAssembly has no fused multiply-add.
 * @param {number} a
 * @param {number} b
 * @param {number} c
 * @returns {number}
 */
export function fused32(a, b, c) {
    const ret = wasm.fused32(a, b, c);
    return ret;
}

/**
 * @param {number} a
 * @param {number} b
 * @param {number} c
 * @returns {number}
 */
export function fused64(a, b, c) {
    const ret = wasm.fused64(a, b, c);
    return ret;
}

/**
 * Without this, a panic would show only as `unreachable`.
 */
export function log_panics() {
    wasm.log_panics();
}
function __wbg_get_imports() {
    const import0 = {
        __proto__: null,
        __wbg_Error_208446807d0d1e30: function(arg0, arg1) {
            const ret = Error(getStringFromWasm0(arg0, arg1));
            return ret;
        },
        __wbg_String_4fb6c2e7190a2aa4: function(arg0, arg1) {
            const ret = String(arg1);
            const ptr1 = passStringToWasm0(ret, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            const len1 = WASM_VECTOR_LEN;
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 1, len1, true);
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 0, ptr1, true);
        },
        __wbg___wbindgen_exports_b4867f6a7e493960: function() {
            const ret = wasm;
            return ret;
        },
        __wbg___wbindgen_throw_4c88d8bf264fd984: function(arg0, arg1) {
            throw new Error(getStringFromWasm0(arg0, arg1));
        },
        __wbg_accessGlobal_5bd8e2835f656e53: function(arg0, arg1) {
            arg0.accessGlobal(arg1 >>> 0);
        },
        __wbg_addModule_2b4cb283fa436f1e: function() { return handleError(function (arg0, arg1, arg2) {
            arg0.addModule(getArrayU8FromWasm0(arg1, arg2));
        }, arguments); },
        __wbg_call_f98e2cd5a4b9f4dd: function() { return handleError(function (arg0, arg1) {
            arg0.call(arg1 >>> 0);
        }, arguments); },
        __wbg_datagram_55ccc414b6998942: function(arg0, arg1, arg2) {
            arg0.datagram(getArrayU8FromWasm0(arg1, arg2));
        },
        __wbg_error_70310d62190b89fc: function(arg0, arg1) {
            console.error(getStringFromWasm0(arg0, arg1));
        },
        __wbg_file_c484c39ebb054dea: function(arg0, arg1, arg2, arg3, arg4) {
            arg0.file(getStringFromWasm0(arg1, arg2), getArrayU8FromWasm0(arg3, arg4));
        },
        __wbg_grow_2579611d2ebfe0f4: function() { return handleError(function (arg0, arg1, arg2) {
            arg0.grow(arg1 >>> 0, arg2 >>> 0);
        }, arguments); },
        __wbg_mark_e3665a1f48f4835d: function(arg0, arg1, arg2, arg3) {
            arg0.mark(arg1 >>> 0, arg2 >>> 0, arg3 >>> 0);
        },
        __wbg_message_1e54af9f29537ab2: function(arg0, arg1, arg2) {
            arg0.message(getArrayU8FromWasm0(arg1, arg2));
        },
        __wbg_new_4ec53d505b095173: function() { return handleError(function (arg0, arg1, arg2, arg3, arg4, arg5, arg6) {
            const ret = new Program(arg0, getStringFromWasm0(arg1, arg2), getArrayU8FromWasm0(arg3, arg4), getArrayU8FromWasm0(arg5, arg6));
            return ret;
        }, arguments); },
        __wbg_new_d03d6cec708e25fb: function(arg0, arg1, arg2, arg3) {
            const ret = new Support(getArrayU8FromWasm0(arg0, arg1), arg2, arg3 >>> 0);
            return ret;
        },
        __wbg_new_ec1d45152b773424: function(arg0) {
            const ret = new Guest(arg0);
            return ret;
        },
        __wbg_read_43924f01e2515966: function(arg0, arg1, arg2, arg3, arg4) {
            arg0.read(arg1 >>> 0, arg2 >>> 0, arg3 >>> 0, arg4 >>> 0);
        },
        __wbg_reply_6f81ac780782ada4: function(arg0, arg1, arg2) {
            arg0.reply(getStringFromWasm0(arg1, arg2));
        },
        __wbg_size_32ce61e959b6b4e5: function(arg0, arg1) {
            const ret = arg0.size(arg1 >>> 0);
            return ret;
        },
        __wbg_start_44ff9bba4440401d: function() { return handleError(function (arg0) {
            arg0.start();
        }, arguments); },
        __wbg_view_f01b7fa9ba4b4878: function(arg0, arg1, arg2) {
            arg0.view(getArrayU8FromWasm0(arg1, arg2));
        },
        __wbg_write_e3e68600eeb5be6e: function(arg0, arg1, arg2, arg3, arg4) {
            arg0.write(arg1 >>> 0, arg2 >>> 0, arg3 >>> 0, arg4 >>> 0);
        },
        __wbindgen_init_externref_table: function() {
            const table = wasm.__wbindgen_externrefs;
            table.set(0, undefined);
            table.set(1024, undefined);
            table.set(1025, null);
            table.set(1026, true);
            table.set(1027, false);
        },
    };
    return {
        __proto__: null,
        "./engine_bg.js": import0,
    };
}

const FilesFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_files_free(ptr, 1));
const RollbackBenchFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_rollbackbench_free(ptr, 1));
const SessionFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_session_free(ptr, 1));

function addToExternrefTable0(obj) {
    const idx = wasm.__externref_table_alloc();
    wasm.__wbindgen_externrefs.set(idx, obj);
    return idx;
}

function _assertClass(instance, klass) {
    if (!(instance instanceof klass)) {
        throw new Error(`expected instance of ${klass.name}`);
    }
}

function getArrayU8FromWasm0(ptr, len) {
    ptr = ptr >>> 0;
    return getUint8ArrayMemory0().subarray(ptr / 1, ptr / 1 + len);
}

let cachedDataViewMemory0 = null;
function getDataViewMemory0() {
    if (cachedDataViewMemory0 === null || cachedDataViewMemory0.buffer.detached === true || (cachedDataViewMemory0.buffer.detached === undefined && cachedDataViewMemory0.buffer !== wasm.memory.buffer)) {
        cachedDataViewMemory0 = new DataView(wasm.memory.buffer);
    }
    return cachedDataViewMemory0;
}

function getStringFromWasm0(ptr, len) {
    ptr = ptr >>> 0;
    return decodeText(getUint8ArrayMemory0().subarray(ptr, ptr + len));
}

let cachedUint8ArrayMemory0 = null;
function getUint8ArrayMemory0() {
    if (cachedUint8ArrayMemory0 === null || cachedUint8ArrayMemory0.byteLength === 0) {
        cachedUint8ArrayMemory0 = new Uint8Array(wasm.memory.buffer);
    }
    return cachedUint8ArrayMemory0;
}

function handleError(f, args) {
    try {
        return f.apply(this, args);
    } catch (e) {
        const idx = addToExternrefTable0(e);
        wasm.__wbindgen_exn_store(idx);
    }
}

function isLikeNone(x) {
    return x === undefined || x === null;
}

function passArray8ToWasm0(arg, malloc) {
    const ptr = malloc(arg.length * 1, 1) >>> 0;
    getUint8ArrayMemory0().set(arg, ptr / 1);
    WASM_VECTOR_LEN = arg.length;
    return ptr;
}

function passStringToWasm0(arg, malloc, realloc) {
    if (realloc === undefined) {
        const buf = cachedTextEncoder.encode(arg);
        const ptr = malloc(buf.length, 1) >>> 0;
        getUint8ArrayMemory0().subarray(ptr, ptr + buf.length).set(buf);
        WASM_VECTOR_LEN = buf.length;
        return ptr;
    }

    let len = arg.length;
    let ptr = malloc(len, 1) >>> 0;

    const mem = getUint8ArrayMemory0();

    let offset = 0;

    for (; offset < len; offset++) {
        const code = arg.charCodeAt(offset);
        if (code > 0x7F) break;
        mem[ptr + offset] = code;
    }
    if (offset !== len) {
        if (offset !== 0) {
            arg = arg.slice(offset);
        }
        ptr = realloc(ptr, len, len = offset + arg.length * 3, 1) >>> 0;
        const view = getUint8ArrayMemory0().subarray(ptr + offset, ptr + len);
        const ret = cachedTextEncoder.encodeInto(arg, view);

        offset += ret.written;
        ptr = realloc(ptr, len, offset, 1) >>> 0;
    }

    WASM_VECTOR_LEN = offset;
    return ptr;
}

function takeFromExternrefTable0(idx) {
    const value = wasm.__wbindgen_externrefs.get(idx);
    wasm.__externref_table_dealloc(idx);
    return value;
}

let cachedTextDecoder = new TextDecoder('utf-8', { ignoreBOM: true });
cachedTextDecoder.decode();
const MAX_SAFARI_DECODE_BYTES = 2146435072;
let numBytesDecoded = 0;
function decodeText(bytes) {
    numBytesDecoded += bytes.length;
    if (numBytesDecoded >= MAX_SAFARI_DECODE_BYTES) {
        cachedTextDecoder = new TextDecoder('utf-8', { ignoreBOM: true });
        cachedTextDecoder.decode();
        numBytesDecoded = bytes.length;
    }
    return cachedTextDecoder.decode(bytes);
}

const cachedTextEncoder = new TextEncoder();

if (!('encodeInto' in cachedTextEncoder)) {
    cachedTextEncoder.encodeInto = function (arg, view) {
        const buf = cachedTextEncoder.encode(arg);
        view.set(buf);
        return {
            read: arg.length,
            written: buf.length
        };
    };
}

let WASM_VECTOR_LEN = 0;

let wasmModule, wasmInstance, wasm;
function __wbg_finalize_init(instance, module) {
    wasmInstance = instance;
    wasm = instance.exports;
    wasmModule = module;
    cachedDataViewMemory0 = null;
    cachedUint8ArrayMemory0 = null;
    wasm.__wbindgen_start();
    return wasm;
}

async function __wbg_load(module, imports) {
    if (typeof Response === 'function' && module instanceof Response) {
        if (!module.ok) {
            throw new Error(`failed to fetch Wasm: ${module.status} ${module.statusText} fetching '${module.url}'`);
        }

        if (typeof WebAssembly.instantiateStreaming === 'function') {
            try {
                return await WebAssembly.instantiateStreaming(module, imports);
            } catch (e) {
                const validResponse = expectedResponseType(module.type);

                if (validResponse && module.headers.get('Content-Type') !== 'application/wasm') {
                    console.warn("`WebAssembly.instantiateStreaming` failed because your server does not serve Wasm with `application/wasm` MIME type. Falling back to `WebAssembly.instantiate` which is slower. Original error:\n", e);

                } else { throw e; }
            }
        }

        const bytes = await module.arrayBuffer();
        return await WebAssembly.instantiate(bytes, imports);
    } else {
        const instance = await WebAssembly.instantiate(module, imports);

        if (instance instanceof WebAssembly.Instance) {
            return { instance, module };
        } else {
            return instance;
        }
    }

    function expectedResponseType(type) {
        switch (type) {
            case 'basic': case 'cors': case 'default': return true;
        }
        return false;
    }
}

function initSync(module) {
    if (wasm !== undefined) return wasm;


    if (module !== undefined) {
        if (Object.getPrototypeOf(module) === Object.prototype) {
            ({module} = module)
        } else {
            console.warn('using deprecated parameters for `initSync()`; pass a single object instead')
        }
    }

    const imports = __wbg_get_imports();
    if (!(module instanceof WebAssembly.Module)) {
        module = new WebAssembly.Module(module);
    }
    const instance = new WebAssembly.Instance(module, imports);
    return __wbg_finalize_init(instance, module);
}

let __wbg_init_promise;
async function __wbg_init(module_or_path) {
    if (wasm !== undefined) return wasm;
    if (__wbg_init_promise === undefined) {
        __wbg_init_promise = __wbg_init_once(module_or_path);
        __wbg_init_promise.catch(() => { __wbg_init_promise = undefined; });
    }
    return __wbg_init_promise;
}

async function __wbg_init_once(module_or_path) {

    if (module_or_path !== undefined) {
        if (Object.getPrototypeOf(module_or_path) === Object.prototype) {
            ({module_or_path} = module_or_path)
        } else {
            console.warn('using deprecated parameters for the initialization function; pass a single object instead')
        }
    }


    const imports = __wbg_get_imports();

    if (typeof module_or_path === 'string' || (typeof Request === 'function' && module_or_path instanceof Request) || (typeof URL === 'function' && module_or_path instanceof URL)) {
        module_or_path = fetch(module_or_path);
    }

    const { instance, module } = await __wbg_load(await module_or_path, imports);

    return __wbg_finalize_init(instance, module);
}

export { initSync, __wbg_init as default };
