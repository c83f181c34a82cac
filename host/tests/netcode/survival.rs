//! People who come, go, freeze and fall out of step.

use retick::{Entry, Frame, LeaveReason, NetMode, Seat};
use retick_net::simulated::Direction;
use retick_session::*;

use crate::fake::World;
use crate::{MODES, ms, network, outage};

fn leave(seat: u8, reason: LeaveReason) -> Entry {
    Entry::Leave { seat: Seat(seat), reason }
}

fn join(seat: u8) -> Entry {
    Entry::Join { seat: Seat(seat), name: format!("Player {seat}") }
}

fn changes(world: &World) -> Vec<Entry> {
    world.entries().into_iter().map(|(_, entry)| entry).collect()
}

/// Three seats, of which the first two have peers.
fn two_of_three(mode: NetMode, third_is_awaited: bool) -> World {
    let mut world = World::empty(
        Settings::new(mode, ms(16)),
        &[true, true, third_is_awaited],
        network(150, 30, 10),
        1,
    );
    world.add(Some(Seat(0)), Vec::new());
    world.add(Some(Seat(1)), Vec::new());
    world
}

#[test]
fn one_sided_loss_removes_a_peer_on_the_same_frame_for_all() {
    for (mode, direction) in
        MODES.into_iter().flat_map(|mode| [(mode, Direction::Up), (mode, Direction::Down)])
    {
        let mut world = two_of_three(mode, true);
        let victim = world.add(Some(Seat(2)), vec![outage(4000, 1_000_000, direction)]);
        let spectator = world.add(None, Vec::new());
        world.run_for(ms(8500));
        assert_eq!(changes(&world), []);
        world.run_for(ms(1500));
        assert_eq!(changes(&world), [leave(2, LeaveReason::Lost)], "{mode:?} {direction:?}");
        assert_eq!(world.machines[victim].peer.closed(), Some(&Closed::Lost));
        world.finish_in_step();
        for index in [0, 1, spectator] {
            assert_eq!(world.machines[index].entries, world.entries());
        }
    }
}

#[test]
fn a_quit_is_logged_as_one() {
    for mode in MODES {
        let mut world = World::new(mode, 16, 2, network(150, 30, 10), 1);
        world.run_for(ms(3000));
        world.machines[1].peer.quit();
        world.run_for(ms(1500));
        assert_eq!(changes(&world), [leave(1, LeaveReason::Quit)]);
        assert!(world.log.last().unwrap().inputs[1].held.is_empty());
        world.finish_in_step();
    }
}

#[test]
fn after_ten_seconds_of_outage_a_peer_is_back_in_its_seat() {
    for mode in MODES {
        let mut world = two_of_three(mode, true);
        let index = world.add(Some(Seat(2)), vec![outage(4000, 10_000, Direction::Both)]);
        world.machines[index].reconnects = true;
        world.run_for(ms(16_000));
        assert_eq!(changes(&world), [leave(2, LeaveReason::Lost), join(2)]);
        world.run_for(ms(3000));
        assert!(!world.machines[index].presses[1].is_empty());
        world.finish_in_step();
    }
}

#[test]
fn an_outage_within_the_time_out_loses_neither_seat_nor_press() {
    for mode in MODES {
        let mut settings = Settings::new(mode, ms(16));
        settings.patience.seat = ms(15_000);
        let mut world = World::empty(settings, &[true, true], network(150, 30, 10), 1);
        world.add(Some(Seat(0)), Vec::new());
        world.add(Some(Seat(1)), vec![outage(4000, 10_000, Direction::Both)]);
        world.run_for(ms(20_000));
        assert!(
            world.machines[1].most_confirmed_at_once <= settings.window(),
            "catching up is bounded"
        );
        world.finish_in_step();
        assert_eq!(changes(&world), []);
    }
}

#[test]
fn a_second_connection_takes_the_seat_over_without_a_leave() {
    for mode in MODES {
        let mut world = World::new(mode, 16, 2, network(150, 30, 10), 1);
        world.run_for(ms(3000));
        world.add(Some(Seat(1)), Vec::new());
        world.run_for(ms(4000));
        assert_eq!(world.machines[1].peer.closed(), Some(&Closed::Replaced));
        world.finish_in_step();
        assert_eq!(changes(&world), []);
    }
}

#[test]
fn a_late_joiner_loads_a_large_snapshot_and_slows_nobody() {
    for mode in MODES {
        let mut world = two_of_three(mode, false);
        world.run_for(ms(20_000));
        world.snapshot_padding = 3 << 20;
        let before = world.log.len();
        let index = world.add(Some(Seat(2)), Vec::new());
        let mut progress = Vec::new();
        world.watch(ms(16_000), |world| {
            assert!(world.machines[index].cable.down.queued_message_bytes() < 300_000);
            progress.extend(
                world.machines[index].peer.snapshot_progress().map(|progress| progress.received),
            );
        });
        assert!(progress.is_sorted() && progress.last() > Some(&(2 << 20)));
        assert!(
            world.log.len() - before > 940,
            "{mode:?} ran {} of 1000 frames",
            world.log.len() - before
        );
        assert_eq!(world.machines[index].loads, [Frame(before as u32)]);
        assert_eq!(changes(&world), [join(2)]);
        world.finish_in_step();
    }
}

