//! Takes one kind of instruction out of a module, to learn whether a failure needs it.
//!
//! An *ingredient* is an opcode or an instruction of GLSL.std.450, by its name. Where it can be, it is replaced by code
//! that computes the same, or at least uses the same operands. Other faults in the module then still show.

use super::Seen;
use super::edit::{Edit, is_annotation};
use super::graph::{branch, is_merge, merge_of, set_terminator, successors};
use super::places::Places;
use super::repair::repair;
use crate::module::{Operands, Parsed, View};
use rspirv::binary::Assemble;
use rspirv::dr::{Block, Instruction, Operand};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rustc_hash::FxHashSet;
use spirv::{Op, Word};
use std::collections::BTreeSet;

/// Every module has these, so they explain nothing.
const PLUMBING: [&str; 11] = [
    "AccessChain",
    "InBoundsAccessChain",
    "Load",
    "Store",
    "Variable",
    "Branch",
    "Return",
    "ReturnValue",
    "SelectionMerge",
    "Line",
    "NoLine",
];

/// Nearly every value passes through one of these, so most faults stop showing without them.
const CARRIERS: [&str; 13] = [
    "Bitcast",
    "CompositeConstruct",
    "CompositeExtract",
    "CompositeInsert",
    "CopyObject",
    "EmitVertex",
    "FunctionCall",
    "Phi",
    "Select",
    "VectorShuffle",
    "BranchConditional",
    "LoopMerge",
    "Switch",
];

/// Those in a row take the same operands. One after the `<` is replaced, but replaces none.
const FAMILIES: [&str; 22] = [
    "IAdd ISub BitwiseXor BitwiseOr BitwiseAnd IMul < UDiv SDiv UMod SMod SRem",
    "ShiftRightLogical ShiftLeftLogical ShiftRightArithmetic",
    "Not SNegate < BitReverse",
    "INotEqual IEqual ULessThan SLessThan UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual",
    "FOrdLessThan FUnordGreaterThan FOrdNotEqual FUnordLessThan FOrdGreaterThan FUnordNotEqual FOrdEqual FUnordEqual \
     FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual",
    "FAdd FSub FMul < FDiv FMod FRem",
    "LogicalOr LogicalNotEqual LogicalEqual LogicalAnd",
    "ConvertSToF ConvertUToF",
    "ConvertFToS ConvertFToU",
    "SConvert UConvert",
    "IsNan IsInf",
    "Any All",
    "BitFieldUExtract BitFieldSExtract",
    "DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse",
    "AtomicIAdd AtomicXor AtomicOr AtomicUMax AtomicISub AtomicAnd AtomicUMin AtomicSMax AtomicSMin < AtomicExchange",
    "GroupNonUniformAny GroupNonUniformAll",
    "Floor Ceil Trunc FAbs RoundEven FSign Fract < Round Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Exp2 \
     Log2 Sqrt InverseSqrt Radians Degrees Normalize",
    "NMin NMax FMin FMax Step < Pow Atan2 Reflect Cross",
    "UMin SMin UMax SMax",
    "SAbs SSign FindILsb FindUMsb FindSMsb",
    "Fma FMix NClamp FClamp < SmoothStep FaceForward",
    "UClamp SClamp",
];

/// Code that gives the same result. `a` and `b` are the operands, and a digit is the result of that step.
const EQUIVALENTS: [(&str, &str); 22] = [
    ("IAdd", "SNegate b; ISub a 0"),
    ("ISub", "SNegate b; IAdd a 0"),
    ("SNegate", "BitwiseXor a a; ISub 0 a"),
    ("BitwiseXor", "BitwiseOr a b; BitwiseAnd a b; ISub 0 1"),
    ("BitwiseAnd", "Not a; Not b; BitwiseOr 0 1; Not 2"),
    ("BitwiseOr", "Not a; Not b; BitwiseAnd 0 1; Not 2"),
    ("UMod", "UDiv a b; IMul 0 b; ISub a 1"),
    ("SRem", "SDiv a b; IMul 0 b; ISub a 1"),
    ("UMin", "Not a; Not b; UMax 0 1; Not 2"),
    ("UMax", "Not a; Not b; UMin 0 1; Not 2"),
    ("SMin", "Not a; Not b; SMax 0 1; Not 2"),
    ("SMax", "Not a; Not b; SMin 0 1; Not 2"),
    ("IEqual", "INotEqual a b; LogicalNot 0"),
    ("INotEqual", "IEqual a b; LogicalNot 0"),
    ("ULessThan", "UGreaterThan b a"),
    ("SLessThan", "SGreaterThan b a"),
    ("UGreaterThan", "ULessThan b a"),
    ("SGreaterThan", "SLessThan b a"),
    ("ULessThanEqual", "UGreaterThanEqual b a"),
    ("SLessThanEqual", "SGreaterThanEqual b a"),
    ("UGreaterThanEqual", "ULessThanEqual b a"),
    ("SGreaterThanEqual", "SLessThanEqual b a"),
];

