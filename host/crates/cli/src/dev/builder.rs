//! The thread that watches a project's files, and builds it when they change.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use retick_core::content::ContentHash;
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, fold_name};
use retick_library::files::{File, Files, Key, Role};
use retick_library::{Library, Variant};
use retick_script::Kind;
use retick_sim::Launch;

use super::Arguments;
use super::server::{Build, BuildSender};
use super::subject::{SCORING_ADVICE, Subject};
use crate::project::{Built, Toolbox, VariantChoice};

/// A project has few files, so looking at all of them this often is cheap.
const POLL_INTERVAL: Duration = Duration::from_millis(30);
const DEFAULT_MAX_SEATS: usize = 4;
/// Larger files are not source code, and are compared by their size and time alone.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// A file's size and modification time.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: SystemTime,
}

/// Each of a project's files, with its stamp if that can be read.
type Stamps = BTreeMap<PathBuf, Option<Stamp>>;

/// What a compilation gave.
#[derive(Clone)]
struct BuiltScript {
    file: File,
    warnings: String,
}

/// A project or a lone file, and what is remembered of its last build.
pub(crate) struct Builder {
    arguments: Arguments,
    tools: Toolbox,
    subject: Subject,
    /// The hash of each file as it was last seen.
    hashes: Option<BTreeMap<PathBuf, ContentHash>>,
    /// `None` means that the code must be compiled again.
    script: Option<BuiltScript>,
    /// The last library, whose compiled scripts the next one reuses.
    library: Option<Arc<Library>>,
}

impl Builder {
    pub(crate) fn new(arguments: Arguments, tools: Toolbox, subject: Subject) -> Self {
        Self { arguments, tools, subject, hashes: None, script: None, library: None }
    }

    /// Builds whenever the files have changed, and then stayed the same for two polls in a row.
    pub(crate) fn watch(mut self, builds: &BuildSender) {
        let mut built = None;
        let mut previous = None;
        // The last poll before a change, which is taken for the time of the save.
        let mut unchanged_at = Instant::now();
        let mut is_withheld = false;
        loop {
            let poll_start = Instant::now();
            let stamps = self.stamps();
            let poll_time = poll_start.elapsed();
            if built.as_ref() == Some(&stamps) {
                unchanged_at = poll_start;
            } else if previous.as_ref() == Some(&stamps) {
                let outcome = self.rebuild(builds, unchanged_at).transpose();
                // If a file was saved while the compiler ran, it may have read a mix of versions.
                // Such a result is withheld, but never twice in a row, or steady saving would show
                // nothing.
                let is_stale = outcome.is_some() && !self.has_same_code(&stamps, &self.stamps());
                is_withheld = is_stale && !is_withheld;
                if !is_withheld && let Some(outcome) = outcome {
                    send_outcome(builds, outcome);
                }
                if is_stale {
                    self.script = None;
                    built = None;
                } else {
                    built = Some(stamps.clone());
                }
                unchanged_at = poll_start;
            }
            previous = Some(stamps);
            // However large the project is, polling takes under a tenth of a core.
            std::thread::sleep(POLL_INTERVAL.max(poll_time * 10));
        }
    }

    fn stamps(&self) -> Stamps {
        let mut stamps = Stamps::new();
        for path in self.subject.files() {
            let stamp = fs::metadata(&path).and_then(|metadata| {
                Ok(Stamp { bytes: metadata.len(), modified: metadata.modified()? })
            });
            stamps.insert(path, stamp.ok());
        }
        stamps
    }

    /// Whether two listings agree on every file that a compiler may read.
    fn has_same_code<T: PartialEq>(
        &self,
        old: &BTreeMap<PathBuf, T>,
        new: &BTreeMap<PathBuf, T>,
    ) -> bool {
        let data = ["variants", "maps", "assets"].map(|folder| self.subject.root().join(folder));
        let is_code = |path: &PathBuf| !data.iter().any(|folder| path.starts_with(folder));
        let old_code = old.iter().filter(|(path, _)| is_code(path));
        let new_code = new.iter().filter(|(path, _)| is_code(path));
        old_code.eq(new_code)
    }

