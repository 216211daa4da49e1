//! Turns loads and stores of buffers into those of single 32-bit words, so that one declaration serves every type.
//!
//! Narrow scalars of a storage buffer stay narrow where the host can declare it a second time for them. Elsewhere a
//! narrow store is two atomics, which leave the rest of the word to other invocations.
//!
//! A narrow load stays a plain load of its word, so by the letter it races with another invocation's atomics for a
//! neighbouring byte. Those never change the bits that the load keeps, not even between the two. An atomic in its
//! place would be worse: it gives helper invocations no value.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Access, Builder, Op, Place, Program, Scalar, Type, Value, VariableKind, each_lane};
use crate::target::{Feature, Profile, SpirvVersion};

const WORD_PAIR: Type = Type::new(Scalar::I32, 2);

pub fn lower_buffer_access(program: &mut Program, profile: &Profile) -> bool {
    rewrite_program(program, |b, variables, value| {
        let op = b.func.op(value);
        let Some(place) = b.func.place(value).filter(|_| matches!(op, Op::Load | Op::Store)) else {
            return Action::Keep;
        };
        let (kind, ty) = (&variables[place.access.var].kind, b.func.accessed_type(value));
        let scalar = ty.scalar();
        let has_view = matches!(kind, VariableKind::Storage(_)) && has_narrow_view(profile, scalar.as_int());
        if !kind.is_byte_addressed() || ty == Type::I32 || (has_view && ty == Type::of(scalar.as_int())) {
            return Action::Keep;
        }
        let place_of = |lane| place.after(lane * scalar.bytes());
        if op == Op::Load {
            let lanes = each_lane(ty.lanes(), |lane| load(b, scalar, place_of(lane), has_view));
            return Action::Replace(b.construct(&lanes));
        }
        for (place, data) in (0..).map(place_of).zip(b.lanes(b.func.args(value)[1])) {
            store(b, place, data, has_view);
        }
        Action::Remove
    })
}

fn has_narrow_view(profile: &Profile, scalar: Scalar) -> bool {
    profile.has(Feature::DescriptorAliasing)
        && match scalar {
            // 8-bit storage needs the StorageBuffer class.
            Scalar::I8 => {
                profile.has(Feature::Int8)
                    && profile.has(Feature::Storage8)
                    && profile.spirv_version >= SpirvVersion::V1_3
            }
            Scalar::I16 => profile.has(Feature::Int16) && profile.has(Feature::Storage16),
            _ => false,
        }
}

fn load(b: &mut Builder, scalar: Scalar, place: Place, has_view: bool) -> Value {
    let bits = match scalar.bits() {
        64 => {
            let words = [b.load(Type::I32, place), b.load(Type::I32, place.after(4))];
            b.construct(&words)
        }
        width if width == 32 || has_view => b.load(Type::of(scalar.as_int()), place),
        _ => {
            let (word_place, shift) = containing_word(b, place);
            let word = b.load(Type::I32, word_place);
            let lowered = b.op(Op::UShr, &[word, shift]);
            b.resize(lowered, scalar.as_int(), false)
        }
    };
    b.bitcast(Type::of(scalar), bits)
}

fn store(b: &mut Builder, place: Place, data: Value, has_view: bool) {
    let scalar = b.ty(data).scalar();
    let bits = b.bitcast(if scalar.bits() == 64 { WORD_PAIR } else { Type::of(scalar.as_int()) }, data);
    if scalar.bits() >= 32 || has_view {
        for (word, bits) in (0..).zip(b.lanes(bits)) {
            b.store(place.after(4 * word), bits);
        }
        return;
    }
    let (word_place, shift) = containing_word(b, place);
    let (mask, wide) = (b.word(scalar.mask() as u32), b.resize(bits, Scalar::I32, false));
    let (field_mask, field) = (b.op(Op::Shl, &[mask, shift]), b.op(Op::Shl, &[wide, shift]));
    let others = b.op(Op::Not, &[field_mask]);
    b.access(Op::AtomicAnd, Type::I32, word_place, &[others]);
    b.access(Op::AtomicOr, Type::I32, word_place, &[field]);
}

/// The word that holds a narrow scalar, and the scalar's first bit in it.
fn containing_word(b: &mut Builder, place: Place) -> (Place, Value) {
    let (word, byte) = aligned(b, place, 4);
    let shift = match b.func.bits(byte) {
        Some(byte) => b.word(8 * byte as u32),
        None => b.op_const(Op::Shl, byte, 3),
    };
    (word, shift)
}

/// The start of the `size` aligned bytes that hold `place`, and its byte among them. `size` is a power of two.
pub fn aligned(b: &mut Builder, place: Place, size: u16) -> (Place, Value) {
    let Access { var, stride, offset } = place.access;
    let (rest, offset) = (offset % u32::from(size), offset - offset % u32::from(size));
    if stride % size == 0 {
        return (Place { access: Access { var, stride, offset }, ..place }, b.word(rest));
    }
    let scaled = b.op_const(Op::IMul, place.index, stride.into());
    let byte = b.op_const(Op::IAdd, scaled, rest.into());
    let index = b.op_const(Op::UShr, byte, size.ilog2().into());
    (
        Place { access: Access { var, stride: size, offset }, index, ..place },
        b.op_const(Op::And, byte, (size - 1).into()),
    )
}
