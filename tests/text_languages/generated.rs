//! Generated programs, and what becomes of a fault in them.

use shadewright::front::{arb, tgsi};
use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::language::arb::Arb;
use shadewright::suite::language::textual::{Language, Translated, opcodes};
use shadewright::suite::language::tgsi::Tgsi;
use std::collections::BTreeSet;

fn generated<L: Language>(count: u64) -> impl Iterator<Item = Case> {
    let tgsi_percent = if L::NAME == Tgsi::NAME { 100 } else { 0 };
    let cases = Cases { seed: 1, tgsi_percent, arb_percent: 100, ..Cases::default() };
    (0..count).map(move |index| cases.get(index).unwrap())
}

fn most_results_are_compared<L: Language>() {
    const COUNT: u64 = 80;
    let (mut judged, mut compared, mut skipped) = (0, 0, 0);
    for case in generated::<L>(COUNT) {
        assert_eq!(Case::parse(&case.to_string()).unwrap().source.text(), case.source.text());
        match check_case(&case).verdict {
            Verdict::Failed(finding) | Verdict::BadCase(finding) => panic!("{finding}{case:?}"),
            Verdict::Pass => {
                if let Ok(comparison) = Translated::<L>::of(&case).unwrap().compare().unwrap() {
                    judged += 1;
                    compared += comparison.compared;
                    skipped += comparison.skipped;
                }
            }
            _ => {}
        }
    }
    assert!(judged > COUNT * 2 / 3 && compared > 10 * skipped, "{judged} cases, {compared} values, {skipped} skipped");
}

#[test]
fn tgsi_programs_pass_and_most_of_their_results_are_compared() {
    most_results_are_compared::<Tgsi>();
}

#[test]
fn arb_programs_pass_and_most_of_their_results_are_compared() {
    most_results_are_compared::<Arb>();
}

fn assert_all_occur<L: Language>(count: u64, mut missing: BTreeSet<&str>) {
    for case in generated::<L>(count) {
        for opcode in opcodes::<L>(case.source.text()) {
            missing.remove(opcode);
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn generated_programs_have_every_opcode() {
    assert_all_occur::<Tgsi>(1500, tgsi::syntax::Opcode::ALL.iter().map(|opcode| opcode.name()).collect());
    assert_all_occur::<Arb>(100, arb::syntax::Opcode::ALL.iter().map(|opcode| opcode.name()).collect());
}

#[test]
fn an_error_has_its_line_in_the_case() {
    let error = Case::parse("version = 2\n\nVERT\nEND\n# The next stage.\nFRAG\n  NOPE\nEND\n").unwrap_err();
    assert_eq!((error.line, error.column), (7, 3), "{error}");
}

/// The hash is that of a text with an undeclared register, so this stands for a front end that refuses good code.
#[test]
fn a_refusal_is_a_finding_only_while_the_text_is_known_to_be_well_formed() {
    let code = "VERT\nMOV TEMP[0], TEMP[0]\nEND\n";
    let promise = "# well-formed while the lines above have the hash dc7ac3a09f6d82b5\n";
    let verdict = |text: String| check_case(&Case::parse(&text).unwrap()).verdict;
    let Verdict::Failed(finding) = verdict(format!("{code}{promise}")) else { panic!("it is no finding") };
    assert!(finding.signature().starts_with("translation: refuses TGSI"), "{finding}");
    assert!(matches!(verdict(format!("{code}\n{promise}")), Verdict::Declined { .. }));
}

/// A translation that is given other constants than the evaluator stands in for a wrong one.
#[test]
fn a_difference_from_the_evaluator_is_a_finding() {
    let case = Case::parse("!!ARBvp1.0\nMOV result.position, program.env[0];\nEND\n").unwrap();
    let mut translated = Translated::<Arb>::of(&case).unwrap();
    assert_eq!(translated.compare().unwrap().unwrap().compared, 8 * 4 + 4);
    translated.case.inputs.buffers[0].words.0[2] ^= 1;
    assert!(translated.compare().unwrap_err().signature().starts_with("translation: wrong result"));
}
