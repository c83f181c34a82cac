//! Prepares the lobby's matches, and hands them to a host.
//!
//! A match that the queue has formed is written as a launch file and read back, so that it takes
//! the same path as one that an admin starts by hand.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use retick_core::disk::name_part;
use retick_core::log::{FrameLog, Seat};
use retick_core::toml_file::FileError;
use retick_library::{Library, LineUp};
use retick_lobby::Input;
use retick_lobby::host::{LaunchEvent, LaunchSource, MatchId, MatchPlan, PlannedSeat};
use retick_lobby::record::{Checkpoint, MatchRecord};
use retick_queue::{Game, LaunchFile, Layout, Start, TeamMode};
use retick_script::Mode;
use retick_sim::{Fault, Launch, Match, MatchError};

use super::message::{Mailbox, Message};
use crate::ServerState;
use crate::matches::host::{MatchHost, NewMatch};
use crate::matches::runner::{MatchServices, STACK_BYTES, match_options};
use crate::storage::database::{DatabaseError, now_seconds};

/// How many launch files are kept.
const MAX_FILES: usize = 200;

/// The frames that a trial plays after the first, to see how much memory a frame changes.
const TRIAL_FRAMES: usize = 2;

/// About as many past frames as a running match keeps.
const RETAINED_FRAMES: usize = 150;

pub(super) struct Launcher {
    shared: Arc<ServerState>,
    mailbox: Mailbox,
    prepared: BTreeMap<MatchId, Prepared>,
}

/// A launch file, and what it comes to.
struct Prepared {
    text: Vec<u8>,
    launch: Launch,
    library: Arc<Library>,
    /// What the match is expected to take. Its trial sets it.
    memory_bytes: Arc<std::sync::OnceLock<usize>>,
}

#[derive(Debug, thiserror::Error)]
enum LaunchError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{origin}: {error}")]
    Variant { origin: String, error: FileError },
    #[error(transparent)]
    Match(#[from] MatchError),
    /// The variant's own script has faulted in the first frame.
    #[error("{0}")]
    Fault(Box<Fault>),
    #[error(transparent)]
    Thread(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("the server has a bug")]
    Panic,
}

impl Launcher {
    pub fn new(shared: Arc<ServerState>, mailbox: Mailbox) -> Self {
        Self { shared, mailbox, prepared: BTreeMap::new() }
    }

    /// Makes a match's launch, and begins its trial, whose outcome comes to the lobby's mailbox.
    pub fn prepare(
        &mut self,
        id: MatchId,
        source: LaunchSource,
        library: &Arc<Library>,
    ) -> LaunchEvent {
        match self.try_prepare(id, source, library) {
            Ok(plan) => LaunchEvent::Planned(plan.into()),
            Err(error) => LaunchEvent::Failed { reason: error.to_string(), is_out_of_room: false },
        }
    }

    fn try_prepare(
        &mut self,
        id: MatchId,
        source: LaunchSource,
        offered: &Arc<Library>,
    ) -> Result<MatchPlan, LaunchError> {
        let mut owners = Vec::new();
        let (file_name, text, library) = match source {
            LaunchSource::Queue(start) => {
                let launch = self.launch_of(&start, offered)?;
                // A file names no owners, so one that is launched again changes no record.
                owners
                    .extend(launch.supplement.profiles.iter().map(|profile| profile.owner.clone()));
                (None, LaunchFile::write(&launch).into(), offered.clone())
            }
            // An admin may launch what they have only just uploaded.
            LaunchSource::File { origin, text } => {
                (Some(origin), text, self.shared.registry.library())
            }
        };
        let origin = file_name.as_deref().unwrap_or("the launch file");
        let file = LaunchFile::parse(origin, &text)?;
        let variant = library
            .variant(file.variant())
            .map_err(|error| LaunchError::Variant { origin: origin.into(), error })?;
        let mut launch = file.launch(variant)?;
        for (profile, owner) in launch.supplement.profiles.iter_mut().zip(owners) {
            profile.owner = owner;
        }
        if launch.is_secret() && !file.has_seed() {
            launch.seed = secret_seed()?;
        }

        let team_size = |team| {
            launch.players.iter().filter(|player| player.team as usize == team).count() as u32
        };
        let teams: Vec<_> = (0..launch.teams()).map(team_size).collect();
        // A launch file may have teams that are none of the variant's line-ups.
        let mode = variant
            .line_ups()
            .iter()
            .find(|line_up| line_up.teams == teams)
            .map_or(Mode::Teams, |line_up| line_up.mode);
        let map = variant.maps().iter().find(|map| map.name == launch.map.name);
        let seats = launch.players.iter().map(|player| PlannedSeat {
            name: player.name.clone(),
            team: player.team,
            is_computer: player.computer,
        });
        let links = self.shared.services.assets.publish(&launch, library.content());
        let plan = MatchPlan {
            game: Game::new(variant, &LineUp { mode, teams }, &launch.map.name),
            title: launch.title.clone(),
            map_title: map.map_or(&launch.map.name, |map| &map.title).clone(),
            seed: launch.seed,
            boxes: Layout::of(&launch),
            seats: seats.collect(),
            assets: links.into_iter().map(|link| link.url).collect(),
            is_ranked: variant.ranked(),
            takes_newcomers: variant.drop_in(),
            is_secret: launch.is_secret(),
        };
        let prepared = Prepared { text, launch, library, memory_bytes: Arc::default() };
        self.begin_trial(id, &prepared, file_name)?;
        self.prepared.insert(id, prepared);
        Ok(plan)
    }

