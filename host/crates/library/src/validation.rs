//! The stricter rules for a file that is being packed, checked or uploaded.
//!
//! These rules refuse lines that would have no effect. They never apply to what is already stored,
//! so a recording, a kept version or an installed pack opens whatever rules have been added since.

use retick_core::text::printable;
use retick_core::toml_file::FileError;
use retick_script::wit::Control;

use crate::Library;
use crate::files::{File, Files, IMAGE_EXTENSIONS, Key, Role};

const MOUSE_BUTTONS: [&str; 3] = ["MouseLeft", "MouseMiddle", "MouseRight"];

/// Why an asset or a script that loads is refused all the same.
#[derive(Debug, thiserror::Error)]
enum ValidationError {
    #[error("this is not {expected}, whatever its name says")]
    WrongFormat { expected: &'static str },
    #[error("the control `{control}` has no such key as `{key}`; write `{meant}`")]
    MisspeltKey { control: String, key: String, meant: String },
    #[error(
        "the control `{control}` has no such key as `{key}`; keys are named as in \
         `KeyboardEvent.code`, such as `KeyQ` and `Space`"
    )]
    UnknownKey { control: String, key: String },
}

impl Library {
    /// Why a file that loads should be refused as a new file. For a pack, this checks every file in
    /// it.
    #[doc(hidden)]
    pub fn objection(&self, key: &Key) -> Option<FileError> {
        let name = &key.name;
        let file = self.file(key)?;
        let bytes = file.bytes.as_ref().ok()?;
        let refuse = |why: ValidationError| FileError::new(&file.origin, why);
        match key.role {
            // A script makes of its data what it will.
            Role::Asset if key.is_data() => None,
            Role::Asset => check_asset(name, bytes).err().map(refuse),
            // It is checked with each map that uses it.
            Role::Tileset => None,
            Role::Map => {
                let map = self.map_files.get(name)?;
                let images = map.parts.iter().find_map(|key| self.wrong_image(key));
                images.or_else(|| map.objection(&self.content))
            }
            Role::Script => {
                let script = self.compile(self.scripts.get(name)?).ok()?;
                check_keys(&script.manifest.controls).err().map(refuse)
            }
            Role::Variant => self.variant(name).ok()?.validation_error.clone(),
            Role::Pack => {
                let pack = self.pack(name)?;
                // Where a loose file replaces one of the pack's, the key leads to the loose one.
                let mut own =
                    pack.files.by_key.keys().filter(|key| !self.given.by_key.contains_key(key));
                pack.validation_error.clone().or_else(|| own.find_map(|key| self.objection(key)))
            }
        }
    }

    /// Refuses a variant that does not work, or that uses a loose file which breaks these rules.
    /// Files that are built in or in packs are not checked.
    #[doc(hidden)]
    pub fn vet_variant(&self, name: &str) -> Result<(), FileError> {
        let variant = self.variant(name)?;
        let mut keys = vec![Key::new(Role::Variant, variant.name())];
        keys.extend(
            variant.script_uses().iter().map(|script| Key::new(Role::Script, &script.name)),
        );
        keys.extend(variant.maps().iter().map(|map| Key::new(Role::Map, &map.name)));
        keys.extend(variant.asset_keys());
        let mut loose = keys.iter().filter(|key| self.given.by_key.contains_key(key));
        loose.find_map(|key| self.objection(key)).map_or(Ok(()), Err)
    }

    /// Refuses a name that no variant file or script has. It compiles nothing.
    #[doc(hidden)]
    pub fn check_variant_name(&self, name: &str) -> Result<(), FileError> {
        if self.variants.contains_key(name) { Ok(()) } else { Err(self.unknown_variant(name)) }
    }

    /// Why a part of a map that is named as an image is none.
    fn wrong_image(&self, key: &Key) -> Option<FileError> {
        key.name.rsplit('.').next().filter(|extension| IMAGE_EXTENSIONS.contains(extension))?;
        let file = self.file(key)?;
        let why = check_asset(&key.name, file.bytes.as_ref().ok()?).err()?;
        Some(FileError::new(&file.origin, why))
    }

