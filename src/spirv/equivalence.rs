//! Whether one pipeline computes what another allows.

use crate::machine::{Comparison, Inputs, Mismatch, Outcome, Reason, Stop, compare};
use crate::pipeline::Pipeline;

/// The answer for one set of inputs.
#[derive(Clone, Debug)]
pub enum Equivalence {
    Same {
        comparison: Comparison,
        allowed: Box<Outcome>,
    },
    Differs(Mismatch),
    /// The candidate's behaviour is undefined or endless, where the reference's is not.
    Stops(Stop),
    /// The reference has no defined result, or one of the two is beyond the evaluator.
    Unknown(Stop),
}

pub fn equivalence(reference: &Pipeline<'_>, candidate: &Pipeline<'_>, inputs: &Inputs) -> Equivalence {
    let allowed = match reference.allowed(inputs) {
        Ok(allowed) => allowed,
        Err(stop) => return Equivalence::Unknown(stop),
    };
    match candidate.run(inputs) {
        Ok(actual) => {
            let mut comparison = compare(&allowed, &actual);
            match comparison.mismatch.take() {
                Some(mismatch) => Equivalence::Differs(mismatch),
                None => Equivalence::Same { comparison, allowed: Box::new(allowed) },
            }
        }
        Err(stop) if matches!(stop.reason, Reason::Undefined(_) | Reason::BadInputs | Reason::OutOfFuel) => {
            Equivalence::Stops(stop)
        }
        // These show the evaluator's limits, since the module is valid.
        Err(stop) => Equivalence::Unknown(stop),
    }
}
