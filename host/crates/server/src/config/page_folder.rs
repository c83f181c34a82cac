//! The folder of an admin's own page, all of which is public.

use std::fs;
use std::path::{self, Path, PathBuf};

use retick_core::toml_file::FileError;

/// The value of `http.page`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageFolder(pub PathBuf);

impl PageFolder {
    /// The file that stands for a folder.
    pub const INDEX: &str = "index.html";

    pub(super) fn check_has_index(&self) -> Result<(), FileError> {
        let index = self.0.join(Self::INDEX);
        match fs::metadata(&index) {
            Ok(found) if found.is_file() => Ok(()),
            Ok(_) => Err(FileError::new(index.display(), "`http.page` needs this to be a file")),
            Err(error) => {
                let why = format!("`http.page` must name a folder that has this file: {error}");
                Err(FileError::new(index.display(), why))
            }
        }
    }

    /// Fails if `secret` is within the folder, or will be once it is made.
    pub(super) fn check_excludes(&self, secret: &Path, what: &str) -> Result<(), FileError> {
        let Some(folder) = real_path(&self.0) else { return Ok(()) };
        if !real_path(secret).is_some_and(|secret| secret.starts_with(&folder)) {
            return Ok(());
        }
        let why = format!(
            "`http.page` would publish {what}, {}; give the page a folder of its own",
            secret.display()
        );
        Err(FileError::new(folder.display(), why))
    }
}

/// The path with its links followed, as far as it exists.
fn real_path(path: &Path) -> Option<PathBuf> {
    // A config in the working folder has an empty parent, which `absolute` refuses.
    let path = path::absolute(Path::new(".").join(path)).ok()?;
    path.ancestors().find_map(|ancestor| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.join(rest))
    })
}
