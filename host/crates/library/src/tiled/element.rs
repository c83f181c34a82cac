//! A file of Tiled's as a tree, whichever syntax it had.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::str::FromStr;

use quick_xml::escape::escape;

use super::Problem;

/// The limits of one file. The crate parses nested groups by recursion.
pub const MAX_DEPTH: usize = 32;
pub const MAX_ELEMENTS: usize = 100_000;

#[derive(Default)]
pub struct Element {
    pub tag: String,
    pub attributes: BTreeMap<String, String>,
    pub children: Vec<Element>,
    pub text: String,
    /// Where it begins, if the syntax tells.
    pub line: Option<usize>,
}

impl Element {
    pub fn new(tag: &str) -> Self {
        Self { tag: tag.into(), ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.attributes.insert(name.into(), value.to_string());
    }

    /// An attribute that must be a number within a range.
    pub fn number<N>(&self, name: &str, least: N, most: N) -> Result<N, Problem>
    where
        N: FromStr + PartialOrd + std::fmt::Display,
    {
        let Some(text) = self.get(name) else {
            return Err(self.problem(format_args!("has no `{name}`")));
        };
        text.parse().ok().filter(|number| *number >= least && *number <= most).ok_or_else(|| {
            let kind = if "0.5".parse::<N>().is_ok() { "a number" } else { "a whole number" };
            let wanted = format!("{kind} from {least} to {most}");
            self.problem(format_args!("has `{text}` as its `{name}`, and not {wanted}"))
        })
    }

    /// A problem whose text goes on from this element's description.
    pub fn problem(&self, why: impl std::fmt::Display) -> Problem {
        let tag = &self.tag;
        let subject = match (tag.as_str(), self.get("id"), self.get("name")) {
            ("object" | "tile", Some(id), _) => format!("{tag} {id}"),
            ("objectgroup" | "imagelayer", _, Some(name)) => format!("the layer `{name}`"),
            (_, _, Some(name)) => format!("the {tag} `{name}`"),
            _ => format!("the {tag}"),
        };
        Problem { line: self.line, why: format!("{subject} {why}") }
    }

    pub fn to_xml(&self) -> String {
        let mut xml = String::new();
        self.write(&mut xml);
        xml
    }

    fn write(&self, xml: &mut String) {
        // Writing to a string cannot fail.
        let _ = write!(xml, "<{}", self.tag);
        for (name, value) in &self.attributes {
            let _ = write!(xml, " {name}=\"{}\"", escape(value));
        }
        // After a reference to a tileset, the crate would take an end tag for that of the map.
        if self.text.is_empty() && self.children.is_empty() {
            xml.push_str("/>");
            return;
        }
        let _ = write!(xml, ">{}", escape(&self.text));
        for child in &self.children {
            child.write(xml);
        }
        let _ = write!(xml, "</{}>", self.tag);
    }
}

pub fn too_deep() -> String {
    format!("it is nested more than {MAX_DEPTH} deep")
}

pub fn too_many() -> String {
    format!("it has more than {MAX_ELEMENTS} elements")
}
