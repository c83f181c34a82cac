//! One seeded run: what happens at each step, and the checks.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use retick_lobby::admin::{AdminCommand, RequestId};
use retick_lobby::host::{
    HostCommand, LaunchCommand, LaunchEvent, LaunchSource, MatchId, MatchPlan, PlannedSeat,
    RecoveredState,
};
use retick_lobby::protocol::{Activity, LobbyEvent, PartyRequest};
use retick_lobby::storage::{Sanction, SavedState, StorageReply, StorageRequest};
use retick_lobby::{Games, Input, Lobby, LobbyCommand, LobbyOptions, Notice, Now, Output, VisitId};
use retick_queue::{Offer, QueueOptions, Start};
use retick_script::Mode;
use retick_testkit::queue_model::{Dice, listing, map, secs};

use super::database::Database;
use super::nodes::{NODES, Nodes};
use super::players::Player;

pub const VARIANTS: [&str; 3] = ["duel", "teams", "brawl"];

const STORMY_STEPS: usize = 300;

/// Longer than any penalty, suspension or deadline, with time for the matches that follow.
const CALM_TIME: Duration = Duration::from_secs(300);

/// How often each situation came up.
pub type Tally = BTreeMap<&'static str, u64>;

/// A broken promise, in words.
type Checked = Result<(), String>;

/// A bug that is put between the lobby and the rest, to show that the checks find it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlantedFault {
    AcknowledgeFailedWrite,
    LoseLaunchFailure,
    ForgetWaitAtRestart,
}

pub struct World {
    dice: Dice,
    planted: Option<PlantedFault>,
    is_stormy: bool,
    now: Now,
    lobby: Lobby,
    players: Vec<Player>,
    last_visit: u64,
    nodes: Nodes,
    database: Database,
    /// These three are on their way, and a crash of the lobby loses them.
    requests: VecDeque<StorageRequest>,
    replies: VecDeque<StorageReply>,
    launch_events: VecDeque<(MatchId, LaunchEvent)>,
    /// The matches that the lobby knows to be decided. Their seats no longer count.
    decided: BTreeSet<MatchId>,
    /// The names of the matches in the latest listings.
    listed: BTreeSet<String>,
    tally: Tally,
}

pub fn count(tally: &mut Tally, situation: &'static str) {
    *tally.entry(situation).or_default() += 1;
}

impl World {
    pub fn run(seed: u64, planted: Option<PlantedFault>) -> Result<Tally, String> {
        let mut dice = Dice::new(seed);
        let now = Now { elapsed: Duration::ZERO, unix_ms: 1_800_000_000_000 };
        let players =
            (0..dice.within(3, 7)).map(|number| Player::named(format!("P{number}"))).collect();
        let mut world = Self {
            lobby: Lobby::new(options(&mut dice), SavedState::default(), Vec::new(), now),
            dice,
            planted,
            is_stormy: true,
            now,
            players,
            last_visit: 0,
            nodes: Nodes::default(),
            database: Database::default(),
            requests: VecDeque::new(),
            replies: VecDeque::new(),
            launch_events: VecDeque::new(),
            decided: BTreeSet::new(),
            listed: BTreeSet::new(),
            tally: Tally::new(),
        };
        world.submit(Input::Games(games()))?;
        for _ in 0..STORMY_STEPS {
            world.stormy_step()?;
        }
        world.calm_down()?;
        Ok(world.tally)
    }

    fn stormy_step(&mut self) -> Checked {
        let player = self.dice.within(0, self.players.len() as i64 - 1) as usize;
        match self.dice.within(0, 99) {
            0..=34 => self.act(player)?,
            35..=37 => self.disconnect(player)?,
            38 if self.players[player].is_signed_in => self.kick(player)?,
            39..=40 => {
                let node = self.dice.within(0, NODES as i64 - 1) as usize;
                self.nodes.is_down[node] ^= true;
                if self.nodes.is_down[node] {
                    count(&mut self.tally, "node crashes");
                }
            }
            41..=48 => self.nodes.advance(&mut self.dice, &mut self.tally),
            49..=52 => self.nodes.offer_results(&mut self.tally),
            53..=64 => {
                let time = Duration::from_millis(self.dice.within(0, 3000) as u64);
                self.pass_time(time)?;
            }
            _ => {
                for _ in 0..self.dice.within(1, 8) {
                    self.deliver_one()?;
                }
            }
        }
        self.check_seats()?;
        self.check_tickets()
    }

