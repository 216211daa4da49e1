//! `i64` and `f64` for hosts without them. Each scalar becomes two `i32`s, and arithmetic is that of [`crate::soft`].
//!
//! Inputs and outputs keep their types until pipeline state has been applied, so that its rules are the same on every
//! host. Till then, such a value is only loaded or stored, and cast.

mod attributes;
mod operations;
mod routines;
mod values;

use super::narrow::is_lacking;
use super::retype::uses_scalar;
use super::{Specialised, Usage};
use crate::Error;
use crate::ir::{Form, Op, Program, Scalar, Type};
use crate::target::{Feature, Profile};
use attributes::Pieces;
use spirv::Capability;

#[inline]
pub fn lacks_wide_types(profile: &Profile) -> bool {
    !profile.has(Feature::Int64) || !profile.has(Feature::Float64)
}

/// Whether its lanes become pairs of words.
fn is_split(profile: &Profile, ty: Type) -> bool {
    ty.scalar().bits() == 64 && is_lacking(profile, ty.scalar())
}

/// Runs after the passes that leave no composed operation, bit operation or buffer access of such a type.
pub fn lower_wide_types(program: &mut Program, profile: &Profile) -> Result<bool, Error> {
    if !uses_scalar(program, |scalar| is_split(profile, Type::of(scalar))) {
        return Ok(false);
    }
    refuse_indivisible(program, profile)?;
    attributes::fix_indices(program, profile);
    values::split_values(program, profile, None);
    Ok(true)
}

/// The program with its inputs and outputs as words, if the host lacks the type of any. It keeps the structure.
pub fn lower_wide_attributes(s: &Specialised, profile: &Profile) -> Result<Option<(Program, Usage)>, Error> {
    let mut attributes = s.program.variables.items().iter().filter_map(|variable| variable.kind.attribute());
    let has_attributes = attributes.any(|attribute| is_split(profile, attribute.shape.vector()));
    if !has_attributes && !uses_scalar(&s.program, |scalar| is_split(profile, Type::of(scalar))) {
        return Ok(None);
    }
    let mut program = Program::clone(&s.program);
    let pieces = Pieces::declare(&mut program.variables, profile);
    values::split_values(&mut program, profile, Some(&pieces));
    super::limits::check_size(&program)?;
    let usage = Usage::of(&program);
    Ok(Some((program, usage)))
}

/// No two accesses of a word make one atomic access, or one texel.
fn refuse_indivisible(program: &Program, profile: &Profile) -> Result<(), Error> {
    for func in program.functions.items() {
        for value in func.instructions() {
            let op = func.op(value);
            if !matches!(op.row().form, Form::Access(_) | Form::Image(_)) || matches!(op, Op::Load | Op::Store) {
                continue;
            }
            let mut types = func.args(value).iter().chain([&value]).map(|&it| func.ty(it));
            let (capability, feature) = match types.find(|&ty| is_split(profile, ty)).map(Type::scalar) {
                Some(Scalar::I64) => (Capability::Int64, Feature::Int64),
                Some(_) => (Capability::Float64, Feature::Float64),
                None => continue,
            };
            return Err(Error::MissingCapability { capability, feature });
        }
    }
    Ok(())
}
