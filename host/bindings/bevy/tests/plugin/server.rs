//! Matches on a real `retick serve`.

use bevy_input::ButtonState::Pressed;
use bevy_input::keyboard::KeyCode;
use bevy_retick::retick::client::Stage;
use bevy_retick::{ChatLine, RetickError};
use bevy_time::{Time, Virtual};

use crate::harness::{Game, Marker, Operated, Pawn, Server};

fn plays(views_only: bool) {
    let server = Server::start();
    let mut game = Game::join(&server, "probe", views_only);
    // This must not stop a server's match.
    game.resource::<Time<Virtual>>().pause();
    game.run_until("the pawn", |game| !game.entities::<Pawn>().is_empty());
    assert_eq!(game.session().client().game().is_none(), views_only);
    assert_eq!(game.pawn().name, "Zoë");

    game.key(KeyCode::KeyD, Pressed);
    game.run_until("the pawn to walk", |game| game.pawn_translation().x > 11.0);
    game.tap(KeyCode::KeyF);
    game.run_until("the marker", |game| !game.entities::<Marker>().is_empty());
    game.session().say("<b>hello</b>");
    game.run_until("the chat", |game| {
        let is_ours = |line: &ChatLine| line.name.as_deref() == Some("Ada");
        game.messages().iter().any(|line| is_ours(line) && line.text == "<b>hello</b>")
    });

    // By then the press's frame has been confirmed, and its event must not have come again.
    let later = game.pawn_translation().x + 5.0;
    game.run_until("a second to pass", |game| game.pawn_translation().x > later);
    assert_eq!(game.messages::<Operated>().len(), 1);
    assert!(game.messages::<RetickError>().is_empty());

    game.session().client().leave();
    game.run_until("the end", |game| matches!(game.session().client().stage(), Stage::Ended(_)));
}

#[test]
fn a_peer_plays() {
    plays(false);
}

#[test]
fn a_player_on_views_plays() {
    plays(true);
}

#[test]
fn a_refusal_is_reported_once() {
    let server = Server::start();
    let mut game = Game::join(&server, "no-such-game", false);
    game.run_until("the error", |game| !game.messages::<RetickError>().is_empty());
    game.run(10);
    let [error] = game.messages::<RetickError>() else { panic!("it was reported again") };
    assert!(error.to_string().contains("no-such-game"), "{error}");
}
