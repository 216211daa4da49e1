//! Checks over SPIR-V words, which are parsed afresh and share no logic with the emitter: a module is valid, its
//! capabilities are exact, its interface holds, and it means what its source does. docs/oracles.md lists the rules.

mod capabilities;
mod complaint;
mod info;
mod interface;
mod meaning;
mod refusal;
mod words;

pub(crate) use capabilities::offered_capabilities;
pub use complaint::{Complaint, ComplaintKind, Severity};
pub use meaning::{Request, Rule, check_meaning};
pub(crate) use refusal::{check_acceptance, declared_varyings, is_justified};
pub(crate) use words::{input_words, is_in_words};

use crate::language::ir::layer_stage::with_layer_stage;
use complaint::Complaints;
use interface::Emitted;
use shadewright_recompiler::ir::Program;
use shadewright_recompiler::target::Feature;
use shadewright_recompiler::{Module, Profile, RuntimeInfo};
use shadewright_spirv::module::{Analysis, Framed, Malformed, Parsed, Port};
use shadewright_spirv::validate;

const VALIDATOR: &str = "validator";

/// What the oracles have to say about a module or a pipeline.
#[derive(Debug, Default)]
pub struct Assessment {
    pub complaints: Vec<Complaint>,
    /// One for each module if all are valid, and otherwise none.
    pub modules: Vec<Parsed>,
}

impl Assessment {
    pub fn findings(&self) -> impl Iterator<Item = &Complaint> {
        self.complaints.iter().filter(|complaint| complaint.severity == Severity::Finding)
    }

    /// Why it is not known whether the modules are valid.
    pub fn beyond_validator(&self) -> Option<&str> {
        let is_about_it =
            |complaint: &&Complaint| complaint.kind == ComplaintKind::Unjudged && complaint.rule == VALIDATOR;
        self.complaints.iter().find(is_about_it).map(|complaint| complaint.message.as_str())
    }

    fn new(complaints: Complaints, modules: Vec<Parsed>) -> Self {
        Self { complaints: complaints.into_vec(), modules }
    }
}

/// Whose module it is, which decides how much doubt it gets the benefit of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Ours,
    Anyones { exact: bool },
}

impl Origin {
    /// For what is inexact but does no harm.
    fn inexactness(self) -> Severity {
        if self == (Self::Anyones { exact: false }) { Severity::Warning } else { Severity::Finding }
    }
}

/// Checks anyone's module. A surplus capability is a warning, or with `exact` a finding.
pub fn check_module(words: &[u32], exact: bool) -> Result<Assessment, Malformed> {
    check_module_with(words, exact, None)
}

/// What a validator says of a module.
pub(crate) type Validity = Result<(), validate::Rejection>;

/// The embedded validator only runs if no other has given the `validity`.
pub(crate) fn check_module_with(
    words: &[u32],
    exact: bool,
    validity: Option<Validity>,
) -> Result<Assessment, Malformed> {
    let origin = Origin::Anyones { exact };
    let mut complaints = Complaints::default();
    let framed = Framed::new(words)?.within_limits()?;
    let parsed = admit(framed, origin, validate::Rules::Lenient, validity, &mut complaints);
    if let Some(parsed) = &parsed {
        let analysis = Analysis::new(parsed);
        capabilities::check(&analysis, origin, None, &mut complaints);
        interface::check_alone(&analysis, origin, &mut complaints);
    }
    Ok(Assessment::new(complaints, parsed.into_iter().collect()))
}

