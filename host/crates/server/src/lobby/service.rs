//! The loop around the lobby: messages and the time go in, and each output is carried out.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use retick_library::Library;
use retick_lobby::admin::{AdminError, AdminReply, RequestId};
use retick_lobby::host::{Claim, HostCommand, LaunchCommand, MatchId, RecoveredMatch};
use retick_lobby::{Input, Lobby, LobbyOptions, Notice, Now, Output, VisitId};
use retick_net::Hello;
use retick_queue::QueueOptions;
use tokio::sync::oneshot;

use super::hosts::Hosts;
use super::launcher::Launcher;
use super::message::{Mailbox, Message};
use super::scoring::ScoringThread;
use super::visitors::Visitors;
use super::{MatchHandle, MatchRow, Overview, VisitorNotice, games};
use crate::cluster::ClusterHost;
use crate::matches::host::Wake;
use crate::matches::local_host::LocalHost;
use crate::matches::seats::PeerConnection;
use crate::quic::{PeerAnswer, RefusedPeer};
use crate::storage::database::{DatabaseError, now_ms};
use crate::{Config, ServerState, random};

/// The longest that the loop sleeps, and so how soon it tries again what has failed.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// The most messages between two ticks.
const MAX_MESSAGES: usize = 64;

pub(super) struct LobbyService {
    shared: Arc<ServerState>,
    lobby: Lobby,
    epoch: Instant,
    /// Answers that the lobby has yet to be given.
    replies: VecDeque<Input>,
    visitors: Visitors,
    hosts: Hosts,
    launcher: Launcher,
    scoring: ScoringThread,
    /// What the games on offer were made from.
    library: Arc<Library>,
    admin_requests: BTreeMap<RequestId, oneshot::Sender<Result<AdminReply, AdminError>>>,
    last_request: RequestId,
}

impl LobbyService {
    /// Takes up what was running when the server last stopped.
    pub fn start(shared: Arc<ServerState>, mailbox: Mailbox) -> io::Result<Self> {
        let library = shared.registry.library();
        // Compiling comes first, so that it takes nothing from the time that players have to come
        // back.
        let mut scoring = ScoringThread::spawn(shared.clone(), mailbox.clone())?;
        let games = games::describe(&library, scoring.load(&library));

        let epoch = Instant::now();
        let mut recovered = Vec::new();
        let hosts = start_hosts(&shared, &library, &mailbox, &mut recovered)?;
        let claims = recovered.iter().flat_map(|recovered| &recovered.checkpoint.claims);
        let seated = claims.filter_map(|(_, claim)| claim.player);
        let saved = shared.database.saved_state(seated).map_err(io::Error::other)?;
        let now = Now { elapsed: epoch.elapsed(), unix_ms: now_ms() };
        let mut service = Self {
            lobby: Lobby::new(options(&shared.config)?, saved, recovered, now),
            epoch,
            replies: VecDeque::from([Input::Games(games)]),
            visitors: Visitors::default(),
            hosts,
            launcher: Launcher::new(shared.clone(), mailbox),
            scoring,
            library,
            admin_requests: BTreeMap::new(),
            last_request: RequestId(0),
            shared,
        };
        service.settle();
        Ok(service)
    }

    pub fn visitors(&self) -> &Visitors {
        &self.visitors
    }

