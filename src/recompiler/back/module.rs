//! The module as a whole: its entry point, its execution modes, and the sections put together.

use super::Writer;
use super::functions::function_id;
use super::section::Section;
use crate::Error;
use crate::ir::{
    BuiltIn, DenormMode, DepthHint, DerivativeGroup, FloatControls, FloatMode, InputTopology, Interlock,
    OutputTopology, Program, RoundingMode, Scalar, Stage, TessPrimitive, TessSpacing, Type,
};
use crate::target::Feature;
use spirv::{AddressingModel, Capability, Decoration, ExecutionMode as Mode, ExecutionModel, MemoryModel, Op};

/// SPIR-V's limits.
const MAX_BOUND: usize = 4_194_303;
const MAX_INTERFACE: usize = 65_530;

const UNREGISTERED_GENERATOR: u32 = 0;

impl Writer<'_> {
    pub(super) fn module(&mut self, words: &mut Vec<u32>) -> Result<FloatControls, Error> {
        let model = self.stage_modes();
        self.functions();
        self.finish_outputs();
        self.finish_descriptors();
        self.finish_subgroups();
        if self.has_memory_model() {
            self.require(Capability::VulkanMemoryModel);
        }
        let float_controls = self.float_modes();
        if self.program.variables.outputs().any(|(_, output)| output.capture.is_some()) {
            self.require(Capability::TransformFeedback);
            self.mode(Mode::Xfb, &[]);
        }
        if self.e.bound as usize > MAX_BOUND {
            self.refuse(Error::TooLarge { what: "SPIR-V ids", limit: MAX_BOUND });
        }
        if self.e.interface.len() > MAX_INTERFACE {
            self.refuse(Error::TooLarge { what: "global variables", limit: MAX_INTERFACE });
        }
        if let Some(refusal) = self.e.needs.refusal.take() {
            return Err(refusal);
        }
        *words = self.assemble(model, std::mem::take(words).into()).into();
        Ok(float_controls)
    }

    fn assemble(&mut self, model: ExecutionModel, mut words: Section) -> Section {
        let memory_model = if self.has_memory_model() { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let addressing = match self.e.needs.capabilities.contains(&Capability::PhysicalStorageBufferAddresses) {
            true => AddressingModel::PhysicalStorageBuffer64,
            false => AddressingModel::Logical,
        };
        let (e, main) = (&mut *self.e, function_id(Program::MAIN));
        /// More than the instructions before the decorations usually take.
        const PREAMBLE: usize = 96;
        words.clear();
        words.reserve(
            PREAMBLE + e.interface.len() + e.decorations.len() + e.globals.len() + e.locals.len() + e.code.len(),
        );
        words.extend([spirv::MAGIC_NUMBER, self.profile.spirv_version.word(), UNREGISTERED_GENERATOR, e.bound, 0]);
        for &capability in &e.needs.capabilities {
            words.put(Op::Capability, &[capability as u32]);
        }
        e.needs.extensions.iter().for_each(|name| words.put_string(Op::Extension, &[], name, &[]));
        e.needs.imports.iter().for_each(|&(id, name)| words.put_string(Op::ExtInstImport, &[id], name, &[]));
        words.put(Op::MemoryModel, &[addressing as u32, memory_model as u32]);
        words.put_string(Op::EntryPoint, &[model as u32, main], "main", &e.interface);
        let (before_locals, after_locals) = e.code.split_at(e.locals_at);
        for section in [&e.modes, &e.decorations, &e.globals, before_locals, &e.locals, after_locals] {
            if !section.is_empty() {
                words.extend_from_slice(section);
            }
        }
        words
    }

    fn mode<const N: usize>(&mut self, mode: Mode, operands: &[u32; N]) {
        self.e.modes.put_parts(Op::ExecutionMode, &[function_id(Program::MAIN), mode as u32], operands);
    }

    fn stage_modes(&mut self) -> ExecutionModel {
        match self.program.stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessControl => self.tessellation_modes(ExecutionModel::TessellationControl),
            Stage::TessEval => self.tessellation_modes(ExecutionModel::TessellationEvaluation),
            Stage::Geometry => self.geometry_modes(),
            Stage::Fragment => self.fragment_modes(),
            Stage::Compute => self.compute_modes(),
        }
    }

    fn compute_modes(&mut self) -> ExecutionModel {
        let declared = &self.program.modes;
        self.mode(Mode::LocalSize, &declared.workgroup_size);
        if declared.specialised_workgroup_size.iter().any(Option::is_some) {
            // Unlike `LocalSizeId`, the built-in needs nothing of the host.
            let sizes = [0, 1, 2].map(|axis| match declared.specialised_workgroup_size[axis] {
                Some(spec) => self.spec_constant(spec),
                None => self.word(declared.workgroup_size[axis]),
            });
            let id = self.spec_vector(Type::I32.with_lanes(3), &sizes);
            self.decorate(id, Decoration::BuiltIn, &[spirv::BuiltIn::WorkgroupSize as u32]);
        }
        if let Some(group) = declared.derivative_group {
            let (mode, capability) = match group {
                DerivativeGroup::Quads => (Mode::DerivativeGroupQuadsKHR, Capability::ComputeDerivativeGroupQuadsKHR),
                DerivativeGroup::Linear => {
                    (Mode::DerivativeGroupLinearKHR, Capability::ComputeDerivativeGroupLinearKHR)
                }
            };
            self.require(capability);
            self.mode(mode, &[]);
        }
        ExecutionModel::GLCompute
    }

    fn tessellation_modes(&mut self, model: ExecutionModel) -> ExecutionModel {
        self.require(Capability::Tessellation);
        let declared = &self.program.modes;
        if declared.output_vertices != 0 {
            self.mode(Mode::OutputVertices, &[declared.output_vertices]);
        }
        let primitive = declared.tess_primitive.map(|primitive| match primitive {
            TessPrimitive::Isolines => Mode::Isolines,
            TessPrimitive::Triangles => Mode::Triangles,
            TessPrimitive::Quads => Mode::Quads,
        });
        let spacing = declared.tess_spacing.map(|spacing| match spacing {
            TessSpacing::Equal => Mode::SpacingEqual,
            TessSpacing::FractionalOdd => Mode::SpacingFractionalOdd,
            TessSpacing::FractionalEven => Mode::SpacingFractionalEven,
        });
        let order =
            declared.tess_clockwise.map(|clockwise| if clockwise { Mode::VertexOrderCw } else { Mode::VertexOrderCcw });
        let points = declared.tess_point_mode.then_some(Mode::PointMode);
        [primitive, spacing, order, points].iter().flatten().for_each(|&mode| self.mode(mode, &[]));
        model
    }

    fn geometry_modes(&mut self) -> ExecutionModel {
        self.require(Capability::Geometry);
        let declared = &self.program.modes;
        let input = match declared.input_topology {
            InputTopology::Points => Mode::InputPoints,
            InputTopology::Lines => Mode::InputLines,
            InputTopology::LinesAdjacency => Mode::InputLinesAdjacency,
            InputTopology::Triangles => Mode::Triangles,
            InputTopology::TrianglesAdjacency => Mode::InputTrianglesAdjacency,
        };
        let output = match declared.output_topology {
            OutputTopology::Points => Mode::OutputPoints,
            OutputTopology::LineStrip => Mode::OutputLineStrip,
            OutputTopology::TriangleStrip => Mode::OutputTriangleStrip,
        };
        self.mode(input, &[]);
        self.mode(output, &[]);
        self.mode(Mode::Invocations, &[declared.invocations]);
        // Vulkan wants room for a vertex even where none is emitted.
        self.mode(Mode::OutputVertices, &[declared.output_vertices.max(1)]);
        ExecutionModel::Geometry
    }

    fn fragment_modes(&mut self) -> ExecutionModel {
        let declared = &self.program.modes;
        let replacing =
            [(BuiltIn::FragDepth, Mode::DepthReplacing), (BuiltIn::FragStencilRef, Mode::StencilRefReplacingEXT)];
        let [depth, stencil] = replacing.map(|(builtin, mode)| {
            self.program.variables.find_output(builtin).filter(|&var| self.usage.var(var).named).map(|_| mode)
        });
        let hint = declared.depth_hint.map(|hint| match hint {
            DepthHint::Greater => Mode::DepthGreater,
            DepthHint::Less => Mode::DepthLess,
            DepthHint::Unchanged => Mode::DepthUnchanged,
        });
        let interlock = declared.interlock.map(|interlock| {
            let (mode, capability) = match interlock {
                Interlock::PixelOrdered => {
                    (Mode::PixelInterlockOrderedEXT, Capability::FragmentShaderPixelInterlockEXT)
                }
                Interlock::PixelUnordered => {
                    (Mode::PixelInterlockUnorderedEXT, Capability::FragmentShaderPixelInterlockEXT)
                }
                Interlock::SampleOrdered => {
                    (Mode::SampleInterlockOrderedEXT, Capability::FragmentShaderSampleInterlockEXT)
                }
                Interlock::SampleUnordered => {
                    (Mode::SampleInterlockUnorderedEXT, Capability::FragmentShaderSampleInterlockEXT)
                }
            };
            self.require(capability);
            mode
        });
        let early = declared.early_fragment_tests.then_some(Mode::EarlyFragmentTests);
        let all = [Some(Mode::OriginUpperLeft), early, depth, stencil, hint, interlock];
        all.iter().flatten().for_each(|&mode| self.mode(mode, &[]));
        ExecutionModel::Fragment
    }

    /// Only for the widths that the module works with.
    fn float_modes(&mut self) -> FloatControls {
        let mut declared = self.program.modes.float_controls;
        let FloatControls { f16, f32, f64 } = &mut declared;
        for (width, (mode, scalar)) in
            [(f16, Scalar::F16), (f32, Scalar::F32), (f64, Scalar::F64)].into_iter().enumerate()
        {
            // A host without the type has no modes for it, and its packing is what stands in for arithmetic.
            let is_packed = scalar == Scalar::F16 && self.e.needs.converts_halves && self.profile.has(Feature::Float16);
            if !self.e.types.declares(scalar) && !is_packed {
                *mode = FloatMode::default();
            } else if *mode != FloatMode::default() {
                self.float_mode(width, scalar, *mode);
            }
        }
        declared
    }

    fn float_mode(&mut self, width: usize, scalar: Scalar, mode: FloatMode) {
        use Feature as F;
        let mut declare = |execution_mode, capability, features: [Feature; 3]| {
            self.require_feature(capability, features[width]);
            self.require(capability);
            self.mode(execution_mode, &[scalar.bits()]);
        };
        match mode.denorms {
            Some(DenormMode::Preserve) => declare(
                Mode::DenormPreserve,
                Capability::DenormPreserve,
                [F::DenormPreserve16, F::DenormPreserve32, F::DenormPreserve64],
            ),
            Some(DenormMode::Flush) => declare(
                Mode::DenormFlushToZero,
                Capability::DenormFlushToZero,
                [F::DenormFlush16, F::DenormFlush32, F::DenormFlush64],
            ),
            None => {}
        }
        match mode.rounding {
            Some(RoundingMode::NearestEven) => declare(
                Mode::RoundingModeRTE,
                Capability::RoundingModeRTE,
                [F::RoundNearestEven16, F::RoundNearestEven32, F::RoundNearestEven64],
            ),
            Some(RoundingMode::TowardZero) => declare(
                Mode::RoundingModeRTZ,
                Capability::RoundingModeRTZ,
                [F::RoundTowardZero16, F::RoundTowardZero32, F::RoundTowardZero64],
            ),
            None => {}
        }
        if mode.preserve_signed_zero_inf_nan {
            declare(
                Mode::SignedZeroInfNanPreserve,
                Capability::SignedZeroInfNanPreserve,
                [F::SignedZeroInfNan16, F::SignedZeroInfNan32, F::SignedZeroInfNan64],
            );
        }
    }
}
