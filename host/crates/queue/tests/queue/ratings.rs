//! How far one match moves a rating.

use std::time::Duration;

use retick_queue::Rating;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Newcomers in so many teams of this size, after a match that the teams finish in their order.
fn newcomers(teams: u32, size: usize) -> Vec<Vec<Rating>> {
    Rating::after_match(
        &vec![vec![Rating::default(); size]; teams as usize],
        &(0..teams).collect::<Vec<_>>(),
    )
}

#[test]
fn a_match_of_any_size_moves_its_winners_and_losers_as_far_as_a_duel() {
    for (teams, size) in [(2, 1), (3, 1), (16, 1), (17, 1), (64, 1), (2, 8), (2, 32), (4, 4)] {
        let after = newcomers(teams, size);
        let first = after[0][0];
        let last = after[teams as usize - 1][0];
        assert!(
            (first.mean - 27.635).abs() < 1e-3 && (last.mean - 22.365).abs() < 1e-3,
            "{teams} of {size}"
        );
        assert!((first.deviation - 8.066).abs() < 1e-3, "{teams} of {size}: {first:?}");
        assert!(after.windows(2).all(|pair| pair[0][0].mean > pair[1][0].mean));
    }
}

#[test]
fn a_veteran_still_moves() {
    let mut teams = vec![vec![Rating::default()]; 17];
    for round in 0..2000 {
        teams = Rating::after_match(
            &teams,
            &(0..17).map(|team| (team + round) % 17).collect::<Vec<_>>(),
        );
    }
    let veteran = teams[0][0];
    assert_eq!(veteran.deviation, Rating::MIN_DEVIATION);
    let winner = Rating::after_match(&teams, &(0..17).collect::<Vec<_>>())[0][0];
    assert!(winner.mean > veteran.mean + 0.2, "{veteran:?} {winner:?}");
}

#[test]
fn a_deviation_grows_with_time_away_up_to_a_newcomers() {
    let frozen = Rating { mean: 30.0, deviation: 0.008 };
    let deviation = |away| frozen.after_absence(away).deviation;
    assert_eq!(
        frozen.after_absence(DAY / 2),
        Rating { mean: 30.0, deviation: Rating::MIN_DEVIATION }
    );
    assert!((deviation(DAY * 30) - 3.383).abs() < 1e-3, "{}", deviation(DAY * 30));
    assert_eq!(deviation(DAY * 9999), Rating::default().deviation);
}
