//! Matches that are played on nodes: giving them out, following their reports, and what happens
//! when one is lost.

use std::collections::HashMap;
use std::io;

use serde::Serialize;

use super::matches::{Ledger, Live};
use super::people::Person;
use super::{Lobby, random_word};
use crate::cluster::{
    ClusterEvent, ClusterStatus, DispatcherHandle, HostingPhase, MatchReport, NodeStatus,
    Placement, REQUEUED, RemoteMatch, socket_url,
};
use crate::config::PublicUrl;
use crate::matches::results::FinishedMatch;
use crate::matches::room::Attendees;
use crate::matches::runner::{MatchCommand, MatchEvent, MatchId, MatchSender};
use crate::registry::Meter;
use crate::storage::database::now_ms;

/// The name of the setting that tells this lobby from others.
const LOBBY_ID: &str = "cluster";

const OVER: &str = "the match is over";
const DECIDED_BEFORE: &str = "the match had been decided before it moved, and that result stands";

pub struct Cluster {
    pub dispatch: DispatcherHandle,
    roll: ClusterStatus,
}

/// The lobby's stand-in for a match's runner.
pub struct Remote {
    pub posting: RemoteMatch,
    meter: Meter,
}

#[derive(Serialize)]
pub struct ClusterRow {
    /// Without its password.
    pub store: String,
    pub connected: bool,
    /// Why the store cannot be used, or does not take all that it should.
    pub trouble: Option<String>,
    pub nodes: Vec<NodeRow>,
}

#[derive(Serialize)]
pub struct NodeRow {
    pub name: String,
    pub url: String,
    pub version: String,
    pub matches: usize,
    /// How many more it would take.
    pub room: usize,
    pub load: f32,
    pub draining: bool,
    pub trouble: Option<String>,
}

impl Lobby {
    /// Takes up the matches that were on nodes when the lobby last stopped, and begins to give out
    /// new ones.
    pub(super) fn join_cluster(&mut self) -> io::Result<()> {
        let shared = self.shared.clone();
        let handle = self.handle.clone();
        let Some(address) = &shared.config.cluster.store else { return Ok(()) };
        for posting in RemoteMatch::left_over(&shared.config.data, self.library.content()) {
            let Ok(mut ledger) = serde_json::from_str::<Ledger>(posting.note()) else {
                posting.discard();
                continue;
            };
            let id = self.next_match();
            let (mut room, remote) = self.stand_in(id, posting);
            ledger.reserve_seats(&mut room, self.now());
            if remote.posting.begins() {
                room.begin();
            }
            let ending = remote.posting.ending().map(str::to_owned).inspect(|_| room.stop());
            let is_decided = self.is_decided(&room.name);
            let live = self.follow(id, room, ledger);
            live.is_decided = is_decided;
            live.remote = Some(remote);
            live.ending = ending;
        }
        let known: Option<String> = shared.database.setting(LOBBY_ID).map_err(io::Error::other)?;
        let lobby = known.map_or_else(|| random_word(16), Ok).map_err(io::Error::other)?;
        shared.database.set(LOBBY_ID, &lobby).map_err(io::Error::other)?;
        let postings =
            self.matches.values().filter_map(|live| Some(&live.remote.as_ref()?.posting));
        let tell = move |event| handle.post(move |lobby| lobby.hear_cluster(event));
        let (dispatch, roll) = DispatcherHandle::start(
            (address, &shared.config.cluster),
            lobby,
            self.library.clone(),
            shared.services.archive.clone(),
            postings,
            tell,
        )?;
        self.cluster = Some(Cluster { dispatch, roll: ClusterStatus::default() });
        self.take_roll(roll);
        Ok(())
    }

    /// A room whose commands go into the posting.
    pub(super) fn stand_in(&self, id: MatchId, posting: RemoteMatch) -> (Attendees, Remote) {
        let handle = self.handle.clone();
        let inbox = MatchSender::new(move |command| {
            if matches!(
                command,
                MatchCommand::Mute(..)
                    | MatchCommand::Announce(_)
                    | MatchCommand::Describe(_)
                    | MatchCommand::Swap(..)
            ) {
                handle.post(move |lobby| lobby.pass_on(id, command));
            }
        });
        let teams = posting.ruleset().0.players.iter().map(|player| player.team);
        let room = Attendees::away(posting.name().into(), teams, inbox);
        let mut remote = Remote { posting, meter: self.shared.registry.meter(id) };
        remote.show_ruleset(self);
        (room, remote)
    }

