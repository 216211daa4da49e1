//! Execution modes match the program and the state.

use super::Emitted;
use crate::oracle::complaint::Complaints;
use crate::oracle::{ComplaintKind, Origin, Severity};
use shadewright_recompiler::ir::{
    self, DenormMode, DepthHint, DerivativeGroup, FloatControls, FloatMode, InputTopology, Interlock, Modes,
    OutputTopology, RoundingMode, Stage, TessPrimitive, TessSpacing,
};
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::module::{Entry, mode_of};
use shadewright_spirv::module::{Operands, View};
use smallvec::SmallVec;
use spirv::ExecutionMode::{self, *};
use spirv::{BuiltIn, Decoration, GlslStd450Op, Op};

const INPUT_TOPOLOGIES: [(InputTopology, ExecutionMode, u32); 5] = [
    (InputTopology::Points, InputPoints, 1),
    (InputTopology::Lines, InputLines, 2),
    (InputTopology::LinesAdjacency, InputLinesAdjacency, 4),
    (InputTopology::Triangles, Triangles, 3),
    (InputTopology::TrianglesAdjacency, InputTrianglesAdjacency, 6),
];

/// These have checks of their own.
const CHECKED_APART: [ExecutionMode; 6] =
    [Xfb, DenormPreserve, DenormFlushToZero, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve];

/// The modes that a stage may have: each with its operands, and whether it must.
#[derive(Default)]
struct Expected(Vec<(ExecutionMode, SmallVec<[u32; 3]>, bool)>);

impl Expected {
    fn demand(&mut self, modes: impl IntoIterator<Item = ExecutionMode>) {
        self.allow(modes, true);
    }

    fn allow(&mut self, modes: impl IntoIterator<Item = ExecutionMode>, demanded: bool) {
        self.0.extend(modes.into_iter().map(|mode| (mode, SmallVec::new(), demanded)));
    }

    fn demand_with(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.0.push((mode, operands.into(), true));
    }

    fn tessellation(&mut self, stage: Stage, modes: &Modes, runtime: &RuntimeInfo) {
        fn chosen<T>(stage: Stage, state: Option<T>, own: Option<T>) -> Option<T> {
            if stage == Stage::TessEval { state.or(own) } else { own.filter(|_| state.is_none()) }
        }
        self.demand(chosen(stage, runtime.tess_primitive, modes.tess_primitive).map(|primitive| match primitive {
            TessPrimitive::Isolines => Isolines,
            TessPrimitive::Triangles => Triangles,
            TessPrimitive::Quads => Quads,
        }));
        self.demand(chosen(stage, runtime.tess_spacing, modes.tess_spacing).map(|spacing| match spacing {
            TessSpacing::Equal => SpacingEqual,
            TessSpacing::FractionalOdd => SpacingFractionalOdd,
            TessSpacing::FractionalEven => SpacingFractionalEven,
        }));
        let clockwise = chosen(stage, runtime.tess_clockwise, modes.tess_clockwise);
        self.demand(clockwise.map(|clockwise| if clockwise { VertexOrderCw } else { VertexOrderCcw }));
        self.demand(modes.tess_point_mode.then_some(PointMode));
        if modes.output_vertices != 0 {
            self.demand_with(OutputVertices, &[modes.output_vertices]);
        }
    }

    fn geometry(&mut self, modes: &Modes, runtime: &RuntimeInfo) {
        let topology = runtime.input_topology.unwrap_or(modes.input_topology);
        self.demand(INPUT_TOPOLOGIES.iter().filter(|row| row.0 == topology).map(|row| row.1));
        let output = if modes.keeps_topology { crate::topology::kept(topology) } else { modes.output_topology };
        self.demand([match output {
            OutputTopology::Points => OutputPoints,
            OutputTopology::LineStrip => OutputLineStrip,
            OutputTopology::TriangleStrip => OutputTriangleStrip,
        }]);
        // Vulkan allows no count of 0.
        self.demand_with(OutputVertices, &[modes.output_vertices.max(1)]);
        self.0.push((Invocations, SmallVec::from_slice(&[modes.invocations]), modes.invocations != 1));
    }

    fn compute(&mut self, modes: &Modes) {
        self.demand_with(LocalSize, &modes.workgroup_size);
        self.demand(modes.derivative_group.map(|group| match group {
            DerivativeGroup::Quads => DerivativeGroupQuadsKHR,
            DerivativeGroup::Linear => DerivativeGroupLinearKHR,
        }));
    }

