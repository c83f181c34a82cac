//! What the server remembers between runs, in one SQLite file.
//!
//! A write is on the disk when it returns, so it outlives a power cut. What players change all the
//! time, such as their tickets, is not synced, and outlives only the process.

mod file;
mod history;
mod leaderboard;
mod maps;
mod moderation;
mod past_results;
mod players;
mod records;
mod requests;
mod results;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use file::{DatabaseFile, is_missing_or_empty, log_of, open_existing, quick_check};
pub use leaderboard::Leaderboard;
pub use moderation::{Ban, Mute};
use parking_lot::Mutex;
pub use past_results::{OwnMatch, PastResult};
use retick_core::disk::{open_private, stop_inheriting_access, sync_folder};
use retick_core::toml_file::FileError;
use retick_queue::PlayerId;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const FILE_NAME: &str = "retick.db";

/// Step `n` takes the file from format version `n` to the next. A step that has been released never
/// changes.
const MIGRATIONS: &[&[&str]] = &[
    &[include_str!("players.sql"), include_str!("maps.sql"), include_str!("history.sql")],
    &[include_str!("version-2.sql")],
    &[include_str!("version-3.sql")],
];

/// "Rtck", by which SQLite's header tells our files from others.
const APPLICATION_ID: i32 = 0x5274_636b;

/// How long a write waits for another program that has the file locked.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// The database. Clones share one connection, and its calls block.
#[derive(Clone)]
pub struct Database(Arc<Mutex<DatabaseState>>);

struct DatabaseState {
    connection: Connection,
    file: DatabaseFile,
    has_last_write_failed: bool,
}

/// Why a read or a write failed.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error("the server's database has failed: {0}")]
    Failed(rusqlite::Error),
    #[error("the server's database is damaged: {0}; stop the server, and restore a backup")]
    Damaged(String),
}

/// Why a file cannot be used as the database. The message follows its path.
#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error(
        "it is missing or empty, though a server has used this folder; restore a backup with \
         `retick admin restore`, or start afresh in another folder with --data"
    )]
    Missing,
    #[error("it cannot be written")]
    ReadOnly,
    #[error("it is another program's database; move it away, or choose another folder with --data")]
    Foreign,
    #[error("it is of format version {found}, and this Retick reads up to version {ours}")]
    UnknownVersion { found: i32, ours: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Database(#[from] DatabaseError),
}

/// Why [`Database::verify`] failed.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Unreadable(#[from] DatabaseError),
    #[error("the database is damaged: {0}")]
    Damaged(String),
}

/// What a write must survive.
#[derive(Clone, Copy)]
enum Durability {
    PowerCut,
    Crash,
}

impl Database {
    /// Opens the database in a data folder, checks it, and brings its format up to date. In a
    /// folder that `is_used` there must be one already: with a new one, a private server would be
    /// open to all, and every ban lifted.
    pub fn open(data: &Path, is_used: bool) -> Result<Self, FileError> {
        let path = data.join(FILE_NAME);
        let open = || {
            require_file(&path, is_used)?;
            if !path.exists() {
                // It holds players' addresses and the invite code.
                open_private(File::options().write(true).create_new(true), &path)?;
                sync_folder(data)?;
            }
            Self::new(&path, MIGRATIONS)
        };
        open().map_err(|why| FileError::new(path.display(), why))
    }

    /// Makes sure that [`open`](Self::open) would take a data folder's database, and changes
    /// nothing.
    pub fn inspect(data: &Path, is_used: bool) -> Result<(), FileError> {
        let path = data.join(FILE_NAME);
        let inspect = || -> Result<(), OpenError> {
            require_file(&path, is_used)?;
            if is_missing_or_empty(&path) {
                return Ok(());
            }
            let connection = open_existing(&path)?;
            if connection.is_readonly(rusqlite::MAIN_DB)? {
                return Err(OpenError::ReadOnly);
            }
            quick_check(&connection)?;
            missing_steps(&connection, MIGRATIONS).map(drop)
        };
        inspect().map_err(|why| FileError::new(path.display(), why))
    }

