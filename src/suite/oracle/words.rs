//! A host without a 64-bit type has inputs and outputs of that type as unsigned words. docs/library.md gives the rule.

use shadewright_recompiler::ir::{Program, Role, Scalar, Shape, Slot, Type};
use shadewright_recompiler::target::{Feature, Varying};
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::module::components;
use std::collections::BTreeSet;

pub(crate) fn is_in_words(scalar: Scalar, profile: &Profile) -> bool {
    match scalar {
        Scalar::I64 => !profile.has(Feature::Int64),
        Scalar::F64 => !profile.has(Feature::Float64),
        _ => false,
    }
}

/// The variables that a module has for these varyings.
pub(super) fn as_declared(varyings: &[Varying], profile: &Profile) -> Vec<Varying> {
    let mut declared = Vec::new();
    for varying in varyings {
        if !is_in_words(varying.shape.scalar, profile) {
            declared.push(varying.clone());
            continue;
        }
        let scalars = (0..).zip(components(&varying.shape, varying.slot));
        let unwritten: BTreeSet<Slot> =
            scalars.filter(|(scalar, _)| varying.unwritten.contains(scalar)).flat_map(|(_, slots)| slots).collect();
        for (slot, shape) in word_variables(varying.slot, &varying.shape) {
            let words = (0..).zip(components(&shape, slot).flatten());
            let unwritten = words.filter(|(_, slot)| unwritten.contains(slot)).map(|(word, _)| word).collect();
            declared.push(Varying { slot, shape, unwritten, patch: varying.patch, semantic: varying.semantic });
        }
    }
    declared
}

fn word_variables(first: Slot, shape: &Shape) -> Vec<(Slot, Shape)> {
    let words = |lanes, dims: &[u32]| Shape { dims: dims.into(), ..Shape::of(Type::new(Scalar::I32, lanes)) };
    match shape.lanes {
        3 => {
            let slots = (first.location..).map(|location| Slot { location, component: 0 });
            let shapes = [words(4, &[]), words(2, &[])].into_iter().cycle();
            slots.zip(shapes).take(shape.locations() as usize).collect()
        }
        4 => vec![(first, words(4, &[shape.locations()]))],
        lanes => vec![(first, words(2 * lanes, &shape.dims))],
    }
}

/// The components that the first stage of a pipeline may read as words, although they hold 64-bit scalars.
pub(crate) fn input_words(first: &Program, profile: &Profile, runtime: &RuntimeInfo) -> BTreeSet<Slot> {
    let own = first.variables.inputs().filter_map(|(_, input)| match input.role {
        Role::Generic(slot) => Some((slot, &input.shape)),
        Role::BuiltIn(_) => None,
    });
    let given = runtime.previous_stage.iter().flat_map(|layout| &layout.varyings).map(|it| (it.slot, &it.shape));
    let fits = |slot: Slot, shape: &Shape| {
        (1..=4).contains(&shape.lanes) && slot.location.saturating_add(shape.locations()) <= Slot::LOCATIONS
    };
    let wide = own.chain(given).filter(|&(slot, shape)| is_in_words(shape.scalar, profile) && fits(slot, shape));
    wide.flat_map(|(slot, shape)| components(shape, slot).flatten()).collect()
}
