//! Shots, rockets, shields, healing and pick-ups.

use crate::bout::{Bout, Plan, assert_near};

const VICTIM: [f32; 2] = [13.0, 10.0];

/// Fires seat 0's rocket, and runs to the end of the frame in which it explodes.
fn blast(bout: &mut Bout, at: [f32; 2]) -> u32 {
    bout.fire(0, "rocket", at);
    1 + bout.run_until(100, |bout| bout.count("arena.rocket") == 0)
}

#[test]
fn a_held_trigger_does_twelve_damage_every_240_ms() {
    let mut bout = Plan::default().begin();
    bout.hold(0, "aim", VICTIM);
    bout.hold(0, "shoot", VICTIM);
    bout.run(1);
    assert_eq!(bout.healths(), [100, 88]);
    assert_eq!(bout.run_until(20, |bout| bout.health(1) == 76), 15);
    assert_eq!(bout.hud(2), ["Health 100", "Health 76"]);
}

#[test]
fn a_shot_is_stopped_by_walls_and_range_and_can_miss() {
    let health_after = |map, victim, aim| {
        let mut bout = Plan { map, starts: &[[5.0, 10.0], victim], ..Plan::default() }.begin();
        bout.fire(0, "shoot", aim);
        bout.health(1)
    };
    assert_eq!(health_after("walls = [[8, 9, 1, 2]]", VICTIM, VICTIM), 100);
    assert_eq!(health_after("walls = [[14, 9, 1, 2]]", VICTIM, VICTIM), 88);
    assert_eq!(health_after("", [19.5, 10.0], VICTIM), 88);
    assert_eq!(health_after("", [19.8, 10.0], VICTIM), 100);
    assert_eq!(health_after("", [13.0, 10.6], VICTIM), 88);
    assert_eq!(health_after("", [13.0, 10.7], VICTIM), 100);
    assert_eq!(health_after("", VICTIM, [0.0, 10.0]), 100);
}

#[test]
fn a_shot_passes_a_team_mate_and_stops_at_the_first_foe() {
    let starts = &[[5.0, 10.0], [15.0, 10.0], [8.0, 10.0], [12.0, 10.0]];
    let mut bout = Plan { teams: &[2, 2], starts, ..Plan::default() }.begin();
    bout.fire(0, "shoot", VICTIM);
    assert_eq!(bout.healths(), [100, 100, 100, 88]);
}

/// Seat 1 walks for 12 frames, dashing in the last if asked. Seat 0 then shoots where it set out
/// from.
fn shoot_at_the_past(behind: u8, dash: bool) -> u32 {
    let mut bout = Plan::default().begin();
    bout.hold(1, "move", [0.0, 1.0]);
    bout.run(11);
    if dash {
        bout.press(1, "dash", VICTIM);
    }
    bout.run(1);
    assert!(bout.position(1)[1] > 10.9);
    bout.next.inputs[0].behind = behind;
    bout.fire(0, "shoot", VICTIM);
    bout.health(1)
}

#[test]
fn a_shot_hits_where_the_shooter_saw_the_victim() {
    assert_eq!(shoot_at_the_past(0, false), 100);
    assert_eq!(shoot_at_the_past(12, false), 88);
}

#[test]
fn a_dash_beats_a_rewound_hit() {
    assert_eq!(shoot_at_the_past(12, true), 100);
}

#[test]
fn a_dash_shields_for_sixteen_frames() {
    for (frames, health) in [(0, 100), (15, 100), (16, 88)] {
        let mut bout = Plan::default().begin();
        bout.hold(1, "aim", [30.0, 10.0]);
        bout.press(1, "dash", [30.0, 10.0]);
        bout.run(frames);
        bout.fire(0, "shoot", VICTIM);
        assert_eq!(bout.health(1), health, "after {frames} frames");
    }
}

#[test]
fn a_rocket_flies_then_hurts_and_throws_its_victim() {
    let mut bout = Plan::default().begin();
    assert_eq!(blast(&mut bout, [20.0, 10.0]), 29);
    assert_eq!(bout.healths(), [100, 55]);
    assert_near(bout.velocity(1), [18.0, 0.0]);
}

