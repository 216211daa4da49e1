//! What an invocation knows about itself, and what only its stage can do.

use super::{Body, device};
use crate::language::ir::generator::device::Scene;
use crate::language::ir::generator::pipeline::Blueprint;
use shadewright_recompiler::ir::{Attribute, BuiltIn, Op, Role, Scalar, Stage, Type, Value, Var, VariableKind};
use shadewright_spirv::machine::{Assembly, Draw, FRAME};

/// The most lanes that a tessellation control or geometry stage runs, and the most patches.
const MAX_PRIMITIVE_LANES: u32 = 32;
const MAX_PATCHES: u32 = 8;
/// The points of a patch that are evaluated differ in the first coordinate, which is a multiple of 1/8.
const POINTS_PER_PATCH: u32 = 9;
const FRAME_WIDTH: u32 = 4;
/// How many vertices a geometry invocation emits without counting, at most, and how many more it may count.
const MAX_UNCOUNTED_VERTICES: u32 = 12;
const COUNTED_VERTICES: u32 = 4;

pub(super) struct Invocation {
    /// Each invocation of the stage has an id of its own below this.
    pub id_limit: u32,
    /// How many lanes run together, where that does not depend on the stage before.
    pub group_lanes: Option<u32>,
    pub patch_vertices: u32,
    pub reports_to_buffer: bool,
    /// The program may demote, and so may not read `helper_invocation`.
    pub demotes: bool,
    /// The id in the entry point, and the local through which helpers get it.
    pub id: Option<(Value, Var)>,
    pub vertex_counter: Option<Var>,
    /// Only for a device, as is the count of the tiles that a geometry invocation has used.
    pub scene: Option<Scene>,
    pub tile_counter: Option<Var>,
}

impl Invocation {
    pub fn new(blueprint: &Blueprint, draw: &Draw) -> Self {
        let workgroup: u32 = blueprint.modes.workgroup_size.iter().product();
        let (id_limit, group_lanes) = match blueprint.stage {
            Stage::Vertex => (draw.vertices, Some(draw.vertices)),
            Stage::TessControl => (MAX_PRIMITIVE_LANES, Some(blueprint.patch_vertices)),
            Stage::TessEval => (MAX_PATCHES * POINTS_PER_PATCH, None),
            Stage::Geometry => (MAX_PRIMITIVE_LANES, None),
            Stage::Fragment => (draw.fragments.next_multiple_of(2 * FRAME_WIDTH), Some(draw.fragments)),
            Stage::Compute => (workgroup * draw.workgroups.iter().product::<u32>(), Some(workgroup)),
        };
        let &Blueprint { stage, patch_vertices, reports_to_buffer, scene, .. } = blueprint;
        Self {
            id_limit: device::id_limit(blueprint, draw).unwrap_or(id_limit),
            group_lanes: group_lanes.filter(|_| scene.is_none() || stage == Stage::Compute),
            patch_vertices,
            reports_to_buffer,
            demotes: false,
            id: None,
            vertex_counter: None,
            scene,
            tile_counter: None,
        }
    }
}

