//! What a geometry shader makes if it keeps the topology of its input.

use shadewright_spirv::machine::{InputTopology, OutputTopology};

pub fn kept(input: InputTopology) -> OutputTopology {
    match input.vertices() {
        1 => OutputTopology::Points,
        2 | 4 => OutputTopology::LineStrip,
        _ => OutputTopology::TriangleStrip,
    }
}
