//! Steps on what a module says besides its code.

use super::edit::{Edit, retain};
use super::graph::{Graph, label, structural_blocks};
use super::sweep::{has_effect, used_ids};
use crate::module::Operands;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::grammar::INSTRUCTION_TABLE;
use spirv::{Decoration, FunctionControl, ImageOperands, LoopControl, Op, SelectionControl};

/// Its places are the names, the notes on the source, and the non-semantic instructions, each as a whole.
pub fn drop_debug_information(module: &mut Module, edit: &mut Edit<'_, '_>) {
    use Op::*;
    let view = edit.view;
    let kinds: [&dyn Fn(&Instruction) -> bool; 3] = [
        &|inst| matches!(inst.op(), Name | MemberName),
        &|inst| matches!(inst.op(), Source | SourceContinued | SourceExtension | ModuleProcessed | Line | NoLine),
        &|inst| {
            matches!(inst.op(), ExtInst | ExtInstWithForwardRefsKHR)
                && view.instruction_set(inst).starts_with("NonSemantic.")
        },
    ];
    for is_of_kind in kinds {
        if view.module.all_inst_iter().any(is_of_kind) && edit.takes_next() {
            retain(module, |inst| !is_of_kind(inst));
        }
    }
}

/// One at a time, with the notes on the source.
pub fn drop_names(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for section in [&mut module.debug_string_source, &mut module.debug_names, &mut module.debug_module_processed] {
        section.retain(|inst| inst.result_id.is_some() || !edit.takes_next());
    }
    module.types_global_values.retain(|inst| !matches!(inst.op(), Op::Line | Op::NoLine) || !edit.takes_next());
}

/// One always stays.
pub fn drop_entry_points(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let mut left = module.entry_points.len();
    if left < 2 {
        return;
    }
    module.entry_points.retain(|_| {
        let goes = edit.takes_next() && left > 1;
        left -= usize::from(goes);
        !goes
    });
    module.execution_modes.retain(|mode| module.entry_points.iter().any(|entry| entry.id(1) == mode.id(0)));
}

/// Declarations, functions and values that nothing uses, and blocks that nothing reaches.
pub fn drop_unused(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let (view, used) = (edit.view, used_ids(module));
    let functions = view.module.functions.iter().flat_map(|function| &function.def);
    let values = view.code().filter(|inst| !has_effect(view, inst));
    for id in view.module.global_inst_iter().chain(functions).chain(values).filter_map(|inst| inst.result_id) {
        if !used.contains(&id) && edit.takes_next() {
            edit.remove(id);
        }
    }
    for function in &mut module.functions {
        let (graph, structural) = (Graph::new(function), structural_blocks(function));
        for (position, block) in function.blocks.iter_mut().enumerate() {
            let is_stub = block.instructions.len() == 1 && structural.contains(&label(block));
            if !graph.is_reached(position) && !is_stub && edit.takes_next() {
                block.instructions = vec![Instruction::new(Op::Unreachable, None, None, vec![])];
            }
        }
    }
}

/// Whether a decoration places something in memory or in an interface. Few of those can go.
fn is_placement(decoration: &Instruction) -> bool {
    use Decoration::*;
    decoration.operands.iter().any(|operand| match operand {
        Operand::BuiltIn(builtin) => *builtin != spirv::BuiltIn::WorkgroupSize,
        Operand::Decoration(it) => {
            matches!(it, Block | BufferBlock | Offset | ArrayStride | MatrixStride | ColMajor | RowMajor)
                || matches!(it, Binding | DescriptorSet | Location)
        }
        _ => false,
    })
}

pub fn drop_qualifiers(module: &mut Module, edit: &mut Edit<'_, '_>) {
    module.annotations.retain(|inst| inst.result_id.is_some() || is_placement(inst) || !edit.takes_next());
}

/// Layouts, bindings, locations and built-ins, and the variables that entry points list.
pub fn drop_interface(module: &mut Module, edit: &mut Edit<'_, '_>) {
    module.annotations.retain(|inst| !is_placement(inst) || !edit.takes_next());
    for entry in &mut module.entry_points {
        let listed = entry.operands.split_off(3.min(entry.operands.len()));
        entry.operands.extend(listed.into_iter().filter(|_| !edit.takes_next()));
    }
}

