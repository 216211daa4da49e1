//! Loads, stores, atomics and the other operations on a place in a variable.

use super::Checked;
use super::instruction::Instruction;
use crate::ir::{Access, AccessForm, Attribute, BuiltIn, Count, Flags, Op, Role, Scalar, Type, Var, VariableKind};

const ROW_BYTES: u32 = 16;

impl Instruction<'_> {
    /// The declaration of a variable that this instruction uses.
    pub fn variable(&self, var: Var) -> Checked<&VariableKind> {
        let Some(variable) = self.program.variables.get(var) else {
            return Err(broken!("the variable does not exist"));
        };
        let is_unbounded = variable.kind.descriptor().is_some_and(|descriptor| descriptor.count == Count::Unbounded);
        require!(
            !is_unbounded || self.inst.flags.contains(Flags::UNCHECKED),
            "an access to an unbounded array must be unchecked"
        );
        let has_unknown_size = match variable.kind {
            VariableKind::Local(array) | VariableKind::Workgroup(array) => array.specialised_length.is_some(),
            ref kind => kind.is_addressed() || kind.descriptor().is_some_and(|it| it.specialised_count.is_some()),
        };
        require!(
            !has_unknown_size || self.inst.flags.contains(Flags::UNCHECKED),
            "an access by an address, or to an array of a specialised length, must be unchecked"
        );
        Ok(&variable.kind)
    }

    /// Whether a load or store is right, and is of a fixed place in a local, an attribute's first vector or a lone
    /// uniform buffer.
    #[inline(always)]
    pub fn is_plain_access(&self) -> bool {
        let (Access { var, stride, offset }, is_load) = (self.inst.access(), self.inst.op == Op::Load);
        let (index, ty, elements) = match (is_load, self.args, self.inst.ty) {
            (true, &[index, ref rest @ ..], ty) if ty != Type::VOID => (index, ty, rest),
            (false, &[index, data, ref rest @ ..], Type::VOID) => (index, self.func.ty(data), rest),
            _ => return false,
        };
        let has_element = match *elements {
            [] => false,
            [element] if self.func.ty(element) == Type::I32 => true,
            _ => return false,
        };
        let fits = |scalar, length: u32| {
            scalar == ty.scalar() && u64::from(offset) + u64::from(ty.lanes()) <= u64::from(length)
        };
        let suits = |it: &Attribute| it.per_vertex == has_element && fits(it.shape.scalar, it.shape.lanes);
        stride == 0
            && self.func.ty(index) == Type::I32
            && self.program.variables.get(var).is_some_and(|variable| match &variable.kind {
                VariableKind::Local(array) => {
                    !has_element && fits(array.scalar, array.length) && array.specialised_length.is_none()
                }
                VariableKind::Input(input) => is_load && suits(input),
                VariableKind::Output(output) => suits(output),
                VariableKind::Uniform(buffer) => {
                    let are_words = matches!(ty.scalar(), Scalar::I32 | Scalar::F32) && offset.is_multiple_of(4);
                    is_load
                        && !has_element
                        && buffer.descriptor.count == Count::Single
                        && are_words
                        && offset.saturating_add(4 * ty.lanes()) <= buffer.size
                }
                _ => false,
            })
    }

    pub fn check_access(&self, form: AccessForm) -> Checked {
        let access = self.inst.access();
        let kind = self.variable(access.var)?;
        require!(allows(kind, form), "`{}` does not work on this kind of variable", self.inst.op);
        let without_element = 1 + form.data_operands();
        match (kind.has_elements(), self.args.len().checked_sub(without_element)) {
            (true, Some(0)) => return Err(broken!("the access must name an element, as in `@name<0>`")),
            (false, Some(1)) => return Err(broken!("the variable has no elements")),
            (has_element, _) => self.expect_count(without_element + usize::from(has_element))?,
        }
        require!(self.operand_type(0) == Type::I32, "an index is an i32");
        let element = self.args.get(without_element).map(|&element| self.func.ty(element));
        if kind.is_addressed() {
            require!(element == Some(Type::I32.with_lanes(2)), "an address is an i32x2");
        } else {
            require!(element.is_none_or(|ty| ty == Type::I32), "an element is an i32");
        }
        self.check_non_uniform(kind.has_elements() && !kind.is_addressed())?;

        let ty = self.accessed_type(form)?;
        match form {
            AccessForm::Size => {
                let is_origin = access == Access::fixed(access.var, 0) && self.func.bits(self.args[0]) == Some(0);
                require!(is_origin, "`buffer_size` takes no index or offset");
                Ok(())
            }
            AccessForm::Length => {
                let is_fixed = access.stride == 0 && self.func.bits(self.args[0]) == Some(0);
                require!(is_fixed, "`array_length` takes no index");
                self.distance(1).map(drop)
            }
            AccessForm::Matrix => {
                let (between_columns, between_lanes) = (self.distance(1)?, self.distance(2)?);
                let unit = ty.scalar().bytes().min(4);
                require!(between_columns % unit == 0 && between_lanes % unit == 0, "distances are multiples of {unit}");
                let last = u64::from(ty.columns() - 1) * u64::from(between_columns)
                    + u64::from(ty.lanes() - 1) * u64::from(between_lanes);
                let offset = u32::try_from(last + u64::from(access.offset)).unwrap_or(u32::MAX);
                self.check_place(kind, access, ty.element())?;
                self.check_place(kind, Access { offset, ..access }, ty.element())
            }
            AccessForm::Row => {
                check_alignment(access, ROW_BYTES)?;
                require!(access.offset < kind.extent(), "the row starts past the end of the buffer");
                Ok(())
            }
            _ => self.check_place(kind, access, ty),
        }
    }

    /// An operand that is a number of bytes.
    fn distance(&self, position: usize) -> Checked<u32> {
        self.expect_operand(position, Type::I32)?;
        let distance = self.func.bits(self.args[position]).filter(|&bits| bits != 0);
        distance.map(|bits| bits as u32).ok_or_else(|| broken!("a distance is a constant above 0"))
    }

    /// Checks the data and the result, and gives the type that is read or written.
    fn accessed_type(&self, form: AccessForm) -> Checked<Type> {
        let (op, ty) = (self.inst.op, self.inst.ty);
        match form {
            AccessForm::Load => require!(ty != Type::VOID, "a load has a result"),
            AccessForm::Store => return self.expect_result(Type::VOID).map(|()| self.operand_type(1)),
            AccessForm::AtomicLoad | AccessForm::AtomicStore => {
                let is_store = form == AccessForm::AtomicStore;
                let accessed = if is_store { self.operand_type(1) } else { ty };
                require!(accessed.lanes() == 1 && accessed.scalar().bits() >= 32, "`{op}` does not take {accessed}");
                return self.expect_result(if is_store { Type::VOID } else { ty }).map(|()| accessed);
            }
            AccessForm::Matrix => {
                require!(ty.is_matrix(), "`{op}` does not take {ty}");
                require!(self.inst.flags.contains(Flags::UNCHECKED), "`{op}` must be unchecked");
            }
            AccessForm::Atomic(scalars) => {
                require!(ty.lanes() == 1 && scalars.contains(ty.scalar()), "`{op}` does not take {ty}");
                self.expect_operand(1, ty)?;
            }
            AccessForm::CompareExchange => {
                require!(ty == Type::I32 || ty == Type::I64, "`{op}` does not take {ty}");
                self.expect_operand(1, ty)?;
                self.expect_operand(2, ty)?;
            }
            AccessForm::Interpolate(operand) => {
                require!(ty != Type::VOID && ty.scalar() == Scalar::F32, "`{op}` does not take {ty}");
                operand.map_or(Ok(()), |expected| self.expect_operand(1, expected))?;
            }
            AccessForm::Size | AccessForm::Length => self.expect_result(Type::I32)?,
            AccessForm::Row => self.expect_result(Type::I32.with_lanes(4))?,
        }
        Ok(ty)
    }

    fn check_place(&self, kind: &VariableKind, access: Access, ty: Type) -> Checked {
        if let Some(scalar) = kind.scalar() {
            require!(ty.scalar() == scalar, "the variable holds {scalar}, not {}", ty.scalar());
        } else {
            require!(ty.scalar() != Scalar::Bool, "a buffer holds no bool");
            let is_atomic = !matches!(self.inst.op, Op::Load | Op::Store | Op::LoadMatrix);
            check_alignment(access, if is_atomic { ty.scalar().bytes() } else { ty.scalar().bytes().min(4) })?;
        }
        if matches!(kind, VariableKind::Storage(buffer) if buffer.robust) {
            let variable = &self.program.variables[access.var];
            let is_plain = variable.layout.is_none() && variable.alias_of.is_none() && !kind.has_elements();
            require!(is_plain, "a robust buffer is a single descriptor, with no layout, and no alias");
            let is_split = ty.scalar().bits() == 64 && matches!(self.inst.op, Op::Load | Op::Store | Op::LoadMatrix);
            require!(!is_split, "only atomics take 64-bit scalars of a robust buffer");
        }
        let (start, limit) = match *kind {
            VariableKind::PushConstants { start, end } => (start, end),
            VariableKind::Storage(_) if self.inst.flags.contains(Flags::UNCHECKED) => (0, u32::MAX),
            _ => (0, kind.extent()),
        };
        let end = access.offset.checked_add(ty.lanes() * kind.lane_size(ty.scalar()));
        require!(
            access.offset >= start && end.is_some_and(|end| end <= limit),
            "at index 0 the access must lie within the variable"
        );
        if let Some(attribute) = kind.attribute().filter(|_| ty.is_vector()) {
            let lanes = attribute.shape.lanes;
            require!(
                access.offset % lanes + ty.lanes() <= lanes && u32::from(access.stride).is_multiple_of(lanes),
                "a vector access stays within one vector of the attribute"
            );
        }
        Ok(())
    }
}

fn allows(kind: &VariableKind, form: AccessForm) -> bool {
    match (form, kind) {
        (_, VariableKind::Image(_) | VariableKind::Sampler(_)) => false,
        (AccessForm::Load, _) => true,
        (AccessForm::Store, _) => !kind.is_read_only(),
        (
            AccessForm::Atomic(_) | AccessForm::CompareExchange | AccessForm::AtomicLoad | AccessForm::AtomicStore,
            VariableKind::Storage(_) | VariableKind::Workgroup(_),
        )
        | (AccessForm::Row, VariableKind::Uniform(_)) => true,
        (AccessForm::Size | AccessForm::Length, VariableKind::Storage(_)) => !kind.is_addressed(),
        (AccessForm::Matrix, _) => kind.is_byte_addressed(),
        (AccessForm::Interpolate(_), VariableKind::Input(input)) => {
            !input.per_vertex
                && matches!(input.role, Role::Generic(_) | Role::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance))
        }
        _ => false,
    }
}

fn check_alignment(access: Access, unit: u32) -> Checked {
    let is_aligned = access.offset.is_multiple_of(unit) && u32::from(access.stride).is_multiple_of(unit);
    require!(is_aligned, "stride and offset must be multiples of {unit}");
    Ok(())
}
