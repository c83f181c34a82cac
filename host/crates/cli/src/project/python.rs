//! Building a Python script.
//!
//! componentize-py takes many seconds, so it only builds an interpreter, with the SDK and the
//! libraries that the project imports. That is kept in `target`. Each build then loads the
//! project's source into it, as the host does for Lua.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use retick_assets::{SDK, WIT};
use retick_core::content::ContentHash;
use retick_script::source::{Interpreter, JoinError, Product, Sources};
use retick_script::{Engine, ScriptError};
use serde::{Deserialize, Serialize};

use super::scaffold::{embedded, unpack};
use super::toolchain::{BuildError, Compiled, find_program, missing_pypi_tool, run_compiler};
use super::{Project, realloc};

/// A build with more modules may show that still more are needed, by an import that no text shows.
const MAX_BUILDS: usize = 4;

const SLOW_WARNING: &str = "The script's top level uses files, so each build makes a whole \
                            interpreter. Keep that data in a .py file to build in under a second.\n";

/// What an interpreter was built from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Recipe {
    /// Changes with the SDK, with componentize-py, and when a package is installed.
    tools: ContentHash,
    modules: BTreeSet<String>,
}

/// A project's interpreter, compiled.
pub(super) struct PythonInterpreter {
    recipe: Recipe,
    interpreter: Interpreter,
}

struct Build<'a> {
    project: &'a Project,
    engine: &'a Engine,
    componentize: PathBuf,
    /// Where the interpreter and all that goes into it are kept.
    folder: PathBuf,
}

/// Makes a component of some sources. `kept` holds the interpreter from one call to the next.
pub(super) fn compile(
    project: &Project,
    engine: &Engine,
    sources: &Sources,
    kept: &mut Option<PythonInterpreter>,
) -> Result<Compiled, BuildError> {
    let componentize = find_program(project, "componentize-py")
        .ok_or_else(|| missing_pypi_tool(project, "componentize-py", "componentize-py==0.25.*"))?;
    let folder = project.target_folder()?.join("python");
    let build = Build { project, engine, componentize, folder };
    let tools = build.tools_hash();
    let mut current = match kept.take().filter(|kept| kept.recipe.tools == tools) {
        Some(kept) => kept,
        None => match build.read_kept(tools) {
            Some(kept) => kept,
            None => build.build_and_keep(Recipe { tools, modules: likely_imports(sources) })?,
        },
    };

    for _ in 0..MAX_BUILDS {
        let joined = current.interpreter.join(sources);
        let mut recipe = current.recipe.clone();
        *kept = Some(current);
        match joined {
            Ok(wasm) => return Ok(Compiled { wasm, warnings: String::new() }),
            Err(JoinError::Failed(error)) => return Err(error.into()),
            Err(JoinError::NeedsModules(names)) => recipe.modules.extend(names),
            Err(JoinError::NeedsFileSystem) => break,
        }
        current = build.build_and_keep(recipe)?;
    }

    // The script is run during the build itself, where it can have any module or file.
    let modules = kept.iter().flat_map(|kept| kept.recipe.modules.clone()).collect();
    let whole = build.componentize(&modules, true)?;
    let joined = Interpreter::new(engine, whole.into())?.join(sources);
    let wasm = joined.map_err(|error| BuildError::Failed(error.to_string()))?;
    let is_script = sources.product != Some(Product::Tests);
    Ok(Compiled { wasm, warnings: if is_script { SLOW_WARNING.into() } else { String::new() } })
}

