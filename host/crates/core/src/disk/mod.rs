//! Reading files up to a size limit, and writing them atomically.

mod private;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

pub use private::{open_private, private_draft, stop_inheriting_access};

use crate::text::size;

/// How long [`rename`] waits for another program to close a file: a second in all.
const RENAME_PAUSES: [Duration; 50] = [Duration::from_millis(20); 50];

/// A file's bytes. One that is longer than the limit is refused before any of it is read.
pub fn read_within(path: &Path, limit_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_rest_within(&File::open(path)?, limit_bytes, &mut bytes)?;
    Ok(bytes)
}

/// Adds the rest of an open file to `bytes`, which holds what has been read of it so far.
pub fn read_rest_within(file: &File, limit_bytes: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let too_large =
        || io::Error::other(format!("the file is larger than the limit of {}", size(limit_bytes)));
    if file.metadata()?.len() > limit_bytes as u64 {
        return Err(too_large());
    }
    // The length is not enough to go by: a pipe has none, and a file may grow while it is read.
    let room = limit_bytes.saturating_sub(bytes.len()) as u64;
    // The extra byte tells a file that is over the limit from one that is exactly at it.
    file.take(room + 1).read_to_end(bytes)?;
    if bytes.len() > limit_bytes { Err(too_large()) } else { Ok(()) }
}

/// Writes a temporary file and renames it, so that readers see the old bytes or all of the new.
/// Only its owner can read the file.
///
/// It does not wait for the disk, so a power cut may spoil the file until it has been synced.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension("part");
    let mut file = open_private(File::options().write(true).create(true).truncate(true), &partial)?;
    let written = file.write_all(bytes);
    drop(file);
    let renamed = written.and_then(|()| rename(&partial, path));
    if renamed.is_err() {
        _ = fs::remove_file(&partial);
    }
    renamed
}

/// Replaces a file as [`write_atomically`] does, and returns once it would survive a power cut. It
/// makes the file's folder if need be.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = folder_of(path);
    create_folder_durably(folder)?;
    let mut draft = private_draft(folder)?;
    draft.write_all(bytes)?;
    // Sync before the rename, or a power cut could leave the name on a file without its bytes.
    draft.as_file().sync_all()?;
    let mut draft = draft.into_temp_path();
    rename(&draft, path)?;
    draft.disable_cleanup(true);
    sync_folder(folder)
}

/// Renames a file or a folder, and replaces any file that has the new name.
///
/// Windows refuses that while some program has either of them open in the usual way, as virus
/// scanners and indexers do with new files. So there it is tried again for a moment.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ERROR_ACCESS_DENIED: i32 = 5;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let may_be_in_use = |error: &io::Error| {
        cfg!(windows)
            && matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
    };
    for pause in RENAME_PAUSES {
        match fs::rename(from, to) {
            Err(error) if may_be_in_use(&error) => std::thread::sleep(pause),
            result => return result,
        }
    }
    fs::rename(from, to)
}

/// Some text as a part of a file's name, with `_` for each character that some system forbids there
/// or takes to separate folders.
pub fn name_part(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character),
        "_",
    )
}

/// Makes a folder and those above it, so that each survives a power cut.
pub fn create_folder_durably(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder_of(folder);
    // `.` is its own parent here, and would recurse for ever.
    if parent != folder {
        create_folder_durably(parent)?;
    }
    fs::create_dir_all(folder)?;
    sync_folder(parent)
}

/// Waits until a file's bytes are on the disk. Its name is not, until its folder has been synced
/// too.
pub fn sync_file(path: &Path) -> io::Result<()> {
    // Windows syncs only a file that is open for writing.
    File::options().write(true).open(path)?.sync_all()
}

/// Waits until the names in a folder are on the disk. Only Unix needs that, or allows it.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The folder that holds a path, which is the working one for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/windows` checks this for Windows.
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn assert_private(path: &Path) {
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }

    #[test]
    fn a_durable_file_is_private_and_replaces_the_one_before() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/newer/secret");
        for text in ["one", "two"] {
            write_durably(&path, text.as_bytes()).unwrap();
        }
        assert_eq!(fs::read(&path).unwrap(), b"two");
        assert_private(&path);
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_is_replaced_though_another_program_has_it_open_for_a_moment() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("save");
        for write in [write_atomically, write_durably] {
            fs::write(&path, "old").unwrap();
            let mut options = File::options();
            // As most programs do, it lets others read and write, and not rename.
            #[cfg(windows)]
            std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 3);
            let held = options.read(true).open(&path).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(RENAME_PAUSES[0] * 3);
                    drop(held);
                });
                write(&path, b"new").unwrap();
            });
            assert_eq!(fs::read(&path).unwrap(), b"new");
            assert_private(&path);
        }
    }

    #[test]
    fn any_text_can_be_in_the_name_of_a_file() {
        let part = name_part("../a\\b:c*d?\"<é>|\n");
        assert_eq!(part, ".._a_b_c_d___é___");
        File::create_new(tempfile::tempdir().unwrap().path().join(part)).unwrap();
    }

    #[cfg(unix)]
    #[test]
    fn a_file_with_no_length_is_read_up_to_the_limit_and_no_further() {
        let error = read_within(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "the file is larger than the limit of 1 MiB");
    }
}
