//! `grapple` and `lifesteal`, switched on in a variant file, and what any add-on can rely on.

use crate::bout::{Plan, assert_near};

const NORTH: [f32; 2] = [5.0, 0.0];

fn with(variant: &str) -> Plan<'_> {
    Plan { variant, ..Plan::default() }
}

#[test]
fn a_hook_flies_to_a_wall_and_pulls_on_a_rope() {
    let mut bout =
        Plan { map: "walls = [[2, 1, 6, 1]]", ..with("abilities = ['grapple']") }.begin();
    bout.press(0, "grapple", [5.0, 9.0]);
    bout.run(12);
    let [rope] = bout.entities("view.line")[..] else { panic!("there should be one rope") };
    assert_eq!(bout.row(rope, "view.line").uint("target"), Some(bout.fighter(0)));
    assert_eq!(bout.row(rope, "position").point("at"), Some([5.0, 2.0]));
    assert_eq!(bout.position(0), [5.0, 10.0]);

    bout.run(1);
    assert_near(bout.velocity(0), [0.0, -19.04]);
    assert_eq!(bout.run_until(60, |bout| bout.count("view.line") == 0), 23);
    bout.run(10);
    assert_near(bout.position(0), [5.0, 2.5]);

    bout.press(0, "grapple", NORTH);
    bout.run(1);
    assert_eq!(bout.count("view.line"), 0, "it is cooling down");
}

#[test]
fn a_hook_that_falls_short_pulls_nothing() {
    let mut bout = with("abilities = ['grapple']\nparameters.grapple.reach = 9.0").begin();
    bout.press(0, "grapple", NORTH);
    assert_eq!(bout.run_until(60, |bout| bout.count("view.line") == 0), 14);
    assert_eq!(bout.position(0), [5.0, 10.0]);
}

#[test]
fn death_takes_the_rope_away() {
    let mut bout = with("abilities = ['grapple']").begin();
    bout.shoot(1, 0, 8);
    bout.run(14);
    bout.press(0, "grapple", NORTH);
    bout.fire(1, "shoot", [5.0, 10.0]);
    assert_eq!((bout.health(0), bout.count("view.line")), (0, 1));
    bout.run(1);
    assert_eq!(bout.count("view.line"), 0);
    bout.run(60);
    assert_eq!(bout.position(0), [5.0, 10.0]);
}

#[test]
fn lifesteal_gives_a_fifth_of_the_damage_without_the_overkill() {
    let mut bout = with("abilities = ['lifesteal']").begin();
    bout.shoot(1, 0, 5);
    // Nine shots of 12 kill with 8 to spare. The fractions add up.
    for health in [42, 44, 47, 49, 52, 54, 56, 59, 60] {
        bout.shoot(0, 1, 1);
        bout.run(1);
        assert_eq!(bout.health(0), health);
    }
    assert_eq!(bout.health(1), 0);
}

#[test]
fn lifesteal_gives_nothing_for_a_shielded_victim() {
    for (dash, healths) in [(false, [42, 88]), (true, [40, 100])] {
        let mut bout = with("abilities = ['lifesteal']").begin();
        bout.shoot(1, 0, 5);
        bout.run(1);
        if dash {
            bout.press(1, "dash", NORTH);
        }
        bout.fire(0, "shoot", [13.0, 10.0]);
        bout.run(1);
        assert_eq!(bout.healths(), healths);
    }
}

#[test]
fn lifesteal_does_not_raise_the_dead() {
    let mut bout = with("abilities = ['lifesteal']").begin();
    bout.shoot(1, 0, 8);
    bout.run(14);
    bout.hold(0, "aim", [13.0, 10.0]);
    bout.hold(0, "shoot", [0.0; 2]);
    bout.fire(1, "shoot", [5.0, 10.0]);
    bout.run(2);
    assert_eq!(bout.healths(), [0, 89]);
}

fn meddling() -> Plan<'static> {
    Plan { fixtures: &["meddler"], ..with("abilities = ['meddler']") }
}

#[test]
fn an_add_on_hurts_foes_and_its_caster_but_no_friend() {
    let mut bout = Plan { teams: &[2, 2], ..meddling() }.begin();
    bout.press(0, "smite", NORTH);
    bout.run(1);
    assert_eq!(bout.healths(), [70, 100, 70, 70]);
    for _ in 0..3 {
        bout.press(0, "smite", NORTH);
        bout.run(1);
    }
    assert_eq!(bout.healths(), [0, 100, 0, 0]);
    assert_eq!(bout.board(), ["Blue team 2", "Red team 0"]);
}

#[test]
fn effects_work_from_a_source_that_is_gone() {
    let mut bout = meddling().begin();
    bout.shoot(1, 0, 1);
    bout.press(0, "haunt", NORTH);
    bout.run(2);
    assert_eq!(bout.healths(), [100, 0]);
    assert_eq!(bout.texts("view.popup"), ["12", "100", "+12"]);
    assert_eq!(bout.texts("view.notice"), ["P1 fell"]);
    assert_eq!(bout.board(), ["P0 0", "P1 0"]);
}

#[test]
fn a_fighter_put_in_a_wall_or_off_the_map_is_put_back() {
    let mut bout = Plan { map: "walls = [[20, 4, 4, 8]]", ..meddling() }.begin();
    for (warp, rest) in [([23.0, 8.0], [24.5, 8.0]), ([-9.0, 90.0], [0.5, 19.5])] {
        bout.press(0, "warp", warp);
        bout.run(1);
        assert_eq!((bout.position(0), bout.velocity(0)), (rest, [0.0, 0.0]));
    }
}
