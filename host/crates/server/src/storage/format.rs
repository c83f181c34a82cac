//! The versions of the files in the data folder.

/// A kind of file whose first line is `Retick KIND VERSION`.
pub struct Format {
    pub kind: &'static str,
    pub version: u32,
}

impl Format {
    pub fn wrap(&self, body: &[u8]) -> Vec<u8> {
        [format!("Retick {} {}\n", self.kind, self.version).as_bytes(), body].concat()
    }

    /// What follows the first line.
    pub fn body<'a>(&self, file: &'a [u8]) -> Result<&'a [u8], String> {
        let parts =
            file.strip_prefix(format!("Retick {} ", self.kind).as_bytes()).and_then(|rest| {
                let end = rest.iter().position(|byte| *byte == b'\n')?;
                Some((str::from_utf8(&rest[..end]).ok()?.parse().ok()?, &rest[end + 1..]))
            });
        let (version, body) = parts.ok_or("it is damaged")?;
        check_version(version, self.version).map(|()| body)
    }
}

pub fn check_version(found: u32, ours: u32) -> Result<(), String> {
    if found == ours {
        Ok(())
    } else {
        Err(format!("it is of version {found}, and this Retick reads version {ours}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_version_is_told_from_damage() {
        let [ours, later] = [1, 2].map(|version| Format { kind: "note", version });
        assert_eq!(ours.body(&ours.wrap(b"a\nb")), Ok(&b"a\nb"[..]));
        assert_eq!(
            ours.body(&later.wrap(b"")).unwrap_err(),
            "it is of version 2, and this Retick reads version 1"
        );
        for file in ["", "Retick note 1", "Retick note x\n", "Retick posting 1\n"] {
            assert_eq!(ours.body(file.as_bytes()).unwrap_err(), "it is damaged");
        }
    }
}
