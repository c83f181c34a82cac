//! What the server remembers between runs, in one SQLite file.
//!
//! A write has reached the operating system when it returns, so it outlives the process however that ends.

mod history;
mod maps;
mod moderation;
mod players;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use history::Entrant;
pub use moderation::Ban;
pub use players::{KeyHash, Membership, Record};

use super::lock;
use crate::FileError;
use crate::queue::PlayerId;

pub const FILE_NAME: &str = "retick.db";

/// Step `n` takes the file from format version `n` to the next. A step that has been released never changes.
const STEPS: &[&[&str]] = &[&[include_str!("players.sql"), include_str!("maps.sql"), include_str!("history.sql")]];

/// "Rtck", by which SQLite's header tells our files from others.
const APPLICATION_ID: i32 = 0x5274_636b;

/// How long a write waits for another program that has the file locked.
const PATIENCE: Duration = Duration::from_secs(2);

/// The database. Clones share one connection, and its calls block.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

#[derive(Debug, thiserror::Error)]
#[error("the server's database has failed: {0}")]
pub struct StoreError(#[from] rusqlite::Error);

impl Store {
    /// Opens the database in a data folder, and brings its format up to date. If there is none and none can be
    /// made, the server runs with one in memory.
    pub fn open(data: &Path) -> Result<Self, FileError> {
        let path = data.join(FILE_NAME);
        // It holds players' addresses and the invite code.
        let mut private = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
        let opened = std::fs::create_dir_all(data)
            .map(|()| _ = private.write(true).create_new(true).open(&path))
            .map_err(|error| error.to_string())
            .and_then(|()| Connection::open(&path).map_err(|error| error.to_string()));
        let connection = match opened {
            Err(why) if !path.exists() => {
                tracing::warn!("players and results will be forgotten at the next start: {}: {why}", path.display());
                Connection::open_in_memory().map_err(|error| error.to_string())
            }
            opened => opened,
        };
        connection
            .and_then(|connection| Self::new(connection, STEPS))
            .map_err(|why| FileError::new(path.display(), why))
    }

    #[cfg(test)]
    pub fn in_memory() -> Self {
        Self::new(Connection::open_in_memory().unwrap(), STEPS).unwrap()
    }

    fn new(mut connection: Connection, steps: &[&[&str]]) -> Result<Self, String> {
        let failed = |error: rusqlite::Error| error.to_string();
        connection.busy_timeout(PATIENCE).map_err(failed)?;
        migrate(&mut connection, steps).map_err(|error| error.to_string())?;
        let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON";
        connection.execute_batch(pragmas).map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// Copies a data folder's database as it is at one moment, though a server may be writing to it.
    pub fn copy(data: &Path, to: &Path) -> Result<(), FileError> {
        let path = data.join(FILE_NAME);
        let copy = || {
            let source = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            source.busy_timeout(PATIENCE)?;
            source.execute("VACUUM INTO ?", [to.to_string_lossy()])
        };
        copy().map(drop).map_err(|error| FileError::new(path.display(), error))
    }

    /// Reads every page, and says what is damaged.
    pub fn verify(&self) -> Result<(), String> {
        let verdict: String = self.read(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict == "ok" { Ok(()) } else { Err(format!("the database is damaged: {verdict}")) }
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        Ok(query(&lock(&self.0))?)
    }

    /// Makes all of the changes, or none.
    pub fn write<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let mut connection = lock(&self.0);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = change(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }

    pub fn setting<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, StoreError> {
        let query = "SELECT value FROM settings WHERE name = ?";
        Ok(self.read(|db| db.query_row(query, [name], |row| from_json(row, 0)).optional())?.unwrap_or_default())
    }

    pub fn set(&self, name: &str, value: &impl Serialize) -> Result<(), StoreError> {
        self.write(|db| db.execute("REPLACE INTO settings VALUES (?, ?)", [name, &to_json(value)])).map(drop)
    }
}

impl From<StoreError> for String {
    fn from(error: StoreError) -> Self {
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

fn migrate(connection: &mut Connection, steps: &[&[&str]]) -> Result<(), Box<dyn std::error::Error>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query: &str| transaction.query_row(query, [], |row| row.get::<_, i32>(0));
    if number("PRAGMA application_id")? != APPLICATION_ID && number("SELECT count(*) FROM sqlite_schema")? > 0 {
        return Err("it is another program's database; move it away, or choose another folder with --data".into());
    }
    let (version, ours) = (number("PRAGMA user_version")?, steps.len());
    let Some(missing) = usize::try_from(version).ok().and_then(|version| steps.get(version..)) else {
        return Err(format!("it is of format version {version}, and this Retick reads up to version {ours}").into());
    };
    missing.iter().copied().flatten().try_for_each(|sql| transaction.execute_batch(sql))?;
    transaction.execute_batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {ours}"))?;
    Ok(transaction.commit()?)
}

fn player_id(row: &rusqlite::Row, column: usize) -> rusqlite::Result<PlayerId> {
    row.get(column).map(|id: i64| PlayerId(id as u64))
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only text keys")
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &[&str] = &["CREATE TABLE a (x)", "INSERT INTO a VALUES (7)"];
    const SECOND: &[&str] = &["ALTER TABLE a ADD y DEFAULT 8"];

    #[test]
    fn a_file_is_migrated_step_by_step_and_wholly_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let open = |steps: &[&[&str]]| Store::new(Connection::open(folder.path().join("db")).unwrap(), steps);
        open(&[FIRST]).unwrap();
        assert!(open(&[FIRST, SECOND, &["nonsense"]]).err().unwrap().contains("nonsense"));
        for _ in 0..2 {
            let sum = |db: &Connection| db.query_row("SELECT sum(x + y) FROM a", [], |row| row.get::<_, i64>(0));
            assert_eq!(open(&[FIRST, SECOND]).unwrap().read(sum).unwrap(), 15);
        }
        assert_eq!(open(&[FIRST]).err().unwrap(), "it is of format version 2, and this Retick reads up to version 1");
    }

    #[test]
    fn a_file_that_is_not_ours_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        let refusal = || {
            let before = std::fs::read(&path).unwrap();
            let error = Store::open(folder.path()).err().unwrap().to_string();
            assert!(error.contains(FILE_NAME) && std::fs::read(&path).unwrap() == before, "{error}");
            error
        };
        Connection::open(&path).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
        assert!(refusal().contains("another program's database"));
        std::fs::write(&path, "some notes, saved under the wrong name").unwrap();
        assert!(refusal().contains("not a database"));
    }
}
