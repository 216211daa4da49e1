//! Vulkan runs a fragment shader for each sample if it so much as mentions a per-sample input, even in dead code. That
//! changes how often its side effects happen, so one such mention must survive the other passes.

use super::Specialised;
use crate::ir::{BuiltIn, Function, Program, Role, Sampling, Stage, Type};
use crate::passes::Usage;
use crate::passes::rewrite::prepend;

pub fn shades_samples(program: &Program, usage: &Usage) -> bool {
    program.variables.inputs().filter(|&(var, _)| usage.var(var).read).any(|(_, input)| {
        input.sampling == Sampling::Sample
            || matches!(input.role, Role::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition))
    })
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
