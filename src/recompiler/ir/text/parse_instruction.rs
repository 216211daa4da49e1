//! Reads one instruction, by the form of its row in the opcode table.

use super::lexer::{Kind, Parsed, Token};
use super::parse_function::FunctionParser;
use super::print_function::{CLASS_NAMES, FLAG_NAMES};
use super::qualifiers::Qualifiers;
use crate::ir::{
    Access, AccessForm, Barrier, Flags, Form, ImageAccess, ImageForm, ImageOperand, ImageOperands, Inst, MemoryClasses,
    Op, Scan, Scope, Type, Value, Values, Var, matrix_result,
};
use shadewright_vocabulary::suggestion;

/// What follows the name of an operation.
struct Operands {
    imm: u64,
    args: Values,
    /// The result type, where the operands settle it.
    implied: Option<Type>,
}

fn operation(word: Token<'_>) -> Parsed<(Op, Flags)> {
    let mut parts = word.text.split('.');
    let name = parts.next().unwrap_or_default();
    let op = Op::from_name(name).ok_or_else(|| {
        let hint = suggestion(name, Op::ALL.iter().map(|op| op.name()));
        word.fault(format!("there is no operation `{name}`{hint}"))
    })?;
    let flag = |part| match FLAG_NAMES.iter().find(|&&(_, name)| name == part) {
        Some(&(flag, _)) => Ok(flag),
        None => {
            let names = FLAG_NAMES.map(|(_, name)| format!("`{name}`"));
            Err(word.fault(format!("`{part}` is none of {}", names.join(", "))))
        }
    };
    Ok((op, parts.map(flag).collect::<Parsed<_>>()?))
}

impl FunctionParser<'_, '_> {
    pub fn instruction(&mut self) -> Parsed<Value> {
        let (mut name, mut stated) = (None, None);
        if self.cursor.peek().kind == Kind::Value {
            name = Some(self.cursor.take());
            stated = self.cursor.accept(":").then(|| self.cursor.take_type()).transpose()?;
            self.cursor.expect("=")?;
        }
        let word = self.cursor.take_kind(Kind::Word, "an operation")?;
        let (op, flags) = operation(word)?;
        let Operands { imm, args, implied } = self.operands(op, word, stated)?;
        if args.len() > Inst::MAX_ARGS {
            return Err(word.fault(format!("an instruction has at most {} operands", Inst::MAX_ARGS)));
        }
        let ty = stated.or(implied).ok_or_else(|| match self.first_forward_use(&args) {
            Some(early) => early.fault(format!("`{}` is not defined above, so the result needs a type", early.text)),
            None => word.fault(format!("the result of `{op}` needs a type, as in `%x: i32 = {op} ...`")),
        })?;
        let value = self.func.create(op, ty, flags, imm, &args);
        match name {
            Some(name) if ty == Type::VOID => Err(name.fault(format!("`{op}` has no result to name"))),
            Some(name) => self.define(name, value).map(|()| value),
            None => Ok(value),
        }
    }

    fn operands(&mut self, op: Op, word: Token<'_>, stated: Option<Type>) -> Parsed<Operands> {
        let no_operands = |imm| Operands { imm, args: Values::new(), implied: Some(Type::VOID) };
        match op.row().form {
            Form::Constant | Form::Parameter => Err(word.fault(format!("`{op}` is not written as an instruction"))),
            _ if matches!(op, Op::Extract | Op::Insert | Op::Column) => self.part_operation(op),
            Form::Plain(_) | Form::Construct | Form::Concatenate | Form::Bitcast => self.plain(op),
            Form::Extract | Form::Insert | Form::Matrix | Form::IntegerDot { .. } => self.plain(op),
            Form::Specialised => {
                Ok(Operands { implied: None, ..no_operands(self.cursor.take().numbered('S')?.into()) })
            }
            Form::Position => {
                let (outer, outer_factor) = self.product()?;
                self.cursor.expect("+")?;
                let (inner, inner_factor) = self.product()?;
                let imm = Inst::factors_imm([outer_factor, inner_factor]);
                Ok(Operands { imm, args: Values::from_slice(&[outer, inner]), implied: Some(Type::I32) })
            }
            Form::Reduction(_) => self.reduction(),
            Form::Swizzle => self.swizzle(stated),
            Form::Access(form) => self.access(form),
            Form::Image(form) => self.image(form),
            Form::Barrier => self.barrier().map(no_operands),
            Form::Stream => {
                let mut given = Qualifiers::parse(self.cursor)?;
                let stream = given.number("stream")?.unwrap_or(0);
                given.finish().map(|()| no_operands(stream.into()))
            }
            Form::Call => {
                let (callee, result) = self.callees.find(self.cursor.take())?;
                self.cursor.expect("(")?;
                Ok(Operands { imm: callee.0.into(), args: self.arguments()?, implied: Some(result) })
            }
        }
    }

