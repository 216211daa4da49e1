//! The oracle for what the recompiler refuses, and for what it takes.
//!
//! refusals.txt has programs, each after a line `=== title`, and then headers for them. A `;` stands for a line break.
//!
//! - `> taken: HEADER`: the case passes.
//! - `> refused: WORDS: HEADER`: the error has these words and is confirmed. With the last header that was taken, the
//!   same error is a finding.
//! - `> invalid: WORDS: HEADER`: likewise, and it is a finding if the state is taken.

use shadewright::ir::Stage;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Compilation, Compiler, Evaluator, Finding, Shadewright, Verdict, check_case};
use shadewright::{Bindings, Error, Module, Observer, RuntimeInfo};

fn case(header: &str, programs: &str) -> Case {
    let text = format!("{}\n{programs}", header.replace("; ", "\n"));
    Case::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn finding(case: &Case, compiler: impl Compiler + 'static) -> Finding {
    match Checker::new(compiler, Evaluator).check(case).verdict {
        Verdict::Failed(finding) => finding,
        other => panic!("{other:?} for {case:?}"),
    }
}

fn assert_is_wrong(error: Error, case: &Case) {
    let refusing =
        move |_: &Compilation<'_>, _: &mut dyn Observer| -> Result<Vec<Module>, Error> { Err(error.clone()) };
    assert_eq!(finding(case, refusing).kind().name(), "wrong-refusal");
}

fn ignoring_state(compilation: &Compilation<'_>, observer: &mut dyn Observer) -> Result<Vec<Module>, Error> {
    let (runtime, bindings) = (&RuntimeInfo::default(), Bindings::default());
    Shadewright::default().compile(&Compilation { runtime, bindings, ..*compilation }, observer)
}

fn check_section(section: &str) {
    let mut parts = section.split_once('\n').unwrap().1.split("\n> ");
    let (programs, mut taken) = (parts.next().unwrap(), None);
    for line in parts {
        let (expectation, rest) = line.trim_end().split_once(": ").unwrap();
        if expectation == "taken" {
            let case = taken.insert(case(rest, programs));
            let verdict = check_case(case).verdict;
            assert!(matches!(verdict, Verdict::Pass), "{line}: {verdict:?}");
            continue;
        }
        let (words, header) = rest.split_once(": ").unwrap();
        let misfit = case(header, programs);
        match check_case(&misfit).verdict {
            Verdict::Refused(error) if error.to_string().contains(words) => {
                assert_is_wrong(error, taken.as_ref().unwrap())
            }
            other => panic!("{line}: {other:?}"),
        }
        if expectation == "invalid" {
            let finding = finding(&misfit, ignoring_state);
            assert!(finding.message.contains("is taken, but"), "{line}: {finding}");
        }
    }
}

#[test]
fn each_rule_tells_a_right_refusal_from_a_wrong_one() {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/refusals.txt")).unwrap();
    text.split("=== ").skip(1).for_each(check_section);
}

const COPY: &str =
    "stage frag\nS0 = spec i32 2 id=3\nS1 = spec i32 2 id=13\nT0 = layout f32x4\nT1 = layout T0[S0] stride=16
    T2 = layout {0: T1}\n@in = uniform size=32 layout=T2\n@out = output i32x4 location=0
    fn main() {\n%value: i32x4 = load @in\nstore @out, %value\nreturn\n}";

#[test]
fn a_refusal_must_name_the_right_field_and_stage() {
    let misfit = case("runtime.alpha_test_func = 'less'", COPY);
    let state = |field, stage| Error::State { field, stage, reason: String::new() };
    assert_is_wrong(state("previous_stage", Stage::Fragment), &misfit);
    assert_is_wrong(state("y_negate", Stage::Fragment), &misfit);
    assert_is_wrong(state("alpha_test_func", Stage::Vertex), &misfit);
    assert_is_wrong(Error::TooManyClipDistances { used: 9, limit: 8 }, &misfit);
}

#[test]
fn a_refusal_must_name_the_right_constant() {
    // The load does not fit the block's layout, so the block becomes words.
    let case = case("", COPY);
    let verdict = check_case(&case).verdict;
    assert!(matches!(verdict, Verdict::Refused(Error::Specialisation { .. })), "{verdict:?}");
    assert_is_wrong(Error::Specialisation { constant: "with SpecId 13".to_owned(), purpose: "a length" }, &case);
}

#[test]
fn descriptors_must_take_the_next_numbers() {
    let programs = "stage comp\n@out = storage size=4\nfn main() {\nstore @out, 1\nreturn\n}";
    for header in ["bindings.unified = 1", "profile.unified_bindings = false; bindings.storage_buffer = 5"] {
        assert_eq!(finding(&case(header, programs), ignoring_state).signature(), "interface: binding number");
    }
}
