//! What must be known of the whole program before its first instruction is translated.

use crate::Profile;
use crate::front::maxwell::encoding::{Instruction, Mnemonic, Name};
use crate::front::maxwell::flow::Code;
use crate::ir::{DenormMode, FloatControls, FloatMode, Scalar};
use crate::target::Feature;

#[derive(Default)]
pub struct Survey {
    /// Some instruction flushes `f32` denormals; some needs them.
    flushes: bool,
    keeps_denormals: bool,
    /// Which invocations run together shows.
    pub is_convergent: bool,
    /// Some instruction takes values from the other invocations of its quad.
    pub uses_quads: bool,
    /// Some result depends on all 32 lanes.
    pub spans_warp: bool,
    /// Some instruction works on the host's lanes.
    pub uses_lanes: bool,
    pub reads_outputs: bool,
    /// Invocations talk through buffers or images.
    pub orders_memory: bool,
    /// A bit for each attribute vector that is interpolated at the centroid, and for each that is anywhere else.
    pub at_centroid: u64,
    pub elsewhere: u64,
}

impl Survey {
    pub fn of<'a>(programs: impl Iterator<Item = &'a Code>) -> Self {
        let mut survey = Self::default();
        programs.flat_map(|code| &code.items).for_each(|item| survey.note(&item.inst));
        survey.is_convergent |= survey.uses_quads || survey.uses_lanes;
        survey
    }

    #[inline]
    fn note(&mut self, inst: &Instruction) {
        use Mnemonic::*;
        match inst.mnemonic() {
            Fadd | Fadd32i | Fmul | Fmul32i | Ffma | Ffma32i | Fmnmx | Fcmp | Fset | Fsetp => {
                self.note_denormals(inst, inst.is(Name::Round));
            }
            F2f => match (inst.spelling(Name::Type), inst.spelling(Name::DestType)) {
                ("F64", "F32") => self.note_denormals(inst, inst.is(Name::Round)),
                ("F32", _) => self.note_denormals(inst, false),
                _ => {}
            },
            // Only rounding up or down can tell a denormal from zero.
            F2i if inst.spelling(Name::Type) == "F32" && matches!(inst.get(Name::Round), 1 | 2) => {
                self.note_denormals(inst, false)
            }
            Fswzadd => {
                self.note_denormals(inst, inst.is(Name::Round));
                self.uses_quads = true;
            }
            Tex | Texs | Tmml => self.uses_quads = true,
            Shfl => {
                let is_within_quad = inst.get(Name::C) == super::warp::QUAD_BOUNDS;
                (self.uses_quads, self.uses_lanes) = (true, true);
                self.spans_warp |= !is_within_quad;
            }
            Vote => (self.uses_lanes, self.spans_warp) = (true, true),
            S2r | Cs2r if super::system::LANE_MASKS.contains(&inst.get(Name::System)) => {
                (self.uses_lanes, self.spans_warp) = (true, true);
            }
            Bar => (self.is_convergent, self.orders_memory) = (true, true),
            Membar | Cctl => self.orders_memory = true,
            Ald if inst.is(Name::Output) => (self.reads_outputs, self.is_convergent) = (true, true),
            Ipa => {
                // Away from the centre, the position and 1 / w come from their derivatives.
                self.uses_quads |= inst.spelling(Name::Mode) == "OFFSET";
                let vectors = if !inst.is(Name::Indexed) || inst.get(Name::A) == 255 {
                    1 << (inst.get(Name::Offset) / 16)
                } else {
                    u64::MAX
                };
                *if inst.get(Name::Mode) == 1 { &mut self.at_centroid } else { &mut self.elsewhere } |= vectors;
            }
            _ => {}
        }
    }

    /// Directed rounding works with differences that may be denormal.
    fn note_denormals(&mut self, inst: &Instruction, is_directed: bool) {
        self.flushes |= inst.is(Name::Flush);
        self.keeps_denormals |= is_directed || !inst.is(Name::Flush);
    }

    /// SPIR-V flushes for a whole module or not at all.
    pub fn flushes_by_mode(&self, profile: &Profile) -> bool {
        self.flushes && !self.keeps_denormals && profile.has(Feature::DenormFlush32)
    }

    /// As much of the guest's behaviour as the host can promise, for each type in `float_types`.
    pub fn float_controls(&self, profile: &Profile, float_types: u8) -> FloatControls {
        let mode = |scalar: Scalar, keeps: bool, [preserve, special]: [Feature; 2]| {
            let is_used = float_types >> scalar as u8 & 1 != 0;
            FloatMode {
                denorms: (is_used && keeps && profile.has(preserve)).then_some(DenormMode::Preserve),
                rounding: None,
                preserve_signed_zero_inf_nan: is_used && profile.has(special),
            }
        };
        let mut f32 = mode(Scalar::F32, self.keeps_denormals, [Feature::DenormPreserve32, Feature::SignedZeroInfNan32]);
        if self.flushes_by_mode(profile) {
            f32.denorms = Some(DenormMode::Flush);
        }
        FloatControls {
            f16: mode(Scalar::F16, true, [Feature::DenormPreserve16, Feature::SignedZeroInfNan16]),
            f32,
            f64: mode(Scalar::F64, true, [Feature::DenormPreserve64, Feature::SignedZeroInfNan64]),
        }
    }
}
