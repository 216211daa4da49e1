//! An index into an array of push constants must be the same in all invocations (VUID-RuntimeSpirv-None-04745). One into
//! a matrix or a vector need not be.

use super::side::Side;
use super::{Breaches, Pair, Rule};
use rspirv::dr::Instruction;
use rustc_hash::FxHashSet;
use shadewright_spirv::module::Operands;
use spirv::{Op, StorageClass, Word};

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    if let Some(chain) = varying_chain(pair.output)
        && varying_chain(pair.source).is_none()
    {
        let message =
            format!("{} indexes an array of push constants by what may vary, as the source never does", chain.quoted());
        breaches.add(Rule::PushConstantIndex, message);
    }
}

fn varying_chain<'a>(side: &Side<'a>) -> Option<&'a Instruction> {
    let chains =
        side.code.iter().copied().filter(|inst| matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain));
    let mut chains = chains.filter(|chain| side.view.class_of(chain.id(0)) == Some(StorageClass::PushConstant));
    let mut uniform = FxHashSet::default();
    chains.find(|chain| array_indices(side, chain).into_iter().any(|index| !is_uniform(side, index, &mut uniform)))
}

fn array_indices(side: &Side<'_>, chain: &Instruction) -> Vec<Word> {
    let (mut ty, mut indices) = (side.pointee_of(chain.id(0)), Vec::new());
    for index in chain.ids_from(1) {
        let Some(outer) = side.view.definition(ty) else { break };
        if outer.op() == Op::TypeArray {
            indices.push(index);
        }
        let member = side.view.constant(index).filter(|_| outer.op() == Op::TypeStruct);
        ty = outer.id(member.unwrap_or(0) as usize);
    }
    indices
}

/// Whether it is computed from nothing but constants, push constants and uniform buffers. `seen` has what is known to
/// be so, and is of no use after the first that is not.
fn is_uniform(side: &Side<'_>, index: Word, seen: &mut FxHashSet<Word>) -> bool {
    let mut rest = vec![index];
    while let Some(id) = rest.pop() {
        let Some(inst) = side.view.definition(id).filter(|_| seen.insert(id)) else { continue };
        let name = inst.class.opname;
        match inst.op() {
            Op::Variable
                if matches!(side.view.class_of(id), Some(StorageClass::PushConstant | StorageClass::Uniform)) => {}
            Op::Variable | Op::FunctionParameter | Op::FunctionCall => return false,
            _ if name.starts_with("Group") || name.starts_with("Atomic") => return false,
            // A loop's counter is the same wherever the same turn is taken, but a choice between arms is not.
            Op::Phi if !side.with_op(Op::LoopMerge).any(|merge| inst.ids_from(0).any(|it| it == merge.id(1))) => {
                return false;
            }
            _ => rest.extend(inst.ids_from(0)),
        }
    }
    true
}
