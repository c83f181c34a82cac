//! Desyncs, decisions, saves and outages that follow from a seed.

use retick::NetMode;
use retick::net::Closed;
use retick_net::simulated::Direction;

use super::*;
use crate::seeded::for_each_seed;
use crate::{Random, outage};

#[test]
fn whatever_masters_decide_each_game_ends_in_step() {
    for_each_seed("whatever_masters_decide", 0..8, |seed| {
        let random = &mut Random(seed);
        let mut launch = skirmish(2 + random.below(3) as usize);
        launch.net_mode = random.pick(&[NetMode::Lockstep, NetMode::Rollback]);
        launch.recovery = random.pick(&[Recovery::Ask, Recovery::Ask, Recovery::Resync]);
        launch.frame_ms = 100;
        let conditions =
            network(random.pick(&[0, 150, 400]), random.pick(&[0, 60]), random.pick(&[0, 10, 30]));
        let options = changed(AuthorityOptions::default(), |it| it.autosave = Some(ms(1500)));
        let mut party = Party::empty(&launch, conditions, options);
        let seats = launch.players.len();
        for seat in 0..seats as u8 {
            let mut peer =
                party.peer(Hello::player(&token(seat))).with_cache(LIBRARY.content().clone());
            for _ in 0..random.below(3) {
                peer.corrupt(Corruption {
                    frame: Frame(10 + 15 * random.below(4) as u32),
                    damage: Damage::Position,
                });
            }
            let trouble =
                outage(random.below(15_000), random.pick(&[0, 0, 2500, 7000]), Direction::Both);
            party.trial.add(peer, vec![trouble]);
        }
        let end = Frame(130);
        party.trial.authority.hold_at(Some(end));
        let mut calm = 0;
        while calm < 10 {
            assert!(party.trial.now() < ms(300_000), "the match is stuck");
            party.play(ms(500));
            for index in 0..seats {
                let situation = party.situation(index);
                if situation.master == Some(Seat(index as u8))
                    && situation.halt.is_some()
                    && situation.choices.carry_on
                {
                    // A load needs a frame to run in.
                    let loads =
                        random.below(2) == 0 && party.machine(index).confirmed_frame() < Some(end);
                    let save = situation.saves.last().filter(|_| loads);
                    let motion = save.map_or(Motion::Continue, |save| Motion::Load(save.number));
                    party.trial.machines[index].peer.handle_motion(motion).unwrap();
                }
                assert!(
                    !matches!(party.phase(index), Phase::Closed(reason) if reason != Closed::Lost),
                    "{:?}",
                    party.phase(index)
                );
            }
            let is_there = |index| {
                party.machine(index).confirmed_frame() == Some(end)
                    && party.phase(index) == Phase::Waiting
            };
            let is_calm =
                (0..seats).all(|index| is_there(index) && party.situation(index).halt.is_none());
            calm = if is_calm { calm + 1 } else { 0 };
        }
        for index in 0..seats {
            let situation = party.situation(index);
            let master = situation
                .master
                .filter(|_| situation.relayed)
                .map(|master| party.machine(master.index()));
            let truth = master
                .map_or(Some(party.trial.authority.checksum()), PeerDriver::confirmed_checksum);
            assert_eq!(party.machine(index).confirmed_checksum(), truth, "machine {index}");
        }
    });
}
