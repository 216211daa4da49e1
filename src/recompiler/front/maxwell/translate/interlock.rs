//! A fragment interlock of the guest, as the host's own.

use super::survey::Survey;
use super::{Translator, Unit};
use crate::front::maxwell::Error;
use crate::front::maxwell::flow::Graph;
use crate::ir::{Interlock, Op, Stage};
use crate::target::Feature;

/// Takes the guest's routines for an interlock out of a program, if it has them, and surveys what is left.
#[cold]
pub fn recognise(units: &mut [Unit<'_>], survey: &mut Survey) -> Result<(), Error> {
    let [unit] = units else { return Ok(()) };
    if unit.environment.header().stage != Stage::Fragment {
        return Ok(());
    }
    let calls = unit.code.take_interlock_calls();
    if calls.is_empty() {
        return Ok(());
    }
    unit.graph = Graph::new(&unit.code)?;
    unit.code.forget_unreached(&unit.graph);
    *survey = Survey::of([&unit.code].into_iter());
    survey.interlock_calls = calls;
    // Fragments see each other's stores, and whole quads come to both ends of the section.
    (survey.orders_memory, survey.is_convergent, survey.uses_quads) = (true, true, true);
    Ok(())
}

impl Translator<'_> {
    /// The graph stands for any call but those of an interlock.
    pub fn call(&mut self) {
        let Some(call) = self.survey.interlock_calls.iter().find(|call| call.address == self.inst.address) else {
            return;
        };
        if self.profile.has(Feature::FragmentInterlock) {
            self.op(if call.begins { Op::InterlockBegin } else { Op::InterlockEnd }, &[]);
        } else {
            self.note_inexact();
        }
    }

    pub fn interlock_mode(&self) -> Option<Interlock> {
        let is_used = !self.survey.interlock_calls.is_empty() && self.profile.has(Feature::FragmentInterlock);
        is_used.then_some(Interlock::PixelOrdered)
    }
}