    /// Nothing fails any more, and whoever waits answers their ready checks.
    fn calm_down(&mut self) -> Checked {
        self.is_stormy = false;
        self.nodes.is_down = [false; NODES];
        let end = self.now.elapsed + CALM_TIME;
        let is_busy = |world: &Self| {
            world.players.iter().any(|player| player.believes_waiting)
                || !world.nodes.outboxes.is_empty()
        };
        while is_busy(self) && self.now.elapsed < end {
            self.nodes.advance(&mut self.dice, &mut self.tally);
            self.nodes.offer_results(&mut self.tally);
            while self.deliver_one()? {}
            // A party that is too large for its games is told so, and gives up.
            let mut hopeless = self.lobby.ticket_rows();
            hopeless.retain(|row| {
                row.reason.as_ref().is_some_and(|why| why.starts_with("No game on offer"))
            });
            for index in 0..self.players.len() {
                let player = &mut self.players[index];
                let Some(visit) = player.visit else { continue };
                if std::mem::take(&mut player.has_ready_check) {
                    self.submit(Input::Command(visit, LobbyCommand::Ready(true)))?;
                } else if hopeless.iter().any(|row| row.name.contains(&player.name)) {
                    self.submit(Input::Command(visit, LobbyCommand::Leave))?;
                } else if player.party.is_some() && !player.believes_waiting {
                    // Or the rest of the party would rightly wait for ever.
                    self.submit(Input::Command(visit, LobbyCommand::Party(PartyRequest::Leave)))?;
                }
            }
            self.pass_time(secs(2))?;
            self.check_seats()?;
        }
        if let Some(player) = self.players.iter().find(|player| player.believes_waiting) {
            let people = serde_json::to_string(&self.lobby.player_rows()).unwrap();
            let tickets = serde_json::to_string(&self.lobby.ticket_rows()).unwrap();
            let party = serde_json::to_string(&player.party).unwrap();
            return Err(format!("{} still waits\n{people}\n{tickets}\n{party}", player.name));
        }
        if self.nodes.decided != self.database.results {
            return Err(format!(
                "{:?} were decided, and {:?} are stored",
                self.nodes.decided, self.database.results
            ));
        }
        match self.nodes.outboxes.first() {
            Some((_, finished)) => {
                Err(format!("the result {} was never acknowledged", finished.id()))
            }
            None => Ok(()),
        }
    }

    fn act(&mut self, index: usize) -> Checked {
        let codes: Vec<_> = self
            .players
            .iter()
            .filter_map(|player| Some(player.party.as_ref()?.code.clone()))
            .collect();
        let ids: Vec<_> = self.players.iter().filter_map(|player| player.id).collect();
        let player = &mut self.players[index];
        let input = match player.visit {
            None => {
                self.last_visit += 1;
                Input::Connect(player.connect(VisitId(self.last_visit), self.dice.chance(0.3)))
            }
            Some(visit) if player.is_signed_in => {
                Input::Command(visit, player.choose_command(&mut self.dice, &codes, &ids))
            }
            Some(_) => return Ok(()),
        };
        self.submit(input)
    }

    fn disconnect(&mut self, index: usize) -> Checked {
        let Some(visit) = self.players[index].visit else { return Ok(()) };
        self.players[index].lose_connection();
        self.submit(Input::Disconnect(visit))
    }

    fn kick(&mut self, index: usize) -> Checked {
        let Some(id) = self.players[index].id else { return Ok(()) };
        let kick = AdminCommand::Moderate {
            player: format!("#{}", id.0),
            sanction: Sanction::Kick { reason: String::new() },
        };
        self.submit(Input::Admin(RequestId(0), kick))
    }

    fn pass_time(&mut self, time: Duration) -> Checked {
        self.now.elapsed += time;
        self.now.unix_ms += time.as_millis() as i64;
        self.submit(Input::Capacity(self.nodes.capacity()))
    }

    /// Moves one of the things that are on their way, and says whether there was any. Each channel
    /// keeps its order.
    fn deliver_one(&mut self) -> Result<bool, String> {
        let first = self.dice.within(0, 3);
        for channel in (0..4).map(|offset| (first + offset) % 4) {
            let input = match channel {
                0 if !self.requests.is_empty() => {
                    self.execute_request();
                    return Ok(true);
                }
                1 => self.replies.pop_front().map(Input::Storage),
                2 => self.launch_events.pop_front().map(|(id, event)| Input::Launch(id, event)),
                3 => self.nodes.inputs.pop_front(),
                _ => None,
            };
            if let Some(input) = input {
                return self.submit(input).map(|()| true);
            }
        }
        Ok(false)
    }

    fn execute_request(&mut self) {
        let Some(request) = self.requests.pop_front() else { return };
        let fails = self.is_stormy && self.dice.chance(0.08);
        if fails {
            count(&mut self.tally, "failed writes");
        } else if let StorageRequest::StoreResult(finished) = &request {
            let is_repeated = self.database.results.contains(&finished.record.name);
            count(&mut self.tally, if is_repeated { "repeated results" } else { "stored results" });
        }
        let mut reply = self.database.execute(request, fails);
        if let Some(StorageReply::ResultStored(_, stored @ Err(_))) = &mut reply
            && self.planted == Some(PlantedFault::AcknowledgeFailedWrite)
        {
            *stored = Ok(Vec::new());
        }
        self.replies.extend(reply);
    }

