//! `bevy_vs_rust`. It is a benchmark of the plug-in's own workspace, so that nothing here needs Bevy.

use std::process::Command;

use retick_testkit::repository;

/// Builds and runs that benchmark, which prints its ratio itself.
pub fn run() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["bench", "--locked", "--bench", "bevy_vs_rust", "--target-dir"]);
    cargo.arg(repository().join("target/bevy"));
    let status = cargo.current_dir(repository().join("host/bindings/bevy")).status();
    assert!(status.expect("cargo runs").success(), "the plug-in's benchmark has failed");
}
