//! Whether one pipeline computes what another allows. docs/compare.md gives the rules.
//!
//! The reference's ranges come first, since they hold exact code to its bits. They give up on long inexact expressions,
//! so whatever they leave open is then compared by estimates.

mod estimates;

use crate::evaluate::{Descriptor, Evaluator, FUEL, Floats, Lookups, MISFIT, evaluate, run_all, work_of};
use crate::machine::{
    Comparison, Inputs, Mismatch, Order, Outcome, Reason, Resources, Site, Stop, Undefined, compare, compare_written,
};
use crate::pipeline::Pipeline;
use rspirv::dr::Module;
use spirv::Decoration;

/// The answer for one set of inputs.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "one is made for each run, and none is stored")]
pub enum Equivalence {
    /// Something that the reference wrote was compared, unless it has no instruction that writes.
    Same {
        comparison: Comparison,
        allowed: Box<Outcome>,
    },
    Differs(Mismatch),
    /// The candidate's behaviour is undefined or endless, where the reference's is not.
    Stops(Stop),
    /// The reference has no defined result, or one of the two is beyond the evaluator, or nothing could be compared.
    Unknown(Stop),
}

pub fn equivalence(reference: &Pipeline<'_>, candidate: &Pipeline<'_>, inputs: &Inputs) -> Equivalence {
    explained_equivalence(reference, candidate, inputs).0
}

/// A scalar that differs, and the two runs that it is from.
pub struct Evidence {
    pub site: Site,
    pub allowed: Outcome,
    pub actual: Outcome,
}

/// As [`equivalence`], with the scalar that differs if there is one.
pub fn explained_equivalence(
    reference: &Pipeline<'_>,
    candidate: &Pipeline<'_>,
    inputs: &Inputs,
) -> (Equivalence, Option<Evidence>) {
    let judged = Resources::new(inputs).map_err(Halt::Unknown).and_then(|start| {
        Pair { reference: reference.modules(), candidate: candidate.modules(), inputs, start, order: None }.judge()
    });
    match judged {
        Ok(Compared { mut comparison, allowed, actual, .. }) => match comparison.mismatch.take() {
            Some(mismatch) => {
                (Equivalence::Differs(mismatch), comparison.site.map(|site| Evidence { site, allowed, actual }))
            }
            None => (Equivalence::Same { comparison, allowed: Box::new(allowed) }, None),
        },
        Err(Halt::Blamed(stop)) => (Equivalence::Stops(stop), None),
        Err(Halt::Unknown(stop)) => (Equivalence::Unknown(stop), None),
    }
}

/// A candidate that runs out of fuel is only blamed if the reference needs less than this.
const MODEST_FUEL: u64 = FUEL / 32;

/// The steps of all lanes that a stage of the reference may take.
const MAX_WORK: u64 = 1 << 26;

