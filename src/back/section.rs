//! A buffer of instructions.

use spirv::Op;

#[derive(Default)]
pub struct Section(Vec<u32>);

impl Section {
    #[inline]
    pub fn put(&mut self, op: Op, operands: &[u32]) {
        self.put_parts(op, operands, &[]);
    }

    #[inline]
    pub fn put_parts(&mut self, op: Op, head: &[u32], tail: &[u32]) {
        let length = 1 + head.len() + tail.len();
        self.0.reserve(length);
        self.0.push((length as u32) << 16 | op as u32);
        // Operands are few, and a loop beats a call to `memcpy` for them.
        head.iter().chain(tail).for_each(|&word| self.0.push(word));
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