#[test]
fn a_blast_fades_with_distance_and_spares_friends_and_the_sheltered() {
    let friends = [[5.0, 10.0], [13.0, 11.0], [1.0, 1.0], [2.0, 1.0]];
    let foes = [[13.0, 9.2], [13.0, 12.0], [13.0, 13.1], [15.0, 10.0]];
    let starts: Vec<_> = friends.into_iter().zip(foes).flat_map(<[_; 2]>::from).collect();
    let mut bout = Plan {
        teams: &[4, 4],
        starts: &starts,
        map: "walls = [[14, 9, 0.2, 2]]",
        ..Plan::default()
    }
    .begin();
    blast(&mut bout, VICTIM);
    assert_eq!(bout.healths(), [100, 100, 100, 100, 55, 70, 100, 100]);
    assert_eq!(bout.velocity(1), [0.0, 0.0]);
    assert_near(bout.velocity(5), [0.0, 12.0]);
}

#[test]
fn a_rocket_explodes_on_a_wall_and_throws_its_shooter_unhurt() {
    let mut bout = Plan { map: "walls = [[7.2, 5, 1, 10]]", ..Plan::default() }.begin();
    blast(&mut bout, VICTIM);
    assert_eq!(bout.healths(), [100, 100]);
    assert_near(bout.velocity(0), [-12.0, 0.0]);
}

#[test]
fn scorch_marks_over_the_budget_wait_a_frame_and_old_ones_go() {
    let mut bout = Plan::default().begin();
    blast(&mut bout, [5.0, 3.0]);
    assert_eq!(bout.count("arena.decal"), 2);
    bout.run(1);
    let first = bout.entities("arena.decal");
    assert_eq!(first.len(), 3);

    bout.hold(0, "rocket", [0.0; 2]);
    bout.run(188 * 8 + 10);
    let last = bout.entities("arena.decal");
    assert_eq!(last.len(), 24);
    assert!(last[0] > first[2]);
}

#[test]
fn a_heal_lands_at_the_end_of_its_channel_and_never_overfills() {
    for (shots, before, gain) in [(5, 40, 40), (1, 88, 12)] {
        let mut bout = Plan::default().begin();
        bout.shoot(0, 1, shots);
        bout.press(1, "heal", VICTIM);
        assert_eq!(bout.run_until(100, |bout| bout.health(1) != before), 76);
        assert_eq!(bout.health(1), before + gain);
        assert_eq!(bout.texts("view.popup").last(), Some(&format!("+{gain}")));
    }
}

#[test]
fn damage_interrupts_a_heal_up_to_its_last_frame() {
    for frames in [20, 74] {
        let mut bout = Plan::default().begin();
        bout.shoot(0, 1, 5);
        bout.press(1, "heal", VICTIM);
        bout.run(frames);
        bout.fire(0, "shoot", VICTIM);
        bout.run(100);
        assert_eq!(bout.health(1), 28, "after {frames} frames");
    }
}

#[test]
fn a_healer_is_slow_and_unarmed_until_it_dashes() {
    let mut bout = Plan::default().begin();
    bout.shoot(0, 1, 1);
    bout.press(1, "heal", VICTIM);
    bout.hold(1, "move", [-1.0, 0.0]);
    bout.run(10);
    bout.fire(1, "shoot", [5.0, 10.0]);
    assert_eq!((bout.velocity(1), bout.health(0)), ([-3.0, 0.0], 100));

    bout.press(1, "dash", VICTIM);
    bout.run(1);
    bout.fire(1, "shoot", [5.0, 10.0]);
    bout.run(100);
    assert_eq!(bout.healths(), [88, 88]);
}

#[test]
fn a_health_pick_up_waits_for_a_wound_and_comes_back() {
    let mut bout = Plan { map: "markers.health = [[13, 10]]", ..Plan::default() }.begin();
    bout.shoot(0, 1, 1);
    assert_eq!(bout.health(1), 88);
    bout.run(1);
    assert_eq!(bout.health(1), 100);
    bout.shoot(0, 1, 4);
    assert_eq!(bout.run_until(1000, |bout| bout.health(1) == 82), 938 + 1 - 60);
}

#[test]
fn a_power_pick_up_adds_half_to_damage_for_a_while() {
    let mut bout = Plan { map: "markers.power = [[5, 10]]", ..Plan::default() }.begin();
    bout.run_until(700, |bout| bout.texts("view.popup") == ["Power up"]);
    bout.shoot(0, 1, 1);
    assert_eq!(bout.health(1), 82);
    bout.run(500);
    bout.shoot(0, 1, 1);
    assert_eq!(bout.health(1), 70);
}
