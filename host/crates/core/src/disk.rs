//! Reading files up to a size limit, and writing them atomically.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::text::size;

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
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&partial)?;
    let written = file.write_all(bytes);
    drop(file);
    let renamed = written.and_then(|()| fs::rename(&partial, path));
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
    // The name is random, so that a draft which a crash has left is never in the way.
    let mut draft = tempfile::Builder::new().suffix(".part").tempfile_in(folder)?;
    draft.write_all(bytes)?;
    // Sync before the rename, or a power cut could leave the name on a file without its bytes.
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    sync_folder(folder)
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

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_durable_file_is_private_and_replaces_the_one_before() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/newer/secret");
        for text in ["one", "two"] {
            write_durably(&path, text.as_bytes()).unwrap();
        }
        assert_eq!(
            (fs::read(&path).unwrap(), path.metadata().unwrap().mode() & 0o777),
            (b"two".into(), 0o600)
        );
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_with_no_length_is_read_up_to_the_limit_and_no_further() {
        let error = read_within(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "the file is larger than the limit of 1 MiB");
    }
}
