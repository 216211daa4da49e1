//! For a host on which only a geometry stage can write the layer and the viewport index: a stage that does just that.
//!
//! The stage before it gives those values at a spare location. The new stage is then the last before the rasterizer like
//! any other, so the state passes give it the captures, the point size and the depth conversion.

use super::Usage;
use super::outputs::make_private;
use super::rewrite::{prepend, unchecked_builder};
use super::usage::Scalars;
use crate::ir::{
    Attribute, Builder, BuiltIn, Function, InputTopology, Op, OutputTopology, Place, Program, Role, Slot, Stage,
    Terminator, Type, Var, VariableKind,
};
use crate::target::{Feature, Profile, RuntimeInfo};

/// What only the last stage before the rasterizer can give. Each takes the component of its position here.
const OF_PRIMITIVE: [BuiltIn; 4] =
    [BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::ViewportMask, BuiltIn::PrimitiveShadingRate];

/// Whether it has an output that the host cannot have in this stage, but could in a geometry stage.
pub fn has_misplaced_outputs(program: &Program, usage: &Usage, profile: &Profile, runtime: &RuntimeInfo) -> bool {
    if profile.has(Feature::LayerOutsideGeometry) || !matches!(program.stage, Stage::Vertex | Stage::TessEval) {
        return false;
    }
    let is_misplaced = |(var, output): (Var, &Attribute)| {
        let Role::BuiltIn(builtin) = output.role else { return false };
        let is_captured = runtime.xfb_varyings.iter().any(|run| run.builtin == Some(builtin));
        let exists =
            builtin == BuiltIn::Layer || builtin == BuiltIn::ViewportIndex && profile.has(Feature::MultiViewport);
        exists && (usage.declares(var, output) || is_captured)
    };
    program.variables.outputs().any(is_misplaced)
}

/// For a stage that is not the last before the rasterizer, whose layer and viewport nothing sees.
pub fn hide_outputs(program: &mut Program) {
    for builtin in [BuiltIn::Layer, BuiltIn::ViewportIndex] {
        if let Some(var) = program.variables.find_output(builtin) {
            make_private(program, var);
        }
    }
}

/// One output on its way through the new stage.
struct Passage {
    input: Var,
    output: Var,
    written: Scalars,
}

/// Changes `producer`, and gives the stage to follow it. `None`, with no change, if no location is free.
pub fn split_off_layer_stage(
    producer: &mut Program,
    usage: &Usage,
    profile: &Profile,
    runtime: &RuntimeInfo,
    topology: InputTopology,
) -> Option<Program> {
    let location = free_location(producer)?;
    let mut stage = empty_stage(producer, topology);
    let (mut passages, mut lost_point_size) = (Vec::new(), None);
    for var in producer.variables.handles() {
        let VariableKind::Output(given) = &mut producer.variables[var].kind else { continue };
        let output = stage.variables.declare(VariableKind::Output(given.clone()));
        given.capture = None;
        if let Some(component) = OF_PRIMITIVE.iter().position(|&builtin| given.role == Role::BuiltIn(builtin)) {
            *given = Attribute::new(Role::Generic(Slot { location, component: component as u32 }), given.shape.clone());
        }
        let taken = Attribute { per_vertex: true, invariant: false, ..given.clone() };
        let input = stage.variables.declare(VariableKind::Input(taken));
        if given.role == Role::BuiltIn(BuiltIn::PointSize) && !profile.has(Feature::TessGeometryPointSize) {
            lost_point_size = usage.var(var).written.then_some(output);
        } else {
            passages.push(Passage { input, output, written: usage.var(var).scalars_written });
        }
    }
    start_own_point_size(producer, profile, runtime);
    write_main(&mut stage, &passages, lost_point_size);
    Some(stage)
}

fn free_location(program: &Program) -> Option<u32> {
    let takes = |output: &Attribute, location: u32| match output.role {
        Role::Generic(first) => (first.location..first.location + output.shape.locations()).contains(&location),
        Role::BuiltIn(_) => false,
    };
    (0..Slot::LOCATIONS).find(|&location| !program.variables.outputs().any(|(_, output)| takes(output, location)))
}

