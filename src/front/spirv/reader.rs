//! Reads the header and instructions in place.

use super::error::{Error, Result, ensure, malformed, unsupported};
use super::id_map::IdRange;
use super::limits;

pub(super) const HEADER_WORDS: usize = 5;

pub(super) fn read_header(words: &[u32]) -> Result<IdRange> {
    let &[magic, version, _, bound, ..] =
        words.first_chunk::<HEADER_WORDS>().ok_or_else(|| malformed!("it is shorter than a header").at(words.len()))?;
    if magic != spirv::MAGIC_NUMBER {
        return Err(malformed!("it does not start with the magic number").at(0));
    }
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(unsupported!("SPIR-V version {major}.{minor}").at(1));
    }
    limits::ID_BOUND.check(bound.into()).map_err(|error| error.at(3))?;
    Ok(IdRange { bound, words: words.len() })
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub op: spirv::Op,
    pub offset: usize,
    /// All words but the first, so the result type and id are among them.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub fn at(words: &'a [u32], offset: usize) -> Result<Self> {
        let fail = |error: Error| error.at(offset);
        let first = *words.get(offset).ok_or_else(|| fail(malformed!("it ends within a function")))?;
        let (length, code) = ((first >> 16) as usize, first & 0xffff);
        let operands = words
            .get(offset + 1..offset + length)
            .ok_or_else(|| fail(malformed!("an instruction of {length} words does not fit")))?;
        let op = spirv::Op::from_u32(code).ok_or_else(|| fail(unsupported!("opcode {code}")))?;
        Ok(Self { op, offset, operands })
    }

    /// The offset of the next instruction.
    pub fn end(&self) -> usize {
        self.offset + 1 + self.operands.len()
    }

    pub fn word(&self, position: usize) -> Result<u32> {
        self.operands.get(position).copied().ok_or_else(|| self.too_short())
    }

    /// The first `N` operands.
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| self.too_short())
    }

    /// The operands from `position` on, if there are any.
    pub fn rest(&self, position: usize) -> &'a [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    fn too_short(&self) -> Error {
        malformed!("Op{:?} has too few operands", self.op)
    }

    /// An enumerant, which `what` names if it is unknown.
    pub fn enumerant<T>(&self, position: usize, what: &str, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(position)?;
        decode(word).ok_or_else(|| unsupported!("{what} {word}"))
    }

    /// A literal string, and the operands after it.
    pub fn string(&self, position: usize) -> Result<(String, &'a [u32])> {
        let words = self.rest(position);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        let length = bytes.len() / 4 + 1;
        ensure!(length <= words.len(), "a string has no end");
        let text = String::from_utf8(bytes).map_err(|_| malformed!("a string is not UTF-8"))?;
        Ok((text, &words[length..]))
    }
}

/// A literal number of one or two words.
pub(super) fn literal(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
