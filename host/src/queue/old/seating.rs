//! Which seat a person gets.

use crate::log::Seat;

/// One seat of a match.
#[derive(Clone, Copy, Debug)]
pub struct Chair {
    /// Its team.
    pub team: u32,
    /// Whether a person has it.
    pub taken: bool,
}

/// The first free seat on the team with the fewest people, so that people are spread over the teams.
pub fn next_seat(chairs: &[Chair]) -> Option<Seat> {
    let people = |team: u32| chairs.iter().filter(|chair| chair.taken && chair.team == team).count();
    let free = (0..=u8::MAX).zip(chairs).filter(|(_, chair)| !chair.taken);
    free.min_by_key(|(_, chair)| people(chair.team)).map(|(seat, _)| Seat(seat))
}
