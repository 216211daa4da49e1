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
use super::subject::device::job::{Job, Work};
use super::subject::device::plan::Plan;
use super::subject::device::reflect::Reflection;
use super::subject::device::verdict::Halt;
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::{Module, Optimisation};
use shadewright_spirv::evaluate;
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
    #[error("the case does not compile: {0}")]
    Uncompiled(String),
    #[error("the case fails without any driver, so its modules cannot say what to expect: {0}")]
    Fails(Finding),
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
            Verdict::Failed(finding) => Self::Fails(finding),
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
    let optimisation = if options.optimiser_flags.is_empty() { case.optimisation } else { Optimisation::AsWritten };
    let (mut checker, mut notes) = (Checker::default(), Vec::new());
    // The programs are edited below, which takes the IR.
    let case = Case {
        optimisation,
        ..crate::language::translate(case).map_err(|verdict| Refusal::Uncompiled(verdict.into_message()))?
    };
    let (case, modules) = fit::fit_case(&case, &mut checker, &mut notes)?;
    let (plain, sight) = write(&case, &modules, options, &mut checker, notes.clone())?;
    if options.no_mirror || sight == Sight::Results {
        return Ok(plain);
    }
    let (mirrored, stages) = mirror::mirror_outputs(&case, &modules, sight == Sight::Memory);
    let names: Vec<_> = stages.iter().map(|stage| stage.name()).collect();
    notes.push(format!("Amber cannot see the outputs of {}, so each is also stored to a buffer.", names.join(", ")));
    // Dead outputs come alive, and may need what the host or Amber lacks.
    let modules = (!stages.is_empty()).then(|| checker.compile(&mirrored).ok()).flatten();
    let better = modules.and_then(|modules| write(&mirrored, &modules, options, &mut checker, notes).ok());
    Ok(better.map(|(script, _)| script).filter(|script| script.checked > plain.checked).unwrap_or(plain))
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

fn sight(job: &Job<'_>) -> Sight {
    match &job.work {
        _ if job.shaders.iter().any(|shader| shader.stage >= Stage::Fragment) => Sight::Results,
        Work::Draw(draw) if !draw.frame.is_empty() => Sight::Depth,
        _ => Sight::Memory,
    }
}

fn write(
    case: &Case,
    modules: &[Module],
    options: &Options,
    checker: &mut Checker,
    mut notes: Vec<String>,
) -> Result<(Script, Sight), Refusal> {
    if let Verdict::Failed(finding) = checker.check(case).verdict {
        return Err(Refusal::Fails(finding));
    }
    let parsed = modules.iter().map(|module| evaluate::parse(&module.words)).collect::<Result<Vec<_>, _>>();
    let parsed = parsed.map_err(Halt::from)?;
    let subgroup_size = fixed_subgroup_size(case, &modules[0], Reflection(&parsed[0]), &mut notes);
    let latitude = Latitude { subgroups_in_order: subgroup_size.is_some(), ..Latitude::default() };
    let words: Vec<_> = modules.iter().map(|module| module.words.as_slice()).collect();
    let mut plan = Plan::new(case, (modules, &parsed), &words, case.inputs.draw.subgroup_size, latitude)?;
    fit::fit_draw(&mut plan, &mut notes);

    let stages: Vec<_> = modules.iter().zip(&parsed).take(plan.job.shaders.len()).collect();
    let requirements = requirements::requirements(&stages, &plan, subgroup_size.is_some())?;
    let pushed = stages.iter().filter_map(|(module, _)| module.info.push_constants).map(|(_, end)| end).max();
    let resources = resources::declare(&plan.job, pushed)?;
    let expectations = allowed::expectations(&plan, &mut notes);
    let sections = [
        header(&plan.job, &notes),
        requirements,
        pipeline::shaders(&plan.job)?,
        resources.declarations,
        pipeline::pipeline(&plan.job, &resources.bindings, &options.optimiser_flags, subgroup_size),
        resources.uploads,
        pipeline::run(&plan.job),
        expectations.text,
    ];
    let sections: Vec<_> = sections.iter().map(|section| section.trim()).filter(|text| !text.is_empty()).collect();
    Ok((Script { text: sections.join("\n\n") + "\n", notes, checked: expectations.checked }, sight(&plan.job)))
}

/// A compute case that was made for a device has that device's size, which the script can ask for. Elsewhere all
/// that depends on subgroups is left open.
fn fixed_subgroup_size(
    case: &Case,
    first: &Module,
    reflection: Reflection<'_>,
    notes: &mut Vec<String>,
) -> Option<u32> {
    let is_for_device = case.inputs.draw.assembly.is_some();
    (is_for_device && first.info.workgroup_size.is_some() && reflection.uses_subgroups()).then(|| {
        notes.push("Subgroups are taken to hold invocations in order, which Vulkan does not promise.".to_owned());
        case.inputs.draw.subgroup_size
    })
}

fn header(job: &Job<'_>, notes: &[String]) -> String {
    let vulkan = match job.shaders[0].module.minor_version() {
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
