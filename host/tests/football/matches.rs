//! Whole matches of football.

use retick::{Match, MatchOptions};
use retick_testkit::fixtures::{ENGINE, values};

use crate::{LIBRARY, assert_rollback_changes_nothing, run};

fn start(seats: usize, computers: usize, seed: u64) -> Match {
    let mut launch = LIBRARY.variant("football").unwrap().launch_for(seats, seed).unwrap();
    for player in launch.players.iter_mut().take(computers) {
        player.computer = true;
    }
    Match::new(&ENGINE, &launch, LIBRARY.content(), MatchOptions::default()).unwrap()
}

/// Plays to the end, and gives each team's goals.
fn play_out(game: &mut Match) -> [u32; 2] {
    while game.outcome().is_none() {
        run(game, 1);
        assert!(game.tick() < 30_000, "the match goes on for ever");
    }
    let (_, score) = game.column("football.score").unwrap().rows().next().unwrap();
    score.field("goals").unwrap().try_into().unwrap()
}

#[test]
fn computer_players_score_and_the_side_with_more_goals_wins() {
    for (seats, seed) in [2, 4, 6].into_iter().flat_map(|seats| [(seats, 1), (seats, 2)]) {
        let mut game = start(seats, seats, seed);
        let [left, right] = play_out(&mut game);
        assert!((1..=25).contains(&(left + right)), "{seats} seats: {left} to {right}");
        let ranks = [u32::from(left < right), u32::from(right < left)];
        assert_eq!(game.outcome().unwrap().ranks, ranks);

        let statistics = game.column("view.statistic").unwrap().rows();
        let goals = statistics.filter(|(_, row)| row.text("label").unwrap() == "Goals");
        let credited: u32 =
            goals.map(|(_, row)| row.text("value").unwrap().parse::<u32>().unwrap()).sum();
        assert!((1..=left + right).contains(&credited));
    }
}

#[test]
fn the_computer_beats_people_who_stand_still() {
    let [computers, people] = play_out(&mut start(4, 2, 1));
    assert!(computers > people + 3, "{computers} to {people}");
}

#[test]
fn the_computer_keeps_goal_unless_a_person_has_asked_to() {
    let keepers = |roles: [&str; 3]| {
        let variant = LIBRARY.variant("football").unwrap();
        let mut launch = variant.launch_for(4, 1).unwrap();
        launch.players[3].computer = true;
        for (seat, role) in (0..).map(retick::Seat).zip(roles) {
            let picks = [("role".into(), vec![role.into()])].into();
            variant.set_options(&mut launch, seat, &picks).unwrap();
        }
        let mut game =
            Match::new(&ENGINE, &launch, LIBRARY.content(), MatchOptions::default()).unwrap();
        run(&mut game, 1);
        values(&game, "football.footballer", "is-keeper")
    };
    assert_eq!(keepers(["field", "any", "any"]), [0, 1, 0, 1]);
    assert_eq!(keepers(["keeper", "any", "keeper"]), [1, 0, 1, 0]);
}

#[test]
fn rolling_back_changes_nothing() {
    assert_rollback_changes_nothing(start(6, 4, 1), start(6, 4, 1), 900);
}
