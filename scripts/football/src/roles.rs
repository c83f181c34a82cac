//! Who keeps goal: the option that players pick, and the teams that the queue makes of it.

use retick_sdk::prelude::*;
use retick_sdk::{Entrant, PlayerOption};

const ROLE: &str = "role";

pub fn option() -> PlayerOption {
    PlayerOption::new(ROLE, "Role", &["any", "keeper", "field"], &["any"])
}

/// Of the divisions that give each side one keeper, the nearest to the queue's own, which has the
/// most even ratings. Six players can be divided in only 64 ways, so it tries them all.
pub fn divide(teams: &[u32], entrants: &[Entrant]) -> Result<Vec<u32>, String> {
    let division = |bits: u32| (0..entrants.len()).map(|index| bits >> index & 1).collect();
    let moves = |sides: &Vec<u32>| {
        sides.iter().zip(entrants).filter(|(side, entrant)| **side != entrant.team).count()
    };
    (0..1 << entrants.len())
        .map(division)
        .filter(|sides: &Vec<u32>| is_playable(teams, entrants, sides))
        .min_by_key(moves)
        .ok_or_else(|| what_is_lacking(entrants).into())
}

/// The seat that keeps goal for a team. Someone who plays alone is no keeper.
pub fn keeper_of(world: World, team: u32) -> Option<Seat> {
    let mut side = world.players();
    side.retain(|(_, player)| player.team == team);
    let reluctance = |seat, is_computer| match world.profile(seat).option(ROLE) {
        _ if is_computer => 1,
        "keeper" => 0,
        "any" => 2,
        _ => 3,
    };
    let (keeper, _) =
        side.iter().min_by_key(|(seat, player)| reluctance(*seat, player.computer))?;
    (side.len() > 1).then_some(*keeper)
}

fn is_playable(teams: &[u32], entrants: &[Entrant], sides: &[u32]) -> bool {
    let placed = || entrants.iter().zip(sides);
    let splits_party = placed().any(|(one, side)| {
        let party = one.profile.party;
        party.is_some() && placed().any(|(other, its)| other.profile.party == party && its != side)
    });
    let is_sound = |(team, seats): (u32, &u32)| {
        let side = placed().filter(|(_, side)| **side == team);
        let roles: Vec<_> = side.map(|(entrant, _)| entrant.profile.option(ROLE)).collect();
        let keepers = roles.iter().filter(|role| **role == "keeper").count();
        let has_computer = roles.len() < *seats as usize;
        let has_keeper = keepers == 1 || keepers == 0 && (has_computer || roles.contains(&"any"));
        roles.len() <= *seats as usize && (has_keeper || *seats == 1)
    };
    // Two friends may play a duel against each other.
    (!splits_party || teams == [1, 1]) && (0..).zip(teams).all(is_sound)
}

fn what_is_lacking(entrants: &[Entrant]) -> &'static str {
    let count = |role| entrants.iter().filter(|it| it.profile.option(ROLE) == role).count();
    if count("keeper") > 2 {
        "more field players, as only two can keep goal"
    } else if count("keeper") + count("any") < 2 {
        "a keeper for each side"
    } else {
        "a way to give each side one keeper without splitting a party"
    }
}
