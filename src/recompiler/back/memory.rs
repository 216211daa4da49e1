//! Loads, stores and atomics, and the local and workgroup variables that they reach.

use super::{Id, Writer};
use crate::ir::{
    Access, AccessForm, Array, Flags, Function, Inst, Mapping, Place, Scalar, Scope, Type, Value, Var, VariableKind,
};
use crate::target::SpirvVersion;
use spirv::{Capability, Decoration, Op, StorageClass};

/// What has been declared for a variable.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    /// A storage buffer has a view for each scalar by which it is accessed; all else has one.
    pub views: [View; Scalar::ALL.len()],
}

#[derive(Clone, Copy, Default)]
pub struct View {
    pub id: Id,
    /// The type of a pointer to what most accesses reach: a scalar, or an image.
    pub pointer: Id,
}

/// A pointer, and the type in which it holds its value.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub id: Id,
    pub pointee: Id,
}

/// A number that is known, or that an id holds.
#[derive(Clone, Copy)]
pub enum Number {
    Known(u32),
    Dynamic(Id),
}

impl Writer<'_> {
    /// Most loads and stores are of a fixed place in a local, an attribute that is one vector, or a lone buffer.
    #[inline(always)]
    pub(super) fn fixed_access(&mut self, func: &Function, value: Value, inst: &Inst, args: &[Value]) -> Id {
        let (Access { var, offset, .. }, is_load) = (inst.access(), inst.op == crate::ir::Op::Load);
        let (ty, element) = if is_load { (inst.ty, args.get(1)) } else { (func.ty(args[1]), args.get(2)) };
        let (pointer, is_signed) = match &self.program.variables[var].kind {
            VariableKind::Input(attribute) | VariableKind::Output(attribute) if self.is_plain(attribute, ty) => (
                self.plain_attribute_pointer(func, var, attribute, ty, offset, element.copied()),
                attribute.shape.signed,
            ),
            VariableKind::Uniform(_) if ty == Type::I32 && element.is_none() => {
                (self.word_pointer(var, [offset / 16, offset % 16 / 4]), false)
            }
            VariableKind::Storage(_) if ty == Type::I32 && element.is_none() => {
                (self.word_pointer(var, [offset / 4]), false)
            }
            VariableKind::Local(array) if !ty.is_vector() => (
                self.array_pointer(func, Place { access: inst.access(), index: args[0], element: None }, array).id,
                false,
            ),
            _ => return self.access(func, value, if is_load { AccessForm::Load } else { AccessForm::Store }),
        };
        let pointee = self.ty_with_sign(ty, is_signed);
        let unsigned = if is_signed { self.ty(ty) } else { pointee };
        if is_load {
            let loaded = self.value(Op::Load, pointee, &[pointer]);
            return self.cast(loaded, pointee, unsigned);
        }
        let data = self.operand(func, args[1]);
        let stored = self.cast(data, unsigned, pointee);
        self.e.code.put(Op::Store, &[pointer, stored]);
        0
    }

    #[inline(never)]
    pub(super) fn access(&mut self, func: &Function, value: Value, form: AccessForm) -> Id {
        let (inst, ty) = (func.inst(value), func.accessed_type(value));
        let place = func.place(value).expect("an access");
        let kind = &self.program.variables[place.access.var].kind;
        if matches!(form, AccessForm::Size) {
            return self.buffer_size(func, place, inst.flags);
        }
        let data = match (form.data_operands(), func.args(value)) {
            (1, &[_, x, ..]) => [self.operand(func, x), 0],
            (2, &[_, x, y, ..]) => [self.operand(func, x), self.operand(func, y)],
            _ => [0; 2],
        };
        let is_whole = || kind.attribute().is_some_and(|attribute| attribute.shape.lanes == ty.lanes());
        if !ty.is_vector() || is_whole() || matches!(form, AccessForm::Row) {
            return self.access_once(func, value, form, place, ty, data);
        }
        // Only programs as written have vector accesses.
        let (mut lanes, scalar) = ([0; 4], self.ty(ty.element()));
        for lane in 0..ty.lanes() {
            let mut data = data;
            if form == AccessForm::Store {
                data[0] = self.value(Op::CompositeExtract, scalar, &[data[0], lane]);
            }
            lanes[lane as usize] = self.access_once(func, value, form, place.after(lane), ty.element(), data);
        }
        if form == AccessForm::Store {
            return 0;
        }
        let vector = self.ty(ty);
        self.value(Op::CompositeConstruct, vector, &lanes[..ty.lanes() as usize])
    }

    fn access_once(
        &mut self,
        func: &Function,
        value: Value,
        form: AccessForm,
        place: Place,
        ty: Type,
        data: [Id; 2],
    ) -> Id {
        let (inst, kind) = (func.inst(value), &self.program.variables[place.access.var].kind);
        let pointer = match kind {
            VariableKind::Local(array) | VariableKind::Workgroup(array) => self.array_pointer(func, place, array),
            VariableKind::Input(attribute) | VariableKind::Output(attribute) => {
                self.attribute_pointer(func, place, attribute, ty)
            }
            _ => self.buffer_pointer(func, place, inst.flags, ty),
        };
        let result = self.ty(ty);
        match (form, inst.op.row().spirv) {
            (AccessForm::Store, _) => {
                let stored = self.cast(data[0], result, pointer.pointee);
                self.e.code.put(Op::Store, &[pointer.id, stored]);
                0
            }
            (AccessForm::Interpolate(position), Mapping::Glsl(op)) => {
                self.require(Capability::InterpolationFunction);
                let operands = [self.glsl_set(), op as u32, pointer.id, data[0]];
                self.value(Op::ExtInst, result, &operands[..3 + usize::from(position.is_some())])
            }
            (AccessForm::Atomic(_) | AccessForm::CompareExchange, Mapping::Core(op)) => {
                match (op, ty.scalar()) {
                    (Op::AtomicFAddEXT, Scalar::F32) => self.require(Capability::AtomicFloat32AddEXT),
                    (Op::AtomicFAddEXT, _) => self.require(Capability::AtomicFloat64AddEXT),
                    (_, Scalar::I64) => self.require(Capability::Int64Atomics),
                    _ => {}
                }
                let scope = if matches!(kind, VariableKind::Workgroup(_)) { Scope::Workgroup } else { Scope::Device };
                self.atomic(op, pointer, scope, data)
            }
            _ => {
                let loaded = self.value(Op::Load, pointer.pointee, &[pointer.id]);
                self.cast(loaded, pointer.pointee, result)
            }
        }
    }

    /// A relaxed atomic; barriers do the ordering.
    pub(super) fn atomic(&mut self, op: Op, pointer: Pointer, scope: Scope, [data, comparator]: [Id; 2]) -> Id {
        let (scope, relaxed) = (self.scope(scope), self.word(0));
        if op == Op::AtomicCompareExchange {
            return self.value(op, pointer.pointee, &[pointer.id, scope, relaxed, relaxed, data, comparator]);
        }
        self.value(op, pointer.pointee, &[pointer.id, scope, relaxed, data])
    }

    /// Between the signed and the unsigned form of a type.
    #[inline]
    pub(super) fn cast(&mut self, value: Id, from: Id, to: Id) -> Id {
        if from == to { value } else { self.value(Op::Bitcast, to, &[value]) }
    }

    /// The place of an access, in units of `unit`, which divides its stride, counted from `start`.
    #[inline]
    pub(super) fn position(&mut self, func: &Function, place: Place, start: u32, unit: u32) -> Number {
        let offset = (place.access.offset - start) / unit;
        match place.access.stride {
            0 => Number::Known(offset),
            stride => self.dynamic_position(func, place.index, u32::from(stride) / unit, offset),
        }
    }

    fn dynamic_position(&mut self, func: &Function, index: Value, stride: u32, offset: u32) -> Number {
        let mut position = self.operand(func, index);
        if stride != 1 {
            position = self.arithmetic(Op::IMul, position, stride);
        }
        Number::Dynamic(if offset == 0 { position } else { self.arithmetic(Op::IAdd, position, offset) })
    }

    pub(super) fn arithmetic(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let (ty, constant) = (self.ty(Type::I32), self.word(constant));
        self.value(op, ty, &[value, constant])
    }

    /// The quotient and the remainder.
    pub(super) fn divide(&mut self, number: Number, divisor: u32) -> (Number, Number) {
        match number {
            Number::Known(number) => (Number::Known(number / divisor), Number::Known(number % divisor)),
            Number::Dynamic(_) if divisor == 1 => (number, Number::Known(0)),
            Number::Dynamic(id) => {
                let [quotient, remainder] =
                    [Op::UDiv, Op::UMod].map(|op| Number::Dynamic(self.arithmetic(op, id, divisor)));
                (quotient, remainder)
            }
        }
    }

    #[inline]
    pub(super) fn index(&mut self, number: Number) -> Id {
        match number {
            Number::Known(number) => self.word(number),
            Number::Dynamic(id) => id,
        }
    }

    /// Marks what was reached through an element that may differ between invocations.
    #[inline]
    pub(super) fn mark_non_uniform(&mut self, id: Id, func: &Function, element: Option<Value>, flags: Flags) {
        if flags.contains(Flags::NON_UNIFORM) && element.is_some_and(|element| !func.is_constant(element)) {
            self.require(Capability::ShaderNonUniform);
            self.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    /// Declares a variable outside the functions.
    #[inline(always)]
    pub(super) fn global(&mut self, class: StorageClass, ty: Id, initialiser: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer(class, ty), self.id());
        match initialiser {
            None => self.e.globals.put(Op::Variable, &[pointer, id, class as u32]),
            Some(initialiser) => self.e.globals.put(Op::Variable, &[pointer, id, class as u32, initialiser]),
        }
        if matches!(class, StorageClass::Input | StorageClass::Output) || self.is_at_least(SpirvVersion::V1_4) {
            self.e.interface.push(id);
        }
        id
    }

    fn array_pointer(&mut self, func: &Function, place: Place, array: &Array) -> Pointer {
        let (var, pointee) = (place.access.var, self.ty(Type::of(array.scalar)));
        if self.e.variables[var].views[0].id == 0 {
            self.e.variables[var].views[0] = self.declare_array(var, array, pointee);
        }
        let view = self.e.variables[var].views[0];
        if array.length == 1 {
            return Pointer { id: view.id, pointee };
        }
        let position = self.position(func, place, 0, 1);
        let operands = [view.id, self.index(position)];
        Pointer { id: self.value(Op::AccessChain, view.pointer, &operands), pointee }
    }

    fn declare_array(&mut self, var: Var, array: &Array, scalar: Id) -> View {
        let class = match self.program.variables[var].kind {
            VariableKind::Workgroup(_) => StorageClass::Workgroup,
            _ if self.usage.var(var).named_outside_main => StorageClass::Private,
            _ => StorageClass::Function,
        };
        let ty = if array.length == 1 { scalar } else { self.array(scalar, array.length) };
        let initialiser = array.zeroed.then(|| self.shared_constant(Op::ConstantNull, ty, &[]));
        let id = if class == StorageClass::Function {
            let (pointer, id) = (self.pointer(class, ty), self.id());
            self.e.locals.put_parts(Op::Variable, &[pointer, id, class as u32], initialiser.as_slice());
            id
        } else {
            self.global(class, ty, initialiser)
        };
        View { id, pointer: self.pointer(class, scalar) }
    }
}
