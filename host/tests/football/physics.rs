//! `physics`, driven by a game in Lua on a map of 20 by 10 with a wall from 8, 2 to 10, 6.

use retick::{FrameLog, Match, Report, Swap};
use retick_testkit::fixtures::{ENGINE, Folder};
use retick_testkit::timing::fresh;

use crate::{assert_rollback_changes_nothing, run};

/// A game that runs some Lua in each frame, and logs contacts. `ball` makes a body a unit wide.
fn table(each_frame: &str) -> Folder {
    let script = include_str!("table.lua").replace("-- EACH FRAME", each_frame);
    Folder::new(&[], "script = 'table'").with("table.lua", script)
}

/// That of the first entity that has the component.
fn first(game: &Match, component: &str, field: &str) -> [f32; 2] {
    game.column(component).unwrap().rows().next().unwrap().1.point(field).unwrap()
}

#[track_caller]
fn assert_near(found: [f32; 2], expected: [f32; 2]) {
    let is_near = (0..2).all(|axis| (found[axis] - expected[axis]).abs() < 0.05);
    assert!(is_near, "{found:?} is not {expected:?}");
}

fn logged(reports: Vec<Report>) -> Vec<String> {
    reports.into_iter().flat_map(|report| report.lines).map(|line| line.text).collect()
}

#[test]
fn bodies_fall_onto_walls_and_edges() {
    for (x, rest) in [(9.0, 1.5), (15.0, 9.5)] {
        let script = format!("if tick == 0 then ball({x}, 1, 0, 0); gravity(0, 20) end");
        let mut game = table(&script).start();
        assert_eq!(logged(run(&mut game, 150)), ["wall true"]);
        assert_near(first(&game, "position", "at"), [x, rest]);
    }
}

#[test]
fn a_fast_ball_bounces_off_a_wall_and_does_not_pass_through() {
    let mut game = table("if tick == 0 then ball(2, 4, 300, 0, { bounce = 0.5 }) end").start();
    let mut has_bounced = false;
    for _ in 0..30 {
        run(&mut game, 1);
        assert!(first(&game, "position", "at")[0] < 8.0);
        has_bounced |= first(&game, "velocity", "per-second")[0] < -100.0;
    }
    assert!(has_bounced);
}

#[test]
fn an_impulse_is_divided_by_the_mass_and_wakes_a_sleeper() {
    let mut game = table(
        "if tick == 0 then it = ball(2, 8, 0, 0); world:set(it, physics.RigidBody, { mass = 4 }) end
         if tick == 300 then world:post(physics.Impulse, { target = it, push = vec2(8, 0) }) end",
    )
    .start();
    run(&mut game, 351);
    assert_near(first(&game, "position", "at"), [3.6, 8.0]);
}

#[test]
fn a_script_that_changes_a_body_is_obeyed() {
    let mut game = table(
        "if tick == 0 then it = ball(2, 4, 0, 0) end
         if tick == 300 then world:set(it, rt.Position, { at = vec2(6, 4) }) end
         if tick == 310 then world:set(it, physics.Collider, { size = vec2(6, 6) }) end
         if tick == 400 then
           world:remove(it, physics.Collider)
           world:set(it, rt.Velocity, { per_second = vec2(10, 0) })
         end",
    )
    .start();
    run(&mut game, 305);
    assert_near(first(&game, "position", "at"), [6.0, 4.0]);
    assert_eq!(logged(run(&mut game, 95)), ["wall true"]);
    assert_near(first(&game, "position", "at"), [5.0, 4.0]);
    assert_eq!(logged(run(&mut game, 50)), ["wall false"]);
    assert_near(first(&game, "position", "at"), [13.0, 4.0]);
}

#[test]
fn a_sensor_reports_to_both_sides_until_the_other_is_gone() {
    let mut game = table(
        "if tick == 0 then
           it = ball(2, 8, 5, 0)
           world:spawn({ rt.Position, { at = vec2(7, 8) } },
             { physics.Collider, { outline = 'box', size = vec2(6, 1), sensor = true } })
         end
         if tick == 50 then world:despawn(it) end",
    )
    .start();
    assert_eq!(logged(run(&mut game, 50)), ["body true", "body true"]);
    assert_near(first(&game, "position", "at"), [6.0, 8.0]);
    assert_eq!(logged(run(&mut game, 5)), ["body false", "body false"]);
}

