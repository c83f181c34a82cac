//! The template ability in one language, built by the binary.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The name of the script, and of its variant of `arena`.
pub const NAME: &str = "template";

const BUILD: &str = r#"
    source tests/tools.sh
    "need_$2_toolchain"
    export CARGO_TARGET_DIR=$tools/rust-projects
    unset CARGO RUSTC RUSTUP_TOOLCHAIN LD_LIBRARY_PATH
    rm -rf "$4"
    "$1" new "$4" --lang "$2" --name "$3" >/dev/null
    "$1" build "$4" >/dev/null
"#;

/// Installs the toolchain if need be, and gives the project's folder.
pub fn build(language: &str) -> PathBuf {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folder = repository.join(format!("target/languages/{language}-{NAME}"));
    let mut bash = Command::new("bash");
    bash.current_dir(repository).args(["-euc", BUILD, "bash", env!("CARGO_BIN_EXE_retick"), language, NAME]);
    assert!(bash.arg(&folder).status().unwrap().success(), "the {language} template did not build");
    folder
}
