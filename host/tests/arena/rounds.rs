//! Line-ups, the countdown, deaths, scores and winners.

use retick::{Entry, LeaveReason, Mode, Seat};

use crate::bout::{BUILT_IN, Plan, distance};

const TO_ONE: &str = "parameters.arena.score-limit = 1";

#[test]
fn the_variants_offer_their_line_ups_on_three_maps() {
    let offered = |name| {
        let variant = BUILT_IN.variant(name).unwrap();
        assert_eq!(variant.maps().len(), 3);
        assert!(variant.drop_in());
        variant
            .line_ups()
            .iter()
            .map(|line_up| (line_up.mode, line_up.teams.iter().sum()))
            .collect::<Vec<(_, u32)>>()
    };
    let duel = [(Mode::Duel, 2)];
    let teams = [4, 6, 8].map(|size| (Mode::Teams, size));
    let all = [&duel[..], &[3, 4, 5, 6, 7, 8].map(|size| (Mode::Ffa, size)), &teams].concat();
    assert_eq!(offered("arena"), all);
    assert_eq!(offered("arena-hooks"), all);
    assert_eq!(offered("arena-teams"), teams);
    assert_eq!(offered("arena-duel"), duel);
}

#[test]
fn starts_and_markers_are_clear_of_walls() {
    for map in BUILT_IN.variant("arena").unwrap().maps() {
        assert!(map.starts.len() >= 8, "{}", map.name);
        for at in map.starts.iter().chain(map.markers.values().flatten()) {
            for wall in &map.walls {
                let nearest = [0, 1].map(|axis| at[axis].clamp(wall.min[axis], wall.max[axis]));
                assert!(distance(*at, nearest) >= 1.0, "{at:?} on {}", map.name);
            }
        }
    }
}

#[test]
fn nobody_acts_during_the_countdown() {
    let mut bout = Plan::default().launch();
    bout.join(0, "Ada");
    bout.hold(0, "move", [1.0, 0.0]);
    bout.hold(0, "shoot", [0.0; 2]);
    for count in ["3", "2", "1"] {
        bout.run(25);
        assert_eq!(bout.banners(), [count]);
    }
    bout.run(1);
    assert_eq!(bout.banners(), ["Fight!"]);
    assert_eq!((bout.position(0), bout.health(1)), ([5.0, 10.0], 100));
    assert_eq!(bout.hud(0), ["Time 5:00", "First to 10"]);
    bout.run(1);
    assert_eq!(bout.health(1), 88);
}

#[test]
fn the_dead_come_back_shielded_and_away_from_foes() {
    let mut bout = Plan::default().begin();
    let fighter = bout.fighter(1);
    bout.shoot(0, 1, 9);
    assert_eq!(bout.texts("view.popup").last().unwrap(), "4", "overkill does not count");
    assert_eq!(bout.texts("view.notice"), ["P0 took out P1"]);
    assert_eq!(bout.board(), ["P0 1", "P1 0"]);
    assert!(!bout.has(1, "actor") && !bout.has(1, "body"));

    assert_eq!(bout.run_until(200, |bout| bout.has(1, "actor") && bout.has(1, "body")), 125);
    assert_eq!((bout.fighter(1), bout.health(1), bout.position(1)), (fighter, 100, [38.0, 18.0]));
}

#[test]
fn the_shield_of_a_new_life_lasts_1200_ms() {
    let mut starts = [[13.0, 10.0]; 8];
    starts[0] = [5.0, 10.0];
    let mut bout = Plan { starts: &starts, ..Plan::default() }.begin();
    bout.shoot(0, 1, 9);
    bout.run_until(200, |bout| bout.has(1, "actor"));
    bout.shoot(0, 1, 4);
    assert_eq!(bout.health(1), 100);
    bout.shoot(0, 1, 1);
    assert_eq!(bout.health(1), 88);
}

#[test]
fn two_killing_blows_in_one_frame_score_once() {
    let starts = &[[5.0, 10.0], [13.0, 10.0], [13.0, 3.0]];
    let mut bout = Plan { teams: &[1, 1, 1], starts, ..Plan::default() }.begin();
    bout.shoot(0, 1, 8);
    bout.run(14);
    bout.hold(2, "aim", [13.0, 10.0]);
    bout.hold(2, "shoot", [0.0; 2]);
    bout.fire(0, "shoot", [13.0, 10.0]);
    assert_eq!(bout.board(), ["P0 1", "P1 0", "P2 0"]);
}

