//! A match of `arena` whose seats a test operates.

use std::sync::LazyLock;

use retick::{
    Action, Entity, Entry, Event, FrameLog, Input, Library, Match, MatchOptions, Point, Row, Seat,
};
use retick_testkit::fixtures::{ENGINE, Folder};

pub type Spot = [f32; 2];

pub static BUILT_IN: LazyLock<Library> = LazyLock::new(|| Library::builtin(&ENGINE));

/// A match to be played. The default is a duel on an empty map, 8 units apart.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    /// The size of each team.
    pub teams: &'a [u32],
    /// Dealt to the teams in turn.
    pub starts: &'a [Spot],
    /// Lines for the file of a 40 by 20 map.
    pub map: &'a str,
    /// Lines for the variant's file.
    pub variant: &'a str,
    /// Plays on this built-in map instead.
    pub built_in_map: Option<&'a str>,
    /// Test scripts to put beside the variant's file.
    pub fixtures: &'a [&'a str],
    pub seed: u64,
}

impl Default for Plan<'_> {
    fn default() -> Self {
        Self {
            teams: &[1, 1],
            starts: &[[5.0, 10.0], [13.0, 10.0]],
            map: "",
            variant: "",
            built_in_map: None,
            fixtures: &[],
            seed: 1,
        }
    }
}

impl Plan<'_> {
    /// The match before its first frame, with the computer in every seat.
    pub fn launch(self) -> Bout {
        // The engine keeps a compiled script only while something uses it.
        BUILT_IN.variant("arena-hooks").unwrap();
        let spare = [[38.0, 18.0]; 8];
        let starts: Vec<Spot> =
            self.starts.iter().chain(&spare[self.starts.len()..]).copied().collect();
        let map = format!("size = [40, 20]\nstarts = {starts:?}\n{}", self.map);
        let variant = format!(
            "script = 'arena'\nmaps = ['{}']\n{}",
            self.built_in_map.unwrap_or("range"),
            self.variant
        );
        let library =
            Folder::new(self.fixtures, &variant).with("maps/range.toml", map).library(&ENGINE);
        let variant = library.variant("test").unwrap();
        let line_up =
            variant.line_ups().iter().find(|line_up| line_up.teams == self.teams).unwrap();
        let launch = variant.launch(line_up, &variant.maps()[0], self.seed).unwrap();
        let game =
            Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
        let inputs = vec![Input::default(); launch.players.len()];
        Bout { game, next: FrameLog { inputs, entries: Vec::new() }, events: Vec::new() }
    }

    /// The match at the end of its countdown, with people called P0, P1 and so on in its seats.
    pub fn begin(self) -> Bout {
        let mut bout = self.launch();
        for seat in 0..bout.seats() {
            bout.join(seat, &format!("P{seat}"));
        }
        bout.run_until(200, |bout| bout.count("actor") > 0);
        bout
    }
}

pub struct Bout {
    pub game: Match,
    pub next: FrameLog,
    events: Vec<Event>,
}

/// Playing.
impl Bout {
    pub fn join(&mut self, seat: usize, name: &str) {
        self.next.entries.push(Entry::Join { seat: Seat(seat as u8), name: name.into() });
    }

    pub fn hold(&mut self, seat: usize, control: &str, at: Spot) {
        self.release(seat, control);
        let action = self.action(control, at);
        self.next.inputs[seat].held.push(action);
    }

    pub fn release(&mut self, seat: usize, control: &str) {
        let control = self.action(control, [0.0; 2]).control;
        self.next.inputs[seat].held.retain(|held| held.control != control);
    }

    pub fn press(&mut self, seat: usize, control: &str, at: Spot) {
        let action = self.action(control, at);
        self.next.inputs[seat].presses.push(action);
    }

    /// Runs one frame with a weapon's button down.
    pub fn fire(&mut self, seat: usize, weapon: &str, at: Spot) {
        self.hold(seat, "aim", at);
        self.hold(seat, weapon, at);
        self.run(1);
        self.release(seat, weapon);
    }