    /// Gives the lobby an input, and carries out its outputs. It may crash before any of them.
    fn submit(&mut self, input: Input) -> Checked {
        // Being kicked, or removed from a party, costs the ticket even of someone who is away.
        let removed = match &input {
            Input::Storage(StorageReply::Moderated(_, Ok(moderated))) => Some(moderated.player.id),
            Input::Command(_, LobbyCommand::Party(PartyRequest::Remove { player })) => {
                Some(*player)
            }
            _ => None,
        };
        for player in
            self.players.iter_mut().filter(|player| removed.is_some() && player.id == removed)
        {
            player.is_owed_ticket = false;
        }
        self.lobby.handle(self.now, Input::Capacity(self.nodes.capacity()));
        self.lobby.handle(self.now, input);
        self.lobby.tick(self.now);
        while let Some(output) = self.lobby.poll_output() {
            if self.is_stormy && self.dice.chance(0.002) {
                return self.crash_lobby();
            }
            self.carry_out(output)?;
        }
        Ok(())
    }

    fn crash_lobby(&mut self) -> Checked {
        count(&mut self.tally, "lobby crashes");
        self.requests.clear();
        self.replies.clear();
        self.launch_events.clear();
        for player in &mut self.players {
            player.lose_connection();
            // What had not reached the database is lost, and the player is told so when they
            // return.
            let record = player.id.and_then(|id| self.database.players.get(&id));
            player.is_owed_ticket = record.is_some_and(|record| record.waiting_since.is_some());
        }
        let recovered = self.nodes.recover(&self.database.results);
        let decided = recovered.iter().filter(|recovered| {
            matches!(recovered.state, RecoveredState::Running { is_decided: true, .. })
        });
        self.decided = decided.map(|recovered| recovered.id).collect();
        let claims = recovered.iter().flat_map(|recovered| &recovered.checkpoint.claims);
        let mut saved =
            self.database.saved_state(&claims.filter_map(|(_, claim)| claim.player).collect());
        if self.planted == Some(PlantedFault::ForgetWaitAtRestart) {
            for player in &mut saved.players {
                player.record.waiting_since = None;
            }
        }
        self.lobby = Lobby::new(options(&mut self.dice), saved, recovered, self.now);
        self.submit(Input::Games(games()))
    }

    fn carry_out(&mut self, output: Output) -> Checked {
        match output {
            Output::Entered(visit, outcome) => {
                let Some(player) =
                    self.players.iter_mut().find(|player| player.visit == Some(visit))
                else {
                    return Ok(());
                };
                if outcome.is_err() {
                    player.visit = None;
                    return Ok(());
                }
                player.is_signed_in = true;
                if player.is_owed_ticket {
                    return Err(format!("{} has lost their ticket while away", player.name));
                }
            }
            Output::Listings(listings) => {
                self.listed = listings.iter().map(|listing| listing.name.clone()).collect();
            }
            Output::Notice(visit, notice) => {
                if let Notice::Seated { match_name, .. } | Notice::Booked { match_name, .. } =
                    &notice
                {
                    self.check_listed(match_name)?;
                }
                self.notify(visit, notice);
            }
            Output::Launch(id, command) => self.launch(id, command),
            Output::Host(id, command) => {
                if let HostCommand::MarkDecided = command {
                    self.decided.insert(id);
                }
                self.nodes.command(id, command);
            }
            Output::AcknowledgeResult(id) => {
                for (_, finished) in
                    self.nodes.outboxes.extract_if(.., |(_, finished)| finished.id() == id)
                {
                    if !self.database.results.contains(&finished.record.name) {
                        return Err(format!(
                            "the result {id} was acknowledged before it was stored"
                        ));
                    }
                }
            }
            Output::Storage(request) => self.requests.push_back(request),
            _ => {}
        }
        Ok(())
    }

    /// Whoever hears of a public match may look for it in the listings at once.
    fn check_listed(&self, name: &str) -> Checked {
        let is_public = self.lobby.open_matches().iter().any(|open| {
            open.listing.name == name && !open.is_private && !self.decided.contains(&open.id)
        });
        if is_public && !self.listed.contains(name) {
            return Err(format!("a seat in {name} was given out before the match was listed"));
        }
        Ok(())
    }

