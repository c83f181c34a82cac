//! What datagrams and reliable messages hold.

use retick_core::log::{Checksum, Frame};
use serde::{Deserialize, Serialize};

use crate::bits::Malformed;
use crate::{Closed, MAX_DATAGRAM_BYTES, Message, Motion, Pace, Situation};

/// The bytes of a stream that fit in a datagram beside the longest header.
pub(super) const PAYLOAD_BYTES: u64 = MAX_DATAGRAM_BYTES as u64 - 60;

/// A range of the sender's stream, with acknowledgements and its latest status.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Datagram<'a, Status> {
    pub(super) version: u8,
    /// Counts the sender's datagrams, from 1.
    pub(super) serial: u64,
    /// The highest serial that the sender has received, and how long ago.
    pub(super) echo: u64,
    pub(super) echo_age_ms: u16,
    /// How much of the other side's stream the sender has.
    pub(super) received: u64,
    pub(super) status: Status,
    /// Where `bytes` belong in the sender's stream.
    pub(super) offset: u64,
    pub(super) bytes: &'a [u8],
}

/// What the authority says in every datagram.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct AuthorityStatus {
    pub(super) frame: Frame,
    pub(super) running: bool,
    pub(super) advice: Advice,
}

/// How a seat is to time its inputs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Advice {
    pub(super) pace: Pace,
    /// The input delay under lockstep, or 0 until the round trip is known.
    pub(super) delay: u8,
    pub(super) buffer: i8,
}

/// What a peer says in every datagram.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct PeerStatus {
    pub(super) confirmed: Frame,
}

/// A reliable message from the authority.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum AuthorityMessage<'a> {
    /// Chunks of this many bytes follow, with the log's codec first and then the snapshot.
    Snapshot {
        frame: Frame,
        log_offset: u64,
        codec_bytes: u32,
        total_bytes: u64,
    },
    Chunk(&'a [u8]),
    Close(Closed),
    Situation(Situation),
    Message(Message),
    /// Every machine is to write its report once it has confirmed the frame `at`.
    Alarm {
        desync: Frame,
        at: Frame,
    },
}

/// A reliable message from a peer.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum PeerMessage {
    GotChunk,
    Desync {
        frame: Frame,
        checksum: Checksum,
    },
    Quit,
    /// The peer has stopped at the frame of a halt, with this checksum.
    Ballot {
        frame: Frame,
        checksum: Checksum,
    },
    /// The digests of consecutive frames of a relayed game.
    Digests {
        first: Frame,
        digests: Vec<u32>,
    },
    Motion(Motion),
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("wire types have known lengths")
}

/// Decodes a value that takes up all of `bytes`.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(Malformed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_header_leaves_room_for_the_payload() {
        let advice = Advice { pace: Pace::Slower, delay: u8::MAX, buffer: i8::MIN };
        let datagram = Datagram {
            version: u8::MAX,
            serial: u64::MAX,
            echo: u64::MAX,
            echo_age_ms: u16::MAX,
            received: u64::MAX,
            status: AuthorityStatus { frame: Frame(u32::MAX), running: true, advice },
            offset: u64::MAX,
            bytes: &[0; PAYLOAD_BYTES as usize],
        };
        assert!(encode(&datagram).len() <= MAX_DATAGRAM_BYTES);
    }
}
