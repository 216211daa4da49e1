//! A user's SPIR-V modules as cases: their very words, with inputs that fit them.

use super::inputs_file::InputsFile;
use super::selection::declarations;
use super::{Input, Selection, Selector, cases_and_modules};
use crate::case::Case;
use crate::files::{FileError, read_text};
use crate::language::Source;
use rspirv::dr::{Instruction, Operand};
use shadewright_spirv::inputs::{Misfit, further_sets, made_up};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Analysis, Framed, Operands, Parsed, Varying};
use shadewright_spirv::pipeline::Pipeline;
use spirv::ExecutionModel;
use std::path::{Path, PathBuf};

/// What `--inputs`, `--entry` and `--spec` say.
#[derive(Clone, Debug, Default)]
pub struct ModuleOptions {
    pub inputs: Option<PathBuf>,
    pub selection: Selection,
}

impl ModuleOptions {
    pub fn is_empty(&self) -> bool {
        self.inputs.is_none() && self.selection.entry_points.is_empty() && self.selection.specialisations.is_empty()
    }
}

/// One stage, or the stages of one pipeline.
#[derive(Clone, Debug)]
pub struct ModuleInput {
    /// In pipeline order.
    pub paths: Vec<PathBuf>,
    /// The words of each.
    pub modules: Vec<Vec<u32>>,
    /// The entry points of a lone module that has several, if none is chosen. Its cases then run the first.
    pub open_entry_points: Vec<String>,
    /// With the choices of `--entry` and `--spec` added.
    given: InputsFile,
    given_path: Option<PathBuf>,
    /// No constant is tried at other values than its default or the one that is given.
    keeps_defaults: bool,
}

/// Reads binaries, assembly or GLSL. A folder stands for the modules in it.
pub fn read_modules(paths: &[PathBuf], options: &ModuleOptions) -> Result<ModuleInput, FileError> {
    let mut modules = Vec::new();
    for given in paths {
        for path in cases_and_modules(given)? {
            match Input::read(&path)? {
                Input::Spirv(words) => modules.push((path, words)),
                Input::Case(_) if given.is_dir() => {}
                Input::Case(_) => return Err(FileError::new(&path, "this is no SPIR-V module, assembly or GLSL")),
            }
        }
    }
    if modules.is_empty() {
        return Err(FileError::new(paths.first().map_or(Path::new("."), PathBuf::as_path), "there is no module"));
    }
    ModuleInput::new(modules, options)
}

impl ModuleInput {
    /// As [`read_modules`], for at least one module that has been read.
    pub fn new(modules: Vec<(PathBuf, Vec<u32>)>, options: &ModuleOptions) -> Result<Self, FileError> {
        let mut given =
            options.inputs.as_deref().map(|path| read_text(path, InputsFile::parse)).transpose()?.unwrap_or_default();
        if !options.selection.entry_points.is_empty() {
            given.entry_points.clone_from(&options.selection.entry_points);
        }
        let (mut selector, is_lone) = (Selector::new(&options.selection), modules.len() == 1);
        let (mut stages, mut open_entry_points) = (Vec::new(), Vec::new());
        for (path, words) in modules {
            let fail = |cause: String| FileError::new(&path, cause);
            let framed = Framed::new(&words).and_then(Framed::within_limits).map_err(|it| fail(it.to_string()))?;
            let declared = declarations(framed).map_err(fail)?;
            for constant in selector.choose(&declared).map_err(fail)? {
                given.constants.retain(|earlier| earlier.id != constant.id);
                given.constants.push(constant);
            }
            let entries = &declared.module().entry_points;
            let is_named = |entry: &&Instruction| given.entry_points.iter().any(|name| name == entry.string(2));
            let mut chosen: Vec<_> = entries.iter().filter(is_named).collect();
            if chosen.is_empty() {
                chosen.extend(entries.first());
                open_entry_points = distinct_names(entries);
                if open_entry_points.len() > 1 && !is_lone {
                    return Err(fail(format!("choose one of its entry points with --entry: {open_entry_points:?}")));
                }
            }
            // The stages of a draw that share a module often share the name `main` too.
            let all_models: Vec<_> = entries.iter().filter_map(model_of).map(|model| ((), model)).collect();
            if is_lone && entries.len() > 1 && open_entry_points.len() == 1 && check_stages(&all_models).is_ok() {
                given.entry_points.append(&mut open_entry_points);
            }
            let models: Vec<_> = chosen.into_iter().filter_map(model_of).collect();
            stages.push((path, words, models));
        }
        selector.finish().map_err(|cause| FileError::new(&stages[0].0, cause))?;
        stages.sort_by_key(|(.., models)| models.iter().filter_map(|&model| place_in_draw(model)).min());
        if !is_lone || given.entry_points.len() > 1 {
            let models = stages.iter().flat_map(|(path, _, models)| models.iter().map(move |&model| (path, model)));
            check_stages(&models.collect::<Vec<_>>()).map_err(|(path, cause)| FileError::new(path, cause))?;
        }
        if open_entry_points.len() < 2 {
            open_entry_points.clear();
        }
        let (paths, modules) = stages.into_iter().map(|(path, words, _)| (path, words)).unzip();
        Ok(Self {
            paths,
            modules,
            open_entry_points,
            given,
            given_path: options.inputs.clone(),
            keeps_defaults: options.selection.freezes_defaults(),
        })
    }

