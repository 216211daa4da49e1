//! Runs of a module that has 64-bit inputs and outputs as words, made comparable with those of its program.

use crate::case::Case;
use crate::oracle::{input_words, is_in_words};
use shadewright_recompiler::Profile;
use shadewright_recompiler::ir::Scalar;
use shadewright_spirv::machine::{
    AttributeInput, Captured, Cell, Emission, Outcome, Port, Varyings, Vertex, Words, vertex_attribute,
};
use std::collections::BTreeSet;

/// No primitive has more vertices.
const VERTICES_OF_PRIMITIVE: u32 = 32;

/// What is made up for an input depends on its width, so such inputs are given outright. `None` if there are none.
pub(crate) fn with_given_words(case: &Case) -> Option<Case> {
    let slots = input_words(case.source.programs().first()?, &case.profile, &case.runtime);
    let locations: BTreeSet<u32> = slots.iter().map(|slot| slot.location).collect();
    if locations.is_empty() {
        return None;
    }
    let mut given = case.clone();
    let primitives = case.inputs.draw.vertices.max(case.inputs.draw.fragments).min(1 << 16);
    for location in locations {
        let scalars = (0..primitives * VERTICES_OF_PRIMITIVE).flat_map(|vertex| [(vertex, 0), (vertex, 2)]);
        let bits = scalars
            .map(|(vertex, component)| {
                vertex_attribute(&case.inputs, vertex, Port::Generic { location, component }, 64)
            })
            .map(Cell::bits);
        let words = Words(bits.flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect());
        given.inputs.attributes.retain(|attribute| attribute.location != location);
        given.inputs.attributes.push(AttributeInput { location, words });
    }
    Some(given)
}

/// Joins each pair of words in `actual` that `expected` has as one scalar. Other oracles judge the declared types.
pub(crate) fn join_words(expected: &Outcome, actual: &mut Outcome, profile: &Profile) {
    if !is_in_words(Scalar::I64, profile) && !is_in_words(Scalar::F64, profile) {
        return;
    }
    for (expected, actual) in expected.stages.iter().zip(&mut actual.stages) {
        for (expected, actual) in expected.groups.iter().zip(&mut actual.groups) {
            join_varyings(&expected.patch, &mut actual.patch);
            for (expected, actual) in expected.lanes.iter().zip(&mut actual.lanes) {
                join_vertex(&expected.vertex, &mut actual.vertex);
                join_emissions(&expected.emissions, &mut actual.emissions);
            }
        }
    }
}

fn join_emissions(expected: &[Emission], actual: &mut [Emission]) {
    for pair in expected.iter().zip(actual) {
        if let (Emission::Vertex { vertex: expected, .. }, Emission::Vertex { vertex: actual, .. }) = pair {
            join_vertex(expected, actual);
        }
    }
}

fn join_vertex(expected: &Vertex, actual: &mut Vertex) {
    join_varyings(&expected.varyings, &mut actual.varyings);
    for whole in expected.captures.iter().filter(|capture| capture.width == 64) {
        let word_at = |offset| {
            let is_there = |it: &Captured| (it.buffer, it.offset, it.width) == (whole.buffer, offset, 32);
            actual.captures.iter().position(is_there)
        };
        if let (Some(low), Some(high)) = (word_at(whole.offset), word_at(whole.offset + 4)) {
            let cell = Cell::from_halves([actual.captures[low].cell, actual.captures[high].cell], 32);
            actual.captures[low] = Captured { width: 64, cell, ..actual.captures[low] };
            actual.captures.remove(high);
        }
    }
}

fn join_varyings(expected: &Varyings, actual: &mut Varyings) {
    for (port, ..) in expected.iter().filter(|&(_, width, _)| width == 64) {
        let next = match port {
            Port::Generic { location, component } => Port::Generic { location, component: component + 1 },
            Port::SecondSource { location, component } => Port::SecondSource { location, component: component + 1 },
            Port::BuiltIn(..) => continue,
        };
        if let (Some((32, low)), Some((32, high))) = (actual.get(port), actual.get(next)) {
            actual.set(port, 64, Cell::from_halves([low, high], 32));
        }
    }
}
