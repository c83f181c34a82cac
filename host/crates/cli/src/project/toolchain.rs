//! Finds and runs each language's compiler.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::manifest::choice_name;
use super::{Language, Project, ScriptKind, realloc};

const RUST_TARGET: &str = "wasm32-unknown-unknown";
/// The default of 1 MiB in Rust, or 16 MiB in C, would be most of a script's memory.
const STACK_BYTES: usize = 1 << 16;

/// Why a build gave no component.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error("{tool} is not installed. Install it with:\n    {install}")]
    MissingTool { tool: &'static str, install: String },
    /// The compiler's error messages, without colours, and with paths from the project's root.
    #[error("{0}")]
    Failed(String),
    #[error("the build cannot use its files: {0}")]
    Io(#[from] std::io::Error),
}

/// What a compiler made.
pub(crate) struct Compiled {
    /// A component or a core module.
    pub(crate) wasm: Vec<u8>,
    pub(crate) warnings: String,
}

/// What a program printed before it ended successfully.
struct Printed {
    stdout: String,
    stderr: String,
}

pub(crate) fn compile(project: &Project) -> Result<Compiled, BuildError> {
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

fn rust(project: &Project) -> Result<Compiled, BuildError> {
    let rustup = || BuildError::MissingTool {
        tool: "Rust",
        install: "curl --proto '=https' -sSf https://sh.rustup.rs | sh".into(),
    };
    let cargo = find_program(project, "cargo").ok_or_else(rustup)?;
    let rustc = std::env::var_os("RUSTC")
        .map(PathBuf::from)
        .or_else(|| find_program(project, "rustc"))
        .ok_or_else(rustup)?;
    // rustc names the target's folder whether or not the target is installed.
    let mut query = Command::new(rustc);
    query.args(["--print", "target-libdir", "--target", RUST_TARGET]);
    let libraries = run(project, &mut query)?.stdout;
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
    // Every project's package is named `script`, and cargo takes packages of one name for the same
    // package. In a folder that projects share, it would hand out another project's script.
    let target_folder = std::path::absolute(project.target_folder()?)?;
    command.env("CARGO_TARGET_DIR", &target_folder).env("CARGO_BUILD_BUILD_DIR", &target_folder);
    // A shell's flags are meant for the machine's own target.
    command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    let printed = run(project, &mut command)?;
    // Cargo lists the dependencies' artifacts first, and the script's last.
    let module = printed.stdout.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    });
    let module = module.ok_or_else(|| BuildError::Failed("cargo made no .wasm file".into()))?;
    Ok(Compiled { wasm: fs::read(module)?, warnings: printed.stderr })
}

fn c(project: &Project) -> Result<Compiled, BuildError> {
    // Zig's package on PyPI installs it as `python-zig`.
    let zig = find_program(project, "zig").or_else(|| find_program(project, "python-zig"));
    let zig =
        zig.ok_or_else(|| missing_pypi_tool(project, "Zig's C compiler", "ziglang==0.17.*"))?;
    let mut command = Command::new(zig);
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
    command.arg(format!("-DRT_WORLD_{}", choice_name(project.manifest.kind).to_uppercase()));
    run_compiler(project, &mut command)
}

fn javascript(project: &Project) -> Result<Compiled, BuildError> {
    let node = find_program(project, "node").ok_or_else(|| BuildError::MissingTool {
        tool: "Node 20.19 or later",
        install: "sudo apt install nodejs npm    # or from https://nodejs.org".into(),
    })?;
    // Node looks for a package in the folders above the project too.
    let has_componentize =
        |folder: &Path| folder.join("node_modules/@bytecodealliance/componentize-js").is_dir();
    if !project.root.ancestors().any(has_componentize) {
        let install = format!("cd {} && npm install", quoted(&project.root));
        return Err(BuildError::MissingTool { tool: "ComponentizeJS", install });
    }
    let mut command = Command::new(node);
    command.args(["sdk/build.js", &choice_name(project.manifest.kind), write_world(project)?]);
    run_compiler(project, &mut command)
}

fn python(project: &Project) -> Result<Compiled, BuildError> {
    let tool = find_program(project, "componentize-py")
        .ok_or_else(|| missing_pypi_tool(project, "componentize-py", "componentize-py==0.25.*"))?;
    let mut command = Command::new(tool);
    command.args([
        "--quiet",
        "--wit-path",
        write_world(project)?,
        "--world",
        "script",
        "componentize",
        "--stub-wasi",
    ]);
    command.args(["--python-path", "src", "--python-path", "sdk"]);
    command.arg(format!("retick._worlds.{}", choice_name(project.manifest.kind)));
    if project.root.join(".venv").is_dir() {
        command.env("VIRTUAL_ENV", project.root.join(".venv"));
    }
    let Compiled { wasm, warnings } =
        match run_compiler(project, command.env("RUST_BACKTRACE", "0")) {
            Err(BuildError::Failed(errors)) => {
                return Err(BuildError::Failed(own_traceback(&errors).unwrap_or(errors)));
            }
            compiled => compiled?,
        };
    let damaged =
        |error| BuildError::Failed(format!("componentize-py made a damaged file: {error}"));
    let wasm = realloc::without_empty_blocks(&wasm).map_err(damaged)?;
    Ok(Compiled { wasm, warnings })
}

