//! Measures the data folder, and keeps the saves within their limit. The other parts are bounded by
//! their writers.

use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::{SAVES, backup, restore};
use crate::Config;
use crate::http::page::Assets;
use crate::matches::resume::RESUME_FILE;
use crate::metrics::Metrics;
use crate::registry::VERSIONS;
use crate::storage::database;

const INTERVAL: Duration = Duration::from_secs(30);

/// A draft of this age belongs to a backup or a restore that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 3600);

/// The parts that are measured. Each is a prefix of file names, so `audit` covers the old log too.
const PARTS: [&str; 8] = [
    database::FILE_NAME,
    "audit",
    "compiled",
    "launches",
    "recordings",
    "reports",
    SAVES,
    VERSIONS,
];

/// Prunes and measures the data folder at intervals, for as long as it is polled.
pub async fn maintain(config: &Config, metrics: &Metrics, assets: &Assets) -> Infallible {
    loop {
        let data = config.data.clone();
        let max_bytes = config.max_save_bytes;
        let metrics = metrics.clone();
        let round = move || {
            prune_saves(&data.join(SAVES), max_bytes);
            prune_drafts(&data);
            for part in PARTS {
                let own = entries(&data)
                    .filter(|entry| entry.file_name().to_string_lossy().starts_with(part));
                metrics.set_disk_bytes(part, own.map(|entry| size_of_entry(&entry)).sum());
            }
        };
        let _ = tokio::task::spawn_blocking(round).await;
        assets.sweep();
        tokio::time::sleep(INTERVAL).await;
    }
}

/// Deletes the saves of the matches that ended longest ago, until those of all finished matches
/// fit.
fn prune_saves(saves: &Path, max_bytes: u64) {
    // A folder without `files` is not the server's, and a match with a note can still be resumed.
    let is_over = |entry: &fs::DirEntry| {
        entry.path().join("files").is_dir() && !entry.path().join(RESUME_FILE).exists()
    };
    let dated = |entry: fs::DirEntry| {
        Some((entry.metadata().ok()?.modified().ok()?, entry.path(), size_of_entry(&entry)))
    };
    let mut finished: Vec<_> = entries(saves).filter(is_over).filter_map(dated).collect();
    finished.sort();
    let mut total_bytes = 0;
    for (_, path, bytes) in finished.iter().rev() {
        total_bytes += bytes;
        if total_bytes > max_bytes
            && let Err(error) = fs::remove_dir_all(path)
        {
            tracing::warn!("the old saves in {} cannot be deleted: {error}", path.display());
        }
    }
}

fn prune_drafts(data: &Path) {
    let is_draft = |name: &str| name == restore::DRAFT || name.starts_with(backup::STAGE_PREFIX);
    for entry in entries(data).filter(|entry| entry.file_name().to_str().is_some_and(is_draft)) {
        if let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified())
            && modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The bytes of a file, or of all in a folder. Links are not followed.
fn size_of_entry(entry: &fs::DirEntry) -> u64 {
    match entry.metadata() {
        Ok(folder) if folder.is_dir() => {
            entries(&entry.path()).map(|entry| size_of_entry(&entry)).sum()
        }
        file => file.map_or(0, |file| file.len()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn the_saves_of_the_oldest_finished_matches_go_first() {
        let saves = tempfile::tempdir().unwrap();
        let names = ["notes", "running", "old", "middle", "new"];
        for (age, name) in (0..).zip(names) {
            let folder = saves.path().join(name);
            let inner = folder.join(if name == "notes" { "mine" } else { "files" });
            fs::create_dir_all(&inner).unwrap();
            fs::write(inner.join("script"), [0; 60]).unwrap();
            fs::write(folder.join(if name == "running" { RESUME_FILE } else { "1.save" }), [0; 40])
                .unwrap();
            fs::File::open(folder)
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + INTERVAL * age)
                .unwrap();
        }
        let kept = |max_bytes| {
            prune_saves(saves.path(), max_bytes);
            names.map(|name| saves.path().join(name).exists())
        };
        assert_eq!(kept(300), [true; 5]);
        assert_eq!(kept(299), [true, true, false, true, true]);
        assert_eq!(kept(1), [true, true, false, false, false]);
    }
}
