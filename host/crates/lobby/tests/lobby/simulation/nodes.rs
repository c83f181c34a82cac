//! Nodes that run the lobby's matches, crash and lose touch, as the lobby's host sees them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use retick_core::log::Seat;
use retick_lobby::host::{
    Attendance, HostCommand, HostEvent, MatchId, RecoveredMatch, RecoveredState, ReportedResult,
};
use retick_lobby::record::{Checkpoint, FinishedMatch, MatchRecord};
use retick_lobby::{Input, VisitId};
use retick_session::MatchResult;
use retick_testkit::queue_model::Dice;
use retick_testkit::results::finished;

use super::world::{Tally, count};

pub const NODES: usize = 2;
const MATCHES_PER_NODE: usize = 2;

/// All but `inputs` outlasts a crash of the lobby.
#[derive(Default)]
pub struct Nodes {
    matches: Vec<HostedMatch>,
    pub is_down: [bool; NODES],
    /// The results that have not been acknowledged, each with its node. They are on that node's
    /// disk.
    pub outboxes: Vec<(usize, Arc<FinishedMatch>)>,
    /// The names of the matches that any node has decided.
    pub decided: BTreeSet<String>,
    /// What is on its way to the lobby.
    pub inputs: VecDeque<Input>,
}

struct HostedMatch {
    id: MatchId,
    record: MatchRecord,
    checkpoint: Checkpoint,
    node: usize,
    fence: u64,
    seats: BTreeMap<Seat, Booking>,
    /// Whether its present node has a result.
    has_result: bool,
    /// Whether the lobby has said that it has one.
    is_decided: bool,
    is_stopping: bool,
}

struct Booking {
    id: String,
    page: Option<VisitId>,
}

impl Nodes {
    pub fn capacity(&self) -> usize {
        let up = self.is_down.iter().filter(|is_down| !**is_down).count();
        (up * MATCHES_PER_NODE).saturating_sub(self.matches.len())
    }

    pub fn open(&mut self, id: MatchId, record: MatchRecord, checkpoint: Checkpoint) {
        let node = self.working_node().unwrap_or(0);
        self.matches.push(HostedMatch {
            id,
            record,
            checkpoint,
            node,
            fence: 1,
            seats: BTreeMap::new(),
            has_result: false,
            is_decided: false,
            is_stopping: false,
        });
    }

    fn working_node(&self) -> Option<usize> {
        let load = |node: &usize| self.matches.iter().filter(|hosted| hosted.node == *node).count();
        (0..NODES).filter(|node| !self.is_down[*node]).min_by_key(load)
    }

    pub fn command(&mut self, id: MatchId, command: HostCommand) {
        let Some(hosted) = self.matches.iter_mut().find(|hosted| hosted.id == id) else { return };
        let mut report = |seat, booking: &Booking, attendance| {
            self.inputs.push_back(Input::Host(
                id,
                HostEvent::Attendance { seat, booking: booking.id.clone(), attendance },
            ));
        };
        match command {
            HostCommand::Reserve { seat, claim, .. } => {
                _ = hosted.seats.insert(seat, Booking { id: claim.booking_id(), page: None })
            }
            HostCommand::Free(seat) => _ = hosted.seats.remove(&seat),
            HostCommand::AttachPage(visit, Some(seat)) => {
                let booking =
                    hosted.seats.get_mut(&seat).expect("a page gets only a seat that is reserved");
                booking.page = Some(visit);
                report(seat, booking, Attendance::Page);
            }
            HostCommand::DetachPage(visit) => {
                for (seat, booking) in
                    hosted.seats.iter_mut().filter(|(_, booking)| booking.page == Some(visit))
                {
                    booking.page = None;
                    report(*seat, booking, Attendance::Expected);
                }
            }
            HostCommand::Checkpoint(checkpoint) => hosted.checkpoint = *checkpoint,
            HostCommand::MarkDecided => hosted.is_decided = true,
            HostCommand::Stop(_) => hosted.is_stopping = true,
            _ => {}
        }
    }

