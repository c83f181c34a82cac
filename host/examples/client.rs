//! Queues on a server, and tells what happens in the match. It takes whatever choice it is offered.
//!
//! Run it with `cargo run --example client -- http://127.0.0.1:7450 bluff`. It needs the feature
//! `client`.

use std::error::Error;
use std::time::{Duration, Instant};

use retick::client::{Client, JoinOptions, Picture, Stage};
use retick::net::Motion;
use retick::{Choice, Engine, EngineOptions, Limits};

const THINKING_TIME: Duration = Duration::from_millis(300);

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let url = arguments.next().ok_or("give a server's page, and a variant if you like")?;
    let mut options = JoinOptions::default();
    options.name = "Example".into();
    options.order.variants = arguments.collect();

    // The server decides which scripts fault, so our limits must not add faults of their own.
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let mut client = Client::join(&engine, &url, options)?;

    let mut updated_at = Instant::now();
    let mut chosen_at = Instant::now();
    while !matches!(client.stage(), Stage::Ended(_)) {
        // A game would wait for its screen here.
        std::thread::sleep(Duration::from_millis(16));
        let now = Instant::now();
        client.update(now - std::mem::replace(&mut updated_at, now))?;
        let Some(picture) = client.picture() else { continue };
        tell(picture);

        if let Some(result) = picture.result() {
            println!("the teams' ranks are {:?}", result.ranks);
            break;
        }
        if let Some(choice) = offered(picture).filter(|_| now - chosen_at > THINKING_TIME) {
            client.handle_motion(Motion::Choose(choice));
            chosen_at = now;
        }
    }
    Ok(())
}

fn tell(picture: &Picture) {
    if picture.is_first() {
        println!("playing {:?} in seat {:?}", picture.title(), picture.seat());
    }
    for entity in picture.gone() {
        println!("{entity} has gone");
    }
    for &entity in picture.appeared() {
        println!("{entity} has appeared at {:?}", picture.position(entity));
    }
    for event in picture.events() {
        println!("{:?} in frame {}", event.schema.name, picture.frame());
    }
}

/// A button that is in use, or else something that can be picked.
fn offered(picture: &Picture) -> Option<Choice> {
    let rows = |name| picture.column(name).into_iter().flat_map(|column| column.rows());
    let button = rows("view.button").find(|(_, button)| button.uint("disabled") == Some(0));
    let (entity, row) = button.or_else(|| rows("view.pick").next())?;
    Some(Choice::new(entity, row.uint("index")?))
}
