//! From the files of one pipeline to a module for each stage and an `info.json`.

use super::case::Case;
use super::files::{FileError, is_same_file, read, spirv_bytes, write_all};
use super::input::machine_code::{self, MachineCode, is_machine_code};
use super::input::{Input, Selection, Selector, assembly, with_spec_hint};
use super::texture_info::TextureInfo;
use serde::Serialize;
use shadewright_recompiler::front::assembly as text;
use shadewright_recompiler::front::maxwell::{BankPlace, Resource, Resources};
use shadewright_recompiler::ir::{BuiltIn, Program, Role, Stage};
use shadewright_recompiler::target::DescriptorKind;
use shadewright_recompiler::{
    Bindings, DescriptorInfo, Diagnostic, Emitter, Error, Module, Observer, Optimisation, Profile, RuntimeInfo, Shader,
    ShaderInfo, emit_pipeline,
};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The version of `info.json`.
const INFO_VERSION: u32 = 1;

/// A setting that is absent comes from the cases among the inputs, or else has its default. The default profile of
/// a SPIR-V module is the host that it was written for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub profile: Option<Profile>,
    pub runtime: Option<RuntimeInfo>,
    pub optimisation: Option<Optimisation>,
    pub spirv: Selection,
    pub maxwell: machine_code::Options,
    pub text: text::Options,
}

/// What [`recompile`] has written.
pub struct Output {
    pub modules: Vec<Module>,
    /// The text of `info.json`.
    pub info: String,
    /// Modules of an earlier run that are still in the folder, and look like stages of this pipeline.
    pub stale: Vec<PathBuf>,
}

/// Writes `STAGE.spv` for each stage, and `info.json`, into `folder`; or nothing, if any stage fails. The observer sees
/// each stage as it is read, under the name `input`, and after each pass.
pub fn recompile(
    inputs: &[PathBuf],
    options: &Options,
    folder: &Path,
    observer: &mut dyn Observer,
) -> Result<Output, FileError> {
    let (mut pipeline, mut selector) = (Pipeline::default(), Selector::new(&options.spirv));
    for path in inputs {
        pipeline.add(path, options, &mut selector)?;
    }
    selector.finish().map_err(|cause| FileError::new(inputs.first().map_or(folder, PathBuf::as_path), cause))?;
    let profile = pipeline.setting("profile", &options.profile, |case| &case.profile)?;
    pipeline.translate_machine_code(&options.maxwell, &profile)?;
    pipeline.divide_distances(options.text)?;
    let mut guest_stages = std::mem::take(&mut pipeline.guest_stages);
    let mut modules = pipeline.compile(options, &profile, observer)?;
    for module in &mut modules {
        let guest = guest_stages.entry(module.info.stage).or_default();
        module.info.diagnostics.append(&mut guest.diagnostics);
        module.info.state = guest.slots.state().to_vec();
    }
    let named = |module: &Module| (format!("{}.spv", module.info.stage), spirv_bytes(&module.words));
    let mut files: Vec<_> = modules.iter().map(named).collect();
    let info = info_json(&modules, &guest_stages);
    files.push(("info.json".to_owned(), info.clone()));

    let input_at = |name: &String| {
        inputs.iter().chain(&options.maxwell.vertex_a).find(|input| is_same_file(input, &folder.join(name)))
    };
    if let Some(input) = files.iter().find_map(|(name, _)| input_at(name)) {
        return Err(FileError::new(input, "the output would overwrite this input; choose another folder"));
    }
    write_all(folder, &files)?;
    let names = Stage::ALL.iter().map(|stage| format!("{stage}.spv"));
    let others = names.filter(|other| files.iter().all(|(name, _)| name != other) && input_at(other).is_none());
    let stale = others.map(|name| folder.join(name)).filter(|path| path.exists()).collect();
    Ok(Output { modules, info: String::from_utf8_lossy(&info).into_owned(), stale })
}

/// What the front end says of a stage of guest code. Any other stage has the default.
#[derive(Default)]
struct GuestStage {
    /// Of Maxwell code.
    resources: Resources,
    /// Of TGSI, or of an ARB program.
    slots: text::Resources,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Default)]
