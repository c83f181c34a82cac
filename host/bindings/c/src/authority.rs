//! The end of a game's own transport that orders the inputs.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::time::Duration;

use retick::net::{AuthorityDriver, AuthorityEvent, AuthorityOptions, Closed, Connection};
use retick::{Event, Recovery, Seat};

use crate::arguments::{item, required, text};
use crate::error::{create, fill, free, guard};
use crate::input::{read_chat, read_choice, read_controls};
use crate::library::{RetickLaunch, RetickLibrary};
use crate::native::Callbacks;
use crate::packet::{Arrival, RetickPacket};
use crate::rows::RetickEvent;
use crate::world::RetickWorld;
use crate::{RETICK_NO_SEAT, RetickAction, RetickChoice, RetickNative, RetickStatus, RetickText};

/// Runs the reference copy of a match, for peers and for players on this machine. It has no socket
/// or clock: each `now_us` is your time in microseconds, from any fixed moment.
pub struct RetickAuthority {
    driver: AuthorityDriver<Callbacks>,
    /// The latest time that C has given.
    now: Duration,
    /// These three hold what C has last borrowed.
    events: Vec<Event>,
    news: Vec<(RetickNewsKind, Option<Connection>, Option<Seat>, String)>,
    packet: Vec<u8>,
}

/// An authority after an update.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickAuthorityState {
    /// The current frame.
    pub world: RetickWorld,
    /// The match's checksum at that frame.
    pub checksum: u64,
    /// The number of events in the frames that the update ran, for retick_authority_event_at.
    pub event_count: usize,
    /// The number of news items, for retick_authority_news_at.
    pub news_count: usize,
    /// Whether the match has been finished, and no peer is left.
    pub is_done: bool,
}

/// What a news item is about.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum RetickNewsKind {
    /// A line for the message list of the local `seat`, or of all with RETICK_NO_SEAT.
    #[default]
    Message = 0,
    /// A connection has ended.
    Closed = 1,
    /// A connection's state differs from the authority's, which sends it its own.
    Desync = 2,
    /// A script has faulted, and the frame ran without it.
    Fault = 3,
}

/// Something that has happened to an authority.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickNews {
    /// What it is about.
    pub kind: RetickNewsKind,
    /// The seat, or RETICK_NO_SEAT.
    pub seat: u8,
    /// The connection, for CLOSED and DESYNC.
    pub connection: u64,
    /// What has happened, in words.
    pub text: RetickText,
}

/// Sets a match up. It starts once each person's seat has a peer or is local, or after 20 seconds.
/// `native` may be NULL.
///
/// Ownership: copies `*native`. Free `*out` with retick_authority_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_new(
    library: Option<&RetickLibrary>,
    launch: Option<&RetickLaunch>,
    native: Option<&RetickNative>,
    now_us: u64,
    out: Option<&mut MaybeUninit<*mut RetickAuthority>>,
) -> RetickStatus {
    create(out, || {
        let library = required(library, "library")?;
        // SAFETY: the header's contract.
        let native = unsafe { Callbacks::new(native) }?;
        // SAFETY: the header's contract.
        let mut launch = unsafe { library.launch(launch) }?;
        // The other policy halts the match for a dialog, which C has no way to answer.
        launch.recovery = Recovery::Resync;

        let content = library.library.content();
        let options = AuthorityOptions::default();
        let now = Duration::from_micros(now_us);
        let driver = AuthorityDriver::new(&library.engine, &launch, content, native, options, now)?;
        Ok(RetickAuthority { driver, now, events: vec![], news: vec![], packet: vec![] })
    })
}

/// Lets the peer that shows `token` play a seat. The token must be unguessable.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_reserve(
    authority: Option<&mut RetickAuthority>,
    seat: u8,
    name: *const c_char,
    token: *const c_char,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(authority, "authority")?.driver;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        // SAFETY: the header's contract.
        let token = unsafe { text(token, "token") }?;
        Ok(driver.reserve(Seat(seat), name, token)?)
    })
}

/// Gives a seat to a player on this machine.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_admit_local(
    authority: Option<&mut RetickAuthority>,
    seat: u8,
    name: *const c_char,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(authority, "authority")?.driver;
        // SAFETY: the header's contract.
        Ok(driver.admit_local(Seat(seat), unsafe { text(name, "name") }?)?)
    })
}

/// Takes a new connection, under a number of your choice.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_connect(
    authority: Option<&mut RetickAuthority>,
    now_us: u64,
    connection: u64,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(authority, "authority")?.driver;
        driver.connect(Duration::from_micros(now_us), Connection(connection));
        Ok(())
    })
}

/// Takes what has arrived on a connection. Bad contents are no error here, but may end it.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_receive(
    authority: Option<&mut RetickAuthority>,
    now_us: u64,
    packet: Option<&RetickPacket>,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(authority, "authority")?.driver;
        let packet = required(packet, "packet")?;
        let now = Duration::from_micros(now_us);
        let connection = Connection(packet.connection);
        // SAFETY: the header's contract.
        match unsafe { packet.read() }? {
            Arrival::Datagram(bytes) => driver.handle_datagram(now, connection, bytes),
            Arrival::Message(bytes) => driver.handle_message(now, connection, bytes),
            Arrival::Close => driver.close(connection, Closed::Lost),
        }
        Ok(())
    })
}

