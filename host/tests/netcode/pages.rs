//! The peers that pages run, which send a local seat's inputs and which the match can do without.

use retick::{Action, Frame, NetMode, Point, Seat};
use retick_net::simulated::Direction;
use retick_session::*;

use crate::fake::{Habit, World};
use crate::{MODES, ms, network, outage};

const PAGE: Seat = Seat(1);

/// A native peer in the first seat, and a page that is still on views in the second.
fn peer_and_page(mode: NetMode, loss_percent: u32) -> World {
    let conditions = network(150, 30, loss_percent);
    let mut world = World::empty(Settings::new(mode, ms(16)), &[true, true], conditions, 1);
    world.add(Some(Seat(0)), Vec::new());
    world.authority.admit_local(PAGE, "Page").unwrap();
    world.run_for(ms(2000));
    world
}

/// A press that the page sends straight to the server, as it does while it is on views.
fn press_on_views(world: &mut World, number: i32) -> Action {
    let press = Action { control: 1, at: Point { x: -number, y: 0 }, origin: None };
    world.authority.handle_controls(PAGE, &Controls::new(Vec::new(), vec![press])).unwrap();
    press
}

fn landed(world: &World) -> Vec<Action> {
    world.landed(PAGE).into_iter().map(|(press, ..)| press).collect()
}

#[test]
fn a_pages_peer_stays_in_step_and_each_of_its_presses_lands() {
    for mode in MODES {
        let mut world = peer_and_page(mode, 10);
        let page = world.add_page(PAGE, Vec::new());
        world.run_for(ms(20_000));
        assert!(world.machines[page].presses[0].len() > 20);
        world.finish_in_step();
        assert_eq!(world.entries(), []);
    }
}

#[test]
fn a_page_that_freezes_holds_up_no_frame_and_has_not_left() {
    let frames_while_frozen = |is_page: bool| {
        let mut world = peer_and_page(NetMode::Lockstep, 0);
        let machine = if is_page {
            world.add_page(PAGE, Vec::new())
        } else {
            world.add(Some(PAGE), Vec::new())
        };
        world.run_for(ms(4000));
        world.machines[machine].frozen = true;
        let before = world.log.len();
        world.run_for(ms(800));
        let frames = world.log.len() - before;
        world.run_for(ms(20_000));
        (frames, world.entries().len())
    };
    assert_eq!(frames_while_frozen(true), (50, 0));
    let (frames, entries) = frames_while_frozen(false);
    assert!(frames < 45 && entries > 0, "a native peer is waited for, and then given up");
}

#[test]
fn a_page_that_goes_out_of_sync_is_closed_and_nothing_halts() {
    for mode in MODES {
        let mut world = peer_and_page(mode, 0);
        let page = world.add_page(PAGE, Vec::new());
        world.machines[page].corrupt = Some(Frame(300));
        world.run_for(ms(8000));
        assert_eq!(world.machines[page].peer.closed(), Some(&Closed::OutOfSync));
        assert!(world.authority.situation().halt.is_none() && world.log.len() > 550);
        assert_eq!(world.entries(), []);

        let press = press_on_views(&mut world, 1);
        world.run_for(ms(100));
        assert_eq!(landed(&world).last(), Some(&press));
    }
}

#[test]
fn presses_land_once_and_in_order_as_the_peer_comes_and_goes() {
    for (mode, gap_ms) in MODES.into_iter().flat_map(|mode| [0, 5, 40].map(|gap| (mode, gap))) {
        let mut world = peer_and_page(mode, 0);
        let mut made = Vec::new();
        let page = world.add_page(PAGE, Vec::new());
        world.machines[page].habit = Habit::Still;
        for number in 0..20 {
            made.push(press_on_views(&mut world, number));
            world.run_for(ms(50));
        }
        world.run_for(ms(2000));
        made.extend([1, 1, 1].map(|control| world.press(page, control)));
        // The page closes the tunnel behind its last packets, which may be for frames still to come.
        world.run_for(ms(160 + gap_ms));
        world.authority.close(world.machines[page].connection, Closed::Lost);
        made.push(press_on_views(&mut world, 99));
        world.run_for(ms(1000));
        assert_eq!(landed(&world), made, "{mode:?} {gap_ms}");
    }
}

#[test]
fn a_seat_whose_pages_peer_is_cut_off_lets_go_and_stays() {
    let mut world = peer_and_page(NetMode::Rollback, 0);
    world.add_page(PAGE, vec![outage(5000, 1_000_000, Direction::Up)]);
    world.run_for(ms(2900));
    assert!(!world.log.last().unwrap().inputs[PAGE.index()].held.is_empty());
    world.run_for(ms(20_000));
    assert_eq!(world.authority.connections().count(), 1);
    assert_eq!(world.entries(), []);
}
