//! Loads and stores in buffers and push constants. No two invocations touch a byte that either writes.

use super::Body;
use shadewright_recompiler::ir::{Access, Buffer, Flags, Op, Place, Type, Value, Var, VariableKind};

const ROW: u32 = 16;
/// Every table and every stray store's buffer has room for the largest type.
const LEAST_SIZE: u32 = 32;

/// An array in the stage's own buffer, with `size` bytes for each invocation. Narrow ones share words.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    var: Var,
    offset: u32,
    size: u32,
}

fn bytes(ty: Type) -> u32 {
    ty.lanes() * ty.scalar().bytes()
}

pub(super) fn alignment(ty: Type) -> u32 {
    ty.scalar().bytes().min(4)
}

impl Body<'_> {
    pub(super) fn has_push_constants(&self) -> bool {
        self.program
            .variables
            .items()
            .iter()
            .any(|variable| matches!(variable.kind, VariableKind::PushConstants { .. }))
    }

    fn declare_table(&mut self, for_uniforms: bool) -> Var {
        let size = LEAST_SIZE + self.dice.pick(&[0, 4, 8, 16, 28, 32, 96]);
        let var = match self.dice.below(10) {
            0..3 if !self.has_push_constants() => {
                let start = self.dice.pick(&[0, 0, 4, 16]);
                self.program.variables.declare(VariableKind::PushConstants { start, end: (start + size).min(128) })
            }
            3..6 if !for_uniforms => self.declare_storage(size, 25),
            _ => {
                let descriptor = self.descriptor(if for_uniforms { 0 } else { 25 });
                let buffer = Buffer { descriptor, ..Buffer::new(size) };
                self.program.variables.declare(VariableKind::Uniform(buffer))
            }
        };
        self.resources.tables.push(var);
        var
    }

    /// The first byte that may be accessed, and the end.
    fn span(&self, var: Var) -> (u32, u32) {
        match self.program.variables[var].kind {
            VariableKind::PushConstants { start, end } => (start, end),
            ref kind => (0, kind.extent()),
        }
    }

    pub(super) fn load_uniform_word(&mut self) -> Value {
        let var = self.resources.uniforms.unwrap_or_else(|| self.declare_table(true));
        self.resources.uniforms = Some(var);
        let (start, end) = self.span(var);
        let offset = start + 4 * self.dice.below((end - start) / 4);
        self.build().load_at(Type::I32, var, offset)
    }

    /// Any place for `size` bytes in a buffer, fixed or computed.
    pub(super) fn buffer_place(&mut self, var: Var, size: u32, alignment: u32) -> (Place, Flags) {
        let unchecked = self.promises([var]);
        let (start, end) = self.span(var);
        let last = (end - start - size) / alignment;
        let (element, flags) = self.element(var, unchecked);
        if self.dice.chance(35) {
            let offset = start + alignment * self.dice.below(last + 1);
            return (Place { element, ..self.build().fixed_place(var, offset) }, flags);
        }
        let offset = start + alignment * self.dice.below(last.min(5) + 1);
        let stride = self.dice.pick(&[size, size, alignment, 4, 12, ROW]).next_multiple_of(alignment);
        let places = (end - offset - size) / stride + 1;
        let index = match self.program.variables[var].kind {
            VariableKind::PushConstants { .. } => self.uniform_index(places, unchecked),
            _ => self.index(places, unchecked),
        };
        (Place { access: Access { var, stride: stride as u16, offset }, index, element }, flags)
    }

    pub(super) fn table_read(&mut self) {
        let known = self.dice.among(self.resources.tables.iter().copied()).filter(|_| self.dice.chance(60));
        let var = known.unwrap_or_else(|| self.declare_table(false));
        let value = match self.program.variables[var].kind {
            VariableKind::Uniform(buffer) if self.dice.chance(15) => self.load_row(var, buffer.size),
            VariableKind::Storage(_) if self.dice.chance(20) => {
                let unchecked = self.promises([var]);
                let (element, flags) = self.element(var, unchecked);
                let place = Place { element, ..self.build().fixed_place(var, 0) };
                self.build_with(flags).access(Op::BufferSize, Type::I32, place, &[])
            }
            _ => {
                let ty = self.numeric_type();
                let (place, flags) = self.buffer_place(var, bytes(ty), alignment(ty));
                self.build_with(flags).load(ty, place)
            }
        };
        self.keep(value);
    }

    /// Of a buffer whose last row is short, only the lanes that every row has are used.
    fn load_row(&mut self, var: Var, size: u32) -> Value {
        let (mut place, flags) = self.buffer_place(var, ROW, ROW);
        let short = size % ROW / 4;
        if short > 0 && place.access.stride == 0 && self.dice.chance(50) {
            place.access.offset = size / ROW * ROW;
        }
        let row = self.build_with(flags).access(Op::LoadRow, Type::I32.with_lanes(4), place, &[]);
        let lane = self.dice.below(short);
        if short == 0 { row } else { self.build().extract(row, lane) }
    }

    pub(super) fn new_slot(&mut self, size: u32) -> Slot {
        let var = self.resources.own.unwrap_or_else(|| self.declare_storage(0, 12));
        self.resources.own = Some(var);
        let VariableKind::Storage(buffer) = &mut self.program.variables[var].kind else {
            unreachable!("it is storage")
        };
        let offset = buffer.size.next_multiple_of(if size.is_multiple_of(8) { 8 } else { 4 });
        buffer.size = (offset + size * self.invocation.id_limit).next_multiple_of(4);
        Slot { var, offset, size }
    }

    /// A new slot, or one that other statements use too, perhaps with other types.
    pub(super) fn slot_for(&mut self, size: u32, alignment: u32) -> Slot {
        let fits = |slot: &Slot| slot.size >= size && slot.size.is_multiple_of(alignment);
        let known = self.dice.among(self.resources.slots.iter().copied().filter(fits));
        known.filter(|_| self.dice.chance(50)).unwrap_or_else(|| {
            let slot = self.new_slot(size);
            self.resources.slots.push(slot);
            slot
        })
    }

    pub(super) fn place_in(&mut self, slot: Slot, size: u32, alignment: u32) -> (Place, Flags) {
        let unchecked = self.promises([slot.var]);
        let offset = slot.offset + alignment * self.dice.below((slot.size - size) / alignment + 1);
        let (element, flags) = self.element(slot.var, unchecked);
        (
            Place { access: Access { var: slot.var, stride: slot.size as u16, offset }, index: self.own_id(), element },
            flags,
        )
    }

    /// Stores the checksum in the invocation's own slot, if the stage has one for it.
    pub(super) fn report(&mut self) {
        if self.invocation.reports_to_buffer {
            let slot = self.resources.report.unwrap_or_else(|| self.new_slot(4));
            self.resources.report = Some(slot);
            let ((place, flags), checksum) = (self.place_in(slot, 4, 4), self.checksum());
            self.build_with(flags).store(place, checksum);
        }
    }

    /// A few loads and stores of one slot, of which an optimiser may drop some, but not all.
    pub(super) fn own_slot_access(&mut self) {
        let mut ty = self.numeric_type();
        let slot = self.slot_for(bytes(ty), alignment(ty));
        let (mut place, mut flags) = self.place_in(slot, bytes(ty), alignment(ty));
        let pattern: &[Op] = self.dice.pick(&[
            &[Op::Store][..],
            &[Op::Store],
            &[Op::Load, Op::Store],
            &[Op::Store, Op::Load],
            &[Op::Load, Op::Store, Op::Load],
            &[Op::Store, Op::Store, Op::Load],
        ]);
        for &op in pattern {
            self.load_or_store(op, ty, place, flags);
            let other = self.numeric_type();
            if bytes(other) <= slot.size && slot.size.is_multiple_of(alignment(other)) && self.dice.chance(40) {
                ty = other;
                (place, flags) = self.place_in(slot, bytes(ty), alignment(ty));
            }
        }
    }

    pub(super) fn load_or_store(&mut self, op: Op, ty: Type, place: Place, flags: Flags) {
        // A narrow store may be lowered to atomics.
        let is_idempotent = op == Op::Store && ty.scalar().bits() >= 32;
        if self.may_repeat()
            && !is_idempotent
            && matches!(self.program.variables[place.access.var].kind, VariableKind::Storage(_))
        {
            return;
        }
        if op == Op::Store {
            let value = self.storable(ty);
            self.build_with(flags).store(place, value);
        } else {
            let value = self.build_with(flags).load(ty, place);
            self.keep(value);
        }
    }

    /// One invocation stores anywhere in a buffer of its own, and past its end.
    pub(super) fn stray_store(&mut self) {
        let (var, id) = (self.declare_storage(LEAST_SIZE, 15), self.own_id());
        let is_first = self.op_const(Op::IEq, id, 0);
        self.when(is_first, |body| {
            for op in [Op::Store, Op::Store, Op::Load] {
                let ty = body.numeric_type();
                let (place, flags) = body.buffer_place(var, bytes(ty), alignment(ty));
                body.load_or_store(op, ty, place, flags);
            }
        });
    }
}
