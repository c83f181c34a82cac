//! `retick dev`: a match that gets each save of a project.

mod server;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use retick_core::content::ContentHash;
use retick_core::text::unknown;
use retick_core::toml_file::fold_name;
use retick_library::files::{Files, Key, Role};
use retick_library::{Library, Variant};
use retick_script::{Engine, EngineOptions};
use retick_server::Config;
use retick_sim::Launch;

use crate::Verdict;
use crate::dev::server::{Build, BuildSender};
use crate::project::{MANIFEST, Project, ScriptKind, Trial};

/// A project has few files, so looking at all of them this often is cheap.
const POLL: Duration = Duration::from_millis(30);
const USUAL_MOST_SEATS: usize = 4;
/// Larger files are not source code, and are told apart by their size and time.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

#[derive(clap::Args, Clone)]
pub struct Arguments {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The variant to try the script in [default: the project's own, or arena]
    #[arg(long = "for", value_name = "VARIANT")]
    game: Option<String>,
    /// A folder of scripts, maps and variant files, over the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// The number of seats, of which the computer has all but yours [default: the most that the
    /// game has, up to 4]
    #[arg(long, value_name = "N")]
    players: Option<usize>,
    /// The map [default: the game's first that has room]
    #[arg(long, value_name = "NAME")]
    map: Option<String>,
    /// Decides all randomness in the first match
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Where to serve the page, which has no password: HOST:PORT, or either alone
    #[arg(long, value_name = "ADDR", value_parser = Config::address, default_value = "127.0.0.1:7460")]
    listen: SocketAddr,
}

/// The size and time of each of a project's files.
type Stamps = BTreeMap<PathBuf, Option<(u64, SystemTime)>>;

struct Builder {
    arguments: Arguments,
    engine: Engine,
    project: Project,
    /// The hash of each file as it was last seen.
    seen: Option<BTreeMap<PathBuf, ContentHash>>,
    /// The compiler's warnings, unless the code has changed since it last compiled.
    compiled: Option<String>,
    library: Option<Arc<Library>>,
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    ensure!(
        project.manifest.kind != ScriptKind::Scoring,
        "a scoring script plays no part in a match; try it with `retick check` or `retick queue-sim`"
    );
    let engine = Engine::with_cache(EngineOptions::default(), &project.root.join("target"))?;
    let (server, builds) = server::server(&engine, arguments.listen)?;
    let builder = Builder {
        arguments: arguments.clone(),
        engine,
        project,
        seen: None,
        compiled: None,
        library: None,
    };
    std::thread::Builder::new().name("builder".into()).spawn(move || builder.follow(&builds))?;
    tracing::info!("open this address in a browser, save to rebuild, and press Ctrl-C to stop");
    writeln!(std::io::stdout(), "{}", server.port.url())?;
    tokio::runtime::Runtime::new()?.block_on(server.run())?;
    Ok(Verdict::Fine)
}

impl Builder {
    /// Builds whenever the files have changed and then stood still for a moment.
    fn follow(mut self, builds: &BuildSender) {
        let mut built = None;
        let mut last = None;
        let mut quiet_at = Instant::now();
        let mut is_withheld = false;
        loop {
            let began = Instant::now();
            let stamps = self.stamps();
            let cost = began.elapsed();
            if built.as_ref() == Some(&stamps) {
                quiet_at = began;
            } else if last.as_ref() == Some(&stamps) {
                let outcome = self.revise(builds, quiet_at).transpose();
                // A compiler may have read any part of a save that landed while it ran, so its word
                // is on no one version. That is withheld, though not twice in a row, or steady
                // saving would show nothing.
                let is_overtaken =
                    outcome.is_some() && !self.code(&stamps).eq(self.code(&self.stamps()));
                is_withheld = is_overtaken && !is_withheld;
                if let Some(outcome) = outcome.filter(|_| !is_withheld) {
                    let outcome = outcome.map_err(|error| format!("{error:#}"));
                    builds.built(outcome.inspect_err(|error| eprintln!("{error}")));
                }
                self.compiled.take_if(|_| is_overtaken);
                built = (!is_overtaken).then(|| stamps.clone());
                quiet_at = began;
            }
            last = Some(stamps);
            std::thread::sleep(POLL.max(cost * 10));
        }
    }

