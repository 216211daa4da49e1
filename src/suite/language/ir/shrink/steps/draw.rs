//! Steps on a draw that is fed as on a device, where much of the code only places primitives.

use super::Edit;
use crate::case::Case;
use shadewright_recompiler::ir::{Builder, BuiltIn, Function, Op, Program, Scalar, Stage, Terminator, Type};
use shadewright_recompiler::target::Float;
use shadewright_spirv::machine::Assembly;

/// The centre of a pixel of the frame.
const CENTRE: [f64; 4] = [0.0625, 0.125, 0.5, 1.0];

/// Draws one point of one pixel, from the vertex stage as it is or from an empty one.
pub fn draw_one_point(case: &mut Case, edit: &mut Edit<'_>, keeps_vertex_stage: bool) {
    if case.inputs.draw.assembly.is_none()
        || case.source.programs().iter().all(|it| it.stage != Stage::Vertex)
        || !edit.takes_next()
    {
        return;
    }
    case.source.programs_mut().retain(|program| matches!(program.stage, Stage::Vertex | Stage::Fragment));
    let vertex = &mut case.source.programs_mut()[0];
    if !keeps_vertex_stage {
        *vertex = Program::new(Stage::Vertex);
        vertex.main_mut().blocks[Function::ENTRY].terminator = Terminator::Return(None);
    }
    place_at_centre(vertex);
    (case.inputs.draw.assembly, case.inputs.draw.vertices) = (Some(Assembly::Points), 1);
    case.runtime.fixed_state_point_size = Some(Float(1.0));
    case.runtime.xfb_varyings.clear();
}

fn place_at_centre(program: &mut Program) {
    let position = program.variables.builtin_output(BuiltIn::Position, Stage::Vertex);
    let main = program.main_mut();
    for block in main.blocks.handles() {
        let mut body = std::mem::take(&mut main.blocks[block].body);
        body.retain(|&value| main.op(value) != Op::Store || main.inst(value).access().var != position);
        main.blocks[block].body = body;
    }
    let centre = main.constant_of_lanes(Type::F32.with_lanes(4), &CENTRE.map(|lane| Scalar::F32.float_bits(lane)));
    let rest = std::mem::take(&mut main.blocks[Function::ENTRY].body);
    Builder::new(main, Function::ENTRY).store_at(position, 0, centre);
    main.blocks[Function::ENTRY].body.extend(rest);
}
