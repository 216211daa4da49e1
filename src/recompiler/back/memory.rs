//! Loads, stores and the other accesses, and the arithmetic of their places.

use super::{Id, Writer};
use crate::interner::{Hash, Interner};
use crate::ir::{
    Access, AccessForm, Block, Flags, Function, Goal, Inst, Mapping, Place, Scalar, Type, Value, Variable, VariableKind,
};
use crate::passes::Scalars;
use crate::target::SpirvVersion;
use spirv::{Capability, Decoration, Op, StorageClass};
use std::ops::Range;

/// What has been declared for a variable.
#[derive(Clone, Copy)]
pub struct Declared {
    /// A storage buffer without a layout has a view for each scalar by which it is accessed; all else has one.
    pub views: [View; Scalar::ALL.len()],
    pub class: StorageClass,
    /// For a buffer, the type of the block in the view of `I32`. For a member of an interface block, that variable.
    pub block: Id,
    /// For a member of an interface block: where its indices start and end in the list of all paths.
    pub path: Option<[u32; 2]>,
}

impl Default for Declared {
    fn default() -> Self {
        Self { views: Default::default(), class: StorageClass::UniformConstant, block: 0, path: None }
    }
}

/// The pointers and the arithmetic of places that the current block has, so that none is written twice.
#[derive(Default)]
pub struct SharedValues {
    /// Offsets of instructions in the code.
    table: Interner<u32>,
    /// By a hash of their keys.
    vectors: [Option<LoadedVector>; RECENT_VECTORS],
    block_start: usize,
    /// The code of the function's first block, which comes before all its others on every path.
    entry: Range<usize>,
}

const RECENT_VECTORS: usize = 16;

/// An input, or a row of a uniform buffer.
#[derive(Clone, Copy)]
struct LoadedVector {
    /// The variable, and the id of the vertex or the number of the row.
    key: [u32; 2],
    id: Id,
    at: usize,
}

impl SharedValues {
    pub fn reset(&mut self) {
        self.vectors = [None; RECENT_VECTORS];
        self.table.reset(self.table.len().min(64));
    }

    pub fn start_block(&mut self, block: Block, at: usize) {
        self.block_start = at;
        match block {
            Function::ENTRY => self.entry = at..usize::MAX,
            _ => self.entry.end = self.entry.end.min(at),
        }
    }

    fn is_visible(&self, at: usize) -> bool {
        at >= self.block_start || self.entry.contains(&at)
    }
}

#[derive(Clone, Copy, Default)]
pub struct View {
    pub id: Id,
    /// The type of a pointer to what most accesses reach: a scalar, an element or an image.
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
    /// Most loads and stores are of a fixed place in an attribute that is one vector, or in a lone buffer of words.
    #[inline(always)]
    pub(super) fn fixed_access(&mut self, func: &Function, value: Value, inst: &Inst, args: &[Value]) -> Id {
        let (Access { var, offset, .. }, is_load) = (inst.access(), inst.op == crate::ir::Op::Load);
        let (ty, element) = if is_load { (inst.ty, args.get(1)) } else { (func.ty(args[1]), args.get(2)) };
        let Variable { kind, layout, .. } = &self.program.variables[var];
        let is_word = ty == Type::I32 && element.is_none() && layout.is_none();
        let lanes_read = |first| self.usage.var(var).scalars_read.run(first, 4).count_ones();
        let pointer = match kind {
            // The host is told which lanes of an input are read, so no other may be.
            VariableKind::Input(input)
                if ty.lanes() < input.shape.lanes && self.is_plain(input, ty) && lanes_read(0) == input.shape.lanes =>
            {
                let (whole, vertex) = (ty.with_lanes(input.shape.lanes), element.copied());
                let key = [var.0, vertex.map_or(0, |vertex| self.operand(func, vertex))];
                let pointer = |w: &mut Self| w.plain_attribute_pointer(func, var, input, whole, 0, vertex);
                return self.lane_of_shared_vector(key, whole, offset, pointer);
            }
            VariableKind::Uniform(_) if is_word && lanes_read(Scalars::of_word(offset / 16 * 16)) > 1 => {
                let pointer = |w: &mut Self| w.row_pointer(var, offset / 16);
                return self.lane_of_shared_vector([var.0, offset / 16], ty.with_lanes(4), offset % 16 / 4, pointer);
            }
            VariableKind::Input(attribute) | VariableKind::Output(attribute) if self.is_plain(attribute, ty) => {
                self.plain_attribute_pointer(func, var, attribute, ty, offset, element.copied())
            }
            VariableKind::Uniform(_) if is_word => self.word_pointer(var, [offset / 16, offset % 16 / 4]),
            VariableKind::Storage(_) if is_word && !self.program.modes.vulkan_memory_model => {
                self.word_pointer(var, [offset / 4])
            }
            _ => return self.access(func, value, if is_load { AccessForm::Load } else { AccessForm::Store }),
        };
        if is_load {
            let ty = self.ty(ty);
            return self.value(Op::Load, ty, &[pointer]);
        }
        let data = self.operand(func, args[1]);
        self.e.code.put(Op::Store, &[pointer, data]);
        0
    }

