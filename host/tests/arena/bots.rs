//! Computer players.

use crate::bout::{Bout, Plan, distance};

/// Plays to the finish. Every living fighter must get somewhere in each 8 seconds.
fn play_out(bout: &mut Bout) {
    bout.run(76);
    let mut anchors: Vec<_> = (0..bout.seats()).map(|seat| (bout.position(seat), 0)).collect();
    let mut frame = 0;
    while bout.ranks().is_none() {
        bout.run(20);
        frame += 20;
        for (seat, (anchor, since)) in anchors.iter_mut().enumerate() {
            if distance(*anchor, bout.position(seat)) > 1.5 || bout.health(seat) == 0 {
                *anchor = bout.position(seat);
                *since = frame;
            }
            assert!(frame - *since < 500, "seat {seat} is stuck at {anchor:?} in frame {frame}");
        }
    }
}

fn every_mode_finishes(map: &str) {
    for teams in [&[1, 1][..], &[1; 8], &[3, 3]] {
        let variant = "parameters.arena.score-limit = 4";
        let mut bout = Plan { teams, variant, built_in_map: Some(map), ..Plan::default() }.launch();
        play_out(&mut bout);
        let winners: Vec<_> =
            (0..teams.len()).filter(|team| bout.ranks().unwrap()[*team] == 0).collect();
        assert_eq!(winners.len(), 1, "{teams:?}");
        assert!(bout.board()[winners[0]].ends_with(" 4"), "{teams:?}: {:?}", bout.board());
    }
}

#[test]
fn every_mode_finishes_on_foundry() {
    every_mode_finishes("foundry");
}

#[test]
fn every_mode_finishes_on_glacier() {
    every_mode_finishes("glacier");
}

#[test]
fn every_mode_finishes_on_canyon() {
    every_mode_finishes("canyon");
}

#[test]
fn bots_use_every_ability_an_add_ons_too() {
    let variant = "abilities = ['grapple', 'lifesteal']\nparameters.arena.score-limit = 5";
    let mut bout =
        Plan { teams: &[1; 4], variant, built_in_map: Some("canyon"), ..Plan::default() }.launch();
    play_out(&mut bout);
    for ability in ["shoot", "rocket", "dash", "heal", "grapple"] {
        assert!(bout.count(&format!("ability.{ability}")) >= 2, "{ability}");
    }
}

#[test]
fn a_bot_finds_its_way_through_a_maze() {
    let map = "walls = [[8, 0, 1, 17], [14, 3, 1, 17], [20, 0, 1, 19], [28, 6, 8, 1], [28, 13, 8, 1], [28, 7, 1, 6]]";
    let mut bout = Plan { map, starts: &[[3.0, 3.0], [31.0, 10.0]], ..Plan::default() }.launch();
    bout.join(0, "Bait");
    bout.run_until(1500, |bout| bout.health(0) < 100);
}

#[test]
fn a_bot_walled_off_from_its_foe_does_not_fault() {
    let mut bout = Plan { map: "walls = [[8, 0, 1, 20]]", ..Plan::default() }.launch();
    bout.run(300);
    assert_eq!(bout.healths(), [100, 100]);
}

/// Two minutes of a duel between a bot and a person who never moves, uses only the gun, and aims at
/// where the bot was a tenth of a second ago. Gives their scores.
fn against_a_newcomer(skill: &str) -> [u32; 2] {
    let variant = format!("[parameters]\n{skill}\narena.time-limit = 120\narena.score-limit = 100");
    let mut bout =
        Plan { variant: &variant, built_in_map: Some("foundry"), ..Plan::default() }.launch();
    bout.join(0, "Newcomer");
    while bout.ranks().is_none() {
        bout.run(8);
        let seen = bout.position(1);
        bout.run(6);
        bout.fire(0, "shoot", seen);
    }
    [0, 1].map(|team| {
        bout.row(bout.entities("arena.team")[team], "arena.team").uint("score").unwrap()
    })
}

#[test]
fn a_newcomer_beats_the_usual_bot_but_not_the_best() {
    let [newcomer, usual] = against_a_newcomer("");
    assert!(newcomer > usual && usual > 0, "{newcomer} to {usual}");
    let [newcomer, best] = against_a_newcomer("arena.bot-skill = 1.0");
    assert!(newcomer < best, "{newcomer} to {best}");
}
