//! Image instructions.

use super::operands::Operands;
use super::ranges::Environment;
use super::types::Kind;
use super::{Compiler, Result, Value, malformed, unsupported};
use crate::evaluate::code::{ImageOperation, ImageStep, ImageType, Regs, Scope, Step, Texel, ZERO};
use crate::evaluate::number::Number;
use crate::evaluate::ranges::{Format, Rule};
use crate::evaluate::scalar::DIVIDE;
use crate::machine::{Dim, LookupKind, LookupOperand, is_resident};
use rspirv::dr::{Instruction, Operand};
use spirv::{ImageOperands as Mask, Op};

/// The optional operands of an instruction.
#[derive(Default)]
struct Options {
    by_role: Vec<(LookupOperand, Regs)>,
    sample: Option<u32>,
}

impl Options {
    fn get(&self, wanted: LookupOperand) -> &[u32] {
        self.by_role.iter().find(|(role, _)| *role == wanted).map_or(&[], |(_, regs)| regs)
    }
}

impl Compiler<'_> {
    pub(super) fn image(&mut self, inst: &Instruction) -> Result<bool> {
        let dense = without_residency(inst.class.opcode);
        let operation = match dense.unwrap_or(inst.class.opcode) {
            Op::ImageSparseTexelsResident => {
                let code = self.scalar(inst.id(0)?)?;
                let answer = self.apply(|a| is_resident(a.u(0)).map(u64::from), Number::WORD, Number::BOOL, &[code]);
                return self.define(inst, [answer]).map(|()| true);
            }
            Op::SampledImage | Op::Image => return self.pair_or_unpair(inst).map(|()| true),
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => self.lookup(inst, LookupKind::Sample, false)?,
            Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod => {
                self.lookup(inst, LookupKind::Sample, true)?
            }
            Op::ImageSampleProjImplicitLod | Op::ImageSampleProjExplicitLod => self.projected(inst, false)?,
            Op::ImageSampleProjDrefImplicitLod | Op::ImageSampleProjDrefExplicitLod => self.projected(inst, true)?,
            Op::ImageGather => self.lookup(inst, LookupKind::Gather(self.constant_of(inst.id(2)?)? as u32), false)?,
            Op::ImageDrefGather => self.lookup(inst, LookupKind::Gather(0), true)?,
            Op::ImageQueryLod => self.lookup(inst, LookupKind::QueryLevel, false)?,
            Op::ImageFetch | Op::ImageRead => ImageOperation::Read(self.texel(inst, 2)?),
            Op::ImageWrite => ImageOperation::Write(self.texel(inst, 3)?, self.regs(inst, 2)?),
            Op::ImageTexelPointer => {
                let sample = self.scalar(inst.id(2)?)?;
                ImageOperation::Pointer(Texel { coordinate: self.regs(inst, 1)?, level: ZERO, sample })
            }
            Op::ImageQuerySize => ImageOperation::Size { level: ZERO },
            Op::ImageQuerySizeLod => ImageOperation::Size { level: self.scalar(inst.id(1)?)? },
            Op::ImageQueryLevels => ImageOperation::Levels,
            Op::ImageQuerySamples => ImageOperation::Samples,
            _ => return Ok(false),
        };
        let (id, ty) = (inst.id(0)?, self.accessed_image(inst)?);
        let is_pointer = matches!(operation, ImageOperation::Pointer(_));
        if !is_pointer {
            self.require_uniform(id)?;
        } else if !self.view.has((inst.result()?, None), spirv::Decoration::NonUniform) {
            self.emit(Step::RequireUniform(self.scalar(id)?));
        }
        let mut results = Regs::new();
        if let Some(result_type) = inst.result_type {
            results.extend(self.registers_for(result_type)?);
            self.define(inst, results.clone())?;
        }
        let residency = (dense.is_some() && !results.is_empty()).then(|| results.remove(0));
        self.code.writes |= matches!(operation, ImageOperation::Write(..));
        self.emit(Step::Image(Box::new(ImageStep { ty, image: self.scalar(id)?, results, residency, operation })));
        Ok(true)
    }

    fn pair_or_unpair(&mut self, inst: &Instruction) -> Result<()> {
        let mut value = Value::default();
        for operand in 0..inst.operands.len() {
            value.regs.push(self.scalar(inst.id(operand)?)?);
            value.dynamic_descriptor |= self.value(inst.id(operand)?)?.dynamic_descriptor;
        }
        self.define_as(inst, value)
    }

    fn accessed_image(&self, inst: &Instruction) -> Result<ImageType> {
        let mut ty = self.types.get(self.value(inst.id(0)?)?.ty)?;
        if let Kind::Pointer { pointee, .. } = ty.kind {
            ty = self.types.get(pointee)?;
        }
        match ty.kind {
            Kind::Image(image) | Kind::SampledImage(image) => Ok(image),
            _ => Err(malformed("the operand is not an image")),
        }
    }

    fn lookup(&mut self, inst: &Instruction, kind: LookupKind, has_reference: bool) -> Result<ImageOperation> {
        let [_, sampler] = self.regs(inst, 0)?[..] else { return Err(malformed("the image has no sampler")) };
        let ty = self.accessed_image(inst)?;
        let options = self.options(inst, 2 + usize::from(has_reference || matches!(kind, LookupKind::Gather(_))))?;
        let is_explicit =
            !options.get(LookupOperand::Level).is_empty() || !options.get(LookupOperand::GradientX).is_empty();
        let needs_derivatives = match kind {
            LookupKind::Gather(_) => !options.get(LookupOperand::Bias).is_empty(),
            _ => !is_explicit,
        };
        if needs_derivatives {
            self.emit(Step::Converge(Scope::Quad));
        }
        let mut coordinate = self.regs(inst, 1)?;
        coordinate.truncate(spatial_lanes(ty.dim) + usize::from(ty.arrayed && kind != LookupKind::QueryLevel));
        let mut operands = options.by_role;
        operands.push((LookupOperand::Coordinate, coordinate));
        if has_reference {
            operands.push((LookupOperand::Reference, self.regs(inst, 2)?));
        }
        Ok(ImageOperation::Lookup { kind, sampler, operands })
    }

    /// A sample whose coordinate and reference are divided by the coordinate's next lane.
    fn projected(&mut self, inst: &Instruction, has_reference: bool) -> Result<ImageOperation> {
        let (whole, number) = (self.regs(inst, 1)?, self.operand_number(inst, 1)?);
        let spatial = spatial_lanes(self.accessed_image(inst)?.dim);
        let divisor = *whole.get(spatial).ok_or_else(|| malformed("the coordinate is too short"))?;
        let mut lookup = self.lookup(inst, LookupKind::Sample, has_reference)?;
        if let ImageOperation::Lookup { operands, .. } = &mut lookup {
            let is_divided = |role| matches!(role, LookupOperand::Coordinate | LookupOperand::Reference);
            for lane in operands.iter_mut().filter(|(role, _)| is_divided(*role)).flat_map(|(_, regs)| regs) {
                *lane = if self.code.estimates {
                    self.bound(Rule::Divide, Environment::of(Format::plain(number.width), true), &[*lane, divisor])
                } else {
                    self.apply(DIVIDE, number, number, &[*lane, divisor])
                };
            }
        }
        Ok(lookup)
    }

    fn texel(&mut self, inst: &Instruction, mask_at: usize) -> Result<Texel> {
        let options = self.options(inst, mask_at)?;
        let mut coordinate = self.regs(inst, 1)?;
        for (lane, &offset) in coordinate.iter_mut().zip(options.get(LookupOperand::Offset)) {
            *lane = self.apply(|a| Some(a.u(0).wrapping_add(a.u(1))), Number::WORD, Number::WORD, &[*lane, offset]);
        }
        let level = options.get(LookupOperand::Level).first().copied().unwrap_or(ZERO);
        Ok(Texel { coordinate, level, sample: options.sample.unwrap_or(ZERO) })
    }

    fn options(&self, inst: &Instruction, mask_at: usize) -> Result<Options> {
        let mut options = Options::default();
        let Some(&Operand::ImageOperands(mask)) = inst.operands.get(mask_at) else { return Ok(options) };
        let mut operands = mask_at + 1..;
        let mut next = || self.regs(inst, operands.next().unwrap_or_default());
        // The operands come in the order of their bits.
        for flag in (0..32).map(|bit| Mask::from_bits_retain(1 << bit)).filter(|&flag| mask.contains(flag)) {
            match flag {
                Mask::BIAS => options.by_role.push((LookupOperand::Bias, next()?)),
                Mask::LOD => options.by_role.push((LookupOperand::Level, next()?)),
                Mask::GRAD => {
                    options.by_role.extend([(LookupOperand::GradientX, next()?), (LookupOperand::GradientY, next()?)]);
                }
                Mask::CONST_OFFSET | Mask::OFFSET => options.by_role.push((LookupOperand::Offset, next()?)),
                Mask::CONST_OFFSETS | Mask::OFFSETS => {
                    let pairs = next()?;
                    let axis = |axis: usize| pairs.iter().skip(axis).step_by(2).copied().collect();
                    options.by_role.extend([(LookupOperand::OffsetsX, axis(0)), (LookupOperand::OffsetsY, axis(1))]);
                }
                Mask::SAMPLE => options.sample = next()?.first().copied(),
                Mask::MIN_LOD => options.by_role.push((LookupOperand::MinLevel, next()?)),
                // Memory here is coherent, and texels are as wide as the shader's values.
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => drop(next()?),
                Mask::NON_PRIVATE_TEXEL | Mask::VOLATILE_TEXEL | Mask::NONTEMPORAL => {}
                Mask::SIGN_EXTEND | Mask::ZERO_EXTEND => {}
                _ => return Err(unsupported(format_args!("the image operand {flag:?}"))),
            }
        }
        Ok(options)
    }
}

/// For a sparse instruction, the one that gives the same texel.
pub(super) fn without_residency(op: Op) -> Option<Op> {
    Some(match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseRead => Op::ImageRead,
        _ => return None,
    })
}

fn spatial_lanes(dim: Dim) -> usize {
    match dim {
        Dim::D1 | Dim::Buffer => 1,
        Dim::D2 => 2,
        Dim::D3 | Dim::Cube => 3,
    }
}
