//! A case as a self-checking AmberScript. docs/amber.md says what is checked, and what Amber cannot express.
//!
//! The script is the job that a device would be given, and its expectations are what a device would be held to.

mod allowed;
mod expect;
mod fit;
mod mirror;
mod pipeline;
mod requirements;
mod resources;

use super::case::Case;
use super::check::{Checker, Finding, Verdict};
use super::input::{Unreadable, parse_valid};
use super::subject::device::job::{Job, Work};
use super::subject::device::limits::check_link;
use super::subject::device::plan::{Host, Plan};
use super::subject::device::reflect::Reflection;
use super::subject::device::stages::Stages;
use super::subject::device::verdict::Halt;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::{Module, Optimisation};
use shadewright_spirv::machine::{Latitude, Stop};

#[derive(Clone, Debug)]
pub struct Script {
    pub text: String,
    /// How the script differs from the case, and what it does not check. The text starts with these too.
    pub notes: Vec<String>,
    /// How many of the scalars that the run writes have an expectation. Those that it should leave alone have one too.
    pub checked: u64,
}

/// Why a case has no script.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("Amber cannot express the case: {0}")]
    Inexpressible(String),
    #[error("Vulkan does not fix what the case does, so no script can check it: {0}")]
    Open(Stop),
    #[error("the case cannot be run as a device would run it: {0}")]
    Unrunnable(String),
    #[error("the module is not valid: {0}")]
    Invalid(String),
    #[error("the case does not compile: {0}")]
    Uncompiled(String),
    #[error("the case fails without any driver, so its modules cannot say what to expect: {0}")]
    Fails(Box<Finding>),
}

impl From<Halt> for Refusal {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Inconclusive(stop) => Self::Open(stop),
            Halt::CannotRun { detail, .. } => Self::Unrunnable(detail),
            Halt::Failed { call, result } => Self::Unrunnable(format!("{call} gives {result}")),
        }
    }
}

impl From<Verdict> for Refusal {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Failed(finding) => Self::Fails(Box::new(finding)),
            Verdict::Inconclusive(stop) => Self::Open(stop),
            Verdict::Refused(error) => Self::Uncompiled(error.to_string()),
            Verdict::BadCase(fault) => Self::Uncompiled(fault.message),
            other => Self::Uncompiled(format!("{other:?}")),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// If there are any, Amber puts the as-written modules through `spirv-opt` with them first.
    pub optimiser_flags: Vec<String>,
    /// Outputs that Amber cannot see are not stored to buffers, which might hide a driver's fault.
    pub no_mirror: bool,
}

pub fn export(case: &Case, options: &Options) -> Result<Script, Refusal> {
    if !case.source.modules().is_empty() {
        return export_source(case, options);
    }
    let optimisation = if options.optimiser_flags.is_empty() { case.optimisation } else { Optimisation::AsWritten };
    let (mut checker, mut notes) = (Checker::default(), Vec::new());
    // The programs are edited below, which takes the IR.
    let case = Case {
        optimisation,
        ..crate::language::translate(case).map_err(|verdict| Refusal::Uncompiled(verdict.into_message()))?
    };
    let (case, modules) = fit::fit_case(&case, &mut checker, &mut notes)?;
    let (plain, sight) = write_emitted(&case, &modules, options, &mut checker, notes.clone())?;
    if options.no_mirror || sight == Sight::Results {
        return Ok(plain);
    }
    let (mirrored, stages) = mirror::mirror_outputs(&case, &modules, sight == Sight::Memory);
    let names: Vec<_> = stages.iter().map(|stage| stage.name()).collect();
    notes.push(format!("Amber cannot see the outputs of {}, so each is also stored to a buffer.", names.join(", ")));
    // Dead outputs come alive, and may need what the host or Amber lacks.
    let modules = (!stages.is_empty()).then(|| checker.compile(&mirrored).ok()).flatten();
    let better = modules.and_then(|modules| write_emitted(&mirrored, &modules, options, &mut checker, notes).ok());
    Ok(better.map(|(script, _)| script).filter(|script| script.checked > plain.checked).unwrap_or(plain))
}

