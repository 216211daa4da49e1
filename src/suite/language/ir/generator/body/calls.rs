//! Helper functions. Each is written at its first call, so it can only call those that are finished, and none recurses.

use super::loops::MAX_REPEATS;
use super::{Body, Frame, NOISE};
use crate::language::ir::generator::Construct;
use shadewright_recompiler::ir::{Func, Function, Op, Terminator, Type, Value, Values, Var};

#[derive(Clone, Copy)]
pub(super) struct Helper {
    func: Func,
    /// It may have convergent operations.
    needs_uniform_flow: bool,
    /// The most statements that one call runs.
    work: u32,
}

impl Body<'_> {
    pub(super) fn call(&mut self) {
        let scope = self.frame.scope;
        let fits = |helper: &Helper| {
            (scope.uniform || !helper.needs_uniform_flow) && helper.work * scope.repeats <= 2 * MAX_REPEATS
        };
        let known = self.dice.among(self.helpers.iter().copied().filter(fits)).filter(|_| self.dice.chance(60));
        let helper = known.unwrap_or_else(|| self.write_helper());
        self.work += helper.work * scope.repeats;

        let callee = &self.program.functions[helper.func];
        let types: Vec<Type> = callee.blocks[Function::ENTRY].params.iter().map(|&param| callee.ty(param)).collect();
        let result = callee.result;
        let mut args = Values::from_slice(&[self.checksum(), self.noise()]);
        args.extend(types[NOISE + 1..].iter().map(|&ty| self.operand(ty)));
        let value = self.build().push(Op::Call, result, helper.func.0.into(), &args);
        if result == Type::I32 {
            self.frame.registers[super::CHECKSUM] = value;
            return;
        }
        let mailbox = self.mailbox();
        self.frame.registers[super::CHECKSUM] = self.build().load_at(Type::I32, mailbox, 0);
        if result != Type::VOID {
            self.keep(value);
        }
    }

    /// The local through which a helper with another result than `i32` hands back the checksum.
    fn mailbox(&mut self) -> Var {
        *self.mailbox.get_or_insert_with(|| self.program.variables.declare_local(Type::I32, false))
    }

    fn write_helper(&mut self) -> Helper {
        let result = match self.dice.below(4) {
            0 => Type::VOID,
            1 => Type::I32,
            _ => self.any_type(),
        };
        let mut func = Function::new(result);
        let registers: Values = (0..=NOISE).map(|_| func.add_param(Function::ENTRY, Type::I32)).collect();
        let types: Vec<Type> = (0..self.dice.below(4)).map(|_| self.any_type()).collect();
        let pool: Vec<Value> = types.into_iter().map(|ty| func.add_param(Function::ENTRY, ty)).collect();

        let mut scope = self.frame.scope;
        scope.uniform &= self.dice.chance(50);
        scope.first_target = 0;
        scope.depth += 1;
        let frame = Frame { pool, is_helper: true, may_return: !scope.uniform, ..Frame::new(func, registers, scope) };
        let (caller, work_before) = (std::mem::replace(&mut self.frame, frame), self.work);
        if let Some(&param) = self.frame.pool.first() {
            self.fold(param);
        }
        self.statements(1..=4);
        if !scope.uniform && self.dice.chance(40) && self.may_have(Construct::EarlyExits) {
            self.early_exit();
        }
        self.leave();
        let func = self.program.functions.push(std::mem::replace(&mut self.frame, caller).func);
        let work = (std::mem::replace(&mut self.work, work_before) - work_before) / scope.repeats;
        let helper = Helper { func, needs_uniform_flow: scope.uniform, work: work.max(1) };
        self.helpers.push(helper);
        helper
    }

    /// Returns from the current function.
    pub(super) fn leave(&mut self) {
        let result = self.frame.func.result;
        let value = if !self.frame.is_helper {
            self.publish();
            None
        } else if result == Type::I32 {
            Some(self.checksum())
        } else {
            let value = (result != Type::VOID).then(|| self.operand(result));
            let (mailbox, checksum) = (self.mailbox(), self.checksum());
            self.build().store_at(mailbox, 0, checksum);
            value
        };
        self.terminate(Terminator::Return(value));
    }
}
