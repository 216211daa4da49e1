//! Drops the layouts that the host cannot declare, or that an access does not fit. Those buffers become words.

use super::narrow::{NARROW_SCALARS, is_lacking, must_lower_narrow_types};
use super::push_indices::replace_varying_indices;
use super::rewrite::{Action, rewrite_program};
use crate::Error;
use crate::ir::{
    Access, Arena, Form, Goal, Layout, LayoutData, Length, Program, Scalar, Spec, Var, Variable, VariableKind,
};
use crate::target::{Feature, Profile, SpirvVersion};

/// Says whether any was dropped.
pub fn lower_layouts(program: &mut Program, profile: &Profile) -> Result<bool, Error> {
    if program.layouts.is_empty() {
        return Ok(false);
    }
    let facts = program.layouts.summarise(|data, earlier| Facts::of(data, earlier, profile));
    let facts_of = |variable: &Variable| variable.layout.map(|layout| &facts[layout]);
    let has_aliases = |variable: &Variable| variable.alias_of.is_some() && !profile.has(Feature::DescriptorAliasing);
    let mut dropped = misfits(program);
    for (var, variable) in program.variables.iter() {
        if has_aliases(variable) {
            dropped.extend([var, program.variables.principal(var)]);
        } else if facts_of(variable).is_some_and(|facts| !facts.suit(&variable.kind, profile)) {
            dropped.push(var);
        }
    }
    // To take narrow scalars out of words is to compute with them.
    let has_narrow =
        |&var: &Var| facts_of(&program.variables[var]).is_some_and(|it| NARROW_SCALARS.iter().any(|&s| it.has(s)));
    if dropped.iter().any(has_narrow) || must_lower_narrow_types(program, profile) {
        let has_lacking = |facts: &Facts| NARROW_SCALARS.iter().any(|&it| facts.has(it) && is_lacking(profile, it));
        dropped.extend(
            program.variables.handles().filter(|&var| facts_of(&program.variables[var]).is_some_and(has_lacking)),
        );
    }
    for &var in &dropped {
        if let Variable { kind: VariableKind::PushConstants { .. }, layout: Some(layout), .. } = program.variables[var]
        {
            replace_varying_indices(program, var, layout);
        }
        let variable = &mut program.variables[var];
        let spec = variable.layout.take().and_then(|layout| facts[layout].specialised_length);
        if let Some(spec) = spec.filter(|_| !matches!(variable.kind, VariableKind::Storage(_))) {
            let purpose = "a length in a block that this host needs as plain words";
            return Err(Error::Specialisation { constant: program.spec_constants.describe(spec), purpose });
        }
    }
    Ok(!dropped.is_empty())
}

/// For a host that takes one declaration of each binding.
pub fn merge_aliases(program: &mut Program) -> bool {
    program.variables.items().iter().any(|variable| variable.alias_of.is_some())
        && rewrite_program(program, |b, variables, value| {
            let Some(access) = b.func.place(value).map(|place| place.access) else { return Action::Keep };
            let Some(var) = variables[access.var].alias_of else { return Action::Keep };
            b.func.inst_mut(value).imm = Access { var, ..access }.imm();
            Action::Changed
        })
}

/// The variables with an access that names no one part of their layout.
fn misfits(program: &Program) -> Vec<Var> {
    let mut misfits = Vec::new();
    for func in program.functions.items() {
        for value in func.instructions().filter(|&value| matches!(func.op(value).row().form, Form::Access(_))) {
            let var = func.inst(value).access().var;
            let Some((layout, place)) = program.variables[var].layout.zip(func.place(value)) else { continue };
            if Goal::of(func, value).and_then(|goal| program.layouts.path(layout, func, place, goal)).is_none() {
                misfits.push(var);
            }
        }
    }
    misfits
}

/// Vulkan's rules for offsets and strides, from the strictest: those of uniform buffers, those of all others, and those
/// of a host with scalar layouts.
const EXTENDED: usize = 0;
const BASE: usize = 1;
const SCALAR: usize = 2;

