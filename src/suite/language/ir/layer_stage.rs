//! The geometry stage that docs/hosts.md promises a host which can write the layer in no other, as part of a case.
//!
//! The oracles and the interpreter hold the recompiler's modules to these programs. They are written from the source
//! and from the docs, with none of the recompiler's passes.

use crate::case::Case;
use crate::language::Source;
use shadewright_recompiler::ir::{
    Attribute, Builder, BuiltIn, Function, InputTopology, Op, OutputTopology, Place, Program, Role, Slot, Stage,
    Terminator, TessPrimitive, Type, Var, VariableKind,
};
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Profile, RuntimeInfo};
use std::collections::BTreeSet;

/// The case with a layer stage of its own, if that is what makes it a pipeline of so many modules.
pub(crate) fn case_with_layer_stage(case: &Case, modules: usize) -> Option<Case> {
    let (programs, runtime) = with_layer_stage(case.source.programs(), &case.profile, &case.runtime, modules)?;
    Some(Case { source: Source::Ir(programs), runtime, ..case.clone() })
}

/// As [`case_with_layer_stage`]. Whether a store is dead is the compiler's to find, so its modules say whether the
/// stage is there; a layer that is lost without it shows when they run.
pub(crate) fn with_layer_stage(
    programs: &[Program],
    profile: &Profile,
    runtime: &RuntimeInfo,
    modules: usize,
) -> Option<(Vec<Program>, RuntimeInfo)> {
    if modules != programs.len() + 1 || profile.has(Feature::LayerOutsideGeometry) {
        return None;
    }
    let last = programs.iter().rposition(|program| program.stage < Stage::Fragment)?;
    let declares = |builtin| programs[last].variables.find_output(builtin).is_some();
    let is_needed = declares(BuiltIn::Layer) || declares(BuiltIn::ViewportIndex) && profile.has(Feature::MultiViewport);
    if !is_needed || programs[last].stage == Stage::Geometry {
        return None;
    }
    let topology = topology(&programs[..=last], runtime);
    let mut programs = programs.to_vec();
    let stage = split(&mut programs[last], profile, topology)?;
    start_point_size(&mut programs[last], profile, runtime);
    programs.insert(last + 1, stage);
    Some((programs, RuntimeInfo { input_topology: Some(topology), ..runtime.clone() }))
}

/// The lowest location that no output takes.
pub(crate) fn spare_location(program: &Program) -> Option<u32> {
    let mut taken = BTreeSet::new();
    for (_, output) in program.variables.outputs() {
        if let Role::Generic(slot) = output.role {
            taken.extend(slot.location..slot.location + output.shape.locations());
        }
    }
    (0..Slot::LOCATIONS).find(|location| !taken.contains(location))
}

fn topology(programs: &[Program], runtime: &RuntimeInfo) -> InputTopology {
    let primitive = runtime.tess_primitive.or(programs.iter().rev().find_map(|it| it.modes.tess_primitive));
    match (programs, runtime.input_topology) {
        ([Program { stage: Stage::Vertex, .. }], Some(topology)) => topology,
        ([Program { stage: Stage::Vertex, .. }], None) if runtime.rasterizes_points => InputTopology::Points,
        ([Program { stage: Stage::Vertex, .. }], None) => InputTopology::Triangles,
        _ if programs.iter().any(|program| program.modes.tess_point_mode) => InputTopology::Points,
        _ if primitive == Some(TessPrimitive::Isolines) => InputTopology::Lines,
        _ => InputTopology::Triangles,
    }
}

/// The scalars of an output that any store can reach. Distances start as zeros, so a store to one counts for all.
fn stored_scalars(program: &Program, var: Var, output: &Attribute, profile: &Profile) -> BTreeSet<u32> {
    let (length, mut scalars) = (output.shape.scalars(), BTreeSet::new());
    for func in program.functions.items() {
        for store in func.instructions().filter(|&value| func.op(value) == Op::Store) {
            let (access, lanes) = (func.inst(store).access(), func.accessed_type(store).lanes());
            if access.var == var {
                let step = if access.stride == 0 { usize::MAX } else { access.stride.into() };
                scalars.extend((access.offset..=length - lanes).step_by(step).flat_map(|start| start..start + lanes));
            }
        }
    }
    match output.role {
        _ if scalars.is_empty() => scalars,
        Role::BuiltIn(BuiltIn::ClipDistance) => (0..length.min(profile.max_clip_distances)).collect(),
        Role::BuiltIn(BuiltIn::CullDistance) => (0..length).collect(),
        Role::BuiltIn(BuiltIn::PointSize) if !profile.has(Feature::TessGeometryPointSize) => BTreeSet::new(),
        _ => scalars,
    }
}

