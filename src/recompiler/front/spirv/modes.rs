//! The entry point's execution modes.

use super::error::{Result, malformed, unsupported};
use super::module::EntryPoint;
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{
    DenormMode, DepthHint, DerivativeGroup, FloatMode, InputTopology, Interlock, Modes, OutputTopology, RoundingMode,
    Scalar, Stage, SubgroupRules, TessPrimitive, TessSpacing, Type, Value,
};
use crate::target::SpirvVersion;
use spirv::ExecutionMode as Mode;

impl Translator<'_> {
    pub fn read_modes(&mut self, entry: &EntryPoint) -> Result<()> {
        for inst in std::mem::take(&mut self.declarations.modes) {
            if inst.operands.first() == Some(&entry.function) {
                self.read_mode(&inst).map_err(|error| error.at(inst.offset))?;
            }
        }
        if let (Some(inst), Stage::Compute) = (self.declarations.workgroup_size, self.program.stage) {
            let size = self.value_of_type(inst.word(1)?, Type::new(Scalar::I32, 3));
            let size = size.map_err(|error| error.at(inst.offset))?;
            for (axis, length) in self.builder().lanes(size).into_iter().enumerate() {
                self.set_workgroup_length(axis, length);
            }
        }
        if self.program.modes.workgroup_size.contains(&0) {
            return Err(malformed!("a length of the workgroup is 0{}", self.with_given_constants()).at(entry.offset));
        }
        self.program.modes.forgets_outputs = self.program.stage == Stage::Geometry;
        let declared = &self.declarations;
        self.program.modes.subgroup_rules = match self.words[1] >= SpirvVersion::V1_6.word() {
            true => SubgroupRules::Varying,
            false if declared.has_subgroup_extensions && !declared.has_core_subgroups => SubgroupRules::Extensions,
            false => SubgroupRules::Core,
        };
        Ok(())
    }

    /// Whether a mode may change what a conversion gives. Constants ask this before the modes are read.
    pub fn may_round_otherwise(&self) -> bool {
        let modes = [Mode::RoundingModeRTZ, Mode::DenormFlushToZero].map(|mode| mode as u32);
        self.declarations.modes.iter().any(|inst| inst.operands.get(1).is_some_and(|mode| modes.contains(mode)))
    }

    fn set_workgroup_length(&mut self, axis: usize, length: Value) {
        let spec = self.spec_of(length);
        let default = spec.map(|spec| self.program.spec_constants[spec].default.max(1));
        let bits = default.or(self.scope.func.bits(length)).unwrap_or(0);
        (self.program.modes.workgroup_size[axis], self.program.modes.specialised_workgroup_size[axis]) =
            (bits as u32, spec);
    }

    fn read_mode(&mut self, inst: &Instruction) -> Result<()> {
        let mode = inst.enumerant(1, "execution mode", Mode::from_u32)?;
        let (stage, modes) = (self.program.stage, &mut self.program.modes);
        match (mode, stage) {
            (Mode::Xfb, _) => self.declarations.captures = true,
            (Mode::DenormPreserve, _) => float_mode(modes, inst)?.denorms = Some(DenormMode::Preserve),
            (Mode::DenormFlushToZero, _) => float_mode(modes, inst)?.denorms = Some(DenormMode::Flush),
            (Mode::RoundingModeRTE, _) => float_mode(modes, inst)?.rounding = Some(RoundingMode::NearestEven),
            (Mode::RoundingModeRTZ, _) => float_mode(modes, inst)?.rounding = Some(RoundingMode::TowardZero),
            (Mode::SignedZeroInfNanPreserve, _) => float_mode(modes, inst)?.preserve_signed_zero_inf_nan = true,
            (Mode::LocalSize, Stage::Compute) => modes.workgroup_size = [inst.word(2)?, inst.word(3)?, inst.word(4)?],
            (Mode::LocalSizeId, Stage::Compute) => {
                for axis in 0..3 {
                    let length = self.value_of_type(inst.word(2 + axis)?, Type::I32)?;
                    self.set_workgroup_length(axis, length);
                }
            }
            (Mode::DerivativeGroupQuadsKHR, Stage::Compute) => modes.derivative_group = Some(DerivativeGroup::Quads),
            (Mode::DerivativeGroupLinearKHR, Stage::Compute) => modes.derivative_group = Some(DerivativeGroup::Linear),
            (Mode::OutputVertices, Stage::TessControl | Stage::TessEval | Stage::Geometry) => {
                modes.output_vertices = inst.word(2)?;
            }
            (Mode::Invocations, Stage::Geometry) => modes.invocations = inst.word(2)?,
            _ => set_switch(modes, mode, stage)
                .ok_or_else(|| unsupported!("execution mode {mode:?} in the {stage} stage"))?,
        }
        Ok(())
    }
}

