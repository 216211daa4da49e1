//! Corrections to the rules about debug information and other non-semantic instructions.

use super::Rejection;
use super::corrections::{has_extension, is_integer};
use super::draft::{Draft, instruction};
use crate::module::{Operands, View};
use rustc_hash::FxHashMap;
use spirv::{Op, Word};

const SET: &str = "NonSemantic.Shader.DebugInfo.100";

pub(super) const OPERAND_MESSAGES: &[&str] = &[
    "is not a valid debug type",
    "Component Count must be OpConstant",
    "Variable must be a result id of OpVariable or OpConstant",
];

const INFO_NONE: u32 = 0;
const TYPE_POINTER: u32 = 3;
const TYPE_QUALIFIER: u32 = 4;
const TYPE_ARRAY: u32 = 5;
const TYPE_FUNCTION: u32 = 8;
const TYPE_MEMBER: u32 = 11;
const GLOBAL_VARIABLE: u32 = 18;
const LOCAL_VARIABLE: u32 = 26;

/// The result type, the result, the set and the instruction's number come before its arguments.
const FIRST_ARGUMENT: usize = 4;

/// What an argument may now be.
enum Loosened {
    /// `DebugInfoNone`.
    Type,
    /// A specialisation constant.
    Count,
    /// Any constant.
    Variable,
}

fn loosened(number: u32, argument: usize) -> Option<Loosened> {
    match (number, argument) {
        (TYPE_POINTER | TYPE_QUALIFIER | TYPE_ARRAY, 0)
        | (TYPE_MEMBER | GLOBAL_VARIABLE | LOCAL_VARIABLE, 1)
        | (TYPE_FUNCTION, 1..) => Some(Loosened::Type),
        (TYPE_ARRAY, 1..) => Some(Loosened::Count),
        (GLOBAL_VARIABLE, 7) => Some(Loosened::Variable),
        _ => None,
    }
}

/// Puts a plain type or constant in the place of each argument that only today's rules allow.
pub(super) fn loosen_operands(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    let op_of = |id: Word| view.definition(id).map_or(Op::Nop, |inst| inst.op());
    let is_none = |id| {
        let inst = view.defined_by(id, Op::ExtInst);
        inst.is_some_and(|inst| view.instruction_set(inst) == SET && inst.literal(1) == Some(INFO_NONE))
    };
    let is_specialised_count = |id| {
        let is_integer = [32, 64].iter().any(|&width| is_integer(view, view.type_of(id), width));
        matches!(op_of(id), Op::SpecConstant | Op::SpecConstantOp) && is_integer
    };
    let uint = draft.uint();
    draft.replace(|op, operands, ids| {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[void, id, set, number, ..]) = (op, operands) else {
            return None;
        };
        if view.instruction_set(view.definition(id)?) != SET {
            return None;
        }
        let mut instructions = Vec::new();
        let mut operands = operands.to_vec();
        for (index, argument) in operands[FIRST_ARGUMENT..].iter_mut().enumerate() {
            let Some(kind) = loosened(number, index) else { continue };
            let is_allowed = match kind {
                Loosened::Type => is_none(*argument),
                Loosened::Count => is_specialised_count(*argument),
                Loosened::Variable => op_of(*argument).is_constant(),
            };
            if !is_allowed {
                continue;
            }
            let one = ids.fresh();
            instructions.push(instruction(Op::Constant, &[uint, one, 1]));
            *argument = one;
            if matches!(kind, Loosened::Type) {
                *argument = ids.fresh();
                instructions.push(instruction(Op::ExtInst, &[void, *argument, set, TYPE_FUNCTION, one, void]));
            }
        }
        instructions.push(instruction(op, &operands));
        Some(instructions)
    });
    Ok(())
}

/// `OpExtInstWithForwardRefsKHR` may look ahead in any non-semantic set, not just in that of debug information.
pub(super) fn drop_forward_references(view: &View<'_>, draft: &mut Draft) -> Result<(), Rejection> {
    if !has_extension(view, "SPV_KHR_relaxed_extended_instruction") {
        return Ok(());
    }
    let results = view.module.all_inst_iter().filter_map(|inst| inst.result_id);
    let places: FxHashMap<Word, usize> = results.zip(0..).collect();
    draft.replace(|op, operands, _| {
        let (Op::ExtInstWithForwardRefsKHR, &[_, id, _, _, ref arguments @ ..]) = (op, operands) else { return None };
        let set = view.instruction_set(view.definition(id)?);
        let all_exist = arguments.iter().all(|argument| places.contains_key(argument));
        let looks_ahead = arguments.iter().any(|argument| places.get(argument) >= places.get(&id));
        (set.starts_with("NonSemantic.") && set != SET && all_exist && looks_ahead)
            .then(|| vec![instruction(Op::ExtInst, &operands[..FIRST_ARGUMENT])])
    });
    Ok(())
}
