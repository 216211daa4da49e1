//! From the files of one pipeline to a module for each stage and an `info.json`.

use super::case::Case;
use super::files::{FileError, Source, spirv_bytes, write_all};
use crate::front::spirv;
use crate::ir::{Program, Stage};
use crate::target::DescriptorKind;
use crate::{Bindings, Emitter, Error, Module, Optimisation, Profile, RuntimeInfo, Shader, ShaderInfo, emit_pipeline};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The version of `info.json`.
pub const INFO_VERSION: u32 = 1;

/// A setting that is absent comes from the cases among the inputs, or else has its default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub profile: Option<Profile>,
    pub runtime: Option<RuntimeInfo>,
    pub optimisation: Option<Optimisation>,
    pub spirv: spirv::Options,
}

/// Writes `STAGE.spv` for each stage, and `info.json`, into `folder`; or nothing, if any stage fails.
pub fn recompile(inputs: &[PathBuf], options: &Options, folder: &Path) -> Result<Vec<Module>, FileError> {
    let mut pipeline = Pipeline::default();
    for path in inputs {
        pipeline.add(path, options)?;
    }
    let modules = pipeline.compile(options)?;
    let named = |module: &Module| (format!("{}.spv", module.info.stage), spirv_bytes(&module.words));
    let mut files: Vec<_> = modules.iter().map(named).collect();
    files.push(("info.json".to_owned(), info_json(&modules)));

    let outputs: Vec<_> = files.iter().filter_map(|(name, _)| folder.join(name).canonicalize().ok()).collect();
    if let Some(input) = inputs.iter().find(|input| input.canonicalize().is_ok_and(|real| outputs.contains(&real))) {
        return Err(FileError::new(input, "the output would overwrite this input; choose another folder"));
    }
    write_all(folder, &files).map(|()| modules)
}

#[derive(Default)]
struct Pipeline<'a> {
    stages: BTreeMap<Stage, (&'a Path, Program)>,
    /// The settings of each text input.
    cases: Vec<(&'a Path, Case)>,
}

impl<'a> Pipeline<'a> {
    fn add(&mut self, path: &'a Path, options: &Options) -> Result<(), FileError> {
        let programs = match Source::read(path)? {
            Source::Spirv(words) => {
                vec![spirv::translate(&words, &options.spirv).map_err(|error| FileError::new(path, error))?]
            }
            Source::Case(mut case) => {
                let programs = std::mem::take(&mut case.stages);
                self.cases.push((path, *case));
                programs
            }
        };
        for program in programs {
            let stage = program.stage;
            if let Some((other, _)) = self.stages.insert(stage, (path, program)) {
                let cause = format!("a pipeline has one {stage} stage, and {} already gives it", other.display());
                return Err(FileError::new(path, cause));
            }
        }
        Ok(())
    }

    /// The setting that was chosen, or else the one on which the cases that have it agree.
    fn setting<T: Clone + Default + PartialEq>(
        &self,
        name: &str,
        chosen: &Option<T>,
        of_case: fn(&Case) -> &T,
    ) -> Result<T, FileError> {
        let stated = self.cases.iter().map(|(path, case)| (path, of_case(case)));
        let mut stated = stated.filter(|(_, setting)| **setting != T::default());
        match (chosen, stated.next()) {
            (None, Some((first, setting))) => match stated.find(|(_, other)| *other != setting) {
                Some((path, _)) => Err(FileError::new(path, format!("its {name} is not that of {}", first.display()))),
                None => Ok(setting.clone()),
            },
            _ => Ok(chosen.clone().unwrap_or_default()),
        }
    }

    fn compile(self, options: &Options) -> Result<Vec<Module>, FileError> {
        let profile = self.setting("profile", &options.profile, |case| &case.profile)?;
        let runtime = self.setting("runtime state", &options.runtime, |case| &case.runtime)?;
        let optimisation = self.setting("optimisation", &options.optimisation, |case| &case.optimisation)?;
        let (mut paths, mut shaders) = (Vec::new(), Vec::new());
        for (path, program) in self.stages.into_values() {
            let shader = Shader::with_options(program, &profile, optimisation, &mut ());
            shaders.push(shader.map_err(|error| FileError::new(path, error))?);
            paths.push(path);
        }
        let shaders: Vec<_> = shaders.iter().collect();
        emit_pipeline(&shaders, &runtime, &mut Bindings::default(), &mut Emitter::default(), &mut ()).map_err(|error| {
            let path = paths.get(stage_at_fault(&shaders, &runtime, &error)).copied();
            FileError::new(path.unwrap_or(Path::new("")), error)
        })
    }
}

/// The position of the stage that `error` is about: the one that it names, or that gives it alone, or else the last.
fn stage_at_fault(shaders: &[&Shader], runtime: &RuntimeInfo, error: &Error) -> usize {
    let is_at_fault = |shader: &&Shader| match error {
        Error::State { stage, .. } => shader.stage() == *stage,
        _ => {
            let state = runtime.for_stage(shader.stage(), true);
            shader.emit(&state, &mut Bindings::default(), &mut Emitter::default()).is_err_and(|own| own == *error)
        }
    };
    shaders.iter().position(is_at_fault).unwrap_or(shaders.len().saturating_sub(1))
}

#[derive(Serialize)]
struct InfoFile<'a> {
    version: u32,
    stages: BTreeMap<Stage, StageInfo<'a>>,
}

/// A `ShaderInfo`, and its descriptors sorted into the lists that a host binds.
#[derive(Serialize)]
struct StageInfo<'a> {
    #[serde(flatten)]
    info: &'a ShaderInfo,
    uniform_buffers: Vec<Bound>,
    storage_buffers: Vec<Bound>,
    textures: Vec<Bound>,
    images: Vec<Bound>,
}

#[derive(Serialize)]
struct Bound {
    set: u32,
    binding: u32,
}

impl<'a> StageInfo<'a> {
    fn new(info: &'a ShaderInfo) -> Self {
        use DescriptorKind as Kind;
        let list = |kinds: &[Kind]| {
            let listed = info.descriptors.iter().filter(|descriptor| kinds.contains(&descriptor.kind));
            listed.map(|descriptor| Bound { set: descriptor.set, binding: descriptor.binding }).collect()
        };
        Self {
            info,
            uniform_buffers: list(&[Kind::UniformBuffer]),
            storage_buffers: list(&[Kind::StorageBuffer]),
            textures: list(&[Kind::CombinedImageSampler, Kind::SampledImage, Kind::UniformTexelBuffer]),
            images: list(&[Kind::StorageImage, Kind::StorageTexelBuffer]),
        }
    }
}

fn info_json(modules: &[Module]) -> Vec<u8> {
    let stages = modules.iter().map(|module| (module.info.stage, StageInfo::new(&module.info))).collect();
    super::files::json_bytes(&InfoFile { version: INFO_VERSION, stages })
}
