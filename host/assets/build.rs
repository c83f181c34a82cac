//! Gathers the files that this crate embeds.
//!
//! A crate cannot package files from outside its folder, so `links/` has a symbolic link to each
//! source, which `cargo package` follows. `scripts/` has the built scripts, so that a first run
//! needs no WebAssembly toolchain.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let gathered = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("gathered");
    if gathered.exists() {
        // Or a file that has been deleted since the last build would stay.
        fs::remove_dir_all(&gathered)?;
    }
    for name in ["sdk", "templates", "wit"] {
        copy(&Path::new("links").join(name), &gathered.join(name))?;
    }
    copy(Path::new("scripts"), &gathered.join("scripts"))?;
    for game in fs::read_dir("links/games")? {
        copy(&game?.path(), &gathered.join("scripts"))?;
    }
    println!("cargo::metadata=wit={}", gathered.join("wit").display());
    Ok(())
}

/// Copies a file or a folder, leaving out hidden files and what Python has cached.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let from = follow_link(from);
    println!("cargo::rerun-if-changed={}", from.display());
    if from.is_file() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(&from)? {
        let name = entry?.file_name();
        let is_source = name != "__pycache__" && !name.as_encoded_bytes().starts_with(b".");
        if is_source {
            copy(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

/// Where symbolic links are off, as they are by default on Windows, Git checks each out as a file
/// that holds the path of its target.
fn follow_link(path: &Path) -> PathBuf {
    match fs::read_to_string(path) {
        Ok(target) if target.starts_with("../") => path.with_file_name("").join(target),
        _ => path.into(),
    }
}
