//! The parts of a check that triage runs on their own.

use super::{Checker, Compilation, Finding, Report, Verdict, accept, catching, check_text, well_formed};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::language::Source;
use crate::language::ir::interpreter::without_built_in_rules;
use crate::language::ir::layer_stage::case_with_layer_stage;
use crate::language::spirv::stage_name;
use crate::panic;
use crate::subject::{Product, RemoteDevice, Subject, Trace};
use shadewright_recompiler::front::spirv;
use shadewright_recompiler::ir::{Binding, Program};
use shadewright_recompiler::{Module, Observer, Optimisation, RuntimeInfo};

/// The program after each pass that changed one, in the order in which they ran.
pub(crate) type History = Vec<(&'static str, Program)>;

/// The words, and the stage as a file's name has it.
pub(crate) type NamedModule = (String, Vec<u32>);

struct Recorder(History);

impl Observer for Recorder {
    fn after_pass(&mut self, pass: &'static str, program: &Program) {
        self.0.push((pass, program.clone()));
    }
}

impl Checker {
    /// Runs no more oracles than it takes to come to a finding like this one.
    pub(crate) fn check_for(&mut self, case: &Case, like: &Finding) -> Report {
        let result = match like.cause.blame {
            ref blame if blame.is_subject() => return self.seeking(like.signature(), |checker| checker.check(case)),
            Blame::Recompiler if like.kind() == Kind::Text => {
                catching(|| well_formed(case).and_then(|()| check_text(case)))
            }
            Blame::Recompiler if like.kind().shows_in_words() && case.source.is_ir() => {
                self.compile(case).and_then(|modules| catching(|| accept(&Compilation::of(case), modules).map(drop)))
            }
            _ => {
                let subjects = std::mem::take(&mut self.subjects);
                let report = if like.kind() == Kind::Panic { self.check_with_text(case) } else { self.check(case) };
                self.subjects = subjects;
                return report;
            }
        };
        Report { verdict: result.err().unwrap_or(Verdict::Pass), ..Report::default() }
    }

    /// Runs `work` with no time or size compared with a baseline's, unless that is what the signature is about.
    pub(crate) fn seeking<T>(&mut self, signature: String, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.subjects.baseline.as_mut().and_then(|baseline| baseline.sought.replace(signature));
        let result = work(self);
        if let Some(baseline) = &mut self.subjects.baseline {
            baseline.sought = before;
        }
        result
    }

    /// What this recompiler makes of a case.
    pub(crate) fn emitted_modules(&mut self, case: &Case) -> Result<Vec<NamedModule>, Verdict> {
        Ok(self.compile(case)?.into_iter().map(|module| (module.info.stage.to_string(), module.words)).collect())
    }

    /// What a subject or a device gets of a case.
    pub(crate) fn handed_modules(&mut self, case: &Case) -> Result<Vec<NamedModule>, Verdict> {
        match &case.source {
            Source::Spirv(modules) => Ok(modules.iter().map(|words| (stage_name(words), words.clone())).collect()),
            _ => self.emitted_modules(case),
        }
    }

    /// `None` if the case does not compile.
    pub(crate) fn history(&mut self, case: &Case) -> Option<History> {
        let mut recorder = Recorder(Vec::new());
        panic::catch(|| self.compiler.compile(&Compilation::of(case), &mut recorder)).ok()?.ok()?;
        Some(recorder.0)
    }

    /// The second half of a round trip as a case of its own: what the front end makes of the as-written modules. All
    /// of the case's resources must have names.
    pub(crate) fn read_back_case(&mut self, case: &Case) -> Option<Case> {
        let modules = self.compile(&Case { optimisation: Optimisation::AsWritten, ..case.clone() }).ok()?;
        let case = &case_with_layer_stage(case, modules.len()).unwrap_or_else(|| case.clone());
        let mut again = Case {
            profile: without_built_in_rules(&case.profile),
            runtime: RuntimeInfo::default(),
            optimisation: Optimisation::Full,
            round_trip: false,
            ..case.clone()
        };
        for (program, module) in again.source.programs_mut().iter_mut().zip(&modules) {
            *program = panic::catch(|| spirv::translate(&module.words, &spirv::Options::default())).ok()?.ok()?;
            name_as_before(program, module);
        }
        Some(again)
    }

    /// With the choices that the case makes.
    pub fn subject_for(&self, case: &Case) -> Option<Subject> {
        self.subjects.tool.as_ref().map(|tool| tool.subject().for_case(case))
    }

    /// False beside a baseline whose own are fixed, since fewer passes would then differ from it for that reason alone.
    pub(crate) fn may_change_steps(&self) -> bool {
        self.subjects.baseline.as_ref().is_none_or(|baseline| baseline.named().follows_steps())
    }

    /// With the passes or the flags of a finding's subject, if it may take those.
    pub(crate) fn subject_like(&self, stored: &Subject) -> Option<Subject> {
        self.subjects.tool.as_ref()?.subject().with_steps_of(stored)
    }

    /// What [`Report::replay_options`] were when the case gave the finding.
    pub(crate) fn replay_options(&self, case: &Case, finding: &Finding) -> Vec<String> {
        let of_tool = if finding.cause.blame.is_subject() { self.subjects.tool_options(case) } else { Vec::new() };
        let device = self.subjects.devices.iter().find(|device| finding.cause.blame.device() == Some(&device.name));
        let of_device = device.into_iter().flat_map(RemoteDevice::options);
        of_tool.into_iter().chain(of_device).collect()
    }

    /// What the subject makes of a module, if it makes one.
    pub(crate) fn transform(&mut self, case: &Case, words: &[u32]) -> Option<Vec<u32>> {
        let (product, _) = self.subjects.tool.as_mut()?.transform(case, words).ok()?;
        if let Product::Module(words) = product { Some(words) } else { None }
    }

    /// For a failure that needs no run. A run of a module whose loop does not end takes seconds.
    pub(crate) fn skip_runs(&mut self, skips_runs: bool) {
        self.subjects.skips_runs = skips_runs;
    }

    /// What a debugger prints of a command that crashes or hangs on a module.
    pub(crate) fn debug(&mut self, case: &Case, words: &[u32], patience: std::time::Duration) -> Option<String> {
        self.subjects.tool.as_mut()?.debug(case, words, patience)
    }

    /// Whatever earlier cases have left in the drivers is then gone.
    pub(crate) fn restart_devices(&mut self) {
        self.subjects.devices.iter_mut().for_each(|device| device.restart());
    }

    /// Whether only this recompiler is under test.
    pub(crate) fn has_no_subject(&self) -> bool {
        self.subjects.is_empty()
    }

    /// Runs `work`, and gives the edges that an instrumented subject took meanwhile.
    pub(crate) fn tracing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Trace>) {
        if let Some(tool) = &mut self.subjects.tool {
            tool.traces = Some(Vec::new());
        }
        let result = work(self);
        (result, self.subjects.tool.as_mut().and_then(|tool| tool.traces.take()).unwrap_or_default())
    }

    /// Runs `work` with another subject in the same worker.
    pub(crate) fn with_subject<T>(&mut self, mut subject: Subject, work: impl FnOnce(&mut Self) -> T) -> T {
        self.subjects.tool.iter_mut().for_each(|remote| remote.swap_subject(&mut subject));
        let result = work(self);
        self.subjects.tool.iter_mut().for_each(|remote| remote.swap_subject(&mut subject));
        result
    }
}

/// The inputs know resources by their names in the source.
fn name_as_before(program: &mut Program, module: &Module) {
    for variable in program.variables.items_mut() {
        let bound = variable.kind.descriptor().and_then(|descriptor| descriptor.binding);
        let mut descriptors = module.info.descriptors.iter();
        let source = descriptors.find(|it| bound == Some(Binding { set: it.set, binding: it.binding }));
        variable.name = source.map(|source| source.name.as_str().into());
    }
}
