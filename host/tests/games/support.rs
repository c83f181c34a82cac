use retick::{Choice, Entry, FrameLog, Launch, Library, Match, MatchOptions, Report, Seat};
use retick_testkit::fixtures::{ENGINE, Folder};

pub const PARLOUR: &str = include_str!("parlour.lua");
pub const MAP: &str = "size = [9, 9]\nstarts = [[1, 1], [2, 2], [3, 3], [4, 4], [5, 5], [6, 6]]";

/// What the index of a choice asks of that game.
pub const WIN: u32 = 1;
pub const FAULT: u32 = 2;
pub const REMEMBER: u32 = 3;
pub const SHOW: u32 = 4;

pub fn without_secrets() -> String {
    PARLOUR.replace("IS_SECRET = true", "IS_SECRET = false")
}

/// A scripts folder whose variant `test` is this script, with these keys.
pub fn folder(script: &str, keys: &str) -> Folder {
    let folder = Folder::new(&[], &format!("script = 'parlour'\n{keys}"));
    folder.with("parlour.lua", script).with("maps/parlour.toml", MAP)
}

pub fn library(script: &str, keys: &str) -> Library {
    folder(script, keys).library(&ENGINE)
}

pub fn launch(library: &Library, seats: usize) -> Launch {
    let variant = library.variant("test").unwrap_or_else(|error| panic!("{error}"));
    variant.launch_for(seats, 1).unwrap()
}

pub fn start(library: &Library, launch: &Launch) -> Match {
    Match::new(&ENGINE, launch, library.content(), MatchOptions::default()).unwrap()
}

pub fn enter(game: &mut Match, entries: &[Entry]) -> Report {
    game.step(&FrameLog { inputs: Vec::new(), entries: entries.into() }).unwrap()
}

pub fn choose(game: &mut Match, seat: u8, choice: Choice) -> Report {
    enter(game, &[Entry::Choice { seat: Seat(seat), choice }])
}
