//! The interpreters that the host carries, with their SDKs.

use std::sync::{Arc, OnceLock};

use include_dir::Dir;
use retick_assets::{LUA, LUA_LICENCE, QUICKJS, QUICKJS_LICENCE, SDK, TYPESCRIPT};
use retick_core::text::printable;

use wasm_encoder::{ComponentSection, CustomSection};

use super::interpreter::{File, LOAD_FUEL};
use super::{Interpreter, JoinError, SourceLanguage, Sources};
use crate::explanation::Explanation;
use crate::sandbox::{Program, Sandbox};
use crate::wit::call_stack::Frame;
use crate::wit::exports::StripTypes;
use crate::wit::type_stripper::Mistake;
use crate::{Engine, ScriptError};

/// An interpreter in the binary.
struct Carried {
    component: &'static [u8],
    licence: &'static str,
    /// Its folder among the SDKs.
    sdk: &'static str,
    /// The file of that SDK that loads the others.
    first_file: &'static str,
}

static CARRIED_LUA: Carried = Carried {
    component: LUA,
    licence: LUA_LICENCE,
    sdk: "lua",
    first_file: "sdk/retick/start.lua",
};
static CARRIED_QUICKJS: Carried =
    Carried { component: QUICKJS, licence: QUICKJS_LICENCE, sdk: "js", first_file: "sdk/start.js" };

impl Carried {
    /// Every script passes its interpreter on to players, so the licence goes with it.
    fn component(&self) -> Arc<[u8]> {
        let mut component = self.component.to_vec();
        let licence = self.licence.replace("\r\n", "\n");
        let section = CustomSection { name: "licence".into(), data: licence.as_bytes().into() };
        section.append_to_component(&mut component);
        component.into()
    }
}

/// Each is compiled when it is first needed, and then kept for as long as its engine.
#[derive(Default)]
pub struct BuiltinInterpreters {
    lua: OnceLock<Result<Interpreter, ScriptError>>,
    quickjs: OnceLock<Result<Interpreter, ScriptError>>,
    typescript: OnceLock<Result<Arc<Program>, ScriptError>>,
}

impl Engine {
    /// The component that some Lua, JavaScript or TypeScript gives.
    #[doc(hidden)]
    pub fn join(&self, sources: &Sources) -> Result<Vec<u8>, ScriptError> {
        let language = sources.entries.first().and_then(|entry| SourceLanguage::of(entry));
        let (slot, carried) = match language {
            Some(SourceLanguage::Lua) => (&self.interpreters().lua, &CARRIED_LUA),
            Some(SourceLanguage::JavaScript) => (&self.interpreters().quickjs, &CARRIED_QUICKJS),
            None => return Err(ScriptError::Source("it has no .lua, .js or .ts file".into())),
        };

        let mut files = Vec::new();
        add_sdk(SDK.get_dir(carried.sdk).expect("each language has an SDK"), "sdk", &mut files);
        files.sort_by_cached_key(|file| (file.path != carried.first_file, file.path.clone()));
        // One budget covers all the TypeScript, however many files it has.
        let mut fuel = LOAD_FUEL;
        for (path, text) in &sources.texts {
            let is_typescript = path.to_ascii_lowercase().ends_with(".ts");
            let code = if is_typescript {
                self.strip_types(sources, path, &mut fuel)?
            } else {
                text.clone()
            };
            files.push(File { path: path.clone(), contents: code.into() });
        }

        let interpreter = slot.get_or_init(|| Interpreter::new(self, carried.component()));
        match interpreter.as_ref().map_err(Clone::clone)?.join_files(sources, &files) {
            Ok(component) => Ok(component),
            Err(JoinError::Failed(error)) => Err(error),
            Err(other) => Err(ScriptError::Source(other.to_string())),
        }
    }

    /// One of the sources as JavaScript.
    fn strip_types(
        &self,
        sources: &Sources,
        path: &str,
        fuel: &mut u64,
    ) -> Result<String, ScriptError> {
        let program =
            self.interpreters().typescript.get_or_init(|| Ok(self.program(TYPESCRIPT)?.0));
        let program = program.as_ref().map_err(Clone::clone)?;
        let mut sandbox = Sandbox::new(program)?;
        sandbox.set_fuel(*fuel);
        let function = program.export::<StripTypes>()?;
        let stripped = sandbox.call::<StripTypes>(function, None, &(&sources.texts[path],));
        *fuel = sandbox.fuel();
        let explanation = match stripped {
            Ok(Ok(code)) => return Ok(code),
            Ok(Err(Mistake { line, message })) => {
                let place = Frame { file: path.into(), line, function: String::new() };
                Explanation::located(&printable(&message, 1000), vec![place], &sources.texts)
            }
            Err(trap) => Explanation::plain(format!(
                "{path} is too large or too deeply nested to read as TypeScript: the parser {trap}"
            )),
        };
        Err(ScriptError::Source(explanation.to_string()))
    }
}

/// Lists the code in a folder of an SDK.
fn add_sdk(folder: &Dir<'_>, path: &str, files: &mut Vec<File>) {
    let inner = |entry: &std::path::Path| {
        format!("{path}/{}", entry.file_name().unwrap_or_default().to_string_lossy())
    };
    for file in folder.files() {
        let path = inner(file.path());
        if SourceLanguage::of(&path).is_some() && !path.ends_with(".d.ts") {
            // Git may have checked it out with the line ends of Windows.
            let text = file.contents_utf8().unwrap_or_default().replace("\r\n", "\n");
            files.push(File { path, contents: text.into() });
        }
    }
    for folder in folder.dirs() {
        add_sdk(folder, &inner(folder.path()), files);
    }
}
