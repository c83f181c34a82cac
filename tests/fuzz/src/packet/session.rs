//! An authority and its peers in virtual time, around a simulation that is only a frame number.

use std::time::Duration;

use retick_core::log::{Checksum, Frame, NetMode, Recovery, Seat};
use retick_session::{
    Authority, AuthorityEvent, AuthorityRequest, Closed, Connection, MAX_DATAGRAM_BYTES,
    MAX_MESSAGE_BYTES, PROTOCOL_VERSION, Peer, PeerRequest, Settings, Transmit,
};
use xxhash_rust::xxh3::xxh3_64;

use super::{Damage, Route, Step};
use crate::input::encode;

const SEATS: usize = 3;
/// The seats, and a spectator.
const PEERS: usize = SEATS + 1;
const TICK: Duration = Duration::from_millis(50);
const MAX_TICKS_IN_STEP: u8 = 16;
/// A machine that yields more than this at one time would never let its caller go on.
const MAX_POLLS: usize = 10_000;

pub struct Session {
    settings: Settings,
    now: Duration,
    authority: Authority,
    clients: Vec<Client>,
    connections_made: u64,
    /// All that the authority has reported.
    pub events: Vec<AuthorityEvent>,
}

/// A peer with its connection.
struct Client {
    peer: Peer,
    connection: Connection,
    checksum_error: u8,
    to_authority: Wire,
    to_peer: Wire,
}

/// One direction of a connection. It has no delay.
#[derive(Default)]
struct Wire {
    is_out: bool,
    damage: Option<Damage>,
    /// How much of the other direction's stream the sender last said that it has.
    acknowledged: u64,
}

impl Session {
    /// Each bit of `choices` chooses a setting.
    pub fn new(choices: u8) -> Self {
        let chosen = |bit: u8| choices >> bit & 1 == 1;
        let mode = if chosen(0) { NetMode::Lockstep } else { NetMode::Rollback };
        let mut settings = Settings::new(mode, TICK);
        settings.recovery = if chosen(1) { Recovery::Ask } else { Recovery::Resync };
        settings.rated = chosen(2);
        settings.autosave = chosen(3).then_some(Duration::from_secs(1));
        let now = Duration::ZERO;
        let authority = Authority::new(settings, now, Frame(0), &[true; SEATS]);
        let mut session = Self {
            settings,
            now,
            authority,
            clients: Vec::new(),
            connections_made: 0,
            events: Vec::new(),
        };
        for index in 0..PEERS {
            let client = session.connect(index);
            session.clients.push(client);
        }
        session
    }

    fn connect(&mut self, index: usize) -> Client {
        self.connections_made += 1;
        let connection = Connection(self.connections_made);
        let seat = (index < SEATS).then_some(Seat(index as u8));
        match seat {
            Some(seat) => self.authority.admit_player(connection, seat, "Player").unwrap(),
            None => self.authority.admit_spectator(connection),
        }
        Client {
            peer: Peer::new(self.settings, self.now, seat),
            connection,
            checksum_error: 0,
            to_authority: Wire::default(),
            to_peer: Wire::default(),
        }
    }

    pub(super) fn take(&mut self, step: Step) {
        match step {
            Step::Run(ticks) => {
                for _ in 0..ticks % MAX_TICKS_IN_STEP {
                    self.tick();
                }
            }
            Step::Sleep(tenths) => self.now += Duration::from_millis(100) * tenths.into(),
            Step::Message { route, bytes } => self.deliver(route, Transmit::Message(bytes)),
            Step::Datagram { route, bytes } => self.deliver(route, Transmit::Datagram(bytes)),
            Step::Record { route, bytes } => {
                let offset = self.wire(route.reversed()).acknowledged;
                // The serial 0 is older than any, so the receiver takes nothing but the record.
                let datagram = datagram(route, 0, offset, &encode(&bytes));
                self.deliver(route, Transmit::Datagram(datagram));
            }
            Step::Damage { route, damage } => self.wire(route).damage = Some(damage),
            Step::ToggleOutage(route) => self.wire(route).is_out ^= true,
            Step::Controls { peer, input } => {
                _ = self.client(peer).peer.handle_controls(&input.into());
            }
            Step::Motion { peer, motion } => _ = self.client(peer).peer.handle_motion(motion),
            Step::Desync { peer, error } => self.client(peer).checksum_error = error,
            Step::Reconnect { peer } => {
                *self.client(peer) = self.connect(usize::from(peer) % PEERS);
            }
            Step::Quit { peer } => self.client(peer).peer.quit(),
            Step::Finish => self.authority.finish(),
        }
    }

    fn tick(&mut self) {
        self.now += TICK;
        self.run_authority();
        for peer in 0..PEERS as u8 {
            self.run_peer(peer);
        }
    }

