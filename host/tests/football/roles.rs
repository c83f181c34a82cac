//! The teams that football's hook makes.

use retick::Profile;
use retick_library::Entrant;

use crate::LIBRARY;

/// Each word is a role, the team that the queue suggests, and perhaps a party: `keeper/0/7`.
fn divide(teams: &[u32], group: &str) -> Result<Vec<u32>, String> {
    let entrant = |word: &str| {
        let parts: Vec<_> = word.split('/').collect();
        let mut profile = Profile::default();
        profile.options.insert("role".into(), vec![parts[0].into()]);
        profile.party = parts.get(2).map(|party| party.parse().unwrap());
        Entrant { profile, team: parts[1].parse().unwrap() }
    };
    let entrants: Vec<_> = group.split(' ').map(entrant).collect();
    let divider = LIBRARY.variant("football").unwrap().divider().unwrap();
    divider.divide(teams, &entrants).unwrap().teams
}

#[test]
fn the_queues_teams_stand_if_each_has_a_keeper() {
    assert_eq!(divide(&[2, 2], "any/1 field/0 keeper/0 field/1").unwrap(), [1, 0, 0, 1]);
    assert_eq!(divide(&[2, 2], "field/0 field/1").unwrap(), [0, 1]);
    assert_eq!(divide(&[1, 1], "field/0/7 field/1/7").unwrap(), [0, 1]);
}

#[test]
fn keepers_are_parted_and_parties_are_not() {
    let group = "keeper/0/7 keeper/0 field/0/7 field/1/8 field/1/8 field/1";
    assert_eq!(divide(&[3, 3], group).unwrap(), [0, 1, 0, 1, 1, 0]);
    let sides = divide(&[2, 2], "field/0 field/0").unwrap();
    assert_ne!(sides[0], sides[1], "only the computer is left to keep goal");
}

#[test]
fn a_group_that_cannot_play_is_told_what_it_lacks() {
    for (group, expected) in [
        ("field/0 field/0 field/1 any/1", "a keeper for each side"),
        ("keeper/0 keeper/0 keeper/1", "more field players"),
        ("keeper/0/7 keeper/0/7 any/1 any/1", "without splitting a party"),
    ] {
        assert!(divide(&[2, 2], group).unwrap_err().contains(expected), "{group}");
    }
}
