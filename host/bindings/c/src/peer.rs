//! The end of a game's own transport that follows the authority, and predicts.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use retick::client::PeerViewer;
use retick::net::{Closed, Hello, PeerDriver, Phase};

use crate::arguments::{optional_text, required};
use crate::engine::RetickEngine;
use crate::error::{create, fill, free, guard};
use crate::input::{read_chat, read_choice, read_controls};
use crate::native::Callbacks;
use crate::packet::{Arrival, RetickPacket};
use crate::picture::{RetickPicture, RetickStage};
use crate::{RetickAction, RetickChoice, RetickNative, RetickStatus};

/// Plays or watches an authority's match, whose files it fetches from there. It has no socket or
/// clock: each `now_us` is your time in microseconds, from any fixed moment.
pub struct RetickPeer {
    driver: PeerDriver<Callbacks>,
    viewer: PeerViewer,
    /// These two hold what C has last borrowed.
    reason: String,
    packet: Vec<u8>,
}

/// How a peer stands with its authority.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickPeerState {
    /// When to update again if nothing arrives first, or UINT64_MAX once the connection has ended.
    pub deadline_us: u64,
    /// The match's checksum at `confirmed_frame`, or 0 before the match has loaded.
    pub confirmed_checksum: u64,
    /// The number of rollbacks so far.
    pub rollbacks: u64,
    /// The latest frame that is final.
    pub confirmed_frame: u32,
    /// The smoothed round trip.
    pub round_trip_ms: f32,
}

/// Creates a peer on a new connection. `token` is that of its seat, or NULL to watch. `native` may
/// be NULL if the authority's is.
///
/// Ownership: copies `*native`. Free `*out` with retick_peer_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_peer_new(
    engine: Option<&RetickEngine>,
    token: *const c_char,
    native: Option<&RetickNative>,
    now_us: u64,
    out: Option<&mut MaybeUninit<*mut RetickPeer>>,
) -> RetickStatus {
    create(out, || {
        let engine = &required(engine, "engine")?.0;
        // SAFETY: the header's contract.
        let token = unsafe { optional_text(token, "token") }?;
        // SAFETY: the header's contract.
        let native = unsafe { Callbacks::new(native) }?;
        let hello = token.map_or_else(Hello::spectator, Hello::player);
        Ok(RetickPeer {
            driver: PeerDriver::new(engine, hello, native, Duration::from_micros(now_us)),
            viewer: PeerViewer::default(),
            reason: String::new(),
            packet: Vec::new(),
        })
    })
}

/// Takes what has arrived. Bad contents are no error here, but may end the connection.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_peer_receive(
    peer: Option<&mut RetickPeer>,
    now_us: u64,
    packet: Option<&RetickPacket>,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(peer, "peer")?.driver;
        let now = Duration::from_micros(now_us);
        // SAFETY: the header's contract.
        match unsafe { required(packet, "packet")?.read() }? {
            Arrival::Datagram(bytes) => driver.handle_datagram(now, bytes),
            Arrival::Message(bytes) => driver.handle_message(now, bytes),
            Arrival::Close => driver.close(Closed::Lost),
        }
        Ok(())
    })
}

/// Brings the match up to date, and gives the next picture. Then send what retick_peer_poll_packet
/// gives. One call compiles the match's scripts.
///
/// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_update(
    peer: Option<&mut RetickPeer>,
    now_us: u64,
    out: Option<&mut MaybeUninit<RetickPicture>>,
) -> RetickStatus {
    fill(out, || {
        let RetickPeer { driver, viewer, reason, .. } = required(peer, "peer")?;
        let now = Duration::from_micros(now_us);
        let news = driver.update(now)?;
        viewer.update(driver, &news, now)?;

        reason.clear();
        let stage = match driver.phase() {
            Phase::Waiting | Phase::Playing => RetickStage::Playing,
            Phase::Closed(why) => {
                *reason = why.to_string();
                RetickStage::Ended
            }
            _ => RetickStage::Loading,
        };
        Ok(RetickPicture::new(stage, reason, viewer.picture()))
    })
}

/// Gives the next thing to send, or a packet of the kind RETICK_PACKET_NONE.
///
/// Ownership: `out->bytes` is borrowed until the next poll or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_poll_packet(
    peer: Option<&mut RetickPeer>,
    out: Option<&mut MaybeUninit<RetickPacket>>,
) -> RetickStatus {
    fill(out, || {
        let RetickPeer { driver, packet, .. } = required(peer, "peer")?;
        Ok(match driver.poll_transmit() {
            Some(transmit) => RetickPacket::new(transmit, 0, packet),
            None => RetickPacket::default(),
        })
    })
}

/// Gives the state of the connection. Its deadline counts once all packets have been polled.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_state(
    peer: Option<&RetickPeer>,
    out: Option<&mut MaybeUninit<RetickPeerState>>,
) -> RetickStatus {
    fill(out, || {
        let driver = &required(peer, "peer")?.driver;
        let deadline = driver.deadline().unwrap_or(Duration::MAX);
        let statistics = driver.statistics();
        Ok(RetickPeerState {
            deadline_us: deadline.as_micros().try_into().unwrap_or(u64::MAX),
            confirmed_checksum: driver.confirmed_checksum().map_or(0, |checksum| checksum.0),
            rollbacks: statistics.rollbacks,
            confirmed_frame: driver.confirmed_frame().map_or(0, |frame| frame.0),
            round_trip_ms: statistics.round_trip_ms,
        })
    })
}

/// As retick_client_set_controls. It is REFUSED for a spectator, and while there is no connection.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_peer_set_controls(
    peer: Option<&mut RetickPeer>,
    actions: *const RetickAction,
    count: usize,
) -> RetickStatus {
    guard(|| {
        let RetickPeer { driver, viewer, .. } = required(peer, "peer")?;
        let Some(picture) = viewer.picture() else { return Ok(()) };
        // SAFETY: the header's contract.
        let mut controls = unsafe { read_controls(actions, count, picture.controls()) }?;
        viewer.aim(&mut controls);
        Ok(driver.handle_controls(&controls)?)
    })
}

/// As retick_client_choose. It is REFUSED for a spectator, and while there is no connection.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_choose(
    peer: Option<&mut RetickPeer>,
    choice: Option<&RetickChoice>,
) -> RetickStatus {
    guard(|| Ok(required(peer, "peer")?.driver.handle_motion(read_choice(choice)?)?))
}

/// As retick_client_say. It is REFUSED for a spectator, and while there is no connection.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_peer_say(
    peer: Option<&mut RetickPeer>,
    line: *const c_char,
    team_only: bool,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(peer, "peer")?.driver;
        // SAFETY: the header's contract.
        Ok(driver.handle_motion(unsafe { read_chat(line, team_only) }?)?)
    })
}

/// Begins again on a new connection, with the same token.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_reconnect(
    peer: Option<&mut RetickPeer>,
    now_us: u64,
) -> RetickStatus {
    guard(|| {
        required(peer, "peer")?.driver.reconnect(Duration::from_micros(now_us));
        Ok(())
    })
}

/// Leaves the match. Send what retick_peer_poll_packet gives afterwards.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_leave(peer: Option<&mut RetickPeer>) -> RetickStatus {
    guard(|| {
        required(peer, "peer")?.driver.quit();
        Ok(())
    })
}

/// Frees a peer, or does nothing with NULL.
///
/// Ownership: takes `peer`, but not its native state's context. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_peer_free(peer: Option<Box<RetickPeer>>) {
    free(peer);
}
