//! A case's inputs, brought to what a device can be given.

use super::Halt;
use super::formats::{decode, encode, widest};
use crate::case::Case;
use shadewright_recompiler::ir::{Form, Image, ImageOperand, ImageUse, Program, Stage, Var};
use shadewright_spirv::machine::{Assembly, Draw, FRAME, ImageInput, Inputs, Resources};

/// One instance is drawn, with no other view or draw. Texels become ones that their formats hold.
pub(super) fn fit(case: &Case, assembly: Assembly, subgroup_size: u32) -> Result<Inputs, Halt> {
    let mut inputs = case.inputs.clone();
    let assembly = Some(assembly);
    inputs.draw = Draw { assembly, subgroup_size, instance: 0, draw_index: 0, view_index: 0, ..inputs.draw };
    for input in &mut inputs.images {
        let Some((_, image)) = declaration(case, input.stage, &input.name) else { continue };
        input.format = match image.usage {
            ImageUse::Storage { format: Some(format), .. } => Some(format),
            _ => Some(widest(image.texel_kind)),
        };
        if matches!(image.usage, ImageUse::InputAttachment { .. }) {
            input.size = [FRAME[0], FRAME[1], 1];
        }
    }
    let resources = Resources::new(&inputs)?;
    for input in &mut inputs.images {
        let texels = resources.images[resources.find_images(input.stage, &input.name)][input.element as usize].texels();
        let Some(format) = input.format else { continue };
        // A multisampled image can only be cleared.
        let source = |texel: usize| texels[if input.samples > 1 { 0 } else { texel }].map(|cell| cell.bits() as u32);
        let held = |texel| decode(format, &encode(format, source(texel)).collect::<Vec<_>>());
        input.texels = (0..texels.len()).flat_map(held).collect();
    }
    Ok(inputs)
}

pub(super) fn variable<'a>(case: &'a Case, stage: Stage, label: &str) -> Option<(&'a Program, Var)> {
    let program = case.source.programs().iter().find(|program| program.stage == stage)?;
    Some((program, program.variables.iter().find(|&(var, _)| program.variables.label(var) == label)?.0))
}

pub(super) fn declaration(case: &Case, stage: Stage, label: &str) -> Option<(Var, Image)> {
    let (program, var) = variable(case, stage, label)?;
    Some((var, *program.variables[var].kind.image()?))
}

/// For each operation that filters with an image or a sampler, whether it compares depths.
pub(super) fn comparisons(program: &Program, var: Var) -> impl Iterator<Item = bool> {
    let insts = program.functions.items().iter().flat_map(|func| func.instructions().map(|value| func.inst(value)));
    let filters = insts.filter(|inst| matches!(inst.op.row().form, Form::Image(form) if form.filters()));
    let accesses = filters
        .map(|inst| inst.image_access())
        .filter(move |access| access.image == var || access.sampler == Some(var));
    accesses.map(|access| access.operands.has(ImageOperand::Reference))
}

/// Whether Vulkan has images of the shape, declared so.
pub(super) fn is_possible(input: &ImageInput, image: &Image) -> bool {
    use shadewright_recompiler::ir::Dim;
    let [width, height, depth] = input.size;
    let (has_shape, faces) = match image.dim {
        Dim::D1 | Dim::Buffer => (height == 1 && depth == 1, 1),
        Dim::D2 => (depth == 1, 1),
        Dim::D3 => (true, 1),
        Dim::Cube => (width == height && depth == 1, 6),
    };
    let most_levels = if image.has_levels() { width.max(height).max(depth).ilog2() + 1 } else { 1 };
    let has_layers = if image.arrayed { input.layers.is_multiple_of(faces) } else { input.layers == faces };
    let has_samples =
        input.samples.is_power_of_two() && input.samples <= 64 && image.multisampled == (input.samples > 1);
    has_shape && has_layers && has_samples && input.levels <= most_levels
}
