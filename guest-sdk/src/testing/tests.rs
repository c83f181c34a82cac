use super::TestMatch;
use crate::Rect;
use crate::prelude::*;

const HOP: Control = Control::press("hop");
const REACH: Parameter<f32> = Parameter::new("reach", 10.0, "How far");

#[derive(Effect, Debug, PartialEq)]
#[retick(budget = 1)]
struct Crack {
    source: Entity,
}

fn hopping(rules: &mut Rules) {
    rules.parameter(REACH).ability(HOP, hop).writes::<Position>().posts::<Hurt>();
}

async fn hop(me: Caster) {
    let _ending = me.on_end(|me| log::info!("ended on {}", me.tick().0));
    me.channel(millis(32)).await;
    me.teleport(Vec2::X * REACH.get());
    for foe in me.foes_within(3.0) {
        me.post(Hurt { source: me.id(), target: foe, amount: 1 });
    }
}

#[test]
fn an_ability_meets_walls_and_foes() {
    let mut game = TestMatch::new(hopping);
    game.seats(&[0, 0, 1])
        .parameter(REACH, 30.0)
        .wall(Rect { min: vec2(10.0, 0.0), max: vec2(11.0, 9.0) });
    let [me, _mate, far, near] = [(0, 2.0), (1, 9.0), (2, 12.0), (2, 8.0)]
        .map(|(seat, x)| game.actor(Seat(seat), vec2(x, 5.0)));
    game.operate(Seat(0), HOP, ControlState::DOWN).run_for(secs(1));
    assert_eq!(game.get(me), Some(Position { at: vec2(9.5, 5.0) }));
    assert_eq!(
        game.applied::<Hurt>().iter().map(|hurt| hurt.target).collect::<Vec<_>>(),
        [near, far]
    );
    assert_eq!(game.log(), ["ended on 2"]);
}

#[test]
fn a_cast_is_cancelled_with_its_actor_and_may_outlast_the_test() {
    let mut game = TestMatch::new(hopping);
    let [first, _] = [0, 1].map(|seat| game.actor(Seat(seat), Vec2::ONE));
    game.operate(Seat(0), HOP, ControlState::DOWN).operate(Seat(1), HOP, ControlState::DOWN).step();
    assert_eq!(game.remove::<Actor>(first).step().log(), ["ended on 1"]);
}

#[test]
fn effects_keep_their_budget_and_despawning_waits() {
    let mut game = TestMatch::new(|rules| {
        let crumble = |world: World| {
            world.applied::<Crack>().iter().for_each(|crack| world.despawn(crack.source))
        };
        rules.system("crumble", crumble).stage(Stage::React).observes::<Crack>().despawns();
    });
    let [first, second] = [game.spawn(), game.spawn()];
    game.post(Crack { source: first }).post(Crack { source: second }).step();
    assert_eq!((game.exists(first), game.exists(second)), (false, true));
    assert!(!game.step().exists(second));
}

#[test]
#[should_panic = "the system `peek` has not declared that it may write the component `body`"]
fn undeclared_access_fails_the_test() {
    let mut game = TestMatch::new(|rules| {
        rules
            .system("peek", |world: World| world.set(Entity::default(), Body::default()))
            .reads::<Body>();
    });
    game.step();
}

#[test]
fn a_system_is_skipped_without_what_it_needs() {
    const SHOUT: Control = Control::press("shout");
    let mut game = TestMatch::new(|rules| {
        rules.system("rows", |_: World, _: &mut Query<&Body>| log::info!("rows")).needs_rows();
        rules.system("keys", |_: World| log::info!("keys")).needs_controls(&[AIM, SHOUT]);
        rules.system("effects", |_: World| log::info!("effects")).adjusts::<Hurt>().needs_effects();
    });
    assert!(game.step().log().is_empty());
    let target = game.actor(Seat(0), Vec2::ZERO);
    game.post(Hurt { source: target, target, amount: 1 }).step();
    game.remove::<Body>(target).operate(Seat(1), SHOUT, ControlState::DOWN).step().step();
    assert_eq!(game.log(), ["rows", "effects", "keys"]);
}
