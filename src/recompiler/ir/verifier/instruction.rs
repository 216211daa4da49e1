//! One instruction against its row of the opcode table. Its operands are known to be values of valid types.

use super::{Checked, Site};
use crate::ir::{
    BuiltIn, Flags, Form, Function, Inst, MemoryClasses, Op, OutputTopology, Program, Role, Scalar, ScalarSet, Scan,
    Scope, Signature, Stage, Traits, Type, Value, matrix_result,
};

/// What the rules about the whole program need to know of its instructions.
#[derive(Default)]
pub struct Facts {
    pub demotes: bool,
    pub helper_load: Option<Site>,
}

impl Facts {
    #[inline]
    pub fn note(&mut self, program: &Program, inst: &Inst, site: Site) {
        self.demotes |= inst.op == Op::Demote;
        if inst.op == Op::Load && program.stage == Stage::Fragment {
            let role = program.variables[inst.access().var].kind.attribute().map(|attribute| attribute.role);
            if role == Some(Role::BuiltIn(BuiltIn::HelperInvocation)) {
                self.helper_load = Some(site);
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub program: &'a Program,
    pub func: &'a Function,
    pub inst: &'a Inst,
    pub args: &'a [Value],
}

impl Instruction<'_> {
    #[inline(always)]
    pub fn check(&self) -> Checked {
        if self.is_plainly_right() { Ok(()) } else { self.check_any() }
    }

    /// A quick yes for the commonest instructions: arithmetic, and loads and stores at fixed places.
    #[inline(always)]
    fn is_plainly_right(&self) -> bool {
        let Inst { op, ty, flags, imm, .. } = *self.inst;
        let row = op.row();
        if matches!(op, Op::Load | Op::Store) {
            return (row.flags - Flags::NON_UNIFORM).contains(flags) && self.is_plain_access();
        }
        row.typing.is_met(self.args, |arg| self.func.ty(arg), ty)
            && imm == 0
            && row.flags.contains(flags)
            && row.stages.has(self.program.stage)
    }

    #[inline(never)]
    fn check_any(self) -> Checked {
        let (op, row, stage) = (self.inst.op, self.inst.op.row(), self.program.stage);
        let has_quads = self.program.modes.derivative_group.is_some();
        require!(row.stages.has(stage) || has_quads && op.takes_derivatives(), "the {stage} stage has no `{op}`");
        self.check_flags()?;
        let has_immediate = !matches!(
            row.form,
            Form::Plain(_) | Form::Construct | Form::Concatenate | Form::IntegerDot { .. } | Form::Bitcast
        );
        require!(has_immediate || self.inst.imm == 0, "`{op}` has no immediate");
        match row.form {
            Form::Plain(signature) => self.check_plain(&signature),
            Form::Construct => self.check_construct(),
            Form::Concatenate => self.check_concatenate(),
            Form::Specialised => self.check_specialised(),
            Form::Position => {
                self.expect_count(2)?;
                (0..2).try_for_each(|position| self.expect_operand(position, Type::I32))?;
                self.expect_result(Type::I32)
            }
            Form::Matrix => self.check_matrix(),
            Form::IntegerDot { has_addend } => self.check_integer_dot(has_addend),
            Form::Reduction(scalars) => self.check_reduction(scalars),
            Form::Extract | Form::Insert => self.check_lane_operation(),
            Form::Swizzle => self.check_swizzle(),
            Form::Bitcast => self.check_bitcast(),
            Form::Access(form) => self.check_access(form),
            Form::Image(form) => self.check_image(form),
            Form::Barrier => self.check_barrier(),
            Form::Stream => self.check_stream(),
            Form::Call => self.check_call(),
            // No body lists these.
            Form::Constant | Form::Parameter => Ok(()),
        }
    }

    fn check_flags(&self) -> Checked {
        let Inst { op, flags, .. } = *self.inst;
        let scopes = flags & Flags::SCOPES;
        require!(
            op.row().flags.contains(scopes) && scopes.bits().count_ones() <= 1,
            "only an atomic has a scope, and one"
        );
        require!(
            scopes != Flags::WORKGROUP_SCOPE || self.program.stage == Stage::Compute,
            "only compute shaders have workgroups"
        );
        require!(op.row().flags.contains(flags & Flags::RELAXED), "`{op}` has no relaxed form");
        require!(!flags.contains(Flags::UNCHECKED) || op.is(Traits::PARTIAL), "`{op}` has no unchecked form");
        require!(!flags.contains(Flags::PRECISE) || op.is(Traits::ROUNDS), "`{op}` has no precise form");
        if matches!(op.row().form, Form::Access(_) | Form::Image(_)) { Ok(()) } else { self.check_non_uniform(false) }
    }

    #[inline]
    pub fn check_non_uniform(&self, has_element: bool) -> Checked {
        require!(has_element || !self.inst.flags.contains(Flags::NON_UNIFORM), "only an element can be non-uniform");
        Ok(())
    }

    #[inline]
    pub fn operand_type(&self, position: usize) -> Type {
        self.func.ty(self.args[position])
    }

    #[inline]
    pub fn expect_count(&self, count: usize) -> Checked {
        let (op, given) = (self.inst.op, self.args.len());
        require!(given == count, "the operand count of `{op}` must be {count}, not {given}");
        Ok(())
    }

    #[inline]
    pub fn expect_operand(&self, position: usize, expected: Type) -> Checked {
        let (op, given) = (self.inst.op, self.operand_type(position));
        require!(given == expected, "operand {} of `{op}` must be {expected}, not {given}", position + 1);
        Ok(())
    }

    #[inline]
    pub fn expect_result(&self, expected: Type) -> Checked {
        let Inst { op, ty, .. } = *self.inst;
        require!(ty == expected, "the result of `{op}` must be {expected}, not {ty}");
        Ok(())
    }

    fn check_plain(&self, signature: &Signature) -> Checked {
        let Inst { op, ty, .. } = *self.inst;
        self.expect_count(signature.operands.len())?;
        let t = signature.controlling_operand().map_or(Type::VOID, |position| self.operand_type(position));
        require!(t == Type::VOID || signature.accepts(t), "`{op}` does not take {t}");
        for (position, rule) in signature.operands.iter().enumerate() {
            rule.resolve(t).map_or(Ok(()), |expected| self.expect_operand(position, expected))?;
        }
        match signature.result.resolve(t) {
            Some(expected) => self.expect_result(expected)?,
            None => require!(signature.result.accepts(t, ty), "`{op}` does not convert {t} to {ty}"),
        }
        let is_interlock = matches!(op, Op::InterlockBegin | Op::InterlockEnd);
        require!(!is_interlock || self.program.modes.interlock.is_some(), "`{op}` needs an interlock mode");
        Ok(())
    }

    fn check_construct(&self) -> Checked {
        let ty = self.inst.ty;
        require!(ty.is_vector(), "`construct` makes a vector, not {ty}");
        self.expect_count(ty.lanes() as usize)?;
        (0..self.args.len()).try_for_each(|position| self.expect_operand(position, ty.element()))
    }

    fn check_concatenate(&self) -> Checked {
        let (ty, parts) = (self.inst.ty, || self.args.iter().map(|&part| self.func.ty(part)));
        let fits =
            parts().all(|part| part.scalar() == ty.scalar()) && parts().map(Type::lanes).sum::<u32>() == ty.lanes();
        require!(ty.is_vector() && self.args.len() > 1 && fits, "the lanes of two or more operands must make a {ty}");
        Ok(())
    }

    fn check_specialised(&self) -> Checked {
        self.expect_count(0)?;
        let constant = self.program.spec_constants.get(self.inst.spec()).filter(|_| self.inst.imm >> 32 == 0);
        let Some(constant) = constant else { return Err(broken!("the specialisation constant does not exist")) };
        self.expect_result(Type::of(constant.scalar))
    }

    fn check_matrix(&self) -> Checked {
        let operands: smallvec::SmallVec<[Type; 4]> = self.args.iter().map(|&arg| self.func.ty(arg)).collect();
        let result = matrix_result(self.inst.op, self.inst.imm, &operands);
        self.expect_result(result.ok_or_else(|| broken!("`{}` does not take these operands", self.inst.op))?)
    }

    fn check_integer_dot(&self, has_addend: bool) -> Checked {
        self.expect_count(2 + usize::from(has_addend))?;
        let (op, factor, result) = (self.inst.op, self.operand_type(0), self.inst.ty);
        require!(
            factor == Type::I32 || factor.is_vector() && factor.scalar().is_int(),
            "`{op}` does not take {factor}"
        );
        let lane_bits = if factor.is_vector() { factor.scalar().bits() } else { 8 };
        let fits = result.lanes() == 1 && result.scalar().is_int() && result.scalar().bits() >= lane_bits;
        require!(fits, "`{op}` does not convert {factor} to {result}");
        self.expect_operand(1, factor)?;
        if has_addend { self.expect_operand(2, result) } else { Ok(()) }
    }

    fn check_reduction(&self, scalars: ScalarSet) -> Checked {
        self.expect_count(1)?;
        let (op, ty, scan) = (self.inst.op, self.operand_type(0), self.inst.scan());
        require!(scalars.contains(ty.scalar()), "`{op}` does not take {ty}");
        require!(scan.imm() == self.inst.imm, "the immediate has stray bits");
        require!(!matches!(scan, Scan::Cluster(size) if !size.is_power_of_two()), "a cluster is a power of two");
        self.expect_result(ty)
    }

    fn check_lane_operation(&self) -> Checked {
        let inserts = self.inst.op == Op::Insert;
        self.expect_count(1 + usize::from(inserts))?;
        let vector = self.operand_type(0);
        require!(vector.is_vector(), "`{}` takes a vector, not {vector}", self.inst.op);
        require!(self.inst.imm < vector.lanes().into(), "the vector has no such lane");
        if inserts {
            self.expect_operand(1, vector.element())?;
        }
        self.expect_result(if inserts { vector } else { vector.element() })
    }

    fn check_swizzle(&self) -> Checked {
        self.expect_count(2)?;
        let (first, second, result) = (self.operand_type(0), self.operand_type(1), self.inst.ty);
        require!(
            [first, second, result].iter().all(|ty| ty.is_vector() && ty.scalar() == result.scalar()),
            "the operands and the result of `swizzle` are vectors of one scalar"
        );
        let in_range = (0..result.lanes()).all(|lane| self.inst.swizzle_source(lane) < first.lanes() + second.lanes());
        require!(in_range && self.inst.imm >> (8 * result.lanes()) == 0, "the vectors have no such lane");
        Ok(())
    }

    fn check_bitcast(&self) -> Checked {
        self.expect_count(1)?;
        let (from, to) = (self.operand_type(0), self.inst.ty);
        let bits = |ty: Type| (ty.scalar() != Scalar::Bool).then(|| ty.scalar().bits() * ty.lanes());
        require!(
            from != to && bits(from).is_some() && bits(from) == bits(to),
            "there is no bitcast from {from} to {to}"
        );
        Ok(())
    }

    fn check_barrier(&self) -> Checked {
        self.expect_count(0)?;
        self.expect_result(Type::VOID)?;
        let (barrier, stage) = (self.inst.barrier(), self.program.stage);
        require!(barrier.imm() == self.inst.imm, "the immediate has stray bits");
        require!(barrier.execution <= Scope::Workgroup, "no barrier waits for the whole device");
        if self.inst.op == Op::MemoryBarrier {
            require!(barrier.execution == Scope::Subgroup, "a memory barrier has no execution scope");
            require!(!barrier.classes.is_empty(), "a memory barrier orders some class of memory");
        }
        require!(
            !barrier.classes.is_empty() || barrier.memory == Scope::Subgroup,
            "a barrier without classes has no memory scope"
        );
        let orders_workgroup = barrier.memory == Scope::Workgroup || barrier.classes.contains(MemoryClasses::WORKGROUP);
        require!(!orders_workgroup || stage == Stage::Compute, "only compute shaders order a workgroup's memory");
        require!(
            barrier.execution != Scope::Workgroup || matches!(stage, Stage::Compute | Stage::TessControl),
            "only compute and tessellation control shaders wait for a workgroup"
        );
        Ok(())
    }

    fn check_stream(&self) -> Checked {
        self.expect_count(0)?;
        require!(self.inst.imm < 4, "streams are 0 to 3");
        require!(
            self.inst.imm == 0 || self.program.modes.output_topology == OutputTopology::Points,
            "only a shader that outputs points has streams other than 0"
        );
        self.expect_result(Type::VOID)
    }

    fn check_call(&self) -> Checked {
        let callee = self.program.functions.get(self.inst.callee()).filter(|_| u32::try_from(self.inst.imm).is_ok());
        let Some(callee) = callee else { return Err(broken!("the callee does not exist")) };
        require!(self.inst.callee() != Program::MAIN, "nothing calls the entry point");
        let params = &callee.blocks[Function::ENTRY].params;
        self.expect_count(params.len())?;
        params.iter().enumerate().try_for_each(|(position, &param)| self.expect_operand(position, callee.ty(param)))?;
        self.expect_result(callee.result)
    }
}
