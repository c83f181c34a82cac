//! `retick export`, as far as it goes without a browser. `tests/browser/export.test.js` plays the site.

use std::fs;
use std::path::Path;

use retick_testkit::fixtures::*;

use crate::commands::retick;

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_second_export_replaces_the_first_and_keeps_other_files() {
    let home = tempfile::tempdir().unwrap();
    let [site, clean] = ["site", "clean"].map(|name| home.path().join(name));
    assert_eq!(retick(home.path(), "export arena --output site").0, 0);
    fs::write(site.join("files/notes.txt"), "mine").unwrap();
    assert_eq!(retick(home.path(), "export skirmish --output site").0, 0);
    assert_eq!(retick(home.path(), "export skirmish --output clean").0, 0);

    fs::write(clean.join("files/notes.txt"), "mine").unwrap();
    assert_eq!(names_in(&site.join("files")), names_in(&clean.join("files")));
    assert!(!site.join("admin").exists());
}

#[test]
fn a_folder_of_other_things_and_an_unknown_variant_are_refused() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("index.html"), "mine").unwrap();
    let (status, _, errors) = retick(home.path(), "export arena --output .");
    assert_eq!(status, 2);
    assert_contains(&errors, "is not empty, and is not an earlier export");

    let (status, _, errors) = retick(home.path(), "export aren --output site");
    assert_eq!(status, 2);
    assert_contains(&errors, "`arena`");
    assert_eq!(names_in(home.path()), ["index.html"]);
    assert_eq!(fs::read(home.path().join("index.html")).unwrap(), b"mine");
}
