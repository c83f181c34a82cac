//! What pages are sent of a match with secrets.

use std::sync::Arc;
use std::time::Duration;

use retick::net::{
    AuthorityDriver, AuthorityOptions, Connection, Hello, Motion, PeerDriver, Transmit,
};
use retick::{Choice, Match, Report, Seat, Swap};
use retick_testkit::fixtures::{ENGINE, assert_contains, idle, lines};
use retick_view::{Mailbox, Results, SceneEncoder, ScenePublisher, Update};

use crate::support::*;

/// One page of a match, with every message that it has been sent.
struct Watcher {
    mailbox: Arc<Mailbox>,
    publisher: ScenePublisher,
    encoder: SceneEncoder,
    sent: Vec<Vec<u8>>,
}

impl Watcher {
    fn new(game: &Match, seat: Option<u8>) -> Self {
        let mailbox = Arc::<Mailbox>::default();
        let publisher =
            ScenePublisher::new(mailbox.clone(), game, Vec::new(), Results::Unrated(""));
        // It asks for all that a page can.
        let mut encoder = SceneEncoder::new(seat.map(Seat));
        encoder.include_own_components();
        mailbox.include_own_components();
        Self { mailbox, publisher, encoder, sent: Vec::new() }
    }

    fn follow(&mut self, game: &Match, report: &Report) {
        self.publisher.collect_report(game.frame(), report);
        self.publisher.set_figures(vec![("Fuel", game.usage().next().unwrap().fuel.to_string())]);
        self.publisher.publish(game);
        let scene = self.mailbox.newest().unwrap();
        let Update { setup, status, view } = self.encoder.update(scene);
        self.sent.extend(setup.map(|setup| serde_json::to_vec(&*setup).unwrap()));
        self.sent.extend(status.map(|status| serde_json::to_vec(&status).unwrap()));
        self.sent.extend(view);
    }
}

/// All that a seat is sent of a match in which seat 1 has this suit. The script faults once, and
/// names that suit.
fn messages(script: &str, suit: &str, seed: u64, seat: Option<u8>) -> Vec<Vec<u8>> {
    let library = library(script, "");
    let mut launch = launch(&library, 3);
    launch.seed = seed;
    launch.profile_mut(Seat(1)).options.insert("suit".into(), vec![suit.into()]);
    let mut game = start(&library, &launch);
    let mut watcher = Watcher::new(&game, seat);
    for index in [0, FAULT, 0, WIN, 0] {
        let report = choose(&mut game, 0, Choice::new(0, index));
        assert_eq!(report.faults.len(), usize::from(index == FAULT));
        watcher.follow(&game, &report);
    }
    watcher.sent
}

#[test]
fn two_matches_that_differ_only_in_a_secret_send_the_other_seats_the_same_bytes() {
    for seat in [Some(0), Some(2), None] {
        assert_eq!(messages(PARLOUR, "hearts", 1, seat), messages(PARLOUR, "diamonds", 2, seat));
    }
    assert_ne!(messages(PARLOUR, "hearts", 1, Some(1)), messages(PARLOUR, "diamonds", 1, Some(1)));
}

#[test]
fn that_comparison_catches_an_entity_or_an_event_that_is_not_hidden() {
    let leaks =
        [("hide(world, hands[seat], seat)", ""), ("teams = { player.team }", "teams = { 0 }")];
    for (sound, planted) in leaks {
        let script = PARLOUR.replace(sound, planted);
        assert_ne!(script, PARLOUR);
        assert_ne!(
            messages(&script, "hearts", 1, Some(0)),
            messages(&script, "diamonds", 1, Some(0))
        );
    }
}

#[test]
fn a_page_chooses_by_its_own_ids_and_only_what_it_may_see() {
    let library = library(PARLOUR, "");
    let mut game = start(&library, &launch(&library, 3));
    let mut watcher = Watcher::new(&game, Some(2));
    let report = idle(&mut game, 1).remove(0);
    watcher.follow(&game, &report);

    // Its view has the other two names, five cards, a panel and then its button.
    let choice = watcher.encoder.interpret(Choice::new(9, 7).with_text("a\nb")).unwrap();
    assert_eq!(lines(&[choose(&mut game, 2, choice)]), ["1: 2 chose 7, true, `a b`"]);
    assert_eq!(watcher.encoder.interpret(Choice::new(11, 0)), None);

    let first_card = game.secrets().next().unwrap().0;
    for entity in [first_card, 9999] {
        assert_eq!(choose(&mut game, 2, Choice::new(entity, 0)).lines, []);
    }
    let long = choose(&mut game, 0, Choice::new(first_card, 0).with_text("é".repeat(99)));
    assert_eq!(long.lines[0].text, format!("0 chose 0, false, `{}`", "é".repeat(32)));
}

#[test]
fn a_swap_cannot_add_secrecy_and_does_not_end_it() {
    let (open, secret) = (library(&without_secrets(), ""), library(PARLOUR, ""));
    let mut content = open.content().clone();
    let (open_launch, secret_launch) = (launch(&open, 2), launch(&secret, 2));
    content.insert(secret.content().get(secret_launch.scripts[0].hash.0).unwrap().clone());
    let error = Swap::new(&ENGINE, &open_launch, &secret_launch, &content).unwrap_err();
    assert_contains(&error.to_string(), "which a match can have only from its start");
    assert!(
        Swap::new(&ENGINE, &secret_launch, &open_launch, &content).unwrap().launch().is_secret()
    );
}

#[test]
fn an_authority_gives_no_peer_anything_and_lets_no_player_save() {
    let library = library(PARLOUR, "");
    let mut launch = launch(&library, 2);
    launch.players[1].computer = true;
    let now = Duration::ZERO;
    let options = AuthorityOptions::default();
    let mut authority =
        AuthorityDriver::new(&ENGINE, &launch, library.content(), (), options, now).unwrap();
    authority.reserve(Seat(0), "Ann", "token").unwrap();
    for hello in [Hello::player("token"), Hello::spectator()] {
        let mut peer = PeerDriver::new(&ENGINE, hello, (), now);
        let Some(Transmit::Message(hello)) = peer.poll_transmit() else { panic!() };
        authority.connect(now, Connection(1));
        authority.handle_message(now, Connection(1), &hello);
        let sent: Vec<_> =
            std::iter::from_fn(|| authority.poll_transmit()).map(|(_, it)| it).collect();
        let [Transmit::Message(refusal), Transmit::Close] = &sent[..] else { panic!("{sent:?}") };
        assert_contains(&String::from_utf8_lossy(refusal), "this match has secrets");
    }

    authority.admit_local(Seat(0), "Ann").unwrap();
    authority.step(now).unwrap();
    authority.handle_motion(now, Seat(0), &Motion::Save).unwrap();
    assert_contains(&authority.poll_message().unwrap().1.to_string(), "cannot be saved or loaded");
}
