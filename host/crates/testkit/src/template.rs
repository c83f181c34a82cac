//! The template ability in one language, built by the binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The name of the script, and of its variant of `arena`.
pub const NAME: &str = "template";

const WITH_TOOLCHAIN: &str = r#"
    source tests/tools.sh
    if declare -F "need_$1_toolchain" >/dev/null; then "need_$1_toolchain"; fi
    unset CARGO RUSTC RUSTUP_TOOLCHAIN LD_LIBRARY_PATH RETICK_CONFIG RETICK_STORE RETICK_ADMIN_TOKEN
    cd "$2"
    exec "${@:3}"
"#;

/// The binary in a folder, with the toolchain that a language needs, if any, which is installed if need
/// be.
pub fn retick(language: &str, folder: &Path) -> Command {
    let mut bash = Command::new("bash");
    bash.current_dir(crate::repository())
        .args(["-euc", WITH_TOOLCHAIN, "bash", language])
        .arg(folder);
    bash.arg(crate::binary()).stdout(Stdio::null());
    bash
}

/// Gives the project's folder.
pub fn build(language: &str) -> PathBuf {
    let folder = crate::repository().join(format!("target/languages/{language}-{NAME}"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    for line in [&["new", ".", "--lang", language, "--name", NAME][..], &["build", "."]] {
        assert!(
            retick(language, &folder).args(line).status().unwrap().success(),
            "the {language} template did not build"
        );
    }
    folder
}
