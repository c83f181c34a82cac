//! Joins a match on a server, plays it on seeded inputs for ten seconds, and prints where its own
//! entities are.
//!
//! Run `retick serve`, press Play and then Native for an address, and pass that in quotes:
//! `cargo run --example quic_peer -- 'retick://…'`. It needs only the `client` feature.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use retick::net::quic::{Client, ClientOptions, JoinAddress};
use retick::net::{Controls, PeerNews};
use retick::{Engine, EngineOptions, Limits, SeededInputs};

fn main() -> ExitCode {
    play()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
}

fn play() -> Result<(), Box<dyn Error>> {
    let address: JoinAddress = std::env::args().nth(1).ok_or("give a join address")?.parse()?;
    let engine = Engine::new(EngineOptions::default().with_limits(Limits::LOOSE))?;
    let mut client = Client::connect(&engine, &address, (), ClientOptions::default())?;

    let began = Instant::now();
    let mut seconds = 0;
    while seconds < 10 {
        // A game would wait for its screen instead.
        client.wait(Duration::from_millis(16));
        for news in client.update()? {
            match news {
                PeerNews::Closed(reason) => return Err(reason.into()),
                PeerNews::Desync { frame } => println!("out of step at frame {frame}"),
                // A game would play each `PeerNews::Cosmetic` here.
                _ => {}
            }
        }
        let (Some(game), Some(seat)) = (client.peer().game(), client.peer().seat()) else {
            continue;
        };

        if began.elapsed().as_secs() > seconds {
            seconds = began.elapsed().as_secs();
            let owners = game.column("owner").into_iter().flat_map(|column| column.rows());
            let own = owners.filter(|(_, owner)| owner.uint("seat") == Some(seat.0.into()));
            let places =
                own.filter_map(|(entity, _)| game.column("position")?.get(entity)?.point("at"));
            println!(
                "{:?} at frame {}: {:?}",
                client.phase(),
                game.frame(),
                places.take(3).collect::<Vec<_>>()
            );
        }

        let input = SeededInputs::new(game, 1).input(seat, game.frame());
        // Controls are refused during an outage, which does no harm.
        let _ = client.handle_controls(&Controls::new(input.held, input.presses));
    }
    Ok(())
}
