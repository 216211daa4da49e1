//! The execution model and modes.

use super::operands::Operands;
use super::{Compiler, Id, Result, malformed, unsupported};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::Format;
use crate::machine::{DepthHint, InputTopology, Interlock, OutputTopology, Stage, TessPrimitive, TessSpacing};
use rspirv::dr::{Instruction, Module, Operand};
use rustc_apfloat::Round;
use spirv::{Decoration, ExecutionMode as Mode, ExecutionModel as Model};

pub(super) fn stage(entry: &Instruction) -> Result<Stage> {
    match entry.operands.first() {
        Some(Operand::ExecutionModel(Model::Vertex)) => Ok(Stage::Vertex),
        Some(Operand::ExecutionModel(Model::TessellationControl)) => Ok(Stage::TessControl),
        Some(Operand::ExecutionModel(Model::TessellationEvaluation)) => Ok(Stage::TessEval),
        Some(Operand::ExecutionModel(Model::Geometry)) => Ok(Stage::Geometry),
        Some(Operand::ExecutionModel(Model::Fragment)) => Ok(Stage::Fragment),
        Some(Operand::ExecutionModel(Model::GLCompute)) => Ok(Stage::Compute),
        _ => Err(unsupported("this execution model")),
    }
}

pub(super) fn declared(module: &Module, function: Id) -> impl Iterator<Item = (Mode, &Instruction)> {
    module.execution_modes.iter().filter_map(move |inst| match inst.operands[..] {
        [Operand::IdRef(target), Operand::ExecutionMode(mode), ..] if target == function => Some((mode, inst)),
        _ => None,
    })
}

/// For 16, 32 and 64 bits.
pub(super) struct FloatModes([Format; 3]);

impl FloatModes {
    pub fn new(module: &Module, function: Id) -> Result<Self> {
        let mut formats = [16, 32, 64].map(Format::plain);
        for (mode, inst) in declared(module, function) {
            let apply: fn(&mut Format) = match mode {
                Mode::DenormPreserve => |format| format.keeps_denormals = true,
                Mode::DenormFlushToZero => |format| format.flushes_denormals = true,
                Mode::SignedZeroInfNanPreserve => |format| format.keeps_specials = true,
                Mode::RoundingModeRTE => |format| format.rounding = Some(Round::NearestTiesToEven),
                Mode::RoundingModeRTZ => |format| format.rounding = Some(Round::TowardZero),
                _ => continue,
            };
            let width = inst.word(2)?;
            let format = formats.iter_mut().find(|format| u32::from(format.width) == width);
            apply(format.ok_or_else(|| malformed(format!("no float has {width} bits")))?);
        }
        Ok(Self(formats))
    }

    pub fn format(&self, width: u8) -> Format {
        self.0[usize::from(width / 32)]
    }

    pub fn number(&self, width: u8) -> Number {
        let format = self.format(width);
        Number { width, flush: format.flushes_denormals, toward_zero: format.rounding == Some(Round::TowardZero) }
    }
}

