// An ability script with no SDK. Now and then, its one system logs the time and a random number.

@external("retick:rules/context@1.0.0", "frame-ms")
declare function frameMs(): u32;
@external("retick:rules/context@1.0.0", "seed")
declare function seed(): u64;
@external("retick:rules/log@1.0.0", "write")
declare function write(level: u32, message: ArrayBuffer, len: u32): void;

const INFO = 1;
const ACT = 2;

// The canonical ABI lays out a list or a string as its address and its length.
const NAME = memory.data<u8>([0x63, 0x68, 0x61, 0x74]);
const SYSTEM = memory.data(80, 4);
const MANIFEST = memory.data(64, 4);
const NO_COLUMNS = memory.data(8, 4);

// The host asks only for the two empty lists that it passes to `run`, so any aligned address does.
export function cabi_realloc(old: usize, oldSize: usize, align: usize, size: usize): usize {
  return align;
}

export function describe(): usize {
  // A system begins with its name and its stage, and the manifest ends with its systems.
  store<usize>(SYSTEM, NAME);
  store<u32>(SYSTEM, 4, 4);
  store<u8>(SYSTEM, ACT, 8);
  store<usize>(MANIFEST, SYSTEM, 56);
  store<u32>(MANIFEST, 1, 60);
  return MANIFEST;
}

export function run(system: u32, tick: u32, entities: usize, count: u32, columns: usize, width: u32): usize {
  if (tick % 100 == 10) {
    const line = String.UTF8.encode(`${tick * frameMs()} ${frameMs()} ${seed()}`);
    write(INFO, line, line.byteLength);
  }
  return NO_COLUMNS;
}
