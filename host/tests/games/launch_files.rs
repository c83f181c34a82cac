//! Options, records and parameters in launch files.

use retick::{Launch, ParameterValue, Seat};
use retick_queue::LaunchFile;
use retick_testkit::fixtures::assert_contains;

use crate::support::*;

const FILE: &str = "variant = 'test'
parameters.parlour.stake = 3
[[seat]]
options = { Suit = 'Hearts', deck = ['ace', 'ace', 'two'] }
rating = 27.5
party = 2
record = { best-run = 4 }
[[seat]]
computer = true
";

fn read(library: &retick::Library, text: &str) -> Result<Launch, String> {
    let file = LaunchFile::parse("launch.toml", text.as_bytes());
    file.and_then(|file| file.launch(library.variant("test")?)).map_err(|error| error.to_string())
}

#[test]
fn a_launch_file_carries_profiles_and_parameters() {
    let library = library(PARLOUR, "");
    let launch = read(&library, FILE).unwrap();
    let profile = launch.profile(Seat(0));
    assert_eq!(profile.options["suit"], ["hearts"]);
    assert_eq!(
        (profile.rating, profile.party, profile.record["best-run"]),
        (Some(27.5), Some(2), 4)
    );
    assert_eq!(launch.profile(Seat(1)).options["deck"], ["ace", "two", "two"]);
    assert_eq!(launch.scripts[0].parameters[0], ParameterValue::Integer(3));
    assert_eq!(read(&library, &LaunchFile::write(&launch)).unwrap().profile(Seat(0)), profile);
}

#[test]
fn a_bad_profile_or_parameter_is_refused_at_its_line() {
    let library = library(PARLOUR, "");
    for (sound, bad, expected) in [
        ("'Hearts'", "'stars'", "launch.toml:3: there is no choice for `suit` named `stars`"),
        ("Suit", "hat", "launch.toml:3: there is no option `hat`"),
        (", 'two']", "]", "launch.toml:3: the option `deck` takes 3 of its choices, and not 2"),
        ("'two'", "'ace'", "launch.toml:3: the option `deck` takes at most 2 of `ace`"),
        ("'Hearts'", "3", "launch.toml:4: an option takes the name of a choice"),
        ("27.5", "nan", "launch.toml:3: a rating is a finite number"),
        ("best-run", "'best run'", "launch.toml:3: the name of an option, a choice or a number"),
        ("= 3", "= 101", "launch.toml:2: `parlour.stake` must be a whole number from 1 to 100"),
        ("stake", "steak", "launch.toml:2: there is no parameter of `parlour` named `steak`"),
    ] {
        assert_contains(&read(&library, &FILE.replace(sound, bad)).unwrap_err(), expected);
    }
}

#[test]
fn a_script_with_unsound_options_gives_no_game() {
    let library =
        library(&PARLOUR.replace("default = { \"clubs\" }", "default = { \"stars\" }"), "");
    let error = library.variant("test").unwrap_err().to_string();
    assert_contains(&error, "the script `parlour`: there is no choice for `suit` named `stars`");
}
