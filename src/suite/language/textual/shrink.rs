//! Shrinks TGSI and ARB programs as text.

use super::Language;
use crate::case::Case;
use crate::language::Standing;
use crate::reduce::{Guard, Search, Shrinker, Size, settings};
use rustc_hash::FxBuildHasher;
use shadewright_spirv::shrink::Places;
use std::hash::BuildHasher;
use std::marker::PhantomData;

pub struct TextShrinker<L>(pub PhantomData<L>);

impl<L: Language> Shrinker for TextShrinker<L> {
    fn shrink(&self, search: &mut dyn Search) {
        search.exhaust(&settings::to_defaults);
        search.exhaust(&|case, _, places| places.set(&mut case.inputs.draw.workgroups, [1; 3]));
        while search.scan(&drop_programs::<L>, 1)
            | search.exhaust(&drop_lines::<L>)
            | search.scan(&drop_brackets::<L>, 1)
            | search.scan(&simplify_lines::<L>, 1)
        {}
    }

    fn measure(&self, case: &Case) -> Option<(Size, u64)> {
        let text = case.source.text();
        super::parse_programs::<L>(text, 0).ok()?;
        let workgroups = case.inputs.draw.workgroups.iter().map(|&count| count as usize).sum();
        let size = [text.lines().count(), text.len(), settings::unusual(case), workgroups, 0, 0];
        Some((size, FxBuildHasher.hash_one((text, size))))
    }

    /// A case only stays text where its translation is at fault, and that is not judged on an undefined run.
    fn examine(&self, _: &Case, _: &Standing, _: Guard) -> Option<Standing> {
        Some(Standing::Unknown)
    }
}

/// Each line becomes what `change` makes of it and its index, if anything.
fn change_lines<L: Language>(case: &mut Case, mut change: impl FnMut(usize, &str) -> Option<String>) {
    let text = case.source.text();
    let changed: Vec<_> = text.lines().enumerate().map(|(index, line)| change(index, line)).collect();
    if !changed.iter().map(Option::as_deref).eq(text.lines().map(Some)) {
        case.source = L::source(L::renumbered(text, changed).into_iter().map(|line| line + "\n").collect());
    }
}

fn drop_programs<L: Language>(case: &mut Case, _: &Standing, places: &mut Places) {
    let mut goes = false;
    change_lines::<L>(case, |_, line| {
        if L::starts_program(line) {
            goes = places.takes_next();
        }
        (!goes).then(|| line.to_owned())
    });
}

fn drop_lines<L: Language>(case: &mut Case, _: &Standing, places: &mut Places) {
    change_lines::<L>(case, |_, line| (L::starts_program(line) || !places.takes_next()).then(|| line.to_owned()));
}

/// The lines that open and close a construct can only go together.
fn drop_brackets<L: Language>(case: &mut Case, _: &Standing, places: &mut Places) {
    let chosen: Vec<_> =
        L::brackets(case.source.text()).into_iter().filter(|_| places.takes_next()).flatten().collect();
    change_lines::<L>(case, |index, line| (!chosen.contains(&index)).then(|| line.to_owned()));
}

fn simplify_lines<L: Language>(case: &mut Case, _: &Standing, places: &mut Places) {
    change_lines::<L>(case, |_, line| {
        let chosen: Vec<_> = simpler(line).into_iter().filter(|_| places.takes_next()).collect();
        Some(chosen.into_iter().next().unwrap_or_else(|| line.to_owned()))
    });
}

/// The line without one of its modifiers, swizzles or masks.
fn simpler(line: &str) -> Vec<String> {
    let without = |start: usize, length: usize| format!("{}{}", &line[..start], &line[start + length..]);
    let modifiers = ["_SAT", "_PRECISE", "-"].into_iter().flat_map(|part| line.match_indices(part));
    let swizzles = line.match_indices('.').filter_map(|(start, _)| {
        let word = line[start + 1..].split(|letter: char| !letter.is_ascii_alphanumeric()).next()?;
        (!word.is_empty() && word.chars().all(|letter| "xyzwrgba".contains(letter)))
            .then(|| without(start, 1 + word.len()))
    });
    let absolute = line.contains('|').then(|| line.replace('|', ""));
    modifiers.map(|(start, part)| without(start, part.len())).chain(swizzles).chain(absolute).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::tgsi::Tgsi;

    const TEXT: &str = "\
VERT
DCL TEMP[0]
IMM[0] UINT32 {1, 1, 1, 1}
IMM[1] UINT32 {2, 2, 2, 2}
  0: UIF IMM[0].xxxx
  1:   CAL :4
  2: ENDIF
  3: END
  4: BGNSUB
  5:   MOV_SAT TEMP[0].xy, -IMM[1].yxzw
  6: ENDSUB
";

    #[test]
    fn calls_and_immediates_keep_their_meaning_when_lines_go() {
        assert_eq!(Tgsi::brackets(TEXT), [[4, 6]]);
        let mut case = Case::parse(TEXT).unwrap();
        change_lines::<Tgsi>(&mut case, |index, line| (![2, 4, 6].contains(&index)).then(|| line.to_owned()));
        let left = "VERT\nDCL TEMP[0]\nIMM[0] UINT32 {2, 2, 2, 2}\nCAL :2\nEND\nBGNSUB\nMOV_SAT TEMP[0].xy, -IMM[0].yxzw\nENDSUB\n";
        assert_eq!(case.source.text(), left);
    }

    #[test]
    fn each_modifier_can_go_by_itself() {
        let expected = ["MOV r.xy, -a.w", "MOV_SAT r.xy, a.w", "MOV_SAT r, -a.w", "MOV_SAT r.xy, -a"];
        assert_eq!(simpler("MOV_SAT r.xy, -a.w"), expected);
    }
}
