//! The rules for each field of pipeline state that can be refused.

use super::{captures, linking};
use crate::case::draw_values;
use crate::check::Compilation;
use shadewright_recompiler::ir::{Attribute, Flags, Program, Role, Scalar, Stage, Var, VariableKind};
use shadewright_recompiler::target::{AttributeType, ColourType, CompareFunction};
use std::collections::BTreeSet;

/// How a field's value stands to one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// It must be taken.
    Suits,
    /// It may be refused. If the code that it does not suit is optimised away, it may also be taken.
    MayClash,
    /// It must be refused, for this reason.
    Breaks(&'static str),
}

impl Fit {
    pub fn clashing_if(may_clash: bool) -> Self {
        if may_clash { Self::MayClash } else { Self::Suits }
    }
}

/// They take the position of the stage in its pipeline.
type Rules = fn(&Compilation<'_>, usize) -> Fit;

/// Every other field suits every stage.
pub(super) const RULES: [(&str, Rules); 8] = [
    ("generic_input_types", attribute_types),
    ("previous_stage", linking::fit),
    ("input_topology", input_topology),
    ("fixed_state_point_size", point_size),
    ("alpha_test_func", alpha_test),
    ("xfb_varyings", captures::fit),
    ("colour_types", colour_types),
    ("draw_values_offset", draw_values_offset),
];

pub(super) fn fit(field: &str, compilation: &Compilation<'_>, position: usize) -> Fit {
    let rules = RULES.iter().find(|(name, _)| *name == field);
    rules.map_or(Fit::Suits, |(_, rules)| rules(compilation, position))
}

/// Whether state about rasterization goes to this stage.
pub(super) fn is_last_before_rasterizer(stages: &[Program], position: usize) -> bool {
    matches!(stages[position].stage, Stage::Vertex | Stage::TessEval | Stage::Geometry)
        && stages.get(position + 1).is_none_or(|next| next.stage == Stage::Fragment)
}

/// The scalars of an input that any instruction can reach, with any index.
pub(super) fn scalars_read(program: &Program, var: Var, input: &Attribute) -> BTreeSet<u32> {
    let mut scalars = BTreeSet::new();
    for func in program.functions.items() {
        for value in func.instructions() {
            let Some(place) = func.place(value).filter(|place| place.access.var == var) else { continue };
            let (lanes, stride) = (func.accessed_type(value).lanes(), u32::from(place.access.stride));
            let mut start = place.access.offset;
            while start + lanes <= input.shape.scalars() {
                scalars.extend(start..start + lanes);
                if stride == 0 {
                    break;
                }
                start += stride;
            }
        }
    }
    scalars
}

/// A 16- or 64-bit input can only be disabled or keep its kind.
fn attribute_types(compilation: &Compilation<'_>, position: usize) -> Fit {
    let program = &compilation.stages[position];
    if program.stage != Stage::Vertex {
        return Fit::Suits;
    }
    for (var, input) in program.variables.inputs().filter(|(_, input)| input.shape.scalar.bits() != 32) {
        let Role::Generic(first) = input.role else { continue };
        let shape = &input.shape;
        for scalar in scalars_read(program, var, input) {
            let location_of_vector = first.location + scalar / shape.lanes * shape.locations_per_vector();
            let suits = match compilation.runtime.generic_input_types.get(location_of_vector as usize) {
                None | Some(AttributeType::Disabled) => true,
                Some(AttributeType::Float) => shape.scalar.is_float(),
                Some(AttributeType::SignedInt | AttributeType::UnsignedInt) => shape.scalar.is_int(),
                Some(AttributeType::SignedScaled | AttributeType::UnsignedScaled) => false,
            };
            if !suits {
                return Fit::MayClash;
            }
        }
    }
    Fit::Suits
}

/// An unchecked access may count on a vertex that a smaller primitive lacks.
fn input_topology(compilation: &Compilation<'_>, position: usize) -> Fit {
    let program = &compilation.stages[position];
    let Some(topology) = compilation.runtime.input_topology.filter(|_| program.stage == Stage::Geometry) else {
        return Fit::Suits;
    };
    let lost = u64::from(topology.vertices())..u64::from(program.modes.input_topology.vertices());
    for func in program.functions.items() {
        for value in func.instructions().filter(|&value| func.inst(value).flags.contains(Flags::UNCHECKED)) {
            let Some(place) = func.place(value) else { continue };
            let (Some(vertex), VariableKind::Input(_)) = (place.element, &program.variables[place.access.var].kind)
            else {
                continue;
            };
            // A computed vertex may fold to any constant.
            if func.bits(vertex).map_or(!lost.is_empty(), |vertex| lost.contains(&vertex)) {
                return Fit::MayClash;
            }
        }
    }
    Fit::Suits
}

fn point_size(compilation: &Compilation<'_>, position: usize) -> Fit {
    let is_valid = compilation.runtime.fixed_state_point_size.is_none_or(|size| size.0 > 0.0 && size.0 < f32::INFINITY);
    if is_valid || !is_last_before_rasterizer(compilation.stages, position) {
        return Fit::Suits;
    }
    Fit::Breaks("a point size is finite and above 0")
}

fn alpha_test(compilation: &Compilation<'_>, position: usize) -> Fit {
    let program = &compilation.stages[position];
    let function = compilation.runtime.alpha_test_func;
    if program.stage != Stage::Fragment
        || matches!(function, None | Some(CompareFunction::Never | CompareFunction::Always))
    {
        return Fit::Suits;
    }
    for (_, output) in program.variables.outputs() {
        let is_first_colour =
            matches!(output.role, Role::Generic(slot) if slot.location == 0) && output.blend_index == 0;
        if is_first_colour && !matches!(output.shape.scalar, Scalar::F16 | Scalar::F32) {
            return Fit::Breaks("only an f16 or f32 colour has an alpha to compare");
        }
    }
    Fit::Suits
}

/// A 16- or 64-bit colour that is written keeps its kind.
fn colour_types(compilation: &Compilation<'_>, position: usize) -> Fit {
    let (program, runtime) = (&compilation.stages[position], compilation.runtime);
    if program.stage != Stage::Fragment {
        return Fit::Suits;
    }
    let pairs_sources = runtime.dual_source_blend && program.variables.outputs().all(|(_, it)| it.blend_index == 0);
    for (var, output) in program.variables.outputs().filter(|(_, output)| output.shape.scalar.bits() != 32) {
        let (Role::Generic(first), shape) = (output.role, &output.shape) else { continue };
        for scalar in scalars_read(program, var, output) {
            let target = match first.location + scalar / shape.lanes * shape.locations_per_vector() {
                1 if pairs_sources => 0,
                2.. if pairs_sources => continue,
                location => location,
            };
            let ty = runtime.colour_types.get(target as usize);
            if ty.is_some_and(|&ty| (ty == ColourType::Float) != shape.scalar.is_float()) {
                return Fit::MayClash;
            }
        }
    }
    Fit::Suits
}

/// It only matters to a stage whose live code needs a value.
fn draw_values_offset(compilation: &Compilation<'_>, position: usize) -> Fit {
    let (program, runtime) = (&compilation.stages[position], compilation.runtime);
    let may_read = runtime.lower_left_origin && program.stage == Stage::Fragment
        || runtime.disable_viewport_transform && is_last_before_rasterizer(compilation.stages, position);
    let offset = draw_values::offset(compilation.stages, runtime);
    let is_free = (draw_values::least_offset(program)..=draw_values::MAX_OFFSET).contains(&offset);
    Fit::clashing_if(may_read && !(is_free && offset.is_multiple_of(4)))
}
