//! The front ends for TGSI and ARB programs: what they refuse, what they bind, and how their stages link.
//!
//! tgsi.txt and arb.txt have programs, each after a line `=== name`. One that is translated must pass all oracles, and
//! these lines say what else holds:
//!
//! | Line | Means |
//! |---|---|
//! | `#> ir TEXT` | this is in the IR, before any pass |
//! | `#> no TEXT` | this is not |
//! | `#> state A B` | these are the rows of the bank of state, after the four of `state.matrix.mvp` |
//! | `#> error 3:5 TEXT` | the translation fails at that line and column, with this in its message |

use shadewright::front::assembly::{Error, ErrorKind, Language, Options, Prepared, Resource, Translation};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::{Bindings, Emitter, Module, Profile, RuntimeInfo, Shader, cache, emit_pipeline};
use std::fmt::Write;

const FILES: [(Language, &str); 2] =
    [(Language::Tgsi, include_str!("tgsi.txt")), (Language::Arb, include_str!("arb.txt"))];

fn programs() -> impl Iterator<Item = (Language, &'static str, &'static str)> {
    FILES.into_iter().flat_map(|(language, file)| {
        let entries = file.split("=== ").skip(1).map(|entry| entry.split_once('\n').unwrap());
        entries.map(move |(name, text)| (language, name, text))
    })
}

fn translate(text: &str) -> Result<Translation, Error> {
    Language::of(text).unwrap().translate(text, &Options::default())
}

fn meets(result: &Result<Translation, Error>, keyword: &str, expected: &str) -> bool {
    match (keyword, result) {
        ("error", Err(Error { at, kind, .. })) => {
            let (place, cause) = expected.split_once(' ').unwrap();
            format!("{}:{}", at.line, at.column) == place && kind.to_string().contains(cause)
        }
        ("ir" | "no", Ok(translation)) => translation.program.to_string().contains(expected) == (keyword == "ir"),
        ("state", Ok(translation)) => {
            translation.resources.state().iter().skip(4).map(ToString::to_string).eq(expected.split(' '))
        }
        _ => false,
    }
}

