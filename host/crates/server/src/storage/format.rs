//! The versions of the files in the data folder.

/// A kind of file whose first line is `Retick KIND VERSION`.
pub struct Format {
    pub kind: &'static str,
    pub version: u32,
}

/// Why a file cannot be read. The message follows the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("it is damaged")]
    Damaged,
    #[error("it is of version {found}, and this Retick reads version {ours}")]
    OtherVersion { found: u32, ours: u32 },
}

impl Format {
    /// Puts the first line before a body.
    pub fn wrap(&self, body: &[u8]) -> Vec<u8> {
        [format!("Retick {} {}\n", self.kind, self.version).as_bytes(), body].concat()
    }

    /// What follows the first line.
    pub fn body<'a>(&self, file: &'a [u8]) -> Result<&'a [u8], FormatError> {
        let (version, body) = self.split(file).ok_or(FormatError::Damaged)?;
        check_version(version, self.version)?;
        Ok(body)
    }

    fn split<'a>(&self, file: &'a [u8]) -> Option<(u32, &'a [u8])> {
        let rest = file.strip_prefix(format!("Retick {} ", self.kind).as_bytes())?;
        let end = rest.iter().position(|byte| *byte == b'\n')?;
        let version = str::from_utf8(&rest[..end]).ok()?.parse().ok()?;
        Some((version, &rest[end + 1..]))
    }
}

pub fn check_version(found: u32, ours: u32) -> Result<(), FormatError> {
    if found == ours { Ok(()) } else { Err(FormatError::OtherVersion { found, ours }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_version_is_told_from_damage() {
        let [ours, later] = [1, 2].map(|version| Format { kind: "note", version });
        assert_eq!(ours.body(&ours.wrap(b"a\nb")), Ok(&b"a\nb"[..]));
        assert_eq!(
            ours.body(&later.wrap(b"")).unwrap_err().to_string(),
            "it is of version 2, and this Retick reads version 1"
        );
        for file in ["", "Retick note 1", "Retick note x\n", "Retick posting 1\n"] {
            assert_eq!(ours.body(file.as_bytes()).unwrap_err().to_string(), "it is damaged");
        }
    }
}
