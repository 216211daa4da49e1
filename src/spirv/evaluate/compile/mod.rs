//! From a parsed module to [`Code`].

mod arithmetic;
mod flow;
mod formula;
mod globals;
mod glsl;
mod image;
mod interface;
mod memory;
mod modes;
mod operands;
mod pointers;
mod ranges;
mod stage;
mod subgroup;
mod types;

use super::code::{Code, POISON, Reg, Regs, Scope, Space, Step, ZERO};
use super::number::Number;
use super::origin::Origin;
use super::scalar::{self, Function};
use super::{Descriptor, Floats};
use crate::machine::{Cell, Reason, Stop, Undefined};
use crate::module::View;
use operands::Operands;
use rspirv::dr::{Instruction, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};
use std::cell::OnceCell;
use types::{MatrixLayout, Types};

/// SPIR-V's least limit on the id bound.
const MAX_IDS: u32 = 1 << 22;
const MAX_REGISTERS: u32 = 1 << 20;

type Id = u32;
type Result<T> = std::result::Result<T, Stop>;

/// What an id stands for: a register for each scalar, so that taking composites apart and together needs no steps.
#[derive(Clone, Debug, Default)]
struct Value {
    ty: Id,
    regs: Regs,
    /// For a pointer into a buffer, that of the member which it is in.
    matrix: MatrixLayout,
    /// It comes from a dynamic index into an array of descriptors, or from a choice between pointers.
    dynamic_descriptor: bool,
}

struct Compiler<'a> {
    module: &'a Module,
    descriptors: &'a [Descriptor],
    code: Code,
    view: View<'a>,
    types: Types,
    floats: modes::FloatModes,
    values: Vec<Option<Value>>,
    /// By register, for those that never change.
    constants: Vec<Option<u64>>,
    interned: FxHashMap<u64, Reg>,
    functions: FxHashMap<Id, flow::Callee>,
    /// The members of output blocks that instructions name, by type and index.
    accessed_members: FxHashSet<(Id, u32)>,
    stores_whole_block: bool,
    /// The values that some instruction computes with, where others are only stored or cast.
    operands: OnceCell<FxHashSet<Id>>,
    /// Outside functions, operations are worked out at once.
    in_function: bool,
    origin: Origin,
}

pub(super) fn compile(module: &Module, descriptors: &[Descriptor], floats: Floats) -> Result<Code> {
    let entry = module.entry_points.first().ok_or_else(|| malformed("the module has no entry point"))?;
    let bound = module.header.as_ref().map(|header| header.bound).filter(|&bound| bound <= MAX_IDS);
    let bound = bound.ok_or_else(|| malformed("the id bound is missing or too large"))? as usize;
    let mut compiler = Compiler {
        module,
        descriptors,
        code: Code {
            modes: crate::machine::Modes::new(modes::stage(entry)?),
            ranges: floats != Floats::Nominal,
            estimates: floats == Floats::Estimates,
            writes: false,
            sharing: None,
            variables: Vec::new(),
            steps: Vec::with_capacity(2 * bound),
            origins: Vec::with_capacity(2 * bound),
            edges: Vec::new(),
            copies: Vec::new(),
            entry: 0,
            registers: POISON + 1,
            initial: vec![(ZERO, Cell::known(0)), (POISON, Cell::POISON)],
            inputs: Vec::new(),
            outputs: Vec::new(),
            bindings: Vec::new(),
            values: Vec::new(),
        },
        view: View::new(module),
        types: Types::default(),
        floats: modes::FloatModes::new(module, entry.id(1)?)?,
        values: vec![None; bound],
        constants: vec![Some(0)],
        interned: FxHashMap::from_iter([(0, ZERO)]),
        functions: FxHashMap::default(),
        accessed_members: FxHashSet::default(),
        stores_whole_block: false,
        operands: OnceCell::new(),
        in_function: false,
        origin: Origin::EntryPoint,
    };
    let stage = compiler.code.modes.stage;
    compiler.entry_point(entry).map_err(|stop| compiler.origin.locate(stop, module)).map_err(|mut stop| {
        stop.stage = Some(stage);
        stop
    })?;
    let values = compiler.values.into_iter().map(|value| value.unwrap_or_default().regs).collect();
    Ok(Code { values, ..compiler.code })
}

