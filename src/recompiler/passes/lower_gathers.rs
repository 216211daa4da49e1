//! The workarounds for gathers. They come before the guards and the optimiser, which shares the sizes that they ask for.

use super::rewrite::{Action, rewrite_program};
use crate::ir::{Builder, Dim, Flags, Image, ImageOperand, Op, Program, Scalar, Type, Value, Values};
use crate::target::{Workaround, Workarounds};

/// Half of the step in which GPUs hold a position within a texel.
const NUDGE: f64 = 1.0 / 512.0;

pub fn lower_gathers(program: &mut Program, workarounds: Workarounds) -> bool {
    let (nudges, splits) = (workarounds.has(Workaround::GatherRounding), workarounds.has(Workaround::GatherOffsets));
    (nudges || splits)
        && rewrite_program(program, |b, variables, gather| {
            if b.func.op(gather) != Op::Gather {
                return Action::Keep;
            }
            let access = b.func.inst(gather).image_access();
            let image = variables[access.image].kind.image().expect("a gather names an image");
            let is_nudged = nudges && image.dim == Dim::D2;
            if is_nudged {
                nudge(b, gather, image);
            }
            // The residency codes of four lookups cannot be made into one.
            if splits && access.operands.has(ImageOperand::OffsetsX) && !access.residency {
                return Action::Replace(split(b, gather));
            }
            if is_nudged { Action::Changed } else { Action::Keep }
        })
}

fn nudge(b: &mut Builder, gather: Value, image: &Image) {
    let access = b.func.inst(gather).image_access();
    let mut operands = vec![(ImageOperand::Level, b.word(0))];
    operands.extend(b.func.image_operand(gather, ImageOperand::Element).map(|it| (ImageOperand::Element, it)));
    b.flags = b.func.inst(gather).flags - Flags::RELAXED;
    let size = b.image(Op::ImageSize, image.size_type(), (access.image, None), 0, &operands);

    b.flags = Flags::PRECISE;
    let position = access.operands.position(ImageOperand::Coordinate).expect("a gather has a coordinate");
    let coordinate = b.func.args(gather)[position];
    let mut lanes = b.lanes(coordinate);
    for axis in 0..2 {
        let texels = b.extract(size, axis as u32);
        let terms = [b.float(Type::F32, NUDGE), b.convert(Op::UToF, Scalar::F32, texels)];
        let step = b.op(Op::FDiv, &terms);
        lanes[axis] = b.op(Op::FAdd, &[lanes[axis], step]);
    }
    let nudged = b.construct(&lanes);
    b.func.args_mut(gather)[position] = nudged;
}

/// Vulkan defines each result as the last texel of a gather with its offset.
fn split(b: &mut Builder, gather: Value) -> Value {
    let inst = *b.func.inst(gather);
    let access = inst.image_access();
    let [xs, ys] = [ImageOperand::OffsetsX, ImageOperand::OffsetsY].map(|operand| {
        let offsets = b.func.image_operand(gather, operand);
        offsets.and_then(|offsets| b.func.lane_bits(offsets)).expect("the offsets are constants")
    });
    let mut shared: Vec<_> = access.operands.iter().zip(b.func.args(gather).iter().copied()).collect();
    shared.retain(|(operand, _)| !matches!(operand, ImageOperand::OffsetsX | ImageOperand::OffsetsY));
    b.flags = inst.flags;
    let mut texels = Values::new();
    for (x, y) in xs.into_iter().zip(ys) {
        let mut operands = shared.clone();
        operands.push((ImageOperand::Offset, b.func.constant_of_lanes(Type::I32.with_lanes(2), &[x, y])));
        let four = b.image(Op::Gather, inst.ty, (access.image, access.sampler), access.component, &operands);
        texels.push(b.extract(four, 3));
    }
    b.construct(&texels)
}
