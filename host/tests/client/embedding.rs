//! What a game brings itself: its files and its transport.

use std::collections::VecDeque;
use std::time::Duration;

use retick::client::PeerViewer;
use retick::net::{AuthorityDriver, AuthorityOptions, Connection, Hello, PeerDriver, Transmit};
use retick::{Library, Seat};
use retick_testkit::fixtures::{ENGINE, assert_contains};

use crate::support::*;

#[test]
fn bytes_meet_the_same_limits_and_give_the_same_errors_as_files() {
    let huge = Library::from_bytes(&ENGINE, [("assets/huge.png", vec![0; 9 << 20])]);
    assert_contains(&huge.err().unwrap().to_string(), "assets/huge.png: the file is larger than");

    let broken = library(&RUNNERS.replace("local flags = {}", "local flags = }"));
    assert_contains(&broken.variant("runners").err().unwrap().to_string(), "runners.lua");
}

#[test]
fn over_a_slow_line_the_own_runner_answers_at_once_and_each_event_comes_once() {
    const ONE_WAY: Duration = Duration::from_millis(60);
    const LINE: Connection = Connection(0);
    let library = library(RUNNERS);
    let launch = library.variant("runners").unwrap().launch_for(2, 1).unwrap();
    let mut now = Duration::ZERO;
    let options = AuthorityOptions::default();
    let mut server =
        AuthorityDriver::new(&ENGINE, &launch, library.content(), (), options, now).unwrap();
    server.reserve(Seat(0), "Ann", "token").unwrap();
    server.admit_local(Seat(1), "Bob").unwrap();
    server.connect(now, LINE);
    let mut peer = PeerDriver::new(&ENGINE, Hello::player("token"), (), now);
    let mut viewer = PeerViewer::default();
    let mut mirror = Mirror::default();
    let (mut up, mut down) = (VecDeque::new(), VecDeque::new());

    for ms in (8..6000).step_by(8) {
        now = Duration::from_millis(ms);
        while let Some((_, transmit)) = up.pop_front_if(|(due, _)| *due <= now) {
            match transmit {
                Transmit::Datagram(bytes) => server.handle_datagram(now, LINE, &bytes),
                Transmit::Message(bytes) => server.handle_message(now, LINE, &bytes),
                Transmit::Close => panic!("the peer has left"),
            }
        }
        while let Some((_, (_, transmit))) = down.pop_front_if(|(due, _)| *due <= now) {
            match transmit {
                Transmit::Datagram(bytes) => peer.handle_datagram(now, &bytes),
                Transmit::Message(bytes) => peer.handle_message(now, &bytes),
                Transmit::Close => panic!("the server has left"),
            }
        }
        if let Some(picture) = viewer.picture().filter(|_| (3000..5400).contains(&ms)) {
            // The other seat starts and stops all the time, so the peer often rolls back.
            let other = if ms % 80 < 40 { run(picture) } else { Default::default() };
            server.handle_controls(Seat(1), &other).unwrap();
            match ms % 800 {
                0 => {
                    let mut controls = jump(picture);
                    viewer.aim(&mut controls);
                    assert!(controls.seen.unwrap() <= peer.confirmed_frame().unwrap());
                    peer.handle_controls(&controls).unwrap();
                }
                // This is before the server has even heard of the jump.
                56 => assert_eq!(mirror.jumps.len() as u64, ms / 800 - 3),
                _ => {}
            }
        }
        while server.step(now).unwrap().is_some() {}
        let news = peer.update(now).unwrap();
        viewer.update(&peer, &news, now).unwrap();
        mirror.follow(viewer.picture());
        up.extend(std::iter::from_fn(|| peer.poll_transmit()).map(|sent| (now + ONE_WAY, sent)));
        down.extend(std::iter::from_fn(|| server.poll_transmit()).map(|it| (now + ONE_WAY, it)));
    }
    assert!(peer.statistics().rollbacks > 20);
    assert_eq!(mirror.jumps, [1, 2, 3]);
}
