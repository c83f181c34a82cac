//! From a match that has been formed to one that runs. It becomes a launch file, its set-up is
//! rehearsed, and its players fetch what they lack. Until all that has gone well they keep the time
//! that they have waited.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::FrameLog;
use retick_core::text::printable;
use retick_library::Library;
use retick_queue::{Game, LaunchFile, PlayerId, Start, TeamMode, Ticket};
use retick_script::Mode;
use retick_sim::{Launch, Match};

use super::{Lobby, random_word};
use crate::ServerState;
use crate::http::protocol::LobbyEvent;
use crate::matches::runner::{MatchId, MatchServices, STACK_BYTES, match_options};

/// How long a match waits for its pages to fetch its assets. A page that is later draws them as
/// they come.
const FETCH_TIME: Duration = Duration::from_secs(10);

/// How long a variant that could not be set up is left out, unless the library changes.
const SUSPENSION: Duration = Duration::from_secs(60);

/// How many launch files are kept.
const MAX_FILES: usize = 200;

/// The frames that a rehearsal plays after the first, to see how much memory a frame changes.
const REHEARSED_FRAMES: usize = 2;

/// About as many past frames as a running match keeps.
const RETAINED_FRAMES: usize = 150;

pub const NOT_RANKED: &str = "this game is not ranked";

/// How a match counts, and who may know of it.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Why no rating is at stake, if none is.
    pub unrated: Option<&'static str>,
    pub private: bool,
}

/// A launch file, and what it comes to.
#[derive(Clone)]
pub struct Plan {
    pub text: Vec<u8>,
    pub launch: Launch,
    pub game: Game,
    pub library: Arc<Library>,
    /// What the match is expected to take, once it has been rehearsed.
    pub memory_bytes: usize,
}

pub struct Starting {
    pub plan: Plan,
    /// Who has each seat.
    pub seats: Vec<Option<PlayerId>>,
    pub tickets: Vec<Ticket>,
    pub terms: Terms,
    is_rehearsed: bool,
    fetching: BTreeSet<PlayerId>,
    fetch_until: Duration,
}

impl Plan {
    pub fn read(library: Arc<Library>, origin: &str, text: Vec<u8>) -> Result<Self, String> {
        let file = LaunchFile::parse(origin, &text).map_err(|error| error.to_string())?;
        let variant =
            library.variant(file.variant()).map_err(|error| format!("{origin}: {error}"))?;
        let launch = file.launch(variant).map_err(|error| error.to_string())?;
        let size = |team| {
            launch.players.iter().filter(|player| player.team as usize == team).count() as u32
        };
        let teams: Vec<_> = (0..launch.teams()).map(size).collect();
        let mode = variant
            .line_ups()
            .iter()
            .find(|line_up| line_up.teams == teams)
            .map_or(Mode::Teams, |it| it.mode);
        let game = Game::new(variant, &retick_library::LineUp { mode, teams }, &launch.map.name);
        Ok(Self { text, launch, game, library, memory_bytes: 0 })
    }

    /// Sets the match up and throws it away, on a thread of its own, to learn whether the variant's
    /// script can, and how much memory it takes.
    pub fn rehearse(
        &self,
        shared: &ServerState,
        done: impl FnOnce(Result<usize, String>) + Send + 'static,
    ) -> Result<(), String> {
        let services = shared.services.clone();
        let launch = self.launch.clone();
        let library = self.library.clone();
        let set_up = move || rehearse(&services, &launch, &library);
        let thread = std::thread::Builder::new().name("rehearsal".into()).stack_size(STACK_BYTES);
        let spawned = thread.spawn(move || {
            done(
                catch_unwind(AssertUnwindSafe(set_up))
                    .unwrap_or_else(|_| Err("the server has a bug".into())),
            );
        });
        spawned.map(drop).map_err(|error| error.to_string())
    }