impl Body<'_> {
    pub(super) fn builtin(&mut self, builtin: BuiltIn, lane: u32) -> Value {
        let var = self.program.variables.builtin_input(builtin, self.program.stage);
        self.build().load_at(builtin.row().ty.element(), var, lane)
    }

    /// Works out the invocation's id, at the start of the entry point.
    pub(super) fn identify(&mut self) -> Value {
        let (modes, draw) = (self.program.modes, self.setting.inputs.draw);
        let id = match self.program.stage {
            Stage::Vertex => {
                let index = self.builtin(BuiltIn::VertexIndex, 0);
                self.op_const(Op::ISub, index, draw.first_vertex.into())
            }
            Stage::TessControl | Stage::Geometry => {
                let width = if self.program.stage == Stage::Geometry {
                    modes.invocations
                } else {
                    self.invocation.patch_vertices
                };
                let (row, column) = (self.primitive_id(), self.builtin(BuiltIn::InvocationId, 0));
                self.flatten(row, width, column)
            }
            Stage::TessEval if self.invocation.scene.is_some() => self.tessellated_id(),
            Stage::TessEval => {
                let (patch, u) = (self.builtin(BuiltIn::PrimitiveId, 0), self.builtin(BuiltIn::TessCoord, 0));
                let eighths = self.op_const(Op::FMul, u, Scalar::F32.float_bits(8.0));
                let point = self.build().convert(Op::FToU, Scalar::I32, eighths);
                self.flatten(patch, POINTS_PER_PATCH, point)
            }
            Stage::Fragment => {
                let [x, y] = [0, 1].map(|axis| {
                    let centre = self.builtin(BuiltIn::FragCoord, axis);
                    self.build().convert(Op::FToU, Scalar::I32, centre)
                });
                self.flatten(y, self.invocation.scene.map_or(FRAME_WIDTH, |_| FRAME[0]), x)
            }
            Stage::Compute => {
                let mut id = self.builtin(BuiltIn::LocalInvocationIndex, 0);
                let mut size = modes.workgroup_size.iter().product();
                for (axis, count) in (0..).zip(draw.workgroups).filter(|&(_, count)| count > 1) {
                    let group = self.builtin(BuiltIn::WorkgroupId, axis);
                    id = self.flatten(group, size, id);
                    size *= count;
                }
                id
            }
        };
        if self.setting.comparable {
            // It may come from a pixel's centre or a tessellation coordinate, which are exact.
            self.grade_up_to(id);
            self.frame.grades.vouch_for(id);
        }
        let copy = self.program.variables.declare_local(Type::I32, false);
        self.build().store_at(copy, 0, id);
        self.invocation.id = Some((id, copy));
        id
    }

    pub(super) fn flatten(&mut self, row: Value, width: u32, column: Value) -> Value {
        let start = self.op_const(Op::IMul, row, width.into());
        self.op(Op::IAdd, &[start, column])
    }

    pub(super) fn own_id(&mut self) -> Value {
        let (id, copy) = self.invocation.id.expect("the entry point starts with it");
        if self.frame.is_helper { self.build().load_at(Type::I32, copy, 0) } else { id }
    }

    /// Reads a built-in that no stage feeds.
    pub(super) fn system_value(&mut self) {
        let stage = self.program.stage;
        let is_defined = |builtin: &BuiltIn| match builtin {
            BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => false,
            BuiltIn::HelperInvocation => !self.invocation.demotes,
            BuiltIn::PointCoord => self.invocation.scene.is_none_or(|scene| scene.tiled == Some(Assembly::Points)),
            BuiltIn::PrimitiveId => !self.ports.lacks_primitive_id,
            _ => !builtin.belongs_to_vertex(),
        };
        let offered = |builtin: &BuiltIn| builtin.row().input_of.has(stage) && self.host.has_builtin(*builtin, stage);
        let candidates = BuiltIn::ALL.iter().copied().filter(offered).filter(is_defined);
        let Some(mut builtin) = self.dice.among(candidates) else { return };
        if stage != Stage::Compute && self.dice.chance(10) {
            builtin = BuiltIn::YDirection;
        }
        let var = self.program.variables.find_input(builtin).unwrap_or_else(|| {
            // A device has one sample, and so one word of mask.
            let length = self.dice.range(1..=if self.invocation.scene.is_some() { 1 } else { 2 });
            let attribute = Attribute::builtin(builtin, length, stage, false);
            self.program.variables.declare(VariableKind::Input(attribute))
        });
        let value = self.load_attribute(var);
        if builtin.name().contains("subgroup") { self.keep_of_subgroup(value) } else { self.keep(value) }
    }

    /// `is_helper`, or a `demote` of a few invocations.
    pub(super) fn helper_operation(&mut self) {
        if self.invocation.demotes && self.dice.chance(65) {
            let noise = self.noise();
            let condition = self.op_const(Op::ULt, noise, 1 << 29);
            self.when(condition, |body| {
                body.report();
                body.op(Op::Demote, &[]);
            });
        }
        if self.dice.chance(60) {
            let is_helper = self.op(Op::IsHelper, &[]);
            self.keep(is_helper);
        }
    }

    /// An atomic's result, but zero in helper invocations, for which it is undefined.
    pub(super) fn defined_in_helpers(&mut self, old: Value) -> Value {
        if self.program.stage != Stage::Fragment {
            return old;
        }
        let ty = self.ty(old);
        let (is_helper, zero) = (self.op(Op::IsHelper, &[]), self.build().constant(ty, 0));
        self.op(Op::Select, &[is_helper, zero, old])
    }

    /// Emits one vertex or two with the same outputs, or ends a primitive.
    pub(super) fn emission(&mut self) {
        let stream = if self.ports.has_streams && self.dice.chance(60) { self.dice.below(4) } else { 0 };
        if self.dice.chance(80) {
            if self.dice.chance(75) {
                self.store_digest();
            }
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                self.emit_within_limit(stream);
            }
        }
        if self.dice.chance(40) {
            self.build().push(Op::EndPrimitive, Type::VOID, stream.into(), &[]);
        }
    }

    fn emit_within_limit(&mut self, stream: u32) {
        let most = self.program.modes.output_vertices + self.frame.scope.repeats;
        if !self.frame.is_helper && most <= MAX_UNCOUNTED_VERTICES {
            self.program.modes.output_vertices = most;
            return self.emit(stream);
        }
        let counter = *self.invocation.vertex_counter.get_or_insert_with(|| {
            self.program.modes.output_vertices += COUNTED_VERTICES;
            self.program.variables.declare_local(Type::I32, true)
        });
        let count = self.build().load_at(Type::I32, counter, 0);
        let has_room = self.op_const(Op::ULt, count, COUNTED_VERTICES.into());
        self.when(has_room, |body| {
            body.emit(stream);
            let next = body.op_const(Op::IAdd, count, 1);
            body.build().store_at(counter, 0, next);
        });
    }

    pub(super) fn emit(&mut self, stream: u32) {
        self.store_tile();
        self.build().push(Op::EmitVertex, Type::VOID, stream.into(), &[]);
    }

    /// Hands the checksum to the outputs, before the entry point returns.
    pub(super) fn publish(&mut self) {
        self.store_late_outputs();
        self.store_digest();
        self.report();
        if self.program.stage == Stage::Geometry {
            self.emit(0);
        } else {
            self.store_tile();
        }
    }
}

/// Whether all the invocations of a tessellation control stage share it.
pub(super) fn belongs_to_patch(attribute: &Attribute) -> bool {
    attribute.patch || matches!(attribute.role, Role::BuiltIn(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner))
}
