//! The rules for `previous_stage`: a layout that a stage could have, and inputs that can be fitted to it.

use super::state::{Fit, scalars_read};
use crate::check::Compilation;
use shadewright_recompiler::ir::{Attribute, Interpolation, Program, Role, Scalar, Shape, Slot, Stage};
use shadewright_recompiler::target::{OutputLayout, Varying};
use shadewright_spirv::module::components;
use std::collections::{BTreeMap, BTreeSet};

const MAX_DISTANCES: u32 = 8;
const MAX_DIMENSIONS: usize = 32;

pub(super) fn fit(compilation: &Compilation<'_>, position: usize) -> Fit {
    let consumer = &compilation.stages[position];
    match (compilation.stages[..position].last(), &compilation.runtime.previous_stage) {
        _ if matches!(consumer.stage, Stage::Vertex | Stage::Compute) => Fit::Suits,
        // One tessellation stage without the other leaves a gap, and nothing is known of what fills it.
        (Some(earlier), _) if (earlier.stage == Stage::TessControl) != (consumer.stage == Stage::TessEval) => {
            Fit::Suits
        }
        (Some(producer), _) => Fit::clashing_if(may_clash(consumer, &declared_varyings(producer))),
        (None, Some(layout)) => match check_layout(layout) {
            Ok(()) => Fit::clashing_if(may_clash(consumer, &layout.varyings)),
            Err(rule) => Fit::Breaks(rule),
        },
        (None, None) => Fit::Suits,
    }
}

/// A stage's generic outputs on stream 0, as if it wrote them all.
pub(crate) fn declared_varyings(producer: &Program) -> Vec<Varying> {
    let mut varyings = Vec::new();
    for (_, output) in producer.variables.outputs().filter(|(_, output)| output.stream == 0) {
        if let Role::Generic(slot) = output.role {
            varyings.push(Varying {
                patch: output.patch,
                semantic: output.semantic,
                ..Varying::new(slot, output.shape.clone())
            });
        }
    }
    varyings
}

fn check_layout(layout: &OutputLayout) -> Result<(), &'static str> {
    if layout.clip_distances > MAX_DISTANCES || layout.cull_distances > MAX_DISTANCES {
        return Err("a stage has at most 8 clip distances and 8 cull distances");
    }
    let mut taken = BTreeSet::new();
    for Varying { slot, shape, .. } in &layout.varyings {
        if !is_type(shape) || !has_room(shape, *slot) {
            return Err("a varying has a type that an output at its slot can have");
        }
        let mut slots: BTreeSet<Slot> = components(shape, *slot).flatten().collect();
        if shape.matrix {
            let locations: Vec<u32> = slots.iter().map(|slot| slot.location).collect();
            for location in locations {
                slots.extend((0..4).map(|component| Slot { location, component }));
            }
        }
        if !taken.is_disjoint(&slots) {
            return Err("varyings do not overlap");
        }
        taken.extend(slots);
    }
    Ok(())
}

fn is_type(shape: &Shape) -> bool {
    let is_vector = match shape.scalar {
        Scalar::Bool | Scalar::I8 => false,
        Scalar::I16 | Scalar::I32 | Scalar::I64 => (1..=4).contains(&shape.lanes),
        Scalar::F16 | Scalar::F32 | Scalar::F64 => (1..=4).contains(&shape.lanes) && !shape.signed,
    };
    let can_be_matrix = shape.scalar.is_float() && shape.lanes >= 2 && matches!(shape.dims.last(), Some(2..=4));
    let has_elements = shape.dims.len() <= MAX_DIMENSIONS && shape.dims.iter().all(|&length| length > 0);
    is_vector && has_elements && (can_be_matrix || !shape.matrix)
}

fn has_room(shape: &Shape, first: Slot) -> bool {
    let size = if shape.scalar.bits() == 64 { 2 } else { 1 };
    let can_start_there = match first.component {
        0 => true,
        1..=3 => !shape.matrix && first.component.is_multiple_of(size) && first.component + shape.lanes * size <= 4,
        _ => false,
    };
    can_start_there && u64::from(first.location) + u64::from(shape.locations()) <= u64::from(Slot::LOCATIONS)
}

/// Whether a scalar that the stage can read comes from a varying of another width, or cannot be interpolated as it asks.
fn may_clash(consumer: &Program, varyings: &[Varying]) -> bool {
    let mut varying_at = BTreeMap::new();
    for (index, varying) in varyings.iter().enumerate() {
        varying_at
            .extend(components(&varying.shape, varying.slot).flatten().map(|slot| ((slot, varying.patch), index)));
    }
    let mut first_readers: BTreeMap<usize, &Attribute> = BTreeMap::new();
    for (var, input) in consumer.variables.inputs() {
        let Role::Generic(first) = input.role else { continue };
        let linked = varyings.iter().find(|varying| input.semantic.is_some() && varying.semantic == input.semantic);
        let first = linked.map_or(first, |varying| Slot { location: varying.slot.location, ..first });
        let read = scalars_read(consumer, var, input);
        let slots = (0..).zip(components(&input.shape, first)).filter(|(scalar, _)| read.contains(scalar));
        for slot in slots.flat_map(|(_, slots)| slots) {
            let Some(&index) = varying_at.get(&(slot, input.patch)) else { continue };
            let written = varyings[index].shape.scalar;
            let first_reader = *first_readers.entry(index).or_insert(input);
            if written.bits() != input.shape.scalar.bits()
                || consumer.stage == Stage::Fragment && !can_interpolate(written, input, first_reader)
            {
                return true;
            }
        }
    }
    false
}

/// A varying becomes one input, which has one way of being interpolated.
fn can_interpolate(written: Scalar, reader: &Attribute, other_reader: &Attribute) -> bool {
    let manner = |input: &Attribute| (input.interpolation, input.sampling, input.per_vertex);
    let is_flat = reader.interpolation == Interpolation::Flat || reader.per_vertex;
    manner(reader) == manner(other_reader) && (is_flat || matches!(written, Scalar::F16 | Scalar::F32))
}
