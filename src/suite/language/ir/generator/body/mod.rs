//! Writes the functions of one stage, a statement at a time.
//!
//! A few *registers* are threaded through all control flow as block parameters. One is the checksum, into which every
//! statement folds its result. Another is noise, from which new operands and most branches come. Other operands come
//! from the *pool*: the earlier results that dominate the current block.

mod atomics;
mod attributes;
mod buffers;
mod calls;
mod chains;
mod checksum;
mod comparable;
mod convergent;
mod device;
mod flow;
mod grades;
mod idioms;
mod images;
mod integer_dots;
mod invocation;
mod layouts;
mod locals;
mod loops;
mod matrices;
mod resources;
mod rows;
mod specialisation;
mod statements;
mod subgroups;
mod values;
mod vectors;

use super::host::Host;
use super::pipeline::Blueprint;
use super::{Construct, Without};
use shadewright_recompiler::ir::{
    Block, Builder, Flags, Function, Op, Program, Scalar, Stage, Traits, Type, Value, Values, Var,
};
use shadewright_spirv::dice::{Dice, Records};
use shadewright_spirv::machine::Inputs;

/// The positions of the registers. Those from `FREE` on may hold anything.
const CHECKSUM: usize = 0;
const NOISE: usize = 1;
const FREE: usize = 2;

/// What the stages of a case share.
pub(super) struct Setting {
    pub host: Host,
    pub comparable: bool,
    pub without: Without,
    /// Each stage adds its resources.
    pub inputs: Inputs,
    /// `None` if descriptors are left unbound.
    pub next_binding: Option<u32>,
}

/// What holds throughout a construct.
#[derive(Clone, Copy)]
struct Scope {
    /// All invocations get here together.
    uniform: bool,
    depth: u32,
    /// The most times that one invocation gets here.
    repeats: u32,
    /// The outermost of the frame's targets to which a jump may go.
    first_target: usize,
}

/// The function that is being written.
struct Frame {
    func: Function,
    is_helper: bool,
    /// Whether some invocations may return before others, as they may once nothing in the function needs uniform flow.
    may_return: bool,
    block: Block,
    scope: Scope,
    registers: Values,
    pool: Vec<Value>,
    /// Kept up in comparable cases only.
    grades: grades::Grades,
    /// For each label, the part of the pool that all edges to it so far share.
    label_pools: Vec<Option<Vec<Value>>>,
    targets: Vec<flow::Target>,
    /// Those of the enclosing uniform loops.
    uniform_counters: Vec<Value>,
}

impl Frame {
    fn new(func: Function, registers: Values, scope: Scope) -> Self {
        Self {
            func,
            is_helper: false,
            may_return: false,
            block: Function::ENTRY,
            scope,
            registers,
            pool: Vec::new(),
            grades: grades::Grades::default(),
            label_pools: Vec::new(),
            targets: Vec::new(),
            uniform_counters: Vec::new(),
        }
    }
}

struct Body<'a> {
    setting: &'a mut Setting,
    host: Host,
    records: Records<'a>,
    /// Those of the current statement.
    dice: Dice,
    /// Without the function of `frame`.
    program: Program,
    frame: Frame,
    /// Given to every instruction that they apply to.
    flags: Flags,
    /// The types that the program computes with, the likelier ones twice.
    palette: Vec<Scalar>,
    /// By kind of statement, so that programs differ in what they have much of, and in what they lack.
    emphasis: [u32; statements::KINDS],
    hint_percent: u32,
    /// The current statement may take operands that are not tame.
    is_daring: bool,
    /// No convergent operation is still to come, so invocations may discard.
    lanes_may_leave: bool,
    /// How many statements one invocation runs at most, so far.
    work: u32,
    helpers: Vec<calls::Helper>,
    mailbox: Option<Var>,
    locals: Vec<Var>,
    ports: attributes::Ports,
    invocation: invocation::Invocation,
    resources: resources::Resources,
}

pub(super) fn program<'a>(blueprint: Blueprint, records: Records<'a>, setting: &'a mut Setting) -> Program {
    let mut body = Body::new(blueprint, records, setting);
    body.begin();
    let statements = body.records.remaining();
    let divergent_tail = if body.frame.scope.uniform { body.dice.pick(&[0, statements / 3]) } else { statements };
    while body.records.remaining() > divergent_tail {
        body.statement();
    }
    body.frame.scope.uniform = false;
    body.frame.may_return = true;
    body.lanes_may_leave = true;
    while body.records.remaining() > 0 {
        body.statement();
    }
    body.finish()
}

