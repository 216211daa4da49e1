//! A copy of a module's words to edit. What is not edited keeps its place, so a fault of layout stays in it.

use crate::module::Framed;
use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use spirv::{Capability, Op, Word};

pub(super) type Words = Vec<u32>;

const HEADER_WORDS: usize = 5;
const BOUND: usize = 3;

pub(super) struct Draft {
    header: Words,
    instructions: Vec<Words>,
}

pub(super) fn instruction(op: Op, operands: &[u32]) -> Words {
    let mut words = vec![(operands.len() as u32 + 1) << 16 | op as u32];
    words.extend(operands);
    words
}

pub(super) fn with_operand(op: Op, operands: &[u32], index: usize, word: u32) -> Words {
    let mut words = instruction(op, operands);
    words[1 + index] = word;
    words
}

fn op_of(words: &[u32]) -> Option<Op> {
    Op::from_u32(words[0] & 0xffff)
}

/// A source of ids that the module does not use.
pub(super) struct Ids<'a>(&'a mut u32);

impl Ids<'_> {
    pub(super) fn fresh(&mut self) -> Word {
        *self.0 += 1;
        *self.0 - 1
    }
}

impl Draft {
    pub(super) fn new(framed: Framed<'_>) -> Self {
        let header = framed.words()[..HEADER_WORDS].to_vec();
        Self { header, instructions: framed.instructions().map(<[u32]>::to_vec).collect() }
    }

    pub(super) fn into_words(self) -> Words {
        [self.header, self.instructions.concat()].concat()
    }

    /// `replacement` gets each instruction's words after the first, and may give instructions to put in its place.
    pub(super) fn replace(&mut self, mut replacement: impl FnMut(Op, &[u32], &mut Ids<'_>) -> Option<Vec<Words>>) {
        let mut ids = Ids(&mut self.header[BOUND]);
        for words in std::mem::take(&mut self.instructions) {
            match op_of(&words).and_then(|op| replacement(op, &words[1..], &mut ids)) {
                Some(others) => self.instructions.extend(others),
                None => self.instructions.push(words),
            }
        }
    }

    pub(super) fn add_capability(&mut self, capability: Capability) {
        self.instructions.insert(0, instruction(Op::Capability, &[capability as u32]));
    }

    pub(super) fn add_extension(&mut self, name: &str) {
        let at = self.instructions.iter().take_while(|words| op_of(words) == Some(Op::Capability)).count();
        self.instructions.insert(at, instruction(Op::Extension, &Operand::from(name).assemble()));
    }

    pub(super) fn uint(&mut self) -> Word {
        self.scalar_type(Op::TypeInt, &[32, 0])
    }

    pub(super) fn float(&mut self) -> Word {
        self.scalar_type(Op::TypeFloat, &[32])
    }

    /// Declares the type before all others, or moves it there, since it may be declared only once.
    fn scalar_type(&mut self, op: Op, operands: &[u32]) -> Word {
        let first_type = self.instructions.iter().position(|words| op_of(words).is_some_and(|op| op.is_type()));
        let is_it = |words: &Words| op_of(words) == Some(op) && words.get(2..) == Some(operands);
        let declaration = match self.instructions.iter().position(is_it) {
            Some(at) => self.instructions.remove(at),
            None => instruction(op, &[&[Ids(&mut self.header[BOUND]).fresh()], operands].concat()),
        };
        let id = declaration[1];
        self.instructions.insert(first_type.unwrap_or(self.instructions.len()), declaration);
        id
    }
}
