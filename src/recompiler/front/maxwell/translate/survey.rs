//! What must be known of the whole program before its first instruction is translated.

use crate::Profile;
use crate::front::maxwell::encoding::{Instruction, Mnemonic, Name};
use crate::front::maxwell::flow::{Code, InterlockCall, ORDERING_TICKET};
use crate::ir::{DenormMode, FloatControls, FloatMode, Scalar};
use crate::target::Feature;

/// About how many IR instructions it takes to flush the operands and the result of one instruction.
const COST_OF_FLUSHING: u64 = 8;
/// Likewise to round one result in integers.
const COST_OF_ROUNDING: u64 = 100;

/// Likewise to give an instruction its `f32` denormals in a module that flushes. `None` if it cannot tell them from zeros.
#[inline]
pub fn cost_of_keeping_denormals(inst: &Instruction) -> Option<u64> {
    use Mnemonic::*;
    match inst.mnemonic() {
        Fadd | Fadd32i | Fmnmx | Fcmp | Fset | Fsetp => Some(32),
        Fmul | Fmul32i => Some(COST_OF_ROUNDING),
        Ffma | Ffma32i => Some(2 * COST_OF_ROUNDING),
        F2f => match (inst.spelling(Name::Type), inst.spelling(Name::DestType)) {
            ("F64", "F32") | ("F32", "F64") => Some(COST_OF_ROUNDING),
            ("F32", _) => Some(8),
            _ => None,
        },
        // Only rounding up or down can tell a denormal from zero.
        F2i if inst.spelling(Name::Type) == "F32" && matches!(inst.get(Name::Round), 1 | 2) => Some(8),
        // It may become a derivative, which obeys the mode, so no number of other instructions outweighs it.
        Fswzadd => Some(u32::MAX.into()),
        _ => None,
    }
}

#[derive(Default)]
pub struct Survey {
    /// How many instructions flush `f32` denormals, and what those that need them cost in a module that flushes.
    flushing: u32,
    cost_of_keeping: u64,
    /// SPIR-V flushes for a whole module or not at all. This one does.
    pub flushes_by_mode: bool,
    /// It does although some instruction needs denormals.
    pub keeps_by_hand: bool,
    /// Which invocations run together shows.
    pub is_convergent: bool,
    /// Some instruction takes values from the other invocations of its quad.
    pub uses_quads: bool,
    /// Some result depends on all 32 lanes.
    pub spans_warp: bool,
    /// Some instruction works on the host's lanes.
    pub uses_lanes: bool,
    pub reads_outputs: bool,
    pub kills: bool,
    /// It may have an interlock; and the calls that were found to begin and end one.
    pub reads_ticket: bool,
    pub interlock_calls: Vec<InterlockCall>,
    /// Invocations talk through buffers or images.
    pub orders_memory: bool,
    pub has_wide_shared_atomics: bool,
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
            Fadd | Fadd32i | Fmul | Fmul32i | Ffma | Ffma32i | Fmnmx | Fcmp | Fset | Fsetp | F2f | F2i => {
                self.note_denormals(inst);
            }
            Fswzadd => {
                self.note_denormals(inst);
                self.uses_quads = true;
            }
            Tex | Texs | Tmml => self.uses_quads = true,
            Shfl => {
                let is_within_quad = inst.get(Name::C) == super::warp::QUAD_BOUNDS;
                (self.uses_quads, self.uses_lanes) = (true, true);
                self.spans_warp |= !is_within_quad;
            }
            Vote if !inst.has(Name::Mode) => (self.uses_lanes, self.spans_warp) = (true, true),
            S2r | Cs2r if super::system::LANE_MASKS.contains(&inst.get(Name::System)) => {
                (self.uses_lanes, self.spans_warp) = (true, true);
            }
            S2r => self.reads_ticket |= inst.get(Name::System) == ORDERING_TICKET,
            Kil => self.kills = true,
            Bar => (self.is_convergent, self.orders_memory) = (true, true),
            Atoms => self.has_wide_shared_atomics |= inst.is(Name::Size) || inst.spelling(Name::Type).ends_with("64"),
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

    #[inline]
    fn note_denormals(&mut self, inst: &Instruction) {
        let Some(cost) = cost_of_keeping_denormals(inst) else { return };
        if inst.is(Name::Flush) {
            self.flushing += 1;
        } else {
            self.cost_of_keeping += cost;
        }
        // These round by differences that may be denormal, or else in integers.
        let rounds_by_difference = || match inst.mnemonic() {
            Mnemonic::F2f => inst.spelling(Name::Type) == "F64",
            mnemonic => matches!(mnemonic, Mnemonic::Fadd | Mnemonic::Fswzadd),
        };
        if inst.is(Name::Round) && rounds_by_difference() {
            self.cost_of_keeping += COST_OF_ROUNDING;
        }
    }

    /// Takes the mode that leaves less to do by hand. Unless denormals must be exact, to flush by hand costs nothing.
    pub fn choose_denormal_mode(&mut self, profile: &Profile, is_exact: bool) {
        let cost_of_flushing = if is_exact { COST_OF_FLUSHING * u64::from(self.flushing) } else { 0 };
        self.flushes_by_mode =
            self.flushing > 0 && self.cost_of_keeping <= cost_of_flushing && profile.has(Feature::DenormFlush32);
        self.keeps_by_hand = self.flushes_by_mode && self.cost_of_keeping > 0;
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
        let keeps_denormals = self.cost_of_keeping > 0;
        let mut f32 = mode(Scalar::F32, keeps_denormals, [Feature::DenormPreserve32, Feature::SignedZeroInfNan32]);
        if self.flushes_by_mode {
            f32.denorms = Some(DenormMode::Flush);
        }
        FloatControls {
            f16: mode(Scalar::F16, true, [Feature::DenormPreserve16, Feature::SignedZeroInfNan16]),
            f32,
            f64: mode(Scalar::F64, true, [Feature::DenormPreserve64, Feature::SignedZeroInfNan64]),
        }
    }
}
