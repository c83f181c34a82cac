//! What `retick dev` works on: a project, or a lone file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use retick_script::{Engine, EngineOptions};

use crate::lone_file;
use crate::project::{Built, MANIFEST, Project, ScriptKind, Target, Toolbox};

pub(crate) const SCORING_ADVICE: &str =
    "a scoring script plays no part in a match; try it with `retick check` or `retick queue-sim`";

pub(crate) enum Subject {
    Project(Project),
    File { path: PathBuf, name: String },
}

impl Subject {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        ensure!(path.exists(), "there is no {}", path.display());
        if lone_file::is_lone_file(path) {
            return Ok(Self::File { path: path.into(), name: lone_file::name_of(path)? });
        }
        let project = Project::open(path)?;
        ensure!(project.manifest.kind != ScriptKind::Scoring, SCORING_ADVICE);
        Ok(Self::Project(project))
    }

    pub(crate) fn toolbox(&self) -> std::io::Result<Toolbox> {
        match self {
            Self::Project(project) => project.toolbox(),
            // A lone file gets no cache of compiled code, so that nothing is left beside it.
            Self::File { .. } => Engine::new(EngineOptions::default()).map(Toolbox::new),
        }
    }

    pub(crate) fn project(&self) -> Option<&Project> {
        match self {
            Self::Project(project) => Some(project),
            Self::File { .. } => None,
        }
    }

    /// The script's name.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Project(project) => &project.manifest.name,
            Self::File { name, .. } => name,
        }
    }

    /// The folder from which faults name its files.
    pub(crate) fn root(&self) -> &Path {
        match self {
            Self::Project(project) => &project.root,
            Self::File { path, .. } => path.parent().unwrap_or(path),
        }
    }

    /// The file that messages about the built script name.
    pub(crate) fn origin(&self) -> PathBuf {
        match self {
            Self::Project(project) => project.output(),
            Self::File { path, .. } => path.clone(),
        }
    }

    /// The files that a person edits.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Project(project) => project.sources().unwrap_or_default(),
            Self::File { path, .. } => vec![path.clone()],
        }
    }

    /// Reads a project's manifest again.
    pub(crate) fn reopen(&mut self) -> Result<()> {
        if let Self::Project(project) = self {
            *project = Project::open(&project.root.join(MANIFEST))?;
        }
        Ok(())
    }

    pub(crate) fn compile(&self, tools: &mut Toolbox) -> Result<Built> {
        match self {
            Self::Project(project) => {
                let built = project.compile(tools, Target::Script)?;
                project.write_output(&built.component)?;
                Ok(built)
            }
            Self::File { path, .. } => {
                let component = lone_file::compile(path, &tools.engine)??;
                Ok(Built { component, warnings: String::new() })
            }
        }
    }
}