#[test]
fn a_rocket_scores_for_a_shooter_who_has_died() {
    let mut bout = Plan::default().begin();
    bout.shoot(0, 1, 5);
    bout.shoot(1, 0, 8);
    bout.fire(0, "rocket", [13.0, 10.0]);
    bout.shoot(1, 0, 1);
    assert_eq!(bout.healths(), [0, 40]);
    bout.run(20);
    assert_eq!(bout.board(), ["P0 1", "P1 1"]);
}

#[test]
fn the_score_limit_ends_each_mode() {
    let starts = &[[5.0, 10.0], [13.0, 10.0], [5.0, 3.0], [13.0, 3.0]];
    let cases = [
        (&[1, 1][..], 1, &[1, 0][..], &["P0 0", "P1 1"][..], "P1 wins"),
        (&[1, 1, 1], 2, &[1, 1, 0], &["P0 0", "P1 0", "P2 1"], "P2 wins"),
        (&[2, 2], 3, &[1, 0], &["Blue team 0", "Red team 1"], "Red team wins"),
    ];
    for (teams, killer, ranks, board, verdict) in cases {
        let mut bout = Plan { teams, starts, variant: TO_ONE, ..Plan::default() }.begin();
        bout.shoot(killer, 0, 8);
        assert_eq!(bout.ranks(), None);
        bout.shoot(killer, 0, 1);
        assert_eq!(bout.ranks().as_deref(), Some(ranks));
        assert_eq!(bout.board(), board);
        assert_eq!(bout.banners(), [verdict]);
        assert_eq!(bout.game.progress(), 1.0);
    }
}

#[test]
fn play_goes_on_after_the_finish_with_the_scores_frozen() {
    let starts = &[[5.0, 10.0], [13.0, 10.0], [5.0, 3.0]];
    let mut bout = Plan { teams: &[1, 1, 1], starts, variant: TO_ONE, ..Plan::default() }.begin();
    bout.shoot(0, 1, 9);
    bout.shoot(2, 0, 9);
    assert_eq!(bout.healths(), [0, 100, 100]);
    assert_eq!(bout.board(), ["P0 1", "P1 0", "P2 0"]);
}

#[test]
fn the_time_limit_gives_the_leader_the_win_or_calls_a_draw() {
    for (shots, ranks, verdict) in [(9, [0, 1], "P0 wins"), (8, [0, 0], "A draw")] {
        let mut bout =
            Plan { variant: "parameters.arena.time-limit = 4", ..Plan::default() }.begin();
        bout.shoot(0, 1, shots);
        assert_eq!(bout.game.progress(), (shots * 15) as f32 / 250.0);
        assert_eq!(shots * 15 + bout.run_until(250, |bout| bout.ranks().is_some()), 250);
        assert_eq!(bout.ranks().unwrap(), ranks);
        assert_eq!(bout.banners(), [verdict]);
    }
}

#[test]
fn the_computer_takes_over_a_seat_and_gives_it_back() {
    let mut bout = Plan::default().begin();
    bout.next.entries.push(Entry::Leave { seat: Seat(1), reason: LeaveReason::Lost });
    bout.run_until(600, |bout| bout.health(0) < 100);

    bout.join(1, "Grace");
    // The roster is read on every eighth tick.
    bout.run(8);
    assert_eq!((bout.name(1), bout.board()[1].as_str()), ("Grace".into(), "Grace 0"));
    bout.run(60);
    let resting = bout.position(1);
    bout.run(60);
    assert_eq!(bout.position(1), resting);
}

#[test]
fn team_mates_start_apart_in_a_box_that_is_too_tight_for_them() {
    let map = "start_boxes = [[0, 0, 0.2, 0.2], [30, 10, 0.5, 0.5]]\nwalls = [[31, 0, 1, 15]]";
    let bout = Plan { teams: &[4, 4], map, ..Plan::default() }.begin();
    for seat in 0..8 {
        let [x, y] = bout.position(seat);
        let middle = [[0.1, 0.1], [30.25, 10.25]][seat / 4];
        assert!(
            distance([x, y], middle) < 4.0 && x >= 0.5 && y >= 0.5 && !(30.5..32.5).contains(&x),
            "{x}, {y}"
        );
        assert!((0..seat).all(|other| distance([x, y], bout.position(other)) >= 0.99));
    }
}
