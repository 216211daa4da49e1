//! The entry point's execution modes.

use super::error::{Result, malformed, unsupported};
use super::module::EntryPoint;
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::{
    DenormMode, DepthHint, FloatMode, InputTopology, Interlock, Modes, OutputTopology, RoundingMode, Scalar, Stage,
    TessPrimitive, TessSpacing, Type,
};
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
            let [x, y, z, _] = self.scope.func.lane_bits(size).unwrap_or_default().map(|bits| bits as u32);
            self.program.modes.workgroup_size = [x, y, z];
        }
        Ok(())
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
                    self.program.modes.workgroup_size[axis] = self.constant_word(inst.word(2 + axis)?)?;
                }
            }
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
            // Vulkan has no other origin, and to replace the depth follows from storing it.
            Mode::OriginUpperLeft | Mode::DepthReplacing => {}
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
