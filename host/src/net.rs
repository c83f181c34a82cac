//! Matches played between machines, over any transport.
//!
//! An [`AuthorityDriver`] runs the reference [`Match`](crate::Match) and a [`PeerDriver`] follows
//! it. Neither has a socket or a clock: pass them what arrives and the time, and send what they
//! yield. The transport must give each connection unreliable datagrams and one ordered channel of
//! reliable messages, and should encrypt both. Time is a [`Duration`](std::time::Duration) from any
//! fixed moment. `examples/own_transport.rs` shows the whole loop.

pub use retick_net::{
    Attendee, AuthorityDriver, AuthorityEvent, AuthorityOptions, Cache, Choices, Closed,
    Connection, Controls, Countdown, FolderCache, FolderStorage, Halt, Hello, InputError,
    MAX_CHAT_BYTES, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, MatchResult, Message, Motion, Native,
    NetError, PROTOCOL_VERSION, Pace, Patience, PeerDriver, PeerNews, Phase, Progress, Refusal,
    SaveSlot, SeatError, Situation, Standing, Statistics, Step, Storage, Transmit,
};

/// A peer that plays on a Retick server, over QUIC. It needs the `client` feature.
///
/// A [`Client`](quic::Client) is driven from a plain thread, such as a game's loop. Its sockets run
/// on a thread of their own. `examples/quic_peer.rs` shows the whole loop.
#[cfg(feature = "client")]
pub mod quic {
    pub use retick_net::quic::{
        AddressError, Client, ClientOptions, JoinAddress, JoinError, Pin, Traffic,
    };
}
