//! A script's file in a library: a component, a core module or source.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use retick_core::content::{Content, ContentHash, LazyFile};
use retick_core::toml_file::FileError;
use retick_script::source::Sources;
use retick_script::{Engine, Script, earlier_component, to_component};

use crate::Loaded;
use crate::files::File;

type Hashed = (ContentHash, Arc<[u8]>);

/// A script's file, which is compiled on first use.
pub struct ScriptFile {
    pub origin: String,
    /// The hash of the file itself.
    pub hash: Option<ContentHash>,
    component: Component,
    compiled: OnceLock<Loaded<Script>>,
}

enum Component {
    Ready {
        component: Result<Hashed, FileError>,
        /// Another component of the same file, which old saves may name.
        earlier: Option<Hashed>,
    },
    FromSource(Arc<Joined>),
}

/// The component of some source. Making it needs a compiled interpreter, so it waits until a match
/// needs it.
struct Joined {
    /// A panic leaves `component` empty, and it is made again.
    engine: AssertUnwindSafe<Engine>,
    origin: String,
    sources: Sources,
    component: OnceLock<Result<Hashed, FileError>>,
}

fn hashed(bytes: Vec<u8>) -> Hashed {
    (ContentHash::of(&bytes), bytes.into())
}

impl ScriptFile {
    pub fn new(engine: &Engine, file: &File) -> Self {
        let origin = file.origin.clone();
        let component = match file.bytes.as_deref().ok().and_then(Sources::from_bytes) {
            Some(sources) => Component::FromSource(Arc::new(Joined {
                engine: AssertUnwindSafe(engine.clone()),
                origin: origin.clone(),
                sources,
                component: OnceLock::new(),
            })),
            None => Component::of_wasm(engine, file),
        };
        Self { origin, hash: file.hash, component, compiled: OnceLock::new() }
    }

    /// Lets its components be found by their hashes.
    pub fn add_to(&self, content: &mut Content) {
        match &self.component {
            Component::Ready { component, earlier } => {
                for (hash, bytes) in component.iter().chain(earlier) {
                    content.insert_hashed(*hash, bytes.clone());
                }
            }
            Component::FromSource(joined) => content.insert_lazy(joined.clone()),
        }
    }

    pub fn compile(&self, engine: &Engine) -> Loaded<Script> {
        let compile = || {
            let (_, component) = match &self.component {
                Component::Ready { component, .. } => component.clone()?,
                Component::FromSource(joined) => joined.component().clone()?,
            };
            engine.script(&component).map_err(|error| FileError::new(&self.origin, error))
        };
        self.compiled.get_or_init(compile).clone()
    }
}

impl Component {
    fn of_wasm(engine: &Engine, file: &File) -> Self {
        let component =
            file.hashed().and_then(|(hash, bytes)| match to_component(&bytes, engine.limits()) {
                // The file is a component already, so its hash is known.
                Ok(Cow::Borrowed(_)) => Ok((hash, bytes.clone())),
                Ok(Cow::Owned(component)) => Ok(hashed(component)),
                Err(error) => Err(FileError::new(&file.origin, error)),
            });
        let usable_bytes = file.bytes.as_ref().ok().filter(|_| component.is_ok());
        let earlier = usable_bytes.and_then(|bytes| earlier_component(bytes)).map(hashed);
        Self::Ready { component, earlier }
    }
}

impl Joined {
    fn component(&self) -> &Result<Hashed, FileError> {
        self.component.get_or_init(|| {
            let component = self.engine.join(&self.sources);
            component.map(hashed).map_err(|error| FileError::new(&self.origin, error))
        })
    }
}

impl LazyFile for Joined {
    fn peek(&self) -> Option<&Hashed> {
        self.component.get()?.as_ref().ok()
    }

    fn make(&self) {
        self.component();
    }
}