    /// One for each of the open entry points, with its name, or else just this.
    pub fn each_entry_point(&self) -> Vec<(Option<&str>, Self)> {
        let mut all = Vec::new();
        for name in &self.open_entry_points {
            let given = self.given.with_entry_point(name);
            all.push((Some(name.as_str()), Self { open_entry_points: Vec::new(), given, ..self.clone() }));
        }
        if all.is_empty() { vec![(None, self.clone())] } else { all }
    }

    /// At least one set, the most ordinary first. The error says why what is given does not fit.
    pub fn input_sets(&self) -> Result<Vec<Inputs>, FileError> {
        // No run will read the inputs of a module with unknown instructions.
        let Some(parsed) = self.parsed() else { return Ok(vec![Inputs::default()]) };
        let sets = made_up(&parsed, &self.given_inputs(&parsed)?).map_err(|Misfit(cause)| self.misfit(cause))?;
        Ok(sets.into_iter().map(|set| self.with_given_draw(set)).collect())
    }

    /// Sets that reach further, for comparing `ours`, which are these modules, with `theirs`.
    pub fn further_sets<'a>(
        &'a self,
        ours: &'a [Parsed],
        theirs: &[Parsed],
    ) -> Result<impl Iterator<Item = Inputs> + use<'a>, FileError> {
        // Only the constants that both sides have are varied.
        let theirs = if self.keeps_defaults { &[] } else { theirs };
        Ok(further_sets(ours, theirs, self.given_inputs(ours)?).map(|set| self.with_given_draw(set)))
    }

    /// `None` if one has unknown instructions.
    pub fn parsed(&self) -> Option<Vec<Parsed>> {
        self.modules.iter().map(|words| Parsed::from_words(words).ok()).collect()
    }

    fn given_inputs(&self, parsed: &[Parsed]) -> Result<Inputs, FileError> {
        let settings = self.given.settings();
        match Pipeline::new(parsed, &settings) {
            Ok(pipeline) => self.given.inputs(&pipeline).map_err(|cause| self.misfit(cause)),
            Err(_) => Ok(settings),
        }
    }

    /// Inputs cannot tell a draw that is stated to be the default from one that is left open.
    fn with_given_draw(&self, set: Inputs) -> Inputs {
        Inputs { draw: self.given.draw.unwrap_or(set.draw), ..set }
    }

    fn misfit(&self, cause: String) -> FileError {
        FileError::new(self.given_path.as_ref().unwrap_or(&self.paths[0]), cause)
    }

    pub fn case(&self, inputs: Inputs) -> Case {
        Case { source: Source::Spirv(self.modules.clone()), inputs, ..Case::default() }
    }

    /// One for each set of inputs, with the default settings.
    pub fn cases(&self) -> Result<Vec<Case>, FileError> {
        Ok(self.input_sets()?.into_iter().map(|inputs| self.case(inputs)).collect())
    }
}

