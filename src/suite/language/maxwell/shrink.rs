//! Shrinks Maxwell code as text, and names what is left.

use super::syntax::first_word;
use crate::case::Case;
use crate::language::{Source, Standing};
use crate::reduce::{Guard, Search, Shrinker, Size, settings};
use rustc_hash::FxBuildHasher;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic;
use shadewright_spirv::shrink::Places;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

/// What brings operands in and results out, and so is in nearly every reproducer.
const PLUMBING: [&str; 13] =
    ["ALD", "AST", "EXIT", "IADD", "ISCADD", "LDC", "MOV", "MOV32I", "P2R", "R2P", "S2R", "STG", "XMAD"];

pub(crate) struct MaxwellShrinker;

impl Shrinker for MaxwellShrinker {
    fn shrink(&self, search: &mut dyn Search) {
        search.exhaust(&settings::to_defaults);
        search.exhaust(&|case, _, places| places.set(&mut case.inputs.draw.workgroups, [1; 3]));
        while search.scan(&drop_programs, 1) | search.exhaust(&drop_lines) | search.scan(&simplify_lines, 1) {}
    }

    fn measure(&self, case: &Case) -> Option<(Size, u64)> {
        let text = case.source.maxwell_text();
        super::assemble(text).ok()?;
        let registers = text.matches(", R").count() - text.matches(", RZ").count();
        let workgroups = case.inputs.draw.workgroups.iter().map(|&count| count as usize).sum();
        let size = [text.lines().count(), text.len(), registers, settings::unusual(case), workgroups, 0];
        Some((size, FxBuildHasher.hash_one((text, size))))
    }

    /// Code only stays Maxwell code where its translation is at fault, and that is not judged on an undefined run.
    fn examine(&self, _: &Case, _: &Standing, _: Guard) -> Option<Standing> {
        Some(Standing::Unknown)
    }
}

/// Each line becomes what `change` makes of it, if anything.
fn change_lines(case: &mut Case, mut change: impl FnMut(&str) -> Option<String>) {
    let lines = case.source.maxwell_text().lines().filter_map(&mut change);
    case.source = Source::Maxwell(lines.map(|line| line + "\n").collect());
}

fn drop_programs(case: &mut Case, _: &Standing, places: &mut Places) {
    let mut goes = false;
    change_lines(case, |line| {
        if super::starts_program(line) {
            goes = places.takes_next();
        }
        (!goes).then(|| line.to_owned())
    });
}

fn drop_lines(case: &mut Case, _: &Standing, places: &mut Places) {
    change_lines(case, |line| (super::starts_program(line) || !places.takes_next()).then(|| line.to_owned()));
}

/// Each way to simplify a line is a place.
fn simplify_lines(case: &mut Case, _: &Standing, places: &mut Places) {
    change_lines(case, |line| {
        let chosen: Vec<_> = simpler(line).into_iter().filter(|_| places.takes_next()).collect();
        Some(chosen.into_iter().next().unwrap_or_else(|| line.to_owned()))
    });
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
