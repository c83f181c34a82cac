//! What a script may use.

/// Limits that apply to each script of a match. Going past one is a fault of that script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Fuel for one frame, shared by the script's systems. One unit is about one WebAssembly
    /// instruction, or one byte copied. Calls to the host cost fuel too.
    pub fuel: u64,
    /// All its linear memories together. More than [`MAX`](Self::MAX) counts as that.
    pub memory_bytes: usize,
    /// The native stack that one call may use. Threads that run frames need this much to spare.
    pub stack_bytes: usize,
    /// Its file.
    pub file_bytes: usize,
    /// What one call returns, and what it sets and posts.
    pub output_bytes: usize,
    /// The entities that it has created and that still exist.
    pub entities: usize,
    /// The components of the whole match, with their history.
    pub store_bytes: usize,
}

const MIB: usize = 1 << 20;

impl Limits {
    /// The limits of a server that sets none.
    #[doc(hidden)]
    pub const DEFAULT: Self = Self {
        fuel: 100_000_000,
        memory_bytes: 64 * MIB,
        stack_bytes: MIB / 4,
        file_bytes: 32 * MIB,
        output_bytes: 16 * MIB,
        entities: 200_000,
        store_bytes: 128 * MIB,
    };

    /// The most that a server may allow, so that its matches still fit within
    /// [`LOOSE`](Self::LOOSE).
    pub const MAX: Self = Self {
        fuel: 1_000_000_000,
        memory_bytes: retick_runtime::marks::MAX_MEMORY_BYTES,
        stack_bytes: MIB / 4,
        file_bytes: 64 * MIB,
        output_bytes: 64 * MIB,
        entities: 1_000_000,
        store_bytes: 256 * MIB,
    };

    /// For peers and replays, which take faults from the log. Stack use differs between machines,
    /// and fuel may between versions, so they must not find a fault where the server found none.
    pub const LOOSE: Self =
        Self { fuel: 4 * Self::MAX.fuel, stack_bytes: 3 * Self::MAX.stack_bytes, ..Self::MAX };
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
