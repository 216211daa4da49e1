//! Stand-ins for the resources that a hand-written case leaves out, and names for those that an old one numbers.

use rustc_hash::FxHashSet;
use shadewright_recompiler::front::spirv::translate;
use shadewright_recompiler::ir::{Count, Dim, Format, Image, ImageUse, Program, Stage, TexelKind, VariableKind};
use shadewright_spirv::inputs::binding_name;
use shadewright_spirv::machine::{BufferInput, ImageInput, Inputs, Words};

/// The size of a storage buffer that declares none.
const STORAGE_BYTES: u32 = 1024;
/// Larger buffers and longer arrays get no stand-in, so that a short file cannot ask for gigabytes.
const MAX_BYTES: u32 = 1 << 16;
const MAX_ELEMENTS: u32 = 64;
const UNBOUNDED_ELEMENTS: u32 = 4;

pub fn supply(inputs: &mut Inputs, program: &Program) {
    let stage = program.stage;
    let buffers = inputs.buffers.iter().map(|buffer| (buffer.stage, &buffer.name));
    let images = inputs.images.iter().map(|image| (image.stage, &image.name));
    let given: FxHashSet<_> =
        buffers.chain(images).filter(|(of, _)| *of == stage).map(|(_, name)| name.clone()).collect();
    // An alias has its principal's contents, and an address leads to a buffer that is given.
    for (var, variable) in program.variables.iter().filter(|(_, it)| it.alias_of.is_none() && !it.kind.is_addressed()) {
        let name = program.variables.label(var);
        let elements = match variable.kind.descriptor().map(|descriptor| descriptor.count) {
            Some(Count::Array(length)) => length,
            Some(Count::Unbounded) => UNBOUNDED_ELEMENTS,
            _ => 1,
        };
        if given.contains(&name) || elements > MAX_ELEMENTS || variable.kind.extent() > MAX_BYTES {
            continue;
        }
        match &variable.kind {
            VariableKind::Uniform(buffer) | VariableKind::Storage(buffer) => {
                let words = Words(vec![0; if buffer.size == 0 { STORAGE_BYTES } else { buffer.size } as usize / 4]);
                let blank =
                    |element| BufferInput { stage, name: name.clone(), element, address: None, words: words.clone() };
                inputs.buffers.extend((0..elements).map(blank));
            }
            VariableKind::Image(image) => {
                inputs.images.extend((0..elements).map(|element| small_image(image, stage, &name, element)));
            }
            VariableKind::PushConstants { end, .. } => {
                let words = &mut inputs.push_constants.0;
                words.resize(words.len().max(*end as usize / 4), 0);
            }
            _ => {}
        }
    }
}

/// In a case of version 1, a module's variable that has no usable `OpName` goes by its index in the translation. Only
/// the front end can tell which that is, so it runs for such a case alone.
pub(super) fn name_indices_by_binding(inputs: &mut Inputs, modules: &[Vec<u32>]) {
    let buffers = inputs.buffers.iter_mut().map(|buffer| (buffer.stage, &mut buffer.name));
    let all = buffers.chain(inputs.images.iter_mut().map(|image| (image.stage, &mut image.name)));
    let mut indices: Vec<_> = all.filter(|(_, name)| name.parse::<u32>().is_ok()).collect();
    if indices.is_empty() {
        return;
    }
    let translated = |words: &Vec<u32>| crate::panic::catch(|| translate(words, &Default::default())).ok()?.ok();
    for program in modules.iter().filter_map(translated) {
        for (var, variable) in program.variables.iter() {
            let Some(place) = variable.kind.descriptor().and_then(|descriptor| descriptor.binding) else { continue };
            let label = program.variables.label(var);
            for (_, name) in indices.iter_mut().filter(|(stage, name)| *stage == program.stage && **name == label) {
                **name = binding_name(place.set, place.binding);
            }
        }
    }
}

fn small_image(image: &Image, stage: Stage, name: &str, element: u32) -> ImageInput {
    let (size, faces) = match image.dim {
        Dim::D1 | Dim::Buffer => ([4, 1, 1], 1),
        Dim::D2 => ([4, 4, 1], 1),
        Dim::D3 => ([4, 4, 4], 1),
        Dim::Cube => ([4, 4, 1], 6),
    };
    ImageInput {
        stage,
        name: name.to_owned(),
        element,
        size,
        layers: faces * if image.arrayed { 2 } else { 1 },
        levels: if image.has_levels() { 3 } else { 1 },
        samples: if image.multisampled { 4 } else { 1 },
        format: match image.usage {
            _ if image.wide => Some(if image.texel_kind == TexelKind::Signed { Format::R64i } else { Format::R64ui }),
            ImageUse::Storage { format, .. } => format,
            _ => None,
        },
        texels: Words::default(),
    }
}