    fn run_authority(&mut self) {
        let authority = &mut self.authority;
        authority.handle_time(self.now);
        let mut requests = 0;
        while let Some(request) = authority.poll_request() {
            requests += 1;
            assert!(requests < MAX_POLLS);
            match request {
                AuthorityRequest::Advance { frame, log } => {
                    authority.handle_advanced(&log, checksum(frame, 0));
                }
                AuthorityRequest::Snapshot => authority.handle_snapshot(b"state"),
                AuthorityRequest::Verify(_) => authority.handle_verified(Ok(())),
            }
        }
        for (connection, transmit) in drain(|| self.authority.poll_transmit()) {
            let peer = self.clients.iter().position(|client| client.connection == connection);
            if let Some(peer) = peer {
                self.send(Route::ToPeer(peer as u8), transmit);
            }
        }
        self.events.extend(drain(|| self.authority.poll_event()));
        // A server reads all of these, so they must stand what the packets have done too.
        drain(|| self.authority.poll_message());
        self.authority.deadline();
        self.authority.situation();
        self.authority.waiting_for();
        for client in &self.clients {
            self.authority.statistics(client.connection);
        }
    }

    fn run_peer(&mut self, index: u8) {
        let now = self.now;
        let Client { peer, checksum_error, .. } = self.client(index);
        peer.handle_time(now);
        let mut requests = 0;
        while let Some(request) = peer.poll_request() {
            requests += 1;
            assert!(requests < MAX_POLLS);
            match request {
                PeerRequest::Load { .. } => *checksum_error = 0,
                PeerRequest::Confirm { frame, log } => {
                    if log.loads().is_some() {
                        *checksum_error = 0;
                    }
                    peer.handle_checksum(checksum(frame, *checksum_error));
                }
                PeerRequest::Restore { .. } | PeerRequest::Advance { .. } => {}
            }
        }
        let transmits = drain(|| peer.poll_transmit());
        drain(|| peer.poll_event());
        drain(|| peer.poll_message());
        peer.deadline();
        peer.situation();
        peer.statistics();
        peer.snapshot_progress();
        for transmit in transmits {
            self.send(Route::ToAuthority(index), transmit);
        }
    }

    /// Carries what a machine has sent, with the faults of its wire.
    fn send(&mut self, route: Route, mut transmit: Transmit) {
        let wire = self.wire(route);
        match &mut transmit {
            Transmit::Datagram(bytes) => {
                assert!(bytes.len() <= MAX_DATAGRAM_BYTES);
                let (.., acknowledged): Header = postcard::from_bytes(bytes).unwrap();
                wire.acknowledged = acknowledged;
                if wire.is_out {
                    return;
                }
                wire.damage(bytes);
            }
            Transmit::Message(bytes) => {
                assert!(bytes.len() <= MAX_MESSAGE_BYTES);
                wire.damage(bytes);
            }
            Transmit::Close => {}
        }
        self.deliver(route, transmit);
    }

    fn deliver(&mut self, route: Route, transmit: Transmit) {
        let now = self.now;
        match route {
            Route::ToAuthority(peer) => {
                let from = self.client(peer).connection;
                match transmit {
                    Transmit::Datagram(bytes) => self.authority.handle_datagram(now, from, &bytes),
                    Transmit::Message(bytes) => self.authority.handle_message(now, from, &bytes),
                    Transmit::Close => self.authority.close(from, Closed::Lost),
                }
            }
            Route::ToPeer(peer) => {
                let peer = &mut self.client(peer).peer;
                match transmit {
                    Transmit::Datagram(bytes) => peer.handle_datagram(now, &bytes),
                    Transmit::Message(bytes) => peer.handle_message(now, &bytes),
                    Transmit::Close => peer.close(Closed::Lost),
                }
            }
        }
    }

    fn client(&mut self, peer: u8) -> &mut Client {
        &mut self.clients[usize::from(peer) % PEERS]
    }

    fn wire(&mut self, route: Route) -> &mut Wire {
        match route {
            Route::ToAuthority(peer) => &mut self.client(peer).to_authority,
            Route::ToPeer(peer) => &mut self.client(peer).to_peer,
        }
    }
}

impl Wire {
    /// Damages a packet, if it is the one that is waited for.
    fn damage(&mut self, packet: &mut [u8]) {
        let Some(mut damage) = self.damage.take() else { return };
        if damage.after_packets > 0 {
            damage.after_packets -= 1;
            self.damage = Some(damage);
            return;
        }
        for (byte, mask) in packet.iter_mut().skip(damage.offset.into()).zip(damage.mask) {
            *byte ^= mask;
        }
    }
}

impl Route {
    fn reversed(self) -> Self {
        match self {
            Self::ToAuthority(peer) => Self::ToPeer(peer),
            Self::ToPeer(peer) => Self::ToAuthority(peer),
        }
    }
}

/// How a datagram begins: the version, its serial, an echo with its age, and an acknowledgement.
type Header = (u8, u64, u64, u16, u64);

/// A valid datagram with these bytes of a stream.
pub(super) fn datagram(route: Route, serial: u64, offset: u64, bytes: &[u8]) -> Vec<u8> {
    let header: Header = (PROTOCOL_VERSION, serial, 0, 0, 0);
    // Each field of a status takes one byte when it is 0.
    let status = match route {
        Route::ToAuthority(_) => vec![0; 1],
        Route::ToPeer(_) => vec![0; 5],
    };
    [encode(&header), status, encode(&(offset, bytes))].concat()
}

/// The checksum after a frame.
fn checksum(frame: Frame, error: u8) -> Checksum {
    Checksum(xxh3_64(&encode(&(frame, error))))
}

fn drain<T>(poll: impl FnMut() -> Option<T>) -> Vec<T> {
    let all: Vec<_> = std::iter::from_fn(poll).take(MAX_POLLS).collect();
    assert!(all.len() < MAX_POLLS);
    all
}