    fn notify(&mut self, visit: VisitId, notice: Notice) {
        let Some(player) = self.players.iter_mut().find(|player| player.visit == Some(visit))
        else {
            return;
        };
        let situation = match (&notice, &player.party) {
            (Notice::Seated { .. }, Some(party)) if party.private => Some("private seats"),
            (Notice::Seated { .. }, Some(party)) if party.members.len() > 1 => Some("party seats"),
            (Notice::Event(LobbyEvent::ReadyCheck { .. }), _) => Some("ready checks"),
            (Notice::Event(LobbyEvent::You { queued: true, .. }), _) if player.is_owed_ticket => {
                Some("kept tickets")
            }
            _ => None,
        };
        if let Some(situation) = situation {
            count(&mut self.tally, situation);
        }
        if matches!(notice, Notice::Seated { .. })
            && player.believes_waiting
            && !player.is_launching
        {
            count(&mut self.tally, "drop-ins");
        }
        player.hear(notice);
    }

    fn launch(&mut self, id: MatchId, command: LaunchCommand) {
        let fails = self.is_stormy && self.dice.chance(0.05);
        let failure = LaunchEvent::Failed {
            reason: "it has failed".into(),
            is_out_of_room: self.dice.chance(0.5),
        };
        let event = match command {
            LaunchCommand::Prepare(LaunchSource::Queue(start)) => {
                self.launch_events.push_back((id, LaunchEvent::Planned(plan(&start).into())));
                if fails { failure } else { LaunchEvent::TrialPassed }
            }
            LaunchCommand::Prepare(LaunchSource::File { .. }) => {
                unreachable!("no admin gives a launch file here")
            }
            LaunchCommand::Open { .. } if fails => failure,
            LaunchCommand::Open { record, checkpoint } => {
                self.nodes.open(id, *record, *checkpoint);
                LaunchEvent::Opened
            }
            LaunchCommand::Cancel => return count(&mut self.tally, "cancelled launches"),
        };
        if fails {
            count(&mut self.tally, "failed launches");
        }
        if !fails || self.planted != Some(PlantedFault::LoseLaunchFailure) {
            self.launch_events.push_back((id, event));
        }
    }

    /// Each player has a name of their own, under which their seats are listed.
    fn check_seats(&self) -> Checked {
        let mut seated = BTreeSet::new();
        let undecided = self
            .lobby
            .open_matches()
            .into_iter()
            .filter(|summary| !self.decided.contains(&summary.id));
        for name in undecided.flat_map(|summary| summary.listing.people) {
            if let Some(name) = seated.replace(name) {
                return Err(format!("{name} holds two seats"));
            }
        }
        Ok(())
    }

    fn check_tickets(&self) -> Checked {
        let rows = self.lobby.player_rows();
        for player in self.players.iter().filter(|player| player.believes_waiting) {
            let row = rows.iter().find(|row| Some(row.presence.id) == player.id);
            if !row.is_some_and(|row| {
                matches!(row.presence.doing, Activity::Waiting | Activity::Starting)
            }) {
                return Err(format!(
                    "{} has lost their ticket, and has not been told",
                    player.name
                ));
            }
        }
        Ok(())
    }
}

fn options(dice: &mut Dice) -> LobbyOptions {
    let mut queue = QueueOptions::default();
    queue.hold = secs(2);
    queue.ready_check = dice.chance(0.5).then_some(secs(10));
    queue.penalty = secs(10);
    queue.seed = dice.within(0, i32::MAX.into()) as u64;
    let secret_seed = blake3::hash(&queue.seed.to_le_bytes()).into();
    LobbyOptions { queue, deadline: secs(5), reconnect: secs(10), max_visitors: 100, secret_seed }
}

fn games() -> Games {
    let maps = [map("yard", &[], 8)];
    let [duel, teams, brawl] = VARIANTS;
    let mut ranked = listing(duel, "arena", Mode::Duel, &[2], &maps);
    ranked.ranked = true;
    let listings = vec![
        ranked,
        listing(teams, "arena", Mode::Teams, &[4, 6], &maps),
        listing(brawl, "arena", Mode::Ffa, &[3, 4], &maps),
    ];
    Games {
        offer: Offer::new(listings),
        attributes: Vec::new(),
        cards: Vec::new(),
        sizes: Vec::new(),
    }
}

fn plan(start: &Start) -> MatchPlan {
    let teams = (0..).zip(&start.game.teams).flat_map(|(team, size)| vec![team; *size as usize]);
    let seats = teams.zip(&start.seats).map(|(team, member)| PlannedSeat {
        name: member.as_ref().map_or("Bot", |member| &member.name).into(),
        team,
        is_computer: member.is_none(),
    });
    let is_ranked = start.game.mode == Mode::Duel;
    MatchPlan {
        is_secret: false,
        game: start.game.clone(),
        title: String::new(),
        map_title: String::new(),
        seed: start.seed,
        boxes: None,
        seats: seats.collect(),
        assets: Vec::new(),
        is_ranked,
        takes_newcomers: !is_ranked,
    }
}
