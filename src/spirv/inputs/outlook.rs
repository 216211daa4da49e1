//! One short run that says whether a comparison on some inputs would be worth making.

use super::complete;
use super::tries::work;
use crate::evaluate::Trials;
use crate::machine::{Inputs, Reason, Resources, Undefined};
use crate::module::Parsed;
use crate::pipeline::Pipeline;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// It takes more steps than it was given.
    Endless,
    /// It is undefined, or beyond the evaluator.
    Stops,
    /// It writes nothing that has a value.
    Silent,
    Writes,
}

/// With the steps that all lanes took. The run is given up after `most_steps`.
pub fn outlook(module: &Parsed, inputs: &Inputs, most_steps: u64) -> (Outlook, u64) {
    let modules = std::slice::from_ref(module);
    let Ok(inputs) = complete(modules, inputs) else { return (Outlook::Stops, 0) };
    let (Ok(pipeline), Ok(start)) = (Pipeline::new(modules, &inputs), Resources::new(&inputs)) else {
        return (Outlook::Stops, 0);
    };
    let mut trials = Trials::new(pipeline.modules());
    let mut trial = trials.by_ranges(&inputs, most_steps);
    let needs_estimates = match &trial.result {
        Ok(outcome) => work(outcome, &start) == 0,
        Err(stop) => matches!(stop.reason, Reason::Unspecified | Reason::Undefined(Undefined::Divergence)),
    };
    if needs_estimates {
        trial = trials.by_estimates(&inputs, most_steps);
    }
    let outlook = match &trial.result {
        Ok(outcome) if work(outcome, &start) > 0 => Outlook::Writes,
        Ok(_) => Outlook::Silent,
        Err(stop) if stop.reason == Reason::OutOfFuel || trial.work > most_steps => Outlook::Endless,
        Err(_) => Outlook::Stops,
    };
    (outlook, trial.work)
}
