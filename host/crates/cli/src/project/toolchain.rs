//! Finding and running each language's compiler.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::manifest::word;
use super::{Language, Project, ScriptKind, realloc};

const RUST_TARGET: &str = "wasm32-unknown-unknown";
/// The default of 1 MiB in Rust, or 16 MiB in C, would be most of a script's memory.
const STACK_BYTES: usize = 1 << 16;

/// Why a build gave no component.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{tool} is not installed. Install it with:\n    {install}")]
    MissingTool { tool: &'static str, install: String },
    /// The compiler's own words, without colours, and with paths from the project's root.
    #[error("{0}")]
    Failed(String),
    #[error("the build cannot use its files: {0}")]
    Io(#[from] std::io::Error),
}

/// A component or a core module, and what the compiler had to say.
type Compiled = Result<(Vec<u8>, String), BuildError>;

pub fn compile(project: &Project) -> Compiled {
    if !project.root.join("sdk").is_dir() {
        return Err(BuildError::Failed(
            "the project has no `sdk` folder; `retick build --refresh` writes it".into(),
        ));
    }
    match project.manifest.language {
        Language::Rust => rust(project),
        Language::C => c(project),
        Language::Js | Language::Ts => javascript(project),
        Language::Python => python(project),
    }
}

fn rust(project: &Project) -> Compiled {
    let rustup = || BuildError::MissingTool {
        tool: "Rust",
        install: "curl --proto '=https' -sSf https://sh.rustup.rs | sh".into(),
    };
    let cargo = find(project, "cargo").ok_or_else(rustup)?;
    let rustc = std::env::var_os("RUSTC")
        .map(PathBuf::from)
        .or_else(|| find(project, "rustc"))
        .ok_or_else(rustup)?;
    let libraries = run(
        project,
        Command::new(rustc).args(["--print", "target-libdir", "--target", RUST_TARGET]),
    )?
    .0;
    if !Path::new(libraries.trim()).is_dir() {
        let install = format!("rustup target add {RUST_TARGET}");
        return Err(BuildError::MissingTool { tool: "Rust's WebAssembly target", install });
    }

    let mut command = Command::new(cargo);
    command.args([
        "rustc",
        "--quiet",
        "--lib",
        "--crate-type",
        "cdylib",
        "--release",
        "--target",
        RUST_TARGET,
    ]);
    command.args(["--color", "never", "--message-format", "json-render-diagnostics"]);
    // After `--` these add to the flags of the project's `.cargo/config.toml`, which a variable
    // would replace. SIMD is as deterministic as the rest, and lets loops over rows be vectorised.
    command.args([
        "--",
        &format!("-Clink-arg=-zstack-size={STACK_BYTES}"),
        "-Ctarget-feature=+simd128",
    ]);
    // A shell's flags are meant for the machine's own target.
    command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    let (messages, warnings) = run(project, &mut command)?;
    let module = messages.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    });
    Ok((
        fs::read(module.ok_or_else(|| BuildError::Failed("cargo made no .wasm file".into()))?)?,
        warnings,
    ))
}

fn c(project: &Project) -> Compiled {
    let zig = find(project, "zig").or_else(|| find(project, "python-zig"));
    let mut command =
        Command::new(zig.ok_or_else(|| from_pypi(project, "Zig's C compiler", "ziglang==0.17.*"))?);
    command.args([
        "cc",
        "-target",
        "wasm32-wasi",
        "-mexec-model=reactor",
        "-std=gnu23",
        "-O2",
        "-Wall",
        "-Isdk",
    ]);
    command.arg(format!("-Wl,-z,stack-size={STACK_BYTES}"));
    let sources = project.sources().map_err(|error| BuildError::Failed(format!("{error:#}")))?;
    let sources = sources.iter().filter_map(|path| path.strip_prefix(&project.root).ok());
    command.args(sources.filter(|path| path.extension() == Some(OsStr::new("c"))));
    command.arg(format!("-DRT_WORLD_{}", word(project.manifest.kind).to_uppercase()));
    output_of(project, &mut command)
}

fn javascript(project: &Project) -> Compiled {
    let mut command =
        Command::new(find(project, "node").ok_or_else(|| BuildError::MissingTool {
            tool: "Node 20.19 or later",
            install: "sudo apt install nodejs npm    # or from https://nodejs.org".into(),
        })?);
    if !project
        .root
        .ancestors()
        .any(|folder| folder.join("node_modules/@bytecodealliance/componentize-js").is_dir())
    {
        let install = format!("cd {} && npm install", quoted(&project.root));
        return Err(BuildError::MissingTool { tool: "ComponentizeJS", install });
    }
    output_of(
        project,
        command.args(["sdk/build.js", &word(project.manifest.kind), world(project)?]),
    )
}

