//! What says how exact a result is, and narrow numbers that are only kept in memory.

use super::types::Number;
use super::{Generator, Optional, ratios};
use shadewright_vocabulary::{Scalar, Stage};

impl Generator {
    pub fn declare_float_mode(&mut self) {
        if !self.has(Optional::FloatModes) {
            return;
        }
        self.is_strict = self.dice.chance(ratios::STRICT);
        let others = ["DenormPreserve", "DenormFlushToZero", "RoundingModeRTE", "RoundingModeRTZ"];
        let other = self.dice.maybe(ratios::FLOAT_MODE, &others);
        for mode in other.into_iter().chain(self.is_strict.then_some("SignedZeroInfNanPreserve")) {
            self.module.require(&[mode]);
            self.module.extend_before(4, "SPV_KHR_float_controls");
            self.module.mode("ExecutionMode", format_args!("{mode} 32"));
        }
    }

    /// A product and a sum, once with a decoration and once without, so that an optimiser is tempted to merge them.
    pub fn precision(&mut self) {
        let lanes = self.dice.range(1..=4);
        let ty = self.vector(Number::F32, lanes);
        let [a, b, c] = [(); 3].map(|()| self.own_operand(&ty));
        let mut decorations = [Some(self.dice.pick(&["NoContraction", "RelaxedPrecision"])), None];
        self.dice.shuffle(&mut decorations);
        for decoration in decorations.into_iter().take(self.dice.range(1..=2) as usize) {
            let product = self.op("FMul", &ty, format_args!("{a} {b}"));
            let sum = self.op("FAdd", &ty, format_args!("{product} {c}"));
            for value in [product, sum] {
                decoration.iter().for_each(|decoration| self.module.decorate(&value, decoration));
                self.observe(&value);
            }
        }
    }

    /// Widens a narrow number from a buffer or an input, and narrows another into a buffer or an output.
    pub fn narrow(&mut self) {
        let is_compute = self.stage == Stage::Compute;
        let scalar =
            self.dice.pick(&[Scalar::F16, Scalar::F16, Scalar::I16, if is_compute { Scalar::I8 } else { Scalar::F16 }]);
        if self.lacks(scalar) || !is_compute && !self.has(Optional::InputOutput16) {
            return self.precision();
        }
        let (signed, lanes) = (scalar.is_int() && self.dice.chance(ratios::SIGNED), self.dice.range(1..=4));
        let wide =
            self.vector(Number { scalar: if scalar.is_int() { Scalar::I32 } else { Scalar::F32 }, signed }, lanes);
        let narrow = self.vector(Number { scalar, signed }, lanes);
        let op = match (scalar.is_float(), signed) {
            (true, _) => "FConvert",
            (false, true) => "SConvert",
            (false, false) => "UConvert",
        };
        let (source, target) = if is_compute {
            let both = self.own_elements("narrow", &narrow, false);
            (Some(both.clone()), Some(both))
        } else {
            self.module.require(&["StorageInputOutput16"]);
            (self.input(&narrow), self.output(&narrow))
        };
        if let Some(source) = source {
            let value = self.load(&source);
            self.give(op, &wide, value);
        }
        if let Some(target) = target {
            let value = self.own_operand(&wide);
            let value = self.op(op, &narrow, value);
            if let Some(mode) =
                self.dice.maybe(ratios::ROUNDING_DECORATION, &["RTE", "RTZ"]).filter(|_| scalar.is_float())
            {
                self.module.decorate(&value, format_args!("FPRoundingMode {mode}"));
            }
            self.store(&target, &value);
        }
    }
}