    fn next_value(&mut self) -> Parsed<Value> {
        self.cursor.expect(",")?;
        self.value()
    }

    fn plain(&mut self, op: Op) -> Parsed<Operands> {
        let mut args = Values::new();
        while !self.cursor.at_line_end() {
            args.push(if args.is_empty() { self.value() } else { self.next_value() }?);
        }
        let type_at = |position: usize| args.get(position).and_then(|&arg| self.type_of(arg));
        let implied = match op.row().form {
            Form::Plain(signature) => signature
                .controlling_operand()
                .map_or(Some(Type::VOID), type_at)
                .and_then(|t| signature.result.resolve(t)),
            Form::Construct => type_at(0).map(|lane| lane.with_lanes(args.len().min(4) as u32)),
            Form::Matrix => {
                let types: Option<Vec<Type>> = (0..args.len()).map(type_at).collect();
                types.and_then(|types| matrix_result(op, 0, &types))
            }
            _ => None,
        };
        Ok(Operands { imm: 0, args, implied })
    }

    fn product(&mut self) -> Parsed<(Value, u32)> {
        let value = self.value()?;
        self.cursor.expect("*")?;
        Ok((value, self.cursor.take().number()?))
    }

    fn reduction(&mut self) -> Parsed<Operands> {
        let value = self.value()?;
        let mut given = Qualifiers::parse(self.cursor)?;
        let scan = match given.number("cluster")? {
            Some(size) => Scan::Cluster(size),
            None if given.flag("inclusive")? => Scan::Inclusive,
            None if given.flag("exclusive")? => Scan::Exclusive,
            None => Scan::All,
        };
        given.finish()?;
        Ok(Operands { imm: scan.imm(), args: Values::from_slice(&[value]), implied: self.type_of(value) })
    }

    /// An operation on the lane or column in brackets.
    fn part_operation(&mut self, op: Op) -> Parsed<Operands> {
        let vector = self.value()?;
        self.cursor.expect("[")?;
        let imm = self.cursor.take().number()?;
        self.cursor.expect("]")?;
        let args = [vector].into_iter().chain((op == Op::Insert).then(|| self.next_value()).transpose()?).collect();
        let implied = self.type_of(vector).map(|ty| match op {
            Op::Extract => ty.element(),
            Op::Column => ty.column(),
            _ => ty,
        });
        Ok(Operands { imm, args, implied })
    }

    fn swizzle(&mut self, stated: Option<Type>) -> Parsed<Operands> {
        let args = Values::from_slice(&[self.value()?, self.next_value()?]);
        self.cursor.expect(",")?;
        self.cursor.expect("[")?;
        let mut sources = Vec::new();
        while sources.is_empty() || sources.len() < 4 && self.cursor.accept(",") {
            sources.push(self.cursor.take().number::<u8>()?.into());
        }
        let close = self.cursor.peek();
        self.cursor.expect("]")?;
        // The immediate does not hold the count, so a stated type must not be able to disagree with it unseen.
        if stated.is_some_and(|ty| ty.lanes() as usize != sources.len()) {
            return Err(close.fault("a swizzle names one source for each lane of its result"));
        }
        let implied = self.type_of(args[0]).map(|ty| ty.with_lanes(sources.len() as u32));
        Ok(Operands { imm: Inst::swizzle_imm(&sources), args, implied })
    }

    /// `@name` or `@name<element>`.
    fn variable(&mut self) -> Parsed<(Var, Option<Value>)> {
        let name = self.cursor.take_kind(Kind::Variable, "a variable")?;
        let var = self.variable_names.get(name.text);
        let var = *var.ok_or_else(|| name.fault(format!("`{}` is not declared", name.text)))?;
        if !self.cursor.accept("<") {
            return Ok((var, None));
        }
        let element = self.value()?;
        self.cursor.expect(">").map(|()| (var, Some(element)))
    }