#[test]
fn the_match_starts_without_someone_who_does_not_come() {
    for mode in MODES {
        let mut world = two_of_three(mode, true);
        world.run_for(ms(19_900));
        assert_eq!((world.log.len(), world.authority.waiting_for()), (0, vec![Seat(2)]));
        world.run_for(ms(1000));
        assert_eq!(world.entries(), [(Frame(0), leave(2, LeaveReason::Lost))]);
        world.add(Some(Seat(2)), Vec::new());
        world.run_for(ms(3000));
        assert_eq!(changes(&world)[1..], [join(2)]);
        world.finish_in_step();
    }
}

#[test]
fn a_spectator_frozen_for_a_minute_slows_nobody_and_holds_bounded_memory() {
    for mode in MODES {
        let mut world = World::new(mode, 16, 4, network(150, 0, 0), 1);
        let index = world.add(None, Vec::new());
        world.run_for(ms(5000));
        world.machines[index].frozen = true;
        let before = world.log.len();
        let mut most = 0;
        world.watch(ms(60_000), |world| most = most.max(world.authority.backlog_bytes()));
        assert!(
            world.log.len() - before >= 3740,
            "{mode:?} ran {} of 3750 frames",
            world.log.len() - before
        );
        assert!(most < 20_000 && world.authority.backlog_bytes() < 1000, "{most} bytes were kept");
        assert_eq!(world.machines[index].cable.down.queued_message_bytes(), 0);

        world.machines[index].frozen = false;
        world.run_for(ms(1500));
        let machine = &world.machines[index];
        assert_eq!(machine.loads.len(), 2);
        assert!(world.log.len() as u32 - machine.peer.confirmed_frame().unwrap().0 < 12);
        world.finish_in_step();
    }
}

#[test]
fn a_spectator_that_never_wakes_is_dropped() {
    let mut world = World::new(NetMode::Rollback, 50, 1, network(50, 0, 0), 1);
    let index = world.add(None, Vec::new());
    world.machines[index].frozen = true;
    world.run_for(ms(121_000));
    let connection = world.machines[index].connection;
    assert_eq!(
        world.events,
        [AuthorityEvent::Closed { connection, seat: None, reason: Closed::Lost }]
    );
}

#[test]
fn a_seat_that_keeps_stalling_a_lockstep_match_is_dropped() {
    let mut world = World::new(NetMode::Lockstep, 16, 2, network(20, 0, 0), 1);
    world.run_for(ms(1000));
    for _ in 0..12 {
        world.machines[1].frozen = true;
        world.run_for(ms(4000));
        world.machines[1].frozen = false;
        world.run_for(ms(300));
    }
    assert_eq!(world.machines[1].peer.closed(), Some(&Closed::TooSlow));
    assert_eq!(changes(&world), [leave(1, LeaveReason::Lost)]);
}

#[test]
fn an_authority_that_was_suspended_drops_nobody_and_does_not_race() {
    let mut world = World::new(NetMode::Rollback, 16, 2, network(50, 0, 0), 1);
    world.run_for(ms(2000));
    let before = world.log.len();
    world.now += ms(60_000);
    world.run_for(ms(1000));
    assert!(world.log.len() - before <= 80);
    world.finish_in_step();
    assert_eq!(changes(&world), []);
}

#[test]
fn a_held_match_stops_on_its_frame_and_carries_on() {
    for mode in MODES {
        let mut world = World::new(mode, 16, 2, network(150, 30, 10), 1);
        world.authority.hold_at(Some(Frame(100)));
        world.run_for(ms(12_000));
        assert!(
            world.machines.iter().all(|machine| machine.peer.confirmed_frame() == Some(Frame(100)))
        );
        world.authority.hold_at(None);
        world.run_for(ms(1600));
        assert!((150..=201).contains(&world.log.len()), "{}", world.log.len());
        world.finish_in_step();
    }
}

#[test]
fn a_corrupted_peer_is_caught_on_the_first_frame_that_differs() {
    for mode in MODES {
        let mut world = World::new(mode, 16, 3, network(300, 30, 10), 1);
        world.machines[1].corrupt = Some(Frame(199));
        world.run_for(ms(12_000));
        assert_eq!(world.machines[1].events, [PeerEvent::Desync { frame: Frame(200) }]);
        assert!(world.machines[0].events.is_empty() && world.machines[2].events.is_empty());
        let connection = world.machines[1].connection;
        let checksum = retick::Checksum(world.states[200] ^ 1);
        assert_eq!(
            world.events,
            [AuthorityEvent::Desync {
                connection,
                seat: Some(Seat(1)),
                frame: Frame(200),
                checksum
            }]
        );
    }
}
