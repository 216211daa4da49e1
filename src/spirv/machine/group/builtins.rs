//! The built-in inputs that the pipeline itself supplies.

use super::Group;
use crate::machine::{BuiltIn, Cell, Port, Stage, TessPrimitive};

/// Vulkan's standard positions for four samples.
const SAMPLE_POSITIONS: [[f32; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];

impl Group<'_> {
    pub(super) fn builtin(&self, lane: u32, builtin: BuiltIn, scalar: u32) -> Cell {
        let scalar = scalar as usize;
        if let Some(cell) = self.fed_builtin(lane, builtin, scalar) {
            return cell;
        }
        match builtin {
            BuiltIn::Layer | BuiltIn::ViewportIndex => self.of_primitive(lane, builtin).unwrap_or(Cell::word(0)),
            BuiltIn::PrimitiveId if self.producer == Some(Stage::Geometry) => {
                self.of_primitive(lane, builtin).unwrap_or(Cell::UNDEFINED)
            }
            _ => {
                let floats = self.float_builtin(lane, builtin).map(|floats| floats.map(f32::to_bits));
                let words = floats.or_else(|| self.integer_builtin(lane, builtin));
                words.and_then(|words| words.get(scalar).copied()).map_or(Cell::UNDEFINED, Cell::word)
            }
        }
    }

    /// What the provoking vertex says, if it does.
    fn of_primitive(&self, lane: u32, builtin: BuiltIn) -> Option<Cell> {
        let primitive = self.primitive(lane);
        match self.vertices.len() {
            0 => Some(Cell::word(primitive % 4)),
            count => self.vertices[3 * primitive as usize % count].get(Port::BuiltIn(builtin, 0)).map(|(_, cell)| cell),
        }
    }

    fn float_builtin(&self, lane: u32, builtin: BuiltIn) -> Option<[f32; 4]> {
        let [x, y] = self.pixel(lane).map(|coordinate| coordinate as f32 + 0.5);
        Some(match builtin {
            BuiltIn::TessCoord => padded(&tess_coord(self.modes.tess_primitive, lane % self.lanes_per_primitive)),
            BuiltIn::FragCoord => [x, y, (lane % 31 + 1) as f32 / 32.0, 1.0 + (lane % 5) as f32 / 4.0],
            BuiltIn::PointCoord => padded(&[x / 4.0, y % 8.0 / 8.0]),
            BuiltIn::SamplePosition => padded(&SAMPLE_POSITIONS[self.sample_id(lane) as usize]),
            BuiltIn::BaryCoord => padded(&self.weights(lane, true, [0; 2])),
            BuiltIn::BaryCoordNoPerspective => padded(&self.weights(lane, false, [0; 2])),
            _ => return None,
        })
    }

    /// The `LocalInvocationIndex` of a compute lane.
    fn local_index(&self, lane: u32) -> u32 {
        if !self.modes.square_quads {
            return lane;
        }
        let width = self.modes.workgroup_size[0];
        let (quad, quads_in_a_row) = (lane / 4, width / 2);
        let (column, row) = (quad % quads_in_a_row * 2 + lane % 2, quad / quads_in_a_row * 2 + lane / 2 % 2);
        row * width + column
    }

    fn integer_builtin(&self, lane: u32, builtin: BuiltIn) -> Option<[u32; 4]> {
        let (draw, size) = (&self.inputs.draw, self.modes.workgroup_size);
        let in_subgroup = lane % draw.subgroup_size;
        let (own, all) = (1u128 << in_subgroup, (1u128 << draw.subgroup_size) - 1);
        let one = |word: u32| [word, 0, 0, 0];
        let mask = |bits: u128| [bits as u32, (bits >> 32) as u32, 0, 0];
        Some(match builtin {
            BuiltIn::VertexIndex => one(draw.first_vertex.wrapping_add(lane)),
            BuiltIn::InstanceIndex => one(draw.first_instance.wrapping_add(draw.instance)),
            BuiltIn::BaseVertex => one(draw.first_vertex),
            BuiltIn::BaseInstance => one(draw.first_instance),
            BuiltIn::DrawIndex => one(draw.draw_index),
            BuiltIn::ViewIndex => one(draw.view_index),
            BuiltIn::DeviceIndex => one(0),
            BuiltIn::PrimitiveId => one(self.primitive(lane)),
            BuiltIn::InvocationId => one(lane % self.lanes_per_primitive),
            BuiltIn::InputVertices => one(self.input_vertices),
            BuiltIn::FrontFacing => one((self.primitive(lane) % 3 != 1).into()),
            BuiltIn::HelperInvocation => one(self.is_helper(lane).into()),
            BuiltIn::SampleId => one(self.sample_id(lane)),
            BuiltIn::SampleMask => one(if self.is_helper(lane) { 0 } else { (lane % 16) | 1 << self.sample_id(lane) }),
            BuiltIn::ShadingRate => one([5, 0, 1, 4][self.primitive(lane) as usize % 4]),
            BuiltIn::FragSize => padded(&[[2, 1], [2, 2], [1, 1], [1, 2]][self.primitive(lane) as usize % 4]),
            BuiltIn::NumWorkgroups => padded(&draw.workgroups),
            BuiltIn::WorkgroupId => padded(&unflatten(self.index, draw.workgroups)),
            BuiltIn::LocalInvocationId => padded(&unflatten(self.local_index(lane), size)),
            BuiltIn::GlobalInvocationId => {
                let (group, local) = (unflatten(self.index, draw.workgroups), unflatten(self.local_index(lane), size));
                padded(&[0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]))
            }
            BuiltIn::LocalInvocationIndex => one(self.local_index(lane)),
            BuiltIn::NumSubgroups => one(self.lanes.div_ceil(draw.subgroup_size)),
            BuiltIn::SubgroupId => one(lane / draw.subgroup_size),
            BuiltIn::SubgroupSize => one(draw.subgroup_size),
            BuiltIn::SubgroupInvocationId => one(in_subgroup),
            BuiltIn::SubgroupEqMask => mask(own),
            BuiltIn::SubgroupGeMask => mask(all & !(own - 1)),
            BuiltIn::SubgroupGtMask => mask(all & !(2 * own - 1)),
            BuiltIn::SubgroupLeMask => mask(2 * own - 1),
            BuiltIn::SubgroupLtMask => mask(own - 1),
            _ => return None,
        })
    }
}

fn tess_coord(primitive: Option<TessPrimitive>, index: u32) -> [f32; 3] {
    let points = match primitive {
        Some(TessPrimitive::Isolines) => [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.25, 0.5, 0.0], [0.625, 0.75, 0.0]],
        Some(TessPrimitive::Quads) => [[0.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.5, 0.25, 0.0], [0.125, 0.875, 0.0]],
        _ => [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.25, 0.75, 0.0], [0.125, 0.375, 0.5]],
    };
    points[index as usize % points.len()]
}

fn unflatten(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

fn padded<T: Copy + Default>(lanes: &[T]) -> [T; 4] {
    std::array::from_fn(|lane| lanes.get(lane).copied().unwrap_or_default())
}