    fn fragment(&mut self, stage: &Emitted<'_, '_>, runtime: &RuntimeInfo) {
        let modes = &stage.program.modes;
        self.demand([OriginUpperLeft]);
        self.demand((modes.early_fragment_tests || runtime.force_early_z).then_some(EarlyFragmentTests));
        // With the mode and no store, the depth would be undefined.
        let writes_depth = stage.entry.written(BuiltIn::FragDepth).is_some();
        self.demand(writes_depth.then_some(DepthReplacing));
        self.demand(stage.entry.written(BuiltIn::FragStencilRefEXT).map(|_| StencilRefReplacingEXT));
        let hint = modes.depth_hint.map(|hint| match hint {
            DepthHint::Greater => DepthGreater,
            DepthHint::Less => DepthLess,
            DepthHint::Unchanged => DepthUnchanged,
        });
        self.allow(hint, writes_depth);
        let interlock = modes.interlock.map(|interlock| match interlock {
            Interlock::PixelOrdered => PixelInterlockOrderedEXT,
            Interlock::PixelUnordered => PixelInterlockUnorderedEXT,
            Interlock::SampleOrdered => SampleInterlockOrderedEXT,
            Interlock::SampleUnordered => SampleInterlockUnorderedEXT,
        });
        self.allow(interlock, stage.analysis.view.code().any(|inst| inst.op() == Op::BeginInvocationInterlockEXT));
    }
}

pub(super) fn check(stage: &Emitted<'_, '_>, profile: &Profile, runtime: &RuntimeInfo, complaints: &mut Complaints) {
    let modes = &stage.program.modes;
    let mut expected = Expected::default();
    match stage.program.stage {
        Stage::Vertex => {}
        Stage::TessControl | Stage::TessEval => expected.tessellation(stage.program.stage, modes, runtime),
        Stage::Geometry => expected.geometry(modes, runtime),
        Stage::Fragment => expected.fragment(stage, runtime),
        Stage::Compute => expected.compute(modes),
    }
    for (mode, operands, demanded) in &expected.0 {
        let message = match stage.entry.mode(*mode) {
            Some(inst) if (2..).map_while(|at| inst.literal(at)).eq(operands.iter().copied()) => continue,
            Some(inst) => format!("{} should have the operands {operands:?}", inst.quoted()),
            None if *demanded => format!("the execution mode {mode:?} is missing"),
            None => continue,
        };
        complaints.interface(&format!("mode {mode:?}"), message);
    }
    for (inst, mode) in stage.entry.modes.iter().filter_map(|inst| Some((inst, mode_of(inst)?))) {
        if !CHECKED_APART.contains(&mode) && !expected.0.iter().any(|expected| expected.0 == mode) {
            let message = format!("neither the program nor the state asks for {}", inst.quoted());
            complaints.interface(&format!("mode {mode:?}"), message);
        }
    }
    let size = stage.analysis.view.workgroup_size(&stage.entry.modes);
    if let Some(size) = size.filter(|&size| size != modes.workgroup_size) {
        complaints.interface("workgroup size", format!("its default is {size:?}, not {:?}", modes.workgroup_size));
    }
    check_float_controls(stage, profile, complaints);
    check_sample_shading(stage, complaints);
}

