//! What a file must be to be packed, checked or taken in, beyond being readable.
//!
//! These rules refuse lines that would have no effect. They never apply to what is already stored,
//! so a recording, a kept version or an installed pack opens whatever rules have been added since.

use retick_core::text::printable;
use retick_core::toml_file::FileError;
use retick_script::Script;

use crate::Library;
use crate::files::{File, Files, Key, Role};

const MOUSE_BUTTONS: [&str; 3] = ["MouseLeft", "MouseMiddle", "MouseRight"];

impl Library {
    /// Why a file that can be read should not be taken in. For a pack that covers all that is in
    /// it.
    #[doc(hidden)]
    pub fn objection(&self, key: &Key) -> Option<FileError> {
        let name = &key.name;
        let file = self.file(key)?;
        let bytes = file.bytes.as_ref().ok()?;
        let refuse = |why: String| FileError::new(&file.origin, why);
        match key.role {
            Role::Asset => vet_asset(name, bytes).err().map(refuse),
            Role::Map => self.maps.get(name)?.as_ref().ok()?.vet(&file.origin, bytes).err(),
            Role::Script => {
                vet_keys(&*self.compile(self.scripts.get(name)?).ok()?).err().map(refuse)
            }
            Role::Variant => self.variant(name).ok()?.objection.clone(),
            Role::Pack => {
                let pack = self.pack(name)?;
                let mut own =
                    pack.files.by_key.keys().filter(|key| !self.given.by_key.contains_key(key));
                pack.objection.clone().or_else(|| own.find_map(|key| self.objection(key)))
            }
        }
    }

    /// Refuses a variant that does not work, or that has an objection to any of its loose files.
    #[doc(hidden)]
    pub fn vet_variant(&self, name: &str) -> Result<(), FileError> {
        let variant = self.variant(name)?;
        let mut keys = vec![Key::new(Role::Variant, variant.name())];
        keys.extend(
            variant.script_uses().iter().map(|script| Key::new(Role::Script, &script.name)),
        );
        keys.extend(variant.maps().iter().map(|map| Key::new(Role::Map, &map.name)));
        keys.extend(variant.template.assets.iter().map(|asset| Key::new(Role::Asset, &asset.name)));
        let mut loose = keys.iter().filter(|key| self.given.by_key.contains_key(key));
        loose.find_map(|key| self.objection(key)).map_or(Ok(()), Err)
    }

    /// Refuses a name that no variant file or script has. It compiles nothing.
    #[doc(hidden)]
    pub fn check_variant_name(&self, name: &str) -> Result<(), String> {
        match self.variants.contains_key(name) {
            true => Ok(()),
            false => Err(retick_core::text::unknown(
                "variant",
                name,
                self.variant_files.keys().map(String::as_str),
            )),
        }
    }

    fn file(&self, key: &Key) -> Option<&File> {
        let packed = || self.pack(self.pack_with(key)?)?.files.by_key.get(key);
        self.given.by_key.get(key).or_else(packed).or_else(|| Files::builtin().by_key.get(key))
    }
}

/// Browsers go by a file's first bytes, so a JPEG that is called `.png` works, and passes.
fn vet_asset(name: &str, bytes: &[u8]) -> Result<(), String> {
    let begins = |marks: &[&[u8]]| marks.iter().any(|mark| bytes.starts_with(mark));
    let is_riff = |form: &[u8]| begins(&[b"RIFF"]) && bytes.get(8..12) == Some(form);
    let is_mp3_frame = matches!(bytes, [0xff, 0xe0..=0xff, ..]);
    let (fits, wanted) = match name.rsplit('.').next() {
        Some("svg") => (encoding_rs::UTF_8.decode(bytes).0.contains("<svg"), "an SVG image"),
        Some("wav" | "ogg" | "mp3") => (
            is_riff(b"WAVE") || begins(&[b"OggS", b"ID3"]) || is_mp3_frame,
            "a WAV, Ogg or MP3 sound",
        ),
        _ => (
            is_riff(b"WEBP") || begins(&[b"\x89PNG", b"\xff\xd8\xff"]),
            "a PNG, JPEG or WebP image",
        ),
    };
    if fits { Ok(()) } else { Err(format!("this is not {wanted}, whatever its name says")) }
}

fn vet_keys(script: &Script) -> Result<(), String> {
    for control in &script.manifest.controls {
        // A stick leaves a direction out with an empty name.
        let mut keys = control.keys.iter().filter(|key| !key.is_empty());
        if let Some(key) = keys.find(|key| !MOUSE_BUTTONS.contains(&key.as_str()) && !is_key(key)) {
            let meant = ["Key", "Digit"].map(|prefix| format!("{prefix}{}", key.to_uppercase()));
            let advice = match meant.iter().find(|meant| is_key(meant)) {
                Some(meant) => format!("write `{meant}`"),
                None => {
                    "keys are named as in `KeyboardEvent.code`, such as `KeyQ` and `Space`".into()
                }
            };
            return Err(format!(
                "the control `{}` has no such key as `{}`; {advice}",
                control.name,
                printable(key, 40)
            ));
        }
    }
    Ok(())
}

fn is_key(name: &str) -> bool {
    name.parse::<keyboard_types::Code>().is_ok()
}
