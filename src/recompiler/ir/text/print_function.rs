//! Writes functions. No handle or immediate is trusted, since the programs most worth reading are the broken ones.

use super::print_declaration::{stage_line, variable, variable_name};
use super::qualifiers::{print_flag, print_unless};
use super::{constant, is_identifier, is_numbered_function};
use crate::ir::verifier::Site;
use crate::ir::{
    Arena, Block, Edge, Flags, Form, Func, Function, Handle, ImageOperand, Inst, MemoryClasses, Merge, Op, Program,
    Scan, Scope, Terminator, Type, Value, Var,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::fmt::{self, Write};

pub const FLAG_NAMES: [(Flags, &str); 8] = [
    (Flags::UNCHECKED, "unchecked"),
    (Flags::PRECISE, "precise"),
    (Flags::NON_UNIFORM, "non_uniform"),
    (Flags::RELAXED, "relaxed"),
    (Flags::INVOCATION_SCOPE, "invocation"),
    (Flags::SUBGROUP_SCOPE, "subgroup"),
    (Flags::WORKGROUP_SCOPE, "workgroup"),
    (Flags::DEVICE_SCOPE, "device"),
];

pub const CLASS_NAMES: [(MemoryClasses, &str); 3] =
    [(MemoryClasses::BUFFER, "buffer"), (MemoryClasses::WORKGROUP, "workgroup"), (MemoryClasses::IMAGE, "image")];

/// The names of the functions, where they have one that text can tell from the others.
pub struct FunctionNames<'a>(Arena<Func, Option<&'a str>>);

impl<'a> FunctionNames<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut taken = FxHashSet::from_iter(["main"]);
        let name = |(func, function): (Func, &'a Function)| {
            let own = function.name.as_deref();
            let own = own.filter(|name| is_identifier(name) && !is_numbered_function(name) && taken.insert(name));
            own.or((func == Program::MAIN).then_some("main"))
        };
        Self(program.functions.iter().map(name).collect())
    }

    fn print(&self, out: &mut impl Write, func: Func) -> fmt::Result {
        match self.0.get(func) {
            Some(Some(name)) => out.write_str(name),
            _ => write!(out, "f{}", func.0),
        }
    }
}

/// The line that `site` has in the program's text, and the function that it is in.
pub(in crate::ir) fn describe_site(program: &Program, site: Site) -> String {
    let names = FunctionNames::new(program);
    let mut out = String::from("`");
    let mut describe = || {
        let func = match site {
            Site::Program => return stage_line(&mut out, program),
            Site::Variable(var) => return variable(&mut out, program, var),
            Site::Function(func) => return FunctionPrinter::new(program, &names, func).signature(&mut out),
            Site::Value(func, value) => {
                FunctionPrinter::new(program, &names, func).instruction(&mut out, value).map(|()| func)?
            }
            Site::Terminator(func, block) => {
                FunctionPrinter::new(program, &names, func).terminator(&mut out, block).map(|()| func)?
            }
        };
        out.push_str("` in `");
        names.print(&mut out, func)
    };
    describe().expect("a string takes any text");
    out + "`"
}