#[test]
fn programs_give_what_their_lines_say() {
    let mut failures = String::new();
    for (language, name, text) in programs() {
        let result = language.translate(text, &Options::default());
        let lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("#> ")?.split_once(' ')).collect();
        assert!(!lines.is_empty(), "{name} expects nothing");
        for (keyword, expected) in lines.into_iter().filter(|(keyword, expected)| !meets(&result, keyword, expected)) {
            let got = result.as_ref().map_or_else(ToString::to_string, |it| it.program.to_string());
            writeln!(failures, "{name}: not `{keyword} {expected}`, but\n{got}").unwrap();
        }
        match result.map(|translation| check_case(&Case::parse(&translation.program.to_string()).unwrap()).verdict) {
            Ok(Verdict::Pass) | Err(_) => {}
            Ok(other) => writeln!(failures, "{name}: {other:?}").unwrap(),
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn line_ends_marks_and_comments_change_nothing() {
    for (language, name, text) in programs() {
        let shown = |text: &str| language.translate(text, &Options::default()).map(|it| it.program.to_string());
        let saved =
            [format!("\u{feff}{}", text.replace('\n', "\r\n")), text.replace('\n', " # é; END\r"), format!("{text}\0")];
        for other in saved {
            assert_eq!(shown(&other), shown(text), "{name}");
            assert_eq!(Language::of(&other), Language::of(text), "{name}");
        }
    }
}

#[test]
fn a_text_that_is_cut_anywhere_is_refused_or_well_formed() {
    for (language, name, text) in programs() {
        for (start, _) in text.char_indices() {
            let without_one: String = text[..start].chars().chain(text[start..].chars().skip(1)).collect();
            for cut in [&text[..start], &without_one] {
                if let Ok(translation) = language.translate(cut, &Options::default()) {
                    assert_eq!(shadewright::ir::verify(&translation.program), Ok(()), "{name}:\n{cut}");
                }
            }
        }
    }
}

#[test]
fn each_limit_is_named() {
    let calls: String = (0..30).map(|n| format!("BGNSUB CAL :{0} CAL :{0} ENDSUB\n", 4 * n + 6)).collect();
    let writes: String = (0..4000).map(|n| format!("MOV TEMP[{n}], TEMP[0]\n")).collect();
    let names: String = (0..4097).map(|n| format!("TEMP t{n};")).collect();
    let breaks = "UIF TEMP[0].x BRK ENDIF\n".repeat(1000);
    let cases = [
        ("bytes of text", format!("VERT{}END", " ".repeat(16 << 20))),
        ("instructions", format!("VERT {}END", "NOP ".repeat(262_144))),
        ("instructions once its subroutines are expanded", format!("VERT CAL :2 END {calls} BGNSUB ENDSUB")),
        ("levels of nesting", format!("VERT {}END", "BGNLOOP ".repeat(257))),
        ("lanes to write and merge", format!("VERT DCL TEMP[0..3999] BGNLOOP {writes}{breaks}ENDLOOP END")),
        (
            "temporaries that an index can name",
            "VERT DCL TEMP[0..4096] DCL ADDR[0] MOV TEMP[0], TEMP[ADDR[0].x] END".to_owned(),
        ),
        ("temporaries", format!("!!ARBvp1.0 {names} END")),
        ("instructions", format!("!!ARBvp1.0 {} END", "MOV result.color, 1;".repeat(16_385))),
        ("elements of arrays", format!("!!ARBvp1.0 PARAM a[] = {{ {} 0 }}; END", "program.env[0..1023], ".repeat(4))),
    ];
    for (expected, text) in cases {
        let kind = translate(&text).map(drop).unwrap_err().kind;
        assert!(matches!(kind, ErrorKind::TooLarge { what, .. } if what == expected), "{expected}: {kind}");
    }
}

fn prepare(text: &str) -> Prepared {
    Prepared::new(translate(text).unwrap(), &Profile::default()).unwrap()
}

fn emit(stages: &[&Shader]) -> Vec<Module> {
    emit_pipeline(stages, &RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default(), &mut ()).unwrap()
}

#[test]
fn varyings_link_by_semantic_wherever_each_stage_has_them() {
    let vertex = prepare(
        "VERT DCL IN[0] DCL OUT[0], GENERIC[0] DCL OUT[1], COLOR DCL OUT[2], FOG DCL OUT[3], GENERIC[40]
        MOV OUT[0], IN[0] MOV OUT[1], IN[0] MOV OUT[2], IN[0] MOV OUT[3], IN[0] END",
    );
    let fragment = prepare(
        "FRAG DCL IN[0], GENERIC[40], LINEAR DCL IN[1], GENERIC[1], LINEAR DCL OUT[0], COLOR ADD OUT[0], IN[0], IN[1] END",
    );
    assert_eq!(emit(&[&fragment.shader])[0].info.inputs_read.locations, [(0, 15), (1, 15)]);
    // Nothing writes GENERIC[1], so it must not read the colour that has its location.
    assert_eq!(emit(&[&vertex.shader, &fragment.shader])[1].info.inputs_read.locations, [(3, 15)]);
}

#[test]
fn a_cache_entry_keeps_the_resources_and_the_state() {
    let saved = prepare("!!ARBfp1.0 TEX result.color, state.fog.color, texture[3], CUBE; END");
    let loaded = Prepared::load(&saved.save(), &Profile::default()).unwrap();
    let module = emit(&[&loaded.shader]).remove(0);
    assert_eq!(module, emit(&[&saved.shader])[0]);
    assert_eq!(module.info.state[4].to_string(), "state.fog.color");
    let bound: Vec<_> = module.info.descriptors.iter().map(|descriptor| loaded.resources.of(descriptor)).collect();
    assert_eq!(bound, [Some(Resource::Texture(3)), Some(Resource::Bank(2))]);
    assert_eq!(Prepared::load(&saved.shader.save(), &Profile::default()).err(), Some(cache::Error::NotAnEntry));
}

#[test]
fn one_colour_goes_to_as_many_targets_as_the_host_says() {
    let options = Options { colour_targets: 3, ..Options::default() };
    let targets = |option: &str| {
        let translation = Language::Arb.translate(&format!("!!ARBfp1.0 {option} MOV result.color, 1; END"), &options);
        translation.unwrap().program.variables.outputs().count()
    };
    assert_eq!((targets(""), targets("OPTION ARB_draw_buffers;")), (3, 1));
}