fn split(producer: &mut Program, profile: &Profile, topology: InputTopology) -> Option<Program> {
    let (location, mut stage, mut copies) = (spare_location(producer)?, Program::new(Stage::Geometry), Vec::new());
    (stage.layouts, stage.spec_constants) = (producer.layouts.clone(), producer.spec_constants.clone());
    let outputs: Vec<_> = producer.variables.outputs().map(|(var, output)| (var, output.clone())).collect();
    for (var, output) in outputs {
        let carrier = |component| Attribute::new(Role::Generic(Slot { location, component }), output.shape.clone());
        let between = match output.role {
            Role::BuiltIn(BuiltIn::Layer) => carrier(0),
            Role::BuiltIn(BuiltIn::ViewportIndex) => carrier(1),
            Role::BuiltIn(BuiltIn::ViewportMask) => carrier(2),
            Role::BuiltIn(BuiltIn::PrimitiveShadingRate) => carrier(3),
            _ => Attribute { capture: None, ..output.clone() },
        };
        let (ty, scalars) = (Type::of(output.shape.scalar), stored_scalars(producer, var, &output, profile));
        let input = Attribute { per_vertex: true, invariant: false, ..between.clone() };
        producer.variables[var].kind = VariableKind::Output(between);
        let from = stage.variables.declare(VariableKind::Input(input));
        let to = stage.variables.declare(VariableKind::Output(output));
        copies.extend(scalars.into_iter().map(|scalar| (ty, from, to, scalar)));
    }
    let (vertices, made) = match topology {
        InputTopology::Points => (vec![0], OutputTopology::Points),
        InputTopology::Lines => (vec![0, 1], OutputTopology::LineStrip),
        InputTopology::LinesAdjacency => (vec![1, 2], OutputTopology::LineStrip),
        InputTopology::Triangles => (vec![0, 1, 2], OutputTopology::TriangleStrip),
        InputTopology::TrianglesAdjacency => (vec![0, 2, 4], OutputTopology::TriangleStrip),
    };
    let modes = &mut stage.modes;
    (modes.input_topology, modes.output_topology, modes.output_vertices) = (topology, made, vertices.len() as u32);
    modes.float_controls = producer.modes.float_controls;
    let given_id = stage.variables.builtin_input(BuiltIn::PrimitiveId, Stage::Geometry);
    let passed_id = stage.variables.builtin_output(BuiltIn::PrimitiveId, Stage::Geometry);
    let mut b = Builder::new(stage.main_mut(), Function::ENTRY);
    let id = b.load_at(Type::I32, given_id, 0);
    b.store_at(passed_id, 0, id);
    for vertex in vertices {
        for &(ty, from, to, scalar) in &copies {
            let place = Place { element: Some(b.word(vertex)), ..b.fixed_place(from, scalar) };
            let value = b.load(ty, place);
            b.store_at(to, scalar, value);
        }
        b.push(Op::EmitVertex, Type::VOID, 0, &[]);
    }
    b.terminate(Terminator::Return(None));
    Some(stage)
}

/// A vertex whose program stores no size on its path still leaves with that of the state.
fn start_point_size(producer: &mut Program, profile: &Profile, runtime: &RuntimeInfo) {
    let size = match runtime.fixed_state_point_size {
        Some(size) => size.0,
        None if runtime.rasterizes_points && !profile.has(Feature::Maintenance5) => 1.0,
        None => return,
    };
    let Some(var) = producer.variables.find_output(BuiltIn::PointSize) else { return };
    let mut b = Builder::new(producer.main_mut(), Function::ENTRY);
    let size = b.constant(Type::F32, size.to_bits().into());
    b.store_at(var, 0, size);
    producer.main_mut().blocks[Function::ENTRY].body.rotate_right(1);
}
