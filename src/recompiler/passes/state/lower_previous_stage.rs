//! `previous_stage`: declares inputs as the producer declares its outputs, since Vulkan links whole variables.

use super::Specialised;
use super::inputs::{Source, redirect_inputs};
use crate::Error;
use crate::ir::{Attribute, BuiltIn, Interpolation, Role, Scalar, Slot, Stage, Var, VariableKind};
use crate::passes::usage::Scalars;
use crate::target::{OutputLayout, Profile, RuntimeInfo, Varying};

const FIELD: &str = "previous_stage";

pub fn lower_previous_stage(s: &mut Specialised, profile: &Profile, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let has_producer = !matches!(s.program.stage, Stage::Vertex | Stage::Compute);
    let Some(layout) = runtime.previous_stage.as_ref().filter(|_| has_producer) else { return Ok(false) };
    layout.check().map_err(|reason| s.error(FIELD, reason))?;
    let inputs =
        s.program.variables.inputs().filter(|&(var, input)| !fits(input, s.usage.var(var).scalars_read, layout));
    let changing: Vec<(Var, Attribute)> = inputs.map(|(var, input)| (var, input.clone())).collect();
    // A block is declared whole, so its other members must fit as well.
    let is_in_read_block = |input: &Attribute| {
        let block = input.member.map(|member| member.of);
        let is_read_member = |(var, it): (Var, &Attribute)| it.member.map(|it| it.of) == block && s.usage.var(var).read;
        block.is_some() && s.program.variables.inputs().any(is_read_member)
    };
    if changing.iter().all(|(var, input)| !s.usage.var(*var).read && !is_in_read_block(input)) {
        return Ok(false);
    }
    let (used, limit) = (layout.clip_distances, profile.max_clip_distances);
    let takes_clip_distances = |(var, input): &(Var, Attribute)| {
        input.role == Role::BuiltIn(BuiltIn::ClipDistance) && (s.usage.var(*var).read || is_in_read_block(input))
    };
    if used > limit && changing.iter().any(takes_clip_distances) {
        return Err(Error::TooManyClipDistances { used, limit });
    }
    let mut linker = Linker { layout, declared: vec![None; layout.varyings.len()] };
    let mut redirected = Vec::new();
    for (var, input) in changing {
        let sources = match input.role {
            Role::Generic(first) => linker.generic_sources(s, var, &input, first)?,
            Role::BuiltIn(builtin) => distance_sources(s, &input, builtin, layout),
        };
        redirected.push((var, sources));
    }
    s.edit(|program| redirect_inputs(program, redirected));
    Ok(true)
}

/// Whether the input can stay as it is.
fn fits(input: &Attribute, read: Scalars, layout: &OutputLayout) -> bool {
    match input.role {
        // One that neither stage accesses is only there as a member of the block that both declare.
        Role::BuiltIn(builtin) if read.is_empty() && layout.distances(builtin) == Some(0) => true,
        Role::BuiltIn(builtin) => layout.distances(builtin).is_none_or(|count| count == input.shape.scalars()),
        Role::Generic(slot) => layout.varyings.iter().any(|varying| {
            (varying.slot, &varying.shape, varying.patch) == (slot, &input.shape, input.patch)
                && varying.semantic == input.semantic
                && !varying.unwritten.iter().any(|&scalar| read.has(scalar))
        }),
    }
}

fn distance_sources(s: &mut Specialised, input: &Attribute, builtin: BuiltIn, layout: &OutputLayout) -> Vec<Source> {
    let count = layout.distances(builtin).unwrap_or(0);
    let mut sources = vec![Source::Constant(0); input.shape.scalars() as usize];
    if count > 0 || input.member.is_some() {
        let shape = if count > 0 { builtin.shape(count) } else { input.shape.clone() };
        let resized = Attribute { shape, ..input.clone() };
        let var = s.program.to_mut().variables.declare(VariableKind::Input(resized));
        (0..count)
            .zip(&mut sources)
            .for_each(|(scalar, source)| *source = Source::Input { var, scalar, conversion: None });
    }
    sources
}

struct Linker<'a> {
    layout: &'a OutputLayout,
    /// The input that stands for each of the layout's varyings.
    declared: Vec<Option<Var>>,
}

impl Linker<'_> {
    fn generic_sources(
        &mut self,
        s: &mut Specialised,
        var: Var,
        input: &Attribute,
        first: Slot,
    ) -> Result<Vec<Source>, Error> {
        let shape = &input.shape;
        let mut sources: Vec<Source> =
            (0..shape.scalars()).map(|scalar| Source::default_for(shape, first, scalar)).collect();
        for read in s.usage.var(var).scalars_read.iter() {
            let slot = shape.slot_of(first, read);
            let halves =
                (0..shape.components_per_scalar()).map(|half| Slot { component: slot.component + half, ..slot });
            let Some((index, scalar)) = halves.into_iter().find_map(|slot| self.find(slot, input)) else {
                continue;
            };
            let varying = &self.layout.varyings[index];
            if varying.shape.scalar.bits() != shape.scalar.bits() {
                let (location, written, read) = (slot.location, varying.shape.scalar, shape.scalar);
                return Err(s.error(FIELD, format!("location {location} is written as {written} but read as {read}")));
            }
            if !varying.unwritten.contains(&scalar) {
                let var = self.declare(s, index, input)?;
                sources[read as usize] = Source::Input { var, scalar, conversion: None };
            }
        }
        Ok(sources)
    }

    /// The varying that covers a slot of an input, and the scalar of it that does. A semantic stands for the location.
    fn find(&self, slot: Slot, input: &Attribute) -> Option<(usize, u32)> {
        let is_alike = |varying: &Varying| (varying.patch, varying.semantic) == (input.patch, input.semantic);
        let mut candidates = self.layout.varyings.iter().enumerate().filter(|(_, varying)| is_alike(varying));
        candidates.find_map(|(index, varying)| {
            let location = if input.semantic.is_some() { varying.slot.location } else { slot.location };
            Some((index, varying.shape.scalar_at(varying.slot, Slot { location, ..slot })?))
        })
    }

    fn declare(&mut self, s: &mut Specialised, index: usize, reader: &Attribute) -> Result<Var, Error> {
        let Varying { slot, shape, .. } = &self.layout.varyings[index];
        let input = Attribute { role: Role::Generic(*slot), shape: shape.clone(), member: None, ..reader.clone() };
        let is_interpolated =
            s.program.stage == Stage::Fragment && input.interpolation != Interpolation::Flat && !input.per_vertex;
        if is_interpolated && !matches!(shape.scalar, Scalar::F16 | Scalar::F32) {
            let reason = format!("location {} is written as {}, so it must be read flat", slot.location, shape.scalar);
            return Err(s.error(FIELD, reason));
        }
        let variables = &mut s.program.to_mut().variables;
        let var = *self.declared[index].get_or_insert_with(|| variables.declare(VariableKind::Input(input.clone())));
        let VariableKind::Input(shared) = &mut variables[var].kind else { unreachable!("it was declared as one") };
        // It is as precise as any of its readers needs.
        shared.relaxed &= input.relaxed;
        let is_read_alike = *shared == Attribute { relaxed: shared.relaxed, ..input };
        if s.program.stage == Stage::Fragment && !is_read_alike {
            let reason = format!("the one output at location {} is read with different interpolations", slot.location);
            return Err(s.error(FIELD, reason));
        }
        Ok(var)
    }
}