    /// Returns `None` if no file's bytes have changed. A failed compilation is tried again even
    /// then, because a missing tool may have been installed.
    fn rebuild(&mut self, builds: &BuildSender, saved_at: Instant) -> Result<Option<Build>> {
        let mut hashes = BTreeMap::new();
        let mut sources = BTreeMap::new();
        for (path, stamp) in self.stamps() {
            let name = path.strip_prefix(self.subject.root())?.to_string_lossy().replace('\\', "/");
            let is_small =
                path.is_file() && stamp.is_some_and(|stamp| stamp.bytes <= MAX_SOURCE_BYTES);
            let bytes = if is_small { fs::read(&path).ok() } else { None };
            let hash = match &bytes {
                Some(bytes) => ContentHash::of(bytes),
                None => ContentHash::of(format!("{stamp:?}").as_bytes()),
            };
            hashes.insert(path, hash);
            // The SDK is left out, so that a fault within it is shown where the project called it.
            if !name.starts_with("sdk/")
                && let Some(bytes) = bytes
                && let Ok(text) = String::from_utf8(bytes)
            {
                sources.insert(name, text);
            }
        }
        match self.hashes.replace(hashes.clone()) {
            Some(old) if old == hashes && self.script.is_some() => return Ok(None),
            // Variants, maps and assets are only loaded again, which needs no compiler.
            Some(old) if self.has_same_code(&old, &hashes) => {}
            _ => self.script = None,
        }

        builds.started();
        // The manifest may be among the files that changed.
        self.subject.reopen()?;
        let script = match self.script.take() {
            Some(script) => script,
            None => {
                let Built { component, warnings } = self.subject.compile(&mut self.tools)?;
                let origin = self.subject.origin().display().to_string();
                BuiltScript { file: File::new(origin, Ok(component.into())), warnings }
            }
        };
        self.script = Some(script.clone());
        let (library, variant) = self.load(script.file)?;
        let launch = self.launch(library.variant(&variant)?)?;
        self.library = Some(library.clone());
        Ok(Some(Build { launch, library, sources, warnings: script.warnings, saved_at }))
    }

    /// Returns the library, and the name of the variant to play.
    fn load(&self, file: File) -> Result<(Arc<Library>, String)> {
        let engine = &self.tools.engine;
        let project = self.subject.project();
        let name = self.subject.name();
        let script = engine.script(&file.bytes.clone()?);
        let script = script.map_err(|error| FileError::new(&file.origin, error))?;
        ensure!(script.kind != Kind::Scoring, SCORING_ADVICE);

        let mut folders = self.arguments.scripts.clone();
        folders.extend(project.map(|project| project.root.clone()));
        let mut files = Files::read_all(&folders, engine.limits())?;
        files.by_key.insert(Key::new(Role::Script, name), file);
        let choice = VariantChoice {
            script: name,
            is_ability: script.kind == Kind::Ability,
            wanted: self.arguments.game.as_deref(),
            written_for: project.and_then(|project| project.manifest.game.as_deref()),
        };
        let variant = choice.resolve(engine, &folders, &mut files)?;
        let library = Library::new(engine, files, self.library.as_deref());
        library.vet_variant(&variant)?;
        Ok((Arc::new(library), variant))
    }

    /// A match with the modder in the first seat.
    fn launch(&self, variant: &Variant) -> Result<Launch> {
        let Arguments { players, map, seed, .. } = &self.arguments;
        let wanted = map.as_deref().map(fold_name);
        let maps: Vec<_> = variant
            .maps()
            .iter()
            .filter(|map| wanted.as_ref().is_none_or(|name| *name == map.name))
            .collect();
        let room = maps.iter().map(|map| map.max_players).max().with_context(|| {
            let names = variant.maps().iter().map(|map| map.name.as_str());
            unknown("map of this game named", map.as_deref().unwrap_or_default(), names)
        })?;

        let sizes = || variant.line_ups().iter().map(|line_up| line_up.seats());
        let largest_fitting = sizes().filter(|seats| *seats <= DEFAULT_MAX_SEATS.min(room)).max();
        let seats = players.or(largest_fitting).or(sizes().min()).unwrap_or(0);
        // This is called for its error, which lists the sizes that the variant has.
        variant.launch_for(seats, *seed)?;

        let line_up = variant.line_ups().iter().find(|line_up| line_up.seats() == seats);
        let map = maps.into_iter().find(|map| map.max_players >= seats);
        let (line_up, map) = line_up
            .zip(map)
            .with_context(|| format!("the map has room for only {room} players"))?;
        let mut launch = variant.launch(line_up, map, *seed)?;
        launch.players[0].name = "You".into();
        launch.players[0].computer = false;
        Ok(launch)
    }
}

/// An error is shown both in the terminal and on the page.
fn send_outcome(builds: &BuildSender, outcome: Result<Build>) {
    match outcome {
        Ok(build) => builds.succeeded(build),
        Err(error) => {
            let message = format!("{error:#}");
            eprintln!("{message}");
            builds.failed(message);
        }
    }
}