    fn stamps(&self) -> Stamps {
        let stamp = |path: PathBuf| {
            let stamp =
                fs::metadata(&path).and_then(|metadata| Ok((metadata.len(), metadata.modified()?)));
            (path, stamp.ok())
        };
        self.project.sources().unwrap_or_default().into_iter().map(stamp).collect()
    }

    /// Those of some files that a compiler may read.
    fn code<'a, T>(
        &self,
        files: &'a BTreeMap<PathBuf, T>,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a T)> + use<'a, T> {
        let data = ["variants", "maps", "assets"].map(|folder| self.project.root.join(folder));
        files.iter().filter(move |(path, _)| !data.iter().any(|folder| path.starts_with(folder)))
    }

    /// There is no build if no file's bytes have changed, unless the last one failed: a tool may
    /// have been missing.
    fn revise(&mut self, builds: &BuildSender, saved_at: Instant) -> Result<Option<Build>> {
        let mut hashes = BTreeMap::new();
        let mut sources = BTreeMap::new();
        for (path, stamp) in self.stamps() {
            let name = path.strip_prefix(&self.project.root)?.to_string_lossy().replace('\\', "/");
            let is_small = path.is_file() && stamp.is_some_and(|(len, _)| len <= MAX_SOURCE_BYTES);
            let bytes = is_small.then(|| fs::read(&path).ok()).flatten();
            hashes.insert(
                path,
                ContentHash::of(bytes.as_deref().unwrap_or(format!("{stamp:?}").as_bytes())),
            );
            // A fault within the SDK is of more use where the project called it.
            let text = bytes
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .filter(|_| !name.starts_with("sdk/"));
            sources.extend(text.map(|text| (name, text)));
        }
        match self.seen.replace(hashes.clone()) {
            Some(seen) if seen == hashes && self.compiled.is_some() => return Ok(None),
            Some(seen) if self.code(&seen).eq(self.code(&hashes)) => {}
            _ => self.compiled = None,
        }
        builds.building();
        self.project = Project::open(&self.project.root.join(MANIFEST))?;
        let warnings = match &self.compiled {
            Some(warnings) => warnings.clone(),
            None => self.project.build()?.warnings,
        };
        self.compiled = Some(warnings.clone());
        let (library, variant) = self.load()?;
        let launch = self.launch(library.variant(&variant)?)?;
        self.library = Some(library.clone());
        Ok(Some(Build { launch, library, sources, warnings, saved_at }))
    }

    /// The library, and the name of the variant to play.
    fn load(&self) -> Result<(Arc<Library>, String)> {
        let Self { arguments, engine, project: Project { root, manifest }, .. } = self;
        let folders: Vec<_> = arguments.scripts.iter().chain([root]).cloned().collect();
        let mut files = Files::read_all(&folders, engine.limits())?;
        let trial = Trial {
            script: &manifest.name,
            is_ability: manifest.kind == ScriptKind::Ability,
            wanted: arguments.game.as_deref(),
            written_for: manifest.game.as_deref(),
        };
        let variant = trial.variant(engine, &folders, &mut files)?;
        let library = Library::new(engine, files, self.library.as_deref());
        library.flaw(&Key::new(Role::Script, &manifest.name)).map_or(Ok(()), Err)?;
        library.vet_variant(&variant)?;
        Ok((Arc::new(library), variant))
    }

    fn launch(&self, variant: &Variant) -> Result<Launch> {
        let Arguments { players, map, seed, .. } = &self.arguments;
        let names = || variant.maps().iter().map(|map| map.name.as_str());
        let wanted = map.as_deref().map(fold_name);
        let maps: Vec<_> = variant
            .maps()
            .iter()
            .filter(|map| wanted.as_ref().is_none_or(|name| *name == map.name))
            .collect();
        let room = maps.iter().map(|map| map.max_players).max();
        let room = room.with_context(|| {
            unknown("map of this game named", map.as_deref().unwrap_or_default(), names())
        })?;
        let sizes = || variant.line_ups().iter().map(|line_up| line_up.seats());
        let usual =
            sizes().filter(|seats| *seats <= USUAL_MOST_SEATS.min(room)).max().or(sizes().min());
        let seats = players.or(usual).unwrap_or(0);
        // This says which sizes there are, if that is not one.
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