/// The vertices that are drawn of an input primitive, and what they make.
fn drawn_vertices(topology: InputTopology) -> (&'static [u32], OutputTopology) {
    match topology {
        InputTopology::Points => (&[0], OutputTopology::Points),
        InputTopology::Lines => (&[0, 1], OutputTopology::LineStrip),
        InputTopology::LinesAdjacency => (&[1, 2], OutputTopology::LineStrip),
        InputTopology::Triangles => (&[0, 1, 2], OutputTopology::TriangleStrip),
        InputTopology::TrianglesAdjacency => (&[0, 2, 4], OutputTopology::TriangleStrip),
    }
}

fn empty_stage(producer: &Program, topology: InputTopology) -> Program {
    let mut stage = Program::new(Stage::Geometry);
    let (vertices, output_topology) = drawn_vertices(topology);
    stage.modes.input_topology = topology;
    stage.modes.output_topology = output_topology;
    stage.modes.output_vertices = vertices.len() as u32;
    stage.modes.float_controls = producer.modes.float_controls;
    // Outputs stay in their blocks, so that the stage links on both sides as the producer would.
    stage.layouts = producer.layouts.clone();
    stage.spec_constants = producer.spec_constants.clone();
    stage
}

/// The new stage copies the point size whether or not this invocation stored one, so state must start it here.
fn start_own_point_size(producer: &mut Program, profile: &Profile, runtime: &RuntimeInfo) {
    let own = producer.variables.find_output(BuiltIn::PointSize);
    if let Some((var, size)) = own.zip(super::state::first_point_size(profile, runtime)) {
        prepend(producer.main_mut(), Function::ENTRY, |b| {
            let size = b.constant(Type::F32, size.to_bits().into());
            b.store_at(var, 0, size);
        });
    }
}

fn write_main(stage: &mut Program, passages: &[Passage], lost_point_size: Option<Var>) {
    // After a geometry stage, a fragment has only the id that the stage gives it.
    let id_input = stage.variables.builtin_input(BuiltIn::PrimitiveId, Stage::Geometry);
    let id_output = stage.variables.builtin_output(BuiltIn::PrimitiveId, Stage::Geometry);
    let (vertices, _) = drawn_vertices(stage.modes.input_topology);
    let mut b = unchecked_builder(&mut stage.functions[Program::MAIN], Function::ENTRY);
    if let Some(point_size) = lost_point_size {
        // It cannot be read here. `lower_point_size` drops this store, and says so.
        let one = b.float(Type::F32, 1.0);
        b.store_at(point_size, 0, one);
    }
    let id = b.load_at(Type::I32, id_input, 0);
    for &vertex in vertices {
        for passage in passages {
            let attribute = stage.variables[passage.input].kind.attribute().expect("an input");
            copy(&mut b, passage, attribute, vertex);
        }
        b.store_at(id_output, 0, id);
        b.push(Op::EmitVertex, Type::VOID, 0, &[]);
    }
    b.terminate(Terminator::Return(None));
}

/// What the producer never writes stays unwritten, so that the next stage reads its default.
fn copy(b: &mut Builder, passage: &Passage, Attribute { shape, .. }: &Attribute, vertex: u32) {
    let mut copy_run = |ty: Type, scalar: u32| {
        let place = Place { element: Some(b.word(vertex)), ..b.fixed_place(passage.input, scalar) };
        let value = b.load(ty, place);
        b.store_at(passage.output, scalar, value);
    };
    for start in (0..shape.scalars()).step_by(shape.lanes as usize) {
        let written = (start..start + shape.lanes).filter(|&scalar| passage.written.has(scalar));
        if written.clone().count() == shape.lanes as usize {
            copy_run(shape.vector(), start);
        } else {
            written.for_each(|scalar| copy_run(Type::of(shape.scalar), scalar));
        }
    }
}
