//! What programs do differently for a device: see docs/devices.md.

use super::Body;
use crate::language::ir::generator::device::Scene;
use crate::language::ir::generator::pipeline::Blueprint;
use shadewright_recompiler::ir::{BuiltIn, Op, Scalar, Stage, Type, Value, Var};
use shadewright_spirv::machine::{Assembly, Draw, FRAME, FRAME_LAYERS};

/// Each coordinate of a patch's points is 0, 1/2 or 1.
const POINTS_PER_PATCH: u32 = 9;
/// Positions are worked out in eighths of a pixel.
const PIXEL: u32 = 8;

/// How many ids a stage's invocations have, if that differs on a device.
pub(super) fn id_limit(blueprint: &Blueprint, draw: &Draw) -> Option<u32> {
    let (scene, patches) = (blueprint.scene?, draw.vertices / draw.patch_size);
    Some(match blueprint.stage {
        Stage::TessControl => patches * blueprint.patch_vertices,
        Stage::TessEval => patches * POINTS_PER_PATCH,
        Stage::Geometry if scene.tessellates => patches * POINTS_PER_PATCH * blueprint.modes.invocations,
        Stage::Geometry => draw.vertices / blueprint.input_vertices * blueprint.modes.invocations,
        Stage::Fragment => FRAME[0] * FRAME[1],
        Stage::Vertex | Stage::Compute => return None,
    })
}

