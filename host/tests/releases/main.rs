//! Files that each release made, in a folder named for it, which every later one must open.
//!
//! `RETICK_RELEASE=1 cargo test --test releases this_version` adds the folder of this version.

#![cfg(feature = "server")]

mod make;
mod mod_data;
mod open;

use std::fs;
use std::path::{Path, PathBuf};

const CONFIG: &str = "version = 1\n\n[queue]\ndeadline_ms = 0\nroom_wait_ms = 0\n";
const RANKED: &str =
    "version = 1\nscript = 'arena'\nmode = '1v1'\nranked = true\nparameters.arena.time-limit = 1\n";

fn home() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
        return;
    }
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

/// Has Ann and Bob play a ranked match, and gives what Ann is told of her rating.
fn play_ranked(
    ann: &mut retick_testkit::server::Page,
    bob: &mut retick_testkit::server::Page,
) -> serde_json::Value {
    for page in [&mut *ann, bob] {
        page.queue(serde_json::json!({ "variants": ["ranked"], "fill": false }));
    }
    ann.expect("rated")
}

#[test]
fn the_files_of_every_release_open() {
    let entries = fs::read_dir(home()).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        println!("opening {}", release.display());
        open::all(&release);
        if !release.ends_with("0.1.0") {
            mod_data::open(&release);
        }
    }
}

/// A live swap, a script in each language, and files that a later version may refuse to take in.
#[test]
fn the_other_recordings_of_the_first_release_verify() {
    let folder = home().join("0.1.0/recordings");
    for name in ["rust", "c", "js", "python", "go", "box-off-the-map", "unknown-keys"] {
        assert_eq!(open::verify(&folder.join(format!("{name}.retick"))).frame().0, 300, "{name}");
    }
    let swapped = open::verify(&folder.join("swap.retick"));
    assert!(swapped.launch().scripts.iter().map(|script| &script.name).eq([
        "arena",
        "grapple",
        "lifesteal"
    ]));
}

/// Ann and Bob have played one game in a private room, and then in public.
#[test]
fn a_private_recording_of_the_first_release_is_private_now() {
    let folder = retick_testkit::server::folder(&[("retick.toml", b"")]);
    copy(&home().join("0.1.0/private-room"), &folder.path().join("retick-data"));
    let server = retick_testkit::server::Server::start_in(folder, &[]);
    let mut recordings = server.recordings();
    recordings.sort();
    fs::copy(&recordings[0], recordings[0].with_file_name("renamed.retick")).unwrap();
    assert_eq!(server.recordings_for("Bob").len(), 3);
    assert_eq!(server.recordings_for("Cy"), [recordings[1].file_name().unwrap().to_str().unwrap()]);
}

#[test]
fn the_files_of_this_version_open() {
    let place = std::env::var_os("RETICK_RELEASE").map(|_| home().join(env!("CARGO_PKG_VERSION")));
    if let Some(place) = &place {
        assert!(
            !place.exists(),
            "{} exists, and the files of a release never change",
            place.display()
        );
    }
    let folder = tempfile::tempdir().unwrap();
    make::all(folder.path());
    mod_data::make(folder.path());
    open::all(folder.path());
    mod_data::open(folder.path());
    if let Some(place) = &place {
        copy(folder.path(), place);
    }
}
