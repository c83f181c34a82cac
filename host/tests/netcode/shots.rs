//! Favouring the attacker, in the real arena at 150 ms.

use retick::net::{AuthorityOptions, Controls, Hello, Phase};
use retick::{Column, Row, Seat};
use retick_testkit::fixtures::changed;

use crate::real::{Bout, launch, library_with, token};
use crate::{ms, network};

/// A component of the fighter in seat 1.
fn target<'a>(columns: &'a [Column], component: &str) -> Row<'a> {
    let column = |name: &str| columns.iter().find(|column| column.schema().name == name).unwrap();
    let is_target = |&&entity: &&u32| column("owner").get(entity).unwrap().uint("seat") == Some(1);
    column(component)
        .get(*column("arena.fighter").entities().iter().find(is_target).unwrap())
        .unwrap()
}

fn position(columns: &[Column]) -> [f32; 2] {
    target(columns, "position").point("at").unwrap()
}

#[derive(Clone, Copy, PartialEq)]
enum Attacker {
    Peer,
    /// A browser's seat, whose screen and controls each lag by 75 ms.
    Local,
}

/// Seat 1 runs across seat 0's view and turns back. Before the turn shows on its screen, seat 0
/// shoots at the middle of what it sees. The result is the damage done.
fn damage(attacker: Attacker, rewind_ms: u32, dashes: bool) -> u32 {
    let library = library_with(&[
        ("maps/range.toml", b"title = 'Range'\nsize = [30, 40]\nstarts = [[5, 12], [15, 5]]"),
        ("range.toml", b"script = 'arena'\nmaps = ['range']\nmode = '1v1'"),
    ]);
    let mut launch = launch(&library, "range", 2, 1);
    assert_eq!(launch.rewind_ms, 220);
    launch.rewind_ms = rewind_ms;
    let mut bout = Bout::empty(&library, &launch, network(150, 0, 0), AuthorityOptions::default());
    let victim = bout.add(Hello::player(&token(1)), Vec::new());
    if attacker == Attacker::Peer {
        bout.add(Hello::player(&token(0)), Vec::new());
    } else {
        bout.trial.authority.admit_local(Seat(0), "Tab").unwrap();
    }
    bout.rest(ms(5000));
    assert_eq!(bout.phase(victim), Phase::Playing);

    let steer = |bout: &mut Bout, y, dashes: bool| {
        let presses = dashes.then(|| bout.control("dash", [0.0; 2])).into_iter().collect();
        let controls = Controls::new(vec![bout.control("move", [0.0, y])], presses);
        bout.trial.handle_controls(victim, &controls).unwrap();
    };
    steer(&mut bout, 1.0, false);
    bout.rest(ms(1000));
    steer(&mut bout, -1.0, dashes);
    let shoot = |bout: &Bout, at, seen| {
        let held = vec![bout.control("aim", at), bout.control("shoot", [0.0; 2])];
        changed(Controls::new(held, Vec::new()), |it| it.seen = seen)
    };
    if attacker == Attacker::Peer {
        bout.rest(ms(48));
        let screen = bout.trial.machines[1].peer.confirmed_columns().unwrap();
        assert!(
            f32::from_bits(target(&screen, "velocity").words()[1]) > 6.9,
            "the turn has not shown yet"
        );
        let controls = shoot(&bout, position(&screen), None);
        bout.trial.handle_controls(1, &controls).unwrap();
        bout.trial.handle_controls(1, &changed(controls, |it| it.held.truncate(1))).unwrap();
    } else {
        let game = bout.trial.authority.game();
        let controls = shoot(&bout, position(game.columns()), Some(game.frame()));
        bout.rest(ms(150));
        bout.trial.authority.handle_controls(Seat(0), &controls).unwrap();
        bout.rest(ms(16));
        bout.trial.authority.handle_controls(Seat(0), &Controls::default()).unwrap();
    }
    bout.rest(ms(600));

    let shoot = bout.control("shoot", [0.0; 2]);
    let steer = bout.control("move", [0.0, -1.0]);
    let first = |seat: usize, action| {
        bout.steps.iter().find(|step| step.log.inputs[seat].held.contains(&action)).unwrap()
    };
    let shot = first(0, shoot);
    let turn = first(1, steer).frame.0;
    let seen = shot.frame.0 - u32::from(shot.log.inputs[0].behind);
    assert!(
        turn < shot.frame.0 && (seen < turn || rewind_ms == 0),
        "seen {seen}, turn {turn}, shot {}",
        shot.frame
    );
    bout.finish_in_step();
    100 - target(bout.trial.authority.game().columns(), "arena.fighter").uint("health").unwrap()
}

#[test]
fn a_shot_aimed_true_hits_a_target_that_has_since_reversed() {
    for attacker in [Attacker::Peer, Attacker::Local] {
        assert!(damage(attacker, 220, false) > 0);
        assert_eq!(damage(attacker, 0, false), 0, "judged in the present, the same shot misses");
    }
}

#[test]
fn the_same_shot_into_a_dash_does_not_hit() {
    for attacker in [Attacker::Peer, Attacker::Local] {
        assert_eq!(damage(attacker, 220, true), 0);
    }
}