    fn new(path: &Path, steps: &[&[&str]]) -> Result<Self, OpenError> {
        let mut connection = open_existing(path)?;
        quick_check(&connection)?;
        migrate(&mut connection, steps)?;
        // The query makes SQLite create its write-ahead log, which is watched from then on.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")?;
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        let log = log_of(path);
        if log.exists() {
            // Only on Unix does SQLite give the log the access of its database.
            stop_inheriting_access(&log)?;
        }
        connection.set_prepared_statement_cache_capacity(64);
        let database = DatabaseState {
            connection,
            file: DatabaseFile::new(path),
            has_last_write_failed: false,
        };
        Ok(Self(Arc::new(Mutex::new(database))))
    }

    /// Copies a data folder's database as it is at one moment, though a server may be writing to
    /// it.
    pub fn copy(data: &Path, to: &Path) -> Result<(), FileError> {
        let path = data.join(FILE_NAME);
        let copy = || -> Result<_, OpenError> {
            require_file(&path, true)?;
            Ok(open_existing(&path)?.execute("VACUUM INTO ?", [to.to_string_lossy()])?)
        };
        copy().map(drop).map_err(|why| FileError::new(path.display(), why))
    }

    /// Makes sure that the file is sound, and after a write has failed, that another would now
    /// succeed.
    pub fn check_health(&self) -> Result<(), DatabaseError> {
        let mut database = self.0.lock();
        database.file.check()?;
        let is_in_doubt = database.has_last_write_failed;
        // `set` takes the lock itself.
        drop(database);
        if is_in_doubt { self.set("checked", &now_ms()) } else { Ok(()) }
    }

    /// Reads every page, and says what is damaged.
    pub fn verify(&self) -> Result<(), VerifyError> {
        let verdict: String =
            self.read(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict == "ok" { Ok(()) } else { Err(VerifyError::Damaged(verdict)) }
    }

    pub fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let DatabaseState { connection, file, .. } = &mut *self.0.lock();
        query(connection)
            .map_err(DatabaseError::from)
            .inspect_err(|error| file.remember_damage(error))
    }

    /// Makes all of the changes, or none, and waits until they are on the disk.
    fn write<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        self.0.lock().write(Durability::PowerCut, change)
    }

    /// The same, without waiting for the disk.
    fn write_unsynced<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        self.0.lock().write(Durability::Crash, change)
    }

    /// A value that is kept as JSON under a name, or the default if there is none.
    pub fn setting<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, DatabaseError> {
        let query = "SELECT value FROM settings WHERE name = ?";
        Ok(self
            .read(|db| db.query_row(query, [name], |row| from_json(row, 0)).optional())?
            .unwrap_or_default())
    }

    pub fn set(&self, name: &str, value: &impl Serialize) -> Result<(), DatabaseError> {
        self.write(|db| db.execute("REPLACE INTO settings VALUES (?, ?)", [name, &to_json(value)]))
            .map(drop)
    }
}

impl DatabaseState {
    fn write<T>(
        &mut self,
        durability: Durability,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        self.file.check()?;
        let commit = || {
            // While another program keeps the file locked, only the first write holds the lobby up.
            let timeout = if self.has_last_write_failed { Duration::ZERO } else { BUSY_TIMEOUT };
            self.connection.busy_timeout(timeout)?;
            // SQLite does not let this change within a transaction.
            self.connection.execute_batch(match durability {
                Durability::PowerCut => "PRAGMA synchronous = FULL",
                Durability::Crash => "PRAGMA synchronous = NORMAL",
            })?;
            let transaction =
                self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        };
        let written = commit().map_err(DatabaseError::from);
        // A failed write may have touched the files too.
        self.file.restamp();
        self.has_last_write_failed = written.is_err();
        written.inspect_err(|error| self.file.remember_damage(error))
    }
}

impl From<DatabaseError> for String {
    fn from(error: DatabaseError) -> Self {
        error.to_string()
    }
}

/// The time as the database keeps it, in milliseconds since 1970.
pub fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// The time as files and the admin's API give it, in seconds since 1970.
pub fn now_seconds() -> u64 {
    now_ms() as u64 / 1000
}

fn require_file(path: &Path, is_used: bool) -> Result<(), OpenError> {
    if is_used && is_missing_or_empty(path) {
        return Err(OpenError::Missing);
    }
    Ok(())
}

