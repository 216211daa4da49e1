//! The cases of a seed.

use super::Seeds;
use crate::case::Case;
use crate::check::{Checker, Finding, Verdict, check_modules};
use crate::files::{FileError, spirv_bytes, write_all};
use crate::language::ir::generator;
use crate::language::{arb, maxwell, spirv, tgsi};
use crate::panic;
use crate::report::fingerprint;
use crate::subject::Lineup;
use crate::subject::device::Description;
use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::Dice;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One case in this many is also damaged, to test the verifier.
const DAMAGE_INTERVAL: u64 = 32;
/// Such a case takes several times as long as one in the IR.
const MAXWELL_PERCENT: u8 = 5;
const TGSI_PERCENT: u8 = 4;
const ARB_PERCENT: u8 = 2;
const SPIRV_PERCENT: u8 = 10;
/// These look like what other compilers write, but only the IR's cases have whole pipelines and most built-ins.
const SPIRV_PERCENT_FOR_SUBJECTS: u8 = 60;

type Generator = fn(&mut Unstructured<'_>, &generator::Options) -> Case;

/// The endless sequence of cases that a seed stands for.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Cases {
    pub seed: u64,
    pub options: generator::Options,
    /// Cases fit these in turn.
    #[serde(skip)]
    pub devices: Vec<Description>,
    /// No case is optimised, or goes back through the front end.
    pub as_written: bool,
    /// How many in a hundred are Maxwell code.
    pub maxwell_percent: u8,
    /// How many in a hundred of the rest are the SPIR-V generator's modules.
    pub spirv_percent: u8,
    /// How many in a hundred of those that are neither are TGSI.
    #[serde(default)]
    pub tgsi_percent: u8,
    /// How many in a hundred of what is then left are ARB programs.
    #[serde(default)]
    pub arb_percent: u8,
    /// With these, every case is a mutant of one of them.
    #[serde(skip)]
    pub seeds: Option<Arc<Seeds>>,
}

impl Cases {
    /// Makes them the cases that the subject and the devices need.
    pub fn fit(&mut self, lineup: &Lineup) {
        self.devices = lineup.devices().cloned().collect();
        self.as_written = lineup.subject().is_some();
        self.options.comparable |= self.as_written || !self.devices.is_empty();
    }

    /// Leaves out what a built-in subject is known to decline, so that a campaign need not learn that first.
    pub fn omit_for(&mut self, lineup: &Lineup) {
        for omission in lineup.subject().iter().flat_map(|subject| subject.omissions()) {
            // A stage that was asked for stays, and is then counted as declined.
            let fewer = self.options.without.and(omission);
            if self.options.stage.is_none_or(|stage| fewer.allows_stage(stage)) {
                self.options.without = fewer;
            }
        }
    }

    /// Gives Maxwell code and SPIR-V the shares that were asked for, or else those that suit the other options.
    pub fn set_shares(&mut self, maxwell: Option<u8>, spirv: Option<u8>) {
        let usual = match (self.options.without == generator::Without::default(), self.options.comparable) {
            // Only the IR's generator can leave things out.
            (false, _) => (0, 0),
            (true, false) => (MAXWELL_PERCENT, SPIRV_PERCENT),
            (true, true) => (0, SPIRV_PERCENT_FOR_SUBJECTS),
        };
        (self.maxwell_percent, self.spirv_percent) = (maxwell.unwrap_or(usual.0), spirv.unwrap_or(usual.1));
    }

    /// As [`Cases::set_shares`], for TGSI and ARB programs.
    pub fn set_text_shares(&mut self, tgsi: Option<u8>, arb: Option<u8>) {
        let usual = if self.allow_any_kind() { (TGSI_PERCENT, ARB_PERCENT) } else { (0, 0) };
        let has_arb_stage = self.options.stage.is_none_or(|stage| matches!(stage, Stage::Vertex | Stage::Fragment));
        self.tgsi_percent = tgsi.unwrap_or(usual.0);
        self.arb_percent = arb.unwrap_or(if has_arb_stage { usual.1 } else { 0 });
    }

    pub(super) fn device_of(&self, index: u64) -> Option<usize> {
        index.checked_rem(self.devices.len() as u64).map(|position| position as usize)
    }

    /// Whether the options ask for no more than a stage and a profile.
    fn allow_any_kind(&self) -> bool {
        let generator::Options { comparable, device, without, .. } = self.options;
        !comparable && device.is_none() && without == generator::Without::default()
    }

    /// Each kind is spread evenly.
    fn generator_of(&self, mut index: u64) -> Generator {
        let is_among = |index: u64, percent: u8| (index % 100 + 1) * u64::from(percent) % 100 < percent.into();
        let shares: [(u8, Generator); 4] = [
            (self.maxwell_percent, maxwell::generate),
            (self.spirv_percent, spirv::generate),
            (self.tgsi_percent, tgsi::generate),
            (self.arb_percent, arb::generate),
        ];
        for (percent, generate) in shares {
            if is_among(index, percent) {
                return generate;
            }
            index -= (u128::from(index) * u128::from(percent) / 100) as u64;
        }
        generator::generate
    }

