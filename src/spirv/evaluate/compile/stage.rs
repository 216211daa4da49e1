//! Instructions that involve other lanes or the pipeline.

use super::operands::Operands;
use super::ranges::Environment;
use super::{Compiler, Result, malformed, unsupported};
use crate::evaluate::code::{InterpolateAt, Reg, Regs, Scope, Step};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::{Format, Rule};
use crate::evaluate::scalar::{ADD, MAGNITUDE, SUBTRACT};
use rspirv::dr::Instruction;
use spirv::{GlslStd450Op as Glsl, Op};

/// The bit of a lane's index in its quad that tells columns, or rows, apart.
const ACROSS: u8 = 1;
const DOWN: u8 = 2;

impl Compiler<'_> {
    pub(super) fn stage_operation(&mut self, inst: &Instruction) -> Result<bool> {
        match inst.class.opcode {
            Op::ControlBarrier => {
                self.emit(Step::Converge(self.scope(inst)?));
                self.emit(Step::Barrier);
            }
            // Lanes take turns, and no two fragments share a pixel.
            Op::MemoryBarrier => {}
            Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => self.emit(Step::Converge(Scope::Quad)),
            Op::DemoteToHelperInvocation => self.emit(Step::Demote),
            Op::IsHelperInvocationEXT => {
                let dst = self.register();
                self.emit(Step::IsHelper(dst));
                self.define(inst, [dst])?;
            }
            Op::ReadClockKHR => {
                let anything = self.anything();
                self.define_filled(inst, anything)?;
            }
            Op::EmitVertex => self.emit(Step::EmitVertex(0)),
            Op::EndPrimitive => self.emit(Step::EndPrimitive(0)),
            Op::EmitStreamVertex => self.emit(Step::EmitVertex(self.stream(inst)?)),
            Op::EndStreamPrimitive => self.emit(Step::EndPrimitive(self.stream(inst)?)),
            Op::DPdx | Op::DPdxFine => self.derivative(inst, &[ACROSS], true)?,
            Op::DPdy | Op::DPdyFine => self.derivative(inst, &[DOWN], true)?,
            Op::Fwidth | Op::FwidthFine => self.derivative(inst, &[ACROSS, DOWN], true)?,
            Op::DPdxCoarse => self.derivative(inst, &[ACROSS], false)?,
            Op::DPdyCoarse => self.derivative(inst, &[DOWN], false)?,
            Op::FwidthCoarse => self.derivative(inst, &[ACROSS, DOWN], false)?,
            _ => return self.subgroup(inst),
        }
        Ok(true)
    }

    pub(super) fn scope(&self, inst: &Instruction) -> Result<Scope> {
        match spirv::Scope::from_u32(self.constant_of(inst.id(0)?)? as u32) {
            Some(spirv::Scope::Workgroup) => Ok(Scope::Group),
            Some(spirv::Scope::Subgroup) => Ok(Scope::Subgroup),
            _ => Err(unsupported("this execution scope")),
        }
    }

    fn stream(&self, inst: &Instruction) -> Result<u32> {
        match self.constant_of(inst.id(0)?)? {
            stream @ 0..4 => Ok(stream as u32),
            stream => Err(unsupported(format_args!("stream {stream}"))),
        }
    }

    /// Along one axis, or the sum of the sizes along both.
    fn derivative(&mut self, inst: &Instruction, axes: &[u8], fine: bool) -> Result<()> {
        let (lanes, number) = (self.regs(inst, 0)?, self.result_number(inst)?);
        self.emit(Step::Converge(Scope::Quad));
        let may_be_coarse = !fine || matches!(inst.class.opcode, Op::DPdx | Op::DPdy | Op::Fwidth);
        let lane = |src| {
            if self.code.ranges {
                return self.derivative_range(src, number, axes, may_be_coarse);
            }
            let differences: Regs = axes.iter().map(|&axis| self.difference(src, number, axis, fine)).collect();
            let [x, y] = differences[..] else { return differences[0] };
            let sizes = [x, y].map(|difference| self.apply(MAGNITUDE, number, number, &[difference]));
            self.apply(ADD, number, number, &sizes)
        };
        let regs: Regs = lanes.into_iter().map(lane).collect();
        self.define(inst, regs)
    }

    fn difference(&mut self, src: Reg, number: Number, axis: u8, fine: bool) -> Reg {
        let keep = if fine { (ACROSS | DOWN) & !axis } else { 0 };
        let ends = self.quad_pair(src, keep, [axis, 0]);
        self.apply(SUBTRACT, number, number, &ends)
    }

    fn quad_pair(&mut self, src: Reg, keep: u8, lanes: [u8; 2]) -> [Reg; 2] {
        lanes.map(|set| {
            let dst = self.register();
            self.emit(Step::QuadRead { dst, src, keep, set });
            dst
        })
    }

    /// A coarse derivative may come from either row or column. No float mode binds any.
    fn derivative_range(&mut self, src: Reg, number: Number, axes: &[u8], may_be_coarse: bool) -> Reg {
        let environment = Environment::of(Format::plain(number.width), false);
        let along = |&axis: &u8| {
            let other = (ACROSS | DOWN) & !axis;
            let pairs: &[_] =
                if may_be_coarse { &[(0, [axis, 0]), (0, [axis | other, other])] } else { &[(other, [axis, 0])] };
            let difference = |&(keep, lanes)| {
                let ends = self.quad_pair(src, keep, lanes);
                self.bound(Rule::Subtract, environment, &ends)
            };
            let differences: Regs = pairs.iter().map(difference).collect();
            self.bound(Rule::Either, environment, &differences)
        };
        let derivatives: Regs = axes.iter().map(along).collect();
        let [x, y] = derivatives[..] else { return derivatives[0] };
        let sizes = [x, y].map(|derivative| self.bound(Rule::Magnitude, environment, &[derivative]));
        self.bound(Rule::Add, environment, &sizes)
    }

    pub(super) fn interpolate(&mut self, inst: &Instruction, op: Glsl) -> Result<Regs> {
        let at = match op {
            Glsl::InterpolateAtCentroid => InterpolateAt::Centroid,
            Glsl::InterpolateAtSample => InterpolateAt::Sample(self.scalar(inst.id(3)?)?),
            _ => InterpolateAt::Offset(
                self.regs(inst, 3)?[..].try_into().map_err(|_| malformed("the offset is no pair"))?,
            ),
        };
        let pointer = self.pointer(inst.id(2)?)?.register;
        let results = self.registers_for(inst.ty()?)?;
        for (dst, offset) in results.clone().zip(0..) {
            self.emit(Step::Interpolate { dst, pointer, offset, at });
        }
        Ok(results.collect())
    }
}
