//! Reads words, numbers and signs from a text, without allocating.

use super::{Error, Outcome, Position};

const MAX_BYTES: usize = 16 << 20;
/// An error quotes no more of a word than this.
const MAX_QUOTED: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    /// From `#` to the end of the line.
    Hash,
    /// Also from `;` or `//`, and between `/*` and `*/`.
    Any,
}

/// It always stands at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    next: usize,
    line: u32,
    line_start: usize,
    comments: Comments,
}

static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte as usize] = u8::is_ascii_alphanumeric(&byte) || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

impl<'a> Cursor<'a> {
    /// Zeros at the end are those of a C string.
    pub fn new(text: &'a str, comments: Comments) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let mut cursor = Self { text, next: 0, line: 1, line_start: 0, comments };
        cursor.skip_space();
        cursor
    }

    pub fn check_length(text: &str) -> Outcome {
        Position::START.check_limit(text.len(), MAX_BYTES, "bytes of text")
    }

    #[inline]
    pub fn at(&self) -> Position {
        Position { line: self.line, column: (self.next - self.line_start) as u32 + 1 }
    }

    pub fn is_at_end(&self) -> bool {
        self.next >= self.text.len()
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte_at(self.next)
    }

    #[inline]
    fn byte_at(&self, index: usize) -> u8 {
        self.text.as_bytes().get(index).copied().unwrap_or(0)
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.next..]
    }

    /// Passes `length` bytes of ASCII within one line, and the space after them.
    #[inline]
    pub fn advance(&mut self, length: usize) {
        self.next += length;
        if self.peek() == b' ' {
            self.next += 1;
        }
        if matches!(self.peek(), 0..=b' ' | b'#' | b'/' | b';') {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | 0x0c => self.next += 1,
                b'\n' | b'\r' => self.pass_line_end(),
                b'#' => self.skip_line(),
                b';' if self.comments == Comments::Any => self.skip_line(),
                b'/' if self.comments == Comments::Any => match self.byte_at(self.next + 1) {
                    b'/' => self.skip_line(),
                    b'*' if self.skip_block() => {}
                    _ => return,
                },
                _ => return,
            }
        }
    }

    fn pass_line_end(&mut self) {
        let is_pair = self.peek() == b'\r' && self.byte_at(self.next + 1) == b'\n';
        self.next += 1 + usize::from(is_pair);
        (self.line, self.line_start) = (self.line.saturating_add(1), self.next);
    }

    fn skip_line(&mut self) {
        self.next += self.rest().find(['\n', '\r']).unwrap_or(self.rest().len());
    }

    /// A comment that is never closed stays, as the error that it is.
    fn skip_block(&mut self) -> bool {
        let Some(length) = self.rest()[2..].find("*/") else { return false };
        let end = self.next + length + 4;
        while self.next < end {
            match self.peek() {
                b'\n' | b'\r' => self.pass_line_end(),
                _ => self.next += 1,
            }
        }
        true
    }

    #[inline]
    pub fn eat(&mut self, sign: u8) -> bool {
        let is_there = self.peek() == sign;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    pub fn eat_signs(&mut self, signs: &str) -> bool {
        let is_there = self.rest().starts_with(signs);
        if is_there {
            self.advance(signs.len());
        }
        is_there
    }

    #[inline]
    pub fn expect(&mut self, sign: u8) -> Outcome {
        if self.eat(sign) { Ok(()) } else { Err(self.expected_sign(sign)) }
    }

    #[cold]
    fn expected_sign(&self, sign: u8) -> Box<Error> {
        self.expected(&format!("`{}`", char::from(sign)))
    }

    /// The letters, digits, `_` and `$` that come next, if any.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !IS_WORD_BYTE[usize::from(byte)]).unwrap_or(rest.len());
        &rest[..length]
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.take(|next| (next == word).then_some(())).is_some()
    }

    /// Passes the next word if `meaning` knows it.
    #[inline]
    pub fn take<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let known = meaning(word)?;
        self.advance(word.len());
        Some(known)
    }

    #[inline]
    pub fn require<T>(&mut self, what: &str, meaning: impl FnOnce(&'a str) -> Option<T>) -> Outcome<T> {
        self.take(meaning).ok_or_else(|| self.expected(what))
    }

    /// A whole number in decimal, which must be below `end`.
    #[inline]
    pub fn number_below(&mut self, end: u32, what: &str) -> Outcome<u32> {
        let (mut number, mut length) = (0u64, 0);
        while let digit @ b'0'..=b'9' = self.byte_at(self.next + length) {
            number = (10 * number + u64::from(digit - b'0')).min(u32::MAX.into());
            length += 1;
        }
        if length == 0 || number >= end.into() {
            return Err(self.bad_number(end, what));
        }
        self.advance(length);
        Ok(number as u32)
    }

    #[cold]
    fn bad_number(&self, end: u32, what: &str) -> Box<Error> {
        match self.peek() {
            b'0'..=b'9' => self.at().illegal(format!("{what} must be below {end}, and is {}", self.found())),
            _ => self.expected(what),
        }
    }

    /// The digits, point and exponent that come next, with no sign before them.
    pub fn peek_decimal(&self) -> &'a str {
        let after_digits = |start: usize| (start..).find(|&at| !self.byte_at(at).is_ascii_digit()).unwrap_or(start);
        let mut end = after_digits(self.next);
        if self.byte_at(end) == b'.' {
            end = after_digits(end + 1);
        }
        if matches!(self.byte_at(end), b'e' | b'E') {
            let digits = end + 1 + usize::from(matches!(self.byte_at(end + 1), b'+' | b'-'));
            if self.byte_at(digits).is_ascii_digit() {
                end = after_digits(digits);
            }
        }
        &self.text[self.next..end]
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        self.at().syntax(format!("expected {what}, found {}", self.found()))
    }

    /// The next token, for a message.
    pub fn found(&self) -> String {
        match (self.peek_word(), self.rest().chars().next()) {
            (_, None) => "the end of the text".to_owned(),
            ("", Some(sign)) if sign.is_ascii_graphic() => format!("`{sign}`"),
            ("", Some(other)) => format!("U+{:04X}", u32::from(other)),
            (word, _) if word.len() > MAX_QUOTED => format!("`{}...`", &word[..MAX_QUOTED]),
            (word, _) => format!("`{word}`"),
        }
    }
}
