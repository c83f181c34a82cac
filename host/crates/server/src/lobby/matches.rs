//! Running matches: their seats, and what the queue needs to know of them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_core::text::printable;
use retick_net::Hello;
use retick_queue::{Game, Layout, PlayerId, Running, Ticket, time_left};
use retick_sim::Launch;
use serde::{Deserialize, Serialize};

use super::handle::Answer;
use super::launch::{NOT_RANKED, Plan, Starting, Terms};
use super::remote::Remote;
use super::{Lobby, Notice, PeerConnection, random_word};
use crate::cluster;
use crate::cluster::RemoteMatch;
use crate::http::protocol::MatchListing;
use crate::matches::results::{Entrant, MatchRecord};
use crate::matches::room::{Attendees, Claim};
use crate::matches::runner::{MatchCommand, MatchEvent, MatchId, Origin, Runner};
use crate::matches::{runner, view};
use crate::storage::database::now_ms;

pub struct Live {
    pub room: Attendees,
    pub ledger: Ledger,
    /// That of a match on a node.
    pub remote: Option<Remote>,
    /// Why an admin has ended it.
    pub ending: Option<String>,
    /// Those that it was formed from.
    tickets: Arc<[Ticket]>,
    past_lengths: Vec<Duration>,
    opened_at: Duration,
    /// How many players are out, and how far its script says that it has got, from 0 to 1.
    out: usize,
    progress: f32,
    pub is_decided: bool,
}

/// All that the lobby needs to take a match up again after a crash.
#[derive(Serialize, Deserialize)]
pub struct Ledger {
    /// All but the people.
    pub listing: MatchListing,
    pub private: bool,
    game: Game,
    rated: bool,
    #[serde(default)]
    why_unrated: Option<String>,
    /// In milliseconds since 1970.
    #[serde(default)]
    began: i64,
    takes_newcomers: bool,
    entrants: Vec<Entrant>,
    claims: Vec<(Seat, Claim)>,
    /// How many milliseconds the holder of each seat had waited in the queue.
    pub waits: BTreeMap<u8, i64>,
}

impl Ledger {
    /// Gives the claims back to the room of a match that is taken up again.
    pub fn reserve_seats(&mut self, room: &mut Attendees, until: Duration) {
        let claims = self.claims.drain(..).filter(|(seat, _)| seat.index() < self.listing.seats);
        for (seat, claim) in claims {
            room.reserve(seat, claim, until);
        }
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.claims.iter().map(|(_, claim)| claim.clone()).collect()
    }

    /// What the match with this launch needs for its result.
    pub fn record(&self, launch: &Launch, time_to_arrive: Duration) -> MatchRecord {
        MatchRecord {
            name: self.listing.name.clone(),
            game: self.game.clone(),
            seed: launch.seed,
            boxes: Layout::of(launch),
            began: self.began,
            private: self.private,
            unrated: (!self.rated)
                .then(|| self.why_unrated.as_deref().unwrap_or(NOT_RANKED).into()),
            entrants: self.entrants.clone(),
            time_to_arrive,
        }
    }

    fn note(&self) -> String {
        serde_json::to_string(self).expect("a ledger has only text and numbers as keys")
    }
}

impl Live {
    /// What the lobby shows of it, while there is something to watch.
    pub fn listing(&self) -> Option<MatchListing> {
        (!self.is_decided && self.room.is_open() && !self.ledger.private).then(|| self.describe())
    }

    pub fn describe(&self) -> MatchListing {
        let people = self.room.holders().map(|(_, claim)| claim.name.clone()).collect();
        MatchListing { people, ..self.ledger.listing.clone() }
    }

    /// Where neither the past nor the players who are out say anything, the script's own progress
    /// does.
    fn ends_in(&self, now: Duration) -> Option<Duration> {
        let elapsed = now - self.opened_at;
        let by_pace = || {
            Duration::try_from_secs_f32(
                elapsed.as_secs_f32() * (1.0 - self.progress) / self.progress,
            )
            .ok()
        };
        let estimate = || {
            time_left(elapsed, &self.past_lengths, self.ledger.listing.seats, self.out)
                .or_else(by_pace)
        };
        self.is_decided.then_some(Duration::ZERO).or_else(estimate)
    }

    /// Hands the ledger to the match or its posting, if the claims have changed.
    pub fn keep_ledger(&mut self, now: Duration) {
        if !self.room.claims().eq(self.ledger.claims.iter().map(|(seat, claim)| (*seat, claim))) {
            self.ledger.claims =
                self.room.claims().map(|(seat, claim)| (seat, claim.clone())).collect();
            match &mut self.remote {
                Some(remote) => remote.posting.book(self.ledger.note(), &self.room, now),
                None => self.room.inbox().send(MatchCommand::Note(self.ledger.note())),
            }
        }
    }
}

