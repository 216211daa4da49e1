//! The file of `--inputs`: the keys of a case's `[inputs]`, with more ways to say which resource is meant.

use crate::case::{Case, parse_versioned};
use serde::Deserialize;
use serde::de::IgnoredAny;
use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::inputs::{address_name, binding_name, stages_with};
use shadewright_spirv::machine::{
    AttributeInput, BufferInput, ConstantInput, Draw, Format, ImageInput, Inputs, Stage, Words,
};
use shadewright_spirv::pipeline::Pipeline;

/// The other keys of a case, so that one can lend its inputs.
const CASE_KEYS: [&str; 4] = ["optimisation", "round_trip", "profile", "runtime"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct InputsFile {
    seed: u32,
    pub entry_points: Vec<String>,
    pub constants: Vec<ConstantInput>,
    push_constants: Words,
    pub draw: Option<Draw>,
    attributes: Vec<AttributeInput>,
    buffers: Vec<BufferEntry>,
    images: Vec<ImageEntry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct BufferEntry {
    stage: Option<Stage>,
    name: Option<String>,
    set: Option<u32>,
    binding: Option<u32>,
    #[serde(default)]
    element: u32,
    address: Option<u64>,
    words: Words,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ImageEntry {
    stage: Option<Stage>,
    name: Option<String>,
    set: Option<u32>,
    binding: Option<u32>,
    #[serde(default)]
    element: u32,
    size: [u32; 3],
    layers: Option<u32>,
    levels: Option<u32>,
    samples: Option<u32>,
    format: Option<Format>,
    #[serde(default)]
    texels: Words,
}

impl InputsFile {
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        #[derive(Deserialize)]
        struct Outline {
            inputs: Option<IgnoredAny>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct WithHeader {
            inputs: InputsFile,
        }
        let text = &text[..Case::header_length(text)];
        match parse_versioned::<Outline>(text, Case::VERSION, &[])?.inputs {
            Some(_) => Ok(parse_versioned::<WithHeader>(text, Case::VERSION, &CASE_KEYS)?.inputs),
            None => parse_versioned(text, Case::VERSION, &CASE_KEYS),
        }
    }

    pub fn with_entry_point(&self, name: &str) -> Self {
        Self { entry_points: vec![name.to_owned()], ..self.clone() }
    }

    /// All but its resources.
    pub fn settings(&self) -> Inputs {
        Inputs {
            seed: self.seed,
            entry_points: self.entry_points.clone(),
            constants: self.constants.clone(),
            push_constants: self.push_constants.clone(),
            draw: self.draw.unwrap_or_default(),
            attributes: self.attributes.clone(),
            ..Inputs::default()
        }
    }

    /// A resource without a stage is for each that has its name.
    pub fn inputs(&self, pipeline: &Pipeline<'_>) -> Result<Inputs, String> {
        let stages = |stated: Option<Stage>, name: &str| {
            let mut stages = stated.map_or_else(|| stages_with(pipeline, name), |stage| vec![stage]);
            if stages.is_empty() {
                stages.extend(pipeline.stages.first().and_then(|first| first.module.stage()));
            }
            stages
        };
        let mut inputs = self.settings();
        for entry in &self.buffers {
            let &BufferEntry { element, address, .. } = entry;
            let name = name_of(&entry.name, entry.set, entry.binding)?.or(address.map(address_name));
            let name = name.ok_or("a buffer needs a `name`, a `binding` or an `address`")?;
            for stage in stages(entry.stage, &name) {
                let (name, words) = (name.clone(), entry.words.clone());
                inputs.buffers.push(BufferInput { stage, name, element, address, words });
            }
        }
        for entry in &self.images {
            let &ImageEntry { element, size, format, .. } = entry;
            let [layers, levels, samples] = [entry.layers, entry.levels, entry.samples].map(|it| it.unwrap_or(1));
            let name =
                name_of(&entry.name, entry.set, entry.binding)?.ok_or("an image needs a `name` or a `binding`")?;
            for stage in stages(entry.stage, &name) {
                let (name, texels) = (name.clone(), entry.texels.clone());
                inputs.images.push(ImageInput { stage, name, element, size, layers, levels, samples, format, texels });
            }
        }
        Ok(inputs)
    }
}

fn name_of(name: &Option<String>, set: Option<u32>, binding: Option<u32>) -> Result<Option<String>, String> {
    match (name, set, binding) {
        (_, None, None) => Ok(name.clone()),
        (None, _, Some(binding)) => Ok(Some(binding_name(set.unwrap_or(0), binding))),
        (None, Some(set), None) => Err(format!("`set = {set}` needs a `binding`")),
        (Some(name), ..) => Err(format!("`{name}` has both a name and a set or binding; give one of the two")),
    }
}

/// A file for `--inputs`.
pub fn inputs_text(inputs: &Inputs) -> String {
    let keys = toml::to_string(inputs).expect("inputs are strings, numbers and tables");
    format!("version = {}\n{keys}", Case::VERSION)
}