    /// Adds its players' records, and the start boxes that the admin prefers, or that are usual on its map.
    fn launch_of(&self, start: &Start, library: &Library) -> Result<Launch, LaunchError> {
        let variant = library.variant(&start.game.variant)?;
        let mut launch = start.launch(variant)?;
        if launch.is_secret() {
            launch.seed = secret_seed()?;
        }
        for (seat, member) in (0..).map(Seat).zip(&start.seats) {
            if let Some(member) = member {
                let profile = launch.profile_mut(seat);
                self.shared.database.add_record(profile, member.id, variant.mod_name())?;
            }
        }
        let teams = start.game.teams.len();
        let mode = TeamMode::of(start.game.mode, teams);
        if let Some(map) = variant.maps().iter().find(|map| map.name == start.game.map)
            && let Some((layout, _)) = self.shared.database.layout(&map.name, map.size, mode, teams)
        {
            layout.apply(&mut launch);
        }
        Ok(launch)
    }

    /// Sets the match up and throws it away, on a thread of its own, to learn whether the variant's
    /// script can, and how much memory it takes.
    fn begin_trial(
        &self,
        id: MatchId,
        prepared: &Prepared,
        file_name: Option<String>,
    ) -> io::Result<()> {
        let services = self.shared.services.clone();
        let mailbox = self.mailbox.clone();
        let launch = prepared.launch.clone();
        let library = prepared.library.clone();
        let memory_bytes = prepared.memory_bytes.clone();
        let thread = std::thread::Builder::new().name("trial".into()).stack_size(STACK_BYTES);
        thread.spawn(move || {
            // The lobby must get an answer, or the players would wait for ever.
            let outcome =
                catch_unwind(AssertUnwindSafe(|| play_trial(&services, &launch, &library)));
            let event = match outcome.unwrap_or(Err(LaunchError::Panic)) {
                Ok(bytes) => {
                    memory_bytes.get_or_init(|| bytes);
                    LaunchEvent::TrialPassed
                }
                Err(error) => {
                    let reason = match file_name {
                        Some(name) => format!("{name}: the match could not be set up: {error}"),
                        None => error.to_string(),
                    };
                    LaunchEvent::Failed { reason, is_out_of_room: false }
                }
            };
            mailbox.send(Message::Input(Input::Launch(id, event)));
        })?;
        Ok(())
    }

    pub fn open(
        &mut self,
        id: MatchId,
        record: MatchRecord,
        checkpoint: &Checkpoint,
        host: &mut dyn MatchHost,
    ) -> LaunchEvent {
        let prepared =
            self.prepared.remove(&id).expect("the lobby opens only what it has prepared");
        let name = record.name.clone();
        let new_match = NewMatch {
            id,
            launch: &prepared.launch,
            content: prepared.library.content(),
            memory_bytes: prepared.memory_bytes.get().copied().unwrap_or(0),
            record,
            checkpoint,
        };
        if let Err(error) = host.open(new_match) {
            return LaunchEvent::Failed {
                is_out_of_room: error.is_out_of_room,
                reason: error.reason,
            };
        }
        if let Err(error) = prepared.keep_file(&self.shared.config.data, &name) {
            tracing::warn!("the launch file of match {name} is not kept: {error}");
        }
        LaunchEvent::Opened
    }

    pub fn cancel(&mut self, id: MatchId) {
        self.prepared.remove(&id);
    }
}

impl Prepared {
    /// Keeps the file in the data folder, and deletes the oldest there.
    fn keep_file(&self, data: &Path, match_name: &str) -> io::Result<()> {
        let folder = data.join("launches");
        fs::create_dir_all(&folder)?;
        let variant = name_part(&self.launch.variant);
        let name = format!("{}-{match_name}-{variant}.toml", now_seconds());
        fs::write(folder.join(name), &self.text)?;

        // A file that an admin has put there or renamed stays.
        let is_ours = |name: &String| {
            let time = name.split_once('-').map_or("", |(time, _)| time);
            name.ends_with(".toml") && time.len() >= 10 && time.parse::<u64>().is_ok()
        };
        let names = fs::read_dir(&folder)?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let names: BTreeSet<_> = names.filter(is_ours).collect();
        for name in names.iter().rev().skip(MAX_FILES) {
            fs::remove_file(folder.join(name))?;
        }
        Ok(())
    }
}

/// The queue's seeds follow from one key, and other matches show theirs to their players.
fn secret_seed() -> io::Result<u64> {
    crate::random::bytes().map(u64::from_le_bytes)
}

/// Plays the first frames of a match, and gives the memory that it is likely to take.
fn play_trial(
    services: &MatchServices,
    launch: &Launch,
    library: &Library,
) -> Result<usize, LaunchError> {
    let _permit = services.trial_runs.acquire();
    let mut options = match_options();
    options.history = TRIAL_FRAMES + 1;
    let mut game = Match::new(&services.engine, launch, library.content(), options)?;
    let faults = game.step(&FrameLog::default())?.faults;
    if let Some(fault) = faults.into_iter().find(|fault| fault.index == 0) {
        return Err(LaunchError::Fault(fault.into()));
    }
    // Scripts may set themselves up in any one frame. What every frame adds is history.
    let mut bytes = game.footprint();
    let mut least_growth = usize::MAX;
    for _ in 0..TRIAL_FRAMES {
        game.step(&FrameLog::default())?;
        least_growth = least_growth.min(game.footprint().saturating_sub(bytes));
        bytes = game.footprint();
    }
    Ok(bytes + least_growth.saturating_mul(RETAINED_FRAMES).min(options.history_bytes))
}
