//! From bytes to an `rspirv` module. Neither library sees words whose framing has not been checked.

use super::limits::{MAX_MEMBERS, MAX_MEMBERS_OF_ALL_TYPES, MAX_TYPE_DEPTH, MAX_WORDS};
use super::loader::load;
use rspirv::dr::{self, Operand};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use shadewright_vocabulary::Stage;
use spirv::{Capability, ExecutionModel, Op};
use std::borrow::Cow;

const HEADER_WORDS: usize = 5;
/// SPIR-V's universal limit.
const MAX_BOUND: u32 = 0x3f_ffff;

/// Why some bytes are no SPIR-V module that can be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("not SPIR-V: {0} bytes are no whole number of words")]
    Length(usize),
    #[error("not SPIR-V: it is shorter than the header")]
    NoHeader,
    #[error("not SPIR-V: the magic number is {0:#010x}")]
    Magic(u32),
    #[error("the version word {0:#010x} names no version of SPIR-V")]
    Version(u32),
    #[error("the id bound {0} is over SPIR-V's limit of {MAX_BOUND}")]
    Bound(u32),
    #[error("the instruction at word {0} has a word count of 0")]
    EmptyInstruction(usize),
    #[error("the module is truncated: the instruction at word {0} runs past its end")]
    Truncated(usize),
    #[error("the module has over {MAX_WORDS} words")]
    TooLong,
    #[error("a type has over {MAX_MEMBERS} members at all its levels")]
    TypeTooLarge,
    #[error("the types and variables together have over {MAX_MEMBERS_OF_ALL_TYPES} members at all their levels")]
    TypesTooLarge,
    #[error("a type is nested deeper than the limit of {MAX_TYPE_DEPTH}")]
    TypeTooDeep,
    #[error("the module is over the limit on ids that share a name, or that are the same type or constant")]
    TooManyNames,
    #[error("the control flow is over the limit: it is nested {nesting} deep, with {path} blocks in a row")]
    FlowTooLarge { nesting: u64, path: u64 },
    #[error("the call graph is over the limit: {callers} functions call others")]
    TooManyCalls { callers: usize },
}

/// The words of a `.spv` file of either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Malformed> {
    let (words, rest) = bytes.as_chunks::<4>();
    if !rest.is_empty() {
        return Err(Malformed::Length(bytes.len()));
    }
    let is_big_endian = words.first() == Some(&spirv::MAGIC_NUMBER.to_be_bytes());
    Ok(words.iter().copied().map(if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes }).collect())
}

/// A sound header, and instructions that exactly fill the rest.
#[derive(Clone, Copy)]
pub struct Framed<'a>(&'a [u32]);

impl<'a> Framed<'a> {
    pub fn new(words: &'a [u32]) -> Result<Self, Malformed> {
        let &[magic, version, _, bound, _] = words.first_chunk().ok_or(Malformed::NoHeader)?;
        if magic != spirv::MAGIC_NUMBER {
            return Err(Malformed::Magic(magic));
        }
        if version & 0xffff_00ff != 1 << 16 {
            return Err(Malformed::Version(version));
        }
        if bound > MAX_BOUND {
            return Err(Malformed::Bound(bound));
        }
        let mut at = HEADER_WORDS;
        while let Some(first) = words.get(at) {
            match (first >> 16) as usize {
                0 => return Err(Malformed::EmptyInstruction(at)),
                count if count > words.len() - at => return Err(Malformed::Truncated(at)),
                count => at += count,
            }
        }
        Ok(Self(words))
    }

    pub fn words(self) -> &'a [u32] {
        self.0
    }

    pub fn minor_version(self) -> u8 {
        (self.0[1] >> 8) as u8
    }

    pub fn instructions(self) -> impl Iterator<Item = &'a [u32]> {
        let mut rest = &self.0[HEADER_WORDS..];
        std::iter::from_fn(move || rest.split_off(..(*rest.first()? >> 16) as usize))
    }

    /// The names of the extensions, which can be read even where the rest cannot.
    pub fn extensions(self) -> impl Iterator<Item = String> {
        self.instructions().filter(|words| is(words, Op::Extension)).map(|words| {
            let bytes = words[1..].iter().flat_map(|word| word.to_le_bytes());
            bytes.take_while(|&byte| byte != 0).map(char::from).collect()
        })
    }

    /// `rspirv` reads one word for each operand that the grammar lists for the operation of an `OpSpecConstantOp`. So
    /// it rejects longer lists of literals, which are cut here and restored later, and panics on operands of other sizes.
    fn readable_by_rspirv(self) -> Result<Cow<'a, [u32]>, String> {
        if !self.instructions().any(|words| is(words, Op::SpecConstantOp)) {
            return Ok(Cow::Borrowed(self.0));
        }
        let mut readable = self.0[..HEADER_WORDS].to_vec();
        for words in self.instructions() {
            let operation = words.get(3).filter(|_| is(words, Op::SpecConstantOp));
            let Some(row) = operation.and_then(|&opcode| INSTRUCTION_TABLE.lookup_opcode(opcode)) else {
                readable.extend(words);
                continue;
            };
            use OperandKind::{IdRef, IdResult, IdResultType, LiteralInteger};
            if !row
                .operands
                .iter()
                .all(|operand| [IdResultType, IdResult, IdRef, LiteralInteger].contains(&operand.kind))
            {
                return Err(format!("Op{} is no operation on specialisation constants", row.opname));
            }
            let count = words.len().min(row.operands.len() + 2);
            readable.push((count as u32) << 16 | Op::SpecConstantOp as u32);
            readable.extend(&words[1..count]);
        }
        Ok(Cow::Owned(readable))
    }
}

fn is(instruction: &[u32], op: Op) -> bool {
    instruction[0] & 0xffff == op as u32
}

/// A module, parsed once for all that read it.
#[derive(Clone, Debug)]
pub struct Parsed {
    module: dr::Module,
}

impl Parsed {
    /// The error says why the words are malformed, or which instruction is unknown.
    pub fn from_words(words: &[u32]) -> Result<Self, String> {
        Self::new(Framed::new(words).map_err(|error| error.to_string())?)
    }

    pub fn new(framed: Framed<'_>) -> Result<Self, String> {
        let words = framed.readable_by_rspirv()?;
        let mut module = load(&words[..HEADER_WORDS], Framed(&words).instructions())?;
        if matches!(words, Cow::Owned(_)) {
            let parsed = module.types_global_values.iter_mut().filter(|inst| inst.class.opcode == Op::SpecConstantOp);
            for (inst, whole) in parsed.zip(framed.instructions().filter(|words| is(words, Op::SpecConstantOp))) {
                let cut = whole.iter().skip(3 + inst.operands.len());
                inst.operands.extend(cut.map(|&literal| Operand::LiteralBit32(literal)));
            }
        }
        Ok(Self { module })
    }

    pub fn module(&self) -> &dr::Module {
        &self.module
    }

    /// For a copy that is only evaluated: the words that it came from do not follow.
    pub(crate) fn module_mut(&mut self) -> &mut dr::Module {
        &mut self.module
    }

    /// Those that it declares in so many words, without what they imply.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.module.capabilities.iter().filter_map(|inst| match inst.operands.first() {
            Some(&Operand::Capability(capability)) => Some(capability),
            _ => None,
        })
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities().any(|declared| declared == capability)
    }

    /// That of the first entry point.
    pub fn stage(&self) -> Option<Stage> {
        match self.module.entry_points.first()?.operands.first()? {
            &Operand::ExecutionModel(model) => stage_of(model),
            _ => None,
        }
    }
}

pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        _ => return None,
    })
}
