//! What a module is made of, as far as that can be read even where it has unknown instructions.

use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use shadewright_spirv::module::{Framed, Operands, Parsed, View, stage_of};
use shadewright_vocabulary::Stage;
use spirv::{ExecutionModel, Op};
use std::collections::BTreeSet;

/// What brings operands in and results out, and so is in nearly every reproducer.
const PLUMBING: [Op; 9] = {
    use Op::*;
    [AccessChain, Branch, InBoundsAccessChain, Load, Return, Store, UMod, IAdd, Variable]
};

/// How many instructions its blocks have.
pub(crate) fn instruction_count(words: &[u32]) -> usize {
    const FRAME: [Op; 4] = [Op::Function, Op::FunctionParameter, Op::FunctionEnd, Op::Label];
    let Ok(module) = Framed::new(words) else { return 0 };
    let opcodes = module.instructions().map(|words| words[0] & 0xffff);
    let in_functions = opcodes.skip_while(|&opcode| opcode != Op::Function as u32);
    in_functions.filter(|&opcode| FRAME.iter().all(|&op| op as u32 != opcode)).count()
}

/// The opcodes and extended instructions that tell a reduced module from others.
pub(crate) fn telling_opcodes(words: &[u32]) -> BTreeSet<&'static str> {
    let Ok(parsed) = Parsed::from_words(words) else { return BTreeSet::new() };
    let view = View::new(parsed.module());
    let names = view.code().filter(|inst| !PLUMBING.contains(&inst.op())).map(|inst| {
        let is_glsl = inst.op() == Op::ExtInst && view.instruction_set(inst) == "GLSL.std.450";
        let extended =
            inst.literal(1).filter(|_| is_glsl).and_then(|it| GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(it));
        extended.map_or(INSTRUCTION_TABLE.get(inst.op()).opname, |row| row.opname)
    });
    names.collect()
}

/// The execution models of its entry points, as numbers, since they may be newer than the parser.
pub(crate) fn entry_models(words: &[u32]) -> Vec<u32> {
    let instructions = Framed::new(words).into_iter().flat_map(Framed::instructions);
    let entries = instructions.filter(|words| words[0] & 0xffff == Op::EntryPoint as u32);
    entries.filter_map(|words| words.get(1).copied()).collect()
}

/// That of its first entry point, if it is one of the six.
pub(crate) fn first_stage(words: &[u32]) -> Option<Stage> {
    stage_of(ExecutionModel::from_u32(*entry_models(words).first()?)?)
}

/// For the name of its file.
pub(crate) fn stage_name(words: &[u32]) -> String {
    let model = entry_models(words).first().and_then(|&model| ExecutionModel::from_u32(model));
    match (first_stage(words), model) {
        (Some(stage), _) => stage.to_string(),
        (None, Some(model)) => format!("{model:?}").to_lowercase(),
        (None, None) => "module".to_owned(),
    }
}