impl Compiler<'_> {
    pub(super) fn execution_modes(&mut self, function: Id) -> Result<()> {
        for (mode, inst) in declared(self.module, function) {
            match mode {
                Mode::LocalSize => self.code.modes.workgroup_size = [inst.word(2)?, inst.word(3)?, inst.word(4)?],
                Mode::LocalSizeId => {
                    for axis in 0..3 {
                        self.code.modes.workgroup_size[axis] = self.size_of(inst.id(2 + axis)?)? as u32;
                    }
                }
                Mode::Invocations => self.code.modes.invocations = inst.word(2)?,
                Mode::OutputVertices => self.code.modes.output_vertices = inst.word(2)?,
                _ => self.flag_mode(mode)?,
            }
        }
        let is_size = |&target: &_| self.view.builtin(target) == Some(spirv::BuiltIn::WorkgroupSize);
        let may_have_size = self.code.modes.stage == Stage::Compute;
        let size = may_have_size.then(|| self.view.decorated(Decoration::BuiltIn).find(is_size)).flatten();
        if let Some((id, _)) = size {
            for (axis, register) in self.value(id)?.regs.clone().into_iter().enumerate().take(3) {
                let size = self.constant_in(register).ok_or_else(|| malformed("the workgroup size is not constant"))?;
                self.code.modes.workgroup_size[axis] = size as u32;
            }
        }
        self.code.modes.layer_viewport_relative = self.view.decorated(Decoration::ViewportRelativeNV).next().is_some();
        Ok(())
    }

    fn flag_mode(&mut self, mode: Mode) -> Result<()> {
        let modes = &mut self.code.modes;
        match mode {
            Mode::Triangles if modes.stage == Stage::Geometry => modes.input_topology = InputTopology::Triangles,
            Mode::InputPoints => modes.input_topology = InputTopology::Points,
            Mode::InputLines => modes.input_topology = InputTopology::Lines,
            Mode::InputLinesAdjacency => modes.input_topology = InputTopology::LinesAdjacency,
            Mode::InputTrianglesAdjacency => modes.input_topology = InputTopology::TrianglesAdjacency,
            Mode::OutputPoints => modes.output_topology = OutputTopology::Points,
            Mode::OutputLineStrip => modes.output_topology = OutputTopology::LineStrip,
            Mode::OutputTriangleStrip => modes.output_topology = OutputTopology::TriangleStrip,
            Mode::Triangles => modes.tess_primitive = Some(TessPrimitive::Triangles),
            Mode::Quads => modes.tess_primitive = Some(TessPrimitive::Quads),
            Mode::Isolines => modes.tess_primitive = Some(TessPrimitive::Isolines),
            Mode::SpacingEqual => modes.tess_spacing = Some(TessSpacing::Equal),
            Mode::SpacingFractionalEven => modes.tess_spacing = Some(TessSpacing::FractionalEven),
            Mode::SpacingFractionalOdd => modes.tess_spacing = Some(TessSpacing::FractionalOdd),
            Mode::VertexOrderCw => modes.tess_clockwise = Some(true),
            Mode::VertexOrderCcw => modes.tess_clockwise = Some(false),
            Mode::PointMode => modes.tess_point_mode = true,
            Mode::DerivativeGroupQuadsKHR => modes.square_quads = true,
            Mode::EarlyFragmentTests => modes.early_fragment_tests = true,
            Mode::DepthGreater => modes.depth_hint = Some(DepthHint::Greater),
            Mode::DepthLess => modes.depth_hint = Some(DepthHint::Less),
            Mode::DepthUnchanged => modes.depth_hint = Some(DepthHint::Unchanged),
            Mode::PixelInterlockOrderedEXT => modes.interlock = Some(Interlock::PixelOrdered),
            Mode::PixelInterlockUnorderedEXT => modes.interlock = Some(Interlock::PixelUnordered),
            Mode::SampleInterlockOrderedEXT => modes.interlock = Some(Interlock::SampleOrdered),
            Mode::SampleInterlockUnorderedEXT => modes.interlock = Some(Interlock::SampleUnordered),
            // Read where they matter.
            Mode::Xfb | Mode::DenormFlushToZero | Mode::RoundingModeRTZ => {}
            // The ranges are those of a module without it, which allow no less.
            Mode::FPFastMathDefault => {}
            // What the evaluator does anyway.
            Mode::OriginUpperLeft
            | Mode::DepthReplacing
            | Mode::StencilRefReplacingEXT
            | Mode::PostDepthCoverage
            | Mode::QuadDerivativesKHR
            | Mode::DenormPreserve
            | Mode::RoundingModeRTE
            | Mode::SignedZeroInfNanPreserve
            | Mode::DerivativeGroupLinearKHR
            | Mode::RequireFullQuadsKHR
            | Mode::MaximallyReconvergesKHR
            | Mode::SubgroupUniformControlFlowKHR => {}
            _ => return Err(unsupported(format_args!("the {mode:?} mode"))),
        }
        Ok(())
    }
}
