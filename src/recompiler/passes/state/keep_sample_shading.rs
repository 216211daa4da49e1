//! Vulkan runs a fragment shader for each sample if it so much as mentions a per-sample input, even in dead code. That
//! changes how often its side effects happen, so one such mention must survive the other passes.

use super::Specialised;
use crate::ir::{Attribute, BuiltIn, Function, Program, Role, Sampling, Stage, Type};
use crate::passes::Usage;
use crate::passes::rewrite::prepend;

fn is_per_sample(input: &Attribute) -> bool {
    input.sampling == Sampling::Sample
        || matches!(input.role, Role::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition))
}

pub fn has_per_sample_input(program: &Program) -> bool {
    program.stage == Stage::Fragment && program.variables.inputs().any(|(_, input)| is_per_sample(input))
}

pub fn shades_samples(program: &Program, usage: &Usage) -> bool {
    program.variables.inputs().any(|(var, input)| is_per_sample(input) && usage.var(var).read)
}

/// For a program whose source shaded samples.
pub fn keep_sample_shading(s: &mut Specialised) -> bool {
    if shades_samples(&s.program, &s.usage) {
        return false;
    }
    s.edit(|program| {
        let id = program.variables.builtin_input(BuiltIn::SampleId, Stage::Fragment);
        prepend(program.main_mut(), Function::ENTRY, |b| _ = b.load_at(Type::I32, id, 0));
    });
    true
}
