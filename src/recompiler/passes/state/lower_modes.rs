//! State that is an execution mode, or a constant that the program reads as an input.

use super::Specialised;
use crate::Error;
use crate::ir::{BuiltIn, FloatControls, InputTopology, Op, OutputTopology, Stage, Type, VariableKind};
use crate::passes::opt_simplify::fold;
use crate::passes::rewrite::{Action, rewrite_program};
use crate::target::RuntimeInfo;

/// Says whether an input became a constant.
pub fn lower_modes(s: &mut Specialised, runtime: &RuntimeInfo) -> Result<bool, Error> {
    let (stage, mut modes) = (s.program.stage, s.program.modes);
    match stage {
        // Where both stages declare a mode they must agree, so the control stage gives way.
        Stage::TessControl => {
            modes.tess_primitive = modes.tess_primitive.filter(|_| runtime.tess_primitive.is_none());
            modes.tess_spacing = modes.tess_spacing.filter(|_| runtime.tess_spacing.is_none());
            modes.tess_clockwise = modes.tess_clockwise.filter(|_| runtime.tess_clockwise.is_none());
        }
        Stage::TessEval => {
            modes.tess_primitive = runtime.tess_primitive.or(modes.tess_primitive);
            modes.tess_spacing = runtime.tess_spacing.or(modes.tess_spacing);
            modes.tess_clockwise = runtime.tess_clockwise.or(modes.tess_clockwise);
        }
        Stage::Geometry => modes.input_topology = runtime.input_topology.unwrap_or(modes.input_topology),
        Stage::Fragment => modes.early_fragment_tests |= runtime.force_early_z,
        Stage::Vertex | Stage::Compute => {}
    }
    if modes.keeps_topology {
        modes.output_topology = match modes.input_topology {
            InputTopology::Points => OutputTopology::Points,
            InputTopology::Lines | InputTopology::LinesAdjacency => OutputTopology::LineStrip,
            InputTopology::Triangles | InputTopology::TrianglesAdjacency => OutputTopology::TriangleStrip,
        };
        modes.keeps_topology = false;
    }
    if modes.input_topology.vertices() < s.program.modes.input_topology.vertices() {
        check_vertices(s, modes.input_topology.vertices())?;
    }
    if !matches!(stage, Stage::Vertex | Stage::Compute) && modes != s.program.modes {
        s.program.to_mut().modes = modes;
    }

    let direction: f32 = if runtime.y_negate && stage != Stage::Compute { -1.0 } else { 1.0 };
    let mut changed = make_constant(s, BuiltIn::YDirection, Type::F32, direction.to_bits());
    if stage == Stage::Geometry {
        changed |= make_constant(s, BuiltIn::InputVertices, Type::I32, modes.input_topology.vertices());
    }
    Ok(changed)
}

/// A checked access names the last vertex instead, but nothing can stand in for one that the program counted on.
fn check_vertices(s: &Specialised, count: u32) -> Result<(), Error> {
    let declared = u64::from(s.program.modes.input_topology.vertices());
    for func in s.program.functions.items() {
        for place in func.instructions().filter_map(|value| func.place(value)) {
            if let VariableKind::Input(_) = s.program.variables[place.access.var].kind
                && let Some(vertex) = place.element.and_then(|element| func.bits(element))
                && (count.into()..declared).contains(&vertex)
            {
                return Err(s.error("input_topology", format!("the program reads vertex {vertex} of {count}")));
            }
        }
    }
    Ok(())
}

fn make_constant(s: &mut Specialised, builtin: BuiltIn, ty: Type, bits: u32) -> bool {
    let Some(var) = s.program.variables.find_input(builtin).filter(|&var| s.usage.var(var).read) else { return false };
    s.edit(|program| {
        rewrite_program(program, |b, _, value| {
            let reads_it = b.func.op(value) == Op::Load && b.func.inst(value).access().var == var;
            if reads_it {
                return Action::Replace(b.constant(ty, bits.into()));
            }
            // The guard of a constant vertex costs nothing, even as written.
            let may_be_guard = builtin == BuiltIn::InputVertices && matches!(b.func.op(value), Op::ISub | Op::UMin);
            may_be_guard.then(|| fold(b.func, value, &FloatControls::default())).flatten().into()
        })
    });
    s.usage.to_mut().forget(var);
    true
}
