//! The session protocol in both directions. An input is a list of [`Step`]s, which play an honest
//! session into some state, and forge or damage its packets on the way.

mod session;

use retick_core::log::{Action, Input, Point, SaveNumber};
use retick_session::{AuthorityEvent, Motion};
use serde::{Deserialize, Serialize};
use session::Session;

use crate::input;

/// Keeps one input from taking long.
const MAX_STEPS: usize = 48;

/// Something that happens to a session. Peers are numbered, with the spectator last.
#[derive(Clone, Serialize, Deserialize)]
enum Step {
    /// Runs every machine for so many ticks.
    Run(u8),
    /// Lets so many tenths of a second pass in which no machine runs.
    Sleep(u8),
    Message {
        route: Route,
        bytes: Vec<u8>,
    },
    Datagram {
        route: Route,
        bytes: Vec<u8>,
    },
    /// Adds a record, such as an input or a frame's log, to the stream that datagrams carry.
    Record {
        route: Route,
        bytes: Vec<u8>,
    },
    /// Lets so many packets pass, and flips bits in the next from an offset on.
    Damage {
        route: Route,
        damage: Damage,
    },
    /// Loses every datagram, or no longer does.
    ToggleOutage(Route),
    Controls {
        peer: u8,
        input: Input,
    },
    Motion {
        peer: u8,
        motion: Motion,
    },
    /// Gives a peer's checksums this error, until it loads another state.
    Desync {
        peer: u8,
        error: u8,
    },
    Reconnect {
        peer: u8,
    },
    Quit {
        peer: u8,
    },
    Finish,
}

/// One direction of one peer's connection.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Route {
    ToAuthority(u8),
    ToPeer(u8),
}

#[derive(Clone, Serialize, Deserialize)]
struct Damage {
    after_packets: u8,
    offset: u8,
    mask: Vec<u8>,
}

pub fn run(input: &[u8]) {
    play(input);
}

/// The first byte chooses the session's settings.
fn play(input: &[u8]) -> Vec<AuthorityEvent> {
    let Some((&settings, steps)) = input.split_first() else { return Vec::new() };
    let mut session = Session::new(settings);
    for step in input::decode_each(steps).into_iter().take(MAX_STEPS) {
        session.take(step);
    }
    // What the last step has forged takes effect only as the machines run.
    session.take(Step::Run(3));
    session.events
}

pub fn seeds() -> Vec<Vec<u8>> {
    let action = Action { control: 1, at: Point { x: 300, y: -5 }, origin: Some(Point::default()) };
    let input = Input { held: vec![action], presses: vec![action], behind: 0 };
    let press = Step::Controls { peer: 0, input };
    let master = |motion| Step::Motion { peer: 0, motion };
    let wait = Step::Run(15);
    let desync = [Step::Desync { peer: 1, error: 1 }, wait.clone()];
    let carry_on = [master(Motion::Continue), wait.clone()];
    let second_desync = |error| [Step::Desync { peer: 2, error }, wait.clone()];
    let mut stories = vec![
        // Two peers agree with each other, split off together, and then differ in their own game.
        [&desync[..1], &second_desync(1), &carry_on, &second_desync(2)].concat(),
        vec![press.clone(), wait.clone(), master(Motion::Say("hello".into())), Step::Finish],
        vec![Step::Reconnect { peer: 1 }, wait.clone(), Step::Quit { peer: 0 }],
        vec![Step::ToggleOutage(Route::ToPeer(1)), press, wait.clone(), Step::Sleep(10)],
        [&desync[..], &carry_on].concat(),
        [
            &[master(Motion::Save), wait.clone()],
            &desync[..],
            &[master(Motion::Load(SaveNumber(1))), Step::Run(3)],
            &[Step::Sleep(60), Step::Run(3), wait],
        ]
        .concat(),
    ];
    for route in [Route::ToAuthority(0), Route::ToPeer(0)] {
        let damage = Damage { after_packets: 1, offset: 6, mask: vec![1] };
        stories.push(vec![Step::Damage { route, damage }]);
        stories.push(vec![Step::Record { route, bytes: vec![0; 6] }]);
        stories.push(vec![Step::Datagram { route, bytes: session::datagram(route, 99, 0, &[]) }]);
        // A message begins with the number of its kind.
        for kind in 0..6 {
            stories.push(vec![Step::Message { route, bytes: vec![kind, 0, 0] }]);
        }
    }

    let mut seeds = Vec::new();
    for settings in 0..4 {
        for story in &stories {
            let steps = [&[Step::Run(12)], &story[..]].concat();
            seeds.push(input::with_mode(settings, &input::encode_each(&steps)));
        }
    }
    // The fuzzer would hardly find its own way into these states.
    let events: Vec<_> = seeds.iter().flat_map(|seed| play(seed)).collect();
    assert!(events.iter().any(|event| matches!(event, AuthorityEvent::Loaded(_))));
    assert!(events.iter().any(|event| matches!(event, AuthorityEvent::Split { .. })));
    seeds
}
