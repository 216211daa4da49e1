//! The stages of a case: the words that a driver gets for each, and the module that says what it may do with them.

use super::reflect::Reflection;
use super::{Halt, companions};
use crate::case::Case;
use crate::check::descriptors_of;
use rspirv::dr::{Instruction, Operand};
use shadewright_recompiler::Module;
use shadewright_spirv::evaluate::Descriptor;
use shadewright_spirv::inputs::complete;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Operands, Parsed};
use shadewright_spirv::pipeline::{Pipeline, prepared};
use spirv::ExecutionModel;

#[derive(Clone)]
pub(crate) struct Part {
    pub model: ExecutionModel,
    pub words: Vec<u32>,
    /// In `words`.
    pub entry_point: String,
    /// With the entry point first, and the case's specialisation constants as its defaults.
    pub reference: Parsed,
    /// The words, if another compiler made them of the reference.
    pub product: Option<Parsed>,
    /// The inputs' names for its bindings.
    pub descriptors: Vec<Descriptor>,
    /// It is not the case's own, but feeds a stage of the case or records its outputs.
    pub is_companion: bool,
}

/// A whole pipeline, in order, with inputs for all of it.
#[derive(Clone)]
pub(crate) struct Stages {
    pub parts: Vec<Part>,
    pub inputs: Inputs,
}

impl Stages {
    /// `words` are to run in place of the case's modules: those of its source, or else `emitted`.
    pub fn new(case: &Case, emitted: &[Module], words: &[&[u32]]) -> Result<Self, Halt> {
        let reference: Vec<&[u32]> = match case.source.modules() {
            [] => emitted.iter().map(|module| module.words.as_slice()).collect(),
            own => own.iter().map(Vec::as_slice).collect(),
        };
        if reference.is_empty() || reference.len() != words.len() {
            return Err(Halt::cannot("inputs", "each stage needs one module to run and one to compare it with"));
        }
        let parsed = reference.iter().map(|words| parse(words)).collect::<Result<Vec<_>, _>>()?;
        let is_source = !case.source.modules().is_empty();
        let inputs = if is_source {
            complete(&parsed, &case.inputs).map_err(|misfit| Halt::cannot("inputs", misfit.0))?
        } else {
            Inputs { entry_points: Vec::new(), constants: Vec::new(), ..case.inputs.clone() }
        };
        let pipeline = is_source.then(|| Pipeline::new(&parsed, &inputs).ok()).flatten();

        let mut parts = Vec::new();
        for (position, module) in parsed.iter().enumerate() {
            for entry in chosen_entries(module, &inputs) {
                let mut part = Part::new(prepared(module, entry, &inputs).into_owned(), reference[position])?;
                if words[position] != reference[position] {
                    part.replace_words(words[position])?;
                }
                let mut bound = pipeline.iter().flat_map(|pipeline| &pipeline.stages);
                part.descriptors = match bound.find(|bound| bound.module.stage() == part.reference.stage()) {
                    Some(bound) => bound.descriptors.clone(),
                    None if is_source => Vec::new(),
                    None => descriptors_of(&emitted[position]),
                };
                parts.push(part);
            }
        }
        companions::complete(parts, inputs)
    }

    pub fn reflections(&self) -> Vec<Reflection<'_>> {
        self.parts.iter().map(Reflection::new).collect()
    }

    pub fn has_companions(&self) -> bool {
        self.parts.iter().any(|part| part.is_companion)
    }

    /// The fragment stage with a companion in place of the case's other stages, if it has both.
    pub fn lone_fragment_stage(&self) -> Option<Self> {
        let (last, earlier) = self.parts.split_last()?;
        if last.model != ExecutionModel::Fragment || earlier.iter().all(|part| part.is_companion) {
            return None;
        }
        companions::complete(vec![last.clone()], Inputs { attributes: Vec::new(), ..self.inputs.clone() }).ok()
    }
}

impl Part {
    /// For the module's first entry point.
    pub fn new(reference: Parsed, words: &[u32]) -> Result<Self, Halt> {
        let entry = reference.module().entry_points.first();
        let (model, name) = entry.and_then(|entry| Some((model_of(entry)?, entry.string(2)))).ok_or_else(no_entry)?;
        let (entry_point, words) = (name.to_owned(), words.to_vec());
        Ok(Self { model, words, entry_point, reference, product: None, descriptors: Vec::new(), is_companion: false })
    }

    /// A compiler may rename the entry point.
    fn replace_words(&mut self, words: &[u32]) -> Result<(), Halt> {
        let product = parse(words)?;
        let alike = product.module().entry_points.iter().filter(|entry| model_of(entry) == Some(self.model));
        let entry = alike.min_by_key(|entry| entry.string(2) != self.entry_point).ok_or_else(no_entry)?;
        self.entry_point = entry.string(2).to_owned();
        (self.words, self.product) = (words.to_vec(), Some(product));
        Ok(())
    }

    /// The module that the driver gets.
    pub fn running(&self) -> &Parsed {
        self.product.as_ref().unwrap_or(&self.reference)
    }

    pub fn minor_version(&self) -> u8 {
        (self.words[1] >> 8) as u8
    }
}

fn parse(words: &[u32]) -> Result<Parsed, Halt> {
    Parsed::from_words(words)
        .map_err(|why| Halt::cannot("feature", format!("what the module needs of a device cannot be read: {why}")))
}

fn no_entry() -> Halt {
    Halt::cannot("inputs", "a module has no entry point for its stage")
}

fn model_of(entry: &Instruction) -> Option<ExecutionModel> {
    match entry.operands.first()? {
        &Operand::ExecutionModel(model) => Some(model),
        _ => None,
    }
}

/// Those that the inputs name, or else the first.
fn chosen_entries(module: &Parsed, inputs: &Inputs) -> Vec<usize> {
    let entries = &module.module().entry_points;
    let is_named = |&index: &usize| inputs.entry_points.iter().any(|name| name == entries[index].string(2));
    let named: Vec<_> = (0..entries.len()).filter(is_named).collect();
    if named.is_empty() { vec![0] } else { named }
}
