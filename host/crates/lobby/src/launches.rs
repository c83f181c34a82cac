//! From a match that has been formed to one that runs. It is planned, played for a few frames as a
//! trial, and opened once its pages have fetched its assets.
//!
//! Players keep their place in the queue until the match has opened, so a failed launch costs them
//! nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use retick_core::text::printable;
use retick_queue::{PlayerId, Start, Ticket};

use crate::admin::{AdminError, RequestId};
use crate::host::{HostCommand, LaunchCommand, LaunchEvent, LaunchSource, MatchId, MatchPlan};
use crate::protocol::{LobbyEvent, MatchListing};
use crate::record::{Checkpoint, Entrant, MatchRecord, NOT_RANKED};
use crate::storage::StorageRequest;
use crate::{Lobby, Output};

/// How long a match waits for its pages to fetch its assets. A page that is later draws them as
/// they come.
const FETCH_TIME: Duration = Duration::from_secs(10);

/// How long a variant that could not be set up is left out, unless the games change.
const SUSPENSION: Duration = Duration::from_secs(60);

pub(crate) struct Launches {
    by_id: BTreeMap<MatchId, Launch>,
    /// The trials that are under way, even of launches that have been cancelled.
    trials: BTreeSet<MatchId>,
    last_id: MatchId,
}

struct Launch {
    origin: Origin,
    stage: Stage,
    /// Those whose pages have yet to fetch the assets.
    fetching: BTreeSet<PlayerId>,
    fetch_until: Duration,
}

/// Who has asked for a match.
enum Origin {
    Queue(Formed),
    Admin(RequestId),
}

/// A match that the queue has formed.
pub(crate) struct Formed {
    pub variant: String,
    /// Who has each seat. The computer has those with nobody.
    pub seats: Vec<Option<PlayerId>>,
    pub tickets: Vec<Ticket>,
    pub is_rated: bool,
    pub is_private: bool,
}

enum Stage {
    Planning,
    OnTrial(Box<MatchPlan>),
    Passed(Box<MatchPlan>),
    Opening(Box<Opening>),
}

/// A match that has been handed to a host.
struct Opening {
    teams: Vec<u32>,
    checkpoint: Checkpoint,
    record: MatchRecord,
}

impl Launches {
    pub fn after(last_id: MatchId) -> Self {
        Self { by_id: BTreeMap::new(), trials: BTreeSet::new(), last_id }
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// How much of the hosts' capacity is spoken for. A cancelled launch counts until its trial
    /// ends, or pressing Play and Leave in turn would pile trials up.
    pub fn places_taken(&self) -> usize {
        self.by_id.len().max(self.trials.len())
    }

    pub fn has_player(&self, player: PlayerId) -> bool {
        self.by_id.values().any(|launch| launch.has_player(player))
    }

    pub fn mark_fetched(&mut self, player: PlayerId) {
        for launch in self.by_id.values_mut() {
            launch.fetching.remove(&player);
        }
    }
}

impl Launch {
    fn seats(&self) -> &[Option<PlayerId>] {
        match &self.origin {
            Origin::Queue(formed) => &formed.seats,
            Origin::Admin(_) => &[],
        }
    }

    fn players(&self) -> Vec<PlayerId> {
        self.seats().iter().flatten().copied().collect()
    }

    fn has_player(&self, player: PlayerId) -> bool {
        self.seats().contains(&Some(player))
    }

    fn is_private(&self) -> bool {
        matches!(&self.origin, Origin::Queue(formed) if formed.is_private)
    }

    /// Why no rating is at stake, if none is.
    fn why_unrated(&self, plan: &MatchPlan) -> Option<&'static str> {
        match &self.origin {
            Origin::Admin(_) => Some("it was started by hand"),
            Origin::Queue(formed) if formed.is_rated => None,
            Origin::Queue(_) if !plan.is_ranked => Some(NOT_RANKED),
            Origin::Queue(formed) if formed.is_private => Some("it was played in a private room"),
            Origin::Queue(_) => Some("the computer had a seat"),
        }
    }
}

