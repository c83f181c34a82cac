// The part of running scripts that only JavaScript can do: instantiating modules, catching traps, and copying between
// memories. `host/bindings/web/src/runtime` is the rest, and the only caller.

/**
 * An export of one of a program's instances, or without an instance, of its trampolines for calls.
 * @typedef {[instance: number | null, name: string]} Source
 */

/**
 * @typedef {object} Links
 * @property {[module: number, imports: Source[]][]} instances in the order of their creation
 * @property {Source[]} functions
 * @property {Source[]} memories
 * @property {Source[]} globals
 */

/** @typedef {{ run: (trampoline: number) => void, table: WebAssembly.Table } & WebAssembly.Exports} Trampolines */

/** Up to this many bytes, a loop is quicker than making the array that `set` needs. */
const SHORT_COPY = 32;

/**
 * @param {Uint8Array} source
 * @param {number} from
 * @param {Uint8Array} target
 * @param {number} to
 * @param {number} length
 */
function copy(source, from, target, to, length) {
  if (length > SHORT_COPY) {
    target.set(source.subarray(from, from + length), to);
  } else {
    for (let index = 0; index < length; index++) target[to + index] = source[from + index];
  }
}

/** What every script is linked to. */
export class Support {
  /** @type {Uint8Array} */
  #hostBytes = new Uint8Array(0);

  /**
   * @param {BufferSource} module
   * @param {WebAssembly.Exports} host
   * @param {number} address of the exchange, in the host's memory
   */
  constructor(module, host, address) {
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(module), { host, exchange: { address } });
    this.host = host;
    this.exports = /** @type {{ enter_guest(): void, leave_guest(): void } & WebAssembly.Exports} */ (exports);
  }

  hostBytes() {
    // A view becomes empty when its memory grows.
    if (this.#hostBytes.length === 0) {
      this.#hostBytes = new Uint8Array(/** @type {WebAssembly.Memory} */ (this.host.memory).buffer);
    }
    return this.#hostBytes;
  }
}

export class Program {
  /** @type {WebAssembly.Module[]} */
  modules = [];

  /**
   * @param {Support} support
   * @param {string} links as JSON
   * @param {BufferSource} calls the trampolines for calls
   * @param {BufferSource} globals those for globals
   */
  constructor(support, links, calls, globals) {
    this.support = support;
    /** @type {Links} */
    this.links = JSON.parse(links);
    this.calls = new WebAssembly.Module(calls);
    this.globals = new WebAssembly.Module(globals);
  }

  /** @param {BufferSource} module */
  addModule(module) {
    this.modules.push(new WebAssembly.Module(module));
  }
}

/** The instances of a program. */
export class Guest {
  /** The exports of each. @type {WebAssembly.Exports[]} */
  #instances = [];
  /** @type {Uint8Array[]} */
  #views = [];
  /** @type {Trampolines | null} */
  #globals = null;
  #program;
  #support;
  #calls;

  /** @param {Program} program */
  constructor(program) {
    this.#program = program;
    this.#support = program.support.exports;
    this.#calls = this.#instantiateTrampolines(program.calls, []);
  }

  start() {
    const { links, modules, globals } = this.#program;
    this.#support.enter_guest();
    try {
      for (const [module, imports] of links.instances) {
        // A script is given nothing of this worker's, and nothing of the host's memory.
        const given = { script: this.#namespace(imports), support: this.#support };
        this.#instances.push(new WebAssembly.Instance(modules[module], given).exports);
        // The next instance's start function may call the host, which then needs these.
        this.#findFunctions();
      }
    } finally {
      this.#support.leave_guest();
    }
    this.#globals = this.#instantiateTrampolines(globals, links.globals);
  }

  /** @param {number} index */
  call(index) {
    this.#support.enter_guest();
    try {
      this.#calls.run(index);
    } finally {
      this.#support.leave_guest();
    }
  }

  /** @param {number} trampoline */
  accessGlobal(trampoline) {
    this.#globals?.run(trampoline);
  }

  /** @param {number} memory */
  size(memory) {
    return this.#view(memory).length;
  }

  /**
   * @param {number} memory
   * @param {number} address
   * @param {number} into an address in the host's memory
   * @param {number} length
   */
  read(memory, address, into, length) {
    copy(this.#view(memory), address, this.#program.support.hostBytes(), into, length);
  }

  /**
   * @param {number} memory
   * @param {number} address
   * @param {number} from an address in the host's memory
   * @param {number} length
   */
  write(memory, address, from, length) {
    copy(this.#program.support.hostBytes(), from, this.#view(memory), address, length);
  }

  /**
   * @param {number} memory
   * @param {number} start
   * @param {number} end
   */
  mark(memory, start, end) {
    this.#view(memory).fill(1, start, end);
  }

  /**
   * @param {number} memory
   * @param {number} pages
   */
  grow(memory, pages) {
    this.#memory(memory)?.grow(pages);
  }

  /** @param {number} memory */
  #view(memory) {
    // A view becomes empty when its memory grows.
    if (!this.#views[memory]?.length) {
      this.#views[memory] = new Uint8Array(this.#memory(memory)?.buffer ?? new ArrayBuffer(0));
    }
    return this.#views[memory];
  }

  /** @param {number} index */
  #memory(index) {
    return /** @type {WebAssembly.Memory | undefined} */ (this.#find(this.#program.links.memories[index]));
  }

  #findFunctions() {
    const { functions } = this.#program.links;
    for (const [index, source] of functions.entries()) {
      this.#calls.table.set(functions.length + index, this.#find(source) ?? null);
    }
  }

  /**
   * @param {Source} source
   * @returns {WebAssembly.ExportValue | undefined} nothing while its instance is still to come
   */
  #find([instance, name]) {
    return instance === null ? this.#calls[name] : this.#instances[instance]?.[name];
  }

  /**
   * Imports whose names are their positions.
   * @param {Source[]} sources
   */
  #namespace(sources) {
    return /** @type {WebAssembly.ModuleImports} */ (
      Object.fromEntries(sources.map((source, position) => [position, this.#find(source)]))
    );
  }

  /**
   * @param {WebAssembly.Module} module
   * @param {Source[]} imports
   */
  #instantiateTrampolines(module, imports) {
    const given = { host: this.#program.support.host, support: this.#support, script: this.#namespace(imports) };
    return /** @type {Trampolines} */ (new WebAssembly.Instance(module, given).exports);
  }
}