    /// Keeps the file in the data folder, and deletes the oldest there.
    pub fn keep(&self, data: &Path, match_name: &str) -> std::io::Result<()> {
        let folder = data.join("launches");
        let name = format!(
            "{}-{match_name}-{}.toml",
            crate::storage::database::now_seconds(),
            self.game.variant
        );
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(name), &self.text)?;
        let is_ours = |name: &String| {
            name.ends_with(".toml")
                && name
                    .split_once('-')
                    .is_some_and(|(time, _)| time.len() >= 10 && time.parse::<u64>().is_ok())
        };
        let names = std::fs::read_dir(&folder)?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let names: BTreeSet<_> = names.filter(is_ours).collect();
        names
            .iter()
            .rev()
            .skip(MAX_FILES)
            .try_for_each(|name| std::fs::remove_file(folder.join(name)))
    }
}

/// Plays the first frames of a match, and gives the memory that it is likely to take.
fn rehearse(services: &MatchServices, launch: &Launch, library: &Library) -> Result<usize, String> {
    let _turn = services.trial_runs.acquire();
    let mut options = match_options();
    options.history = REHEARSED_FRAMES + 1;
    let mut game = Match::new(&services.engine, launch, library.content(), options)
        .map_err(|error| error.to_string())?;
    let faults = game.step(&FrameLog::default()).map_err(|error| error.to_string())?.faults;
    if let Some(fault) = faults.iter().find(|fault| fault.index == 0) {
        return Err(fault.to_string());
    }
    // Scripts may set themselves up in any one frame. What every frame adds is history.
    let mut bytes = game.footprint();
    let mut least_growth = usize::MAX;
    for _ in 0..REHEARSED_FRAMES {
        game.step(&FrameLog::default()).map_err(|error| error.to_string())?;
        least_growth = least_growth.min(game.footprint().saturating_sub(bytes));
        bytes = game.footprint();
    }
    Ok(bytes + least_growth.saturating_mul(RETAINED_FRAMES).min(options.history_bytes))
}

impl Starting {
    pub fn has(&self, id: PlayerId) -> bool {
        self.seats.contains(&Some(id))
    }

    pub fn fetched(&mut self, id: PlayerId) {
        self.fetching.remove(&id);
    }

    pub fn people(&self) -> Vec<PlayerId> {
        self.seats.iter().flatten().copied().collect()
    }
}

impl Lobby {
    pub(super) fn launch(&mut self, start: &Start, private: bool) -> Result<(), String> {
        let variant =
            self.library.variant(&start.game.variant).map_err(|error| error.to_string())?;
        let mut launch = start.launch(variant).map_err(|error| error.to_string())?;
        let mode = TeamMode::of(start.game.mode, start.game.teams.len());
        let teams = start.game.teams.len();
        let map = variant.maps().iter().find(|map| map.name == start.game.map);
        if let Some((layout, _)) =
            map.and_then(|map| self.shared.database.layout(&map.name, map.size, mode, teams))
        {
            layout.apply(&mut launch);
        }
        let plan =
            Plan::read(self.library.clone(), "the launch file", LaunchFile::write(&launch).into())?;

        let unrated = match () {
            () if start.rated => None,
            () if !variant.ranked() => Some(NOT_RANKED),
            () if private => Some("it was played in a private room"),
            () => Some("the computer had a seat"),
        };
        let terms = Terms { unrated, private };

        let id = self.next_match();
        let handle = self.handle.clone();
        plan.rehearse(&self.shared, move |result| {
            handle.post(move |lobby| lobby.rehearsed(id, result))
        })?;
        self.trial_runs += 1;
        let seats: Vec<_> =
            start.seats.iter().map(|seat| seat.as_ref().map(|member| member.id)).collect();
        let links = self.shared.services.assets.publish(&plan.launch, plan.library.content());
        let found = LobbyEvent::Found {
            game: plan.game.clone(),
            assets: links.into_iter().map(|link| link.url).collect(),
        };
        let guests = seats.iter().flatten().filter_map(|id| self.guest(*id));
        for guest in guests.clone() {
            guest.tell(found.clone());
        }
        let fetching = guests
            .filter(|guest| guest.fetches && !guest.is_native)
            .map(|guest| guest.player)
            .collect();
        let tickets = start.tickets.clone();
        let fetch_until = self.now() + FETCH_TIME;
        let starting =
            Starting { plan, seats, tickets, terms, is_rehearsed: false, fetching, fetch_until };
        self.starting.insert(id, starting);
        Ok(())
    }

