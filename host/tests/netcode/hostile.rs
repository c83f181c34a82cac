//! Damaged traffic, and peers that break the limits.

use retick::{Checksum, Frame, NetMode, Seat};
use retick_session::*;

use crate::fake::World;
use crate::{MODES, Random, ms, network};

/// Changes, cuts, extends or replaces some bytes.
pub fn damage(random: &mut Random, bytes: &mut Vec<u8>) {
    for _ in 0..=random.below(3) {
        let place = random.below(bytes.len() as u64 + 1) as usize;
        match random.below(5) {
            0 => bytes.truncate(place),
            1 => drop(bytes.splice(place..place, vec![0xff; random.below(10) as usize])),
            2 => bytes.extend((0..random.below(40)).map(|_| random.below(256) as u8)),
            _ => {
                for byte in bytes.iter_mut().skip(place).take(1) {
                    *byte = random.below(256) as u8;
                }
            }
        }
    }
}

/// A transmit as it arrives, damaged once in so many times.
pub fn maybe_damaged(random: &mut Random, odds: u64, mut transmit: Transmit) -> Transmit {
    if let Transmit::Datagram(bytes) | Transmit::Message(bytes) = &mut transmit
        && random.below(odds) == 0
    {
        damage(random, bytes);
    }
    transmit
}

#[test]
fn damaged_traffic_panics_neither_side_and_the_match_goes_on() {
    let mut violations = 0;
    for seed in 0..400 {
        let random = &mut Random(seed);
        let mut world = World::new(random.pick(&MODES), 16, 1, network(20, 0, 0), seed);
        let connection = Connection(1);
        let odds = random.pick(&[3, 20]);
        world.authority.admit_player(connection, Seat(0), "Vandal").unwrap();
        let authority = &mut world.authority;
        let mut peer = Peer::new(world.settings, ms(0), Some(Seat(0)));
        for now in (0..3000).step_by(8).map(ms) {
            authority.handle_time(now);
            while let Some(request) = authority.poll_request() {
                match request {
                    AuthorityRequest::Advance { log, .. } => {
                        authority.handle_advanced(&log, Checksum(0))
                    }
                    AuthorityRequest::Snapshot => authority.handle_snapshot(&[1; 50]),
                    AuthorityRequest::Verify(_) => authority.handle_verified(Ok(())),
                }
            }
            while let Some((to, transmit)) = authority.poll_transmit() {
                match maybe_damaged(random, odds, transmit) {
                    Transmit::Datagram(bytes) if to == connection => {
                        peer.handle_datagram(now, &bytes)
                    }
                    Transmit::Message(bytes) if to == connection => {
                        peer.handle_message(now, &bytes)
                    }
                    _ => {}
                }
            }
            peer.handle_time(now);
            let requests = std::iter::from_fn(|| peer.poll_request()).take(1000).count();
            assert!(requests < 1000, "seed {seed}");
            while let Some(transmit) = peer.poll_transmit() {
                match maybe_damaged(random, odds, transmit) {
                    Transmit::Datagram(bytes) => authority.handle_datagram(now, connection, &bytes),
                    Transmit::Message(bytes) => authority.handle_message(now, connection, &bytes),
                    Transmit::Close => {}
                }
            }
        }
        violations += u32::from(matches!(peer.closed(), Some(Closed::Violation(_))));
        let frame = authority.frame();
        world.log.resize_with(frame.0 as usize, Default::default);
        world.states.resize(frame.0 as usize + 1, 0);
        world.now = ms(3000);
        world.run_for(ms(6000));
        assert!(world.authority.frame() > frame, "seed {seed}");
    }
    assert!(violations > 40, "only {violations} runs reached a decoder's refusal");
}

#[test]
fn an_input_too_far_ahead_ends_the_connection() {
    // A peer that has followed a match for a while sends its inputs to one that has just begun.
    let mut world = World::new(NetMode::Rollback, 16, 1, network(0, 0, 0), 1);
    world.run_for(ms(10_000));
    let index = world.add(Some(Seat(0)), Vec::new());
    let mut young = Authority::new(world.settings, ms(0), Frame(0), &[true]);
    young.admit_player(Connection(1), Seat(0), "Early").unwrap();
    world.watch(ms(1000), |world| {
        let now = world.now;
        let machine = &mut world.machines[index];
        let sent: Vec<_> = std::iter::from_fn(|| machine.cable.up.receive(now)).collect();
        for transmit in sent {
            if let Transmit::Datagram(bytes) = &transmit {
                young.handle_datagram(now, Connection(1), bytes);
            }
            machine.cable.up.send(now, transmit);
        }
    });
    let Some(AuthorityEvent::Closed { reason, .. }) = young.poll_event() else {
        panic!("it was let in")
    };
    assert!(reason.to_string().ends_with("frames ahead, and the limit is 124"), "{reason}");
}

#[test]
fn messages_out_of_turn_end_the_connection() {
    let got_chunk = vec![0];
    let desync_at_frame_one = vec![1, 1, 0];
    for (message, problem) in [
        (got_chunk, "a chunk was acknowledged that was not sent"),
        (desync_at_frame_one, "a desync was reported twice"),
        (vec![0; 100_000], "a message is malformed"),
    ] {
        let mut world = World::new(NetMode::Rollback, 16, 2, network(20, 0, 0), 1);
        world.run_for(ms(1000));
        for _ in 0..2 {
            world.authority.handle_message(world.now, world.machines[1].connection, &message);
        }
        world.run_for(ms(1000));
        assert_eq!(world.machines[1].peer.closed(), Some(&Closed::Violation(problem.into())));
        world.finish_in_step();
    }
}

#[test]
fn a_match_that_ends_before_its_snapshot_comes_closes_the_peer() {
    let mut world = World::new(NetMode::Rollback, 16, 1, network(20, 0, 0), 1);
    world.authority.close(world.machines[0].connection, Closed::Ended);
    world.run_for(ms(100));
    assert_eq!(world.machines[0].peer.closed(), Some(&Closed::Ended));
}

#[test]
fn a_seat_that_the_match_lacks_is_refused() {
    let mut authority =
        Authority::new(Settings::new(NetMode::Rollback, ms(16)), ms(0), Frame(0), &[false; 2]);
    let error = authority.admit_player(Connection(0), Seat(2), "Nobody").unwrap_err();
    assert_eq!(error.to_string(), "there is no seat 2 in a match of 2 seats");
    assert_eq!(authority.admit_local(Seat(2), "Nobody"), Err(error));
}
