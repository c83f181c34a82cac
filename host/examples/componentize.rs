//! Turns core modules into components, as a host would: `componentize OUT_DIR MODULE…`.
//! `scripts/build` and `interpreters/build` run it.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use retick_script::{Limits, to_component};

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let out_dir = paths.next().ok_or("usage: componentize OUT_DIR MODULE…")?;
    for path in paths {
        let module = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let component = to_component(&module, &Limits::MAX)?;
        fs::write(out_dir.join(path.file_name().ok_or("a module must be a file")?), component)?;
    }
    Ok(())
}