    /// A hash of all but the seed number that decides what the cases are.
    pub(super) fn fingerprint(&self) -> String {
        // Folders have stored the hash of a text from before there were seeds, TGSI and ARB programs.
        let text = format!("{:?}", Self { seed: 0, ..self.clone() });
        fingerprint(text.replace(", tgsi_percent: 0, arb_percent: 0", "").replace(", seeds: None }", " }"))
    }

    fn dice_of_mutant(&self, index: u64) -> Dice {
        Dice::keyed(&[self.seed, index])
    }

    /// The name of the seed that case `index` is a mutant of.
    pub(super) fn origin_of(&self, index: u64) -> Option<String> {
        Some(self.seeds.as_ref()?.choose(&mut self.dice_of_mutant(index)).name.clone())
    }

    /// The error is a panic of the generator.
    pub fn get(&self, index: u64) -> Result<Case, Finding> {
        if let Some(seeds) = &self.seeds {
            let case = panic::catch(|| seeds.case(self.dice_of_mutant(index), self.options.profile));
            return case.map(|case| self.as_asked_for(case)).map_err(|panic| Finding::panic(&panic));
        }
        let bytes = self.bytes_of(index);
        let case = self.generate(index, index, &bytes)?;
        if index % DAMAGE_INTERVAL == 1
            && self.allow_any_kind()
            && self.options.profile.is_none()
            && case.source.is_ir()
        {
            let damaged = panic::catch(|| generator::damage(&case, bytes.last_chunk().expect("there are more")));
            let damaged = damaged.map_err(|panic| Finding::panic(&panic))?;
            // It need not mean anything, so it is only a case if it fails before it is run.
            if fails_to_compile(&damaged) {
                return Ok(damaged);
            }
        }
        Ok(case)
    }

    /// What the generator makes case `index` of.
    pub(super) fn bytes_of(&self, index: u64) -> Vec<u8> {
        // The seed is mixed first, so that neighbouring seeds share no cases.
        let mixed = Xoshiro256PlusPlus::seed_from_u64(self.seed).next_u64();
        let mut bytes = vec![0; generator::BYTES];
        Xoshiro256PlusPlus::seed_from_u64(mixed ^ index).fill_bytes(&mut bytes);
        bytes
    }

    /// With the generator of case `like`, for the device of case `index`. The error is a panic of the generator.
    pub(super) fn generate(&self, like: u64, index: u64, bytes: &[u8]) -> Result<Case, Finding> {
        let generator::Options { stage, comparable, without, .. } = self.options;
        let options = self.device_of(index).map_or(self.options.clone(), |position| generator::Options {
            stage,
            comparable,
            without,
            ..self.devices[position].generator_options()
        });
        let generate = self.generator_of(like);
        let case = panic::catch(|| generate(&mut Unstructured::new(bytes), &options));
        case.map(|case| self.as_asked_for(case)).map_err(|panic| Finding::panic(&panic))
    }

    fn as_asked_for(&self, case: Case) -> Case {
        if self.as_written { Case { optimisation: Optimisation::AsWritten, round_trip: false, ..case } } else { case }
    }

    /// Writes case `index` as `INDEX.case`, and as `INDEX.STAGE.spv` the mutant or the modules that a subject would get,
    /// or else those that it compiles to. It gives those files, and the verdict of compiling alone.
    pub fn write(
        &self,
        index: u64,
        checker: &mut Checker,
        folder: &Path,
    ) -> Result<(Vec<PathBuf>, Verdict), FileError> {
        let case = match self.get(index) {
            Ok(case) => case,
            Err(finding) => return Ok((Vec::new(), finding.into())),
        };
        let modules = if self.options.comparable || self.seeds.is_some() {
            checker.handed_modules(&case)
        } else {
            checker.emitted_modules(&case)
        };
        let mut files = vec![(format!("{index:06}.{}", Case::EXTENSION), case.to_string().into_bytes())];
        for (stage, words) in modules.iter().flatten() {
            files.push((format!("{index:06}.{stage}.spv"), spirv_bytes(words)));
        }
        write_all(folder, &files)?;
        Ok((files.iter().map(|(name, _)| folder.join(name)).collect(), modules.err().unwrap_or_default()))
    }
}

fn fails_to_compile(case: &Case) -> bool {
    let checked = Checker::default().compile(case).and_then(|modules| check_modules(case, modules));
    matches!(checked, Err(Verdict::Failed(_)))
}

#[cfg(test)]
mod tests {
    use super::{Cases, fails_to_compile};
    use crate::language::ir::generator::damage;

    #[test]
    fn damage_changes_a_program_and_what_verifies_compiles() {
        for index in 0..24 {
            let case = Cases::default().get(2 * u64::from(index)).unwrap();
            let damaged = damage(&case, &[index, 0, 0, 0]);
            let last = damaged.source.programs().last().unwrap().to_string();
            assert!(case.source.programs().iter().all(|source| source.to_string() != last), "{index}");
            assert!(!fails_to_compile(&damaged), "{damaged:?}");
        }
    }
}
