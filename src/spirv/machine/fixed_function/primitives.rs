//! Primitive assembly.

use crate::machine::{BuiltIn, Cell, Emission, GroupOutput, OutputTopology, Port, Varyings, Vertex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Primitive {
    pub stream: u32,
    /// What the next stage reads as the primitive's id.
    pub id: Cell,
    /// The provoking vertex first, unless they come from the tessellator.
    pub vertices: Vec<Vertex>,
}

impl Primitive {
    pub(super) fn varyings(&self) -> impl Iterator<Item = &Varyings> + Clone {
        self.vertices.iter().map(|vertex| &vertex.varyings)
    }
}

pub(super) fn of_list(output: &GroupOutput, size: u32) -> Vec<Primitive> {
    let lists = output.lanes.chunks(size as usize).map(|lanes| lanes.iter().map(|lane| lane.vertex.clone()).collect());
    lists.zip(0..).map(|(vertices, id)| Primitive { stream: 0, id: Cell::word(id), vertices }).collect()
}

pub(super) fn of_mesh(output: &GroupOutput, mesh: &[Vec<usize>]) -> impl Iterator<Item = Primitive> {
    let lists = mesh.iter().map(|lanes| lanes.iter().map(|&lane| output.lanes[lane].vertex.clone()).collect());
    lists.map(|vertices| Primitive { stream: 0, id: Cell::UNSPECIFIED, vertices })
}

/// A strip that is too short gives nothing.
pub(super) fn of_strips(output: &GroupOutput, topology: OutputTopology) -> Vec<Primitive> {
    let mut primitives = Vec::new();
    for lane in &output.lanes {
        let mut strips: [Vec<&Vertex>; 4] = Default::default();
        for emission in &lane.emissions {
            match *emission {
                Emission::EndPrimitive { stream } => strips[stream as usize % 4].clear(),
                Emission::Vertex { stream, ref vertex } => {
                    let strip = &mut strips[stream as usize % 4];
                    strip.push(vertex);
                    primitives.extend(last_of(strip, topology).map(|vertices| {
                        let id = vertices[0].varyings.get(Port::BuiltIn(BuiltIn::PrimitiveId, 0));
                        Primitive { stream, id: id.map_or(Cell::UNDEFINED, |(_, id)| id), vertices }
                    }));
                }
            }
        }
    }
    primitives
}

fn last_of(strip: &[&Vertex], topology: OutputTopology) -> Option<Vec<Vertex>> {
    let vertices = match (topology, strip) {
        (OutputTopology::Points, &[.., a]) => vec![a],
        (OutputTopology::LineStrip, &[.., a, b]) => vec![a, b],
        (OutputTopology::TriangleStrip, &[.., a, b, c]) if strip.len() % 2 == 1 => vec![a, b, c],
        (OutputTopology::TriangleStrip, &[.., a, b, c]) => vec![a, c, b],
        _ => return None,
    };
    Some(vertices.into_iter().cloned().collect())
}
