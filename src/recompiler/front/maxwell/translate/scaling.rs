//! Resolution scaling. The host draws to larger images than the guest asked for, and the code must not see that: what
//! it reads in pixels or texels is divided by a scale, and what it gives in them is multiplied. The scales are read
//! when the shader runs, from [`Resource::Scales`].

use super::Translator;
use super::cells::{Cell, HoldsCells};
use super::descriptors::Bound;
use crate::front::maxwell::{Resource, Resources};
use crate::ir::{Buffer, BuiltIn, Dim, Op, Stage, Type, Value, Values, VariableKind};

const POINT_SIZE: u32 = 0x6c;
const POSITION_X: u32 = 0x70;
const POSITION_Y: u32 = 0x74;

impl Translator<'_> {
    fn scale_at(&mut self, offset: u32) -> Value {
        let var = self.images.scales.unwrap_or_else(|| {
            let var = self.declare_resource(Resource::Scales, VariableKind::Uniform(Buffer::new(0)));
            *self.images.scales.insert(var)
        });
        if let VariableKind::Uniform(buffer) = &mut self.variables[var].kind {
            buffer.size = buffer.size.max(offset + 4);
        }
        self.unchecked().load_at(Type::F32, var, offset)
    }

    fn scale_of(&mut self, bound: &Bound) -> Value {
        self.scale_at(Resources::scale_offset_at(bound.position))
    }

    fn in_guest_pixels(&mut self, value: Value) -> Value {
        let scale = self.scale_at(0);
        self.op(Op::FDiv, &[value, scale])
    }

    /// What the code reads from the attribute at an address, which is not the patch's, when the host has `value` there.
    #[inline]
    pub fn unscaled_attribute(&mut self, address: u32, value: Value) -> Value {
        let is_in_pixels = if self.stage == Stage::Fragment {
            matches!(address, POSITION_X | POSITION_Y)
        } else {
            address == POINT_SIZE
        };
        if is_in_pixels && self.environment.scales_resolution() { self.in_guest_pixels(value) } else { value }
    }

    /// The other way, for a store.
    #[inline]
    pub fn scaled_attribute(&mut self, address: u32, value: Value) -> Value {
        if address != POINT_SIZE || !self.environment.scales_resolution() {
            return value;
        }
        let scale = self.scale_at(0);
        self.op(Op::FMul, &[value, scale])
    }

    /// Only what can be a render target is scaled, and no entry of a pool is.
    pub fn is_scaled(&self, bound: &Bound) -> bool {
        bound.image.dim == Dim::D2 && bound.handle.is_none() && self.environment.scales_resolution()
    }

    /// The extent at a level and then the layers, as the guest knows them.
    pub fn guest_size(&mut self, bound: &Bound, level: Cell) -> Values {
        if !self.is_scaled(bound) {
            return self.host_size(bound, level);
        }
        // Each level rounds its size down, so the guest's levels are found from its first, and not from the host's.
        let (mut size, scale) = (self.host_size(bound, Cell::ZERO), self.scale_of(bound));
        let level = self.value(if bound.image.has_levels() { level } else { Cell::ZERO }, Type::I32);
        for length in &mut size[..2] {
            let scaled = self.convert(Op::UToF, Type::F32, *length);
            let unscaled = self.op(Op::FDiv, &[scaled, scale]);
            let rounded = self.op(Op::RoundEven, &[unscaled]);
            let first = self.convert(Op::FToU, Type::I32, rounded);
            let at_level = self.shift(Op::UShr, first, level);
            *length = self.int_with(Op::UMax, at_level, 1);
        }
        size
    }

    /// Turns the x and y of a guest's texel into the host's. A fragment takes the part of the texel that it is of the
    /// guest's pixel, so that a pass which copies texel by texel keeps the detail.
    pub fn scale_texel(&mut self, bound: &Bound, lanes: &mut [Value]) {
        let scale = self.scale_of(bound);
        let is_native = self.float_with(Op::FOrdEq, scale, 1.0);
        for (lane, axis) in lanes.iter_mut().zip(0..2) {
            let mut position = self.convert(Op::UToF, Type::F32, *lane);
            if self.stage == Stage::Fragment {
                let on_screen = self.builtin(BuiltIn::FragCoord, axis);
                let pixel = self.in_guest_pixels(on_screen);
                let part = self.op(Op::Fract, &[pixel]);
                position = self.op(Op::FAdd, &[position, part]);
            }
            let scaled = self.op(Op::FMul, &[position, scale]);
            let texel = self.convert(Op::FToU, Type::I32, scaled);
            *lane = self.select(is_native, *lane, texel);
        }
    }
}
