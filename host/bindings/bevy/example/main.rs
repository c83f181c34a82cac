//! Draws a Retick match with Bevy. WASD moves.
//!
//! ```sh
//! cargo run -p bevy_retick_example --example play                  # `coins`; edit it as it runs
//! cargo run -p bevy_retick_example --example play -- NAME FOLDER   # a game for two, from a folder
//! cargo run -p bevy_retick_example --example play -- NAME URL      # a game on a server
//! ```

mod draw;

use bevy::prelude::*;
use bevy_retick::retick::client::JoinOptions;
use bevy_retick::retick::{Engine, EngineOptions, Library, Match, MatchOptions, Seat};
use bevy_retick::{
    MapPlane, ModReloaded, ModWatcher, PlayerInput, RetickPlugin, RetickSystems, Session,
};

const COINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/coins");

fn main() -> AppExit {
    match play() {
        Ok(exit) => exit,
        Err(error) => {
            eprintln!("error: {error}");
            AppExit::error()
        }
    }
}

fn play() -> Result<AppExit> {
    let mut arguments = std::env::args().skip(1);
    let variant = arguments.next().unwrap_or("coins".into());
    let place = arguments.next().unwrap_or(COINS.into());
    let engine = Engine::new(EngineOptions::default())?;

    let mut app = App::new();
    if place.contains("://") {
        let mut options = JoinOptions::default();
        options.order.variants = vec![variant];
        app.insert_resource(Session::join(&engine, &place, options)?);
    } else {
        let library = Library::load(&engine, &[&place])?;
        let mut launch = library.variant(&variant)?.launch_for(2, 7)?;
        launch.players[1].computer = true;
        let game = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;
        app.insert_resource(Session::local(game, Some(Seat(0))));
        app.insert_resource(ModWatcher::new(&engine, &place)?);
    }
    app.add_plugins((DefaultPlugins, RetickPlugin, draw::plugin));
    app.add_systems(PreUpdate, aim.in_set(RetickSystems::Input));
    app.add_systems(Update, announce_reloads);
    Ok(app.run())
}

/// The plug-in reads the keys itself. Where the mouse is on the map depends on our camera.
fn aim(
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform)>,
    plane: Res<MapPlane>,
    mut input: ResMut<PlayerInput>,
) {
    let (camera, transform) = *camera;
    if let Some(cursor) = window.cursor_position()
        && let Ok(point) = camera.viewport_to_world_2d(transform, cursor)
    {
        input.aim = Some(plane.to_map(point.extend(0.0)));
    }
}

/// A save with a mistake needs no system, as the plug-in logs it.
fn announce_reloads(mut reloads: MessageReader<ModReloaded>) {
    for change in reloads.read().flat_map(|reload| &reload.plan) {
        info!("{:?}: {}", change.fate, change.text);
    }
}
