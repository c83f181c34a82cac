//! The manual's links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use retick_testkit::repository;

fn pages(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md") {
            found.push(path);
        } else if path.is_dir() && path.starts_with(repository().join("docs")) {
            found.extend(pages(&path));
        }
    }
    found
}

/// The anchor that GitHub gives each heading.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// The targets of a page's links, outside its code blocks.
fn links(page: &str) -> Vec<&str> {
    let prose = page.split("```").step_by(2);
    let targets =
        prose.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let mut faults = Vec::new();
    let pages = pages(repository());
    assert!(pages.len() > 30);
    for path in pages {
        let name = path.strip_prefix(repository()).unwrap().to_str().unwrap();
        if name != "README.md" && !links(&readme).contains(&name) {
            faults.push(format!("the README does not list {name}"));
        }
        for link in links(&fs::read_to_string(&path).unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                faults.push(format!("{name} links to {link}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