    fn pass_on(&mut self, id: MatchId, command: MatchCommand) {
        let now = self.now();
        let Some(live) = self.matches.get_mut(&id) else { return };
        // A mute may be for a booking that is new in this turn of the lobby.
        live.keep_ledger(now);
        let Some(Remote { posting, .. }) = &mut live.remote else { return };
        match command {
            MatchCommand::Mute(seat, is_muted) => posting.mute(seat, is_muted),
            MatchCommand::Announce(text) => posting.announce(text),
            MatchCommand::Describe(answer) => {
                let (launch, content) = posting.ruleset();
                let _ = answer.send((launch.clone(), content.clone()));
            }
            MatchCommand::Swap(swap, answer) => {
                // Pages ask for the new assets before the node's report is here.
                self.shared.services.assets.publish(swap.launch(), swap.content());
                posting.swap(&swap, answer);
            }
            _ => {}
        }
    }

    fn hear_cluster(&mut self, event: ClusterEvent) {
        let named = |lobby: &Self, name: &str| {
            lobby.matches.iter().find(|it| it.1.room.name == name).map(|it| *it.0)
        };
        match event {
            ClusterEvent::Roll(roll) => self.take_roll(roll),
            ClusterEvent::Report(name, fence, report) => {
                if let Some(id) = named(self, &name) {
                    self.take_report(id, fence, *report);
                }
            }
            ClusterEvent::Result(finished) => {
                self.take_result(named(self, &finished.record.name), &finished)
            }
            ClusterEvent::Files(name, content) => {
                if let Some(id) = named(self, &name) {
                    self.with_remote(id, |remote, lobby| {
                        remote.posting.gather(&content);
                        remote.show_ruleset(lobby);
                    });
                }
            }
        }
    }

    /// Takes a node's result. `id` is that of its match, if that still runs. A result that is not
    /// acknowledged comes again.
    fn take_result(&mut self, id: Option<MatchId>, finished: &FinishedMatch) {
        if let Some(live) =
            id.and_then(|id| self.matches.get_mut(&id)).filter(|live| !live.is_decided)
        {
            if live.remote.as_ref().is_some_and(|remote| remote.posting.fence() != finished.fence) {
                // The match has moved since. If some players went with it, what they play counts
                // first.
                if finished.is_doubtful {
                    return;
                }
                live.ending = Some(DECIDED_BEFORE.into());
                live.room.stop();
            }
            live.is_decided = true;
        }
        if self.store_result(finished)
            && let Some(cluster) = &self.cluster
        {
            cluster.dispatch.acknowledge(finished.id());
        }
    }

    fn with_remote<T>(
        &mut self,
        id: MatchId,
        work: impl FnOnce(&mut Remote, &mut Self) -> T,
    ) -> Option<T> {
        let mut remote = self.matches.get_mut(&id)?.remote.take()?;
        let result = work(&mut remote, self);
        self.matches.get_mut(&id)?.remote = Some(remote);
        Some(result)
    }

    fn take_roll(&mut self, roll: ClusterStatus) {
        let Some(cluster) = &mut self.cluster else { return };
        let lacks = |nodes: &[NodeStatus], node: &NodeStatus| {
            nodes.iter().all(|other| other.site.id != node.site.id)
        };
        for node in roll.nodes.iter().filter(|node| lacks(&cluster.roll.nodes, node)) {
            tracing::info!("node {} is here, with room for {} matches", node.site.name, node.room);
            if let Some(why) = misfit(self.shared.config.public_url.as_ref(), &node.site.url) {
                tracing::warn!("pages cannot play on node {}, as {why}", node.site.name);
            }
        }
        for node in
            cluster.roll.nodes.iter().filter(|node| roll.is_connected && lacks(&roll.nodes, node))
        {
            tracing::warn!("node {} has gone", node.site.name);
        }
        let remotes = self.matches.values_mut().filter_map(|live| live.remote.as_mut());
        for remote in remotes {
            remote.posting.follow_roll(&roll);
        }
        // A match plays on while its node is missing from the roll.
        let hosting =
            self.matches.values().filter_map(|live| live.remote.as_ref()?.posting.node_url());
        self.shared
            .node_hosts
            .set(roll.nodes.iter().map(|node| node.site.url.as_str()).chain(hosting));
        self.shared.services.metrics.nodes.set(roll.nodes.len() as i64);
        cluster.roll = roll;
    }

