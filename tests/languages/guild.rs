//! A game with secrets, options, a data file, a team hook and records. The other `guild` files do
//! the same.

use retick_sdk::SmallSet;
use retick_sdk::prelude::*;
use retick_sdk::view::{Asset, Notice};

const LACK: Parameter<String> = Parameter::new("lack", "a healer", "What a group is told it lacks");
const MOTTO: Asset = Asset::new("motto.txt");

retick_sdk::variant!(rules, game);

fn game() -> Result<Game, String> {
    let role = PlayerOption::new("role", "Role", &["fighter", "healer"], &["fighter"]);
    let deck = PlayerOption::new("deck", "Deck", &["imp", "ogre"], &["imp", "ogre"]).copies(2);
    let game = Game::new("guild", "Guild", "Keep a secret.").line_up(Mode::Teams, &[2, 2]);
    Ok(game.maps(&["hill"]).option(role).option(deck).divide(divide))
}

/// The healers take a team each, and the others keep theirs.
fn divide(teams: &[u32], entrants: &[Entrant]) -> Result<Vec<u32>, String> {
    let mut division = Vec::new();
    let mut healers = 0;
    for entrant in entrants {
        let is_healer = entrant.profile.option("role") == "healer";
        division.push(if is_healer { healers } else { entrant.team });
        healers += u32::from(is_healer);
    }
    if healers as usize != teams.len() {
        return Err(format!("each team of {} needs {}", teams[0], LACK.get()));
    }
    Ok(division)
}

fn enter(world: World) {
    for seat in [Seat(0), Seat(1)] {
        let profile = world.profile(seat);
        let rating = profile.rating.map_or(-1, |rating| rating as i32);
        let party = profile.party.map_or(-1, i64::from);
        let (role, missing) = (profile.option("role"), profile.option("missing"));
        let (deck, wins) = (profile.picks("deck").join("+"), profile.tally("wins"));
        log::info!("{role} [{missing}] {deck} {wins} {rating} {party}");
    }
    let card = world.spawn(Secret { seats: [40, 1].into_iter().collect(), teams: SmallSet::EMPTY });
    let seats = world.get::<Secret>(card).unwrap().seats;
    log::info!("{} {}", seats.iter().count(), seats.iter().last().unwrap());
    world.spawn((Secret::to_team(1), physics::Collider { sensor: true, ..Default::default() }));
    world.emit(Notice { text: "before".into(), ..Default::default() });
    world.emit_secretly(
        Notice { text: "psst".into(), ..Default::default() },
        Secret::to_seat(Seat(2)),
    );
    world.emit(Notice { text: "after".into(), ..Default::default() });
}

fn hear(world: World) {
    for choice in world.applied::<Choice>() {
        let motto = String::from_utf8(world.read_file(MOTTO)).unwrap();
        log::info!("{} {} {} {motto}", choice.seat.0, choice.index, choice.text);
    }
    for Verdict { person, ending, .. } in world.applied() {
        if ending == Ending::Won {
            world.emit(Remember { person, name: "wins".into(), update: Update::Add, amount: 1 });
        }
        world.emit(Remember { person, name: "best".into(), update: Update::Raise, amount: 7 });
    }
}

fn rules(rules: &mut Rules) {
    rules.parameter(LACK).assets(&[MOTTO]);
    rules.system("enter", enter).stage(Stage::Setup).spawns::<(Secret, physics::Collider)>();
    rules.system("hear", hear).stage(Stage::React).observes::<Choice>().observes::<Verdict>();
}

#[test]
fn a_test_sets_picks_and_tallies() {
    let mut game = retick_sdk::testing::TestMatch::new(rules);
    game.pick(Seat(1), "deck", &["ogre", "imp"]).tally(Seat(1), "wins", -5_000_000_000);
    game.post(Choice { source: Entity::default(), seat: Seat(1), index: 2, text: "hi".into() });
    game.step();
    assert_eq!(game.log()[1], " [] ogre+imp -5000000000 -1 -1");
    assert_eq!(game.log()[3], "1 2 hi Onward");
}