pub struct FunctionPrinter<'a> {
    program: &'a Program,
    names: &'a FunctionNames<'a>,
    handle: Func,
    func: &'a Function,
    /// Dense and in the order of the text, so that it does not depend on the values that no block lists.
    numbers: Arena<Value, Option<u32>>,
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(program: &'a Program, names: &'a FunctionNames<'a>, handle: Func) -> Self {
        let func = &program.functions[handle];
        let mut numbers = Arena::filled(func.value_count(), None);
        let listed = func.blocks.items().iter().flat_map(|block| block.params.iter().chain(&block.body));
        let results = listed.filter(|&&value| value.index() < func.value_count() && func.ty(value) != Type::VOID);
        for (number, &value) in (0..).zip(results) {
            numbers[value] = Some(number);
        }
        Self { program, names, handle, func, numbers }
    }

    fn inst(&self, value: Value) -> Option<&'a Inst> {
        (value.index() < self.func.value_count()).then(|| self.func.inst(value))
    }

    pub fn function(&self, out: &mut impl Write) -> fmt::Result {
        out.write_char('\n')?;
        self.signature(out)?;
        out.write_str(" {\n")?;
        self.func.blocks.handles().try_for_each(|block| self.block(out, block))?;
        out.write_str("}\n")
    }

    fn signature(&self, out: &mut impl Write) -> fmt::Result {
        out.write_str("fn ")?;
        self.names.print(out, self.handle)?;
        self.parameters(out, self.func.blocks.get(Function::ENTRY).map_or(&[], |entry| &entry.params))?;
        if self.func.result == Type::VOID { Ok(()) } else { write!(out, " -> {}", self.func.result) }
    }

    fn parameters(&self, out: &mut impl Write, params: &[Value]) -> fmt::Result {
        out.write_char('(')?;
        for (position, &param) in params.iter().enumerate() {
            out.write_str(if position == 0 { "" } else { ", " })?;
            self.definition(out, param)?;
        }
        out.write_char(')')
    }

    fn block(&self, out: &mut impl Write, block: Block) -> fmt::Result {
        let data = &self.func.blocks[block];
        if self.func.blocks.len() > 1 || data.merge != Merge::None || !data.terminator.edges().is_empty() {
            write!(out, "{block:?}")?;
            if block != Function::ENTRY && !data.params.is_empty() {
                self.parameters(out, &data.params)?;
            }
            out.write_str(":\n")?;
        }
        for &value in &data.body {
            out.write_str("    ")?;
            self.instruction(out, value)?;
            out.write_char('\n')?;
        }
        match data.merge {
            Merge::None => {}
            Merge::Selection(merge) => writeln!(out, "    selection_merge {merge:?}")?,
            Merge::Loop { exit, latch: None } => writeln!(out, "    loop_merge {exit:?}")?,
            Merge::Loop { exit, latch: Some(latch) } => writeln!(out, "    loop_merge {exit:?}, {latch:?}")?,
        }
        if !data.loop_hints.is_empty() {
            out.write_str("    loop_control")?;
            for (hint, count) in &data.loop_hints {
                if hint.has_count() { write!(out, " {hint}={count}") } else { write!(out, " {hint}") }?;
            }
            out.write_char('\n')?;
        }
        if let Some(flatten) = data.flatten {
            writeln!(out, "    selection_control {}", if flatten { "flatten" } else { "dont_flatten" })?;
        }
        out.write_str("    ")?;
        self.terminator(out, block)?;
        out.write_char('\n')
    }

    fn terminator(&self, out: &mut impl Write, block: Block) -> fmt::Result {
        let terminator = &self.func.blocks[block].terminator;
        let (keyword, cases) = match terminator {
            Terminator::Unreachable => ("unreachable", None),
            Terminator::Return(_) => ("return", None),
            Terminator::Discard => ("discard", None),
            Terminator::Terminate => ("terminate", None),
            Terminator::Jump(_) => ("jump", None),
            Terminator::Branch { .. } => ("branch", None),
            Terminator::Switch { cases, .. } => ("switch", Some(cases)),
        };
        out.write_str(keyword)?;
        self.operands(out, " ", terminator.operand().as_slice())?;
        for (position, Edge { target, args }) in terminator.edges().iter().enumerate() {
            out.write_str(if terminator.operand().is_some() { ", " } else { " " })?;
            if let Some(&case) = cases.and_then(|cases| cases.get(position.checked_sub(1)?)) {
                constant::print(out, Type::I32, &[case.into()])?;
                out.write_str(": ")?;
            }
            write!(out, "{target:?}")?;
            self.operands(out, "(", args)?;
            out.write_str(if args.is_empty() { "" } else { ")" })?;
        }
        Ok(())
    }

    fn definition(&self, out: &mut impl Write, value: Value) -> fmt::Result {
        self.value(out, value)?;
        self.inst(value).map_or(Ok(()), |inst| write!(out, ": {}", inst.ty))
    }

    fn value(&self, out: &mut impl Write, value: Value) -> fmt::Result {
        match (self.inst(value), self.numbers.get(value)) {
            (_, Some(Some(number))) => write!(out, "%{number}"),
            (Some(inst), _) if inst.op == Op::Const => {
                let lanes = self.func.args(value).iter().map(|&lane| self.inst(lane).map_or(0, |lane| lane.imm));
                let lanes: SmallVec<[u64; 4]> = lanes.collect();
                constant::print(out, inst.ty, if lanes.is_empty() { std::slice::from_ref(&inst.imm) } else { &lanes })
            }
            _ => write!(out, "%undefined{}", value.0),
        }
    }

    /// The values with commas between them, after `before` if there are any.
    fn operands(&self, out: &mut impl Write, before: &str, values: &[Value]) -> fmt::Result {
        values.iter().enumerate().try_for_each(|(position, &value)| {
            out.write_str(if position == 0 { before } else { ", " })?;
            self.value(out, value)
        })
    }

    fn instruction(&self, out: &mut impl Write, value: Value) -> fmt::Result {
        let Some(inst) = self.inst(value) else { return self.value(out, value) };
        if inst.ty != Type::VOID {
            self.definition(out, value)?;
            out.write_str(" = ")?;
        }
        out.write_str(inst.op.name())?;
        for (_, name) in FLAG_NAMES.iter().filter(|(flag, _)| inst.flags.contains(*flag)) {
            write!(out, ".{name}")?;
        }
        self.operands_by_form(out, inst, self.func.args(value))
    }

    fn operands_by_form(&self, out: &mut impl Write, inst: &Inst, args: &[Value]) -> fmt::Result {
        match (inst.op.row().form, args) {
            (Form::Specialised, []) => write!(out, " {:?}", inst.spec()),
            (Form::Position, &[outer, inner]) => {
                let [outer_factor, inner_factor] = inst.factors();
                self.operands(out, " ", &[outer])?;
                write!(out, " * {outer_factor}")?;
                self.operands(out, " + ", &[inner])?;
                write!(out, " * {inner_factor}")
            }
            (Form::Reduction(_), _) => {
                self.operands(out, " ", args)?;
                match inst.scan() {
                    Scan::All => Ok(()),
                    Scan::Inclusive => out.write_str(" inclusive"),
                    Scan::Exclusive => out.write_str(" exclusive"),
                    Scan::Cluster(size) => write!(out, " cluster={size}"),
                }
            }
            (_, [vector, rest @ ..]) if matches!(inst.op, Op::Extract | Op::Insert | Op::Column) => {
                self.operands(out, " ", &[*vector])?;
                write!(out, "[{}]", inst.imm)?;
                self.operands(out, ", ", rest)
            }
            (Form::Swizzle, _) => {
                self.operands(out, " ", args)?;
                let sources: Vec<_> = (0..inst.ty.lanes().min(4)).map(|lane| inst.swizzle_source(lane)).collect();
                write!(out, ", {sources:?}")
            }
            (Form::Access(form), [index, rest @ ..]) => {
                let (data, element) = rest.split_at(form.data_operands().min(rest.len()));
                self.variable(out, " ", inst.access().var, element)?;
                self.subscript(out, inst, *index)?;
                self.operands(out, ", ", data)
            }
            (Form::Image(_), _) if inst.image_access().operands.iter().count() == args.len() => {
                self.image_operands(out, inst, args)
            }
            (Form::Barrier, []) => {
                let barrier = inst.barrier();
                print_unless(out, "execution", barrier.execution, Scope::Subgroup)?;
                print_unless(out, "memory", barrier.memory, Scope::Subgroup)?;
                CLASS_NAMES.iter().try_for_each(|&(class, name)| print_flag(out, name, barrier.classes.contains(class)))
            }
            (Form::Stream, []) => print_unless(out, "stream", inst.imm, 0),
            (Form::Call, _) => {
                out.write_char(' ')?;
                self.names.print(out, inst.callee())?;
                out.write_char('(')?;
                self.operands(out, "", args)?;
                out.write_char(')')
            }
            _ => {
                self.operands(out, " ", args)?;
                print_unless(out, "immediate", inst.imm, 0)
            }
        }
    }

    fn variable(&self, out: &mut impl Write, before: &str, var: Var, element: &[Value]) -> fmt::Result {
        out.write_str(before)?;
        variable_name(out, self.program, var)?;
        self.operands(out, "<", element)?;
        out.write_str(if element.is_empty() { "" } else { ">" })
    }

    fn subscript(&self, out: &mut impl Write, inst: &Inst, index: Value) -> fmt::Result {
        let access = inst.access();
        let constant = self.inst(index).filter(|index| index.op == Op::Const);
        if access.stride == 0 && constant.is_some_and(|index| index.ty == Type::I32 && index.imm == 0) {
            return if access.offset == 0 { Ok(()) } else { write!(out, "[{}]", access.offset) };
        }
        self.operands(out, "[", &[index])?;
        if access.stride != 1 || constant.is_some() {
            write!(out, " * {}", access.stride)?;
        }
        if access.offset == 0 { out.write_char(']') } else { write!(out, " + {}]", access.offset) }
    }

    fn image_operands(&self, out: &mut impl Write, inst: &Inst, args: &[Value]) -> fmt::Result {
        let access = inst.image_access();
        let find = |operand| access.operands.position(operand).map(|position| args[position]);
        self.variable(out, " ", access.image, find(ImageOperand::Element).as_slice())?;
        if let Some(sampler) = access.sampler {
            self.variable(out, ", ", sampler, find(ImageOperand::SamplerElement).as_slice())?;
        }
        for (operand, &value) in access.operands.iter().zip(args) {
            if operand != ImageOperand::Element && (operand != ImageOperand::SamplerElement || access.sampler.is_none())
            {
                write!(out, ", {operand}=")?;
                self.value(out, value)?;
            }
        }
        if access.component != 0 {
            write!(out, ", component={}", access.component)?;
        }
        out.write_str(if access.residency { ", residency" } else { "" })
    }
}
