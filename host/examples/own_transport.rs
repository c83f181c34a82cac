//! An authority and two peers play the built-in arena over in-memory channels, with native state.
//!
//! Run it with `cargo run --example own_transport`. It needs none of the crate's features.

use std::error::Error;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use retick::net::{
    AuthorityDriver, AuthorityOptions, Closed, Connection, Controls, Hello, Native, PeerDriver,
    Transmit,
};
use retick::{Action, Engine, EngineOptions, Frame, FrameLog, Library, Limits, Match, Seat};

/// State of our own, which is rolled back with the match: how often each seat has pressed
/// something.
#[derive(Debug, Default, PartialEq)]
struct Tally([u8; 2]);

impl Native for Tally {
    fn advance(&mut self, log: &FrameLog, _: &Match) {
        for (count, input) in self.0.iter_mut().zip(&log.inputs) {
            *count = count.saturating_add(input.presses.len() as u8);
        }
    }

    fn save(&self) -> Vec<u8> {
        self.0.to_vec()
    }

    fn load(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.0 = saved.try_into()?;
        Ok(())
    }
}

struct Player {
    peer: PeerDriver<Tally>,
    inbox: Receiver<Transmit>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::new(EngineOptions::default())?;
    let library = Library::builtin(&engine);
    let launch = library.variant("arena")?.launch_for(2, 1)?;

    // A real game would pass the time since it started.
    let mut now = Duration::ZERO;
    let options = AuthorityOptions::default();
    let mut authority =
        AuthorityDriver::new(&engine, &launch, library.content(), Tally::default(), options, now)?;
    authority.hold_at(Some(Frame(300)));
    let dash = authority
        .game()
        .controls()
        .iter()
        .position(|control| control.name == "dash")
        .ok_or("no dash")? as u8;

    // The peers have no files. They fetch the scripts and the map from the authority.
    let peer_engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let (to_authority, authority_inbox) = channel();
    let (mut players, mut to_players): (Vec<Player>, Vec<Sender<Transmit>>) = Default::default();
    for (seat, name, token) in [(0, "Ada", "a long random secret"), (1, "Bo", "and another")] {
        authority.reserve(Seat(seat), name, token)?;
        authority.connect(now, Connection(seat.into()));
        let (sender, inbox) = channel();
        to_players.push(sender);
        players.push(Player {
            peer: PeerDriver::new(&peer_engine, Hello::player(token), Tally::default(), now),
            inbox,
        });
    }

    while players.iter().any(|player| player.peer.deadline().is_some()) {
        now += Duration::from_millis(8);

        for (connection, arrival) in authority_inbox.try_iter() {
            match arrival {
                Transmit::Datagram(bytes) => authority.handle_datagram(now, connection, &bytes),
                Transmit::Message(bytes) => authority.handle_message(now, connection, &bytes),
                Transmit::Close => authority.close(connection, Closed::Lost),
            }
        }
        while authority.step(now)?.is_some() {}
        if authority.game().frame() == Frame(300) {
            authority.finish();
        }
        while let Some((connection, transmit)) = authority.poll_transmit() {
            to_players[connection.0 as usize].send(transmit)?;
        }
        while let Some(event) = authority.poll_event() {
            println!("authority: {event:?}");
        }

        for (index, Player { peer, inbox }) in (0..).zip(&mut players) {
            if now.as_millis().is_multiple_of(1000 + 400 * u128::from(index)) {
                let presses = vec![Action { control: dash, ..Action::default() }];
                peer.handle_controls(&Controls::new(Vec::new(), presses))?;
            }
            for arrival in inbox.try_iter() {
                match arrival {
                    Transmit::Datagram(bytes) => peer.handle_datagram(now, &bytes),
                    Transmit::Message(bytes) => peer.handle_message(now, &bytes),
                    Transmit::Close => peer.close(Closed::Lost),
                }
            }
            // A game would now play what this returns, and draw `peer.game()` and
            // `peer.confirmed_columns()`.
            peer.update(now)?;
            while let Some(transmit) = peer.poll_transmit() {
                to_authority.send((Connection(index), transmit))?;
            }
        }
    }

    println!("authority: {} and {:?}", authority.checksum(), authority.native());
    for Player { peer, .. } in &players {
        let checksum = peer.confirmed_checksum().ok_or("a peer never joined")?;
        println!("peer:      {checksum} and {:?}", peer.native());
        assert_eq!((checksum, peer.native()), (authority.checksum(), authority.native()));
    }
    Ok(())
}
