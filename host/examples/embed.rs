//! The library with no server or network: load scripts, step, read components, roll back, save and
//! load. It needs no features: `cargo run --example embed --no-default-features`.

use retick::{
    Action, Engine, EngineOptions, Frame, FrameLog, Input, Library, Match, MatchOptions, Point,
    Snapshot,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::new(EngineOptions::default())?;
    let library = Library::builtin(&engine);
    let launch = library.variant("arena")?.launch_for(2, 7)?;
    let mut game = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;

    // Seat 0 holds the stick that the scripts call `move`.
    let control =
        game.controls().iter().position(|control| control.name == "move").ok_or("no stick")? as u8;
    let push = |direction| {
        let held = vec![Action { control, at: Point::from_units(direction), origin: None }];
        FrameLog { inputs: vec![Input { held, ..Input::default() }], ..FrameLog::default() }
    };
    let show = |game: &Match, what: &str| {
        let first = game.column("position").and_then(|column| column.rows().next()?.1.point("at"));
        println!("frame {}, {what}: the first entity is at {first:?}", game.frame());
    };

    for _ in 0..120 {
        game.step(&push([1.0, 0.0]))?;
    }
    show(&game, "as predicted");

    // The last ten inputs turn out to have been wrong.
    game.rewind(Frame(110))?;
    for _ in 0..10 {
        game.step(&push([0.0, 1.0]))?;
    }
    show(&game, "corrected");

    // A snapshot carries the whole match, scripts' memory and all, to any other machine.
    let file = game.snapshot(game.frame())?.to_bytes();
    let mut copy = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;
    copy.load_snapshot(&Snapshot::from_bytes(&file)?)?;
    show(&copy, &format!("loaded from {} bytes", file.len()));
    assert_eq!(copy.checksum(Frame(120))?, game.checksum(Frame(120))?);
    Ok(())
}