impl Lobby {
    pub(crate) fn launch(&mut self, start: Start, is_private: bool) {
        let formed = Formed {
            variant: start.game.variant.clone(),
            seats: start.seats.iter().map(|seat| seat.as_ref().map(|member| member.id)).collect(),
            tickets: start.tickets.clone(),
            is_rated: start.rated,
            is_private,
        };
        self.prepare(Origin::Queue(formed), LaunchSource::Queue(start.into()));
    }

    pub(crate) fn launch_file(&mut self, request: RequestId, origin: String, text: Vec<u8>) {
        if self.free_places() == 0 {
            return self.outputs.push(Output::AdminReply(request, Err(AdminError::Full)));
        }
        self.prepare(Origin::Admin(request), LaunchSource::File { origin, text });
    }

    fn prepare(&mut self, origin: Origin, source: LaunchSource) {
        self.launches.last_id.0 += 1;
        let id = self.launches.last_id;
        let launch = Launch {
            origin,
            stage: Stage::Planning,
            fetching: BTreeSet::new(),
            fetch_until: self.now.elapsed + FETCH_TIME,
        };
        self.launches.by_id.insert(id, launch);
        self.launches.trials.insert(id);
        self.outputs.push(Output::Launch(id, LaunchCommand::Prepare(source)));
    }

    pub(crate) fn handle_launch_event(&mut self, id: MatchId, event: LaunchEvent) {
        if matches!(event, LaunchEvent::TrialPassed | LaunchEvent::Failed { .. }) {
            self.launches.trials.remove(&id);
        }
        let Some(mut launch) = self.launches.by_id.remove(&id) else {
            // The launch was cancelled while the host was opening it.
            if matches!(event, LaunchEvent::Opened) {
                self.outputs.host(id, HostCommand::Stop(None));
            }
            return;
        };
        launch.stage = match (event, std::mem::replace(&mut launch.stage, Stage::Planning)) {
            (LaunchEvent::Planned(plan), _) => {
                launch.fetching = self.announce_found(&launch.players(), &plan);
                Stage::OnTrial(plan)
            }
            (LaunchEvent::TrialPassed, Stage::OnTrial(plan)) => Stage::Passed(plan),
            (LaunchEvent::Opened, Stage::Opening(opening)) => {
                return self.finish_launch(id, launch.origin, *opening);
            }
            (LaunchEvent::Failed { reason, is_out_of_room }, _) => {
                return self.fail_launch(launch, reason, is_out_of_room);
            }
            (_, stage) => stage,
        };
        self.launches.by_id.insert(id, launch);
    }

    /// Tells players of their match, and gives those whose pages will fetch its assets.
    fn announce_found(&mut self, players: &[PlayerId], plan: &MatchPlan) -> BTreeSet<PlayerId> {
        let mut fetching = BTreeSet::new();
        for player in players {
            self.send_to(
                *player,
                LobbyEvent::Found { game: plan.game.clone(), assets: plan.assets.clone() },
            );
            if self.people.visit_of(*player).is_some_and(|visit| visit.fetches && !visit.is_native)
            {
                fetching.insert(*player);
            }
        }
        fetching
    }

    pub(crate) fn open_ready_launches(&mut self) {
        let now = self.now.elapsed;
        let ids: Vec<_> = self.launches.by_id.keys().copied().collect();
        for id in ids {
            let launch = &self.launches.by_id[&id];
            let Stage::Passed(plan) = &launch.stage else { continue };
            if !launch.fetching.is_empty() && now < launch.fetch_until {
                continue;
            }
            // An address from before a restart must not lead to another match, and a private one
            // must not be guessed.
            let name =
                format!("{id}-{}", self.secrets.hex(if launch.is_private() { 16 } else { 8 }));
            let opening = self.describe_opening(name, launch, plan);
            let open = LaunchCommand::Open {
                record: opening.record.clone().into(),
                checkpoint: opening.checkpoint.clone().into(),
            };
            self.outputs.push(Output::Launch(id, open));
            self.launches
                .by_id
                .entry(id)
                .and_modify(|launch| launch.stage = Stage::Opening(opening.into()));
        }
    }