impl Build<'_> {
    fn tools_hash(&self) -> ContentHash {
        let mut facts = String::new();
        let mut folders = vec![&WIT, embedded(&SDK, "python")];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            facts.extend(folder.files().filter_map(|file| file.contents_utf8()));
        }
        // Installing a package changes the time of the folder that it goes in.
        for path in self.package_folders().iter().chain([&self.componentize]) {
            facts += &format!("{:?}", fs::metadata(path).and_then(|it| it.modified()).ok());
        }
        ContentHash::of(facts.as_bytes())
    }

    fn virtual_environment(&self) -> Option<PathBuf> {
        let own = Some(self.project.root.join(".venv")).filter(|folder| folder.is_dir());
        own.or_else(|| std::env::var_os("VIRTUAL_ENV").map(PathBuf::from))
    }

    fn package_folders(&self) -> Vec<PathBuf> {
        let Some(environment) = self.virtual_environment() else { return Vec::new() };
        let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
        // Windows has no folder for the version.
        let folders = versions.map(|version| version.path()).chain([environment.join("Lib")]);
        let mut folders: Vec<_> = folders.map(|folder| folder.join("site-packages")).collect();
        folders.sort();
        folders
    }

    /// The interpreter of an earlier build, unless that is out of date or damaged.
    fn read_kept(&self, tools: ContentHash) -> Option<PythonInterpreter> {
        let recipe: Recipe = serde_json::from_slice(&fs::read(self.recipe_file()).ok()?).ok()?;
        if recipe.tools != tools {
            return None;
        }
        let component = fs::read(self.folder.join("interpreter.wasm")).ok()?;
        let interpreter = Interpreter::new(self.engine, component.into()).ok()?;
        Some(PythonInterpreter { recipe, interpreter })
    }

    fn recipe_file(&self) -> PathBuf {
        self.folder.join("recipe.json")
    }

    fn build_and_keep(&self, recipe: Recipe) -> Result<PythonInterpreter, BuildError> {
        tracing::info!("building Python with the libraries that the project imports");
        let component = self.componentize(&recipe.modules, false)?;
        // The recipe is written last, so that it never stands beside another's interpreter.
        _ = fs::remove_file(self.recipe_file());
        fs::write(self.folder.join("interpreter.wasm"), &component)?;
        fs::write(self.recipe_file(), serde_json::to_vec(&recipe).map_err(std::io::Error::from)?)?;
        let interpreter = Interpreter::new(self.engine, component.into())?;
        Ok(PythonInterpreter { recipe, interpreter })
    }

    fn componentize(
        &self,
        modules: &BTreeSet<String>,
        runs_script: bool,
    ) -> Result<Vec<u8>, BuildError> {
        // The host's own SDK is used, whatever copy the project has for its editor.
        let inputs = self.folder.join("inputs");
        _ = fs::remove_dir_all(&inputs);
        unpack(embedded(&SDK, "python"), &inputs.join("sdk"))?;
        unpack(&WIT, &inputs.join("wit"))?;
        // A JSON list of strings is a Python one too.
        let plan = format!(
            "MODULES = {}\nRUNS_SCRIPT = {}\n",
            serde_json::json!(modules),
            if runs_script { "True" } else { "False" }
        );
        fs::write(inputs.join("sdk/retick_plan.py"), plan)?;

        let mut command = Command::new(&self.componentize);
        command.args(["--quiet", "--world", "interpreter", "--wit-path"]).arg(inputs.join("wit"));
        command.args(["componentize", "--stub-wasi", "retick._interpreter"]);
        // componentize-py calls the first of these folders `/0`, which is to mean the script's own.
        let empty = inputs.join("empty");
        fs::create_dir(&empty)?;
        command.arg("--python-path").arg(if runs_script { Path::new("src") } else { &empty });
        command.arg("--python-path").arg(inputs.join("sdk"));
        command.envs(self.virtual_environment().map(|folder| ("VIRTUAL_ENV", folder)));
        let wasm = match run_compiler(self.project, command.env("RUST_BACKTRACE", "0")) {
            Err(BuildError::Failed(errors)) => {
                return Err(BuildError::Failed(own_traceback(&errors).unwrap_or(errors)));
            }
            compiled => compiled?.wasm,
        };
        Ok(realloc::without_empty_blocks(&wasm).map_err(ScriptError::from)?)
    }
}

/// A guess at the libraries that some sources import, so that one build is usually enough. Python
/// then finds out exactly.
fn likely_imports(sources: &Sources) -> BTreeSet<String> {
    let mut modules = BTreeSet::<String>::new();
    for line in sources.texts().values().flat_map(|text| text.lines()) {
        let words: Vec<_> = line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["import", module, ..] | ["from", module, "import", ..] => {
                modules.insert(module.into())
            }
            _ => false,
        };
    }
    // One of the script's own modules would count as a library that is not to be had.
    let is_own = |module: &String| {
        let top = module.split('.').next().unwrap_or_default();
        let paths = [format!("src/{top}.py"), format!("src/{top}/"), format!("{top}/")];
        sources.texts().keys().any(|path| paths.iter().any(|own| path.starts_with(own)))
    };
    modules.retain(|module| !module.starts_with('.') && !is_own(module));
    modules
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
