//! Shrinks Maxwell code as text, and names what is left.

use super::syntax::first_word;
use crate::case::Case;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic;
use shadewright_recompiler::{Optimisation, Profile, RuntimeInfo};
use std::collections::BTreeSet;

/// What brings operands in and results out, and so is in nearly every reproducer.
const PLUMBING: [&str; 13] =
    ["ALD", "AST", "EXIT", "IADD", "ISCADD", "LDC", "MOV", "MOV32I", "P2R", "R2P", "S2R", "STG", "XMAD"];

/// The smallest case that `is_kept` accepts, of those that come of leaving out settings, lines and modifiers.
pub(crate) fn shrink(case: &Case, mut is_kept: impl FnMut(&Case) -> bool) -> Case {
    let mut best = case.clone();
    let mut offer = |best: &mut Case, edit: &dyn Fn(&mut Case)| {
        let mut candidate = best.clone();
        edit(&mut candidate);
        let is_taken = is_kept(&candidate);
        if is_taken {
            *best = candidate;
        }
        is_taken
    };
    offer(&mut best, &|case| case.profile = Profile::default());
    offer(&mut best, &|case| case.runtime = RuntimeInfo::default());
    offer(&mut best, &|case| case.optimisation = Optimisation::Full);
    offer(&mut best, &|case| case.inputs.draw.workgroups = [1; 3]);

    let mut lines: Vec<_> = case.source.maxwell_text().lines().map(str::to_owned).collect();
    let mut offer_lines = |lines: &[String]| {
        offer(&mut best, &|case| {
            case.source = crate::language::Source::Maxwell(lines.iter().map(|line| format!("{line}\n")).collect())
        })
    };
    while drop_programs(&mut lines, &mut offer_lines)
        | drop_lines(&mut lines, &mut offer_lines)
        | simplify_lines(&mut lines, &mut offer_lines)
    {}
    best
}

type Offer<'a> = dyn FnMut(&[String]) -> bool + 'a;

fn replace(lines: &mut Vec<String>, span: std::ops::Range<usize>, new: Option<String>, offer: &mut Offer<'_>) -> bool {
    let mut candidate = lines.clone();
    candidate.splice(span, new);
    let is_taken = offer(&candidate);
    if is_taken {
        *lines = candidate;
    }
    is_taken
}

fn drop_programs(lines: &mut Vec<String>, offer: &mut Offer<'_>) -> bool {
    let starts: Vec<_> =
        (0..lines.len()).filter(|&index| super::starts_program(&lines[index])).chain([lines.len()]).collect();
    starts.len() > 2
        && starts
            .windows(2)
            .rev()
            .fold(false, |progress, span| replace(lines, span[0]..span[1], None, offer) | progress)
}

/// From the end, in ever smaller chunks.
fn drop_lines(lines: &mut Vec<String>, offer: &mut Offer<'_>) -> bool {
    let (mut progress, mut chunk) = (false, lines.len().div_ceil(2));
    while chunk > 0 {
        let mut end = lines.len();
        while end > 1 {
            let start = end.saturating_sub(chunk).max(1);
            progress |= replace(lines, start..end, None, offer);
            end = start;
        }
        chunk /= 2;
    }
    progress
}

/// Lines that are shorter, or that read fewer registers.
fn simpler(line: &str) -> Vec<String> {
    let code = line.trim_start();
    let without = |start: usize, length: usize| format!("{}{}", &line[..start], &line[start + length..]);
    let parts = |separator: char, end: usize| {
        let length = move |start: usize| {
            line[start + 1..].find([separator, ' ']).map_or(line.len() - start, |length| length + 1)
        };
        line[..end].match_indices(separator).map(move |(start, _)| without(start, length(start)))
    };
    if code.starts_with('.') {
        return Vec::new();
    } else if super::starts_program(line) {
        return parts(' ', line.len()).skip(1).collect();
    } else if code.starts_with('@') {
        return vec![format!("    {}", first_word(code).1)];
    }
    let zeroed = line.match_indices(", R").filter_map(|(start, _)| {
        let digits = line[start + 3..].bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then(|| format!("{}Z{}", &line[..start + 3], &line[start + 3 + digits..]))
    });
    let unindexed = line.find("[R").and_then(|start| Some(without(start + 1, line[start..].find('+')?)));
    parts('.', line.len() - code.len() + first_word(code).0.len()).chain(zeroed).chain(unindexed).collect()
}

fn simplify_lines(lines: &mut Vec<String>, offer: &mut Offer<'_>) -> bool {
    let mut progress = false;
    for index in 0..lines.len() {
        while simpler(&lines[index]).into_iter().any(|line| replace(lines, index..index + 1, Some(line), offer)) {
            progress = true;
        }
    }
    progress
}

/// The instructions of a case's Maxwell code, each without its guard.
pub(crate) fn instructions(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(str::trim);
    let lines = lines.map(|line| if line.starts_with('@') { first_word(line).1 } else { line });
    lines.filter(|line| line.starts_with(|c: char| c.is_ascii_uppercase()) || line.starts_with(".word"))
}

/// The mnemonics that tell a reduced case from others.
pub(crate) fn telling_mnemonics(text: &str) -> BTreeSet<&'static str> {
    let mnemonics = instructions(text).filter_map(|line| line.split(['.', ' ']).next());
    mnemonics.filter_map(Mnemonic::from_name).map(Mnemonic::name).filter(|name| !PLUMBING.contains(name)).collect()
}
