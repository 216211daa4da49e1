//! Markup in which text is escaped unless it is known to be markup itself.

use std::fmt::{self, Display, Write};

/// Only [`html!`] makes it.
#[derive(Clone, Default)]
pub struct Html(pub(super) String);

/// As `format!`, with each argument escaped. `concat!` keeps the template from taking variables by name, unescaped.
macro_rules! html {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::report::page::html::Html(format!(
            concat!($template) $(, $crate::report::page::html::Embed::embed(&$argument))*
        ))
    };
}

pub(super) use html;

/// Fit for an element's contents, and for an attribute in quotes.
pub trait Embed {
    fn embed(&self) -> impl Display;
}

impl Embed for Html {
    fn embed(&self) -> impl Display {
        &self.0
    }
}

impl<T: Display> Embed for T {
    fn embed(&self) -> impl Display {
        Escaped(self.to_string())
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

struct Escaped(String);

impl Display for Escaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            '\n' | '\t' => f.write_char(c),
            '\r' => Ok(()),
            // These would hide text, or show it in another order.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ if c.is_control() => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

/// Such as `12,345`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let comma = |at: usize| (at > 0 && (digits.len() - at).is_multiple_of(3)).then_some(',');
    digits.chars().enumerate().flat_map(|(at, digit)| comma(at).into_iter().chain([digit])).collect()
}

/// Such as `45 s`, `2.5 min` or `8 h`.
pub fn duration(seconds: f64) -> String {
    let (number, unit) = match seconds {
        ..120.0 => (seconds, "s"),
        ..7200.0 => (seconds / 60.0, "min"),
        _ => (seconds / 3600.0, "h"),
    };
    format!("{} {unit}", short(number))
}

/// With no more decimals than a reader needs.
pub fn short(number: f64) -> String {
    let scale = match number {
        ..1.0 => 100.0,
        ..100.0 => 10.0,
        _ => return grouped(number.round() as u64),
    };
    ((number * scale).round() / scale).to_string()
}