fn distinct_names(entries: &[Instruction]) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    entries.iter().map(|entry| entry.string(2)).filter(|&name| seen.insert(name)).map(str::to_owned).collect()
}

fn model_of(entry: &Instruction) -> Option<ExecutionModel> {
    match entry.operands.first()? {
        &Operand::ExecutionModel(model) => Some(model),
        _ => None,
    }
}

/// `None` for a stage that is no part of a draw.
fn place_in_draw(model: ExecutionModel) -> Option<u32> {
    match model {
        ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Some(0),
        ExecutionModel::Vertex | ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Some(1),
        ExecutionModel::TessellationControl => Some(2),
        ExecutionModel::TessellationEvaluation => Some(3),
        ExecutionModel::Geometry => Some(4),
        ExecutionModel::Fragment => Some(5),
        _ => None,
    }
}

/// Several stages must be those of one draw, or all be for ray tracing. The error has the tag of one that is not.
fn check_stages<T: Copy>(stages: &[(T, ExecutionModel)]) -> Result<(), (T, String)> {
    for (index, &(tag, model)) in stages.iter().enumerate() {
        let clashes = |other: ExecutionModel| match (place_in_draw(model), place_in_draw(other)) {
            (Some(place), Some(other)) => place == other,
            (None, None) => [model, other].contains(&ExecutionModel::GLCompute),
            _ => true,
        };
        if let Some((_, other)) = stages[..index].iter().find(|&&(_, other)| clashes(other)) {
            return Err((
                tag,
                format!("a {model:?} stage cannot be in one pipeline with the {other:?} stage before it"),
            ));
        }
    }
    Ok(())
}

/// Whether modules, in any order, are different stages of one draw that the evaluator knows, and each gives all that
/// the next one takes. The error says why not.
pub fn check_link(modules: &[Vec<u32>]) -> Result<(), String> {
    use shadewright_spirv::machine::{Port, Stage};
    let parsed = modules.iter().map(|words| Parsed::from_words(words)).collect::<Result<Vec<_>, _>>()?;
    let pipeline = Pipeline::new(&parsed, &Inputs::default()).map_err(|stop| stop.detail)?;
    let interface = |module: &Parsed| {
        let analysis = Analysis::new(module);
        let entry = analysis.entries.first()?;
        let mut varyings = entry.varyings(&analysis.view);
        let is_read = |variable| entry.accesses.iter().any(|access| access.place.variable == variable);
        varyings.retain(|varying| varying.is_output || is_read(varying.variable));
        Some((entry.stage()?, varyings))
    };
    let stages: Vec<(Stage, Vec<Varying>)> = pipeline.stages.iter().filter_map(|it| interface(&it.module)).collect();
    for pair in stages.windows(2) {
        let ((earlier, offered), (later, taken)) = (&pair[0], &pair[1]);
        if earlier == later
            || *later == Stage::Compute
            || (*earlier == Stage::TessControl) != (*later == Stage::TessEval)
        {
            return Err(format!("a {later} stage cannot follow a {earlier} stage"));
        }
        for input in taken.iter().filter(|varying| !varying.is_output) {
            let outputs = offered.iter().filter(|it| it.is_output && it.number.scalar == input.number.scalar);
            let is_given = |port: &Port| outputs.clone().any(|output| output.ports.contains(port));
            if let Some(port) = input.ports.iter().find(|port| matches!(port, Port::Generic { .. }) && !is_given(port))
            {
                let Varying { name, number, .. } = input;
                return Err(format!(
                    "the {later} stage reads `{name}`, but the {earlier} stage has no {number} at {port}"
                ));
            }
        }
    }
    Ok(())
}