impl Body<'_> {
    fn scene(&self) -> Option<Scene> {
        self.invocation.scene
    }

    /// What this stage puts in tiles.
    fn tiled(&self) -> Option<Assembly> {
        self.scene().filter(|scene| scene.last == self.program.stage)?.tiled
    }

    /// A device may run an invocation again, so it must read nothing that it writes.
    pub(super) fn may_repeat(&self) -> bool {
        self.scene().is_some() && self.program.stage < Stage::Fragment
    }

    /// Whether subgroups can be expected to take invocations in order.
    pub(super) fn knows_subgroups(&self) -> bool {
        self.scene().is_none()
            || self.program.stage == Stage::Compute && self.program.modes.workgroup_size[1..] == [1, 1]
    }

    /// Keeps a value that depends on the other invocations of the subgroup.
    pub(super) fn keep_of_subgroup(&mut self, value: Value) {
        if self.knows_subgroups() { self.keep(value) } else { self.exhibit(value) }
    }

    /// The number of a tessellated point, which no built-in gives.
    pub(super) fn tessellated_id(&mut self) -> Value {
        let [u, v] = [0, 1].map(|axis| {
            let coordinate = self.builtin(BuiltIn::TessCoord, axis);
            let halves = self.op_const(Op::FMul, coordinate, Scalar::F32.float_bits(2.0));
            self.build().convert(Op::FToU, Scalar::I32, halves)
        });
        let (patch, point) = (self.builtin(BuiltIn::PrimitiveId, 0), self.flatten(u, 3, v));
        self.flatten(patch, POINTS_PER_PATCH, point)
    }

    fn scaled(&mut self, whole: Value, offset: i32, scale: f64) -> Value {
        let shifted = self.op_const(Op::IAdd, whole, u64::from(offset as u32));
        let float = self.build().convert(Op::SToF, Scalar::F32, shifted);
        self.op_const(Op::FMul, float, Scalar::F32.float_bits(scale))
    }

    /// One of two constants in each lane, which `pick` gives by lane.
    pub(super) fn either_float(&mut self, ty: Type, mut pick: impl FnMut(&mut super::Dice, u32) -> f64) -> Value {
        let [a, b] = [(); 2].map(|()| {
            let lane = |lane: usize| Scalar::F32.float_bits(pick(&mut self.dice, (lane as u32).min(ty.lanes() - 1)));
            let bits: [u64; 4] = std::array::from_fn(lane);
            self.frame.func.constant_of_lanes(ty, &bits)
        });
        let condition = self.fresh(ty.with_scalar(Scalar::Bool));
        self.op(Op::Select, &[condition, a, b])
    }

    fn triangle(&mut self) -> Value {
        let id = self.own_id();
        self.op_const(Op::UDiv, id, 3)
    }

    /// A value that keeps the effect of a built-in output fixed, if it needs one.
    pub(super) fn fixed_function_value(&mut self, builtin: BuiltIn, ty: Type) -> Option<Value> {
        let levels = self.scene()?.levels;
        Some(match (builtin, self.tiled()) {
            (BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner, _) => {
                self.either_float(ty, |dice, _| if dice.chance(3) { -1.0 } else { dice.pick(levels) })
            }
            (BuiltIn::FragDepth, _) => {
                let steps = self.fresh_below(1, 17);
                self.scaled(steps, 0, 1.0 / 16.0)
            }
            (BuiltIn::PointSize, Some(_)) => self.either_float(ty, |dice, _| dice.pick(&[1.0, 2.0])),
            (BuiltIn::Layer | BuiltIn::ViewportIndex, Some(Assembly::Triangles)) => {
                let triangle = self.triangle();
                self.below(triangle, FRAME_LAYERS)
            }
            (BuiltIn::ClipDistance | BuiltIn::CullDistance, Some(Assembly::Points)) => {
                let steps = self.fresh_below(1, 16);
                self.scaled(steps, -1, 0.5)
            }
            // The whole of one triangle is outside, since the pixels of one that is cut are not fixed.
            (BuiltIn::ClipDistance | BuiltIn::CullDistance, Some(Assembly::Triangles)) => {
                let (triangle, steps) = (self.triangle(), self.fresh_below(1, 16));
                let (is_outside, distance) = (self.op_const(Op::IEq, triangle, 2), self.scaled(steps, 1, 0.5));
                let negated = self.op(Op::FNeg, &[distance]);
                self.op(Op::Select, &[is_outside, negated, distance])
            }
            _ => return None,
        })
    }

    /// Stores the position of the vertex that is about to leave: a point, or a corner of a triangle, in its own tile.
    pub(super) fn place_vertex(&mut self, position: Var) {
        let (is_point, id) = (self.tiled() == Some(Assembly::Points), self.own_id());
        let (tile, side, offsets) = if is_point {
            // Sizes 1 and 2 then cover one and four pixels.
            (self.next_tile(id), 2, [self.build().word(6); 2])
        } else {
            let tile = self.triangle();
            (tile, 4, self.corner_offsets(id, tile))
        };
        let columns = u64::from(FRAME[0] / side);
        let cell = [self.op_const(Op::URem, tile, columns), self.op_const(Op::UDiv, tile, columns)];
        let [x, y] = [0, 1].map(|axis| {
            let (at, half) = (self.flatten(cell[axis], side * PIXEL, offsets[axis]), FRAME[axis] * PIXEL / 2);
            self.scaled(at, -(half as i32), 1.0 / f64::from(half))
        });
        // Odd thirty-seconds, of which a point may have the first that is too near or too far.
        let outside = u32::from(is_point && self.host.device().is_some_and(|limits| limits.clips_points));
        let steps = self.fresh_below(1, 16 + 2 * outside);
        let even = self.op_const(Op::IMul, steps, 2);
        let (z, one) = (self.scaled(even, 1 - 2 * outside as i32, 1.0 / 32.0), self.build().float(Type::F32, 1.0));
        let w = self.either_float(Type::F32, |dice, _| dice.pick(&[0.5, 1.0, 1.0, 2.0]));
        let (projected, w) = (self.build().construct(&[x, y, z, one]), self.build().splat(w, 4));
        let value = self.op(Op::FMul, &[projected, w]);
        self.build().store_at(position, 0, value);
    }

    /// Every invocation's first vertex comes before any second one, since the frame has few tiles.
    fn next_tile(&mut self, id: Value) -> Value {
        if self.program.stage != Stage::Geometry {
            return id;
        }
        let counter =
            *self.invocation.tile_counter.get_or_insert_with(|| self.program.variables.declare_local(Type::I32, true));
        let count = self.build().load_at(Type::I32, counter, 0);
        let next = self.op_const(Op::IAdd, count, 1);
        self.build().store_at(counter, 0, next);
        self.flatten(count, self.invocation.id_limit, id)
    }

    /// No edge comes near the centre of a pixel, and neighbours face opposite ways.
    fn corner_offsets(&mut self, id: Value, tile: Value) -> [Value; 2] {
        let (corner, parity) = (self.op_const(Op::URem, id, 3), self.op_const(Op::And, tile, 1));
        let far_in_x = self.op_const(Op::IAdd, parity, 1);
        [far_in_x, self.op_const(Op::Xor, far_in_x, 3)].map(|far_corner| {
            let is_far = self.op(Op::IEq, &[corner, far_corner]);
            let [far, near] = [27, 1].map(|eighths| self.build().word(eighths));
            self.op(Op::Select, &[is_far, far, near])
        })
    }
}
