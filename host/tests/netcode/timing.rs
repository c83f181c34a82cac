//! Lead, pace, input delay, prediction and cost.

use retick::{Action, Entry, Frame, NetMode, Point, Seat};
use retick_net::simulated::{Conditions, Direction};
use retick_session::*;

use crate::fake::{Habit, World};
use crate::{MODES, ms, network, outage};

/// The mean number of frames by which the first peer's simulation leads the authority's.
fn mean_lead(world: &mut World) -> f64 {
    let mut sum = 0;
    for _ in 0..1000 {
        world.run_for(ms(5));
        let peer = &world.machines[0].peer;
        sum += i64::from(peer.confirmed_frame().unwrap().0 + peer.statistics().predicted)
            - world.log.len() as i64;
    }
    sum as f64 / 1000.0
}

#[test]
fn a_peer_leads_by_half_the_round_trip_and_a_buffered_frame_and_more_under_jitter() {
    let lead = |conditions| {
        let mut world = World::new(NetMode::Rollback, 16, 2, conditions, 1);
        world.set_habit(Habit::Still);
        world.run_for(ms(8000));
        mean_lead(&mut world)
    };
    for round_trip in [0, 50, 150, 400] {
        let lead = lead(network(round_trip, 0, 0));
        let half = round_trip as f64 / 32.0;
        assert!((half + 1.0..half + 3.0).contains(&lead), "a lead of {lead} at {round_trip} ms");
    }
    let calm = lead(network(150, 0, 0));
    let jittery = lead(network(150, 50, 0));
    assert!(jittery > calm + 1.0, "{jittery} against {calm}");
}

#[test]
fn a_starved_buffer_speeds_the_peer_up_by_a_twentieth_until_it_refills() {
    let mut world = World::new(NetMode::Rollback, 16, 1, network(100, 0, 0), 1);
    world.run_for(ms(5000));
    assert_eq!(world.machines[0].peer.statistics().pace, Pace::Steady);
    world.machines[0].cable.up.conditions = network(200, 0, 0);
    let mut starved = false;
    let mut ticks = Vec::new();
    let mut last = 0;
    world.watch(ms(6000), |world| {
        let peer = &world.machines[0].peer;
        let statistics = peer.statistics();
        let confirmed = peer.confirmed_frame().unwrap();
        starved |= statistics.buffer < 0;
        if std::mem::replace(&mut last, confirmed.0 + statistics.predicted) != last
            && statistics.pace == Pace::Faster
        {
            ticks.push(world.now);
        }
    });
    assert!(starved && ticks.len() > 30, "{} fast frames", ticks.len());
    let frame = (ticks[30] - ticks[0]).as_secs_f64() / 30.0;
    assert!((0.016 / frame - 1.05).abs() < 0.005, "frames of {frame} s");
    let statistics = world.machines[0].peer.statistics();
    assert_eq!(statistics.pace, Pace::Steady);
    assert!((1..=2).contains(&statistics.buffer), "{statistics:?}");

    let long = mean_lead(&mut world);
    world.set_conditions(network(100, 0, 0));
    world.run_for(ms(5000));
    assert!(mean_lead(&mut world) < long - 1.5, "the lead shrinks with the round trip");
    world.finish_in_step();
}

#[test]
fn clocks_that_drift_stay_in_step() {
    for rate in [0.98, 1.02] {
        let mut world = World::new(NetMode::Rollback, 16, 2, network(150, 0, 0), 1);
        world.machines[0].clock_rate = rate;
        world.run_for(ms(5000));
        world.watch(ms(60_000), |world| {
            let buffer = world.machines[0].peer.statistics().buffer;
            assert!((0..=4).contains(&buffer), "a buffer of {buffer} at rate {rate}");
        });
        world.finish_in_step();
    }
}

#[test]
fn a_confirmation_that_matches_costs_no_rollback() {
    let mut world = World::new(NetMode::Rollback, 16, 2, network(150, 0, 0), 1);
    world.machines[1].habit = Habit::Still;
    world.run_for(ms(5000));
    let rollbacks =
        |world: &World| [0, 1].map(|index| world.machines[index].peer.statistics().rollbacks);
    let before = rollbacks(&world);
    world.run_for(ms(10_000));
    let after = rollbacks(&world);
    assert_eq!(after[0], before[0], "its own inputs are known, and the other's repeat");
    assert!(after[1] > before[1] + 300, "the other cannot guess a moving pointer");

    world.press(1, 1);
    world.run_for(ms(1000));
    let statistics = world.machines[0].peer.statistics();
    assert!(statistics.rollbacks > before[0]);
    assert!((9..=13).contains(&statistics.rollback_depth), "{statistics:?}");
}