#[derive(Clone, Copy, Default)]
struct Facts {
    /// A bit for each scalar that it holds.
    scalars: u8,
    specialised_length: Option<Spec>,
    is_for_interface: bool,
    /// For a struct: that of its first member.
    first_offset: u32,
    has_unbounded_array: bool,
    /// By the rules, as are the others.
    sizes: [u64; 3],
    alignments: [u32; 3],
    /// For a vector: the size of a lane, to which Vulkan 1.1 relaxes its alignment.
    lane_size: Option<u32>,
    is_irregular: [bool; 3],
    /// A bit for each start, modulo 16, at which one of its vectors would straddle 16 bytes. Only scalar layouts allow that.
    straddling_starts: u16,
}

impl Facts {
    fn of(data: &LayoutData, earlier: &Arena<Layout, Self>, profile: &Profile) -> Self {
        let mut facts = Self { scalars: data.scalar().map_or(0, |scalar| 1 << scalar as u8), ..Self::default() };
        facts.is_for_interface = matches!(data, LayoutData::Attribute);
        if let LayoutData::Array { length, .. } = *data {
            facts.specialised_length = if let Length::Specialised(spec) = length { Some(spec) } else { None };
            facts.has_unbounded_array = length == Length::Unbounded;
        }
        if let LayoutData::Struct { members, .. } = data {
            facts.first_offset = members.first().map_or(0, |&(offset, _)| offset);
        }
        for part in data.parts().map(|part| &earlier[part]) {
            facts.scalars |= part.scalars;
            facts.specialised_length = facts.specialised_length.or(part.specialised_length);
            facts.is_for_interface |= part.is_for_interface;
            facts.has_unbounded_array |= part.has_unbounded_array;
        }
        if !profile.has(Feature::ScalarBlockLayout) {
            facts.straddling_starts = straddling_starts(data, earlier);
        }
        let strictest = if profile.has(Feature::ScalarBlockLayout) { SCALAR } else { EXTENDED };
        (strictest..=SCALAR)
            .for_each(|rules| facts.measure(data, earlier, rules, profile.spirv_version >= SpirvVersion::V1_3));
        facts
    }

    fn measure(&mut self, data: &LayoutData, earlier: &Arena<Layout, Self>, rules: usize, is_relaxed: bool) {
        let least = if rules == EXTENDED { 16 } else { 1 };
        let vector_alignment =
            |scalar: Scalar, lanes: u32| scalar.bytes() * if rules == SCALAR { 1 } else { lanes.next_power_of_two() };
        // Only the scalar rules let the next member into the padding after the last element.
        let repeated = |count: u32, stride: u32, size: u64, alignment: u32| {
            let last = if rules == SCALAR { size } else { stride.into() };
            let is_regular = stride.is_multiple_of(alignment) && u64::from(stride) >= size.max(1);
            ((u64::from(count - 1) * u64::from(stride)).saturating_add(last), alignment, is_regular)
        };
        let (size, alignment, is_regular) = match *data {
            LayoutData::Attribute => (0, 1, true),
            LayoutData::Value(ty) => {
                self.lane_size = Some(ty.scalar().bytes());
                (u64::from(ty.scalar().bytes() * ty.lanes()), vector_alignment(ty.scalar(), ty.lanes()), true)
            }
            LayoutData::Matrix { ty, stride, row_major } => {
                let (count, lanes) = if row_major { (ty.lanes(), ty.columns()) } else { (ty.columns(), ty.lanes()) };
                repeated(
                    count,
                    stride,
                    (lanes * ty.scalar().bytes()).into(),
                    vector_alignment(ty.scalar(), lanes).max(least),
                )
            }
            LayoutData::Array { element, length, stride } => {
                let (element, count) = (&earlier[element], if let Length::Fixed(count) = length { count } else { 1 });
                let (size, alignment, is_regular) =
                    repeated(count, stride, element.sizes[rules], element.alignments[rules].max(least));
                (size, alignment, is_regular && !element.is_irregular[rules])
            }
            LayoutData::Struct { ref members, .. } => {
                let (mut end, mut free, mut alignment, mut is_regular) = (0u64, 0, least, true);
                for &(offset, member) in members.iter() {
                    let (member, offset) = (&earlier[member], u64::from(offset));
                    is_regular &= offset >= free && member.can_start_at(offset, rules, is_relaxed);
                    alignment = alignment.max(member.alignments[rules]);
                    end = offset.saturating_add(member.sizes[rules]).min(1 << 62);
                    let is_padded = member.lane_size.is_none() && rules != SCALAR;
                    free = end.next_multiple_of(if is_padded { member.alignments[rules].into() } else { 1 });
                }
                (end, alignment, is_regular)
            }
        };
        (self.sizes[rules], self.alignments[rules], self.is_irregular[rules]) = (size, alignment, !is_regular);
    }