impl Compiler<'_> {
    fn entry_point(&mut self, entry: &Instruction) -> Result<()> {
        for (inst, index) in self.module.types_global_values.iter().zip(0..) {
            self.origin = Origin::Global(index);
            match (self.global(inst), inst.result_id) {
                (Err(stop), Some(id)) if stop.reason == Reason::Unsupported => {
                    self.types.unsupported.insert(id, stop);
                }
                (result, _) => result?,
            }
        }
        self.in_function = true;
        self.functions_from(entry.id(1)?)?;
        self.origin = Origin::EntryPoint;
        self.execution_modes(entry.id(1)?)?;
        self.interface(entry)
    }

    /// Compiles an instruction that does not end a block.
    fn instruction(&mut self, inst: &Instruction) -> Result<()> {
        if self.code.ranges && self.in_function {
            self.ranged_instruction(inst)
        } else {
            self.nominal_instruction(inst)
        }
    }

    /// Each family gives `false` for the instructions of the others.
    fn nominal_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let handled = self.arithmetic(inst)?
            || self.composite(inst)?
            || self.memory(inst)?
            || self.pointer_operation(inst)?
            || self.image(inst)?
            || self.stage_operation(inst)?;
        if handled { Ok(()) } else { Err(unsupported(format_args!("Op{}", inst.class.opname))) }
    }

    fn emit(&mut self, step: Step) {
        let sharing = match step {
            Step::Converge(scope) => Some(scope),
            Step::Gather => Some(Scope::Subgroup),
            Step::Load { place, .. }
            | Step::Store { place, .. }
            | Step::Atomic { place, .. }
            | Step::BoundAtomic { place, .. } => (place.space == Space::Shared).then_some(Scope::Group),
            _ => None,
        };
        self.code.sharing = self.code.sharing.max(sharing);
        self.code.steps.push(step);
        self.code.origins.push(self.origin);
    }

    fn register(&mut self) -> Reg {
        self.code.registers += 1;
        self.code.registers - 1
    }

    /// Consecutive registers for a value of the type.
    fn registers_for(&mut self, ty: Id) -> Result<std::ops::Range<Reg>> {
        let start = self.code.registers;
        let end = start.saturating_add(self.types.get(ty)?.scalars);
        if end > MAX_REGISTERS {
            return Err(unsupported("so many scalars"));
        }
        self.code.registers = end;
        Ok(start..end)
    }

    fn constant(&mut self, bits: u64) -> Reg {
        if let Some(&register) = self.interned.get(&bits) {
            return register;
        }
        let register = self.register();
        self.interned.insert(bits, register);
        self.constants.resize(register as usize, None);
        self.constants.push(Some(bits));
        self.code.initial.push((register, Cell::known(bits)));
        register
    }

    fn constant_in(&self, register: Reg) -> Option<u64> {
        self.constants.get(register as usize).copied().flatten()
    }

    fn constant_of(&self, id: Id) -> Result<u64> {
        self.constant_in(self.scalar(id)?).ok_or_else(|| malformed(format!("%{id} is not a constant")))
    }

    /// A length or a workgroup's size, which specialisation constants may leave undefined.
    fn size_of(&self, id: Id) -> Result<u64> {
        if self.scalar(id)? == POISON {
            return Err(Stop::undefined(
                Undefined::Operand,
                format!("the size %{id} is undefined with these constants"),
            ));
        }
        self.constant_of(id)
    }

    fn value(&self, id: Id) -> Result<&Value> {
        self.values.get(id as usize).and_then(Option::as_ref).ok_or_else(|| self.types.missing(id, "value"))
    }

    fn scalar(&self, id: Id) -> Result<Reg> {
        self.value(id)?.regs.first().copied().ok_or_else(|| malformed(format!("%{id} is empty")))
    }

    /// The registers of an operand.
    fn regs(&self, inst: &Instruction, operand: usize) -> Result<Regs> {
        Ok(self.value(inst.id(operand)?)?.regs.clone())
    }

    /// The format of an operand's scalars.
    fn operand_number(&self, inst: &Instruction, operand: usize) -> Result<Number> {
        self.types.number(self.value(inst.id(operand)?)?.ty)
    }

    fn result_number(&self, inst: &Instruction) -> Result<Number> {
        self.types.number(inst.ty()?)
    }

    fn define(&mut self, inst: &Instruction, regs: impl IntoIterator<Item = Reg>) -> Result<()> {
        let is_choice = matches!(inst.class.opcode, Op::Select | Op::Phi);
        let dynamic_descriptor = is_choice && self.view.class_of(inst.result()?) == Some(StorageClass::StorageBuffer);
        self.define_as(inst, Value { regs: regs.into_iter().collect(), dynamic_descriptor, ..Value::default() })
    }

    fn define_as(&mut self, inst: &Instruction, value: Value) -> Result<()> {
        let ty = inst.ty()?;
        if value.regs.len() != self.types.get(ty)?.scalars as usize {
            return Err(malformed(MISFIT));
        }
        let entry = self.values.get_mut(inst.result()? as usize).ok_or_else(|| malformed("an id is past the bound"))?;
        *entry = Some(Value { ty, ..value });
        Ok(())
    }

    fn apply(&mut self, function: Function, from: Number, to: Number, operands: &[Reg]) -> Reg {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(ZERO));
        if !self.in_function {
            let cells = args.map(|arg| self.constant_in(arg).map_or(Cell::UNDEFINED, Cell::known));
            let result = scalar::apply(function, from, to, cells);
            return if result.is_known() { self.constant(result.bits()) } else { POISON };
        }
        let dst = self.register();
        self.emit(Step::Apply { function, from, to, dst, args });
        dst
    }

    fn select(&mut self, condition: Reg, yes: Reg, no: Reg) -> Reg {
        if let Some(condition) = self.constant_in(condition) {
            return if condition != 0 { yes } else { no };
        }
        let dst = self.register();
        self.emit(Step::Select { dst, condition, yes, no });
        dst
    }

    fn copy(&mut self, to: impl IntoIterator<Item = Reg>, from: &[Reg]) {
        for (dst, &src) in to.into_iter().zip(from) {
            self.emit(Step::Move { dst, src });
        }
    }
}

pub(crate) const MISFIT: &str = "the operands do not fit the result's type";

fn malformed(detail: impl Into<String>) -> Stop {
    Stop::new(Reason::Malformed, detail)
}

fn unsupported(what: impl std::fmt::Display) -> Stop {
    Stop::new(Reason::Unsupported, format!("the evaluator cannot run {what}"))
}