#[test]
fn past_the_window_the_peer_waits() {
    let mut world =
        World::empty(Settings::new(NetMode::Rollback, ms(16)), &[true], network(100, 0, 0), 1);
    world.add(Some(Seat(0)), vec![outage(3000, 3000, Direction::Down)]);
    world.run_for(ms(4000));
    let confirmed = world.machines[0].peer.confirmed_frame();
    world.watch(ms(2000), |world| {
        assert_eq!(world.machines[0].peer.statistics().predicted, 47);
        assert_eq!(world.machines[0].peer.confirmed_frame(), confirmed);
    });
    world.run_for(ms(1000));
    assert!(world.machines[0].peer.statistics().predicted < 14);
    world.finish_in_step();
    assert_eq!(world.entries(), []);
}

#[test]
fn the_window_is_wide_enough_for_short_frames_on_a_terrible_network() {
    let mut world = World::new(NetMode::Rollback, 7, 4, network(400, 30, 30), 1);
    world.run_for(ms(8000));
    let mut waits = 0;
    for _ in 0..2000 {
        world.run_for(ms(10));
        waits +=
            u32::from(world.machines[0].peer.statistics().predicted == world.settings.window());
    }
    assert!(waits < 20, "it waited in {waits} of 2000 samples");
    world.finish_in_step();
}

#[test]
fn a_starved_authority_repeats_held_controls_and_lands_a_late_press_on_the_next_frame() {
    let mut world =
        World::empty(Settings::new(NetMode::Rollback, ms(16)), &[true], network(40, 0, 0), 1);
    world.add(Some(Seat(0)), vec![outage(2000, 130, Direction::Up)]);
    world.set_habit(Habit::Still);
    world.run_for(ms(1970));
    let early = world.press(0, 1);
    world.run_for(ms(40));
    let late = world.press(0, 1);
    world.run_for(ms(120));
    let recovered = world.log.len() as u32;
    world.run_for(ms(500));

    let landed = world.landed(Seat(0));
    assert_eq!(landed.iter().map(|&(press, ..)| press).collect::<Vec<_>>(), [early, late]);
    let (_, frame, seen) = landed[1];
    // The first datagram after the outage leaves within a frame and travels for 20 ms.
    assert!((recovered + 1..=recovered + 3).contains(&frame.0), "frame {frame}, after {recovered}");
    assert_eq!(seen, world.machines[0].presses[0][1].1);
    assert!(world.log[landed[0].1.0 as usize..].iter().all(|log| log.inputs[0].held.len() == 1));
}

#[test]
fn lockstep_delay_follows_the_network_and_nothing_is_predicted() {
    let mut world = World::new(NetMode::Lockstep, 16, 3, network(30, 0, 0), 1);
    let mut settle = |conditions: Conditions| {
        world.set_conditions(conditions);
        world.run_for(ms(30_000));
        let before = world.log.len();
        world.watch(ms(16_000), |world| {
            assert_eq!(world.machines[0].peer.statistics().predicted, 0)
        });
        let frames = world.log.len() - before;
        assert!((950..=1001).contains(&frames), "{frames} of 1000 frames at {conditions:?}");
        world.machines[0].peer.statistics().input_delay
    };
    let delays = [network(30, 0, 0), network(200, 0, 0), network(200, 30, 10), network(30, 0, 0)]
        .map(&mut settle);
    assert!(
        delays[0] <= 4 && (13..=17).contains(&delays[1]) && delays[2] > delays[1] && delays[3] <= 4,
        "{delays:?}"
    );
    assert_eq!(world.machines[0].peer.statistics().rollbacks, 0);
    world.finish_in_step();
}

#[test]
fn lockstep_waits_for_a_remote_seat_and_says_which() {
    let mut world = World::new(NetMode::Lockstep, 50, 2, network(60, 0, 0), 1);
    world.run_for(ms(2000));
    world.machines[1].frozen = true;
    world.run_for(ms(500));
    let stalled = world.log.len();
    world.run_for(ms(2000));
    assert_eq!((world.log.len(), world.authority.waiting_for()), (stalled, vec![Seat(1)]));
    world.machines[1].frozen = false;
    world.run_for(ms(1000));
    assert!((12..=21).contains(&(world.log.len() - stalled)), "the lost time is not made up");
    world.finish_in_step();
    assert_eq!(world.entries(), []);
}