    /// The file that is in use for a key: a loose one, or else a pack's, or else the built-in one.
    #[doc(hidden)]
    pub fn file(&self, key: &Key) -> Option<&File> {
        let packed = || self.pack(self.pack_with(key)?)?.files.by_key.get(key);
        self.given.by_key.get(key).or_else(packed).or_else(|| Files::builtin().by_key.get(key))
    }
}

/// Checks an asset's first bytes. Browsers go by those and not by the extension, so a JPEG that is
/// called `.png` works, and passes.
fn check_asset(name: &str, bytes: &[u8]) -> Result<(), ValidationError> {
    let begins = |marks: &[&[u8]]| marks.iter().any(|mark| bytes.starts_with(mark));
    let is_riff = |form: &[u8]| begins(&[b"RIFF"]) && bytes.get(8..12) == Some(form);
    let (fits, expected) = match name.rsplit('.').next() {
        Some("svg") => {
            let (text, ..) = encoding_rs::UTF_8.decode(bytes);
            (text.contains("<svg"), "an SVG image")
        }
        Some("wav" | "ogg" | "mp3") => {
            // An MP3 without an ID3 tag begins with a frame, whose first 11 bits are set.
            let is_mp3_frame = matches!(bytes, [0xff, 0xe0..=0xff, ..]);
            let fits = is_riff(b"WAVE") || begins(&[b"OggS", b"ID3"]) || is_mp3_frame;
            (fits, "a WAV, Ogg or MP3 sound")
        }
        _ => {
            let fits = is_riff(b"WEBP") || begins(&[b"\x89PNG", b"\xff\xd8\xff"]);
            (fits, "a PNG, JPEG or WebP image")
        }
    };
    if fits { Ok(()) } else { Err(ValidationError::WrongFormat { expected }) }
}

/// Refuses a key that no browser would ever report.
fn check_keys(controls: &[Control]) -> Result<(), ValidationError> {
    for control in controls {
        for key in &control.keys {
            // A stick leaves a direction out with an empty name.
            if key.is_empty() || MOUSE_BUTTONS.contains(&key.as_str()) || is_key(key) {
                continue;
            }
            // People write the character on the key, such as `q` for `KeyQ` or `1` for `Digit1`.
            let guesses = ["Key", "Digit"].map(|prefix| format!("{prefix}{}", key.to_uppercase()));
            let control = control.name.clone();
            let key = printable(key, 40);
            return Err(match guesses.into_iter().find(|guess| is_key(guess)) {
                Some(meant) => ValidationError::MisspeltKey { control, key, meant },
                None => ValidationError::UnknownKey { control, key },
            });
        }
    }
    Ok(())
}

fn is_key(name: &str) -> bool {
    name.parse::<keyboard_types::Code>().is_ok()
}

#[cfg(test)]
mod tests {
    use retick_script::wit::ControlKind;

    use super::*;

    fn refusal(keys: &[&str]) -> Option<String> {
        let control = Control {
            name: "blink".into(),
            kind: ControlKind::Press,
            label: String::new(),
            keys: keys.iter().map(|key| key.to_string()).collect(),
        };
        check_keys(&[control]).err().map(|error| error.to_string())
    }

    #[test]
    fn a_key_that_browsers_name_otherwise_is_refused_with_advice() {
        assert_eq!(refusal(&["KeyQ", "MouseLeft", ""]), None);
        assert_eq!(
            refusal(&["Space", "q"]).unwrap(),
            "the control `blink` has no such key as `q`; write `KeyQ`"
        );
        assert_eq!(
            refusal(&["1"]).unwrap(),
            "the control `blink` has no such key as `1`; write `Digit1`"
        );
        assert_eq!(
            refusal(&["spacebar"]).unwrap(),
            "the control `blink` has no such key as `spacebar`; keys are named as in \
             `KeyboardEvent.code`, such as `KeyQ` and `Space`"
        );
    }
}
