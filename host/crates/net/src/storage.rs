//! Where a machine keeps the saves and the reports of one match.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use retick_core::content::Content;
use retick_core::disk::{read_within, write_atomically};
use retick_core::log::SaveNumber;
use retick_script::Limits;
use retick_sim::{DesyncReport, FormatError, Save};

const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
const MAX_REPORTS: usize = 100;
const MAX_REPORT_BYTES: u64 = 256 << 20;
/// The saves of so many matches are kept, besides those that were written to within [`IN_USE`].
const MAX_MATCHES: usize = 20;
const IN_USE: Duration = Duration::from_secs(3600);

/// The saves and reports of one match, on one machine. Without one, a driver keeps saves in memory
/// and no reports.
pub trait Storage: Send {
    /// Keeps a save, and whichever files of its launch are in `content`. After an error, every
    /// older save is intact.
    fn write_save(&mut self, save: &Save, content: &Content) -> io::Result<()>;

    /// The save with this number. The caller verifies its state.
    fn read_save(&mut self, number: SaveNumber) -> Result<Save, FormatError>;

    /// The numbers of the saves, in rising order.
    fn saves(&mut self) -> Vec<SaveNumber>;

    /// Forgets a save that the match no longer offers.
    fn remove_save(&mut self, number: SaveNumber);

    /// Keeps a report.
    fn write_report(&mut self, report: &DesyncReport) -> io::Result<()>;
}

/// The default storage, which keeps saves in memory and drops reports.
#[derive(Default)]
pub(super) struct MemoryStorage(BTreeMap<SaveNumber, Save>);

impl Storage for MemoryStorage {
    fn write_save(&mut self, save: &Save, _: &Content) -> io::Result<()> {
        self.0.insert(save.number(), save.clone());
        Ok(())
    }

    fn read_save(&mut self, number: SaveNumber) -> Result<Save, FormatError> {
        Ok(self.0.get(&number).cloned().ok_or_else(no_such_save)?)
    }

    fn saves(&mut self) -> Vec<SaveNumber> {
        self.0.keys().copied().collect()
    }

    fn remove_save(&mut self, number: SaveNumber) {
        self.0.remove(&number);
    }

    fn write_report(&mut self, _: &DesyncReport) -> io::Result<()> {
        Ok(())
    }
}

fn no_such_save() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "this machine does not have it")
}

/// Files in a data folder: `saves/NAME/1.save` with its scripts in `saves/NAME/files`, and
/// `reports/NAME-….report`.
///
/// Writing a match's first save deletes the saves of old matches, and writing a report deletes old
/// reports.
#[derive(Clone, Debug)]
pub struct FolderStorage {
    saves: PathBuf,
    reports: PathBuf,
    name: String,
}

impl FolderStorage {
    /// Storage for the match of this name. Folders are created when they are first needed.
    pub fn new(data: &Path, name: &str) -> Self {
        // The name may come from a join address, and must not lead out of the folder.
        let safe = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' }
        };
        let name: String = name.chars().take(120).map(safe).collect();
        let name = if name.is_empty() { "match".into() } else { name };
        Self { saves: data.join("saves").join(&name), reports: data.join("reports"), name }
    }

    /// The folder of the match's saves.
    pub fn folder(&self) -> &Path {
        &self.saves
    }

    /// The save in this file, as [`Save::export`] gives it. It holds its scripts already, or they
    /// lie beside it.
    pub fn export(path: &Path) -> Result<Vec<u8>, FormatError> {
        let save = Save::read_file(path)?;
        let mut content = save.content().clone();
        for hash in save.launch().content() {
            if save.content().get(hash).is_some() {
                continue;
            }
            let beside = path.with_file_name("files").join(hash.to_string());
            // One that cannot be read is named as missing by `Save::export`.
            if let Ok(file) = read_within(&beside, Limits::MAX.file_bytes) {
                content.insert(file);
            }
        }
        save.export(&content)
    }

    #[doc(hidden)]
    pub fn path(&self, number: SaveNumber) -> PathBuf {
        self.saves.join(format!("{number}.save"))
    }

    fn prune_matches(&self) {
        let folders = newest_first(self.saves.parent().unwrap_or(&self.saves), |path| {
            path.join("files").is_dir()
        });
        for (rank, FolderEntry { age, path, .. }) in folders.into_iter().enumerate() {
            if age > MAX_AGE || rank >= MAX_MATCHES && age > IN_USE {
                warn_of(fs::remove_dir_all(&path), &path);
            }
        }
    }

    fn prune_reports(&self) {
        let reports = newest_first(&self.reports, |path| {
            path.extension().is_some_and(|extension| extension == "report")
        });
        let mut total = 0;
        for (rank, FolderEntry { age, path, bytes }) in reports.into_iter().enumerate() {
            total += bytes;
            // The newest report is kept however large it is.
            if age > MAX_AGE || rank >= MAX_REPORTS || rank > 0 && total > MAX_REPORT_BYTES {
                warn_of(fs::remove_file(&path), &path);
            }
        }
    }
}

