//! Brings the indices, elements and coordinates of checked accesses into range, and marks the accesses unchecked.

use super::folding::Folding;
use super::opt_simplify::fold_constant_index;
use super::rewrite::{Action, rewrite_program};
use crate::ir::{
    Access, AccessForm, Builder, BuiltIn, Count, Dim, Flags, Form, Image, ImageForm, ImageOperand, ImageUse, Op, Place,
    Program, Stage, Type, Value, Values, Var, VariableKind, Variables,
};
use smallvec::SmallVec;

pub fn lower_index_guards(program: &mut Program) -> bool {
    let (stage, patch_size) = (program.stage, program.modes.patch_size());
    let layouts = std::mem::take(&mut program.layouts);
    let changed = rewrite_program(program, |b, variables, value| {
        let checked = !b.func.inst(value).flags.contains(Flags::UNCHECKED);
        match b.func.op(value).row().form {
            Form::Access(form) => {
                if checked {
                    // What this index may be is bounded by the whole buffer, and not by one array of it.
                    let access = b.func.inst(value).access();
                    variables[access.var].layout.take_if(|_| access.stride != 0);
                    guard_element(b, variables, stage, patch_size, value);
                    guard_index(b, variables, form, value);
                    b.func.inst_mut(value).flags |= Flags::UNCHECKED;
                }
                if fold_constant_index(b, variables, &layouts, value) || checked {
                    Action::Changed
                } else {
                    Action::Keep
                }
            }
            Form::Image(form) if checked => Action::Replace(guard_image(b, variables, form, value)),
            _ => Action::Keep,
        }
    });
    program.layouts = layouts;
    changed
}

fn clamp_descriptor(b: &mut Builder, kind: &VariableKind, element: Value) -> Value {
    match kind.descriptor().map(|descriptor| descriptor.count) {
        Some(Count::Array(count)) => b.folded_const(Op::UMin, element, (count - 1).into()),
        _ => element,
    }
}

/// `index`, or `count - 1` if that is less.
fn clamp_below(b: &mut Builder, index: Value, count: Value) -> Value {
    let last = b.folded_const(Op::ISub, count, 1);
    b.folded(Op::UMin, &[index, last])
}

fn guard_element(b: &mut Builder, variables: &mut Variables, stage: Stage, patch_size: u32, value: Value) {
    let Some(Place { access, element: Some(element), .. }) = b.func.place(value) else { return };
    let clamped = match &variables[access.var].kind {
        _ if b.func.bits(element) == Some(0) => element,
        // An invocation stores only its own vertex.
        VariableKind::Output(_) if b.func.op(value) == Op::Store => element,
        VariableKind::Output(_) => b.folded_const(Op::UMin, element, (patch_size - 1).into()),
        VariableKind::Input(_) if stage == Stage::Fragment => b.folded_const(Op::UMin, element, 2),
        VariableKind::Input(_) => {
            let count = b.load_at(Type::I32, variables.builtin_input(BuiltIn::InputVertices, stage), 0);
            clamp_below(b, element, count)
        }
        kind => clamp_descriptor(b, kind, element),
    };
    *b.func.args_mut(value).last_mut().expect("the element") = clamped;
}

fn guard_index(b: &mut Builder, variables: &Variables, form: AccessForm, value: Value) {
    let Some(place) = b.func.place(value).filter(|place| place.access.stride != 0) else { return };
    let (Access { var, stride, offset }, ty) = (place.access, b.func.accessed_type(value));
    let kind = &variables[var].kind;
    // The last row of a uniform buffer may be short, so it can end past the greatest `u32`.
    let end = u64::from(offset) + u64::from(ty.lanes() * kind.lane_size(ty.scalar()));
    let extent = u64::from(kind.extent());
    let extent = if form == AccessForm::Row { extent.next_multiple_of(16) } else { extent };
    let declared_last = extent.saturating_sub(end) / u64::from(stride);
    let surely_fits = b.func.bits(place.index).is_some_and(|index| index <= declared_last);
    let last = if matches!(kind, VariableKind::Storage(_)) && !surely_fits {
        let start = Place { element: place.element, ..b.fixed_place(var, 0) };
        let size = b.access(Op::BufferSize, Type::I32, start, &[]);
        let room = b.op_const(Op::ISub, size, end);
        b.op_const(Op::UDiv, room, stride.into())
    } else {
        b.constant(Type::I32, declared_last)
    };
    b.func.args_mut(value)[0] = b.folded(Op::UMin, &[place.index, last]);
}

