//! A match on a real server.

use std::net::UdpSocket;
use std::time::Instant;

use retick::client::{Client, ClientError, JoinOptions, Picture, Stage};
use retick::net::Motion;
use retick::queue::Order;
use retick_testkit::fixtures::{ENGINE, assert_contains, changed};
use retick_testkit::server::{Server, until};

use crate::support::*;

fn server() -> Server {
    server_with("", RUNNERS)
}

fn server_with(config: &str, script: &str) -> Server {
    let files =
        [("mods/runners.lua", script.as_bytes()), ("mods/maps/track.toml", TRACK.as_bytes())];
    Server::start(&format!("queue.room_wait_ms = 0\n{config}"), &files)
}

struct Player {
    client: Client,
    mirror: Mirror,
    updated_at: Instant,
}

impl Player {
    fn join(server: &Server, variant: &str, change: impl FnOnce(&mut JoinOptions)) -> Self {
        let mut options = JoinOptions::default();
        options.name = "Ann".into();
        options.order.variants = vec![variant.into()];
        let client = Client::join(&ENGINE, &server.address, changed(options, change)).unwrap();
        Self { client, mirror: Mirror::default(), updated_at: Instant::now() }
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Client, &Mirror) -> bool) {
        until(what, || {
            let elapsed = std::mem::replace(&mut self.updated_at, Instant::now()).elapsed();
            self.mirror.update(&mut self.client, elapsed);
            holds(&mut self.client, &self.mirror).then_some(())
        });
    }

    fn await_runner(&mut self) {
        self.until("there is a runner", |client, _| client.picture().and_then(runner).is_some());
    }

    fn picture(&self) -> &Picture {
        self.client.picture().unwrap()
    }

    fn jump(&mut self) {
        let jumps = self.mirror.jumps.len();
        self.client.handle_controls(&jump(self.picture()));
        self.until("the jump is shown", |_, mirror| mirror.jumps.len() > jumps);
    }

    fn await_end(&mut self) {
        self.until("it has ended", |client, _| matches!(client.stage(), Stage::Ended(_)));
    }
}

fn failure(mut client: Client) -> String {
    let error = until("it fails", || client.update(Default::default()).err());
    assert_eq!(*client.stage(), Stage::Ended(error.to_string()));
    assert!(client.update(Default::default()).is_ok());
    error.to_string()
}

#[test]
fn a_peer_and_views_give_the_same_pictures() {
    let server = server();
    let play = |views_only: bool| {
        let mut ann = Player::join(&server, "runners", |options| options.views_only = views_only);
        ann.await_runner();
        assert_eq!(*ann.client.stage(), Stage::Playing);
        assert_eq!(ann.client.game().is_none(), views_only);
        ann.jump();
        ann.jump();
        ann.client.handle_motion(Motion::Say("<b>hi</b>".into()));
        ann.until("the chat is back", |_, mirror| mirror.messages.contains(&"<b>hi</b>".into()));
        let picture = ann.picture();
        let runner = runner(picture).unwrap();
        let seen =
            (picture.position(runner).unwrap()[0], ann.mirror.entities[&runner]["tally"].clone());

        ann.client.leave();
        ann.await_end();
        assert_eq!(*ann.client.stage(), Stage::Ended("you have left the match".into()));
        server.await_metric("retick_matches 0");
        (seen, ann.mirror.jumps)
    };
    let expected = ((41.0, vec![2, 0.0001_f32.to_bits()]), vec![1, 2]);
    assert_eq!(play(false), expected);
    assert_eq!(play(true), expected);
}

