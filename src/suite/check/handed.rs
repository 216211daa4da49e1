//! The modules that a subject is handed, and what its own may therefore be held to.

use super::{Accepted, Finding, Step, Verdict, descriptors_of};
use crate::cause::Kind;
use crate::language::spirv::{entry_models, first_stage};
use crate::oracle::{self, Assessment, Complaint, ComplaintKind};
use crate::subject::rehearsal::{self, Validator};
use shadewright_recompiler::Module;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::machine::{Inputs, Reason, Stop};
use shadewright_spirv::module::{Framed, Malformed, Parsed};
use shadewright_spirv::pipeline::{BoundModule, Pipeline};
use std::borrow::Cow;

pub(super) struct Handed<'a> {
    pub modules: Vec<HandedModule<'a>>,
    /// The error says why there can be no run.
    pub pipeline: Result<Pipeline<'a>, Stop>,
    pub inputs: &'a Inputs,
}

pub(super) struct HandedModule<'a> {
    pub words: &'a [u32],
    /// That of its first entry point, if it is one of the six.
    pub stage: Option<Stage>,
    /// What is wrong with it already, short of being invalid. A tool may hand that back.
    flaws: Vec<Complaint>,
    /// In the place of the embedded one.
    validator: Option<Validator>,
}

impl<'a> Handed<'a> {
    /// What this recompiler made of a case.
    pub fn emitted(own: &'a Accepted, inputs: &'a Inputs) -> Self {
        let handed = |module: &'a Module| HandedModule {
            words: &module.words,
            stage: Some(module.info.stage),
            flaws: Vec::new(),
            validator: Validator::named(),
        };
        let bound =
            |(module, parsed)| BoundModule { module: Cow::Borrowed(parsed), descriptors: descriptors_of(module) };
        let pipeline = Pipeline { stages: own.modules.iter().zip(&own.parsed).map(bound).collect() };
        Self { modules: own.modules.iter().map(handed).collect(), pipeline: Ok(pipeline), inputs }
    }
}

/// The error says why a module that may well be valid cannot be read.
pub(super) type Reading = Result<Parsed, String>;

/// The static oracles on anyone's module, with the validator that the user has named. A module that is malformed, or
/// that the validator does not survive, is a [`Verdict::BadCase`].
pub fn assess(words: &[u32], exact: bool) -> Step<Assessment> {
    assess_with(words, exact, Validator::named().as_ref())
}

fn assess_with(words: &[u32], exact: bool, validator: Option<&Validator>) -> Step<Assessment> {
    let malformed =
        |error: Malformed| Verdict::BadCase(Finding::new(Kind::InvalidModule, &error.to_string(), error.to_string()));
    Framed::new(words).and_then(Framed::within_limits).map_err(malformed)?;
    let validity = match validator {
        Some(validator) => validator.validate(words).map(Some),
        None => rehearsal::assessment(words).map(|()| None),
    };
    let validity = validity.map_err(|fault| match Verdict::from(fault) {
        Verdict::Failed(mut finding) => {
            finding.cause.symptom = format!("validator: {}", finding.cause.symptom);
            finding.message = format!("the validator fails on the module: {}", finding.message);
            Verdict::BadCase(finding)
        }
        trouble => trouble,
    })?;
    oracle::check_module_with(words, exact, validity).map_err(malformed)
}

impl<'a> HandedModule<'a> {
    /// Anyone's module. One that is invalid is bad input, since a compiler may do anything with it.
    pub fn new(words: &'a [u32]) -> Step<(Self, Reading)> {
        let mut validator = Validator::named();
        let mut assessment = assess_with(words, false, validator.as_ref())?;
        if assessment.beyond_validator().is_some() {
            // A validator that takes the module can judge what is made of it.
            validator = Validator::installed().filter(|newer| matches!(newer.validate(words), Ok(Ok(()))));
        }
        if let Some(fault) = assessment.findings().find(|complaint| complaint.kind == ComplaintKind::InvalidModule) {
            let message = format!("the module is not valid, so no compiler can be blamed for it: {}", fault.message);
            return Err(Verdict::bad_case("invalid SPIR-V", &message));
        }
        let reading = reading(&mut assessment).or_else(|why| Parsed::from_words(words).map_err(|_| why));
        Ok((Self { words, stage: first_stage(words), flaws: assessment.complaints, validator }, reading))
    }

    /// What a tool makes of it must be valid, be for the same stage, and declare what it uses. It may declare more.
    pub fn admit(&self, product: &[u32]) -> Step<Reading> {
        let mut assessment = assess_with(product, false, self.validator.as_ref()).map_err(|verdict| match verdict {
            Verdict::BadCase(finding) => Verdict::Failed(finding),
            trouble => trouble,
        })?;
        if let Some(why) = assessment.beyond_validator().filter(|_| product != self.words) {
            let detail = format!("what the subject returned: {why}; name a newer one with --validator");
            return Err(Verdict::Inconclusive(Stop::new(Reason::Unsupported, detail)));
        }
        let is_new = |complaint: &&Complaint| !self.flaws.iter().any(|flaw| flaw.breaks_same_rule(complaint));
        if let Some(finding) = Finding::complaints(assessment.findings().filter(is_new)) {
            return Err(finding.into());
        }
        // A tool may keep only the entry point that it was asked for.
        let (before, after) = (entry_models(self.words), entry_models(product));
        if after.is_empty() != before.is_empty() || after.iter().any(|model| !before.contains(model)) {
            let message = "the module's entry point is for another stage";
            return Err(Finding::new(Kind::Interface, "entry point", message).into());
        }
        Ok(reading(&mut assessment))
    }
}

fn reading(assessment: &mut Assessment) -> Reading {
    let why_not = || assessment.complaints.first().map(|complaint| complaint.message.clone()).unwrap_or_default();
    assessment.modules.pop().ok_or_else(why_not)
}
