//! Mutants of real modules: each mutation changes them, and mostly leaves them valid and defined.

use shadewright::suite::oracle::check_module;
use shadewright_spirv::dice::Dice;
use shadewright_spirv::inputs::{Outlook, complete, made_up, outlook};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Parsed, words_from_bytes};
use shadewright_spirv::mutate::{Mutation, mutant};
use std::slice::from_ref;

const SHADERS: [&[u8]; 3] = [
    include_bytes!("../benches/inputs/lighting.frag.spv"),
    include_bytes!("../benches/inputs/skinning.vert.spv"),
    include_bytes!("../benches/inputs/resolve.comp.spv"),
];

fn seeds() -> [Parsed; 3] {
    SHADERS.map(|bytes| Parsed::from_words(&words_from_bytes(bytes).unwrap()).unwrap())
}

fn valid(words: &[u32]) -> Result<Parsed, String> {
    let mut assessment = check_module(words, false).unwrap();
    assessment.modules.pop().ok_or_else(|| assessment.complaints[0].to_string())
}

fn is_defined(module: &Parsed, inputs: &Inputs) -> bool {
    assert!(complete(from_ref(module), inputs).is_ok(), "inputs that fit a seed fit its mutants");
    outlook(module, inputs, 1 << 20).0 >= Outlook::Silent
}

#[test]
fn each_mutation_changes_a_module_and_keeps_it_valid() {
    let seeds = seeds();
    let inputs = seeds.each_ref().map(|seed| made_up(from_ref(seed), &Inputs::default()).unwrap().remove(0));
    let donors = |dice: &mut Dice| Some(seeds[dice.index(seeds.len())].clone());
    for &mutation in Mutation::ALL {
        let (mut made, mut defined) = (0, 0);
        for number in 0..24 {
            let which = number % seeds.len();
            let mut dice = Dice::keyed(&[mutation as u64, number as u64]);
            let Some(words) = mutation.apply(&seeds[which], &donors, &mut dice) else { continue };
            let module = valid(&words).unwrap_or_else(|why| panic!("{mutation} {number}: {why}"));
            made += usize::from(words[5..] != words_from_bytes(SHADERS[which]).unwrap()[5..]);
            defined += usize::from(is_defined(&module, &inputs[which]));
        }
        assert!(made >= 6 && 2 * defined > made, "{mutation}: {made} made, {defined} defined");
    }
}

#[test]
fn mutations_build_on_each_other_and_depend_on_the_dice_alone() {
    let seeds = seeds();
    let donors = |dice: &mut Dice| Some(seeds[dice.index(seeds.len())].clone());
    let make = |number: usize| mutant(&seeds[number % 3], &donors, u32::MAX, &mut Dice::keyed(&[number as u64]));
    let mutants: Vec<_> = (0..120).map(make).collect();
    let complaints: Vec<_> = mutants.iter().filter_map(|words| valid(words).err()).collect();
    assert!(complaints.len() <= 6, "{complaints:#?}");
    assert!((0..12).all(|number| make(number) == mutants[number] && mutants[number] != mutants[number + 3]));
}