/// Checks what [`emit_pipeline`](shadewright_recompiler::emit_pipeline) made of `programs`, which are the sources before any pass.
pub fn check_pipeline(
    programs: &[&Program],
    modules: &[Module],
    profile: &Profile,
    runtime: &RuntimeInfo,
) -> Assessment {
    let mut complaints = Complaints::default();
    if programs.len() != modules.len() {
        let own: Vec<Program> = programs.iter().copied().cloned().collect();
        if let Some((programs, runtime)) = with_layer_stage(&own, profile, runtime, modules.len()) {
            return check_pipeline(&programs.iter().collect::<Vec<_>>(), modules, profile, &runtime);
        }
        complaints.interface("stage count", format!("{} programs gave {} modules", programs.len(), modules.len()));
    }
    let mut parsed = Vec::with_capacity(modules.len());
    for (program, module) in programs.iter().zip(modules) {
        complaints.stage = Some(program.stage);
        match Framed::new(&module.words) {
            Ok(framed) => {
                parsed.extend(admit(framed, Origin::Ours, rules_for(program, profile), None, &mut complaints))
            }
            Err(error) => complaints.add(ComplaintKind::InvalidModule, Severity::Finding, "framing", error.to_string()),
        }
    }
    if parsed.len() == modules.len() {
        check_valid_pipeline(programs, modules, &parsed, profile, runtime, &mut complaints);
    } else {
        parsed.clear();
    }
    Assessment::new(complaints, parsed)
}

/// Only a layout that the program brings may be a relaxed one.
fn rules_for(program: &Program, profile: &Profile) -> validate::Rules {
    if program.variables.iter().all(|(_, variable)| variable.layout.is_none()) {
        return validate::Rules::Strict;
    }
    validate::Rules::StrictWith {
        scalar_layout: profile.has(Feature::ScalarBlockLayout),
        standard_uniforms: profile.has(Feature::UniformStandardLayout),
    }
}

fn check_valid_pipeline(
    programs: &[&Program],
    modules: &[Module],
    parsed: &[Parsed],
    profile: &Profile,
    runtime: &RuntimeInfo,
    complaints: &mut Complaints,
) {
    let mut analyses: Vec<_> = parsed.iter().map(Analysis::new).collect();
    // A program has an attribute for each member of a struct.
    for Analysis { view, entries, .. } in &mut analyses {
        entries.iter_mut().for_each(|entry| entry.ports = Port::leaves(view, &entry.ports));
    }
    let mut stages = Vec::with_capacity(analyses.len());
    for ((&program, module), analysis) in programs.iter().zip(modules).zip(&analyses) {
        complaints.stage = Some(program.stage);
        capabilities::check(analysis, Origin::Ours, Some(profile), complaints);
        interface::check_alone(analysis, Origin::Ours, complaints);
        match &analysis.entries[..] {
            [entry] if entry.stage() == Some(program.stage) => {
                let stage = Emitted { program, info: &module.info, analysis, entry };
                info::check(&stage, profile, complaints);
                stages.push(stage);
            }
            _ => complaints.interface("entry point", format!("expected one {} entry point", program.stage)),
        }
    }
    if stages.len() == analyses.len() {
        interface::check_pipeline(&stages, profile, runtime, complaints);
    }
}

/// The parsed module, if it is valid and both libraries understand it.
fn admit(
    framed: Framed<'_>,
    origin: Origin,
    rules: validate::Rules,
    validity: Option<Validity>,
    complaints: &mut Complaints,
) -> Option<Parsed> {
    let parsed = Parsed::new(framed);
    match (validity.unwrap_or_else(|| validate::validate(framed, rules, parsed.is_ok())), parsed) {
        (Ok(()), Ok(parsed)) => return Some(parsed),
        (Ok(()), Err(reason)) => {
            let severity = if origin == Origin::Ours { Severity::Finding } else { Severity::Note };
            let message = format!("the module is valid, but its capabilities cannot be judged: rspirv says {reason}");
            complaints.add(ComplaintKind::Unjudged, severity, "parser", message);
        }
        (Err(validate::Rejection::TooNew(reason)), _) => {
            let message = format!("cannot judge the module, which is beyond the embedded validator: {reason}");
            complaints.add(ComplaintKind::Unjudged, Severity::Note, VALIDATOR, message);
        }
        (Err(validate::Rejection::Invalid { rule, message }), parsed) => {
            complaints.add(ComplaintKind::InvalidModule, Severity::Finding, &rule, message);
            // Where a capability is the cause, the validator does not always name it.
            if let Ok(parsed) = parsed {
                capabilities::check_missing(&Analysis::new(&parsed), origin, complaints);
            }
        }
    }
    None
}