    /// Fires shots at where another seat's fighter is, and ends in the frame of the last.
    pub fn shoot(&mut self, seat: usize, victim: usize, shots: u32) {
        for _ in 0..shots {
            self.run(14);
            self.fire(seat, "shoot", self.position(victim));
        }
    }

    pub fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            let report = self.game.step(&self.next).unwrap();
            assert!(report.faults.is_empty(), "{:?}", report.faults);
            self.events.extend(report.events);
            self.next = FrameLog {
                inputs: self.next.inputs.iter().map(Input::repeated).collect(),
                entries: Vec::new(),
            };
        }
    }

    /// Runs until `done`, and returns how many frames that took.
    #[track_caller]
    pub fn run_until(&mut self, most_frames: u32, mut done: impl FnMut(&Self) -> bool) -> u32 {
        let finished = |_: &u32| {
            self.run(1);
            done(self)
        };
        (1..=most_frames).find(finished).expect("it did not happen in time")
    }

    fn action(&self, control: &str, at: Spot) -> Action {
        let index = self.game.controls().iter().position(|known| known.name == control).unwrap();
        Action { control: index as u8, at: Point::from_units(at), origin: None }
    }
}

/// Looking.
impl Bout {
    pub fn seats(&self) -> usize {
        self.next.inputs.len()
    }

    /// The entities that have a component.
    pub fn entities(&self, component: &str) -> Vec<Entity> {
        self.game.column(component).unwrap().entities().to_vec()
    }

    pub fn count(&self, component: &str) -> usize {
        self.entities(component).len()
    }

    pub fn fighter(&self, seat: usize) -> Entity {
        self.entities("arena.fighter")[seat]
    }

    /// Whether a seat's fighter has a component.
    pub fn has(&self, seat: usize, component: &str) -> bool {
        self.entities(component).contains(&self.fighter(seat))
    }

    pub fn row(&self, entity: Entity, component: &str) -> Row<'_> {
        self.game.column(component).unwrap().get(entity).unwrap()
    }

    pub fn health(&self, seat: usize) -> u32 {
        self.row(self.fighter(seat), "arena.fighter").uint("health").unwrap()
    }

    pub fn healths(&self) -> Vec<u32> {
        (0..self.seats()).map(|seat| self.health(seat)).collect()
    }

    pub fn position(&self, seat: usize) -> Spot {
        self.row(self.fighter(seat), "position").point("at").unwrap()
    }

    pub fn velocity(&self, seat: usize) -> Spot {
        self.row(self.fighter(seat), "velocity").point("per-second").unwrap()
    }

    pub fn name(&self, seat: usize) -> String {
        self.row(self.fighter(seat), "view.label").text("text").unwrap()
    }

    /// The score board's lines, by team.
    pub fn board(&self) -> Vec<String> {
        self.hud(1)
    }

    /// What is announced in the middle of anyone's screen.
    pub fn banners(&self) -> Vec<String> {
        self.hud(3)
    }

    /// The label and value of everything at one place on the screen.
    pub fn hud(&self, place: u32) -> Vec<String> {
        let rows = self.game.column("view.hud").unwrap().rows().map(|(_, row)| row);
        let line = |row: Row| {
            format!("{} {}", row.text("label").unwrap(), row.text("value").unwrap()).trim().into()
        };
        rows.filter(|row| row.uint("place") == Some(place)).map(line).collect()
    }

    /// The text of every event of a kind so far.
    pub fn texts(&self, kind: &str) -> Vec<String> {
        let events = self.events.iter().filter(|event| event.schema.name == kind);
        events.map(|event| event.row().text("text").unwrap()).collect()
    }

    pub fn ranks(&self) -> Option<Vec<u32>> {
        self.game.outcome().map(|outcome| outcome.ranks.clone())
    }
}

pub fn distance(a: Spot, b: Spot) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

#[track_caller]
pub fn assert_near(actual: Spot, expected: Spot) {
    assert!(distance(actual, expected) < 0.005, "{actual:?} is not {expected:?}");
}