    pub fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let sleep = self.tick();
            let first = messages.recv_timeout(sleep);
            for message in first.into_iter().chain(messages.try_iter()).take(MAX_MESSAGES) {
                if let Message::Stop = message {
                    self.hosts.local.shut_down();
                    self.settle();
                    return;
                }
                self.handle_message(message);
            }
        }
    }

    /// Does all that is due, and gives how long it may sleep.
    fn tick(&mut self) -> Duration {
        let elapsed = self.epoch.elapsed();
        for host in self.hosts.all() {
            host.receive(elapsed);
        }
        self.settle();
        // An answer may make more due at once: a match that has just opened needs its checkpoint.
        loop {
            self.update_capacity();
            self.lobby.tick(self.now());
            if !self.settle() {
                break;
            }
        }
        // Hosts go last, so that a cluster writes all of this tick's changes as one.
        let elapsed = self.epoch.elapsed();
        for host in self.hosts.all() {
            host.tick(elapsed);
        }
        let has_more = self.settle();
        self.shared.metrics.tickets.set(self.lobby.tickets_waiting() as i64);
        self.shared.metrics.matches.set(self.lobby.matches_running() as i64);
        if has_more {
            return Duration::ZERO;
        }
        let deadlines = self
            .hosts
            .all()
            .filter_map(|host| host.next_deadline())
            .chain(self.lobby.next_deadline());
        deadlines
            .map(|deadline| deadline.saturating_sub(self.epoch.elapsed()))
            .fold(LONGEST_SLEEP, Duration::min)
    }

    fn now(&self) -> Now {
        Now { elapsed: self.epoch.elapsed(), unix_ms: now_ms() }
    }

    fn update_capacity(&mut self) {
        let capacity = self.hosts.for_new_matches().capacity();
        self.lobby.handle(self.now(), Input::Capacity(capacity));
    }

    fn handle_message(&mut self, message: Message) {
        // A send fails only if the caller has stopped waiting for the answer.
        match message {
            Message::Input(input) => self.submit(input),
            Message::Connect(arrival, visitor) => {
                self.visitors.by_id.insert(arrival.visit, visitor);
                self.submit(Input::Connect(arrival));
            }
            Message::Command(visit, command, done) => {
                // An admin's change may be acknowledged already, with its news still on the way.
                self.follow_library();
                self.submit(Input::Command(visit, command));
                let _ = done.send(());
            }
            Message::Disconnect(visit) => {
                self.visitors.by_id.remove(&visit);
                self.submit(Input::Disconnect(visit));
            }
            Message::Peer(hello, peer, answer) => {
                let _ = answer.send(self.connect_peer(&hello, peer));
                self.settle();
            }
            Message::Admin(command, answer) => {
                self.last_request.0 += 1;
                self.admin_requests.insert(self.last_request, answer);
                self.submit(Input::Admin(self.last_request, command));
            }
            Message::Overview(answer) => {
                let _ =
                    answer.send(self.overview().map_err(|error| AdminError::Storage(error.into())));
            }
            Message::RunningMatches(answer) => _ = answer.send(self.running_matches()),
            Message::Unfinished(answer) => {
                // Matches on nodes play on without the lobby.
                let _ = answer.send(self.hosts.local.len() + self.lobby.matches_launching());
            }
            Message::LibraryChanged => self.follow_library(),
            Message::Wake | Message::Stop => {}
        }
    }

    /// Gives the lobby an input, and carries out all that follows from it.
    fn submit(&mut self, input: Input) {
        self.replies.push_back(input);
        self.settle();
    }

    /// Carries out outputs and feeds their answers back, until there are none. It says whether the
    /// lobby got any input.
    fn settle(&mut self) -> bool {
        let mut got_input = false;
        loop {
            while let Some(output) = self.lobby.poll_output() {
                self.carry_out(output);
            }
            // Answers go before the hosts' news, so that a result is stored before its match is
            // over.
            let Some(input) = self.replies.pop_front().or_else(|| self.hosts.poll_input()) else {
                return got_input;
            };
            self.update_capacity();
            self.lobby.handle(self.now(), input);
            got_input = true;
        }
    }

    fn carry_out(&mut self, output: Output) {
        match output {
            Output::Entered(visit, outcome) => self.visitors.answer_entry(visit, outcome),
            Output::Notice(visit, notice) => self.notify(visit, notice),
            Output::TicketStatus(visit, status) => self.visitors.show_ticket_status(visit, status),
            Output::Offer(offer) => _ = self.visitors.offer.send_replace(offer),
            Output::WaitingRoom(room) => _ = self.visitors.waiting_room.send_replace(room),
            Output::Listings(listings) => _ = self.visitors.listings.send_replace(listings),
            // Without a bot, nobody listens.
            Output::PublicLine(line) => _ = self.visitors.chat.send(line),
            Output::AdminReply(request, reply) => self.answer_admin(request, reply),
            Output::Score(query) => self.scoring.score(query),
            Output::Launch(id, command) => self.launch(id, command),
            Output::Host(id, mut command) => {
                if let HostCommand::Reserve { claim, .. } = &mut command {
                    self.add_record(id, claim);
                }
                let elapsed = self.epoch.elapsed();
                if let Some(host) = self.hosts.of_match(id) {
                    host.command(id, command, elapsed);
                }
            }
            Output::AcknowledgeResult(result) => {
                for host in self.hosts.all() {
                    host.acknowledge_result(&result);
                }
            }
            Output::Storage(request) => {
                self.replies.extend(self.shared.database.execute(request).map(Input::Storage));
            }
        }
    }

    /// Completes what someone brings who joins a running match.
    fn add_record(&self, id: MatchId, claim: &mut Claim) {
        if let Some((profile, player)) = claim.profile.as_mut().zip(claim.player)
            && let Some(mod_name) = self.lobby.mod_of_match(id)
            && let Err(error) = self.shared.database.add_record(profile, player, mod_name)
        {
            tracing::error!("`{}` joins match {id} without their record: {error}", claim.name);
        }
    }

    fn notify(&mut self, visit: VisitId, notice: Notice) {
        let access = match notice {
            Notice::Seated { id, .. } | Notice::Watching { id, .. } => {
                self.hosts.of_match(id).and_then(|host| host.access(id))
            }
            _ => None,
        };
        self.visitors.notify(visit, VisitorNotice { notice, access });
    }

    fn answer_admin(&mut self, request: RequestId, reply: Result<AdminReply, AdminError>) {
        let reply = match reply {
            Err(AdminError::Full) if self.hosts.cluster.is_some() => Err(AdminError::NodesFull),
            reply => reply,
        };
        if let Some(answer) = self.admin_requests.remove(&request) {
            let _ = answer.send(reply);
        }
    }

    fn launch(&mut self, id: MatchId, command: LaunchCommand) {
        let event = match command {
            LaunchCommand::Prepare(source) => self.launcher.prepare(id, source, &self.library),
            LaunchCommand::Open { record, checkpoint } => {
                self.launcher.open(id, *record, &checkpoint, self.hosts.for_new_matches())
            }
            LaunchCommand::Cancel => return self.launcher.cancel(id),
        };
        self.replies.push_back(Input::Launch(id, event));
    }

    fn connect_peer(&mut self, hello: &Hello, peer: PeerConnection) -> PeerAnswer {
        let (id, seat) = match self.lobby.route_peer(&hello.match_name, hello.token.as_deref()) {
            Ok(route) => route,
            Err(refusal) => {
                return Err(RefusedPeer { line: peer.line, reason: refusal.to_string() });
            }
        };
        let host =
            self.hosts.of_match(id).expect("the lobby hears at once of a match that has gone");
        Ok(host.connect_peer(id, peer, seat))
    }

    fn follow_library(&mut self) {
        let library = self.shared.registry.library();
        if Arc::ptr_eq(&library, &self.library) {
            return;
        }
        if let Some(cluster) = &self.hosts.cluster {
            cluster.publish(library.clone());
        }
        let games = games::describe(&library, self.scoring.load(&library));
        self.library = library;
        self.submit(Input::Games(games));
    }

    fn running_matches(&mut self) -> Vec<MatchHandle> {
        let running = self.lobby.open_matches().into_iter().filter_map(|summary| {
            let access = self.hosts.of_match(summary.id)?.access(summary.id)?;
            Some(MatchHandle { id: summary.id, name: summary.listing.name, sender: access.sender })
        });
        running.collect()
    }

    fn overview(&self) -> Result<Overview, DatabaseError> {
        let cluster = self.hosts.cluster.as_ref();
        let matches = self.lobby.open_matches().into_iter().map(|summary| MatchRow {
            id: summary.id.0,
            listing: summary.listing,
            private: summary.is_private,
            node: cluster.and_then(|cluster| cluster.node_of(summary.id)),
        });
        Ok(Overview {
            players: self.lobby.player_rows(),
            queue: self.lobby.ticket_rows(),
            matches: matches.collect(),
            bans: self.shared.database.bans()?,
            mutes: self.shared.database.mutes()?,
            invite: self.lobby.invite_code().map(str::to_owned),
            cluster: cluster.map(ClusterHost::describe),
        })
    }
}