    /// Nothing, `[offset]` or `[index * stride + offset]`.
    fn subscript(&mut self, var: Var) -> Parsed<(Access, Value)> {
        let (mut access, mut index) = (Access::fixed(var, 0), None);
        if self.cursor.accept("[") {
            if self.cursor.peek().kind == Kind::Word && self.cursor.peek_at(1).is("]") {
                access.offset = self.cursor.take().number()?;
            } else {
                index = Some(self.value()?);
                access.stride = if self.cursor.accept("*") { self.cursor.take().number()? } else { 1 };
                access.offset = if self.cursor.accept("+") { self.cursor.take().number()? } else { 0 };
            }
            self.cursor.expect("]")?;
        }
        Ok((access, index.unwrap_or_else(|| self.func.constant(Type::I32, 0))))
    }

    fn access(&mut self, form: AccessForm) -> Parsed<Operands> {
        let (var, element) = self.variable()?;
        let (access, index) = self.subscript(var)?;
        let mut args = Values::from_slice(&[index]);
        for _ in 0..form.data_operands() {
            args.push(self.next_value()?);
        }
        let kind = &self.variables[var].kind;
        let implied = match form {
            AccessForm::Load | AccessForm::AtomicLoad | AccessForm::Matrix | AccessForm::Interpolate(_) => {
                kind.attribute().map(|attribute| attribute.shape.vector()).or(kind.scalar().map(Type::of))
            }
            AccessForm::Store | AccessForm::AtomicStore => Some(Type::VOID),
            AccessForm::Atomic(_) | AccessForm::CompareExchange => self.type_of(args[1]),
            AccessForm::Size | AccessForm::Length => Some(Type::I32),
            AccessForm::Row => Some(Type::I32.with_lanes(4)),
        };
        args.extend(element);
        Ok(Operands { imm: access.imm(), args, implied })
    }

    fn image(&mut self, form: ImageForm) -> Parsed<Operands> {
        let (image, element) = self.variable()?;
        let mut access =
            ImageAccess { image, sampler: None, operands: ImageOperands::default(), component: 0, residency: false };
        let mut given = [None; ImageOperand::ALL.len()];
        given[ImageOperand::Element as usize] = element;
        let mut component = None;
        while self.cursor.accept(",") {
            if self.cursor.peek().kind == Kind::Variable && access.sampler.is_none() {
                let (sampler, element) = self.variable()?;
                (access.sampler, given[ImageOperand::SamplerElement as usize]) = (Some(sampler), element);
                continue;
            }
            let key = self.cursor.take();
            if key.is("residency") {
                access.residency = true;
                continue;
            } else if key.is("component") {
                self.cursor.expect("=")?;
                if component.replace(self.cursor.take().number()?).is_some() {
                    return Err(key.fault("`component` is given twice"));
                }
                continue;
            }
            let operand = key.one_of(&ImageOperand::ALL[ImageOperand::Coordinate as usize..])?;
            self.cursor.expect("=")?;
            if given[operand as usize].replace(self.value()?).is_some() {
                return Err(key.fault(format!("`{operand}` is given twice")));
            }
        }
        access.component = component.unwrap_or(0);
        let present = ImageOperand::ALL.iter().filter(|&&operand| given[operand as usize].is_some());
        access.operands = present.fold(access.operands, |set, &operand| set.with(operand));
        let declared = self.variables[image].kind.image();
        let implied = declared.map(|image| crate::ir::verifier::image_result(form, image, access));
        Ok(Operands { imm: access.imm(), args: given.into_iter().flatten().collect(), implied })
    }

    fn barrier(&mut self) -> Parsed<u64> {
        let mut given = Qualifiers::parse(self.cursor)?;
        let execution = given.choice("execution", Scope::ALL)?.unwrap_or(Scope::Subgroup);
        let memory = given.choice("memory", Scope::ALL)?.unwrap_or(Scope::Subgroup);
        let mut classes = MemoryClasses::empty();
        for (class, name) in CLASS_NAMES {
            classes.set(class, given.flag(name)?);
        }
        given.finish().map(|()| Barrier { execution, memory, classes }.imm())
    }
}
