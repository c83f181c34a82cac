//! A peer's confirmed and predicted frames, and when to roll back.

use std::collections::VecDeque;

use retick_core::log::{Frame, FrameLog, Input, Seat};

use crate::bits::Malformed;
use crate::delta::{Digest, LogCodec};
use crate::stream::Inbound;

/// What a peer needs of its simulation. Carry each one out before asking for the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PeerRequest {
    /// Replace the whole state.
    Load {
        /// The frame that the simulation is then at.
        frame: Frame,
        /// What the authority's simulation gave.
        snapshot: Vec<u8>,
    },
    /// Go back to a frame, at most [`Settings::window`](crate::Settings::window) frames ago.
    Restore {
        /// The latest confirmed frame.
        frame: Frame,
    },
    /// Run one frame, after carrying out any save or load in its log. A log with entries is never a
    /// guess.
    Advance {
        /// The frame that the simulation is at.
        frame: Frame,
        /// What happens in it, or is guessed to.
        log: FrameLog,
    },
    /// A frame that has run is final. Pass the checksum of the state that it led to, which is that
    /// of `frame.next()`, to [`Peer::handle_checksum`](crate::Peer::handle_checksum).
    Confirm {
        /// The frame. None up to it will be restored.
        frame: Frame,
        /// What happened in it.
        log: FrameLog,
    },
}

/// Compares the frames that the simulation has run with the log, as that arrives.
#[derive(Debug)]
pub(super) struct Timeline {
    codec: LogCodec,
    confirmed: Frame,
    /// The logs that the simulation has run from `confirmed` on.
    run: VecDeque<FrameLog>,
    /// The authority's log of frame `confirmed`, until the simulation has run the same.
    arrived: Option<(FrameLog, Digest)>,
    /// The authority's digest of the state at `confirmed`, until it is compared.
    pub(super) digest: Option<Digest>,
    /// Our seat's inputs for frames that are not confirmed.
    own: VecDeque<(Frame, Input)>,
}

impl Timeline {
    pub(super) fn new(frame: Frame, codec: LogCodec) -> Self {
        Self {
            codec,
            confirmed: frame,
            run: VecDeque::new(),
            arrived: None,
            digest: None,
            own: VecDeque::new(),
        }
    }

    pub(super) fn confirmed(&self) -> Frame {
        self.confirmed
    }

    /// The frame that the simulation is at.
    pub(super) fn current(&self) -> Frame {
        Frame(self.confirmed.0.saturating_add(self.run.len() as u32))
    }

    /// The next step towards agreeing with the log that has arrived.
    pub(super) fn reconcile(
        &mut self,
        inbound: &mut Inbound,
    ) -> Result<Option<PeerRequest>, Malformed> {
        let (log, digest) = match self.arrived.take() {
            Some(arrived) => arrived,
            None => match inbound.pop()? {
                Some(record) => self.codec.decode(&record)?,
                None => return Ok(None),
            },
        };
        let frame = self.confirmed;
        // A frame that was predicted correctly is confirmed without running again.
        if self.run.pop_front_if(|run| *run == log).is_some() {
            self.confirmed = frame.next();
            self.digest = Some(digest);
            while self.own.pop_front_if(|(own, _)| *own <= frame).is_some() {}
            return Ok(Some(PeerRequest::Confirm { frame, log }));
        }
        // A wrong guess takes three calls: restore, advance with the true log, and confirm.
        let request = match self.discard_guesses() {
            Some(restore) => restore,
            None => self.advance(log.clone()),
        };
        self.arrived = Some((log, digest));
        Ok(Some(request))
    }

    /// Asks for a rollback to the confirmed frame, if anything has run past it.
    pub(super) fn discard_guesses(&mut self) -> Option<PeerRequest> {
        if self.run.is_empty() {
            return None;
        }
        self.run.clear();
        Some(PeerRequest::Restore { frame: self.confirmed })
    }

    /// Keeps our own input, to predict its frame with.
    pub(super) fn remember(&mut self, frame: Frame, input: Input) {
        self.own.push_back((frame, input));
    }

    /// Guesses the next frame: our own input, and everyone else doing what they last did.
    pub(super) fn predict(&mut self, seat: Seat) -> PeerRequest {
        let last = self.run.back().map_or(self.codec.last(), |log| &log.inputs);
        let mut inputs: Vec<_> = last.iter().map(Input::repeated).collect();
        if let Ok(index) = self.own.binary_search_by_key(&self.current(), |&(frame, _)| frame) {
            inputs.resize_with(inputs.len().max(seat.index() + 1), Input::default);
            let (_, own) = &self.own[index];
            inputs[seat.index()] = own.clone();
        }
        self.advance(FrameLog { inputs, entries: Vec::new() })
    }

    fn advance(&mut self, log: FrameLog) -> PeerRequest {
        let frame = self.current();
        self.run.push_back(log.clone());
        PeerRequest::Advance { frame, log }
    }
}
