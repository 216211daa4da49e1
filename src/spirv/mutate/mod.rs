//! Changes anyone's module into one that has the shapes on which optimisers fail.
//!
//! A mutation keeps types, dominance and structured control flow, but not the meaning. It leaves the interface, the
//! resources and the capabilities alone, so inputs that fit a seed fit its mutants. Most results are valid and defined,
//! but no mutation promises so: the caller asks the validator and the evaluator.

mod aggregates;
mod arithmetic;
mod constants;
mod editor;
mod flow;
mod hints;
mod import;
mod opcodes;
mod operands;
mod ratios;
mod splice;
mod types;

use crate::dice::Dice;
use crate::module::Parsed;
use crate::shrink::{self, Places, Seen, Sweep};
use editor::Editor;
use ratios::weights;
use shadewright_vocabulary::named_enum;

named_enum! {
    pub enum Mutation {
        OtherOperand = "other-operand",
        Constant = "constant",
        Specialised = "specialised",
        Arithmetic = "arithmetic",
        Aggregate = "aggregate",
        Helper = "helper",
        SpliceSeed = "splice-seed",
        SpliceGenerated = "splice-generated",
        Opcode = "opcode",
        Store = "store",
        Loop = "loop",
        Selection = "selection",
        Exit = "exit",
        Control = "control",
        Decoration = "decoration",
    }
}

/// Gives a module to take code from.
pub type Donors<'a> = &'a dyn Fn(&mut Dice) -> Option<Parsed>;

/// A module may have no place for a mutation, and another is then drawn.
const DRAWS_FOR_EACH_MUTATION: u32 = 4;

const WEIGHTED: [(u32, Mutation); 15] = [
    (weights::OTHER_OPERAND, Mutation::OtherOperand),
    (weights::CONSTANT, Mutation::Constant),
    (weights::SPECIALISED, Mutation::Specialised),
    (weights::ARITHMETIC, Mutation::Arithmetic),
    (weights::AGGREGATE, Mutation::Aggregate),
    (weights::HELPER, Mutation::Helper),
    (weights::SPLICE_SEED, Mutation::SpliceSeed),
    (weights::SPLICE_GENERATED, Mutation::SpliceGenerated),
    (weights::OPCODE, Mutation::Opcode),
    (weights::STORE, Mutation::Store),
    (weights::LOOP, Mutation::Loop),
    (weights::SELECTION, Mutation::Selection),
    (weights::EXIT, Mutation::Exit),
    (weights::CONTROL, Mutation::Control),
    (weights::DECORATION, Mutation::Decoration),
];

/// A valid module with several mutations, but no more than `most`. It depends on the arguments alone.
pub fn mutant(seed: &Parsed, donors: Donors<'_>, most: u32, dice: &mut Dice) -> Vec<u32> {
    let count = dice.weighted(&ratios::MUTATIONS).min(most);
    let reshaped = if dice.chance(ratios::RESHAPED) { reshaped(seed, dice) } else { None };
    let mut editor = Editor::new(reshaped.as_ref().unwrap_or(seed), dice.fork());
    for _ in 0..count {
        for _ in 0..DRAWS_FOR_EACH_MUTATION {
            if dice.weighted(&WEIGHTED).make(&mut editor, donors).is_some() {
                break;
            }
        }
    }
    editor.finish()
}

impl Mutation {
    /// A valid module with this mutation alone, or `None` if the place that was drawn does not take it.
    pub fn apply(self, seed: &Parsed, donors: Donors<'_>, dice: &mut Dice) -> Option<Vec<u32>> {
        let mut editor = Editor::new(seed, dice.fork());
        self.make(&mut editor, donors)?;
        Some(editor.finish())
    }

    fn make(self, editor: &mut Editor, donors: Donors<'_>) -> Option<()> {
        match self {
            Self::OtherOperand => editor.replace_operand(Editor::other_value),
            Self::Constant => editor.replace_operand(|editor, old| Some(editor.constant(editor.type_of(old)))),
            Self::Specialised => editor.replace_operand(Editor::specialised),
            Self::Arithmetic => editor.replace_operand(|editor, old| Some(editor.expression(old))),
            Self::Aggregate => editor.replace_operand(Editor::through_aggregate),
            Self::Helper => editor.replace_operand(|editor, old| Some(editor.through_function(old))),
            Self::SpliceSeed => {
                let donor = donors(&mut editor.dice)?;
                editor.replace_operand(|editor, old| editor.splice(&donor, old))
            }
            Self::SpliceGenerated => {
                let donor = editor.generated_donor()?;
                editor.replace_operand(|editor, old| editor.splice(&donor, old))
            }
            Self::Opcode => editor.replace_opcode(),
            Self::Store => editor.add_store(),
            Self::Loop => editor.flow_site(None).and_then(|site| editor.wrap_in_loop(site)),
            Self::Selection => editor.flow_site(None).and_then(|site| editor.wrap_in_selection(site)),
            Self::Exit => editor.flow_site(None).and_then(|site| editor.add_exit(site)),
            Self::Control => editor.change_control(),
            Self::Decoration => editor.add_decoration(),
        }
    }
}

fn reshaped(seed: &Parsed, dice: &mut Dice) -> Option<Parsed> {
    let (step, seen, mut all) = (dice.pick(shrink::RESHAPING), Seen::default(), Places::none());
    step.apply(seed, &mut all, Sweep::Nothing, &seen);
    let first = dice.index(all.visited());
    let mut chosen = Places::choosing(first..first + 1 + dice.index(all.visited()));
    Parsed::from_words(&step.apply(seed, &mut chosen, Sweep::Nothing, &seen)?).ok()
}
