//! A tool's error on a valid module.

use crate::text::{matches, without_paths};
use serde::{Deserialize, Serialize};

const MAX_LINES: usize = 12;
const MAX_SYMPTOM_LETTERS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rejection {
    /// The first line that speaks of an error, or else the last.
    pub headline: String,
    /// All that the tool printed.
    output: String,
}

impl Rejection {
    pub fn new(output: &str) -> Self {
        let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_error = |line: &&str| ["error", "assert", "exception"].iter().any(|it| line.to_lowercase().contains(it));
        let headline = lines.clone().find(is_error).or_else(|| lines.next_back()).unwrap_or_default();
        Self { headline: headline.to_owned(), output: output.to_owned() }
    }

    /// The first line that holds one of the patterns, in either case.
    pub fn line_with(&self, patterns: &[String]) -> Option<&str> {
        let patterns: Vec<_> = patterns.iter().map(|pattern| format!("*{}*", pattern.to_lowercase())).collect();
        self.output.lines().map(str::trim).find(|line| patterns.iter().any(|it| matches(it, &line.to_lowercase())))
    }

    /// The headline, with each quoted phrase cut down to its last word. Such a phrase describes a type, as in
    /// `' const highp double'`: the last word tells one fault from another, and the rest varies from case to case.
    pub fn symptom(&self) -> String {
        let headline = without_paths(&self.with_its_cause());
        let pieces = split_at_quotes(&headline);
        let is_closed = pieces.len() % 2 == 1;
        let pieces = pieces
            .into_iter()
            .enumerate()
            .map(|(position, piece)| if is_closed && position % 2 == 1 { last_word(piece) } else { piece });
        pieces.collect::<Vec<_>>().join("'").chars().take(MAX_SYMPTOM_LETTERS).collect()
    }

    /// A headline such as `error: compilation failed` leaves the cause to a later line.
    fn with_its_cause(&self) -> String {
        let lines = self.output.lines().map(str::trim).filter(|line| !line.is_empty());
        let later: Vec<_> = lines.skip_while(|&line| line != self.headline).skip(1).collect();
        let is_general = self.headline.trim_end_matches(['.', '!']).ends_with("failed") || self.headline.ends_with(':');
        let cause = match later.iter().position(|line| line.to_lowercase().starts_with("caused by")) {
            Some(at) if later[at].ends_with(':') => later.get(at + 1),
            Some(at) => later.get(at),
            None => later.first().filter(|_| is_general),
        };
        cause.map_or_else(|| self.headline.clone(), |cause| format!("{}; {cause}", self.headline))
    }

    /// The headline, and the start of the rest.
    pub fn message(&self) -> String {
        let others = self.output.lines().filter(|line| !line.trim().is_empty() && line.trim() != self.headline);
        [self.headline.as_str()].into_iter().chain(others).take(MAX_LINES).collect::<Vec<_>>().join("\n")
    }
}

/// An apostrophe between two letters, as in `can't`, is no quote.
fn split_at_quotes(text: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices('\'') {
        if !(text[..at].ends_with(char::is_alphabetic) && text[at + 1..].starts_with(char::is_alphabetic)) {
            pieces.push(&text[start..at]);
            start = at + 1;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn last_word(phrase: &str) -> &str {
    phrase.split_whitespace().next_back().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::Rejection;

    #[test]
    fn a_general_headline_takes_its_cause_from_a_later_line() {
        for start in ["error: compilation failed\n", "Error: no output\n  caused by: ", "Error: x\n\nCaused by:\n  0: "]
        {
            let symptom = |cause: &str| Rejection::new(&format!("{start}{cause}")).symptom();
            assert_ne!(symptom("cannot fold xor"), symptom("out of registers"), "{start}");
        }
        assert_eq!(Rejection::new("error: no such type\n  %7 = OpIAdd").symptom(), "error: no such type");
    }

    #[test]
    fn an_apostrophe_is_no_quote() {
        let plain = "error: it can't be introduced - it's already in scope";
        assert_eq!(Rejection::new(plain).symptom(), plain);
        assert_eq!(Rejection::new("error: can't convert ' const double'").symptom(), "error: can't convert 'double'");
    }

    #[test]
    fn types_tell_errors_apart_and_their_qualifiers_do_not() {
        let symptom = |from: &str| Rejection::new(&format!("ERROR: cannot convert from '{from}' to 'uint'")).symptom();
        assert_eq!(symptom(" const double"), symptom(" temp highp double"));
        assert_ne!(symptom(" const double"), symptom(" const 4-component vector of float"));
    }
}
