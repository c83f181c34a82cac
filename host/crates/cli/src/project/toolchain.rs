//! Finds and runs each language's compiler.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use retick_library::project::{Choice, Language, script_sources, test_sources};
use retick_script::{Engine, ScriptError};

use super::Project;
use super::python::{self, PythonInterpreter};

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

/// What builds keep from one to the next.
pub(crate) struct Toolbox {
    pub(crate) engine: Engine,
    python: Option<PythonInterpreter>,
}

/// Which of a project's components to build.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Script,
    /// Not for Rust, whose tests are built by cargo.
    Tests,
}

impl From<ScriptError> for BuildError {
    fn from(error: ScriptError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Toolbox {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { engine, python: None }
    }

    pub(super) fn compile(
        &mut self,
        project: &Project,
        target: Target,
    ) -> Result<Compiled, BuildError> {
        let sources = || {
            let read = if target == Target::Tests { test_sources } else { script_sources };
            read(&project.root, &project.manifest)
                .map_err(|why| BuildError::Failed(why.to_string()))
        };
        match project.manifest.language {
            Language::Lua | Language::Js | Language::Ts => {
                Ok(Compiled { wasm: self.engine.join(&sources()?)?, warnings: String::new() })
            }
            Language::Python => {
                python::compile(project, &self.engine, &sources()?, &mut self.python)
            }
            _ if !project.root.join("sdk").is_dir() => Err(BuildError::Failed(
                "the project has no `sdk` folder; `retick build --refresh` writes it".into(),
            )),
            Language::Rust => rust(project),
            Language::C => c(project, target),
        }
    }
}

fn missing_rust() -> BuildError {
    let install = if cfg!(windows) {
        "winget install Rustlang.Rustup"
    } else {
        "curl --proto '=https' -sSf https://sh.rustup.rs | sh"
    };
    BuildError::MissingTool { tool: "Rust", install: install.into() }
}

/// Cargo, set up to build in the project's own folder.
pub(crate) fn cargo(project: &Project) -> Result<Command, BuildError> {
    let mut command = Command::new(find_program(project, "cargo").ok_or_else(missing_rust)?);
    // Every project's package is named `script`, and cargo takes packages of one name for the same
    // package. In a folder that projects share, it would hand out another project's script.
    let target_folder = std::path::absolute(project.target_folder()?)?;
    command.env("CARGO_TARGET_DIR", &target_folder).env("CARGO_BUILD_BUILD_DIR", &target_folder);
    command.current_dir(&project.root);
    Ok(command)
}

fn rust(project: &Project) -> Result<Compiled, BuildError> {
    let mut command = cargo(project)?;
    let rustc = std::env::var_os("RUSTC")
        .map(PathBuf::from)
        .or_else(|| find_program(project, "rustc"))
        .ok_or_else(missing_rust)?;
    // rustc names the target's folder whether or not the target is installed.
    let mut query = Command::new(rustc);
    query.args(["--print", "target-libdir", "--target", RUST_TARGET]);
    let libraries = run(project, &mut query)?.stdout;
    if !Path::new(libraries.trim()).is_dir() {
        let install = format!("rustup target add {RUST_TARGET}");
        return Err(BuildError::MissingTool { tool: "Rust's WebAssembly target", install });
    }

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

fn c(project: &Project, target: Target) -> Result<Compiled, BuildError> {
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
    command.arg(format!("-DRT_WORLD_{}", project.manifest.kind.name().to_uppercase()));
    command.args((target == Target::Tests).then_some("-DRT_TESTS"));
    run_compiler(project, &mut command)
}

pub(super) fn missing_pypi_tool(
    project: &Project,
    tool: &'static str,
    requirement: &str,
) -> BuildError {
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
    if is_plain {
        path
    } else if cfg!(windows) {
        // `cmd` knows no other quotes, and no path there has one of these.
        format!("\"{path}\"")
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
}

/// A program among those installed in the project, or else on the `PATH`.
pub(super) fn find_program(project: &Project, program: &str) -> Option<PathBuf> {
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
pub(super) fn run_compiler(
    project: &Project,
    command: &mut Command,
) -> Result<Compiled, BuildError> {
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
