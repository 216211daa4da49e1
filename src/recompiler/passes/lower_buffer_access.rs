//! Turns the accesses to buffers without a layout into those of single 32-bit words, so that one declaration serves
//! every type.
//!
//! Narrow scalars of a storage buffer stay narrow where the host can declare it a second time for them. Elsewhere a
//! narrow store is two atomics, which leave the rest of the word to other invocations, and so the narrow loads of that
//! buffer are atomic too.

use super::lower_composed::{expand_where, flatten_index};
use super::rewrite::{Action, rewrite_program};
use crate::Error;
use crate::ir::{
    Access, Arena, Buffer, Builder, Flags, Form, Op, Place, Program, Scalar, Stage, Type, Value, Var, VariableKind,
    Visibility, each_lane,
};
use crate::target::{Feature, Profile, SpirvVersion};

const WORD_PAIR: Type = Type::new(Scalar::I32, 2);

/// What a narrow scalar is reached through.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Narrow {
    OwnView,
    Word,
    /// Other invocations may be storing other parts of the word.
    SharedWord {
        has_helpers: bool,
    },
}

pub fn lower_buffer_access(program: &mut Program, profile: &Profile) -> Result<bool, Error> {
    let is_words: Arena<Var, bool> =
        program.variables.items().iter().map(|it| it.kind.is_byte_addressed() && it.layout.is_none()).collect();
    let mut changed = flatten_accesses(program, &is_words);
    let (has_helpers, mut refusal) = (program.stage == Stage::Fragment, None);
    let narrow_stores = narrow_stores(program, profile, &is_words);
    changed |= rewrite_program(program, |b, variables, value| {
        let op = b.func.op(value);
        let Some(place) =
            b.func.place(value).filter(|it| matches!(op, Op::Load | Op::Store) && is_words[it.access.var])
        else {
            return Action::Keep;
        };
        let (var, ty) = (place.access.var, b.func.accessed_type(value));
        let (scalar, kind) = (ty.scalar(), &mut variables[var].kind);
        let has_view = has_narrow_view(kind, profile, scalar.as_int());
        if let VariableKind::Storage(Buffer { coherent: true, visibility: Visibility::Device, .. }) = kind {
            b.flags |= Flags::DEVICE_SCOPE;
        }
        if let VariableKind::Storage(Buffer { address_alignment: Some(alignment), .. }) = kind {
            if scalar.bits() < 32 && !has_view {
                refusal = view_features(scalar).into_iter().find(|&feature| !profile.has(feature));
            }
            // Each access then states the size of its own scalar.
            *alignment = 1;
        }
        if ty == Type::I32 || (has_view && ty == Type::of(scalar.as_int())) {
            return Action::Keep;
        }
        let narrow = match narrow_stores.contains(&variables.principal(var)) {
            _ if has_view => Narrow::OwnView,
            true => Narrow::SharedWord { has_helpers },
            false => Narrow::Word,
        };
        let place_of = |lane| place.after(lane * scalar.bytes());
        if op == Op::Load {
            let lanes = each_lane(ty.lanes(), |lane| load(b, scalar, place_of(lane), narrow));
            return Action::Replace(b.construct(&lanes));
        }
        for (place, data) in (0..).map(place_of).zip(b.lanes(b.func.args(value)[1])) {
            store(b, place, data, has_view);
        }
        Action::Remove
    });
    match refusal {
        Some(feature) => Err(Error::MissingFeature { feature, purpose: "narrow scalars at a device address" }),
        None => Ok(changed),
    }
}

/// Leaves only loads of vectors, sizes in bytes, and single indices.
fn flatten_accesses(program: &mut Program, is_words: &Arena<Var, bool>) -> bool {
    let needs_layout = |op| matches!(op, Op::Position | Op::LoadMatrix | Op::ArrayLength);
    if !super::rewrite::any_instruction(program, |func, value| needs_layout(func.op(value))) {
        return false;
    }
    let has_flattened = rewrite_program(program, |b, _, value| match b.func.op(value).row().form {
        Form::Access(_) if is_words[b.func.inst(value).access().var] => flatten_index(b, value),
        _ => Action::Keep,
    });
    let is_access = |op| matches!(op, Op::LoadMatrix | Op::ArrayLength);
    expand_where(program, |func, value| is_access(func.op(value)) && is_words[func.inst(value).access().var])
        || has_flattened
}

/// The buffers whose narrow stores become atomics.
fn narrow_stores(program: &Program, profile: &Profile, is_words: &Arena<Var, bool>) -> rustc_hash::FxHashSet<Var> {
    let mut buffers = rustc_hash::FxHashSet::default();
    for func in program.functions.items().iter().filter(|func| func.may_have_narrow_values()) {
        for store in func.instructions().filter(|&value| func.op(value) == Op::Store) {
            let (var, scalar) = (func.inst(store).access().var, func.accessed_type(store).scalar().as_int());
            if is_words[var] && scalar.bits() < 32 && !has_narrow_view(&program.variables[var].kind, profile, scalar) {
                buffers.insert(program.variables.principal(var));
            }
        }
    }
    buffers
}

fn view_features(narrow: Scalar) -> [Feature; 2] {
    if narrow == Scalar::I8 { [Feature::Storage8, Feature::Int8] } else { [Feature::Storage16, Feature::Int16] }
}

fn has_narrow_view(kind: &VariableKind, profile: &Profile, scalar: Scalar) -> bool {
    // Bytes in a descriptor need the StorageBuffer class.
    let has_class = scalar != Scalar::I8 || profile.spirv_version >= SpirvVersion::V1_3;
    matches!(kind, VariableKind::Storage(_))
        && matches!(scalar, Scalar::I8 | Scalar::I16)
        && view_features(scalar).into_iter().all(|feature| profile.has(feature))
        && (kind.is_addressed() || profile.has(Feature::DescriptorAliasing) && has_class)
}

fn load(b: &mut Builder, scalar: Scalar, place: Place, narrow: Narrow) -> Value {
    let bits = match scalar.bits() {
        64 => {
            let words = [b.load(Type::I32, place), b.load(Type::I32, place.after(4))];
            b.construct(&words)
        }
        width if width == 32 || narrow == Narrow::OwnView => b.load(Type::of(scalar.as_int()), place),
        _ => {
            let (word_place, shift) = containing_word(b, place);
            let word = match narrow {
                Narrow::SharedWord { has_helpers: false } => b.access(Op::AtomicLoad, Type::I32, word_place, &[]),
                Narrow::SharedWord { has_helpers: true } => load_shared_word_of_fragment(b, word_place),
                _ => b.load(Type::I32, word_place),
            };
            let lowered = b.op(Op::UShr, &[word, shift]);
            b.resize(lowered, scalar.as_int(), false)
        }
    };
    b.bitcast(Type::of(scalar), bits)
}

/// An atomic gives a helper invocation no value, so that one alone makes a plain load.
fn load_shared_word_of_fragment(b: &mut Builder, place: Place) -> Value {
    let (is_helper, zero) = (b.op(Op::IsHelper, &[]), b.word(0));
    let plain = b.if_then(is_helper, |b| Some((b.load(Type::I32, place), zero))).expect("a value");
    let is_real = b.op(Op::LNot, &[is_helper]);
    b.if_then(is_real, |b| Some((b.access(Op::AtomicLoad, Type::I32, place, &[]), plain))).expect("a value")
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
