//! Reading `.tmx`, `.tsx` and `.tx`.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::Problem;
use super::element::{Element, MAX_DEPTH, MAX_ELEMENTS, too_deep, too_many};

/// The reader compares each attribute with all before it. Tiled writes fewer than this.
const MAX_ATTRIBUTES: usize = 32;

pub fn read(text: &str) -> Result<Element, Problem> {
    let mut reader = Reader::from_str(text);
    reader.expand_empty_elements(true);
    let mut open: Vec<Element> = Vec::new();
    let mut elements = 0;
    let mut line = 1;
    let mut counted = 0;
    loop {
        let position = reader.buffer_position().clamp(counted, text.len());
        line += text.as_bytes()[counted..position].iter().filter(|byte| **byte == b'\n').count();
        counted = position;
        let here = |why: String| Problem { line: Some(line), why };
        let malformed = |error| here(format!("this is not well-formed XML: {error}"));
        match reader.read_event().map_err(malformed)? {
            Event::Start(_) if open.len() == MAX_DEPTH => return Err(here(too_deep())),
            Event::Start(_) if elements == MAX_ELEMENTS => return Err(here(too_many())),
            Event::Start(start) => {
                elements += 1;
                open.push(Element { line: Some(line), ..element(&start).map_err(malformed)? });
            }
            Event::End(_) => match (open.pop(), open.last_mut()) {
                (Some(child), Some(parent)) => parent.children.push(child),
                (Some(root), None) => return Ok(root),
                (None, _) => return Err(here("this closes nothing".into())),
            },
            Event::Text(content) => {
                if let Some(parent) = open.last_mut() {
                    parent.text += &content.unescape().map_err(malformed)?;
                }
            }
            Event::CData(content) => {
                if let Some(parent) = open.last_mut() {
                    parent.text += &String::from_utf8_lossy(&content);
                }
            }
            Event::Eof => return Err(here("the file ends too early".into())),
            _ => {}
        }
    }
}

fn element(start: &BytesStart<'_>) -> quick_xml::Result<Element> {
    let mut element = Element::new(&String::from_utf8_lossy(start.local_name().as_ref()));
    for attribute in start.attributes().take(MAX_ATTRIBUTES) {
        let attribute = attribute?;
        let name = String::from_utf8_lossy(attribute.key.as_ref());
        element.set(&name, attribute.unescape_value()?);
    }
    Ok(element)
}