    /// Loads a vector that cannot change, unless that has been done, and takes a lane of it.
    #[inline(always)]
    fn lane_of_shared_vector(
        &mut self,
        key: [u32; 2],
        ty: Type,
        lane: u32,
        pointer: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let slot = (5 * key[0] as usize + key[1] as usize) % RECENT_VECTORS;
        let vector = match self.e.shared_values.vectors[slot] {
            Some(known) if known.key == key && self.e.shared_values.is_visible(known.at) => known.id,
            _ => {
                let (pointer, ty, at) = (pointer(self), self.ty(ty), self.e.code.len());
                let id = self.value(Op::Load, ty, &[pointer]);
                self.e.shared_values.vectors[slot] = Some(LoadedVector { key, id, at });
                id
            }
        };
        let scalar = self.ty(ty.element());
        self.value(Op::CompositeExtract, scalar, &[vector, lane])
    }

    #[inline(never)]
    pub(super) fn access(&mut self, func: &Function, value: Value, form: AccessForm) -> Id {
        let (inst, ty) = (func.inst(value), func.accessed_type(value));
        let place = func.place(value).expect("an access");
        let variable = &self.program.variables[place.access.var];
        let data = match (form, func.args(value)) {
            (AccessForm::Length, _) => return self.array_length(func, place, inst.flags),
            (AccessForm::Size, _) => {
                let words = self.array_length(func, place, inst.flags);
                return self.arithmetic(Op::IMul, words, 4);
            }
            (AccessForm::Store, &[_, x, ..]) => [self.stored_operand(func, x), 0],
            (AccessForm::CompareExchange, &[_, x, y, ..]) => [self.operand(func, x), self.operand(func, y)],
            (_, &[_, x, ..]) if form.data_operands() == 1 => [self.operand(func, x), 0],
            _ => [0; 2],
        };
        let is_whole = || match &variable.kind {
            VariableKind::Local(array) | VariableKind::Workgroup(array) => {
                self.element_lanes(place.access.var, array) == ty.lanes()
            }
            VariableKind::Input(attribute) | VariableKind::Output(attribute) => attribute.shape.lanes == ty.lanes(),
            _ => true,
        };
        if !ty.is_vector() || is_whole() {
            return self.access_once(func, value, form, place, ty, data);
        }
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

    /// A module that only stores a narrow type can have no constant of it, so it converts a wide one.
    fn stored_operand(&mut self, func: &Function, value: Value) -> Id {
        let (ty, scalar) = (func.ty(value), func.ty(value).scalar());
        let Some(bits) = self.usage.only_stores(scalar).then(|| func.lane_bits(value)).flatten() else {
            return self.operand(func, value);
        };
        let (op, wide, bits) = match scalar {
            Scalar::F16 => {
                (Op::FConvert, Scalar::F32, bits.map(|bits| Scalar::F32.float_bits(scalar.float_value(bits))))
            }
            _ => (Op::UConvert, Scalar::I32, bits),
        };
        let (constant, ty) = (self.constant(ty.with_scalar(wide), false, &bits), self.ty(ty));
        self.value(op, ty, &[constant])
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
        let (inst, Variable { kind, layout, .. }) = (func.inst(value), &self.program.variables[place.access.var]);
        let pointer = match (kind, *layout) {
            (_, Some(layout)) => {
                let goal = Goal::of(func, value).expect("a layout that does not fit is dropped");
                self.layout_pointer(func, place, inst.flags, layout, goal)
            }
            (VariableKind::Local(array) | VariableKind::Workgroup(array), _) => {
                self.array_pointer(func, place, array, ty)
            }
            (VariableKind::Input(attribute) | VariableKind::Output(attribute), _) => {
                self.attribute_pointer(func, place, attribute, ty)
            }
            _ => self.buffer_pointer(func, place, inst.flags, ty),
        };
        let result = self.ty(ty);
        match (form, inst.op.row().spirv) {
            (AccessForm::Store, _) => {
                let stored = self.change_sign(data[0], ty, result, pointer.pointee);
                let operands = self.memory_operands(kind, ty.scalar(), false);
                self.e.code.put_parts(Op::Store, &[pointer.id, stored], &operands[..]);
                0
            }
            (AccessForm::Interpolate(position), Mapping::Glsl(op)) => {
                self.require(Capability::InterpolationFunction);
                let operands = [self.glsl_set(), op as u32, pointer.id, data[0]];
                self.value(Op::ExtInst, result, &operands[..3 + usize::from(position.is_some())])
            }
            (_, Mapping::Core(op)) if op != Op::Load => {
                self.require_for_atomic(op, ty.scalar());
                self.atomic(op, kind, inst.flags, pointer, data)
            }
            _ => {
                let (operands, loaded) = (self.memory_operands(kind, ty.scalar(), true), self.id());
                self.e.code.put_parts(Op::Load, &[pointer.pointee, loaded, pointer.id], &operands[..]);
                self.change_sign(loaded, ty, pointer.pointee, result)
            }
        }
    }

    /// As [`Writer::cast`]. A module that only stores a narrow type can convert it, but cannot cast it.
    #[inline]
    fn change_sign(&mut self, value: Id, ty: Type, from: Id, to: Id) -> Id {
        if from == to || !self.usage.only_stores(ty.scalar()) {
            return self.cast(value, from, to);
        }
        let wide = self.ty(ty.with_scalar(Scalar::I32));
        let widened = self.value(Op::UConvert, wide, &[value]);
        self.value(Op::SConvert, to, &[widened])
    }

    /// As [`Writer::value`], but gives the result of an equal instruction if the block or the entry block has one.
    pub(super) fn shared_value(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let key = operands.iter().fold(0, |key, &operand| Hash::mix(key, operand.into()));
        let first_word = (3 + operands.len() as u32) << 16 | op as u32;
        let (code, shared) = (&self.e.code, &mut self.e.shared_values);
        let is_equal = |&at: &u32| {
            let known = &code[at as usize..];
            known[0] == first_word && known[1] == ty && known[3..][..operands.len()].iter().eq(operands)
        };
        let here = code.len() as u32;
        match shared.table.find(Hash::of(key, op as u64), is_equal) {
            Ok(position) if shared.is_visible(shared.table[position] as usize) => {
                return code[shared.table[position] as usize + 2];
            }
            Ok(position) => shared.table[position] = here,
            Err(vacancy) => shared.table.insert(vacancy, here),
        }
        self.value(op, ty, operands)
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
        self.shared_value(op, ty, &[value, constant])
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
}