impl Storage for FolderStorage {
    fn write_save(&mut self, save: &Save, content: &Content) -> io::Result<()> {
        let files = self.saves.join("files");
        if !files.is_dir() {
            fs::create_dir_all(&files)?;
            self.prune_matches();
        }
        // The files go first, so that no save is on disk without them.
        for hash in save.launch().content() {
            let Some(file) = content.get(hash) else { continue };
            let path = files.join(hash.to_string());
            // A file is named by its hash, so one of the right length is taken to be whole.
            if !fs::metadata(&path).is_ok_and(|found| found.len() == file.len() as u64) {
                write_atomically(&path, file)?;
            }
        }
        write_atomically(&self.path(save.number()), &save.to_bytes())
    }

    fn read_save(&mut self, number: SaveNumber) -> Result<Save, FormatError> {
        match Save::read_file(&self.path(number)) {
            Err(FormatError::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
                Err(no_such_save().into())
            }
            read => read,
        }
    }

    fn saves(&mut self) -> Vec<SaveNumber> {
        let names = fs::read_dir(&self.saves)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let numbers = names.filter_map(|name| name.to_str()?.strip_suffix(".save")?.parse().ok());
        let mut numbers: Vec<_> = numbers.map(SaveNumber).collect();
        numbers.sort_unstable();
        numbers
    }

    fn remove_save(&mut self, number: SaveNumber) {
        warn_of(fs::remove_file(self.path(number)), &self.path(number));
    }

    fn write_report(&mut self, report: &DesyncReport) -> io::Result<()> {
        fs::create_dir_all(&self.reports)?;
        // A peer's storage is named after its seat already, which the file's name should not say
        // twice.
        let stem = self
            .name
            .strip_suffix(report.machine())
            .map_or(&*self.name, |stem| stem.trim_end_matches('-'));
        let path = self.reports.join(format!(
            "{stem}-frame-{}-{}.report",
            report.frame(),
            report.machine()
        ));
        write_atomically(&path, &report.to_bytes())?;
        tracing::info!("wrote the report {}", path.display());
        self.prune_reports();
        Ok(())
    }
}

/// A file or a folder that may be pruned. Entries sort by age first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FolderEntry {
    age: Duration,
    path: PathBuf,
    bytes: u64,
}

/// The entries of a folder that pass the filter. Any that cannot be read are left out.
fn newest_first(folder: &Path, passes: impl Fn(&Path) -> bool) -> Vec<FolderEntry> {
    let now = SystemTime::now();
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if passes(&path)
            && let Ok(metadata) = entry.metadata()
            && let Ok(modified) = metadata.modified()
        {
            let age = now.duration_since(modified).unwrap_or_default();
            found.push(FolderEntry { age, path, bytes: metadata.len() });
        }
    }
    found.sort();
    found
}

/// Logs a failed removal, unless the file was gone already.
fn warn_of(removal: io::Result<()>, path: &Path) {
    if let Some(error) = removal.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        tracing::warn!("{} cannot be deleted: {error}", path.display());
    }
}