/// Capabilities, extensions and execution modes, and models of addressing and memory beyond the basic ones.
pub fn drop_requirements(module: &mut Module, edit: &mut Edit<'_, '_>) {
    // Others imply `Shader`, and one of those would then have to stay in its place.
    let is_basic = |inst: &Instruction| inst.operands == [spirv::Capability::Shader.into()];
    for section in [&mut module.capabilities, &mut module.extensions, &mut module.execution_modes] {
        section.retain(|inst| is_basic(inst) || !edit.takes_next());
    }
    if let Some([addressing, memory]) = module.memory_model.as_mut().map(|inst| &mut inst.operands[..]) {
        edit.places.set(addressing, spirv::AddressingModel::Logical.into());
        // This capability and its model are only valid together.
        if *memory == spirv::MemoryModel::Vulkan.into() && edit.takes_next() {
            *memory = spirv::MemoryModel::GLSL450.into();
            let is_of_model = |operand: &Operand| {
                use spirv::Capability::{VulkanMemoryModel, VulkanMemoryModelDeviceScope};
                matches!(operand, Operand::Capability(VulkanMemoryModel | VulkanMemoryModelDeviceScope))
            };
            module.capabilities.retain(|inst| !inst.operands.iter().any(is_of_model));
        }
    }
}

/// Each dimension of a workgroup, and the invocations of a geometry shader, become 1.
pub fn fewer_invocations(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for count in
        module.execution_modes.iter_mut().filter(|mode| counts_invocations(mode)).flat_map(|it| &mut it.operands[2..])
    {
        edit.places.set(count, Operand::LiteralBit32(1));
    }
}

pub fn counts_invocations(inst: &Instruction) -> bool {
    use spirv::ExecutionMode::{Invocations, LocalSize};
    matches!(inst.operands.get(1), Some(Operand::ExecutionMode(LocalSize | Invocations)))
}

/// A specialisation constant becomes a plain one with its default value.
pub fn freeze_specialisation(module: &mut Module, edit: &mut Edit<'_, '_>) {
    for inst in &mut module.types_global_values {
        let plain = match inst.op() {
            Op::SpecConstant => Op::Constant,
            Op::SpecConstantTrue => Op::ConstantTrue,
            Op::SpecConstantFalse => Op::ConstantFalse,
            Op::SpecConstantComposite => Op::ConstantComposite,
            _ => continue,
        };
        if edit.takes_next() {
            inst.class = INSTRUCTION_TABLE.get(plain);
            let names_it = |it: &Instruction| it.operands.get(1) == Some(&Decoration::SpecId.into());
            module.annotations.retain(|it| Some(it.id(0)) != inst.result_id || !names_it(it));
        }
    }
}

/// Controls, memory and image operands, branch weights, initialisers, and the last operands of debug information.
pub fn drop_optional_operands(module: &mut Module, edit: &mut Edit<'_, '_>) {
    let view = edit.view;
    module.all_inst_iter_mut().for_each(|inst| {
        let is_debug = inst.op() == Op::ExtInst && view.instruction_set(inst).starts_with("NonSemantic.");
        let mut simpler = simpler_operands(inst);
        if is_debug && inst.operands.len() > 2 {
            simpler.push(inst.operands[..inst.operands.len() - 1].to_vec());
        }
        simpler.retain(|operands| *operands != inst.operands);
        let chosen: Vec<_> = simpler.into_iter().filter(|_| edit.takes_next()).collect();
        if let Some(operands) = chosen.into_iter().next() {
            inst.operands = operands;
        }
    });
}

/// The boldest first.
fn simpler_operands(inst: &Instruction) -> Vec<Vec<Operand>> {
    let first = |count: usize| inst.operands[..count.min(inst.operands.len())].to_vec();
    let then = |count: usize, control: Operand| [first(count), vec![control]].concat();
    match inst.op() {
        Op::Function => vec![[&[FunctionControl::NONE.into()], &inst.operands[1..]].concat()],
        Op::SelectionMerge => vec![then(1, SelectionControl::NONE.into())],
        Op::LoopMerge => vec![then(2, LoopControl::NONE.into())],
        Op::Variable => vec![first(1)],
        Op::Source => vec![first(2)],
        Op::BranchConditional => vec![first(3)],
        _ => {
            match inst.operands.iter().position(|it| matches!(it, Operand::MemoryAccess(_) | Operand::ImageOperands(_)))
            {
                Some(mask) => [vec![first(mask)], without_each_image_operand(&inst.operands, mask)].concat(),
                None => Vec::new(),
            }
        }
    }
}

fn without_each_image_operand(operands: &[Operand], mask: usize) -> Vec<Vec<Operand>> {
    let Operand::ImageOperands(all) = operands[mask] else { return Vec::new() };
    let (mut simpler, mut start) = (Vec::new(), mask + 1);
    // Their operands follow in the order of their bits.
    for flag in (0..32).filter_map(|bit| ImageOperands::from_bits(all.bits() & 1 << bit)).filter(|it| !it.is_empty()) {
        let end = start + Operand::ImageOperands(flag).additional_operands().len();
        if flag != all && end <= operands.len() {
            let mut without = [&operands[..start], &operands[end..]].concat();
            without[mask] = Operand::ImageOperands(all - flag);
            simpler.push(without);
        }
        start = end;
    }
    simpler
}