impl Lobby {
    /// Starts a match that the queue has formed.
    pub(super) fn open(&mut self, id: MatchId, starting: &Starting) -> Result<(), String> {
        let tokens: Vec<_> =
            starting.seats.iter().map(|_| random_word(32)).collect::<Result<_, _>>()?;
        self.open_room(id, &starting.plan, &starting.seats, starting.terms)?;
        for ((seat, player), token) in (0..=u8::MAX).map(Seat).zip(&starting.seats).zip(tokens) {
            if let Some(player) = player {
                self.admit(id, seat, *player, token.clone());
            }
        }
        self.matches.entry(id).and_modify(|live| {
            live.tickets = starting.tickets.clone().into();
            live.room.begin();
        });
        Ok(())
    }

    /// Starts a match's thread and enters it in the history. Nobody has a seat yet.
    pub(super) fn open_room(
        &mut self,
        id: MatchId,
        plan: &Plan,
        players: &[Option<PlayerId>],
        Terms { unrated, private }: Terms,
    ) -> Result<&mut Live, String> {
        let Plan { launch, game, library, .. } = plan;
        let variant = library.variant(&game.variant).map_err(|error| error.to_string())?;
        let map = variant
            .maps()
            .iter()
            .find(|map| map.name == game.map)
            .map_or(&game.map, |map| &map.title);
        let name = Self::match_name(id, private)?;
        let seats = launch.players.len();
        let title = launch.title.clone();
        let map = map.clone();
        let people = Vec::new();
        let listing = MatchListing {
            name: name.clone(),
            variant: game.variant.clone(),
            title,
            map,
            seats,
            people,
        };
        let people = (0..=u8::MAX).zip(&launch.players).filter(|(_, player)| !player.computer);
        let entrants = people.map(|(seat, retick_sim::Player { name, team, .. })| {
            let player = players.get(usize::from(seat)).copied().flatten();
            let key_hash = player.and_then(|id| Some(self.people.get(&id)?.record.key_hash));
            Entrant { seat, team: *team, name: name.clone(), player, key_hash }
        });
        let entrants = entrants.collect::<Vec<_>>();
        let takes_newcomers = variant.drop_in() && !players.is_empty();

        let ledger = Ledger {
            listing,
            private,
            game: game.clone(),
            rated: unrated.is_none(),
            why_unrated: unrated.map(str::to_owned),
            began: now_ms(),
            takes_newcomers,
            entrants,
            claims: Vec::new(),
            waits: BTreeMap::new(),
        };
        let guests = players.iter().flatten().filter_map(|id| self.guest(*id));
        let record = ledger
            .record(launch, guests.map(|guest| guest.time_to_arrive).max().unwrap_or_default());
        let (room, remote) = if self.cluster.is_some() {
            let posting = RemoteMatch::new(
                &self.shared.config.data,
                ledger.note(),
                (launch.clone(), library.content()),
                record.clone(),
                plan.memory_bytes,
            )?;
            let (room, remote) = self.stand_in(id, posting);
            (room, Some(remote))
        } else {
            (self.host(id, plan, record.clone())?, None)
        };
        if let Err(error) = self.shared.database.begin_match(&record) {
            tracing::error!("match {name} enters the history only with its result: {error}");
        }
        if let Err(error) = plan.keep(&self.shared.config.data, &name) {
            tracing::warn!("the launch file of match {name} is not kept: {error}");
        }
        let live = self.follow(id, room, ledger);
        live.remote = remote;
        Ok(live)
    }

    /// Has a match played on this machine, if there is memory for it.
    fn host(&self, id: MatchId, plan: &Plan, record: MatchRecord) -> Result<Attendees, String> {
        let services = &self.shared.services;
        let name = record.name.clone();
        let (outlet, feed) = view::channel();
        let memory = services.pool.memory().reserve(plan.memory_bytes)?;
        let origin = Origin::Launch(plan.launch.clone().into(), plan.library.content().clone());
        let meter = Some(self.shared.registry.meter(id));
        let runner = Runner::spawn(
            services,
            runner::RunnerSpec { id, origin, record, fence: None, memory, outlet, meter },
            self.ear(id),
        );
        Ok(Attendees::new(name, plan.launch.players.iter().map(|player| player.team), runner, feed))
    }