    fn take_report(&mut self, id: MatchId, fence: u64, report: MatchReport) {
        let MatchReport { phase, progress, out, .. } = report.clone();
        let taken = self.with_remote(id, |remote, lobby| {
            let node = remote.posting.node().map(|it| it.0.to_owned());
            let ruleset = remote.posting.report().ruleset.clone();
            let faults = remote.posting.hear(fence, report)?;
            if ruleset != remote.posting.report().ruleset {
                remote.show_ruleset(lobby);
            }
            for fault in &faults {
                remote.meter.fault(&remote.posting.ruleset().0.variant, fault);
            }
            let room = &mut lobby.matches.get_mut(&id)?.room;
            let nodes = &mut lobby.cluster.as_mut()?.roll.nodes;
            for (seat, it) in remote.posting.attendances(room) {
                room.follow_node(seat, it);
            }
            // Until the next roll says otherwise, a node that has declined is full.
            for full in nodes
                .iter_mut()
                .filter(|it| phase == HostingPhase::Declined && Some(&it.site.id) == node.as_ref())
            {
                full.matches = 0;
                full.room = 0;
            }
            Some(())
        });
        if taken.flatten().is_none() {
            return;
        }
        self.hear(id, MatchEvent::Progress { progress, out });
        if let HostingPhase::Over(reason) = phase {
            self.retire(id, &reason);
        }
    }

    /// How many more matches each node of the roll would take, counting those that it has yet to
    /// hear of.
    fn node_rooms(&self) -> Vec<usize> {
        let mut given: HashMap<&str, usize> = HashMap::new();
        let nodes = self.matches.values().filter_map(|live| live.remote.as_ref()?.posting.node());
        for (id, _) in nodes {
            *given.entry(id).or_default() += 1;
        }
        let room = |node: &NodeStatus| {
            let most = if node.is_draining { 0 } else { node.matches + node.room };
            most.saturating_sub(given.get(node.site.id.as_str()).copied().unwrap_or(0))
        };
        self.cluster.iter().flat_map(|cluster| &cluster.roll.nodes).map(room).collect()
    }

    /// How many more matches the nodes would take, if there is a store. Those that have lost their
    /// node come first.
    pub(super) fn room_on_nodes(&self) -> Option<usize> {
        // A match that began now could neither move nor be recorded.
        if self.cluster.as_ref()?.roll.is_full {
            return Some(0);
        }
        let postings =
            self.matches.values().filter_map(|live| Some(&live.remote.as_ref()?.posting));
        let homeless = postings.filter(|posting| posting.node().is_none()).count();
        Some(self.node_rooms().into_iter().sum::<usize>().saturating_sub(homeless))
    }

    /// Newcomers would keep a node that drains from ever finishing, and gain nothing from one that
    /// has gone.
    pub(super) fn may_grow(&self, live: &Live) -> bool {
        let Some((remote, cluster)) = live.remote.as_ref().zip(self.cluster.as_ref()) else {
            return true;
        };
        let serves = |id: &str| {
            cluster.roll.nodes.iter().any(|node| node.site.id == id && !node.is_draining)
        };
        remote.posting.node().is_some_and(|(id, _)| serves(id))
    }

    /// Finds a node for each match that needs one, and sends out briefs and tickets.
    pub(super) fn tend_postings(&mut self) {
        let Some(cluster) = &self.cluster else { return };
        let now = self.now();
        let settings = &self.shared.config.cluster;
        let mut rooms = self.node_rooms();
        let mut over = Vec::new();
        for (id, Live { room, remote, ending, is_decided, .. }) in &mut self.matches {
            let Some(Remote { posting, .. }) = remote else { continue };
            if room.has_begun() && !posting.begins() {
                posting.begin();
            }
            if !room.is_open() && posting.ending().is_none() {
                posting.end(ending.as_deref().unwrap_or(OVER));
            }
            match posting.standing(&cluster.roll, now, settings.patience) {
                Placement::Placed => {}
                _ if *is_decided || !room.is_open() => over.push((*id, None)),
                Placement::Lost(why) => over.push((*id, Some(why))),
                Placement::Homeless => {
                    let nodes = cluster.roll.nodes.iter().zip(&mut rooms);
                    let free = nodes.filter(|(node, room)| **room > 0 && posting.suits(&node.site));
                    // The first of equals, so that the choice is the same each time.
                    if let Some((node, free)) = free.rev().max_by_key(|(_, room)| **room) {
                        tracing::info!("match {} goes to node {}", room.name, node.site.name);
                        *free -= 1;
                        posting.give_to(&node.site, now);
                        room.refer_anew();
                    }
                }
            }
            if posting.keep() {
                cluster.dispatch.assign(posting);
            }
            room.refer(|seat| posting.refer_page(seat, settings.ticket));
        }
        for (id, loss) in over {
            match loss {
                Some(why) => self.lose_match(id, &why),
                None => self.retire(id, OVER),
            }
        }
    }

