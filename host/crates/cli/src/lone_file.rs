//! A script that is one file, and belongs to no project.

use std::path::Path;

use anyhow::{Context, Result};
use retick_core::disk::read_within;
use retick_core::toml_file::fold_name;
use retick_library::source_file::language_of;
use retick_script::source::Sources;
use retick_script::{Engine, Limits, check_name};

use crate::project::BuildError;

/// Whether a path names such a script. A TOML file is taken for a project's manifest.
pub(crate) fn is_lone_file(path: &Path) -> bool {
    path.is_file() && path.extension().is_none_or(|extension| extension != "toml")
}

/// The script's name.
pub(crate) fn name_of(file: &Path) -> Result<String> {
    let name = fold_name(&file.file_stem().unwrap_or_default().to_string_lossy()).replace(' ', "-");
    check_name(&name).map_err(|why| anyhow::anyhow!("{}: {why}", file.display()))?;
    Ok(name)
}

/// Reads the file, and makes a component of it if it is source. The inner error is in that source.
pub(crate) fn compile(file: &Path, engine: &Engine) -> Result<Result<Vec<u8>, BuildError>> {
    let bytes = read_within(file, Limits::MAX.file_bytes);
    let bytes = bytes.with_context(|| file.display().to_string())?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if name.to_ascii_lowercase().ends_with(".py") {
        anyhow::bail!("Python needs a project, which `retick new DIR --lang python` makes");
    }
    if language_of(file).is_none() {
        return Ok(Ok(bytes));
    }
    Ok(match Sources::lone(&name, &bytes) {
        Ok(sources) => engine.join(&sources).map_err(BuildError::from),
        Err(why) => Err(BuildError::Failed(format!("{name}: {why}"))),
    })
}
