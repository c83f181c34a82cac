//! Made-up results.

use std::time::Duration;

use retick_lobby::record::{Entrant, FinishedMatch, MatchRecord};
use retick_queue::Game;
use retick_session::MatchResult;

/// A rated match whose seats are on these teams.
pub fn finished(teams: &[u32], result: MatchResult) -> FinishedMatch {
    let entrant = |(seat, team): (u8, &u32)| Entrant {
        seat,
        team: *team,
        name: format!("P{seat}"),
        player: None,
        key_hash: None,
    };
    let game = Game::duel("duel", "arena", "yard");
    let record = MatchRecord {
        name: "1-abcdef01".into(),
        game,
        seed: 7,
        boxes: None,
        began: 1000,
        private: false,
        unrated: None,
        entrants: (0..).zip(teams).map(entrant).collect(),
        time_to_arrive: Duration::from_secs(20),
    };
    let (launch, title, players, length) = Default::default();
    FinishedMatch {
        record,
        result,
        length,
        ended: 2000,
        launch,
        title,
        players,
        fence: 0,
        is_doubtful: false,
        updates: Vec::new(),
    }
}
