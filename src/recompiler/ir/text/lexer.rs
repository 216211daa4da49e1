//! Splits text into tokens, and steps through them.

use super::{BYTE_ORDER_MARK, ParseError};
use crate::ir::{Scalar, Type};

/// An error at a byte, whose line and column are only worked out if it is reported.
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

impl Fault {
    pub fn locate(self, text: &str) -> ParseError {
        ParseError::at(text, self.offset, self.message)
    }
}

pub type Parsed<T> = Result<T, Fault>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, a name or a number.
    Word,
    /// `%name`.
    Value,
    /// `@name`.
    Variable,
    Punctuation,
    /// The end of a line that has other tokens.
    Newline,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { offset: self.offset, message: message.into() }
    }

    pub fn unexpected(&self, expected: &str) -> Fault {
        self.fault(match self.kind {
            Kind::Newline => format!("expected {expected}, but the line ends"),
            Kind::End => format!("expected {expected}, but the text ends"),
            _ => format!("expected {expected}, found `{}`", self.text),
        })
    }

    /// An unsigned number, in decimal or after `0x`.
    pub fn number<T: TryFrom<u64>>(&self) -> Parsed<T> {
        let number = unsigned(self.text).ok_or_else(|| self.unexpected("an unsigned number"))?;
        let bits = 8 * size_of::<T>();
        T::try_from(number).map_err(|_| self.fault(format!("{} does not fit in {bits} bits", self.text)))
    }

    /// The number of a layout or a specialisation constant, which is spelt after `prefix`.
    pub fn numbered(&self, prefix: char) -> Parsed<u32> {
        let number = self.text.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
        number.ok_or_else(|| self.unexpected(&format!("`{prefix}` and a number")))
    }

    /// The member of `all` that is spelt like this token.
    pub fn one_of<T: Copy + std::fmt::Display>(&self, all: &[T]) -> Parsed<T> {
        all.iter().copied().find(|choice| choice.to_string() == self.text).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|choice| format!("`{choice}`")).collect();
            self.unexpected(&format!("one of {}", names.join(", ")))
        })
    }

    /// The type that this token names, if any.
    pub fn as_type(&self) -> Option<Type> {
        let mut parts = self.text.split('x');
        let scalar = Scalar::from_name(parts.next()?)?;
        let mut count =
            || parts.next().map_or(Some(1), |count| (2..).zip(["2", "3", "4"]).find(|it| it.1 == count).map(|it| it.0));
        let ty = Type::new(scalar, count()?).with_columns(count()?);
        parts.next().is_none().then_some(ty)
    }
}

pub fn unsigned(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// The length of the word at the start of `bytes`, with the sign of a decimal exponent.
fn word_length(bytes: &[u8]) -> usize {
    let is_decimal = bytes.first().is_some_and(u8::is_ascii_digit) && !bytes.starts_with(b"0x");
    let continues = |at: usize| match bytes[at] {
        b'-' | b'+' => is_decimal && matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (0..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

fn tokenize(text: &str, mut offset: usize) -> Parsed<Vec<Token<'_>>> {
    let mut tokens: Vec<Token<'_>> = Vec::with_capacity(text.len() / 4);
    let end_line = |tokens: &mut Vec<Token<'_>>, offset| {
        if tokens.last().is_some_and(|last| last.kind != Kind::Newline) {
            tokens.push(Token { kind: Kind::Newline, text: "", offset });
        }
    };
    while let Some(first) = text.get(offset..).and_then(|rest| rest.chars().next()) {
        let rest = &text.as_bytes()[offset..];
        let (kind, length) = match first {
            ' ' | '\t' | BYTE_ORDER_MARK => (None, first.len_utf8()),
            '\r' | '\n' | '#' => {
                end_line(&mut tokens, offset);
                let comment = || rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
                (None, if first == '#' { comment() } else { 1 })
            }
            '-' if rest.starts_with(b"->") => (Some(Kind::Punctuation), 2),
            '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | ',' | ':' | '=' | '*' | '+' => (Some(Kind::Punctuation), 1),
            '%' | '@' | '-' => match (first, word_length(&rest[1..])) {
                (_, 0) => return Err(Fault { offset, message: format!("a name or number must follow `{first}`") }),
                ('%', length) => (Some(Kind::Value), 1 + length),
                ('@', length) => (Some(Kind::Variable), 1 + length),
                (_, length) => (Some(Kind::Word), 1 + length),
            },
            _ => match word_length(rest) {
                0 => return Err(Fault { offset, message: format!("unexpected character {first:?}") }),
                length => (Some(Kind::Word), length),
            },
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &text[offset..offset + length], offset }));
        offset += length;
    }
    end_line(&mut tokens, text.len());
    tokens.push(Token { kind: Kind::End, text: "", offset: text.len() });
    Ok(tokens)
}

/// A position in the tokens of a text. It stays at the end once it is there.
pub struct Cursor<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, start: usize) -> Parsed<Self> {
        Ok(Self { tokens: tokenize(text, start)?, position: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    /// The lines from here on, each without its end.
    pub fn lines(&self) -> impl Iterator<Item = &[Token<'a>]> {
        let rest = &self.tokens[self.position..];
        rest.split(|token| matches!(token.kind, Kind::Newline | Kind::End)).filter(|line| !line.is_empty())
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    /// Steps over the next token if it is `text`.
    pub fn accept(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.peek().unexpected(&format!("`{text}`"))) }
    }

    pub fn take_kind(&mut self, kind: Kind, expected: &str) -> Parsed<Token<'a>> {
        let token = self.take();
        if token.kind == kind { Ok(token) } else { Err(token.unexpected(expected)) }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.peek().kind, Kind::Newline | Kind::End)
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        self.take_kind(Kind::Newline, "the end of the line").map(drop)
    }

    pub fn take_type(&mut self) -> Parsed<Type> {
        let token = self.take();
        token.as_type().ok_or_else(|| token.unexpected("a type such as `i32` or `f32x4`"))
    }
}