    pub(super) fn is_starting(&self, id: PlayerId) -> bool {
        self.starting.values().any(|starting| starting.has(id))
    }

    pub(super) fn next_match(&mut self) -> MatchId {
        self.matches_formed += 1;
        MatchId(self.matches_formed)
    }

    /// An address from before a restart must not lead to another match, and a private one must not
    /// be guessed.
    pub(super) fn match_name(id: MatchId, private: bool) -> Result<String, String> {
        Ok(format!("{id}-{}", random_word(if private { 16 } else { 8 })?))
    }

    fn rehearsed(&mut self, id: MatchId, result: Result<usize, String>) {
        self.trial_runs -= 1;
        match result {
            Ok(memory_bytes) => {
                if let Some(starting) = self.starting.get_mut(&id) {
                    starting.is_rehearsed = true;
                    starting.plan.memory_bytes = memory_bytes;
                }
            }
            Err(reason) => {
                if let Some(starting) = self.starting.remove(&id) {
                    self.fail_launch(
                        &starting.plan.game.variant,
                        &starting.people(),
                        starting.terms.private,
                        &reason,
                    );
                }
            }
        }
    }

    pub(super) fn start_what_is_ready(&mut self) {
        let now = self.now();
        let is_ready = |_: &MatchId, it: &mut Starting| {
            it.is_rehearsed && (it.fetching.is_empty() || now >= it.fetch_until)
        };
        for (id, starting) in self.starting.extract_if(.., is_ready).collect::<Vec<_>>() {
            let Err(reason) = self.open(id, &starting) else { continue };
            if self.cluster.is_none()
                && self.shared.services.pool.room(0) == 0
                && !starting.terms.private
            {
                // Others that were formed with it have taken the last of the memory, and the queue
                // now waits.
                self.send_back(
                    &starting.people(),
                    &format!("you have kept your place in the queue, as {reason}"),
                );
            } else {
                self.fail_launch(
                    &starting.plan.game.variant,
                    &starting.people(),
                    starting.terms.private,
                    &reason,
                );
            }
        }
    }

    /// Puts people back in the queue, which leaves the variant alone for a while.
    pub(super) fn fail_launch(
        &mut self,
        variant: &str,
        people: &[PlayerId],
        private: bool,
        reason: &str,
    ) {
        let reason = format!("`{variant}` could not start: {}", printable(reason, 1000));
        tracing::error!("{reason}");
        self.suspend(variant);
        if private {
            self.turn_away(people, &reason);
        } else {
            self.send_back(people, &format!("you have kept your place in the queue, as {reason}"));
        }
    }

    pub(super) fn suspend(&mut self, variant: &str) {
        self.queue.suspend(variant, self.now() + SUSPENSION, self.now());
    }

    /// Calls off the match that a player was about to start, if they are no longer ready for it.
    pub(super) fn abandon_launches(&mut self, id: PlayerId) {
        if self.people.get(&id).is_some_and(|person| person.is_ready) {
            return;
        }
        for (_, starting) in
            self.starting.extract_if(.., |_, starting| starting.has(id)).collect::<Vec<_>>()
        {
            let others: Vec<_> =
                starting.people().into_iter().filter(|other| *other != id).collect();
            self.send_back(&others, "someone left before the start, and you have kept your place");
        }
    }

    pub(super) fn send_back(&mut self, people: &[PlayerId], text: &str) {
        for id in people {
            self.note(*id, text);
            self.tell(*id, LobbyEvent::Queued { full: false });
        }
        for id in people {
            self.requeue(*id);
        }
    }
}
