//! A user's module on a subject: each of its entry points, with each set of inputs.

use super::{Checker, Finding, Verdict};
use crate::case::Case;
use crate::files::FileError;
use crate::input::ModuleInput;
use crate::subject::worker::is_interrupted;
use shadewright_spirv::machine::Stop;

/// What came of all the cases that a module stands for.
pub enum ModuleVerdict {
    /// In so many values, over so many sets of inputs. With it comes what kept any other set from being compared.
    Agrees {
        values: u64,
        sets: usize,
        uncompared: Option<Stop>,
    },
    /// Nothing went wrong that shows without a run, and for this reason no results were compared.
    Compiles(Stop),
    Fails(Box<(Case, Finding)>),
    /// It is neither a pass nor a failure.
    Other(Verdict),
}

impl Checker {
    /// The error says why the given inputs do not fit.
    pub fn check_module(&mut self, module: &ModuleInput) -> Result<ModuleVerdict, FileError> {
        let (mut values, mut sets, mut uncompared) = (0, 0, None);
        for (_, entry_point) in module.each_entry_point() {
            for case in entry_point.cases()?.into_iter().take_while(|_| !is_interrupted()) {
                let report = self.check(&case);
                let compared = report.compared + report.compared_on_devices;
                values += compared;
                sets += usize::from(compared > 0 || matches!(report.verdict, Verdict::Pass));
                match report.verdict {
                    Verdict::Pass => {}
                    Verdict::Inconclusive(stop) if report.is_compiled => uncompared = Some(stop),
                    Verdict::Failed(finding) => return Ok(ModuleVerdict::Fails(Box::new((case, finding)))),
                    other => return Ok(ModuleVerdict::Other(other)),
                }
            }
        }
        Ok(match uncompared {
            Some(stop) if sets == 0 => ModuleVerdict::Compiles(stop),
            _ => ModuleVerdict::Agrees { values, sets, uncompared },
        })
    }
}
