//! Checks a case or a module, and puts the verdict into words.

use super::results::{Entry, State};
use crate::cli::counted;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Finding, Judged, ModuleVerdict, Verdict, assess};
use shadewright::suite::files::FileError;
use shadewright::suite::input::{Input, ModuleInput, ModuleOptions, check_link, inputs_text};
use shadewright::suite::oracle::Severity;
use shadewright::suite::report::Known;
use shadewright::suite::subject::Subject;
use shadewright::suite::subject::worker::is_interrupted;
use shadewright::suite::triage;
use std::path::{Path, PathBuf};

pub struct FileChecker<'a> {
    pub checker: Checker,
    pub has_subjects: bool,
    pub options: ModuleOptions,
    pub exact: bool,
    pub known: &'a Known,
    /// A failure gets the signature that a campaign would give it, which may take a reduction.
    pub names_causes: bool,
}

impl FileChecker<'_> {
    pub fn check(&mut self, path: &Path) -> Result<Entry, FileError> {
        match Input::read(path)? {
            Input::Spirv(words) if self.has_subjects => self.hand_over(path, vec![(path.to_owned(), words)]),
            Input::Spirv(words) => self.assess(path, &words),
            Input::Case(_) if !self.options.is_empty() => {
                Err(FileError::new(path, "--inputs, --spec and --entry are for modules; a case has its own [inputs]"))
            }
            Input::Case(case) => self.replay(path, &case),
        }
    }

    /// `None` unless there is a subject, and the files are the linked stages of one pipeline.
    pub fn check_as_pipeline(&mut self, paths: &[PathBuf]) -> Option<Result<Entry, FileError>> {
        const MOST_STAGES: usize = 5;
        if !self.has_subjects || !(2..=MOST_STAGES).contains(&paths.len()) || !paths.iter().all(|path| path.is_file()) {
            return None;
        }
        let read = |path: &PathBuf| if let Ok(Input::Spirv(words)) = Input::read(path) { Some(words) } else { None };
        let modules = paths.iter().map(read).collect::<Option<Vec<_>>>()?;
        modules.iter().try_for_each(|words| assess(words, false).ok()?.modules.pop().map(drop))?;
        check_link(&modules).ok()?;
        let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        Some(self.hand_over(Path::new(&names.join(" + ")), paths.iter().cloned().zip(modules).collect()))
    }

    fn assess(&self, path: &Path, words: &[u32]) -> Result<Entry, FileError> {
        let assessment = match assess(words, self.exact) {
            Ok(assessment) => assessment,
            Err(verdict) => return without_verdict(path, verdict),
        };
        let lines = assessment.complaints.iter().map(|complaint| match complaint.severity {
            Severity::Finding => complaint.to_string(),
            severity => format!("{severity}: {complaint}"),
        });
        let lines = lines.chain(assessment.complaints.is_empty().then(|| "ok".to_owned())).collect();
        let Some(signature) = assessment.findings().next().map(|complaint| complaint.signature()) else {
            let state = if assessment.beyond_validator().is_some() { State::Inconclusive } else { State::Ok };
            return Ok(Entry::of_file(path, state, None, lines));
        };
        let is_known = self.known.has(&signature, true);
        Ok(Entry::of_file(path, State::Failed, Some(signature), lines).known_if(is_known))
    }

    fn replay(&mut self, path: &Path, case: &Case) -> Result<Entry, FileError> {
        let report = self.checker.check_with_text(case);
        match report.verdict {
            _ if is_interrupted() => Ok(interrupted(path)),
            Verdict::Pass if report.judged != Judged::Results => Ok(only_compiled(path, report.judged)),
            Verdict::Pass => {
                let values = report.compared + report.compared_on_devices;
                Ok(Entry::of_pass(path, values, format!("ok, {} compared", counted(values, "value"))))
            }
            Verdict::Failed(finding) => Ok(self.failure(path, case, &finding)),
            other => without_verdict(path, other),
        }
    }

    fn hand_over(&mut self, path: &Path, modules: Vec<(PathBuf, Vec<u32>)>) -> Result<Entry, FileError> {
        match self.checker.check_module(&ModuleInput::new(modules, &self.options)?)? {
            _ if is_interrupted() => Ok(interrupted(path)),
            ModuleVerdict::Agrees { values, sets, uncompared } => {
                let others = uncompared.map(|stop| format!("; other results were not compared: {stop}"));
                let (compared, sets) = (counted(values, "value"), counted(sets as u64, "set"));
                let line = format!("ok, {compared} compared on {sets} of inputs{}", others.unwrap_or_default());
                Ok(Entry::of_pass(path, values, line))
            }
            ModuleVerdict::Compiles(stop) => {
                let line = format!("ok as far as crashes, hangs and validity go; results were not compared: {stop}");
                Ok(Entry::of_uncompared(path, Judged::Validity, line))
            }
            ModuleVerdict::Passes(judged) => Ok(only_compiled(path, judged)),
            ModuleVerdict::Fails(failure) => {
                let (case, finding) = *failure;
                let mut entry = self.failure(path, &case, &finding);
                entry.inputs =
                    (!finding.kind().shows_in_words() && !finding.kind().is_cost()).then(|| inputs_text(&case.inputs));
                Ok(entry)
            }
            ModuleVerdict::Other(verdict) => without_verdict(path, verdict),
        }
    }

    fn failure(&mut self, path: &Path, case: &Case, finding: &Finding) -> Entry {
        let mut lines = vec![finding.to_string()];
        let subject = self.checker.subject_for(case).filter(|_| finding.cause.blame.has_tool());
        lines.extend(subject.as_ref().and_then(Subject::flags).map(|flags| match flags.list() {
            list if list.0.is_empty() => "it had no flags".to_owned(),
            list => format!("its flags were {list}"),
        }));
        if !self.names_causes {
            return Entry::of_file(path, State::Failed, None, lines);
        }
        let (signature, is_sorted) = triage::name(case, finding, self.known.causes(), &mut self.checker);
        let is_known = self.known.has(&signature, is_sorted);
        Entry::of_file(path, State::Failed, Some(signature), lines).known_if(is_known)
    }
}

fn only_compiled(path: &Path, judged: Judged) -> Entry {
    let last = if judged == Judged::Validity { "validity" } else { "rejections" };
    let line = format!("ok as far as crashes, hangs and {last} go; it was only compiled, with no values compared");
    Entry::of_uncompared(path, judged, line)
}

fn interrupted(path: &Path) -> Entry {
    Entry::of_file(path, State::Inconclusive, None, vec!["interrupted".to_owned()])
}

fn without_verdict(path: &Path, verdict: Verdict) -> Result<Entry, FileError> {
    let (state, line) = match verdict {
        Verdict::Inconclusive(stop) => (State::Inconclusive, format!("inconclusive: {stop}")),
        Verdict::Refused(error) => (State::Refused, format!("refused: {error}")),
        Verdict::Declined { message, .. } => (State::Declined, format!("declined: {message}")),
        Verdict::Shared(finding) => (State::Shared, format!("nothing new; the baseline fails alike: {finding}")),
        Verdict::BadCase(fault) => return Err(FileError::new(path, fault.message)),
        other => return Err(FileError::new(path, other.into_message())),
    };
    Ok(Entry::of_file(path, state, None, vec![line]))
}
