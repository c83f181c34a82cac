//! King of the hill: whoever is nearest to the middle scores, and the first to the goal wins.

// Sends `println!` and `dbg!` to the host's log.
#[allow(unused_imports)]
#[macro_use]
extern crate retick_sdk;

use retick_sdk::prelude::*;
use view::{Colour, Hud, Place, Shape};

const GOAL: Parameter<u32> = Parameter::new("goal", 600, "Frames on the hill that win").range(1.0, 100_000.0);
const HILL: f32 = 3.0;
const SPEED: f32 = 7.0;
const COLOURS: [u32; 4] = [0x4fc3f7, 0xff8a65, 0xaed581, 0xffd54f];

#[derive(Component, Default)]
#[retick(name = "blink.score")]
struct Score {
    points: u32,
}

retick_sdk::variant!(rules, game);

fn game() -> Result<Game, String> {
    let game = Game::new("blink", "Blink", "Stay nearest to the middle.").maps(&["blink"]);
    Ok(game.line_up(Mode::Duel, &[1, 1]).line_up(Mode::Ffa, &[1, 1, 1, 1]))
}

fn rules(rules: &mut Rules) {
    rules.control(MOVE).parameter(GOAL);
    rules.system("enter", enter).stage(Stage::Setup).spawns::<(Position, Owner, Actor, Body, Score, Shape, Hud)>();
    rules.system("bots", bots).drives();
    rules.system("walk", walk).stage(Stage::Motion);
    rules.system("score", score).stage(Stage::React).reads::<Position>().referees();
}

fn enter(world: World) {
    let hill = Shape { size: Vec2::splat(2.0 * HILL), stroke: Colour::WHITE, layer: -1, ..Shape::default() };
    world.spawn((Position { at: world.map().size * 0.5 }, hill));
    for (seat, player) in world.players() {
        let colour = Colour::rgb(COLOURS[seat.0 as usize]);
        world.spawn((
            (Position { at: world.map().starts[seat.0 as usize] }, Owner { seat, team: player.team }),
            (Actor, Body { radius: 0.5 }, Score::default()),
            Shape { size: Vec2::ONE, fill: colour, ..Shape::default() },
            Hud { place: Place::Board, label: player.name.as_str().into(), colour, ..Hud::default() },
        ));
    }
}

/// Heads for somewhere on the hill. Driving a person's seat does nothing.
fn bots(world: World, pawns: &mut Query<(&Position, &Owner)>) {
    pawns.each(|_, (position, owner)| {
        let stray = vec2(world.random().between(-HILL..HILL), world.random().between(-HILL..HILL));
        let way = world.map().size * 0.5 + stray - position.at;
        world.drive(owner.seat, MOVE, ControlState::at(way.normalize_or_zero()));
    });
}

fn walk(world: World, pawns: &mut Query<(&mut Position, &Owner)>) {
    pawns.each(|_, (position, owner)| {
        let to = position.at + world.control(owner.seat, MOVE).at * SPEED * world.dt();
        if world.raycast(position.at, to).is_none() {
            position.at = to;
        }
    });
}

fn score(world: World, pawns: &mut Query<(&mut Score, &mut Hud)>) {
    let king = world.nearest::<Score>(world.map().size * 0.5, HILL, 1).pop().map(|king| king.entity);
    let mut points = Vec::new();
    pawns.each(|pawn, (score, hud)| {
        score.points += u32::from(king == Some(pawn));
        hud.value = text!("{}", score.points);
        points.push(score.points);
    });
    let best = points.iter().copied().max().unwrap_or(0);
    world.progress(best as f32 / GOAL.get() as f32);
    if best >= GOAL.get() {
        world.finish(&points.iter().map(|own| u32::from(*own < best)).collect::<Vec<_>>());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use retick_sdk::testing::TestMatch;

    #[test]
    fn a_player_who_walks_to_the_hill_alone_wins() {
        let mut game = TestMatch::new(rules);
        game.parameter(GOAL, 10).computer(Seat(1)).run_for(secs(5));
        assert_eq!(game.ranks(), Some(vec![1, 0]));
    }
}