/// Extracts the script's traceback from componentize-py's output, and keeps only the frames in
/// `src`. componentize-py calls that folder `/0`.
fn own_traceback(errors: &str) -> Option<String> {
    let (_, traceback) =
        errors.split_once("AssertionError: Traceback (most recent call last):\n")?;
    let mut lines = Vec::new();
    let mut is_kept = true;
    for line in traceback.lines().take_while(|line| *line != "Caused by:") {
        // Lines that are indented further are the source of the frame above, and go with it.
        if !line.starts_with("    ") {
            is_kept = !line.starts_with("  File \"") || line.starts_with("  File \"/0/");
        }
        if is_kept {
            lines.push(line.replace("  File \"/0/", "  File \"src/"));
        }
    }
    Some(lines.join("\n").trim_end().into())
}

/// Writes one WIT file with the project's copy of the contract and the world `script`, which has
/// all that the SDK exports for this kind of script. Returns its path within the project.
fn write_world(project: &Project) -> std::io::Result<&'static str> {
    let mut parts = Vec::new();
    for entry in fs::read_dir(project.root.join("sdk/wit"))? {
        parts.push(fs::read_to_string(entry?.path())?);
    }
    // The `package` line must come first. The rest is sorted so that the folder's order does not
    // change the build.
    parts.sort_by_cached_key(|part| {
        (!part.lines().any(|line| line.starts_with("package ")), part.clone())
    });
    let mut includes = format!("include %{};", choice_name(project.manifest.kind));
    if project.manifest.kind != ScriptKind::Scoring {
        // The project's SDK exports all of these that its copy of the contract has.
        for world in ["keeper", "fast-lists"] {
            if parts.iter().any(|part| part.contains(&format!("world {world} "))) {
                includes += &format!(" include {world};");
            }
        }
    }
    parts.push(format!("world script {{ {includes} }}"));
    fs::write(project.target_folder()?.join("script.wit"), parts.join("\n"))?;
    Ok("target/script.wit")
}

fn missing_pypi_tool(project: &Project, tool: &'static str, requirement: &str) -> BuildError {
    let (python, pip) =
        if cfg!(windows) { ("py", r".venv\Scripts\pip") } else { ("python3", ".venv/bin/pip") };
    let install = format!(
        "cd {} && {python} -m venv .venv && {pip} install \"{requirement}\"",
        quoted(&project.root)
    );
    BuildError::MissingTool { tool, install }
}

/// A path as a shell would take it.
pub(crate) fn quoted(path: &Path) -> String {
    let path = path.display().to_string();
    let is_plain =
        path.chars().all(|character| character.is_alphanumeric() || r"/\:._-".contains(character));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

/// A program among those installed in the project, or else on the `PATH`.
fn find_program(project: &Project, program: &str) -> Option<PathBuf> {
    let own = [".venv/bin", ".venv/Scripts"].map(|folder| project.root.join(folder));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let folders = own.into_iter().chain(std::env::split_paths(&path));
    let mut files = folders
        .flat_map(|folder| endings.iter().map(move |end| folder.join(format!("{program}{end}"))));
    // The program is run in the project's folder, where a relative path would mean something else.
    std::path::absolute(files.find(|file| file.is_file())?).ok()
}

/// Runs a compiler that takes `-o FILE`.
fn run_compiler(project: &Project, command: &mut Command) -> Result<Compiled, BuildError> {
    let output = project.target_folder()?.join("script.wasm");
    let Printed { stdout, stderr } = run(project, command.arg("-o").arg(&output))?;
    Ok(Compiled { wasm: fs::read(output)?, warnings: stdout + &stderr })
}

/// Runs a program in the project's folder.
fn run(project: &Project, command: &mut Command) -> Result<Printed, BuildError> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.current_dir(&project.root).env("NO_COLOR", "1").stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| BuildError::Failed(format!("cannot run {program}: {error}")))?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() {
        Ok(Printed { stdout, stderr })
    } else if stderr.trim().is_empty() {
        Err(BuildError::Failed(format!("{program} ended with {}", output.status)))
    } else {
        Err(BuildError::Failed(stderr.trim().into()))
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
