//! The `flag` and `key=value` words that end a line, in any order.

use super::lexer::{Cursor, Fault, Kind, Parsed, Token};
use shadewright_vocabulary::suggestion;
use std::fmt::{self, Display, Write};

/// Qualifiers that have been read. Each is taken out as it is understood, and any that is left is an error.
pub struct Qualifiers<'a> {
    entries: Vec<(Token<'a>, Option<Token<'a>>)>,
    line_end: Token<'a>,
    /// The keys that the line may have and lacks, each before a space.
    absent: String,
}

impl<'a> Qualifiers<'a> {
    /// No line has a use for more.
    const LIMIT: usize = 32;

    /// Reads up to the end of the line.
    pub fn parse(cursor: &mut Cursor<'a>) -> Parsed<Self> {
        let mut entries: Vec<(Token<'a>, _)> = Vec::new();
        while !cursor.at_line_end() {
            let key = cursor.take_kind(Kind::Word, "a qualifier")?;
            if entries.len() == Self::LIMIT {
                return Err(key.fault("the line has too many qualifiers"));
            } else if entries.iter().any(|(earlier, _)| earlier.is(key.text)) {
                return Err(key.fault(format!("`{}` is given twice", key.text)));
            }
            let value = cursor.accept("=").then(|| Self::value_token(cursor)).transpose()?;
            entries.push((key, value));
        }
        Ok(Self { entries, line_end: cursor.peek(), absent: String::new() })
    }

    fn value_token(cursor: &mut Cursor<'a>) -> Parsed<Token<'a>> {
        let kind = if cursor.peek().kind == Kind::Variable { Kind::Variable } else { Kind::Word };
        cursor.take_kind(kind, "a value")
    }

    fn take(&mut self, key: &str) -> Option<(Token<'a>, Option<Token<'a>>)> {
        let position = self.entries.iter().position(|(candidate, _)| candidate.is(key));
        if position.is_none() && !self.entries.is_empty() {
            self.absent.extend([key, " "]);
        }
        Some(self.entries.remove(position?))
    }

    pub fn flag(&mut self, key: &str) -> Parsed<bool> {
        match self.take(key) {
            Some((_, Some(value))) => Err(value.fault(format!("`{key}` takes no value"))),
            entry => Ok(entry.is_some()),
        }
    }

    /// The first member of `all` that is given as a flag.
    pub fn flag_of<T: Copy>(&mut self, all: &[T], name: fn(T) -> &'static str) -> Parsed<Option<T>> {
        for &choice in all {
            if self.flag(name(choice))? {
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }

    pub fn value(&mut self, key: &str) -> Parsed<Option<Token<'a>>> {
        let value = |(token, value): (Token<'a>, Option<_>)| {
            value.ok_or_else(|| token.fault(format!("`{key}` needs a value, as in `{key}=...`")))
        };
        self.take(key).map(value).transpose()
    }

    pub fn required(&mut self, key: &str) -> Parsed<Token<'a>> {
        let Some(value) = self.value(key)? else {
            let misspelt = self.entries.iter().find(|(word, _)| !suggestion(word.text, [key]).is_empty());
            return Err(misspelt
                .map_or_else(|| self.line_end.unexpected(&format!("`{key}=...`")), |(word, _)| self.unknown(word)));
        };
        Ok(value)
    }

    pub fn number(&mut self, key: &str) -> Parsed<Option<u32>> {
        self.value(key)?.map(|value| value.number()).transpose()
    }

    /// The number of a layout or a specialisation constant.
    pub fn numbered(&mut self, key: &str, prefix: char) -> Parsed<Option<u32>> {
        self.value(key)?.map(|value| value.numbered(prefix)).transpose()
    }

    pub fn choice<T: Copy + Display>(&mut self, key: &str, all: &[T]) -> Parsed<Option<T>> {
        self.value(key)?.map(|value| value.one_of(all)).transpose()
    }

    pub fn finish(self) -> Parsed<()> {
        self.entries.first().map_or(Ok(()), |(key, _)| Err(self.unknown(key)))
    }

    fn unknown(&self, key: &Token<'_>) -> Fault {
        let hint = suggestion(key.text, self.absent.split_whitespace());
        key.fault(format!("`{}` is unknown or does not apply here{hint}", key.text))
    }
}

pub fn print_flag(out: &mut impl Write, key: &str, is_set: bool) -> fmt::Result {
    if is_set { write!(out, " {key}") } else { Ok(()) }
}

pub fn print_optional(out: &mut impl Write, key: impl Display, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| write!(out, " {key}={value}"))
}

pub fn print_handle(out: &mut impl Write, key: &str, handle: Option<impl fmt::Debug>) -> fmt::Result {
    handle.map_or(Ok(()), |handle| write!(out, " {key}={handle:?}"))
}

pub fn print_unless<T: Display + PartialEq>(out: &mut impl Write, key: &str, value: T, default: T) -> fmt::Result {
    print_optional(out, key, (value != default).then_some(value))
}
