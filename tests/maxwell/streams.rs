//! Generated programs, and what becomes of a fault in them.

use shadewright::front::maxwell::encoding::{BUNDLE, Instruction, Mnemonic};
use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Checker, Verdict, check_case};
use shadewright::suite::language::maxwell::{Translated, assemble};
use shadewright::suite::triage::triage;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

fn streams(count: u64) -> impl Iterator<Item = Case> {
    let cases = Cases { seed: 1, maxwell_percent: 100, ..Cases::default() };
    (0..count).map(move |index| cases.get(index).unwrap())
}

#[test]
fn streams_pass_and_most_of_their_results_are_compared() {
    const COUNT: u64 = 150;
    let (mut judged, mut compared, mut skipped) = (0, 0, 0);
    for case in streams(COUNT) {
        match check_case(&case).verdict {
            Verdict::Failed(finding) | Verdict::BadCase(finding) => panic!("{finding}{case:?}"),
            Verdict::Pass => {
                if let Ok(comparison) = Translated::of(&case).unwrap().compare().unwrap() {
                    (judged, compared, skipped) =
                        (judged + 1, compared + comparison.compared, skipped + comparison.skipped);
                }
            }
            _ => {}
        }
    }
    assert!(judged > COUNT * 2 / 3 && compared > 10 * skipped, "{judged} cases, {compared} values, {skipped} skipped");
}

#[test]
fn streams_have_every_form_of_the_instructions_on_registers() {
    let mut forms = BTreeMap::<_, BTreeSet<_>>::new();
    for program in streams(500).flat_map(|case| assemble(case.source.maxwell_text()).unwrap()) {
        let words = program.binary.code.chunks(BUNDLE as usize / 8).flat_map(|bundle| &bundle[1..]);
        for inst in words.filter_map(|&word| Instruction::decode(0, word)) {
            forms.entry(inst.mnemonic()).or_default().insert(inst.form.opcode);
        }
    }
    assert!(forms.len() >= 105, "{}", forms.len());
    for mnemonic in [Mnemonic::Xmad, Mnemonic::Hfma2, Mnemonic::Shf, Mnemonic::Dfma, Mnemonic::Shfl, Mnemonic::Suld] {
        assert_eq!(forms[&mnemonic].len(), 4, "{mnemonic}");
    }
}

/// A host that is not what its profile says stands in for a fault: the translation takes two warps for one.
#[test]
fn a_wrong_translation_is_found_reduced_and_named() {
    let text = "[profile]\nsubgroup_size = 32\n[inputs]\ndraw = { subgroup_size = 64 }\n\
        maxwell comp workgroup_size=64\n.buffer 0 0*128\nS2R R0, 0x21\nISCADD.CC R2, R0, c[0x0][0x140], 3\n\
        IADD.X R3, RZ, c[0x0][0x144]\nPOPC R5, R0\nISETP.LT P0, R0, 8\nVOTE.ANY P1, R4, P0\nFLO R5, R5\nSTG.E.64 [R2], R4\nEXIT\n";
    let case = Case::parse(text).unwrap();
    let Verdict::Failed(finding) = check_case(&case).verdict else { panic!("it passes") };
    let triaged = triage(&case, &finding, &mut Checker::default(), Duration::from_secs(600));
    assert_eq!(triaged.finding.signature(), "translation: wrong result: ISETP VOTE", "{:?}", triaged.case);
    let replayed = check_case(&Case::parse(&triaged.case.to_string()).unwrap()).verdict;
    assert!(matches!(replayed, Verdict::Failed(finding) if finding.kind().name() == "translation"));
}

/// The hash is that of a text with a refused instruction, so this stands for a front end that refuses good code.
#[test]
fn a_refusal_is_a_finding_only_while_the_text_is_known_to_be_well_formed() {
    let code = "maxwell comp\nBPT\nEXIT\n";
    let promise = "# well-formed while the lines above have the hash e3063ee09a773418\n";
    let verdict = |text: String| check_case(&Case::parse(&text).unwrap()).verdict;
    let Verdict::Failed(finding) = verdict(format!("{code}{promise}")) else { panic!("it is no finding") };
    assert!(finding.signature().starts_with("translation: refuses BPT"), "{finding}");
    assert!(matches!(verdict(format!("{code}NOP\n{promise}")), Verdict::Declined { .. }));
}

/// `REFRESH=1` writes them.
#[test]
fn the_seeds_in_machine_code_are_those_in_text() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    if !root.join("fuzz").exists() {
        return eprintln!("skipped: a packaged crate has no fuzz/");
    }
    for entry in std::fs::read_dir(root.join("corpus/maxwell_streams")).unwrap() {
        let path = entry.unwrap().path();
        let case = Case::parse(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let bytes = assemble(case.source.maxwell_text()).unwrap().pop().unwrap().dksh_bytes();
        let file = root.join("fuzz/seeds/maxwell_bytes").join(path.with_extension("dksh").file_name().unwrap());
        if std::env::var_os("REFRESH").is_some() {
            std::fs::write(&file, &bytes).unwrap();
        }
        assert!(std::fs::read(&file).unwrap() == bytes, "{}", file.display());
    }
}