/// Takes all the missing steps in one transaction, so that a failure leaves the file as it was.
fn migrate(connection: &mut Connection, steps: &[&[&str]]) -> Result<(), OpenError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for sql in missing_steps(&transaction, steps)?.iter().copied().flatten() {
        transaction.execute_batch(sql)?;
    }
    let version = steps.len();
    transaction.execute_batch(&format!(
        "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}"
    ))?;
    Ok(transaction.commit()?)
}

/// The steps that a database has yet to take, unless it is not ours or is of a later version.
fn missing_steps<'a>(
    connection: &Connection,
    steps: &'a [&'a [&'a str]],
) -> Result<&'a [&'a [&'a str]], OpenError> {
    let number = |query: &str| connection.query_row(query, [], |row| row.get::<_, i32>(0));
    // A new file has no id yet, and no tables either.
    if number("PRAGMA application_id")? != APPLICATION_ID
        && number("SELECT count(*) FROM sqlite_schema")? > 0
    {
        return Err(OpenError::Foreign);
    }
    let found = number("PRAGMA user_version")?;
    let missing = usize::try_from(found).ok().and_then(|version| steps.get(version..));
    missing.ok_or(OpenError::UnknownVersion { found, ours: steps.len() })
}

fn player_id(row: &rusqlite::Row, column: usize) -> rusqlite::Result<PlayerId> {
    row.get(column).map(|id: i64| PlayerId(id as u64))
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only text keys")
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &[&str] = &["CREATE TABLE a (x)", "INSERT INTO a VALUES (7)"];
    const SECOND: &[&str] = &["ALTER TABLE a ADD y DEFAULT 8"];

    #[test]
    fn a_file_is_migrated_step_by_step_and_wholly_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        std::fs::write(&path, "").unwrap();
        let open =
            |steps: &[&[&str]]| Database::new(&path, steps).map_err(|error| error.to_string());
        open(&[FIRST]).unwrap();
        assert!(open(&[FIRST, SECOND, &["nonsense"]]).err().unwrap().contains("nonsense"));
        for _ in 0..2 {
            let sum = |db: &Connection| {
                db.query_row("SELECT sum(x + y) FROM a", [], |row| row.get::<_, i64>(0))
            };
            assert_eq!(open(&[FIRST, SECOND]).unwrap().read(sum).unwrap(), 15);
        }
        assert_eq!(
            open(&[FIRST]).err().unwrap(),
            "it is of format version 2, and this Retick reads up to version 1"
        );
    }

    /// SQLite syncs its log at each commit in the mode FULL, which is 2, and not in NORMAL.
    #[test]
    fn a_write_is_synced_unless_it_asks_not_to_be() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open(folder.path(), false).unwrap();
        let mode = || {
            database
                .read(|db| db.query_row("PRAGMA synchronous", [], |row| row.get::<_, i32>(0)))
                .unwrap()
        };
        let finished = retick_testkit::results::finished(&[0, 1], Default::default());
        let player = database.player(&[1; 32], 0).unwrap();
        let promises: [&dyn Fn() -> Result<(), DatabaseError>; 6] = [
            &|| database.begin_match(&finished.record),
            &|| database.finish_match(&finished).map(drop),
            &|| database.ban(player.id, None, "", None),
            &|| database.mute(&player.key_hash, None, 1),
            &|| database.invite([&player.key_hash]),
            &|| database.set("invite", &"code"),
        ];
        for write in promises {
            database.save_player(&player).unwrap();
            let for_tickets = mode();
            write().unwrap();
            assert_eq!((for_tickets, mode()), (1, 2));
        }
    }

    #[test]
    fn a_file_that_is_not_ours_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        let refusal = || {
            let before = std::fs::read(&path).unwrap();
            let error = Database::open(folder.path(), false).err().unwrap().to_string();
            assert!(
                error.contains(FILE_NAME) && std::fs::read(&path).unwrap() == before,
                "{error}"
            );
            error
        };
        Connection::open(&path).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
        assert!(refusal().contains("another program's database"));
        std::fs::write(&path, "some notes, saved under the wrong name").unwrap();
        assert!(refusal().contains("not a database"));
    }
}