impl<'a> Body<'a> {
    fn new(blueprint: Blueprint, records: Records<'a>, setting: &'a mut Setting) -> Self {
        let (host, invocation) =
            (setting.host.in_stage(blueprint.stage), invocation::Invocation::new(&blueprint, &setting.inputs.draw));
        let Blueprint { stage, modes, strict, interface, input_vertices, mut dice, .. } = blueprint;
        let mut program = Program { modes, ..Program::new(stage) };
        let ports = attributes::Ports::declare(&mut dice, &mut program, interface, input_vertices);

        let mut palette = vec![Scalar::Bool, Scalar::I32, Scalar::I32, Scalar::F32, Scalar::F32];
        let optional = [Scalar::I8, Scalar::I16, Scalar::I64, Scalar::F16, Scalar::F64];
        palette.extend(
            optional.into_iter().filter(|&scalar| dice.chance(50) && host.computes(scalar, &modes.float_controls)),
        );

        let uniform = dice.chance(convergent::percent_of_programs(stage));
        let scope = Scope { uniform, depth: 0, repeats: 1, first_target: 0 };
        Self {
            setting,
            host,
            records,
            program,
            frame: Frame::new(Function::new(Type::VOID), Values::new(), scope),
            flags: if strict { Flags::PRECISE } else { Flags::empty() },
            palette,
            emphasis: std::array::from_fn(|_| dice.pick(&[0, 1, 1, 1, 3])),
            hint_percent: dice.pick(&[0, 50, 100]),
            is_daring: false,
            lanes_may_leave: false,
            work: 0,
            helpers: Vec::new(),
            mailbox: None,
            locals: Vec::new(),
            ports,
            invocation: invocation::Invocation { demotes: dice.chance(50), ..invocation },
            resources: resources::Resources::default(),
            dice,
        }
    }

    fn begin(&mut self) {
        let (id, salt) = (self.identify(), self.dice.bits());
        let odd = self.op_const(Op::IMul, id, 0x2545_f492);
        let noise = self.op_const(Op::IAdd, odd, salt | 1);
        self.frame.registers = Values::from_slice(&[id, self.stir(noise)]);
        self.open_ports();
        self.perhaps_specialise_workgroup();
        let mut ty = self.any_type();
        for _ in 0..self.dice.pick(&[0, 0, 1, 2, 2, 3]).min(self.records.remaining() / 4) {
            let value = self.operand(ty);
            self.frame.registers.push(value);
            ty = if self.dice.chance(75) { ty } else { self.any_type() };
        }
    }

    fn finish(mut self) -> Program {
        for register in FREE..self.frame.registers.len() {
            self.fold(self.frame.registers[register]);
        }
        self.fold_locals();
        self.leave();
        self.supply_buffers();
        if self.program.stage == Stage::Geometry && !self.may_have(Construct::ShortStrips) {
            // Each vertex may be a strip of its own, and n vertices make only n - 2 triangles.
            self.program.modes.output_vertices += 2;
        }
        self.program.functions[Program::MAIN] = self.frame.func;
        let functions = self.program.functions.items_mut();
        let converges = |func: &Function| func.instructions().any(|value| func.op(value).is(Traits::CONVERGENT));
        if self.dice.chance(10) && !functions.iter().any(converges) {
            functions.iter_mut().for_each(|func| flow::scramble_hints(&mut self.dice, func));
        }
        self.program
    }

    fn build_with(&mut self, flags: Flags) -> Builder<'_> {
        Builder { func: &mut self.frame.func, block: self.frame.block, flags: self.flags | flags }
    }

    fn build(&mut self) -> Builder<'_> {
        self.build_with(Flags::empty())
    }

    fn stage_has(&self, op: Op) -> bool {
        op.row().stages.has(self.program.stage)
            || op.takes_derivatives() && self.program.modes.derivative_group.is_some()
    }

    fn ty(&self, value: Value) -> Type {
        self.frame.func.ty(value)
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.build().op(op, args)
    }

    fn op_const(&mut self, op: Op, value: Value, bits: u64) -> Value {
        self.build().op_const(op, value, bits)
    }
}
