//! A buffer of instructions.

use spirv::Op;

#[derive(Default)]
pub struct Section(Vec<u32>);

/// The last operands of an instruction. If their count is known when this compiles, writing it is a few moves.
pub trait Operands {
    fn put_after<const N: usize>(&self, section: &mut Section, op: Op, head: &[u32; N]);
}

impl<const M: usize> Operands for [u32; M] {
    #[inline(always)]
    fn put_after<const N: usize>(&self, section: &mut Section, op: Op, head: &[u32; N]) {
        let mut words = [((1 + N + M) as u32) << 16 | op as u32; 12];
        words[1..][..N].copy_from_slice(head);
        words[1 + N..][..M].copy_from_slice(self);
        section.0.extend_from_slice(&words[..1 + N + M]);
    }
}

impl Operands for [u32] {
    fn put_after<const N: usize>(&self, section: &mut Section, op: Op, head: &[u32; N]) {
        match *self {
            [] => section.put(op, head),
            [a] => section.put_parts(op, head, &[a]),
            [a, b] => section.put_parts(op, head, &[a, b]),
            [a, b, c] => section.put_parts(op, head, &[a, b, c]),
            [a, b, c, d] => section.put_parts(op, head, &[a, b, c, d]),
            _ => section.put_long(op, head, self),
        }
    }
}

impl Section {
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, op: Op, operands: &[u32; N]) {
        self.put_parts(op, operands, &[]);
    }

    #[inline(always)]
    pub fn put_parts<const N: usize>(&mut self, op: Op, head: &[u32; N], tail: &(impl Operands + ?Sized)) {
        tail.put_after(self, op, head);
    }

    #[inline(never)]
    fn put_long(&mut self, op: Op, head: &[u32], tail: &[u32]) {
        let start = self.open(op);
        self.0.extend_from_slice(head);
        self.0.extend_from_slice(tail);
        self.close(start);
    }

    /// An instruction with a string between its other operands.
    #[inline(always)]
    pub fn put_string(&mut self, op: Op, head: &[u32], string: &str, tail: &[u32]) {
        let start = self.open(op);
        self.0.extend_from_slice(head);
        let (whole, rest) = string.as_bytes().as_chunks();
        self.0.extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        self.0.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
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