struct Pipeline<'a> {
    stages: BTreeMap<Stage, (&'a Path, Program)>,
    /// For the stages that come from SPIR-V modules, the hosts that those were written for.
    own_hosts: BTreeMap<Stage, Profile>,
    /// The settings of each text input.
    cases: Vec<(&'a Path, Case)>,
    /// Not among the stages yet, since its translation depends on the profile.
    machine_code: Vec<MachineCode<'a>>,
    guest_stages: BTreeMap<Stage, GuestStage>,
    /// The files of the stages that are TGSI or ARB programs.
    texts: BTreeMap<Stage, Vec<u8>>,
}

impl<'a> Pipeline<'a> {
    fn add(&mut self, path: &'a Path, options: &'a Options, selector: &mut Selector) -> Result<(), FileError> {
        let bytes = read(path)?;
        if let Some(translation) = assembly::translate(path, &bytes, &options.text) {
            let text::Translation { program, resources: slots, diagnostics } = translation?;
            self.guest_stages.insert(program.stage, GuestStage { slots, diagnostics, ..GuestStage::default() });
            self.texts.insert(program.stage, bytes);
            return self.add_stage(path, program);
        } else if options.maxwell.compute.is_some() || is_machine_code(path, &bytes) {
            self.machine_code.push(MachineCode::parse(path, &bytes, &options.maxwell)?);
            return Ok(());
        }
        let programs = match Input::parse(path, &bytes)? {
            Input::Spirv(words) => {
                let programs = selector.translate(&words).map_err(|cause| FileError::new(path, cause))?;
                self.own_hosts.extend(programs.iter().map(|program| (program.stage, Profile::for_module(&words))));
                programs
            }
            Input::Case(mut case) => {
                if !case.source.is_ir() {
                    case.profile = options.profile.unwrap_or(case.profile);
                    *case = crate::language::translate(&case)
                        .map_err(|verdict| FileError::new(path, verdict.into_message()))?;
                }
                let programs = case.source.programs().to_vec();
                self.cases.push((path, *case));
                programs
            }
        };
        programs.into_iter().try_for_each(|program| self.add_stage(path, program))
    }

    fn add_stage(&mut self, path: &'a Path, program: Program) -> Result<(), FileError> {
        let stage = program.stage;
        self.stages.insert(stage, (path, program)).map_or(Ok(()), |(other, _)| {
            Err(FileError::new(
                path,
                format!("a pipeline has one {stage} stage, and {} already gives it", other.display()),
            ))
        })
    }

    fn translate_machine_code(&mut self, options: &machine_code::Options, profile: &Profile) -> Result<(), FileError> {
        let mut stages = std::mem::take(&mut self.machine_code);
        if let Some(path) = options.vertex_a.as_ref().filter(|_| stages.iter().all(|code| code.vertex_a.is_none())) {
            return Err(FileError::new(path, "no input is a Maxwell vertex program, to be program B"));
        }
        let translations = machine_code::translate_pipeline(&mut stages, profile)?;
        for (code, translation) in stages.iter().zip(translations) {
            let (stage, resources, diagnostics) =
                (translation.program.stage, translation.resources, translation.diagnostics);
            self.add_stage(code.path, translation.program).map_err(|mut error| {
                if stage == Stage::Vertex {
                    error.cause.push_str("; give program A of a pair with --vertex-a");
                }
                error
            })?;
            self.guest_stages.insert(stage, GuestStage { resources, diagnostics, ..GuestStage::default() });
        }
        Ok(())
    }

    /// Translates again each text that follows a stage with cull distances, since it cannot tell those from clip distances.
    fn divide_distances(&mut self, mut options: text::Options) -> Result<(), FileError> {
        for (stage, (path, program)) in &mut self.stages {
            let bytes = self.texts.get(stage).filter(|_| options.previous_distances[1] > 0);
            if let Some(translation) = bytes.and_then(|bytes| assembly::translate(path, bytes, &options)) {
                *program = translation?.program;
            }
            options.previous_distances = [BuiltIn::ClipDistance, BuiltIn::CullDistance].map(|builtin| {
                let output = program.variables.outputs().find(|(_, output)| output.role == Role::BuiltIn(builtin));
                output.map_or(0, |(_, output)| output.shape.scalars())
            });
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

    fn compile(
        self,
        options: &Options,
        profile: &Profile,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Module>, FileError> {
        let runtime = self.setting("runtime state", &options.runtime, |case| &case.runtime)?;
        let mut bindings = self.setting("numbering of bindings", &None, |case| &case.bindings)?;
        let optimisation = self.setting("optimisation", &options.optimisation, |case| &case.optimisation)?;
        let is_profile_stated = options.profile.is_some() || *profile != Profile::default();
        let (mut paths, mut shaders) = (Vec::new(), Vec::new());
        for (path, program) in self.stages.into_values() {
            observer.after_pass("input", &program);
            let own_host = self.own_hosts.get(&program.stage);
            let profile = own_host.filter(|_| !is_profile_stated).unwrap_or(profile);
            let shader = Shader::with_options(program, profile, optimisation, observer);
            // The constants of IR text take no --spec.
            let message = |error: Error| if own_host.is_some() { with_spec_hint(&error) } else { error.to_string() };
            shaders.push(shader.map_err(|error| FileError::new(path, message(error)))?);
            paths.push(path);
        }
        let shaders: Vec<_> = shaders.iter().collect();
        emit_pipeline(&shaders, &runtime, &mut bindings, &mut Emitter::default(), observer).map_err(|error| {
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
    /// Those of guest code, which has only a pool of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    samplers: Vec<Bound>,
    /// Of a TGSI fragment shader.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    counts_rows_from_top: bool,
}

#[derive(Serialize)]
struct Bound {
    set: u32,
    binding: u32,
    /// For guest code: the bank, or the place in one that holds the address or the handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    bank: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
    /// For TGSI and ARB: the number of a buffer, a texture or an image, or else of a buffer of atomic counters.
    #[serde(skip_serializing_if = "Option::is_none")]
    slot: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counters: Option<u32>,
    /// The place of a second word, which is ORed into the handle.
    #[serde(skip_serializing_if = "Option::is_none")]
    sampler: Option<BankPlace>,
    /// For a constant bank: how much of it must be bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    used_bytes: Option<u32>,
    #[serde(flatten)]
    texture: TextureInfo,
}

impl Bound {
    fn new(descriptor: &DescriptorInfo, GuestStage { resources, slots, .. }: &GuestStage) -> Self {
        let (bank, offset, sampler) = match resources.of(descriptor) {
            Some(Resource::Bank(bank)) => (Some(bank), None, None),
            Some(Resource::StorageBuffer(place) | Resource::Image(place)) => {
                (Some(place.bank), Some(place.offset), None)
            }
            Some(Resource::Texture { handle, sampler }) => (Some(handle.bank), Some(handle.offset), sampler),
            Some(Resource::TextureView { handle, .. } | Resource::ImageView { handle, .. }) => {
                let place = handle.used_words().next().map(|word| word.place);
                (place.map(|place| place.bank), place.map(|place| place.offset), None)
            }
            _ => (None, None, None),
        };
        let (bank, slot, counters) = match slots.of(descriptor) {
            Some(text::Resource::Bank(bank)) => (Some(bank), None, None),
            Some(text::Resource::Buffer(slot) | text::Resource::Texture(slot) | text::Resource::Image(slot)) => {
                (None, Some(slot), None)
            }
            Some(text::Resource::Counters(buffer)) => (None, None, Some(buffer)),
            Some(text::Resource::Framebuffer(_)) | None => (bank, None, None),
        };
        Self {
            slot,
            counters,
            set: descriptor.set,
            binding: descriptor.binding,
            used_bytes: bank.and(descriptor.used_bytes),
            bank,
            offset,
            sampler,
            texture: TextureInfo::new(descriptor, resources),
        }
    }
}

impl<'a> StageInfo<'a> {
    fn new(info: &'a ShaderInfo, guest: &GuestStage) -> Self {
        use DescriptorKind as Kind;
        let list = |kinds: &[Kind]| {
            let listed = info.descriptors.iter().filter(|descriptor| kinds.contains(&descriptor.kind));
            listed.map(|descriptor| Bound::new(descriptor, guest)).collect()
        };
        Self {
            info,
            uniform_buffers: list(&[Kind::UniformBuffer]),
            storage_buffers: list(&[Kind::StorageBuffer]),
            textures: list(&[Kind::CombinedImageSampler, Kind::SampledImage, Kind::UniformTexelBuffer]),
            images: list(&[Kind::StorageImage, Kind::StorageTexelBuffer]),
            samplers: if guest.resources.iter().next().is_some() { list(&[Kind::Sampler]) } else { Vec::new() },
            counts_rows_from_top: guest.slots.counts_rows_from_top(),
        }
    }
}

fn info_json(modules: &[Module], guest_stages: &BTreeMap<Stage, GuestStage>) -> Vec<u8> {
    let infos = modules.iter().map(|module| &module.info);
    let stages = infos.map(|info| (info.stage, StageInfo::new(info, &guest_stages[&info.stage]))).collect();
    super::files::json_bytes(&InfoFile { version: INFO_VERSION, stages })
}
