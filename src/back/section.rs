//! A buffer of instructions.

use spirv::Op;

#[derive(Default)]
pub struct Section(Vec<u32>);

impl Section {
    /// Of a length that is known when this compiles, which makes it a few moves.
    #[inline]
    pub fn put<const N: usize>(&mut self, op: Op, operands: &[u32; N]) {
        self.0.reserve(1 + N);
        self.0.push((1 + N as u32) << 16 | op as u32);
        self.0.extend_from_slice(operands);
    }

    #[inline]
    pub fn put_parts<const N: usize>(&mut self, op: Op, head: &[u32; N], tail: &[u32]) {
        self.0.reserve(1 + N + tail.len());
        self.0.push(((1 + N + tail.len()) as u32) << 16 | op as u32);
        self.0.extend_from_slice(head);
        // Operands are few, and moves beat a call to `memcpy` for them.
        match *tail {
            [] => {}
            [a] => self.0.push(a),
            [a, b] => self.0.extend_from_slice(&[a, b]),
            [a, b, c] => self.0.extend_from_slice(&[a, b, c]),
            [a, b, c, d] => self.0.extend_from_slice(&[a, b, c, d]),
            _ => self.0.extend_from_slice(tail),
        }
    }

    /// An instruction with a string between its other operands.
    pub fn put_string(&mut self, op: Op, head: &[u32], string: &str, tail: &[u32]) {
        let start = self.open(op);
        self.0.extend_from_slice(head);
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        self.0.extend(string.as_bytes().chunks(4).map(word));
        if string.len().is_multiple_of(4) {
            self.0.push(0);
        }
        self.0.extend_from_slice(tail);
        self.close(start);
    }

    /// Starts an instruction whose operands are pushed one by one, until [`Section::close`].
    pub fn open(&mut self, op: Op) -> usize {
        self.0.push(op as u32);
        self.0.len() - 1
    }

    pub fn close(&mut self, start: usize) {
        self.0[start] |= ((self.0.len() - start) as u32) << 16;
    }
}

impl From<Vec<u32>> for Section {
    fn from(words: Vec<u32>) -> Self {
        Self(words)
    }
}

impl From<Section> for Vec<u32> {
    fn from(section: Section) -> Self {
        section.0
    }
}

impl std::ops::Deref for Section {
    type Target = Vec<u32>;

    fn deref(&self) -> &Vec<u32> {
        &self.0
    }
}

impl std::ops::DerefMut for Section {
    fn deref_mut(&mut self) -> &mut Vec<u32> {
        &mut self.0
    }
}
