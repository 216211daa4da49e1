//! Makes a generated case again with some of its statements rolled anew.
//!
//! The first records decide the stages, the types and the mix of statements, and those of a kept case have proved
//! fruitful. Any records give a case that is valid and defined, so a variation costs no more than a fresh case.

use crate::campaign::Cases;
use crate::campaign::learning::{Draft, head_of};
use crate::check::Finding;
use crate::report::Recipe;
use shadewright_spirv::dice::{Dice, RECORD};

/// In percent of the statements. A new one also changes the operands of those after it.
const ROLLED_AGAIN: [u32; 3] = [20, 35, 60];
/// In percent of the first records.
const HEAD_ROLLED_AGAIN: u32 = 8;

/// `None` unless a generator made it.
pub fn recipe_of(cases: &Cases, draft: &Draft) -> Option<Recipe> {
    let records = draft.bytes.as_chunks::<RECORD>().0.iter().map(|&record| u32::from_le_bytes(record));
    (cases.seeds.is_none() && !draft.bytes.is_empty())
        .then(|| Recipe { number: draft.number, records: records.collect() })
}

/// In the place of case `index`. The error is a panic of the generator.
pub fn variation(cases: &Cases, recipe: &Recipe, index: u64, dice: &mut Dice) -> Result<Draft, Finding> {
    // The count includes the first statement.
    let head = head_of(&cases.generate(recipe.number, index, &[])?) - 1;
    let (percent, mut bytes) = (dice.pick(&ROLLED_AGAIN), Vec::new());
    for (position, &record) in recipe.records.iter().enumerate() {
        let is_rolled_again = dice.chance(if position < head { HEAD_ROLLED_AGAIN } else { percent });
        bytes.extend(if is_rolled_again { dice.bits() as u32 } else { record }.to_le_bytes());
    }
    let draft = Draft::of(cases.generate(recipe.number, index, &bytes)?, recipe.number);
    Ok(Draft { bytes, ..draft })
}