/// The operands of an image operation, while they are being replaced.
struct ImageGuard {
    var: Var,
    operands: SmallVec<[(ImageOperand, Value); 8]>,
}

impl ImageGuard {
    fn get(&self, wanted: ImageOperand) -> Option<Value> {
        self.operands.iter().find(|(operand, _)| *operand == wanted).map(|&(_, value)| value)
    }

    fn update(&mut self, wanted: ImageOperand, change: impl FnOnce(&Self, Value) -> Value) {
        if let Some(position) = self.operands.iter().position(|(operand, _)| *operand == wanted) {
            self.operands[position].1 = change(self, self.operands[position].1);
        }
    }

    fn query(&self, b: &mut Builder, op: Op, ty: Type) -> Value {
        let is_needed =
            |operand| operand == ImageOperand::Element || (operand, op) == (ImageOperand::Level, Op::ImageSize);
        let operands: SmallVec<[_; 2]> =
            self.operands.iter().copied().filter(|&(operand, _)| is_needed(operand)).collect();
        b.image(op, ty, (self.var, None), 0, &operands)
    }

    fn clamp_to_query(&mut self, b: &mut Builder, operand: ImageOperand, query: Op) {
        self.update(operand, |this, index| {
            if b.func.bits(index) == Some(0) {
                return index;
            }
            let count = this.query(b, query, Type::I32);
            clamp_below(b, index, count)
        });
    }

    fn clamp_coordinate(&mut self, b: &mut Builder, image: &Image) {
        let offset = self.get(ImageOperand::Offset);
        self.operands.retain(|(operand, _)| *operand != ImageOperand::Offset);
        self.update(ImageOperand::Coordinate, |this, coordinate| {
            let size = this.query(b, Op::ImageSize, image.size_type());
            let mut counts = b.lanes(size);
            if image.dim == Dim::Cube {
                let cubes = if image.arrayed { counts.remove(2) } else { b.word(1) };
                counts.push(b.folded_const(Op::IMul, cubes, 6));
            }
            let mut lanes = b.lanes(coordinate);
            for (lane, offset) in lanes.iter_mut().zip(offset.map(|offset| b.lanes(offset)).unwrap_or_default()) {
                *lane = b.folded(Op::IAdd, &[*lane, offset]);
            }
            let clamped: Values = lanes.iter().zip(counts).map(|(&lane, count)| clamp_below(b, lane, count)).collect();
            b.construct(&clamped)
        });
    }
}

fn guard_image(b: &mut Builder, variables: &Variables, form: ImageForm, value: Value) -> Value {
    let inst = *b.func.inst(value);
    let access = inst.image_access();
    let kind = &variables[access.image].kind;
    let image = kind.image().expect("an image");
    let operands = access.operands.iter().zip(b.func.args(value).iter().copied()).collect();
    let mut guard = ImageGuard { var: access.image, operands };
    guard.update(ImageOperand::Element, |_, element| clamp_descriptor(b, kind, element));
    if let Some(sampler) = access.sampler {
        guard.update(ImageOperand::SamplerElement, |_, element| clamp_descriptor(b, &variables[sampler].kind, element));
    }
    // A sampler decides what lies outside a texture, and an input attachment cannot be queried.
    if !form.filters() && !matches!(image.usage, ImageUse::InputAttachment { .. }) {
        guard.clamp_to_query(b, ImageOperand::Level, Op::ImageLevels);
        guard.clamp_to_query(b, ImageOperand::Sample, Op::ImageSamples);
        guard.clamp_coordinate(b, image);
    }
    let guarded = b.image(inst.op, inst.ty, (access.image, access.sampler), access.component, &guard.operands);
    let inst = b.func.inst_mut(guarded);
    inst.imm = crate::ir::ImageAccess { residency: access.residency, ..inst.image_access() }.imm();
    guarded
}
