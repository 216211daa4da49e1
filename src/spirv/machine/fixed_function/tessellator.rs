//! The tessellator, for the levels at which Vulkan fixes every coordinate: those that halve an edge at most, and that
//! put no point at the centre of a triangle.

use crate::machine::{BuiltIn, Modes, Port, Reason, Stop, TessPrimitive, TessSpacing, Varyings};

#[derive(Default)]
pub(super) struct Mesh {
    pub points: Vec<[f32; 3]>,
    /// Which diagonal cuts a quad of four points is the device's choice.
    pub primitives: Vec<Vec<usize>>,
}

/// `None` for a patch that is discarded.
pub(super) fn tessellate(modes: &Modes, patch: &Varyings) -> Result<Option<Mesh>, Stop> {
    let primitive = modes.tess_primitive.ok_or_else(|| Stop::new(Reason::Unsupported, "no stage names the domain"))?;
    let spacing = modes.tess_spacing.ok_or_else(|| Stop::new(Reason::Unsupported, "no stage names the spacing"))?;
    let (outer, inner) = match primitive {
        TessPrimitive::Isolines => (2, 0),
        TessPrimitive::Triangles => (3, 1),
        TessPrimitive::Quads => (4, 2),
    };
    let outer = levels(patch, BuiltIn::TessLevelOuter, outer)?;
    if outer.iter().any(|&[_, high]| high <= 0.0) {
        return Ok(None);
    } else if outer.iter().any(|&[low, _]| low < f32::MIN_POSITIVE.into()) {
        return Err(open_levels());
    }
    let all = outer.into_iter().chain(levels(patch, BuiltIn::TessLevelInner, inner)?).zip(0..);
    let lines_spacing =
        |index| if primitive == TessPrimitive::Isolines && index == 0 { TessSpacing::Equal } else { spacing };
    let counts: Option<Vec<_>> = all.map(|(level, index)| segments(level, lines_spacing(index))).collect();
    let mut mesh = match (primitive, &counts.ok_or_else(open_levels)?[..]) {
        (TessPrimitive::Isolines, &[lines, segments]) => isolines(lines, segments),
        (TessPrimitive::Triangles, [1, 1, 1, 1]) => {
            Mesh { points: vec![[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], primitives: vec![vec![0, 1, 2]] }
        }
        (TessPrimitive::Quads, counts) => quad(counts),
        _ => return Err(open_levels()),
    };
    if modes.tess_point_mode {
        mesh.primitives = (0..mesh.points.len()).map(|point| vec![point]).collect();
    } else if modes.tess_clockwise == Some(false) && primitive != TessPrimitive::Isolines {
        // With the origin at the upper left, they are made clockwise.
        mesh.primitives.iter_mut().for_each(|triangle| triangle.reverse());
    }
    Ok(Some(mesh))
}

fn open_levels() -> Stop {
    Stop::new(Reason::Unsupported, "Vulkan does not fix the coordinates that these tessellation levels give")
}

fn levels(patch: &Varyings, builtin: BuiltIn, count: u32) -> Result<Vec<[f64; 2]>, Stop> {
    let level = |index| patch.get(Port::BuiltIn(builtin, index))?.1.bounds(32);
    (0..count).map(level).collect::<Option<_>>().ok_or_else(open_levels)
}

/// Into how many parts a level cuts an edge, if that is one or two. A device may round a level to fixed point first.
fn segments([low, high]: [f64; 2], spacing: TessSpacing) -> Option<usize> {
    match spacing {
        TessSpacing::Equal | TessSpacing::FractionalOdd if high <= 1.0 => Some(1),
        TessSpacing::Equal if low >= 1.125 && high <= 2.0 => Some(2),
        TessSpacing::FractionalEven if high <= 2.0 => Some(2),
        _ => None,
    }
}

fn isolines(lines: usize, segments: usize) -> Mesh {
    let mut mesh = Mesh::default();
    for line in 0..lines {
        let first = mesh.points.len();
        mesh.points.extend((0..=segments).map(|step| [step as f32 / segments as f32, line as f32 / lines as f32, 0.0]));
        mesh.primitives.extend((first..first + segments).map(|start| vec![start, start + 1]));
    }
    mesh
}

/// Once any level is 2, an inner level of 1 counts as 2 too, and the edges are joined to the centre.
fn quad(counts: &[usize]) -> Mesh {
    let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
    let mut mesh = Mesh::default();
    for (edge, [u, v]) in corners.into_iter().enumerate() {
        let [next_u, next_v] = corners[(edge + 1) % 4];
        mesh.points.push([u, v, 0.0]);
        // The outer levels start with the edge u = 0.
        if counts[(edge + 1) % 4] == 2 {
            mesh.points.push([(u + next_u) / 2.0, (v + next_v) / 2.0, 0.0]);
        }
    }
    if counts.iter().all(|&count| count == 1) {
        mesh.primitives = vec![vec![0, 1, 2], vec![0, 2, 3]];
    } else {
        let centre = mesh.points.len();
        mesh.points.push([0.5, 0.5, 0.0]);
        mesh.primitives = (0..centre).map(|point| vec![point, (point + 1) % centre, centre]).collect();
    }
    mesh
}
