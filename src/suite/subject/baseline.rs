//! A subject in the role of another's baseline: an earlier build, which gets the same modules and the same flags.

use super::{SetupError, Subject, Tool};
use crate::text::without_numbers;
use std::time::Duration;

/// What one run of a tool took, and the size of what it wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cost {
    pub time: Duration,
    pub bytes: u64,
}

impl Subject {
    pub const BASELINE_OPTION: &str = "--baseline";

    /// Whether, as a baseline, it takes its passes or flags from the subject.
    pub(crate) fn follows_steps(&self) -> bool {
        self.takes_flags() || self.0 == Tool::Optimiser(None)
    }

    fn has_output(&self) -> bool {
        match &self.0 {
            Tool::Command(template) => template.to_string().contains("{out}"),
            _ => true,
        }
    }

    /// Builds that ran different passes, or of which only one writes a file, would differ for that reason alone.
    pub(super) fn check_as_baseline_of(&self, subject: &Self) -> Result<(), SetupError> {
        let why = match (&self.0, &subject.0) {
            (Tool::Optimiser(None), Tool::Optimiser(_)) => return Ok(()),
            (Tool::Optimiser(None), _) => {
                "needs its passes named, as in spirv-opt:-O, unless the subject is spirv-opt too"
            }
            _ if self.takes_flags() && !subject.takes_flags() && !subject.is_embedded_optimiser() => {
                "has {flags}, but the subject has no flags or passes to put there"
            }
            _ if !self.takes_flags() && subject.follows_steps() => {
                "needs {flags} among its arguments, to get the flags or passes that each case gives the subject"
            }
            _ if subject.has_output() && !self.has_output() => {
                "needs {out} among its arguments, since the subject gives an output to compare"
            }
            _ if self.has_output() && !subject.has_output() => {
                "gives an output, but the subject has no {out}; give both builds one, or neither"
            }
            _ => return Ok(()),
        };
        Err(SetupError::BadBaseline(why))
    }

    /// With the passes or the flags that have been chosen for `subject`, if it follows those.
    pub(crate) fn in_step_with(&self, subject: &Self) -> Self {
        match &subject.0 {
            _ if !self.follows_steps() => self.clone(),
            Tool::Optimiser(Some(recipe)) if self.takes_flags() => self.with_steps(recipe.flags()),
            _ => self.with_steps(subject.steps().unwrap_or_default().to_vec()),
        }
    }

    /// A symptom of this build as `other` would word it, since a tool's messages often start with its file's name.
    pub(crate) fn reworded_for(&self, other: &Self, symptom: &str) -> String {
        let file_names = |subject: &Self| {
            let words = subject.command_line("", "").unwrap_or_default();
            words.into_iter().map(|word| without_numbers(word.rsplit('/').next().unwrap_or_default()))
        };
        let pairs = file_names(self).zip(file_names(other)).filter(|(own, others)| !own.is_empty() && own != others);
        pairs.fold(symptom.to_owned(), |symptom, (own, others)| symptom.replacen(&own, &others, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::Subject;

    fn subject(text: &str) -> Subject {
        text.parse().unwrap()
    }

    #[test]
    fn a_baseline_must_be_able_to_run_what_the_subject_runs() {
        for (new, old, fits) in [
            ("cmd:new {in}", "cmd:old {in}", true),
            ("cmd:new {flags}", "cmd:old {flags}", true),
            ("spirv-opt", "cmd:old {flags} {out}", true),
            ("spirv-opt:-O", "cmd:old -O {out}", true),
            ("cmd:new -O -o={out}", "spirv-opt:-O", true),
            ("cmd:new -O", "spirv-opt:-O", false),
            ("spirv-opt:-O", "cmd:old -O", false),
            ("cmd:new {in} {out}", "cmd:old {in} /dev/null", false),
            ("cmd:new {flags}", "cmd:old", false),
            ("cmd:new", "cmd:old {flags}", false),
            ("spirv-opt", "cmd:old -O {out}", false),
            ("cmd:new {flags}", "spirv-opt", false),
        ] {
            assert_eq!(subject(old).check_as_baseline_of(&subject(new)).is_ok(), fits, "{new} against {old}");
        }
    }

    #[test]
    fn passes_become_the_flags_of_a_command() {
        let baseline = subject("cmd:old {flags} {in}").in_step_with(&subject("spirv-opt:ccp,-O"));
        assert_eq!(baseline.command_line("in.spv", "").unwrap(), ["old", "--ccp", "-O", "in.spv"]);
    }
}