    /// Numbers the matches afresh for a lobby that has restarted.
    pub fn recover(&mut self, stored: &BTreeSet<String>) -> Vec<RecoveredMatch> {
        self.inputs.clear();
        let mut recovered = Vec::new();
        for (number, hosted) in (1..).zip(&mut self.matches) {
            hosted.id = MatchId(number);
            hosted.is_decided = stored.contains(&hosted.record.name);
            hosted.seats.clear();
            let sizes = (0..).zip(&hosted.record.game.teams);
            let state = RecoveredState::Running {
                teams: sizes.flat_map(|(team, size)| vec![team; *size as usize]).collect(),
                kept_for: Default::default(),
                is_decided: hosted.is_decided,
                stopping: hosted.is_stopping.then(|| "the match is over".into()),
            };
            recovered.push(RecoveredMatch {
                id: hosted.id,
                checkpoint: hosted.checkpoint.clone(),
                state,
            });
        }
        recovered
    }

    /// Takes one match a step further.
    pub fn advance(&mut self, dice: &mut Dice, tally: &mut Tally) {
        if self.matches.is_empty() {
            return;
        }
        let index = dice.within(0, self.matches.len() as i64 - 1) as usize;
        let other_node = self.working_node();
        let hosted = &mut self.matches[index];
        let is_cut_off = self.is_down[hosted.node];
        if !hosted.has_result && !hosted.is_stopping && dice.chance(0.25) {
            // A node that has only lost touch plays on, and may get a result that the lobby hears
            // of much later.
            hosted.has_result = true;
            let result = FinishedMatch {
                record: hosted.record.clone(),
                fence: hosted.fence,
                is_doubtful: is_cut_off && dice.chance(0.5),
                ..finished(&[], MatchResult::default())
            };
            self.decided.insert(hosted.record.name.clone());
            self.outboxes.push((hosted.node, result.into()));
            return;
        }
        let ending = match other_node {
            _ if hosted.is_stopping || hosted.is_decided || hosted.has_result && !is_cut_off => {
                HostEvent::Over("the match is over".into())
            }
            _ if !is_cut_off => return hosted.lose_patience(dice, &mut self.inputs),
            Some(node) if dice.chance(0.7) => {
                count(tally, "moved matches");
                hosted.node = node;
                hosted.fence += 1;
                hosted.has_result = false;
                return;
            }
            _ => {
                count(tally, "lost matches");
                HostEvent::Lost {
                    reason: "its machine has gone".into(),
                    is_variant_at_fault: dice.chance(0.1),
                }
            }
        };
        self.inputs.push_back(Input::Host(hosted.id, ending));
        self.matches.remove(index);
    }

    /// Has the nodes that are up offer their results, as they do again and again.
    pub fn offer_results(&mut self, tally: &mut Tally) {
        for (_, finished) in self.outboxes.iter().filter(|(node, _)| !self.is_down[*node]) {
            let hosted =
                self.matches.iter().find(|hosted| hosted.record.name == finished.record.name);
            let is_from_former_host = hosted.is_some_and(|hosted| hosted.fence != finished.fence);
            if is_from_former_host {
                count(tally, "results of former hosts");
            }
            self.inputs.push_back(Input::Result(ReportedResult {
                finished: finished.clone(),
                is_from_former_host,
            }));
        }
    }
}

impl HostedMatch {
    /// Gives up on a player who is not connected.
    fn lose_patience(&mut self, dice: &mut Dice, inputs: &mut VecDeque<Input>) {
        let Some((&seat, booking)) = self.seats.iter().find(|(_, booking)| booking.page.is_none())
        else {
            return;
        };
        let booking = booking.id.clone();
        let event = if dice.chance(0.5) {
            HostEvent::Attendance { seat, booking, attendance: Attendance::Overdue }
        } else {
            HostEvent::SeatGivenUp { seat, booking, reason: "you were away for too long" }
        };
        inputs.push_back(Input::Host(self.id, event));
    }
}