    pub(super) fn follow(&mut self, id: MatchId, mut room: Attendees, ledger: Ledger) -> &mut Live {
        room.awaits_verdict = ledger.rated;
        let past_lengths = self.shared.database.past_lengths(&ledger.game).unwrap_or_default();
        let tickets = Arc::default();
        let opened_at = self.now();
        // After a restart these come back by their seats' tokens, and may never greet the lobby.
        for (seat, player) in room.claims().filter_map(|(seat, claim)| Some((seat, claim.player?)))
        {
            match self.recall(player) {
                Ok(is_muted) => room.inbox().send(MatchCommand::Mute(seat, is_muted)),
                Err(error) => tracing::error!("{error}"),
            }
        }
        let live = Live {
            room,
            ledger,
            remote: None,
            ending: None,
            tickets,
            past_lengths,
            opened_at,
            out: 0,
            progress: 0.0,
            is_decided: false,
        };
        self.matches.entry(id).or_insert(live)
    }

    pub(super) fn ear(&self, id: MatchId) -> impl Fn(MatchEvent) + Send + use<> {
        let handle = self.handle.clone();
        move |news| handle.post(move |lobby| lobby.hear(id, news))
    }

    fn admit(&mut self, id: MatchId, seat: Seat, player: PlayerId, token: String) {
        let since = self.people.get(&player).and_then(|person| person.record.waiting_since);
        self.forget_wait(player);
        self.forget_last_result(player);
        self.unwatch(player);
        let now = self.now();
        let Some((live, person)) = self.matches.get_mut(&id).zip(self.people.get(&player)) else {
            return;
        };
        let Some(guest) = person.guest.clone() else { return };
        // The name may have changed since the match was formed.
        let entrant =
            live.ledger.entrants.iter().find(|it| (it.seat, it.player) == (seat.0, Some(player)));
        let name = entrant.map_or(&person.record.name, |entrant| &entrant.name).clone();
        let until = now + guest.time_to_arrive;
        live.room.reserve(
            seat,
            Claim { name, token, player: Some(player), is_native: guest.is_native },
            until,
        );
        live.room.seat(seat, guest);
        live.ledger.waits.insert(seat.0, since.map_or(0, |since| now_ms() - since));
        self.mute_seats(player);
    }

    pub(super) fn drop_in(&mut self, into: u64, ticket: &Ticket, teams: &[u32]) {
        for (member, team) in ticket.members.iter().zip(teams) {
            let seat = self
                .matches
                .get(&MatchId(into))
                .and_then(|live| live.room.free_seats(*team).next());
            match seat
                .ok_or_else(|| "the match is full".to_owned())
                .and_then(|seat| Ok((seat, random_word(32)?)))
            {
                Ok((seat, token)) => self.admit(MatchId(into), seat, member.id, token),
                Err(reason) => self.turn_away(&[member.id], &reason),
            }
        }
    }

    pub(super) fn resume(&mut self, id: PlayerId, token: &str) {
        let Some(guest) = self.guest(id).cloned().filter(|_| !self.refuse_lost_seat(id, token))
        else {
            return;
        };
        let has_it = |live: &Live| {
            live.room.seat_of(token).is_some_and(|seat| live.room.is_seated(seat, guest.id))
        };
        if !self.matches.values().any(has_it) {
            self.give_up(id);
        }
        match self.matches.values_mut().find_map(|live| Some((live.room.seat_of(token)?, live))) {
            Some((seat, live)) => {
                live.room.seat(seat, guest);
                self.take_seat_name(id);
            }
            None => guest.tell(Notice::Ended(
                "your match is over, or your seat has gone to someone else".into(),
            )),
        }
        self.mute_seats(id);
    }

    /// A newcomer who opens a seat's link goes by the seat's name in the lobby too.
    fn take_seat_name(&mut self, id: PlayerId) {
        let is_nameless = self
            .people
            .get(&id)
            .is_some_and(|person| person.record.name == format!("Guest {}", id.0));
        let name = self.claims_of(id).next().map(|(_, _, claim)| claim.name.clone());
        if let Some(name) = name.filter(|name| is_nameless && *name != self.people[&id].record.name)
        {
            self.give_name(id, &name);
            self.save(id);
            self.introduce(id);
        }
    }

    /// Gives someone who has closed their page, and opened another, the seat that is kept for them.
    pub(super) fn reclaim_seat(&mut self, id: PlayerId) {
        let own = self.claims_of(id).find(|(live, _, claim)| !claim.is_native && !live.is_decided);
        if let Some(token) = own.map(|(_, _, claim)| claim.token.clone()) {
            self.resume(id, &token);
        }
    }