fn float_mode<'a>(modes: &'a mut Modes, inst: &Instruction) -> Result<&'a mut FloatMode> {
    match inst.word(2)? {
        16 => Ok(&mut modes.float_controls.f16),
        32 => Ok(&mut modes.float_controls.f32),
        64 => Ok(&mut modes.float_controls.f64),
        width => Err(malformed!("a float mode is for a width of {width}")),
    }
}

/// Sets a mode that has no operand, if the stage has it.
fn set_switch(modes: &mut Modes, mode: Mode, stage: Stage) -> Option<()> {
    match stage {
        Stage::TessControl | Stage::TessEval => match mode {
            Mode::Triangles => modes.tess_primitive = Some(TessPrimitive::Triangles),
            Mode::Quads => modes.tess_primitive = Some(TessPrimitive::Quads),
            Mode::Isolines => modes.tess_primitive = Some(TessPrimitive::Isolines),
            Mode::SpacingEqual => modes.tess_spacing = Some(TessSpacing::Equal),
            Mode::SpacingFractionalOdd => modes.tess_spacing = Some(TessSpacing::FractionalOdd),
            Mode::SpacingFractionalEven => modes.tess_spacing = Some(TessSpacing::FractionalEven),
            Mode::VertexOrderCw => modes.tess_clockwise = Some(true),
            Mode::VertexOrderCcw => modes.tess_clockwise = Some(false),
            Mode::PointMode => modes.tess_point_mode = true,
            _ => return None,
        },
        Stage::Geometry => match mode {
            Mode::InputPoints => modes.input_topology = InputTopology::Points,
            Mode::InputLines => modes.input_topology = InputTopology::Lines,
            Mode::InputLinesAdjacency => modes.input_topology = InputTopology::LinesAdjacency,
            Mode::Triangles => modes.input_topology = InputTopology::Triangles,
            Mode::InputTrianglesAdjacency => modes.input_topology = InputTopology::TrianglesAdjacency,
            Mode::OutputPoints => modes.output_topology = OutputTopology::Points,
            Mode::OutputLineStrip => modes.output_topology = OutputTopology::LineStrip,
            Mode::OutputTriangleStrip => modes.output_topology = OutputTopology::TriangleStrip,
            _ => return None,
        },
        Stage::Fragment => match mode {
            // Vulkan has no other origin, and to replace the depth or the stencil follows from storing it.
            Mode::OriginUpperLeft | Mode::DepthReplacing | Mode::StencilRefReplacingEXT => {}
            Mode::EarlyFragmentTests => modes.early_fragment_tests = true,
            Mode::DepthGreater => modes.depth_hint = Some(DepthHint::Greater),
            Mode::DepthLess => modes.depth_hint = Some(DepthHint::Less),
            Mode::DepthUnchanged => modes.depth_hint = Some(DepthHint::Unchanged),
            Mode::PixelInterlockOrderedEXT => modes.interlock = Some(Interlock::PixelOrdered),
            Mode::PixelInterlockUnorderedEXT => modes.interlock = Some(Interlock::PixelUnordered),
            Mode::SampleInterlockOrderedEXT => modes.interlock = Some(Interlock::SampleOrdered),
            Mode::SampleInterlockUnorderedEXT => modes.interlock = Some(Interlock::SampleUnordered),
            _ => return None,
        },
        Stage::Vertex | Stage::Compute => return None,
    }
    Some(())
}
