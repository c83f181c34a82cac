//! Walking, walls and the dash.

use crate::bout::{Plan, assert_near};

const WALL: &str = "walls = [[8, 4, 0.1, 12]]";

#[test]
fn a_fighter_speeds_up_to_a_walk_and_stops_again() {
    let mut bout = Plan::default().begin();
    bout.hold(0, "move", [0.0, 1.0]);
    bout.run(1);
    assert_near(bout.velocity(0), [0.0, 0.96]);
    bout.run(7);
    assert_eq!(bout.velocity(0), [0.0, 7.0]);
    bout.release(0, "move");
    bout.run(8);
    assert_eq!(bout.velocity(0), [0.0, 0.0]);
    assert_near(bout.position(0), [5.0, 10.0 + 7.0 * 8.0 * 0.016]);
}

#[test]
fn a_wall_stops_a_fighter_which_slides_along_it_and_round_its_end() {
    let mut bout = Plan { map: WALL, ..Plan::default() }.begin();
    bout.hold(0, "move", [1.0, 0.0]);
    bout.run(60);
    assert_eq!(bout.position(0), [7.5, 10.0]);

    bout.hold(0, "move", [0.75, 0.5]);
    bout.run(40);
    assert_eq!(bout.position(0)[0], 7.5);
    assert!((bout.velocity(0)[1] - 3.5).abs() < 0.01, "{:?}", bout.velocity(0));
    bout.run_until(120, |bout| bout.position(0)[0] > 9.0);
}

#[test]
fn the_edges_of_the_map_hold_a_fighter_in() {
    let mut bout = Plan::default().begin();
    bout.hold(0, "move", [-0.7, -0.7]);
    bout.run(200);
    assert_eq!(bout.position(0), [0.5, 0.5]);
}

#[test]
fn a_dash_follows_the_stick_or_else_the_aim_and_then_cools_down() {
    let mut bout = Plan::default().begin();
    for seat in 0..2 {
        bout.hold(seat, "aim", [30.0, 10.0]);
        bout.press(seat, "dash", [30.0, 10.0]);
    }
    bout.hold(0, "move", [0.0, -1.0]);
    bout.run(10);
    let length = (24.0 - 0.96) * 0.16;
    assert_near(bout.position(0), [5.0, 10.0 - length]);
    assert_near(bout.position(1), [13.0 + length, 10.0]);

    bout.run(114);
    bout.press(1, "dash", [30.0, 10.0]);
    bout.run(1);
    assert_eq!(bout.velocity(1), [0.0, 0.0]);
    bout.press(1, "dash", [30.0, 10.0]);
    bout.run(1);
    assert_near(bout.velocity(1), [23.04, 0.0]);
}

#[test]
fn a_dash_does_not_pass_through_a_thin_wall_at_any_frame_length() {
    for frame_ms in [7, 16, 50, 250] {
        let mut bout =
            Plan { map: WALL, variant: &format!("frame_ms = {frame_ms}"), ..Plan::default() }
                .begin();
        bout.hold(0, "move", [1.0, 0.0]);
        bout.press(0, "dash", [30.0, 10.0]);
        bout.run(40);
        assert_near(bout.position(0), [7.5, 10.0]);
    }
}

#[test]
fn short_frames_play_like_long_ones() {
    let play = |frame_ms: u32| {
        let mut bout =
            Plan { variant: &format!("frame_ms = {frame_ms}"), ..Plan::default() }.begin();
        bout.hold(0, "aim", [13.0, 10.0]);
        bout.hold(0, "shoot", [0.0; 2]);
        bout.hold(1, "move", [1.0, 0.0]);
        bout.run(784 / frame_ms);
        (bout.health(1), bout.position(1)[0])
    };
    let long = play(16);
    let short = play(7);
    assert_eq!((long.0, short.0), (52, 52));
    assert!((long.1 - 18.1).abs() < 0.05 && (short.1 - 18.1).abs() < 0.05, "{long:?} {short:?}");
}