/// The script holds the case's own words, and our recompiler has no part in it.
fn export_source(case: &Case, options: &Options) -> Result<Script, Refusal> {
    let words: Vec<_> = case.source.modules().iter().map(Vec::as_slice).collect();
    for words in &words {
        match parse_valid(words) {
            Ok(_) | Err(Unreadable::TooNew(_)) => {}
            Err(Unreadable::Invalid(message)) => return Err(Refusal::Invalid(message)),
            Err(Unreadable::Malformed(error)) => return Err(Refusal::Invalid(error.to_string())),
        }
    }
    let (mut stages, mut notes) = (Stages::new(case, &[], &words)?, Vec::new());
    check_link(&stages.reflections())?;
    fit::fit_stages(&mut stages, &mut notes);
    write(case, &stages, options, notes).map(|(script, _)| script)
}

/// What a script can see of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    Memory,
    /// Also the pixels and depths of a draw without a fragment stage.
    Depth,
    /// All that a compute or a fragment stage leaves.
    Results,
}

fn sight(job: &Job) -> Sight {
    match &job.work {
        _ if job.program.shaders.iter().any(|shader| shader.stage >= Some(Stage::Fragment)) => Sight::Results,
        Work::Draw(draw) if !draw.frame.is_empty() => Sight::Depth,
        _ => Sight::Memory,
    }
}

fn write_emitted(
    case: &Case,
    modules: &[Module],
    options: &Options,
    checker: &mut Checker,
    notes: Vec<String>,
) -> Result<(Script, Sight), Refusal> {
    if let Verdict::Failed(finding) = checker.check(case).verdict {
        return Err(Refusal::Fails(Box::new(finding)));
    }
    let words: Vec<_> = modules.iter().map(|module| module.words.as_slice()).collect();
    write(case, &Stages::new(case, modules, &words)?, options, notes)
}

fn write(case: &Case, stages: &Stages, options: &Options, mut notes: Vec<String>) -> Result<(Script, Sight), Refusal> {
    let all = stages.reflections();
    for stage in all.iter().filter(|stage| stage.part.is_companion).filter_map(Reflection::stage) {
        notes.push(format!("The case has no {stage} stage, so that one is generated."));
    }
    let subgroup_size = fixed_subgroup_size(case, &all[0], &mut notes);
    let host = Host {
        subgroup_size: case.inputs.draw.subgroup_size,
        latitude: Latitude { subgroups_in_order: subgroup_size.is_some(), ..Latitude::default() },
        // Amber has neither device addresses nor transform feedback.
        heap_address: 0,
        takes_recorder: &|_| false,
        needs_point_size: false,
    };
    let mut plan = Plan::new(case, stages, host)?;
    fit::fit_draw(&mut plan, &mut notes);

    let running = &all[..plan.job.program.shaders.len()];
    let requirements = requirements::requirements(running, &plan, subgroup_size.is_some())?;
    let resources = resources::declare(&plan.job)?;
    let expectations = allowed::expectations(&plan, &mut notes);
    let sections = [
        header(&plan.job, &notes),
        requirements,
        pipeline::shaders(&plan.job, !case.source.is_ir())?,
        resources.declarations,
        pipeline::pipeline(&plan.job, &resources.bindings, &options.optimiser_flags, subgroup_size)?,
        resources.uploads,
        pipeline::run(&plan.job),
        expectations.text,
    ];
    let sections: Vec<_> = sections.iter().map(|section| section.trim()).filter(|text| !text.is_empty()).collect();
    Ok((Script { text: sections.join("\n\n") + "\n", notes, checked: expectations.checked }, sight(&plan.job)))
}

/// A compute case that was made for a device has that device's size, which the script can ask for. Elsewhere all
/// that depends on subgroups is left open.
fn fixed_subgroup_size(case: &Case, first: &Reflection<'_>, notes: &mut Vec<String>) -> Option<u32> {
    let is_for_device = case.inputs.draw.assembly.is_some();
    (is_for_device && first.stage() == Some(Stage::Compute) && first.uses_subgroups()).then(|| {
        notes.push("Subgroups are taken to hold invocations in order, which Vulkan does not promise.".to_owned());
        case.inputs.draw.subgroup_size
    })
}

fn header(job: &Job, notes: &[String]) -> String {
    let vulkan = match job.program.shaders.iter().map(pipeline::minor_version).max().unwrap_or(0) {
        ..=4 => "1.1",
        5 => "1.2",
        _ => "1.3",
    };
    let notes: String = notes.iter().map(|note| format!("# Note: {note}\n")).collect();
    let version = env!("CARGO_PKG_VERSION");
    format!(
        "#!amber\n\
         # Written by Shadewright {version}. Run it with `amber -v {vulkan} FILE`.\n\
         # Each EXPECT allows all that Vulkan does, and what Vulkan leaves undefined has none.\n{notes}"
    )
}