const MAX_RELATIVES: usize = 3;

/// How an ingredient is taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By one of the [`EQUIVALENTS`].
    Equivalent(&'static str),
    /// A product becomes the low half of a wide one.
    WideProduct,
    /// By another of its family.
    Relative(&'static str),
    /// An operand of its type takes its place, or else zero. One without a result just goes.
    Omit,
    /// A construct always takes its first arm, or its last.
    Decide { first: bool },
    /// A loop is passed over.
    Skip,
}

impl Way {
    /// The ingredients that it puts in.
    pub fn brings(self) -> Vec<&'static str> {
        match self {
            Self::Equivalent(steps) => steps.split("; ").filter_map(|step| step.split(' ').next()).collect(),
            Self::WideProduct => vec!["SMulExtended", "CompositeExtract"],
            Self::Relative(name) => vec![name],
            Self::Omit | Self::Decide { .. } | Self::Skip => Vec::new(),
        }
    }

    /// Whether all the operands still reach the result.
    pub fn keeps_operands(self) -> bool {
        !self.brings().is_empty()
    }
}

pub fn is_carrier(ingredient: &str) -> bool {
    CARRIERS.contains(&ingredient)
}

/// The gentlest first.
pub fn ways(ingredient: &str) -> Vec<Way> {
    let mut ways = match ingredient {
        "BranchConditional" | "Switch" => return vec![Way::Decide { first: true }, Way::Decide { first: false }],
        "LoopMerge" => return vec![Way::Skip],
        "IMul" => vec![Way::WideProduct],
        _ => Vec::new(),
    };
    ways.extend(EQUIVALENTS.iter().filter(|(name, _)| *name == ingredient).map(|&(_, steps)| Way::Equivalent(steps)));
    if let Some(family) = FAMILIES.iter().find(|family| family.split(' ').any(|name| name == ingredient)) {
        let relatives = family.split(' ').take_while(|&name| name != "<").filter(|&name| name != ingredient);
        ways.extend(relatives.take(MAX_RELATIVES).map(Way::Relative));
    }
    if ways.is_empty() { vec![Way::Omit] } else { ways }
}

/// That of its opcode, or of its instruction in GLSL.std.450.
pub fn name_of(view: &View<'_>, inst: &Instruction) -> &'static str {
    let is_glsl = inst.op() == Op::ExtInst && view.instruction_set(inst) == "GLSL.std.450";
    let extended = inst.literal(1).filter(|_| is_glsl).and_then(|it| GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(it));
    extended.map_or(inst.class.opname, |row| row.opname)
}

/// Those in its functions.
pub fn ingredients(module: &Parsed) -> BTreeSet<&'static str> {
    let view = View::new(module.module());
    view.code().map(|inst| name_of(&view, inst)).filter(|name| !PLUMBING.contains(name)).collect()
}

/// The module without the ingredient. It may be invalid, or still have some of it.
pub fn without(module: &Parsed, ingredient: &str, way: Way) -> Vec<u32> {
    let (view, seen, mut places) = (View::new(module.module()), Seen::default(), Places::all());
    let (mut edit, mut module) = (Edit::new(&view, &mut places, &seen), module.module().clone());
    let is_chosen = |inst: &Instruction| name_of(&view, inst) == ingredient;
    let mut changed = FxHashSet::default();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        if !block.instructions.iter().any(is_chosen) {
            continue;
        } else if let Way::Decide { .. } | Way::Skip = way {
            straighten(block, way);
            continue;
        }
        for inst in std::mem::take(&mut block.instructions) {
            if is_chosen(&inst) {
                changed.extend(inst.result_id);
                block.instructions.extend(replacement(inst, way, &mut edit));
            } else {
                block.instructions.push(inst);
            }
        }
    }
    // These only hold for the operation that they were put on.
    let is_promise = |inst: &Instruction| {
        use spirv::Decoration::{NoSignedWrap, NoUnsignedWrap};
        matches!(inst.operands.get(1), Some(Operand::Decoration(NoSignedWrap | NoUnsignedWrap)))
    };
    module.annotations.retain(|inst| !(is_annotation(inst.op()) && changed.contains(&inst.id(0)) && is_promise(inst)));
    repair(&mut module, &mut edit);
    module.assemble()
}

