//! How a result changes ratings.

use retick_core::log::Seat;
use retick_queue::Rating;
use retick_session::MatchResult;
use retick_testkit::fixtures::changed;
use retick_testkit::results::finished;

/// Whether each player of a match between two pairs gains, if they are rated at all.
fn gains(result: MatchResult) -> Vec<Option<bool>> {
    let after = finished(&[0, 0, 1, 1], result).rate(&[Rating::default(); 4]);
    after.into_iter().map(|rating| Some(rating?.mean > Rating::default().mean)).collect()
}

#[test]
fn a_quitter_loses_though_their_team_wins_and_someone_excused_is_not_rated() {
    let won = changed(MatchResult::default(), |result| result.ranks = vec![0, 1]);
    assert_eq!(gains(won.clone()), [true, true, false, false].map(Some));
    let forfeited = changed(won.clone(), |result| result.forfeits = vec![Seat(1)]);
    assert_eq!(gains(forfeited), [true, false, false, false].map(Some));
    let excused = changed(won.clone(), |result| result.excused = vec![Seat(2)]);
    assert_eq!(gains(excused), [Some(true), Some(true), None, Some(false)]);
    assert_eq!(gains(changed(won, |result| result.unrated = Some("why".into()))), [None; 4]);
}
