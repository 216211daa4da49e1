//! Modes, and the variables other than inputs and outputs.

use super::attribute::Interface;
use super::{Checked, Located, Site, at};
use crate::ir::text::is_identifier;
use crate::ir::{Access, Count, Dim, Image, ImageUse, Modes, Program, Stage, Variable, VariableKind};
use rustc_hash::FxHashSet;

pub fn check(program: &Program) -> Located {
    at(Site::Program, check_program(program))?;
    let mut seen =
        Seen { names: FxHashSet::default(), push_constants: false, interface: Interface::new(program.stage) };
    for (var, variable) in program.variables.iter() {
        at(Site::Variable(var), seen.check_variable(variable, program.stage))?;
    }
    Ok(())
}

fn check_program(program: &Program) -> Checked {
    require!(!program.functions.is_empty(), "a program needs an entry point");
    require!(program.variables.len() < Access::MAX_VARIABLES, "the program has too many variables");
    let modes = program.modes;
    require!(modes == own_modes(modes, program.stage), "a mode belongs to another stage");
    let invocations = modes.workgroup_size.iter().try_fold(1u32, |product, &length| product.checked_mul(length));
    require!(invocations.is_some_and(|count| count > 0), "a workgroup has from 1 to 2^32 - 1 invocations");
    require!(modes.invocations > 0, "a geometry shader has at least one invocation");
    Ok(())
}

/// `modes` with those of other stages at their defaults.
fn own_modes(modes: Modes, stage: Stage) -> Modes {
    let base = Modes { float_controls: modes.float_controls, ..Modes::default() };
    match stage {
        Stage::Vertex => base,
        Stage::TessControl | Stage::TessEval => {
            let Modes { output_vertices, tess_primitive, tess_spacing, tess_clockwise, tess_point_mode, .. } = modes;
            Modes { output_vertices, tess_primitive, tess_spacing, tess_clockwise, tess_point_mode, ..base }
        }
        Stage::Geometry => {
            let Modes { output_vertices, input_topology, output_topology, invocations, .. } = modes;
            Modes { output_vertices, input_topology, output_topology, invocations, ..base }
        }
        Stage::Fragment => {
            let Modes { early_fragment_tests, depth_hint, interlock, .. } = modes;
            Modes { early_fragment_tests, depth_hint, interlock, ..base }
        }
        Stage::Compute => Modes { workgroup_size: modes.workgroup_size, ..base },
    }
}

/// What the variables so far have taken.
struct Seen<'a> {
    names: FxHashSet<&'a str>,
    push_constants: bool,
    interface: Interface,
}

impl<'a> Seen<'a> {
    fn check_variable(&mut self, variable: &'a Variable, stage: Stage) -> Checked {
        if let Some(name) = variable.name.as_deref() {
            require!(is_identifier(name), "a name is a letter or `_`, then those and digits");
            require!(self.names.insert(name), "another variable has this name");
        }
        let count = variable.kind.descriptor().map(|descriptor| descriptor.count);
        require!(count != Some(Count::Array(0)), "an array of descriptors is not empty");
        match &variable.kind {
            VariableKind::Local(array) => require!(array.length > 0, "an array is not empty"),
            VariableKind::Workgroup(array) => {
                require!(stage == Stage::Compute, "only compute shaders have workgroup memory");
                require!(array.length > 0, "an array is not empty");
                require!(!array.zeroed, "only a local can be zeroed");
            }
            VariableKind::Input(attribute) => self.interface.check(attribute, false)?,
            VariableKind::Output(attribute) => self.interface.check(attribute, true)?,
            VariableKind::Uniform(buffer) => {
                require!(
                    buffer.size > 0 && buffer.size % 4 == 0,
                    "a uniform buffer's size is a positive multiple of 4"
                );
                require!(!buffer.coherent && !buffer.volatile, "a uniform buffer is neither coherent nor volatile");
                require!(!buffer.aliased, "a uniform buffer is not aliased");
            }
            VariableKind::Storage(buffer) => require!(buffer.size % 4 == 0, "a buffer's size is a multiple of 4"),
            VariableKind::PushConstants { start, end } => {
                require!(start < end && start % 4 == 0 && end % 4 == 0, "push constants are one or more whole words");
                require!(!self.push_constants, "a program has one range of push constants");
                self.push_constants = true;
            }
            VariableKind::Image(image) => check_image(image, stage)?,
            VariableKind::Sampler(_) => {}
        }
        Ok(())
    }
}

fn check_image(image: &Image, stage: Stage) -> Checked {
    require!(!image.arrayed || !matches!(image.dim, Dim::D3 | Dim::Buffer), "3D and buffer images are not arrayed");
    require!(!image.multisampled || image.dim == Dim::D2, "only 2D images are multisampled");
    match image.usage {
        ImageUse::Combined => require!(image.dim != Dim::Buffer, "a texel buffer has no sampler"),
        ImageUse::Storage { format: Some(format), .. } => {
            require!(format.texel_kind() == image.texel_kind, "the format gives another kind of texel");
        }
        ImageUse::InputAttachment { .. } => {
            require!(stage == Stage::Fragment, "only fragment shaders have input attachments");
            require!(image.dim == Dim::D2 && !image.arrayed, "an input attachment is 2D and not arrayed");
        }
        ImageUse::Texture | ImageUse::Storage { .. } => {}
    }
    Ok(())
}