fn straighten(block: &mut Block, way: Way) {
    let targets = successors(block);
    let target = match way {
        Way::Decide { first: true } => targets.first().copied(),
        Way::Decide { first: false } => targets.last().copied(),
        _ => merge_of(block).map(|merge| merge.id(0)),
    };
    if let Some(target) = target {
        block.instructions.retain(|inst| !is_merge(inst) || way != Way::Skip && inst.op() == Op::LoopMerge);
        set_terminator(block, branch(target));
    }
}

fn replacement(inst: Instruction, way: Way, edit: &mut Edit<'_, '_>) -> Vec<Instruction> {
    let arguments: Vec<_> = inst.ids_from(if inst.op() == Op::ExtInst { 2 } else { 0 }).collect();
    let (Some(ty), Some(result)) = (inst.result_type, inst.result_id) else {
        let ends_block = rspirv::grammar::reflect::is_block_terminator(inst.op());
        return Vec::from_iter(ends_block.then(|| Instruction::new(Op::Return, None, None, Vec::new())));
    };
    match way {
        Way::Relative(name) => {
            let operands = inst.operands[if inst.op() == Op::ExtInst { 2 } else { 0 }..].to_vec();
            vec![operation(name, &inst, result, operands)]
        }
        Way::Equivalent(steps) => {
            let (count, mut code) = (steps.split("; ").count(), Vec::<Instruction>::new());
            for step in steps.split("; ") {
                let mut words = step.split(' ');
                let name = words.next().unwrap_or_default();
                let operand = |word: &str| match word.parse::<usize>() {
                    Ok(step) => code[step].result_id.unwrap_or_default(),
                    Err(_) => arguments[usize::from(word == "b")],
                };
                let operands = words.map(operand).map(Operand::IdRef).collect();
                let id = if code.len() + 1 == count { result } else { edit.fresh_id() };
                code.push(operation(name, &inst, id, operands));
            }
            code
        }
        Way::WideProduct => wide_product(ty, result, &arguments, edit),
        Way::Omit | Way::Decide { .. } | Way::Skip => {
            // A phi's operands need not dominate its users.
            let same = arguments.iter().find(|&&id| edit.view.type_of(id) == ty && inst.op() != Op::Phi);
            match same {
                Some(&operand) if inst.op() != Op::FunctionCall => edit.replace(result, operand),
                _ => edit.remove(result),
            }
            vec![inst]
        }
    }
}

/// With the type of `like`, from which an extended instruction also takes its set.
fn operation(name: &str, like: &Instruction, result: Word, operands: Vec<Operand>) -> Instruction {
    let (op, mut all) = match GLSL_STD_450_INSTRUCTION_TABLE.iter().find(|row| row.opname == name) {
        Some(row) => (Op::ExtInst, vec![like.operands[0].clone(), Operand::LiteralExtInstInteger(row.opcode.into())]),
        None => (
            INSTRUCTION_TABLE.iter().find(|row| row.opname == name).expect("the tables name opcodes").opcode,
            Vec::new(),
        ),
    };
    all.extend(operands);
    Instruction::new(op, like.result_type, Some(result), all)
}

fn wide_product(ty: Word, result: Word, factors: &[Word], edit: &mut Edit<'_, '_>) -> Vec<Instruction> {
    let (mut code, mut operands) = (Vec::new(), Vec::new());
    for &factor in factors {
        let mut id = factor;
        if edit.view.type_of(factor) != ty {
            id = edit.fresh_id();
            code.push(Instruction::new(Op::Bitcast, Some(ty), Some(id), vec![Operand::IdRef(factor)]));
        }
        operands.push(Operand::IdRef(id));
    }
    let (pair, halves) = (edit.declare(Op::TypeStruct, None, vec![Operand::IdRef(ty); 2]), edit.fresh_id());
    code.push(Instruction::new(Op::SMulExtended, Some(pair), Some(halves), operands));
    let low = vec![Operand::IdRef(halves), Operand::LiteralBit32(0)];
    code.push(Instruction::new(Op::CompositeExtract, Some(ty), Some(result), low));
    code
}
