//! Accesses in a run that must leave open whatever depends on the order of invocations.

use crate::evaluate::code::{BindingKind, Place, Space};
use crate::evaluate::machine::{Machine, Result};
use crate::machine::{Cell, Doubt, Invocation, Order, Spot, Touch};
use spirv::Op;

impl Machine<'_> {
    fn order(&self) -> Option<&Order> {
        self.probe.order.as_ref().or_else(|| self.group.latitude()?.order.as_ref())
    }

    fn touch(&self, spots: impl Iterator<Item = Spot>, lane: usize, touch: Touch) -> Doubt {
        let Some(order) = self.order() else {
            return Doubt::default();
        };
        let (stage, group, phase) = (self.code.modes.stage, self.group.index(), self.races.barriers);
        order.touch(spots, Invocation { stage, group, phase, lane }, touch)
    }

    pub(in crate::evaluate::machine) fn touch_texel(
        &self,
        image: usize,
        texel: usize,
        lane: usize,
        touch: Touch,
    ) -> Doubt {
        self.touch(std::iter::once(Spot::Texel { image, texel }), lane, touch)
    }

    pub(super) fn touch_place(&self, place: Place, lane: usize, touch: Touch) -> Result<Doubt> {
        if self.order().is_none() {
            return Ok(Doubt::default());
        }
        let (buffer, start) = match place.space {
            Space::Lane => return Ok(Doubt::default()),
            Space::Shared => {
                let spot = Spot::Shared { group: self.group.index(), register: self.register_at(place, lane)? };
                return Ok(self.touch(std::iter::once(spot), lane, touch));
            }
            Space::Texel => {
                let (image, texel) = self.texel_at(place, lane)?;
                return Ok(self.touch_texel(image, texel, lane, touch));
            }
            Space::Physical => self.resolve(place, lane)?,
            Space::Descriptor => match self.byte_at(place, lane)? {
                (handle, byte) if self.binding_kind(handle)? == BindingKind::Storage => (self.resource(handle)?, byte),
                _ => return Ok(Doubt::default()),
            },
        };
        let bytes = (start..start + u64::from(place.width / 8)).map(|offset| Spot::Byte { buffer, offset });
        Ok(self.touch(bytes, lane, touch))
    }

    /// After an atomic that found `old`: gives its result, and leaves its place open if that depends on the order.
    pub(in crate::evaluate::machine) fn order_atomic(
        &mut self,
        place: Place,
        lane: usize,
        op: Op,
        old: Cell,
    ) -> Result<Cell> {
        if self.lanes[lane].is_helper {
            return Ok(old);
        }
        let doubt = self.touch_place(place, lane, Touch::Atomic(op))?;
        if doubt.of_contents {
            self.write(place, lane, Cell::UNSPECIFIED)?;
        }
        Ok(doubt.result(old))
    }
}
