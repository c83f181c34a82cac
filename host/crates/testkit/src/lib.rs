//! What the tests and the benchmarks share. Failures panic, as they would in a test.

pub mod certificates;
pub mod fixtures;
pub mod load;
#[cfg(unix)]
pub mod ngircd;
pub mod peers;
pub mod queue_model;
pub mod results;
pub mod server;
pub mod template;
pub mod timing;
pub mod watched_server;

use std::path::{Path, PathBuf};

use retick_script::{Engine, EngineOptions};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap()
}

/// The `retick` that cargo has built beside the running test or benchmark.
pub fn binary() -> PathBuf {
    profile_folder().join(format!("retick{}", std::env::consts::EXE_SUFFIX))
}

/// An engine that shares compiled code with the other suites and their servers.
pub fn cached_engine(options: EngineOptions) -> Engine {
    Engine::with_cache(options, &cache_folder()).unwrap()
}

/// Lets a server's data folder, or a project's `target`, use the compiled code of all the tests.
#[cfg(unix)]
pub fn share_compiled_code(folder: &Path) {
    let shared = cache_folder().join("compiled");
    std::fs::create_dir_all(&shared).unwrap();
    std::fs::create_dir_all(folder).unwrap();
    std::os::unix::fs::symlink(shared, folder.join("compiled")).unwrap();
}

/// A folder that outlasts a run, for compiled scripts.
pub fn cache_folder() -> PathBuf {
    profile_folder().with_file_name("tmp")
}

/// Such as `target/debug`, whose `deps` holds the running program.
fn profile_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}
