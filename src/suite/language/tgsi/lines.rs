//! What the reducer and triage need to know of single lines.

use super::Tgsi;
use crate::language::textual::Language;
use shadewright_recompiler::front::tgsi::syntax::Opcode;

/// A line without the number before it.
fn code_of(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|letter: char| letter.is_ascii_digit());
    rest.strip_prefix(':').unwrap_or(line).trim()
}

pub(super) fn opcode_of(line: &str) -> Option<Opcode> {
    let word = code_of(line).split_whitespace().next()?;
    Opcode::from_name(word.trim_end_matches("_PRECISE").trim_end_matches("_SAT"))
}

/// The indices of the lines that make up each selection, loop and switch, without what they hold.
pub(super) fn brackets(text: &str) -> Vec<Vec<usize>> {
    let (mut open, mut closed) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (index, line) in text.lines().enumerate() {
        match opcode_of(line) {
            Some(Opcode::If | Opcode::Uif | Opcode::Bgnloop | Opcode::Switch) => open.push(vec![index]),
            Some(Opcode::Else | Opcode::Case | Opcode::Default) => {
                open.last_mut().into_iter().for_each(|it| it.push(index))
            }
            Some(Opcode::Endif | Opcode::Endloop | Opcode::Endswitch) => {
                closed.extend(open.pop().map(|lines| [lines, vec![index]].concat()));
            }
            _ => {}
        }
    }
    closed
}

/// The lines that are left of `text`, where each has become the one in `changed` or has gone. Calls and immediates go by
/// their places, so those that name them are brought up to date.
pub(super) fn renumbered(text: &str, changed: Vec<Option<String>>) -> Vec<String> {
    let pairs: Vec<_> = text.lines().zip(changed).collect();
    pairs.chunk_by(|_, next| !Tgsi::starts_program(next.0)).flat_map(renumbered_program).collect()
}

fn renumbered_program(pairs: &[(&str, Option<String>)]) -> Vec<String> {
    // A use of something that has gone gets a place that nothing has.
    let new_places = |counts: fn(&str) -> bool| -> Vec<usize> {
        let mut kept = 0..;
        let items = pairs.iter().filter(|(old, _)| counts(old));
        items.map(|(_, new)| new.as_ref().and_then(|_| kept.next()).unwrap_or(pairs.len())).collect()
    };
    let instructions = new_places(|line| opcode_of(line).is_some());
    let immediates = new_places(|line| line.trim_start().starts_with("IMM"));
    let lines = pairs.iter().filter_map(|(_, new)| new.as_deref()).map(code_of);
    lines.map(|line| with_places(&with_places(line, "CAL :", &instructions), "IMM[", &immediates)).collect()
}

/// Replaces each number that follows `prefix`.
fn with_places(line: &str, prefix: &str, places: &[usize]) -> String {
    let mut parts = line.split(prefix);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
        let place = digits.parse().ok().and_then(|old: usize| places.get(old));
        result += &format!("{prefix}{}{rest}", place.map_or(digits.to_owned(), usize::to_string));
    }
    result
}