/// Runs the frames that are due. Call it after anything arrives and at the deadline, and then send
/// what retick_authority_poll_packet gives.
///
/// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_update(
    authority: Option<&mut RetickAuthority>,
    now_us: u64,
    out: Option<&mut MaybeUninit<RetickAuthorityState>>,
) -> RetickStatus {
    fill(out, || {
        let authority = required(authority, "authority")?;
        authority.now = Duration::from_micros(now_us);
        authority.events.clear();
        authority.news.clear();
        while let Some(step) = authority.driver.step(authority.now)? {
            authority.events.extend(step.report.events);
            for fault in step.report.faults {
                authority.news.push((RetickNewsKind::Fault, None, None, fault.to_string()));
            }
        }
        authority.collect_news();

        let driver = &authority.driver;
        Ok(RetickAuthorityState {
            world: RetickWorld::of_match(driver.game()),
            checksum: driver.checksum().0,
            event_count: authority.events.len(),
            news_count: authority.news.len(),
            is_done: driver.is_done(),
        })
    })
}

/// Gives the next thing to send, or a packet of the kind RETICK_PACKET_NONE.
///
/// Ownership: `out->bytes` is borrowed until the next poll or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_poll_packet(
    authority: Option<&mut RetickAuthority>,
    out: Option<&mut MaybeUninit<RetickPacket>>,
) -> RetickStatus {
    fill(out, || {
        let RetickAuthority { driver, packet, .. } = required(authority, "authority")?;
        Ok(match driver.poll_transmit() {
            Some((connection, transmit)) => RetickPacket::new(transmit, connection.0, packet),
            None => RetickPacket::default(),
        })
    })
}

/// Gives the time at which to update again if nothing arrives first. Ask once all packets have been
/// polled, as it is in the past until then.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_deadline(
    authority: Option<&RetickAuthority>,
    out: Option<&mut MaybeUninit<u64>>,
) -> RetickStatus {
    fill(out, || {
        let deadline = required(authority, "authority")?.driver.deadline();
        Ok(deadline.as_micros().try_into().unwrap_or(u64::MAX))
    })
}

/// Gives an event of the latest update, at an index below its `event_count`.
///
/// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_event_at(
    authority: Option<&RetickAuthority>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickEvent>>,
) -> RetickStatus {
    fill(out, || {
        let events = &required(authority, "authority")?.events;
        item(events, index, "event").map(RetickEvent::new)
    })
}

/// Gives a news item of the latest update, at an index below its `news_count`.
///
/// Ownership: `out->text` is borrowed until the next update or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_news_at(
    authority: Option<&RetickAuthority>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickNews>>,
) -> RetickStatus {
    fill(out, || {
        let news = &required(authority, "authority")?.news;
        let (kind, connection, seat, text) = item(news, index, "news item")?;
        Ok(RetickNews {
            kind: *kind,
            seat: seat.map_or(RETICK_NO_SEAT, |seat| seat.0),
            connection: connection.map_or(0, |connection| connection.0),
            text: RetickText::new(text),
        })
    })
}

/// As retick_client_set_controls, for a local seat.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_set_controls(
    authority: Option<&mut RetickAuthority>,
    seat: u8,
    actions: *const RetickAction,
    count: usize,
) -> RetickStatus {
    guard(|| {
        let driver = &mut required(authority, "authority")?.driver;
        // SAFETY: the header's contract.
        let controls = unsafe { read_controls(actions, count, driver.game().controls()) }?;
        Ok(driver.handle_controls(Seat(seat), &controls)?)
    })
}

/// As retick_client_choose, for a local seat.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_choose(
    authority: Option<&mut RetickAuthority>,
    seat: u8,
    choice: Option<&RetickChoice>,
) -> RetickStatus {
    guard(|| {
        let RetickAuthority { driver, now, .. } = required(authority, "authority")?;
        Ok(driver.handle_motion(*now, Seat(seat), &read_choice(choice)?)?)
    })
}

/// As retick_client_say, for a local seat.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_authority_say(
    authority: Option<&mut RetickAuthority>,
    seat: u8,
    line: *const c_char,
    team_only: bool,
) -> RetickStatus {
    guard(|| {
        let RetickAuthority { driver, now, .. } = required(authority, "authority")?;
        // SAFETY: the header's contract.
        let chat = unsafe { read_chat(line, team_only) }?;
        Ok(driver.handle_motion(*now, Seat(seat), &chat)?)
    })
}

/// Runs no more frames, and closes each connection once it has them all. Go on with the usual calls
/// until `is_done`.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_finish(authority: Option<&mut RetickAuthority>) -> RetickStatus {
    guard(|| {
        required(authority, "authority")?.driver.finish();
        Ok(())
    })
}

/// Frees an authority, or does nothing with NULL.
///
/// Ownership: takes `authority`, but not its native state's context. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_authority_free(authority: Option<Box<RetickAuthority>>) {
    free(authority);
}

impl RetickAuthority {
    /// Drains the driver's queues, which would otherwise grow if C never asked for news.
    fn collect_news(&mut self) {
        while let Some((seat, message)) = self.driver.poll_message() {
            self.news.push((RetickNewsKind::Message, None, seat, message.to_string()));
        }
        while let Some(event) = self.driver.poll_event() {
            self.news.push(match event {
                AuthorityEvent::Closed { connection, seat, reason } => {
                    (RetickNewsKind::Closed, Some(connection), seat, reason.to_string())
                }
                AuthorityEvent::Desync { connection, seat, frame, .. } => {
                    let text = format!("out of sync at frame {frame}");
                    (RetickNewsKind::Desync, Some(connection), seat, text)
                }
                // The others are about halts and loads, which C does not start.
                _ => continue,
            });
        }
    }
}