#[test]
fn a_held_control_on_views_is_let_go_and_a_spectator_sees_it() {
    let server = server();
    let mut ann = Player::join(&server, "runners", |options| options.views_only = true);
    ann.await_runner();
    let entity = runner(ann.picture()).unwrap();
    let place = |client: &Client| client.picture()?.position(entity).map(|at| at[0]);
    ann.client.handle_controls(&run(ann.picture()));
    ann.until("it has run", |client, _| place(client) > Some(3.0));
    ann.client.handle_controls(&Default::default());
    // Inputs keep their order, so the runner has stopped when this is shown.
    ann.jump();
    let stopped = (ann.picture().frame().0, place(&ann.client));
    ann.until("time has passed", |client, _| client.picture().unwrap().frame().0 > stopped.0 + 20);
    assert_eq!(place(&ann.client), stopped.1);

    let mut watcher = Player::join(&server, "runners", |options| options.spectate = true);
    watcher.until("it shows the runner", |client, _| place(client) == stopped.1);
    assert_eq!(watcher.picture().seat(), None);
}

#[test]
fn bluff_is_played_on_views_without_being_asked_to() {
    let server = server();
    let mut ann = Player::join(&server, "bluff", |_| {});
    let has_button = |client: &Client, label: &str| {
        let buttons = client.picture().and_then(|picture| picture.column("view.button"));
        buttons.is_some_and(|all| {
            all.rows().any(|(_, row)| row.text("label").unwrap().starts_with(label))
        })
    };
    let mut chosen_at = 0;
    // The button says this only once the server has taken the choice of a card.
    ann.until("a card is picked", |client, _| {
        let Some(picture) = client.picture() else { return false };
        if let Some(choice) = bluff_choice(picture).filter(|_| picture.frame().0 > chosen_at + 20) {
            chosen_at = picture.frame().0;
            client.handle_motion(choice);
        }
        has_button(client, "Claim")
    });
    assert!(ann.client.game().is_none());
}

#[test]
fn a_match_with_secrets_shows_none_of_its_own_components_or_events() {
    let server = server_with(
        "",
        &RUNNERS.replace("Attach, Only } }, start", "Attach, Only, rt.Secret } }, start"),
    );
    let mut ann = Player::join(&server, "runners", |_| {});
    ann.await_runner();
    let entity = runner(ann.picture()).unwrap();
    ann.client.handle_controls(&jump(ann.picture()));
    ann.until("it has jumped", |client, _| {
        client.picture().unwrap().position(entity).unwrap()[0] > 20.0
    });
    assert!(ann.picture().column("tally").is_none() && ann.mirror.jumps.is_empty());
}

#[test]
fn a_client_whose_udp_gets_no_answer_plays_on_views() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = format!("quic.public_address = '{}'", silent.local_addr().unwrap());
    let server = server_with(&config, RUNNERS);
    let mut ann = Player::join(&server, "runners", |_| {});
    ann.await_runner();
    ann.jump();
    assert!(ann.client.peer().is_none());
}

#[test]
fn a_player_learns_why_they_wait_and_can_leave_the_queue() {
    let server = server();
    let mut ann = Player::join(&server, "runners", |options| {
        options.order = changed(Order::default(), |order| order.never_alone = true);
    });
    ann.until(
        "there is a reason",
        |client, _| matches!(client.stage(), Stage::Queued(reason) if reason != "connecting"),
    );
    ann.client.leave();
    ann.await_end();
    server.await_metric("retick_tickets 0");
}

#[test]
fn what_goes_wrong_is_said_once_with_its_cause() {
    let join = |url: &str| Client::join(&ENGINE, url, JoinOptions::default());
    assert!(matches!(join("not an address"), Err(ClientError::Server(_))));

    let server = server();
    assert_contains(&failure(Player::join(&server, "chess", |_| {}).client), "chess");
    assert_contains(
        &failure(join(&format!("http://{}/#seat=wrong", server.address)).unwrap()),
        "seat",
    );
    let address = server.address.clone();
    drop(server);
    assert_contains(&failure(join(&address).unwrap()), "check that the server is running");
}

#[test]
fn views_come_back_after_the_server_has_crashed() {
    let server = server();
    let mut ann = Player::join(&server, "runners", |options| options.views_only = true);
    ann.await_runner();
    let _server = server.crash_and_restart(&[]);
    ann.until("it starts afresh", |_, mirror| mirror.first_pictures == 2);
    ann.await_runner();
    ann.jump();
}
