//! From bytes to one module, by the generators of a campaign on a subject.

use super::{Config, TestModule};
use crate::campaign::Cases;
use crate::case::Case;
use crate::check::{Compilation, Compiler, Shadewright, name_by_binding};
use crate::language::ir::generator::{self, BYTES, Options};
use crate::language::{Source, spirv};
use arbitrary::{Error, Result, Unstructured};
use shadewright_recompiler::ir::Stage;
use shadewright_recompiler::target::Features;
use shadewright_recompiler::{Module, Optimisation, Profile};
use shadewright_spirv::dice::{RECORD, Records};
use shadewright_spirv::inputs::by_binding;
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;

pub(super) fn module(config: &Config, bytes: &mut Unstructured<'_>) -> Result<TestModule> {
    let mut dice = Records::new(bytes.bytes(bytes.len().min(RECORD))?).roll();
    let bytes = bytes.bytes(bytes.len().min(BYTES))?;
    let stage = dice.pick(&config.stages);
    let mut options = Options { stage: Some(stage), comparable: true, without: config.without, ..Options::default() };

    let mut campaign = Cases { options: options.clone(), ..Cases::default() };
    campaign.set_shares(Some(0), None);
    if dice.chance(campaign.spirv_percent.into()) {
        let case = spirv::generate(&mut Unstructured::new(bytes), &options);
        let words = &case.source.modules()[0];
        // That generator chooses its own version.
        if config.max_version.is_none_or(|version| words[1] <= version.word()) {
            return Ok(test_module(words.clone(), case.inputs, stage));
        }
    }

    options.profile = config.max_version.map(|spirv_version| Profile {
        spirv_version,
        features: Features::ALL,
        ..Profile::default()
    });
    let case = generator::generate(&mut Unstructured::new(bytes), &options);
    let as_written = Compilation { optimisation: Optimisation::AsWritten, ..Compilation::of(&case) };
    // Now and then the generator makes a host too weak on purpose.
    let modules = Shadewright::default().compile(&as_written, &mut ()).map_err(|_| Error::IncorrectFormat)?;
    let module = modules.into_iter().find(|module| module.info.stage == stage).ok_or(Error::IncorrectFormat)?;
    let inputs = inputs_of(&module, case.inputs)?;
    Ok(test_module(module.words, inputs, stage))
}

fn test_module(words: Vec<u32>, inputs: Inputs, stage: Stage) -> TestModule {
    let profile = Profile::for_module(&words);
    TestModule { case: Case { profile, inputs, source: Source::Spirv(vec![words]), ..Case::default() }, stage }
}

/// One module's part of its pipeline's inputs. Those name resources as the IR does, and the module has no names.
fn inputs_of(module: &Module, mut inputs: Inputs) -> Result<Inputs> {
    name_by_binding(&mut inputs, module);
    let parsed = Parsed::from_words(&module.words).map_err(|_| Error::IncorrectFormat)?;
    Ok(by_binding(&[parsed], &inputs))
}