    fn describe_opening(&self, name: String, launch: &Launch, plan: &MatchPlan) -> Opening {
        let people = (0..=u8::MAX).zip(&plan.seats).filter(|(_, planned)| !planned.is_computer);
        let entrants = people.map(|(seat, planned)| {
            let player = launch.seats().get(usize::from(seat)).copied().flatten();
            let key_hash =
                player.and_then(|player| Some(self.people.get(&player)?.record.key_hash));
            Entrant { seat, team: planned.team, name: planned.name.clone(), player, key_hash }
        });
        let why_unrated = launch.why_unrated(plan);
        let checkpoint = Checkpoint {
            listing: MatchListing {
                name,
                variant: plan.game.variant.clone(),
                title: plan.title.clone(),
                map: plan.map_title.clone(),
                seats: plan.seats.len(),
                people: Vec::new(),
                secret: plan.is_secret,
            },
            private: launch.is_private(),
            game: plan.game.clone(),
            rated: why_unrated.is_none(),
            why_unrated: why_unrated.map(str::to_owned),
            began: self.now.unix_ms,
            takes_newcomers: plan.takes_newcomers && matches!(launch.origin, Origin::Queue(_)),
            entrants: entrants.collect(),
            claims: Vec::new(),
            waits: BTreeMap::new(),
        };
        let visits = launch.players().into_iter().filter_map(|player| self.people.visit_of(player));
        let time_to_arrive = visits.map(|visit| visit.time_to_arrive).max().unwrap_or_default();
        let record = checkpoint.record(plan.seed, plan.boxes.clone(), time_to_arrive);
        Opening {
            teams: plan.seats.iter().map(|planned| planned.team).collect(),
            checkpoint,
            record,
        }
    }

    fn finish_launch(&mut self, id: MatchId, origin: Origin, opening: Opening) {
        self.outputs.storage(StorageRequest::BeginMatch(opening.record.into()));
        self.add_match(id, opening.checkpoint, &opening.teams);
        match origin {
            Origin::Queue(formed) => self.seat_formed_match(id, formed),
            Origin::Admin(request) => self.reserve_seats_by_hand(id, request),
        }
    }

    fn fail_launch(&mut self, launch: Launch, reason: String, is_out_of_room: bool) {
        let players = launch.players();
        let formed = match launch.origin {
            Origin::Queue(formed) => formed,
            Origin::Admin(request) => {
                return self
                    .outputs
                    .push(Output::AdminReply(request, Err(AdminError::Launch(reason))));
            }
        };
        if is_out_of_room && !formed.is_private {
            // Others that were formed with it have taken the last of the memory. The variant is not
            // at fault, and the queue now waits for room.
            return self.send_back(
                &players,
                &format!("you have kept your place in the queue, as {reason}"),
            );
        }
        let reason = format!("`{}` could not start: {}", formed.variant, printable(&reason, 1000));
        tracing::error!("{reason}");
        self.suspend_variant(&formed.variant);
        if formed.is_private {
            // A private room that went back would be launched again at once.
            self.turn_away(&players, &reason);
        } else {
            self.send_back(
                &players,
                &format!("you have kept your place in the queue, as {reason}"),
            );
        }
    }

    pub(crate) fn suspend_variant(&mut self, variant: &str) {
        self.queue.suspend(variant, self.now.elapsed + SUSPENSION, self.now.elapsed);
    }

    /// Calls off the match that a player was about to start.
    pub(crate) fn cancel_launches_of(&mut self, player: PlayerId) {
        let cancelled: Vec<_> =
            self.launches.by_id.extract_if(.., |_, launch| launch.has_player(player)).collect();
        for (id, launch) in cancelled {
            self.outputs.push(Output::Launch(id, LaunchCommand::Cancel));
            let others: Vec<_> =
                launch.players().into_iter().filter(|other| *other != player).collect();
            self.send_back(&others, "someone left before the start, and you have kept your place");
        }
    }
}
