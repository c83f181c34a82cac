//! Notices that something else has deleted, emptied or damaged the database's file.
//!
//! An open connection would not: it reads from its cache, and writes to a file that may no longer
//! have a name. Its writes would succeed, and be gone at the next start.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{BUSY_TIMEOUT, DatabaseError};

/// What is known of the database's files on the disk.
pub struct DatabaseFile {
    path: PathBuf,
    /// The database and its write-ahead log, as this server has left them.
    stamps: [Option<Stamp>; 2],
    /// Once there is damage, the connection's cache can no longer be trusted, even if the file is
    /// put back.
    damage: Option<String>,
}

/// What changes when a file is written or replaced.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: Option<SystemTime>,
}

impl DatabaseFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), stamps: stamps(path), damage: None }
    }

    /// Makes sure that a restart would find what has been written so far. It reads the file only if
    /// something else has changed it.
    pub fn check(&mut self) -> Result<(), DatabaseError> {
        if let Some(damage) = &self.damage {
            return Err(DatabaseError::Damaged(damage.clone()));
        }
        let found = stamps(&self.path);
        if found == self.stamps {
            return Ok(());
        }
        let inode = |stamp: &Option<Stamp>| stamp.as_ref().map(|stamp| stamp.inode);
        let is_replaced = self
            .stamps
            .iter()
            .zip(&found)
            .any(|(own, found)| own.is_some() && inode(own) != inode(found));
        let checked = if is_missing_or_empty(&self.path) {
            Err(DatabaseError::Damaged("its file has been deleted or emptied".into()))
        } else if is_replaced {
            Err(DatabaseError::Damaged("one of its files has been deleted or replaced".into()))
        } else {
            // A new connection has no cache, so it reads what is really in the file.
            open_existing(&self.path).and_then(|fresh| quick_check(&fresh))
        };
        checked.inspect_err(|error| self.remember_damage(error))?;
        self.stamps = found;
        Ok(())
    }

    /// Takes the files as they are now for this server's own work. Call it after each write.
    pub fn restamp(&mut self) {
        self.stamps = stamps(&self.path);
    }

    /// Remembers an error that shows damage.
    pub fn remember_damage(&mut self, error: &DatabaseError) {
        if let DatabaseError::Damaged(damage) = error {
            self.damage.get_or_insert_with(|| damage.clone());
        }
    }
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Failed(error),
        }
    }
}

/// SQLite would take such a file for a new database, and delete the write-ahead log beside it.
pub fn is_missing_or_empty(path: &Path) -> bool {
    fs::metadata(path).map_or(true, |file| file.len() == 0)
}

pub fn open_existing(path: &Path) -> Result<Connection, DatabaseError> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

/// Reads every page. It leaves out only the comparison of tables with their indexes.
pub fn quick_check(connection: &Connection) -> Result<(), DatabaseError> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(DatabaseError::Damaged(verdict.replace('\n', " "))) }
}

/// The path of a database's write-ahead log.
pub fn log_of(database: &Path) -> PathBuf {
    let mut log = database.as_os_str().to_owned();
    log.push("-wal");
    log.into()
}

/// The files are never opened here, since closing any handle of one would release SQLite's locks on
/// it.
fn stamps(path: &Path) -> [Option<Stamp>; 2] {
    [path, &log_of(path)].map(|path| {
        let file = fs::metadata(path).ok()?;
        // Elsewhere a file that is open cannot be deleted or replaced.
        #[cfg(not(unix))]
        let inode = 0;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        Some(Stamp { inode, bytes: file.len(), modified: file.modified().ok() })
    })
}
