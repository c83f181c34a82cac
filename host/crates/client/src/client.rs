//! One player's part in one match.

use std::time::Duration;

use retick_core::log::Seat;
use retick_net::PeerDriver;
use retick_session::{Controls, Motion};
use retick_sim::{Match, Swap};

use crate::local::Local;
use crate::{ClientError, Picture};

/// Plays or watches one match, on this machine or on a server.
///
/// For each picture that the game draws, call [`handle_controls`](Self::handle_controls) and
/// [`update`](Self::update), and read the [`picture`](Self::picture). Dropping a client leaves its
/// match, which takes up to a second on a server.
pub struct Client {
    source: Box<dyn Source>,
    stage: Stage,
    /// The sum of the time that updates were given.
    now: Duration,
}

/// How far a [`Client`] has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// It waits for a match, for this reason.
    Queued(String),
    /// It has a match, and nothing to show of it yet.
    Loading,
    /// There is a picture. A match stays in this stage for a while after its
    /// [`result`](Picture::result).
    Playing,
    /// Its part in the match is over, for this reason. The last picture stays.
    Ended(String),
}

/// Where a client's pictures come from.
pub(crate) trait Source: Send {
    /// Does what is due, and moves the picture on.
    fn update(&mut self, now: Duration) -> Result<Stage, ClientError>;

    fn picture(&self) -> Option<&Picture>;

    /// Empties the picture's changes, events and messages, so that none is seen twice.
    fn clear_changes(&mut self);

    fn handle_controls(&mut self, controls: &Controls);

    fn handle_motion(&mut self, motion: Motion);

    fn leave(&mut self);

    fn game(&self) -> Option<&Match> {
        self.peer()?.game()
    }

    fn peer(&self) -> Option<&PeerDriver> {
        None
    }

    fn swap(&mut self, _swap: &Swap) -> Result<(), ClientError> {
        Err(ClientError::NotLocal)
    }
}

/// Why a match has ended for a player who has left it.
pub(crate) const LEFT: &str = "you have left the match";

impl Client {
    /// Runs a match on this machine, with the player in a seat or watching. The match's launch says
    /// which seats the computer plays.
    pub fn local(game: Match, seat: Option<Seat>) -> Self {
        Self::new(Local::new(game, seat), Stage::Loading)
    }

    pub(crate) fn new(source: impl Source + 'static, stage: Stage) -> Self {
        Self { source: Box::new(source), stage, now: Duration::ZERO }
    }

    /// Moves on by the time that has passed since the last call, and makes the next picture.
    ///
    /// It never waits for the network, but a peer compiles the match's scripts in one call while it
    /// is [`Loading`](Stage::Loading). An error comes once, and ends the client.
    pub fn update(&mut self, elapsed: Duration) -> Result<(), ClientError> {
        self.source.clear_changes();
        if matches!(self.stage, Stage::Ended(_)) {
            return Ok(());
        }
        self.now = self.now.saturating_add(elapsed);
        let stage = self.source.update(self.now);
        self.stage = stage.inspect_err(|error| self.stage = Stage::Ended(error.to_string()))?;
        Ok(())
    }

    /// How far it had got at the last update.
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// What to draw, once there is a match.
    pub fn picture(&self) -> Option<&Picture> {
        self.source.picture()
    }

    /// Takes what the player is doing. It has no effect without a seat in a running match.
    pub fn handle_controls(&mut self, controls: &Controls) {
        let mut controls = controls.clone();
        // A shot is judged against what was on the screen.
        controls.seen = controls.seen.or(self.picture().map(Picture::frame));
        self.source.handle_controls(&controls);
    }

    /// Takes the player's choice, chat or decision. A refusal comes among the picture's
    /// [`messages`](Picture::messages). A local match takes only choices.
    pub fn handle_motion(&mut self, motion: Motion) {
        self.source.handle_motion(motion);
    }

    /// Gives up the seat, or the place in the queue. Later updates lead to [`Stage::Ended`].
    pub fn leave(&mut self) {
        self.source.leave();
    }

    /// The match itself, if this machine runs it. It is exact, and ahead of the picture.
    pub fn game(&self) -> Option<&Match> {
        self.source.game()
    }

    /// The peer, if it plays as one, for its statistics and its dialog after a desync.
    pub fn peer(&self) -> Option<&PeerDriver> {
        self.source.peer()
    }

    /// Replaces the scripts of a local match, in a frame that runs at once.
    pub fn swap(&mut self, swap: &Swap) -> Result<(), ClientError> {
        self.source.swap(swap)
    }
}
