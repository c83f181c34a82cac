//! The settings of a match that belong to one machine.

use retick_script::journal::Depth;

/// How one machine runs a match. None of it changes the result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MatchOptions {
    /// How many frames before the current one are retained, to rewind to or to read. Fewer are
    /// retained if their changes take more than about 1 GiB.
    pub history: usize,
    /// The most memory that those frames may take.
    #[doc(hidden)]
    pub history_bytes: usize,
    /// Systems that do not conflict run on [several threads](retick_script::Engine::with_threads)
    /// when that would have saved this much fuel in the last frame. With `None` they never do.
    pub fork_above_fuel: Option<u64>,
    /// Whether reports list the cost of each system.
    #[doc(hidden)]
    pub measure: bool,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { history: 16, history_bytes: 1 << 30, fork_above_fuel: Some(500_000), measure: false }
    }
}

impl MatchOptions {
    /// These options with another [`history`](Self::history).
    #[must_use]
    pub fn with_history(self, history: usize) -> Self {
        Self { history, ..self }
    }

    pub(crate) fn depth(&self) -> Depth {
        Depth { seals: self.history, bytes: self.history_bytes }
    }
}
