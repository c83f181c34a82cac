//! Plays the built-in `skirmish` with inputs made by hand, and reads its pieces from the columns.

use std::collections::BTreeMap;
use std::fs;

use retick::*;
use retick_testkit::fixtures::ENGINE;

pub type Spot = [f32; 2];

/// A test map: a wall with a gap at the bottom parts two starts, and there is a site on the left.
pub const YARD: &str = "
title = 'Yard'
size = [60, 32]
walls = [[29, 0, 2, 24]]
starts = [[10, 10], [50, 10]]
[markers]
site = [[20, 26]]
";

/// A test map without walls.
pub const PLAIN: &str = "
title = 'Plain'
size = [80, 40]
starts = [[10, 10], [70, 10], [70, 30]]
[markers]
site = [[40, 32]]
";

/// A unit or a base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub id: u32,
    pub seat: u32,
    pub at: Spot,
    pub health: u32,
}

pub struct Table {
    pub game: Match,
    /// The events of the latest frame.
    pub events: usize,
}

impl Table {
    /// A built-in variant with the computer in every seat.
    pub fn built_in(variant: &str, teams: &[u32], map: &str) -> Self {
        Self::start(&Library::builtin(&ENGINE), variant, teams, map, true)
    }

    /// A map of the test's own, with people in every seat. `settings` goes into the variant file.
    pub fn custom(map: &str, teams: &[u32], settings: &str) -> Self {
        Self::start(&Self::library(map, settings), "test", teams, "test", false)
    }

    /// The same with the computer in every seat.
    pub fn custom_computers(map: &str, teams: &[u32], settings: &str) -> Self {
        Self::start(&Self::library(map, settings), "test", teams, "test", true)
    }

    fn library(map: &str, settings: &str) -> Library {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("maps")).unwrap();
        fs::write(folder.path().join("maps/test.toml"), map).unwrap();
        fs::write(
            folder.path().join("test.toml"),
            format!("script = 'skirmish'\nmaps = ['test']\n{settings}"),
        )
        .unwrap();
        Library::load(&ENGINE, &[folder.path()]).unwrap()
    }

    fn start(library: &Library, variant: &str, teams: &[u32], map: &str, computers: bool) -> Self {
        let variant = library.variant(variant).unwrap();
        let line_up = variant.line_ups().iter().find(|line_up| line_up.teams == teams).unwrap();
        let map = variant.maps().iter().find(|found| found.name == map).unwrap();
        let mut launch = variant.launch(line_up, map, 1).unwrap();
        for player in &mut launch.players {
            player.computer = computers;
        }
        let game =
            Match::new(&ENGINE, &launch, library.content(), MatchOptions::default()).unwrap();
        let mut table = Self { game, events: 0 };
        table.run(1);
        table
    }

    pub fn step(&mut self, log: &FrameLog) {
        let report = self.game.step(log).unwrap();
        assert!(report.faults.is_empty(), "{:?}", report.faults);
        self.events = report.events.len();
    }

    pub fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.step(&FrameLog::default());
        }
    }

    /// Runs until something holds, which it must within this many frames. Gives the frames run.
    #[track_caller]
    pub fn run_until(&mut self, most: u32, mut done: impl FnMut(&Self) -> bool) -> u32 {
        for frames in 0..most {
            if done(self) {
                return frames;
            }
            self.run(1);
        }
        panic!("it did not happen within {most} frames");
    }

    /// Runs a frame in which a seat presses a control.
    pub fn press(&mut self, seat: usize, control: &str, at: Spot) {
        self.act(seat, control, at, None);
    }

    /// Runs a frame in which a seat lets go of a selection box.
    pub fn drag(&mut self, seat: usize, from: Spot, to: Spot) {
        self.act(seat, "select", to, Some(from));
    }

    /// Runs two frames, in which a seat selects all its units and orders them to a point.
    pub fn send_all(&mut self, seat: usize, to: Spot) {
        self.press(seat, "select-all", to);
        self.press(seat, "order", to);
    }

    fn act(&mut self, seat: usize, control: &str, at: Spot, origin: Option<Spot>) {
        let control =
            self.game.controls().iter().position(|found| found.name == control).unwrap() as u8;
        let mut inputs = vec![Input::default(); seat + 1];
        inputs[seat].presses.push(Action {
            control,
            at: Point::from_units(at),
            origin: origin.map(Point::from_units),
        });
        self.step(&FrameLog { inputs, entries: Vec::new() });
    }

    /// One field of a component, by entity.
    pub fn field(&self, component: &str, field: &str) -> BTreeMap<u32, Vec<u32>> {
        let column = self.game.column(component).unwrap();
        column.rows().map(|(id, row)| (id, row.field(field).unwrap().to_vec())).collect()
    }

    /// A field of one word, in order of creation.
    pub fn values(&self, component: &str, field: &str) -> Vec<u32> {
        self.field(component, field).values().map(|words| words[0]).collect()
    }

    pub fn ids(&self, component: &str) -> Vec<u32> {
        self.game.column(component).unwrap().entities().to_vec()
    }

    pub fn units(&self) -> Vec<Piece> {
        self.pieces("skirmish.unit")
    }

    pub fn units_of(&self, seat: u32) -> Vec<Piece> {
        self.units().into_iter().filter(|unit| unit.seat == seat).collect()
    }

    pub fn bases(&self) -> Vec<Piece> {
        self.pieces("skirmish.base")
    }

    fn pieces(&self, component: &str) -> Vec<Piece> {
        let [owners, places, healths] =
            ["owner", "position", "skirmish.health"].map(|name| self.game.column(name).unwrap());
        let piece = |id| {
            let seat = owners.get(id)?.uint("seat")?;
            let at = places.get(id)?.point("at")?;
            Some(Piece { id, seat, at, health: healths.get(id)?.uint("left")? })
        };
        self.ids(component).into_iter().map(|id| piece(id).unwrap()).collect()
    }

    pub fn selected(&self) -> Vec<u32> {
        self.field("skirmish.selection", "chosen")
            .into_iter()
            .filter(|(_, flag)| flag[0] == 1)
            .map(|(id, _)| id)
            .collect()
    }

    /// How many units have an order to carry out.
    pub fn on_duty(&self) -> usize {
        self.values("skirmish.unit", "duty").into_iter().filter(|duty| *duty != 0).count()
    }

    /// The seat that holds the first site.
    pub fn site_holder(&self) -> Option<u32> {
        self.field("owner", "seat").get(&self.ids("skirmish.site")[0]).map(|seat| seat[0])
    }

    pub fn ranks(&self) -> Option<Vec<u32>> {
        self.game.outcome().map(|outcome| outcome.ranks.clone())
    }

    /// What each value on the screen reads.
    pub fn hud(&self) -> Vec<String> {
        self.game
            .column("view.hud")
            .unwrap()
            .rows()
            .map(|(_, row)| row.text("value").unwrap())
            .collect()
    }
}

/// The `[parameters]` table of a variant file.
pub fn parameters(values: &[(&str, u32)]) -> String {
    values.iter().fold("[parameters]\n".into(), |table, (name, value)| {
        format!("{table}skirmish.{name} = {value}\n")
    })
}

/// Settings for this many units at the start, and no production.
pub fn only_units(total: u32) -> String {
    parameters(&[("start-units", total), ("unit-cap", 0)])
}

pub fn distance(a: Spot, b: Spot) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

pub fn inside([x, y]: Spot, min: Spot, max: Spot) -> bool {
    (min[0]..=max[0]).contains(&x) && (min[1]..=max[1]).contains(&y)
}
