//! A game of secrets, which is played by choices alone.

use bevy_ecs::prelude::*;
use bevy_retick::{MirrorApp, ScriptEntity, script_row};

use crate::harness::{Game, PROBE, Server, start};

script_row! {
    #[derive(Component)]
    struct Button as "view.button" { index: u32, label: String, disabled: bool }

    #[derive(Component)]
    struct Pick as "view.pick" { index: u32 }

    #[derive(Component)]
    struct Panel as "view.panel" { title: String }
}

fn mirror(game: &mut Game) {
    game.app.mirror_component::<Button>().mirror_component::<Pick>().mirror_component::<Panel>();
}

/// Presses the button whose label begins so, if there is one and it is enabled.
fn press(game: &mut Game, label: &str) -> bool {
    for entity in game.entities::<Button>() {
        let button = game.get::<Button>(entity);
        if button.label.starts_with(label) && !button.disabled {
            let index = button.index;
            let id = *game.get::<ScriptEntity>(entity);
            game.session().choose(id, index);
            return true;
        }
    }
    false
}

/// Waits for the player's turn, and claims one card. The script plays for a person whose time is
/// up, but then no button is ever enabled, so this cannot pass without the choices.
fn claim_a_card(game: &mut Game, name: &str) {
    game.run_until("cards to pick", |game| {
        press(game, "Believe it");
        !game.entities::<Pick>().is_empty()
    });
    let card = game.entities::<Pick>()[0];
    let index = game.get::<Pick>(card).index;
    let id = *game.get::<ScriptEntity>(card);
    game.session().choose(id, index);
    game.run_until("the button to claim it", |game| press(game, "Claim one"));
    game.run_until("the claim", |game| {
        let panel = game.only::<Panel>();
        let title = &game.get::<Panel>(panel).title;
        title.starts_with("A claim of one") && title.ends_with(name)
    });
}

#[test]
fn a_local_match_shows_only_the_players_own_hand() {
    let mut game = Game::local(start(PROBE, "bluff", 2));
    mirror(&mut game);
    claim_a_card(&mut game, "Player 1");
    game.run_until("the computer's turn", |game| {
        let panel = game.only::<Panel>();
        game.get::<Panel>(panel).title.ends_with("due from Player 2")
    });
    assert_eq!(game.entities::<Pick>(), []);
    claim_a_card(&mut game, "Player 1");
}

#[test]
fn a_servers_match_is_played_on_views() {
    let server = Server::start();
    let mut game = Game::join(&server, "bluff", false);
    mirror(&mut game);
    claim_a_card(&mut game, "Ada");
    assert!(game.session().client().game().is_none());
}