/// Vulkan shades each sample if a shader so much as mentions a per-sample input, which no run with one sample shows.
fn check_sample_shading(stage: &Emitted<'_, '_>, complaints: &mut Complaints) {
    let is_per_sample = |input: &ir::Attribute| {
        input.sampling == ir::Sampling::Sample
            || matches!(input.role, ir::Role::BuiltIn(ir::BuiltIn::SampleId | ir::BuiltIn::SamplePosition))
    };
    let in_source = stage.program.functions.items().iter().any(|func| {
        let mut loads = func.instructions().filter(|&value| func.op(value) == ir::Op::Load);
        loads.any(|load| {
            stage.program.variables[func.inst(load).access().var].kind.attribute().is_some_and(is_per_sample)
        })
    });
    let in_module = stage.entry.inputs().filter(|port| stage.entry.is_used(port)).any(|port| {
        matches!(port.builtin, Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
            || port.has(&stage.analysis.view, Decoration::Sample)
    });
    if stage.program.stage == ir::Stage::Fragment && in_source && !in_module {
        complaints.interface("sample shading", "the program loads a per-sample input, but the module uses none".into());
    }
}

fn check_float_controls(stage: &Emitted<'_, '_>, profile: &Profile, complaints: &mut Complaints) {
    let (asked, found) = (stage.program.modes.float_controls, float_controls(stage.entry));
    for (bits, asked, found) in [(16, asked.f16, found.f16), (32, asked.f32, found.f32), (64, asked.f64, found.f64)] {
        let expected =
            if works_with_floats(&stage.analysis.view, bits, profile) { asked } else { FloatMode::default() };
        if found != expected {
            complaints.interface("float controls", format!("{bits}-bit floats have {found:?}, not {expected:?}"));
        }
    }
}

/// The modes of 16 bits also govern the packing of halves, on a host that has the type.
pub(in crate::oracle) fn works_with_floats(view: &View<'_>, bits: u32, profile: &Profile) -> bool {
    let packs_halves = |inst: &rspirv::dr::Instruction| {
        let is_glsl = inst.op() == Op::ExtInst && view.instruction_set(inst) == "GLSL.std.450";
        is_glsl
            && [GlslStd450Op::PackHalf2x16, GlslStd450Op::UnpackHalf2x16]
                .iter()
                .any(|&op| inst.literal(1) == Some(op as u32))
    };
    let mut types = view.module.types_global_values.iter();
    types.any(|inst| inst.op() == Op::TypeFloat && inst.literal(0) == Some(bits))
        || bits == 16 && profile.has(Feature::Float16) && view.code().any(packs_halves)
}

pub(in crate::oracle) fn float_controls(entry: &Entry<'_>) -> FloatControls {
    let mut controls = FloatControls::default();
    for inst in &entry.modes {
        let float = match inst.literal(2) {
            Some(16) => &mut controls.f16,
            Some(32) => &mut controls.f32,
            Some(64) => &mut controls.f64,
            _ => continue,
        };
        match mode_of(inst) {
            Some(DenormPreserve) => float.denorms = Some(DenormMode::Preserve),
            Some(DenormFlushToZero) => float.denorms = Some(DenormMode::Flush),
            Some(RoundingModeRTE) => float.rounding = Some(RoundingMode::NearestEven),
            Some(RoundingModeRTZ) => float.rounding = Some(RoundingMode::TowardZero),
            Some(SignedZeroInfNanPreserve) => float.preserve_signed_zero_inf_nan = true,
            _ => {}
        }
    }
    controls
}

/// A geometry shader's inputs have the vertices of its primitive, and a control shader's outputs those of its patch.
pub(super) fn check_vertex_arrays(view: &View<'_>, entry: &Entry<'_>, origin: Origin, complaints: &mut Complaints) {
    let (of_outputs, expected) = match entry.stage() {
        Some(Stage::Geometry) => (false, INPUT_TOPOLOGIES.iter().find(|row| entry.has_mode(row.1)).map(|row| row.2)),
        Some(Stage::TessControl) => (true, entry.mode_number(OutputVertices)),
        _ => return,
    };
    let severity = if origin == Origin::Ours { Severity::Finding } else { Severity::Warning };
    for port in entry.ports.iter().filter(|port| port.is_output == of_outputs) {
        let lengths = port.vertices.and_then(|array| view.length(array)).zip(expected);
        if let Some((length, expected)) = lengths.filter(|(length, expected)| length != expected) {
            let message = format!("{port} has {length} vertices, but the execution mode gives {expected}");
            complaints.add(ComplaintKind::Interface, severity, "vertex count", message);
        }
    }
}

/// For the last stage before the rasterizer. That none is written where it must not be follows from the capabilities.
pub(super) fn check_point_size(
    stage: &Emitted<'_, '_>,
    profile: &Profile,
    runtime: &RuntimeInfo,
    complaints: &mut Complaints,
) {
    let demanded =
        runtime.fixed_state_point_size.is_some() || runtime.rasterizes_points && !profile.has(Feature::Maintenance5);
    let allowed = stage.program.stage == Stage::Vertex || profile.has(Feature::TessGeometryPointSize);
    let has_vertices = stage.program.stage != Stage::Geometry
        || stage.analysis.view.code().any(|inst| matches!(inst.op(), Op::EmitVertex | Op::EmitStreamVertex));
    if demanded && allowed && has_vertices && stage.entry.written(BuiltIn::PointSize).is_none() {
        complaints.interface("point size", "the state demands a point size, but nothing stores to PointSize".into());
    }
}
