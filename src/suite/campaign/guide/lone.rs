//! One module of a case, with inputs on which it runs by itself.

use crate::campaign::mutants::Footing;
use crate::case::Case;
use crate::check::{Compilation, Compiler, Shadewright, name_by_binding};
use crate::{language, panic};
use shadewright_recompiler::Optimisation;
use shadewright_spirv::inputs::{Outlook, by_binding, made_up};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::Parsed;
use std::slice;

/// Its share of the case's inputs, or made-up ones if it is only defined on those. Either have the case's seed, from
/// which `{flags}` are drawn.
pub fn footing_of(case: &Case, words: &[u32]) -> Footing {
    if case.source.modules() == [words] {
        return Footing::new(case.inputs.clone());
    }
    let only_seed = Inputs { seed: case.inputs.seed, ..Inputs::default() };
    let found = panic::catch(|| {
        let parsed = Parsed::from_words(words).ok()?;
        let is_defined = |footing: &Footing| footing.outlook_and_steps(&parsed).0 > Outlook::Stops;
        let own = Footing::new(by_binding(slice::from_ref(&parsed), &named_by_binding(case, words)?));
        if is_defined(&own) {
            return Some(own);
        }
        // A stage may rely on what the one before it writes.
        let sets = made_up(slice::from_ref(&parsed), &only_seed).unwrap_or_default();
        let mut others = sets.into_iter().map(|set| Footing::new(Inputs { seed: only_seed.seed, ..set }));
        Some(others.find(is_defined).unwrap_or(own))
    });
    found.ok().flatten().unwrap_or_else(|| Footing::new(only_seed))
}

/// The case names resources as the IR does, and the module that was emitted of it has no names.
fn named_by_binding(case: &Case, words: &[u32]) -> Option<Inputs> {
    if !case.source.modules().is_empty() {
        return Some(case.inputs.clone());
    }
    let case = language::translate(case).ok()?;
    let compilation = Compilation { optimisation: Optimisation::AsWritten, ..Compilation::of(&case) };
    let modules = Shadewright::default().compile(&compilation, &mut ()).ok()?;
    let position = modules.iter().position(|module| module.words == words)?;
    let mut inputs = case.inputs.clone();
    if position > 0 {
        inputs.attributes.clear();
    }
    name_by_binding(&mut inputs, &modules[position]);
    Some(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::learning::Draft;

    #[test]
    fn a_stage_takes_its_buffers_and_its_seed_along() {
        let text = "stage comp workgroup_size=4
@id = input local_invocation_index
@out = storage size=16 binding=0
fn main() {
    %lane = load @id
    store @out[%lane * 4 + 0], %lane
    return
}";
        let mut case = Case::parse(text).unwrap();
        case.inputs.seed = 9;
        case.inputs.buffers[0].words.0 = vec![5, 6, 7, 8];
        let words = Draft::of(case.clone(), 0).modules.remove(0).words;
        let footing = footing_of(&case, &words);
        assert_eq!((footing.inputs.seed, &footing.inputs.buffers[0].words), (9, &case.inputs.buffers[0].words));
        assert_eq!(footing.outlook_and_steps(&Parsed::from_words(&words).unwrap()).0, Outlook::Writes);
    }
}