#[test]
fn a_kinematic_body_turns_and_pushes_and_is_not_pushed() {
    let mut game = table(
        "if tick == 0 then
           it = ball(2, 8, 5, 0)
           world:set(it, physics.RigidBody, { motion = 'kinematic' })
           world:set(it, physics.Rotation, { angle = 1, spin = 1 })
           ball(4, 8, 0, 0)
         end",
    )
    .start();
    run(&mut game, 50);
    assert_near(first(&game, "position", "at"), [6.0, 8.0]);
    let (_, rotation) = game.column("physics.rotation").unwrap().rows().next().unwrap();
    assert!((rotation.float("angle").unwrap() - 1.8).abs() < 0.01);
    let (_, pushed) = game.column("position").unwrap().rows().last().unwrap();
    assert!(pushed.point("at").unwrap()[0] > 6.9);
}

#[test]
fn no_number_faults_it_or_leaves_it_broken() {
    let mut game = table(
        "local bad = { 0 / 0, 1 / 0, -1 / 0, 0, -1, 3e38, -3e38, 1e-40, 1, 5, 1e5 }
         local function any() return bad[math.random(#bad)] end
         local function pair() return vec2(any(), any()) end
         local function one_of(...) return (select(math.random(select('#', ...)), ...)) end
         if tick == 0 then
           all = {}
           for index = 1, 16 do all[index] = ball(index, 8, 0, 0) end
         end
         local it = all[math.random(#all)]
         if tick < 1500 then
           world:set(it, rt.Position, { at = one_of(pair(), vec2(5, 5)) })
           world:set(it, rt.Velocity, { per_second = pair() })
           world:set(it, physics.Rotation, { angle = any(), spin = any() })
           world:set(it, physics.RigidBody,
             { motion = one_of('dynamic', 'dynamic', 'kinematic', 'fixed'), mass = any(), drag = any() })
           world:set(it, physics.Collider, { outline = one_of('ball', 'box'), size = pair(),
             bounce = any(), friction = any(), sensor = one_of(false, false, true) })
           world:post(physics.Impulse, { target = all[math.random(#all)], push = pair() })
           gravity(any(), any())
         elseif tick == 1500 then
           for _, entity in ipairs(all) do world:despawn(entity) end
         elseif tick == 1501 then
           ball(15, 1, 0, 0)
           gravity(0, 20)
         end",
    )
    .start();
    run(&mut game, 1700);
    assert_near(first(&game, "position", "at"), [15.0, 9.5]);
}

#[test]
fn the_most_walls_and_two_hundred_bodies_are_within_its_fuel() {
    let walls: Vec<_> = (0..4096).map(|at| [at % 64 * 2, 20 + at / 64 * 2, 1, 1]).collect();
    let map = format!("size = [130, 150]\nstarts = [[1, 1], [2, 2]]\nwalls = {walls:?}");
    let script = "if tick == 0 then
        for index = 0, 199 do ball(1 + index % 100 * 1.2, 17 + index // 100, 1, 0) end
        gravity(0, 20)
      end";
    run(&mut table(script).with("maps/yard.toml", map).start(), 60);
}

const PILE: &str = "if tick == 0 then gravity(0, 20) end
    if tick % 4 == 0 and tick < 120 then ball(14 + math.random(), 1, 0, 9, { bounce = 0.4 }) end
    local stick = world:control(0, rt.MOVE).at
    for _, entity in ipairs(balls) do world:post(physics.Impulse, { target = entity, push = stick }) end";

#[test]
fn rolling_back_a_pile_of_bodies_changes_nothing() {
    let folder = table(PILE);
    assert_rollback_changes_nothing(folder.start(), folder.start(), 200);
}

#[test]
fn bodies_go_on_through_a_swap_of_the_game_or_of_physics() {
    let script = "if tick == 0 then ball(2, 9.5, 3, 0); gravity(0, 20) end";
    let physics = include_bytes!("../../assets/scripts/physics.wasm");
    let new_game = table(&format!("{script} -- Changed."));
    let new_physics = table(script).with("physics.wasm", fresh(physics));
    for next in [new_game, new_physics] {
        let mut game = table(script).start();
        assert_eq!(logged(run(&mut game, 49)), ["wall true"]);

        let wanted = next.start();
        let mut content = game.content().clone();
        for hash in wanted.launch().content() {
            content.share(wanted.content(), hash);
        }
        let swap = Swap::new(&ENGINE, game.launch(), wanted.launch(), &content).unwrap();
        game.prepare(&swap).unwrap();
        game.step(&FrameLog { inputs: Vec::new(), entries: vec![swap.entry()] }).unwrap();

        // The contact with the ground neither ends nor begins again.
        assert_eq!(logged(run(&mut game, 50)), [""; 0]);
        assert_near(first(&game, "position", "at"), [6.8, 9.5]);
    }
}
