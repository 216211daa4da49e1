//! Reads the header and instructions in place.

use super::error::{Error, Result, ensure, malformed, unsupported};
use super::id_map::IdRange;
use super::limits;
use smallvec::SmallVec;
use spirv::Op;
use std::sync::LazyLock;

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
    limits::WORDS.check(words.len() as u64)?;
    limits::ID_BOUND.check(bound.into()).map_err(|error| error.at(3))?;
    Ok(IdRange { bound, words: words.len() })
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub op: Op,
    pub offset: usize,
    /// All words but the first, so the result type and id are among them.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    #[inline]
    pub fn at(words: &'a [u32], offset: usize) -> Result<Self> {
        /// The opcodes of the core lie in one run, and a table is several times as fast as the general search.
        static CORE: LazyLock<[Option<Op>; 512]> =
            LazyLock::new(|| std::array::from_fn(|code| Op::from_u32(code as u32)));
        if let Some(&first) = words.get(offset)
            && let Some(operands) = words.get(offset + 1..offset + (first >> 16) as usize)
            && let Some(&Some(op)) = CORE.get(first as usize & 0xffff)
        {
            return Ok(Self { op, offset, operands });
        }
        Self::beyond_core(words, offset)
    }

    #[cold]
    fn beyond_core(words: &'a [u32], offset: usize) -> Result<Self> {
        let fail = |error: Error| error.at(offset);
        let first = *words.get(offset).ok_or_else(|| fail(malformed!("it ends within a function")))?;
        let (length, code) = ((first >> 16) as usize, first & 0xffff);
        let operands = words
            .get(offset + 1..offset + length)
            .ok_or_else(|| fail(malformed!("an instruction of {length} words does not fit")))?;
        let op = Op::from_u32(code).ok_or_else(|| fail(unsupported!("opcode {code}")))?;
        Ok(Self { op, offset, operands })
    }

    /// The first instruction from `offset` on that starts a function or a block, or ends a function.
    #[inline]
    pub fn next_boundary(words: &'a [u32], mut offset: usize) -> Result<Self> {
        const BOUNDARIES: [u16; 3] = [Op::Label as u16, Op::Function as u16, Op::FunctionEnd as u16];
        while let Some(&first) = words.get(offset)
            && let length @ 1.. = (first >> 16) as usize
            && offset + length <= words.len()
            && !BOUNDARIES.contains(&(first as u16))
        {
            offset += length;
        }
        Self::at(words, offset)
    }

    /// The offset of the next instruction.
    pub fn end(&self) -> usize {
        self.offset + 1 + self.operands.len()
    }

    #[inline]
    pub fn word(&self, position: usize) -> Result<u32> {
        self.operands.get(position).copied().ok_or_else(|| self.too_short())
    }

    /// The first `N` operands.
    #[inline]
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| self.too_short())
    }

    /// The operands from `position` on, if there are any.
    pub fn rest(&self, position: usize) -> &'a [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    #[cold]
    fn too_short(&self) -> Error {
        malformed!("Op{:?} has too few operands", self.op)
    }

    /// An enumerant, which `what` names if it is unknown.
    pub fn enumerant<T>(&self, position: usize, what: &str, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(position)?;
        decode(word).ok_or_else(|| unsupported!("{what} {word}"))
    }

    /// A literal string, and the operands after it.
    pub fn string(&self, position: usize) -> Result<(Text, &'a [u32])> {
        let words = self.rest(position);
        let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
        let (text, rest) = words.split_at(1 + last.ok_or_else(|| malformed!("a string has no end"))?);
        let mut bytes = SmallVec::from_elem(0, 4 * text.len());
        bytes.as_chunks_mut().0.iter_mut().zip(text).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        let end = bytes.len() - 4 + bytes[bytes.len() - 4..].iter().take_while(|&&byte| byte != 0).count();
        bytes.truncate(end);
        ensure!(bytes.is_ascii() || str::from_utf8(&bytes).is_ok(), "a string is not UTF-8");
        Ok((Text(bytes), rest))
    }
}

/// A string that is seldom long enough to allocate.
pub(super) struct Text(SmallVec<[u8; 32]>);

impl Text {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// A literal number of one or two words.
pub(super) fn literal(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