    pub(super) fn watch(&mut self, id: PlayerId, name: &str) {
        self.stand(id, LeaveReason::Quit);
        let Some(guest) = self.guest(id).cloned() else { return };
        match self.matches.values_mut().find(|live| live.room.is_called(name)) {
            Some(live) => live.room.watch(guest),
            None => guest.tell(Notice::Ended("that match is over".into())),
        }
    }

    pub(super) fn unwatch(&mut self, id: PlayerId) {
        for live in self.matches.values_mut() {
            live.room.unwatch(id);
        }
    }

    /// Takes a player's page out of any match that it plays or watches.
    pub(super) fn stand(&mut self, id: PlayerId, reason: LeaveReason) {
        let kept_until = self.now() + self.shared.config.reconnect;
        if let Some(visit) = self.guest(id).map(|guest| guest.id) {
            for live in self.matches.values_mut() {
                live.room.leave(visit, reason, kept_until);
            }
        }
    }

    fn claims_of(&self, id: PlayerId) -> impl Iterator<Item = (&Live, Seat, &Claim)> {
        let open = self.matches.values().filter(|live| live.room.is_open());
        let all =
            open.flat_map(|live| live.room.holders().map(move |(seat, claim)| (live, seat, claim)));
        all.filter(move |(_, _, claim)| claim.player == Some(id))
    }

    pub(super) fn holds_seat(&self, id: PlayerId) -> bool {
        self.claims_of(id).next().is_some()
    }

    pub(super) fn has_peer(&self, id: PlayerId) -> bool {
        self.claims_of(id).any(|(live, _, claim)| claim.is_native && !live.is_decided)
    }

    /// Tells a player's matches whether they may chat.
    pub(super) fn mute_seats(&self, id: PlayerId) {
        let is_muted = self.people.get(&id).is_some_and(|person| person.is_muted());
        for (live, seat, _) in self.claims_of(id) {
            live.room.inbox().send(MatchCommand::Mute(seat, is_muted));
        }
    }

    pub(super) fn call(&mut self, hello: &Hello, caller: PeerConnection) -> Answer {
        let found = self.matches.values_mut().find(|live| live.room.is_called(&hello.match_name));
        let Some(Live { room, remote, .. }) = found else {
            let loss = self.losses.of_match(&hello.match_name);
            let usual = || {
                format!("there is no match `{}`; it may be over", printable(&hello.match_name, 80))
            };
            return Err((caller.line, loss.map_or_else(usual, str::to_owned)));
        };
        let seat = hello.token.as_ref().and_then(|token| room.seat_of(token));
        if hello.token.is_some() && seat.is_none() {
            return Err((caller.line, "the token is for no seat of this match".into()));
        }
        Ok(match remote {
            Some(remote) => cluster::refer(
                caller,
                remote.posting.refer_peer(seat, self.shared.config.cluster.ticket),
            ),
            None => room.call(caller, seat),
        })
    }

    /// The matches whose seats or players the queue may count on. Nobody is put in one that
    /// everyone has left.
    pub(super) fn running(&self) -> Vec<Running> {
        let public =
            self.matches.iter().filter(|(_, live)| !live.ledger.private && live.room.is_open());
        let running = public.map(|(id, live)| {
            let Live { room, ledger: Ledger { game, takes_newcomers, rated, .. }, .. } = live;
            let mut running = Running::new(id.0, game.clone(), live.tickets.clone());
            if *takes_newcomers
                && !rated
                && !live.is_decided
                && room.is_lively()
                && self.may_grow(live)
            {
                running.free = (0..game.teams.len() as u32)
                    .map(|team| room.free_seats(team).count() as u32)
                    .collect();
            }
            running.ends_in = live.ends_in(self.now());
            running
        });
        running.collect()
    }

    pub(super) fn hear(&mut self, id: MatchId, news: MatchEvent) {
        let kept_until = self.now() + self.shared.config.reconnect;
        let Some(live) = self.matches.get_mut(&id) else { return };
        match news {
            MatchEvent::Peer(seat, turn, progress) => {
                live.room.follow_peer(seat, turn, progress, kept_until)
            }
            MatchEvent::Progress { out, progress } => {
                live.out = out;
                live.progress = progress;
            }
            MatchEvent::Dismissed(seat, dismissal) => live.room.dismiss(seat, dismissal),
            MatchEvent::Decided => {
                live.is_decided = true;
                live.room.awaits_verdict = false;
                self.store_own_results();
            }
            MatchEvent::Saved(_)
            | MatchEvent::Log(_)
            | MatchEvent::Edition(..)
            | MatchEvent::Fault(_) => {}
            MatchEvent::Over(reason) => {
                if let Some(live) = self.matches.remove(&id) {
                    live.room.close(&live.ending.unwrap_or(reason));
                }
            }
        }
    }
}