fn python(project: &Project) -> Compiled {
    let tool = find(project, "componentize-py");
    let mut command = Command::new(
        tool.ok_or_else(|| from_pypi(project, "componentize-py", "componentize-py==0.25.*"))?,
    );
    command.args([
        "--quiet",
        "--wit-path",
        world(project)?,
        "--world",
        "script",
        "componentize",
        "--stub-wasi",
    ]);
    command.args(["--python-path", "src", "--python-path", "sdk"]);
    command.arg(format!("retick._worlds.{}", word(project.manifest.kind)));
    if project.root.join(".venv").is_dir() {
        command.env("VIRTUAL_ENV", project.root.join(".venv"));
    }
    let (component, warnings) = match output_of(project, command.env("RUST_BACKTRACE", "0")) {
        Err(BuildError::Failed(errors)) => {
            return Err(BuildError::Failed(own_traceback(&errors).unwrap_or(errors)));
        }
        compiled => compiled?,
    };
    let damaged =
        |error| BuildError::Failed(format!("componentize-py made a damaged file: {error}"));
    Ok((realloc::without_empty_blocks(&component).map_err(damaged)?, warnings))
}

/// The script's error among componentize-py's, with only the frames in `src`, which that knows as
/// `/0`.
fn own_traceback(errors: &str) -> Option<String> {
    let (_, traceback) =
        errors.split_once("AssertionError: Traceback (most recent call last):\n")?;
    let mut lines = Vec::new();
    let mut is_kept = true;
    for line in traceback.lines().take_while(|line| *line != "Caused by:") {
        if !line.starts_with("    ") {
            is_kept = !line.starts_with("  File \"") || line.starts_with("  File \"/0/");
        }
        lines.extend(is_kept.then(|| line.replace("  File \"/0/", "  File \"src/")));
    }
    Some(lines.join("\n").trim_end().into())
}

/// A file with the project's copy of the contract, and the world `script`: all that the SDK exports
/// for its kind.
fn world(project: &Project) -> std::io::Result<&'static str> {
    let mut parts = Vec::new();
    for entry in fs::read_dir(project.root.join("sdk/wit"))? {
        parts.push(fs::read_to_string(entry?.path())?);
    }
    parts.sort_by_cached_key(|part| {
        (!part.lines().any(|line| line.starts_with("package ")), part.clone())
    });
    let keeper = if project.manifest.kind == ScriptKind::Scoring { "" } else { "include keeper;" };
    parts.push(format!("world script {{ include %{}; {keeper} }}", word(project.manifest.kind)));
    fs::write(project.scratch()?.join("script.wit"), parts.join("\n")).map(|()| "target/script.wit")
}

fn from_pypi(project: &Project, tool: &'static str, requirement: &str) -> BuildError {
    let (python, pip) =
        if cfg!(windows) { ("py", r".venv\Scripts\pip") } else { ("python3", ".venv/bin/pip") };
    let install = format!(
        "cd {} && {python} -m venv .venv && {pip} install \"{requirement}\"",
        quoted(&project.root)
    );
    BuildError::MissingTool { tool, install }
}

/// A path as a shell would take it.
pub fn quoted(path: &Path) -> String {
    let path = path.display().to_string();
    let is_plain =
        path.chars().all(|character| character.is_alphanumeric() || r"/\:._-".contains(character));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

/// A program among those installed in the project, or else on the `PATH`.
fn find(project: &Project, program: &str) -> Option<PathBuf> {
    let own = [".venv/bin", ".venv/Scripts"].map(|folder| project.root.join(folder));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let folders = own.into_iter().chain(std::env::split_paths(&path));
    let mut files = folders
        .flat_map(|folder| endings.iter().map(move |end| folder.join(format!("{program}{end}"))));
    std::path::absolute(files.find(|file| file.is_file())?).ok()
}

/// Runs a compiler that takes `-o FILE`.
fn output_of(project: &Project, command: &mut Command) -> Compiled {
    let output = project.scratch()?.join("script.wasm");
    let (printed, warnings) = run(project, command.arg("-o").arg(&output))?;
    Ok((fs::read(output)?, printed + &warnings))
}

/// Runs a program in the project, and returns its standard output and error.
fn run(project: &Project, command: &mut Command) -> Result<(String, String), BuildError> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.current_dir(&project.root).env("NO_COLOR", "1").stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| BuildError::Failed(format!("cannot run {program}: {error}")))?;
    let [printed, errors] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    match errors.trim() {
        _ if output.status.success() => Ok((printed, errors)),
        "" => Err(BuildError::Failed(format!("{program} ended with {}", output.status))),
        errors => Err(BuildError::Failed(errors.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::own_traceback;

    #[test]
    fn a_python_error_keeps_only_the_scripts_frames() {
        let errors = r#"Traceback (most recent call last):
  File "/bin/componentize-py", line 8, in <module>
    sys.exit(script())
AssertionError: Traceback (most recent call last):
  File "/1/retick/_platform.py", line 129, in load
    main = importlib.import_module("main")
  File "/0/main.py", line 19
    x = = 3
        ^
SyntaxError: invalid syntax

Caused by:
    SyntaxError: invalid syntax (main.py, line 19)"#;
        let expected =
            "  File \"src/main.py\", line 19\n    x = = 3\n        ^\nSyntaxError: invalid syntax";
        assert_eq!(own_traceback(errors).unwrap(), expected);
        assert_eq!(own_traceback("error: no such world"), None);
    }
}
