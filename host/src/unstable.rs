//! What the binary, the tests and the benchmarks need beyond the library. Any release may change or remove all of it.

#[cfg(feature = "server")]
pub use crate::cli::main;
pub use crate::sim::{Corruption, Damage, Diagnosis, Difference};

/// The input protocol, without a simulation.
pub mod session {
    pub use crate::session::*;
}

/// A bad network in virtual time.
pub mod simulated {
    pub use crate::net::simulated::*;
}

/// What the server keeps around its queue.
pub mod queue {
    pub use crate::queue::boxes::{Layout, TeamMode};
    pub use crate::queue::catalogue::Catalogue;
    pub use crate::queue::launch_file::LaunchFile;
    pub use crate::queue::menu::Menu;
}