/// Starts the hosts, which add the matches that they have taken up again to `recovered`.
fn start_hosts(
    shared: &Arc<ServerState>,
    library: &Arc<Library>,
    mailbox: &Mailbox,
    recovered: &mut Vec<RecoveredMatch>,
) -> io::Result<Hosts> {
    let mailbox = mailbox.clone();
    let wake: Wake = Arc::new(move || mailbox.send(Message::Wake));
    let cluster = ClusterHost::start(shared, library, wake.clone(), recovered)?;
    let local = LocalHost::start(shared.clone(), wake, recovered);
    Ok(Hosts { local, cluster })
}

fn options(config: &Config) -> io::Result<LobbyOptions> {
    let mut queue = QueueOptions::default();
    queue.hold = config.hold;
    queue.room_wait = config.room_wait;
    queue.ready_check = Some(config.ready_check).filter(|time| !time.is_zero());
    queue.penalty = config.penalty;
    queue.favourite = Some(config.favourite.clone());
    queue.max_tickets = config.max_tickets;
    queue.seed = u64::from_le_bytes(random::bytes()?);
    Ok(LobbyOptions {
        queue,
        deadline: config.deadline,
        reconnect: config.reconnect,
        max_visitors: config.max_websockets,
        secret_seed: random::bytes()?,
    })
}
