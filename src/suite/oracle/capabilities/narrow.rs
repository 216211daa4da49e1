//! 8- and 16-bit types. Storage capabilities let them be loaded, stored and converted; the rest needs arithmetic ones.

use super::{Needs, Strength};
use rspirv::dr::{Instruction, Operand};
use rustc_hash::FxHashMap;
use shadewright_spirv::module::{Operands, View};
use spirv::Capability::{self, *};
use spirv::{Decoration, Op, StorageClass, Word};

/// A narrow scalar type, and the capabilities that concern it.
struct Kind {
    op: Op,
    bits: u32,
    arithmetic: Capability,
    buffer: Capability,
    uniform: Capability,
    push_constant: Capability,
    workgroup: Capability,
    input_output: Capability,
}

const INT16: Kind = Kind {
    op: Op::TypeInt,
    bits: 16,
    arithmetic: Int16,
    buffer: StorageBuffer16BitAccess,
    uniform: UniformAndStorageBuffer16BitAccess,
    push_constant: StoragePushConstant16,
    workgroup: WorkgroupMemoryExplicitLayout16BitAccessKHR,
    input_output: StorageInputOutput16,
};

const INT8: Kind = Kind {
    op: Op::TypeInt,
    bits: 8,
    arithmetic: Int8,
    buffer: StorageBuffer8BitAccess,
    uniform: UniformAndStorageBuffer8BitAccess,
    push_constant: StoragePushConstant8,
    workgroup: WorkgroupMemoryExplicitLayout8BitAccessKHR,
    input_output: Int8,
};

const KINDS: [Kind; 3] = [INT8, INT16, Kind { op: Op::TypeFloat, arithmetic: Float16, ..INT16 }];

/// For each type that holds narrow scalars, a bit for each of [`KINDS`] that it holds.
struct Contents(FxHashMap<Word, u8>);

impl Contents {
    fn new(view: &View<'_>) -> Self {
        Self(view.fold_types(|inst, known| {
            let mask = match inst.op() {
                // A second operand of a float names an encoding other than IEEE 754's.
                Op::TypeFloat if inst.operands.len() > 1 => 0,
                Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => {
                    inst.ids_from(0).filter_map(|part| known.get(&part)).fold(0, |all, mask| all | mask)
                }
                op => 1 << KINDS.iter().position(|kind| kind.op == op && inst.literal(0) == Some(kind.bits))?,
            };
            (mask != 0).then_some(mask)
        }))
    }

    fn mask(&self, ty: Word) -> u8 {
        self.0.get(&ty).copied().unwrap_or(0)
    }

    fn of(&self, ty: Word) -> impl Iterator<Item = &'static Kind> + use<> {
        kinds(self.mask(ty))
    }
}

fn kinds(mask: u8) -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().enumerate().filter(move |(bit, _)| mask >> bit & 1 != 0).map(|(_, kind)| kind)
}

pub(super) fn gather<'a>(view: &View<'a>, needs: &mut Needs<'a>) {
    let contents = Contents::new(view);
    if contents.0.is_empty() {
        return;
    }
    // The kinds that no arithmetic has been seen on yet.
    let mut open = contents.0.values().fold(0, |all, mask| all | mask);
    for inst in view.module.types_global_values.iter().chain(view.code()) {
        match inst.op() {
            Op::TypeInt | Op::TypeFloat => {
                for kind in contents.of(inst.result_id.unwrap_or(0)) {
                    needs.justify(kind.arithmetic, inst);
                    let any = [kind.arithmetic, kind.buffer, kind.push_constant, kind.workgroup, kind.input_output];
                    needs.require(&any[..if kind.bits == 8 { 4 } else { 5 }], inst);
                }
            }
            Op::TypePointer if inst.operands.first() == Some(&StorageClass::PhysicalStorageBuffer.into()) => {
                contents.of(inst.id(1)).for_each(|kind| needs.require(&[kind.buffer], inst));
            }
            Op::Variable => variable(view, inst, &contents, needs),
            Op::Load | Op::Store | Op::CopyObject | Op::CopyLogical | Op::Undef => {}
            Op::FConvert | Op::SConvert | Op::UConvert | Op::SpecConstantOp => {}
            Op::ExtInst if view.instruction_set(inst).starts_with("NonSemantic.") => {}
            op if open == 0 || op.is_type() => {}
            op => {
                let result = inst.result_type.filter(|_| op != Op::FunctionCall);
                let types = inst.ids_from(0).map(|id| view.type_of(id)).chain(result);
                let found = types.fold(0, |all, ty| all | contents.mask(ty)) & open;
                kinds(found).for_each(|kind| needs.require(&[kind.arithmetic], inst));
                open &= !found;
            }
        }
    }
}

fn variable<'a>(view: &View<'a>, inst: &'a Instruction, contents: &Contents, needs: &mut Needs<'a>) {
    let Some(&Operand::StorageClass(class)) = inst.operands.first() else { return };
    let pointee = inst.result_type.and_then(|ty| view.definition(ty)).map_or(0, |pointer| pointer.id(1));
    let is_buffer_block = view.has((view.without_arrays(pointee), None), Decoration::BufferBlock);
    for kind in contents.of(pointee) {
        let any_of: &[Capability] = match class {
            StorageClass::StorageBuffer => &[kind.buffer],
            // The 8-bit extension knows no `BufferBlock`, and compilers read that both ways.
            StorageClass::Uniform if is_buffer_block && kind.bits == 8 => &[kind.uniform, kind.buffer],
            StorageClass::Uniform if is_buffer_block => &[kind.buffer],
            StorageClass::Uniform => &[kind.uniform],
            StorageClass::PushConstant => &[kind.push_constant],
            StorageClass::Input | StorageClass::Output => &[kind.input_output],
            StorageClass::Workgroup => &[kind.arithmetic, kind.workgroup],
            StorageClass::Function | StorageClass::Private => &[kind.arithmetic],
            _ => {
                needs.justify(kind.buffer, inst);
                continue;
            }
        };
        needs.add(any_of, Strength::Required, inst, "holds narrow scalars, and so ");
    }
}