    fn can_start_at(&self, offset: u64, rules: usize, is_relaxed: bool) -> bool {
        match self.lane_size.filter(|_| is_relaxed && rules != SCALAR) {
            Some(lane_size) => offset.is_multiple_of(lane_size.into()),
            None => offset.is_multiple_of(self.alignments[rules].into()) && !self.is_irregular[rules],
        }
    }

    fn has(&self, scalar: Scalar) -> bool {
        self.scalars >> scalar as u8 & 1 != 0
    }

    /// Whether a struct starts and ends in these words. A specialised length may make it longer than is known here.
    fn fills(&self, start: u32, end: u32) -> bool {
        let size = self.sizes[SCALAR].next_multiple_of(4);
        self.first_offset / 4 * 4 == start
            && (size == end.into() || size < end.into() && self.specialised_length.is_some())
    }

    fn suit(&self, kind: &VariableKind, profile: &Profile) -> bool {
        let ([for_bytes, for_halves], rules) = match kind {
            VariableKind::Uniform(_) if profile.lower_ubo_vec4 => return false,
            VariableKind::Uniform(_) => {
                let rules = if profile.has(Feature::UniformStandardLayout) { BASE } else { EXTENDED };
                ([Feature::UniformStorage8, Feature::UniformStorage16], rules)
            }
            // The host is told the variable's range, which must be the block's.
            &VariableKind::PushConstants { start, end } if !self.fills(start, end) => return false,
            VariableKind::PushConstants { .. } => ([Feature::PushConstant8, Feature::PushConstant16], BASE),
            _ => ([Feature::Storage8, Feature::Storage16], BASE),
        };
        let needs = [
            (Scalar::I8, for_bytes),
            (Scalar::I16, for_halves),
            (Scalar::F16, for_halves),
            // No device has narrow scalars in other blocks without having them in storage buffers.
            (Scalar::I8, Feature::Storage8),
            (Scalar::I16, Feature::Storage16),
            (Scalar::F16, Feature::Storage16),
            (Scalar::I64, Feature::Int64),
            (Scalar::F64, Feature::Float64),
        ];
        needs.into_iter().all(|(scalar, feature)| !self.has(scalar) || profile.has(feature))
            && (!self.has_unbounded_array || matches!(kind, VariableKind::Storage(_)))
            && !self.is_irregular[if profile.has(Feature::ScalarBlockLayout) { SCALAR } else { rules }]
            && self.straddling_starts & 1 == 0
            && !self.is_for_interface
    }
}

fn straddling_starts(data: &LayoutData, earlier: &Arena<Layout, Facts>) -> u16 {
    let of_part = |part: Layout, offset: u32| earlier[part].straddling_starts.rotate_right(offset % 16);
    match *data {
        LayoutData::Value(ty) => {
            let size = ty.scalar().bytes() * ty.lanes();
            (1..16).filter(|start| start + size > 16).fold(0, |starts, start| starts | 1 << start)
        }
        LayoutData::Array { element, length, stride } => {
            let count = if let Length::Fixed(count) = length { count.min(16) } else { 16 };
            (0..count).fold(0, |starts, nth| starts | of_part(element, nth * (stride % 16)))
        }
        LayoutData::Struct { ref members, .. } => {
            members.iter().fold(0, |starts, &(offset, member)| starts | of_part(member, offset))
        }
        // A matrix is aligned to its vectors.
        LayoutData::Matrix { .. } | LayoutData::Attribute => 0,
    }
}
