//! Reading `.tmj`, `.tsj` and `.tj`. The crate reads only XML, and Tiled's JSON has the same keys,
//! so this gives the tree that the XML would.

use serde_json::{Map, Value};

use super::Problem;
use super::element::{Element, MAX_DEPTH, MAX_ELEMENTS, too_deep, too_many};

pub fn read(text: &str, tag: &str) -> Result<Element, Problem> {
    // A parsed object takes a hundred times the memory of `{"a":0}`, so they are counted first.
    if text.bytes().filter(|byte| b"{[".contains(byte)).count() > 2 * MAX_ELEMENTS {
        return Err(Problem::new(too_many()));
    }
    let root: Map<String, Value> = serde_json::from_str(text).map_err(|error| Problem {
        line: Some(error.line()),
        why: format!("this is not well-formed JSON: {error}"),
    })?;
    // Older versions of Tiled do not say what a file is.
    transcribe(root.get("type").and_then(Value::as_str).unwrap_or(tag), &root, 1)
}

fn transcribe(tag: &str, object: &Map<String, Value>, depth: usize) -> Result<Element, Problem> {
    if depth > MAX_DEPTH {
        return Err(Problem::new(too_deep()));
    }
    let mut element = Element::new(tag);
    for (key, value) in object {
        match value {
            Value::String(text) if key != "data" => element.set(key, text),
            Value::Number(number) => element.set(key, number),
            Value::Bool(flag) => element.set(key, u8::from(*flag)),
            _ => {}
        }
    }

    // The order matters, as a tile can only refer to a tileset that comes before it.
    for (key, child_tag) in [
        ("tilesets", "tileset"),
        ("tileset", "tileset"),
        ("tileoffset", "tileoffset"),
        ("tiles", "tile"),
        ("layers", "layer"),
        ("objects", "object"),
        ("object", "object"),
    ] {
        for child in objects_in(object.get(key)) {
            let child_tag = match child.get("type").and_then(Value::as_str) {
                Some(kind) if key == "layers" && kind != "tilelayer" => kind,
                _ => child_tag,
            };
            let mut child = transcribe(child_tag, child, depth + 1)?;
            if key == "layers" {
                // In XML, a layer's `type` would be its class.
                child.attributes.remove("type");
            }
            element.children.push(child);
        }
    }

    let mut properties = Element::new("properties");
    for property in objects_in(object.get("properties")) {
        properties.children.push(transcribe("property", property, depth + 1)?);
    }
    element.children.push(properties);

    for shape in ["ellipse", "capsule", "point", "polygon", "polyline", "text"] {
        if object.get(shape).is_some_and(|value| *value != Value::Bool(false)) {
            element.children.push(Element::new(shape));
        }
    }
    let image = image(&element);
    let data = object.get("data").map(|data| layer_data(&element, data));
    element.children.extend(image.into_iter().chain(data));
    Ok(element)
}

fn objects_in(value: Option<&Value>) -> impl Iterator<Item = &Map<String, Value>> {
    let values = match value {
        Some(Value::Array(values)) => &values[..],
        Some(value) => std::slice::from_ref(value),
        None => &[],
    };
    values.iter().filter_map(Value::as_object)
}

fn image(owner: &Element) -> Option<Element> {
    let mut image = Element::new("image");
    image.set("source", owner.get("image").filter(|source| !source.is_empty())?);
    for (from, to) in [("imagewidth", "width"), ("imageheight", "height")] {
        // Only recent versions of Tiled give the size of an image layer. A page then measures it.
        image.set(to, owner.get(from).unwrap_or("0"));
    }
    Some(image)
}

fn layer_data(layer: &Element, value: &Value) -> Element {
    let mut data = Element::new("data");
    if let Value::String(text) = value {
        data.set("encoding", "base64");
        data.set("compression", layer.get("compression").unwrap_or_default());
        data.text = text.clone();
    } else {
        data.set("encoding", "csv");
        data.text = value.to_string().trim_matches(['[', ']']).into();
    }
    data
}