#[test]
fn a_silent_local_seat_never_stalls_and_its_presses_land_once() {
    for mode in MODES {
        let mut world =
            World::empty(Settings::new(mode, ms(20)), &[true, true], network(60, 0, 0), 1);
        world.add(Some(Seat(0)), Vec::new());
        world.authority.admit_local(Seat(1), "Tab").unwrap();
        world.run_for(ms(2000));
        let frame = world.log.len();
        let action = |control, x| Action { control, at: Point { x, y: 0 }, origin: None };
        let seen = Frame(frame as u32 - 5);
        let mut controls = Controls::new(vec![action(0, 9)], vec![action(1, 1), action(1, 2)]);
        controls.seen = Some(seen);
        world.authority.handle_controls(Seat(1), &controls).unwrap();
        assert_eq!(world.authority.handle_controls(Seat(0), &controls), Err(InputError::NotSeated));
        world.run_for(ms(20_000));

        assert!(world.log.len() >= frame + 999);
        let frames = [frame, frame + 1].map(|frame| Frame(frame as u32));
        assert_eq!(
            world.landed(Seat(1)),
            [(action(1, 1), frames[0], seen), (action(1, 2), frames[1], seen)]
        );
        assert!(world.log[frame..].iter().all(|log| log.inputs[1].held == controls.held));
        world.finish_in_step();
    }
}

#[test]
fn a_verdict_reaches_peers_in_the_frame_that_it_is_about() {
    let mut world = World::new(NetMode::Rollback, 16, 2, network(150, 30, 10), 1);
    world.verdict_at = Some(Frame(100));
    world.run_for(ms(4000));
    world.finish_in_step();
    assert!(
        world
            .machines
            .iter()
            .all(|machine| machine.entries == [(Frame(100), Entry::Fault { script: 1 })])
    );
}

#[test]
fn frames_and_backlogs_larger_than_a_datagram_get_through() {
    for mode in MODES {
        let mut world =
            World::empty(Settings::new(mode, ms(50)), &[false; 64], network(150, 30, 30), 1);
        world.add(Some(Seat(0)), vec![outage(3400, 2000, Direction::Both)]);
        let far = |control: u8, salt: i32| {
            let at = Point { x: salt.wrapping_mul(0x3779_79b1), y: salt.wrapping_mul(0x2545_f491) };
            Action { control, at, origin: Some(Point { x: at.y, y: at.x }) }
        };
        for seat in 1..64 {
            world.authority.admit_local(Seat(seat), &"n".repeat(200)).unwrap();
        }
        for round in 1..=3 {
            world.run_for(ms(3300));
            let actions: Vec<_> =
                (0..=255).map(|control| far(control, round * 999 + i32::from(control))).collect();
            let controls = Controls::new(actions.clone(), actions[..16].to_vec());
            for seat in 1..64 {
                world.authority.handle_controls(Seat(seat), &controls).unwrap();
            }
            let frame = world.authority.frame();
            while world.authority.frame() == frame {
                world.run_for(ms(10));
            }
            assert!(world.authority.backlog_bytes() > 30_000);
            for seat in 1..64 {
                world.authority.handle_controls(Seat(seat), &Controls::default()).unwrap();
            }
        }
        world.run_for(ms(10_000));
        assert!(
            !world.machines[0].peer.is_catching_up() && world.machines[0].peer.closed().is_none()
        );
        world.finish_in_step();
    }
}

#[test]
fn statistics_measure_the_network() {
    let mut world = World::new(NetMode::Rollback, 16, 2, network(150, 10, 20), 1);
    world.run_for(ms(10_000));
    let before = world.machines[0].cable.up.datagram_bytes();
    world.run_for(ms(1000));
    let sent = world.machines[0].cable.up.datagram_bytes() - before;
    world.run_for(ms(1));
    let machine = &world.machines[0];
    assert_eq!(u64::from(machine.peer.statistics().sent_per_second), sent);
    for statistics in
        [machine.peer.statistics(), world.authority.statistics(machine.connection).unwrap()]
    {
        assert!((135.0..175.0).contains(&statistics.round_trip_ms), "{statistics:?}");
        assert!((0.12..0.28).contains(&statistics.loss), "{statistics:?}");
        assert!(
            statistics.jitter_ms > 1.0 && statistics.received_per_second > 3000,
            "{statistics:?}"
        );
    }
}

#[test]
fn eight_moving_pointers_cost_under_16_kilobytes_a_second() {
    for conditions in [network(150, 0, 0), network(150, 30, 10)] {
        let mut world = World::new(NetMode::Rollback, 16, 8, conditions, 1);
        world.run_for(ms(20_000));
        for cable in world.machines.iter().map(|machine| &machine.cable) {
            let rates = [cable.up.datagram_bytes() / 20, cable.down.datagram_bytes() / 20];
            assert!(rates.iter().all(|&rate| rate < 16_000), "{rates:?}");
        }
        world.finish_in_step();
    }
}