    fn retire(&mut self, id: MatchId, reason: &str) {
        if let Some((Live { remote: Some(Remote { posting, .. }), .. }, cluster)) =
            self.matches.get(&id).zip(self.cluster.as_ref())
        {
            posting.discard();
            cluster.dispatch.release(posting.name());
        }
        self.hear(id, MatchEvent::Over(reason.into()));
    }

    /// Gives a match's people back the time that they had waited for it, and puts those who are
    /// here in the queue.
    fn lose_match(&mut self, id: MatchId, why: &str) {
        let Live { room, ledger, remote, .. } = &self.matches[&id];
        tracing::error!("match {} is lost: {why}", room.name);
        let waits = room
            .holders()
            .filter_map(|(seat, claim)| Some((claim.player?, *ledger.waits.get(&seat.0)?)));
        let waits: Vec<_> = waits.collect();
        let match_name = room.name.clone();
        let claims: Vec<_> = room.claims().map(|(_, claim)| claim.clone()).collect();
        let reason =
            if waits.is_empty() { why.to_owned() } else { format!("{why}, and {REQUEUED}") };
        let has_failed = remote
            .as_ref()
            .is_some_and(|it| matches!(it.posting.report().phase, HostingPhase::Failed(_)));
        if has_failed && !remote.as_ref().is_some_and(|remote| remote.posting.report().is_played) {
            self.suspend(&ledger.listing.variant.clone());
        }
        self.retire(id, &reason);

        let now = self.now();
        let mut present = Vec::new();
        let mut untold = Vec::new();
        for (player, waited_ms) in waits {
            // A peer has no reason to come back to a lobby that has restarted.
            if let Ok(Some(record)) = self.shared.database.find_player(Some(player), "") {
                self.people.entry(player).or_insert_with(|| Person::new(record, now));
            }
            let is_elsewhere = self.holds_seat(player);
            let Some(person) =
                self.people.get_mut(&player).filter(|it| !it.is_ready && !is_elsewhere)
            else {
                continue;
            };
            (person.record.waiting_since, person.is_ready) =
                (Some(now_ms() - waited_ms), person.guest.is_some());
            person.left_at = now;
            if person.is_ready { &mut present } else { &mut untold }.push(player);
            self.save(player);
        }
        self.send_back(&present, &reason);
        self.losses.add(match_name, reason, &claims, untold);
    }

    pub(super) fn cluster_row(&self) -> Option<ClusterRow> {
        let roll = &self.cluster.as_ref()?.roll;
        let store = self.shared.config.cluster.store.as_ref()?.to_string();
        let nodes = roll.nodes.iter().zip(self.node_rooms()).map(|(node, room)| NodeRow {
            name: node.site.name.clone(),
            url: node.site.url.clone(),
            version: node.version.clone(),
            matches: node.matches,
            room,
            load: node.load,
            draining: node.is_draining,
            trouble: node.trouble.clone(),
        });
        Some(ClusterRow {
            store,
            connected: roll.is_connected,
            trouble: roll.trouble.clone(),
            nodes: nodes.collect(),
        })
    }
}

impl Remote {
    /// The name of the node that has acknowledged the match.
    pub fn host(&self) -> Option<String> {
        self.posting.node().filter(|_| self.posting.is_hosted()).map(|(_, name)| name.into())
    }

    /// Pages get a match's assets from the lobby, and the admin sees there which scripts it has.
    fn show_ruleset(&mut self, lobby: &Lobby) {
        let (launch, content) = self.posting.ruleset();
        lobby.shared.services.assets.publish(launch, content);
        self.meter.follow(launch);
    }
}

/// Why a page from the lobby's address could not play on the node at this one.
fn misfit(lobby: Option<&PublicUrl>, node: &str) -> Option<&'static str> {
    if socket_url(&lobby?.to_string()) == node {
        return Some("it has the lobby's `public_url`; give it its own");
    }
    (lobby?.is_https() && node.starts_with("ws:"))
        .then_some("the lobby has HTTPS and the node has not")
}
