//! An app with no window, and a server for it to join.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bevy_app::{App, Last};
use bevy_ecs::prelude::*;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput};
use bevy_input::mouse::{MouseButton, MouseButtonInput};
use bevy_input::{ButtonState, InputPlugin};
use bevy_math::{Vec2, Vec3};
use bevy_retick::retick::client::JoinOptions;
use bevy_retick::retick::{Engine, EngineOptions, Library, Match, MatchOptions, Seat};
use bevy_retick::{
    ChatLine, MatchLoaded, MirrorApp, ModReloaded, RetickError, RetickPlugin, ScriptEntity,
    Session, script_row,
};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;
use tempfile::TempDir;

pub const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plugin/probe");

/// An unoptimised compiler is slow, so its work is kept between runs.
pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    Engine::with_cache(EngineOptions::default(), Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap()
});

script_row! {
    /// Its fields are in another order than the script's.
    #[derive(Component, Clone, Debug, PartialEq)]
    pub struct Pawn as "probe.pawn" {
        pub r#type: [u32; 3],
        pub aim: Vec2,
        pub marker: ScriptEntity,
        pub shielded: bool,
        pub top_speed: f32,
        pub debt: i32,
        pub name: String,
    }

    #[derive(Component)]
    pub struct Marker as "probe.marker" {}

    #[derive(Message, Clone, Debug, PartialEq)]
    pub struct Operated as "probe.operated" { pub control: String, pub at: Vec2, pub origin: Vec2 }
}

/// Every message of one type so far.
#[derive(Resource)]
struct Kept<T: Message>(Vec<T>);

fn keep<T: Message>(mut messages: ResMut<Messages<T>>, mut kept: ResMut<Kept<T>>) {
    kept.0.extend(messages.drain());
}

pub struct Game {
    pub app: App,
}

impl Game {
    fn new(session: Session) -> Self {
        let mut app = App::new();
        app.add_plugins((TimePlugin, InputPlugin, RetickPlugin)).insert_resource(session);
        app.mirror_component::<Pawn>().mirror_component::<Marker>().mirror_event::<Operated>();
        let mut game = Self { app };
        game.keep::<ChatLine>();
        game.keep::<MatchLoaded>();
        game.keep::<ModReloaded>();
        game.keep::<Operated>();
        game.keep::<RetickError>();
        game
    }

    /// A local match, of which each update runs one frame.
    pub fn local(game: Match) -> Self {
        let frame = TimeUpdateStrategy::ManualDuration(game.launch().frame_length());
        let mut game = Self::new(Session::local(game, Some(Seat(0))));
        game.app.insert_resource(frame);
        game
    }

    /// A local match of `probe`, whose pawn is there.
    pub fn probe() -> Self {
        let mut game = Self::local(start(PROBE, "probe", 2));
        game.settle();
        game
    }

    /// A match on a server, in real time.
    pub fn join(server: &Server, variant: &str, views_only: bool) -> Self {
        let mut options = JoinOptions::default();
        options.name = "Ada".into();
        options.order.variants = vec![variant.into()];
        options.views_only = views_only;
        Self::new(Session::join(&ENGINE, &server.url, options).unwrap())
    }

    pub fn keep<T: Message>(&mut self) {
        self.app.insert_resource(Kept::<T>(Vec::new())).add_systems(Last, keep::<T>);
    }

    pub fn messages<T: Message>(&self) -> &[T] {
        &self.app.world().resource::<Kept<T>>().0
    }

    pub fn resource<T: Resource<Mutability = bevy_ecs::component::Mutable>>(&mut self) -> &mut T {
        self.app.world_mut().resource_mut::<T>().into_inner()
    }

    pub fn session(&mut self) -> &mut Session {
        self.resource()
    }

    pub fn run(&mut self, updates: u32) {
        for _ in 0..updates {
            self.app.update();
        }
    }

    /// Runs a local match until input has reached it, and its effect has been blended in.
    pub fn settle(&mut self) {
        self.run(5);
    }

    #[track_caller]
    pub fn run_until(&mut self, what: &str, mut is_true: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !is_true(self) {
            let errors = self.messages::<RetickError>();
            assert!(began.elapsed().as_secs() < 120, "waited in vain for {what}: {errors:?}");
            self.app.update();
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// The entities that have a `T`.
    pub fn entities<T: Component>(&mut self) -> Vec<Entity> {
        let world = self.app.world_mut();
        world.query_filtered::<Entity, With<T>>().iter(world).collect()
    }

    #[track_caller]
    pub fn only<T: Component>(&mut self) -> Entity {
        let entities = self.entities::<T>();
        assert_eq!(entities.len(), 1);
        entities[0]
    }

    #[track_caller]
    pub fn get<T: Component>(&self, entity: Entity) -> &T {
        self.app.world().get(entity).unwrap()
    }

    #[track_caller]
    pub fn pawn(&mut self) -> &Pawn {
        let entity = self.only::<Pawn>();
        self.get(entity)
    }

    #[track_caller]
    pub fn pawn_translation(&mut self) -> Vec3 {
        let entity = self.only::<Pawn>();
        self.get::<Transform>(entity).translation
    }

    /// Writes the message that a window would.
    pub fn key(&mut self, key_code: KeyCode, state: ButtonState) {
        self.app.world_mut().write_message(KeyboardInput {
            key_code,
            logical_key: Key::Dead(None),
            state,
            text: None,
            repeat: false,
            window: Entity::PLACEHOLDER,
        });
    }

    /// Presses a key and releases it, both before the next update.
    pub fn tap(&mut self, key: KeyCode) {
        self.key(key, ButtonState::Pressed);
        self.key(key, ButtonState::Released);
    }

    pub fn mouse(&mut self, button: MouseButton, state: ButtonState) {
        let window = Entity::PLACEHOLDER;
        self.app.world_mut().write_message(MouseButtonInput { button, state, window });
    }
}

/// A match with a person in seat 0, and the computer in the others.
pub fn start(folder: impl AsRef<Path>, variant: &str, seats: usize) -> Match {
    let library = Library::load(&ENGINE, &[folder]).unwrap();
    let mut launch = library.variant(variant).unwrap().launch_for(seats, 7).unwrap();
    for player in &mut launch.players[1..] {
        player.computer = true;
    }
    Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap()
}

/// A `retick serve` on loopback, which offers `probe` too.
pub struct Server {
    url: String,
    process: Child,
    _data: TempDir,
}

impl Server {
    pub fn start() -> Self {
        let binary = std::env::var_os("RETICK").expect("RETICK must name a `retick` binary");
        let data = TempDir::new().unwrap();
        let mut command = Command::new(binary);
        command.args(["serve", "--listen", "127.0.0.1:0", "--log", "warn", "--scripts", PROBE]);
        command.arg("--data").arg(data.path());
        // The caller's own config or cluster must not be used.
        command.env_remove("RETICK_CONFIG").env_remove("RETICK_STORE");
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { url: url.trim().into(), process, _data: data }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