/// The work after which a candidate counts as out of fuel, so that an endless loop in many lanes is not waited for.
fn patience(reference: &[Evaluator<'_>]) -> Option<u64> {
    Some((1 << 25) + 64 * work_of(reference))
}

enum Halt {
    Blamed(Stop),
    Unknown(Stop),
}

impl Halt {
    fn of_candidate(stop: Stop, reference: &[Evaluator<'_>]) -> Self {
        let is_blamed = match stop.reason {
            Reason::Undefined(_) | Reason::BadInputs => true,
            Reason::OutOfFuel => reference.iter().all(|stage| stage.probe.most_fuel < MODEST_FUEL),
            // The validator cannot count the parts of an array whose length is specialised.
            Reason::Malformed => stop.detail.contains(MISFIT),
            // These show the evaluator's limits, since the module is valid.
            _ => false,
        };
        if is_blamed { Self::Blamed(stop) } else { Self::Unknown(stop) }
    }
}

/// Both runs came to their ends.
struct Compared {
    comparison: Comparison,
    allowed: Outcome,
    actual: Outcome,
    /// The reference has an instruction that writes something.
    writes: bool,
    /// Why some lanes were left out.
    loss: Option<Stop>,
}

impl Compared {
    fn differs(&self) -> bool {
        self.comparison.mismatch.is_some()
    }

    /// Agreement on nothing that the reference wrote is no agreement.
    fn if_telling(self) -> Result<Self, Halt> {
        let written = self.comparison.written;
        if self.differs() || written.compared() > 0 || !self.writes {
            return Ok(self);
        }
        let stop = match written.skipped {
            0 => Stop::new(Reason::NothingWritten, "the reference writes nothing on these inputs"),
            _ => Stop::new(Reason::Unspecified, "all that the reference writes on these inputs may be anything"),
        };
        Err(Halt::Unknown(self.loss.unwrap_or(stop)))
    }
}

struct Pair<'a> {
    reference: Vec<(&'a Module, &'a [Descriptor])>,
    candidate: Vec<(&'a Module, &'a [Descriptor])>,
    inputs: &'a Inputs,
    start: Resources,
    /// With it, the reference leaves open what depends on the order of its invocations.
    order: Option<Order>,
}

impl Pair<'_> {
    /// Both run their invocations in one order, so a difference must also remain when that is left open.
    fn judge(mut self) -> Result<Compared, Halt> {
        let differs = |judged: &Result<Compared, Halt>| judged.as_ref().is_ok_and(Compared::differs);
        let in_one_order = self.judge_once();
        if !differs(&in_one_order) || !self.has_atomics() {
            return in_one_order;
        }
        let order = Order::default();
        self.order = Some(order.clone());
        loop {
            let judged = self.judge_once();
            if !differs(&judged) || !order.needs_another_run() {
                return judged;
            }
        }
    }

    fn has_atomics(&self) -> bool {
        let mut code = self.reference.iter().flat_map(|(module, _)| module.all_inst_iter());
        code.any(|inst| inst.class.opname.starts_with("Atomic"))
    }

    fn judge_once(&self) -> Result<Compared, Halt> {
        match self.compare() {
            // A divisor that is unspecified, say, does not stop the reference's other runs.
            Err(Halt::Blamed(stop)) => match evaluate(&self.reference, self.inputs) {
                Err(own) if own.reason == stop.reason => Err(Halt::Unknown(own)),
                _ => Err(Halt::Blamed(stop)),
            },
            other => other,
        }
    }

    fn compare(&self) -> Result<Compared, Halt> {
        let strict = match self.by_ranges() {
            Ok(strict) if strict.differs() && self.is_outside_itself(&strict.allowed) => {
                return self.by_estimates()?.if_telling();
            }
            Ok(strict) if strict.differs() || strict.comparison.written.skipped == 0 => return strict.if_telling(),
            Ok(strict) => strict,
            Err(Halt::Unknown(stop))
                if matches!(stop.reason, Reason::Unspecified | Reason::Undefined(Undefined::Divergence)) =>
            {
                return self.by_estimates()?.if_telling();
            }
            Err(halt) => return Err(halt),
        };
        let compared = |run: &Compared| run.comparison.written.compared();
        match self.by_estimates() {
            Ok(estimated) if estimated.differs() || compared(&estimated) > compared(&strict) => Ok(estimated),
            Err(blamed @ Halt::Blamed(_)) => Err(blamed),
            _ => strict.if_telling(),
        }
    }

    /// A select on an undefined result has a range, but one run makes it poison. So the reference may fail its own test.
    fn is_outside_itself(&self, allowed: &Outcome) -> bool {
        evaluate(&self.reference, self.inputs).is_ok_and(|own| compare(allowed, &own).mismatch.is_some())
    }

    /// Whether one run of the candidate lies within the reference's ranges.
    fn by_ranges(&self) -> Result<Compared, Halt> {
        let mut reference = Evaluator::all(&self.reference, Floats::Ranges).map_err(Halt::Unknown)?;
        for (stage, (module, _)) in reference.iter_mut().zip(&self.reference) {
            stage.probe.work_limit = Some(MAX_WORK);
            stage.probe.order = self.order.as_ref().map(Order::for_next_run);
            if !asks_for_precision(module) {
                stage.probe.lookups = Lookups::noting();
            }
        }
        let allowed = run_all(&mut reference, self.inputs).map_err(|stop| {
            // Estimates can go on from there.
            let is_open = reference.iter().any(|stage| stage.probe.has_read_outside.get());
            Halt::Unknown(if is_open { Stop { reason: Reason::Unspecified, ..stop } } else { stop })
        })?;
        let mut candidate =
            Evaluator::all(&self.candidate, Floats::Nominal).map_err(|stop| Halt::of_candidate(stop, &reference))?;
        let work_limit = patience(&reference);
        for (theirs, ours) in candidate.iter_mut().zip(&mut reference) {
            theirs.probe.work_limit = work_limit;
            theirs.probe.lookups = std::mem::take(&mut ours.probe.lookups).answering();
            theirs.probe.guesses = true;
        }
        let actual = run_all(&mut candidate, self.inputs).map_err(|stop| Halt::of_candidate(stop, &reference))?;
        let comparison =
            Comparison { work: work_of(&reference), ..compare_written(&allowed, &actual, &self.start, false) };
        Ok(Compared { comparison, allowed, actual, writes: reference.iter().any(Evaluator::writes), loss: None })
    }
}

fn asks_for_precision(module: &Module) -> bool {
    module.annotations.iter().any(|inst| inst.operands.contains(&Decoration::NoContraction.into()))
}
