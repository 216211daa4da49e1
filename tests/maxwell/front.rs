//! The front end's containers, headers, control flow, tracing and errors.
//!
//! front.txt has programs, each after a line `=== name`. One that is translated must pass all oracles, and these lines
//! say what else holds:
//!
//! | Line | Means |
//! |---|---|
//! | `#> store R2` | the program goes on to store R2 at its invocation's word of buffer 0, and to exit |
//! | `#> words 1 2*3` | buffer 0 then starts with 1, 2, 2, 2 |
//! | `#> translated 2 imul` | `imul` is in that many lines of the IR, before any pass |
//! | `#> error TEXT` | the translation fails, with this in its message |

use shadewright::front::maxwell::encoding::Mnemonic;
use shadewright::front::maxwell::{
    BankPlace, Binary, Environment, ErrorKind, Header, TextureType, is_translated, translate, translate_vertex_pair,
};
use shadewright::ir::{Dim, Stage, TessPrimitive, TessSpacing, verify};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::language::maxwell::{Program, Translated, assemble};
use shadewright::{Diagnostic, Profile};
use shadewright_spirv::machine::Cell;
use std::collections::BTreeSet;

pub fn program(text: &str) -> Program {
    assemble(text).unwrap().remove(0)
}

fn number(text: &str) -> u32 {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).unwrap()
}

fn check_words(translated: &Translated, expected: &str) -> Result<(), String> {
    let outcome = translated.interpret().map_err(|stop| stop.to_string())?;
    let buffer = &outcome.resources.buffers[outcome.resources.find_buffers(Stage::Compute, "buffer_c0_140").start];
    let runs = expected.split(' ').map(|run| run.split_once('*').unwrap_or((run, "1")));
    let words = runs.flat_map(|(word, count)| vec![number(word); number(count) as usize]);
    (0..).zip(words).try_for_each(|(index, word)| match buffer.load(4 * index, 32).unwrap() {
        found if found == Cell::word(word) => Ok(()),
        found => Err(format!("word {index} is {found}, not {word:#x}")),
    })
}

/// A program, and what its `store` line adds.
pub fn with_ending(text: &str) -> String {
    let address = "S2R R62, 0x21\nISCADD.CC R62, R62, c[0x0][0x140], 2\nIADD.X R63, RZ, c[0x0][0x144]";
    let registers = text.lines().filter_map(|line| line.strip_prefix("#> store "));
    let ending: String = registers.map(|register| format!("{address}\nSTG.E [R62], {register}\nEXIT\n")).collect();
    format!("{text}\n{ending}")
}

pub fn check(text: &str) -> Result<(), String> {
    let lines = |kind: &'static str| text.lines().filter_map(move |line| line.strip_prefix("#> ")?.strip_prefix(kind));
    if let Some(expected) = lines("error ").next() {
        let found = translate(&program(text).binary, &Profile::default()).err().ok_or("it is translated")?.to_string();
        return if found.contains(expected) { Ok(()) } else { Err(found) };
    }
    let case = Case::parse(&with_ending(text)).map_err(|error| error.to_string())?;
    let translated = Translated::of(&case).map_err(|verdict| format!("{verdict:?}"))?;
    match check_case(&translated.case).verdict {
        Verdict::Pass => {}
        verdict => return Err(format!("{verdict:?}")),
    }
    let ir = translated.case.source.programs()[0].to_string();
    for (count, part) in lines("translated ").map(|line| line.split_once(' ').unwrap()) {
        if ir.lines().filter(|line| line.contains(part)).count() != number(count) as usize {
            return Err(format!("`{part}` is not in {count} lines of\n{ir}"));
        }
    }
    lines("words ").try_for_each(|expected| check_words(&translated, expected))
}

#[test]
fn programs_translate_as_their_files_say() {
    let tests = include_str!("front.txt").split("\n=== ").skip(1).map(|test| test.split_once('\n').unwrap());
    let faults: Vec<_> = tests.filter_map(|(name, text)| check(text).err().map(|it| format!("{name}: {it}"))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A `.dksh` file of that program type, whose code section has `programs` at every 256th byte and then bank 1.
pub fn dksh(kind: u32, state: &[u32], programs: &[&[u8]], bank: &[u32]) -> Vec<u8> {
    let (bank_start, bank_size) = (256 * programs.len() as u32, 4 * bank.len() as u32);
    let control =
        [u32::from_le_bytes(*b"DKSH"), 24, 256, bank_start + 256, 24, 1, kind, 0, 8, bank_start, bank_size, 0];
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let parts = [bytes(&[&control, state].concat())].into_iter().chain(programs.iter().map(|code| code.to_vec()));
    parts.chain([bytes(bank)]).flat_map(|part| part.into_iter().chain(std::iter::repeat(0)).take(256)).collect()
}

pub fn raw(text: &str) -> Vec<u8> {
    program(text).raw_bytes().unwrap()
}

#[test]
fn a_container_gives_the_state_of_its_stage() {
    let code: Vec<u8> = program("maxwell comp\nEXIT").binary.code.iter().flat_map(|word| word.to_le_bytes()).collect();
    let compute = Binary::parse(&dksh(5, &[4, 2, 3, 512, 32], &[&code], &[7, 9])).unwrap();
    assert_eq!(compute.header, Header::compute([4, 2, 3], 512, 32));
    assert_eq!(compute.constant(BankPlace { bank: 1, offset: 4 }), Some(9));
    assert_eq!(compute.constant(BankPlace { bank: 2, offset: 4 }), None);

    let fragment = Binary::parse(&dksh(1, &[0x0100_0100], &[&raw("maxwell frag local=48\nEXIT")], &[])).unwrap();
    assert_eq!((fragment.entry, fragment.header.local_bytes, fragment.header.per_sample), (80, 48, Some(true)));
    assert!(fragment.header.modes.early_fragment_tests);

    let modes = Binary::parse(&dksh(4, &[0x312], &[&raw("maxwell tese\nEXIT")], &[])).unwrap().header.modes;
    assert_eq!(
        (modes.tess_primitive, modes.tess_spacing, modes.tess_clockwise, modes.tess_point_mode),
        (Some(TessPrimitive::Quads), Some(TessSpacing::FractionalOdd), Some(true), false)
    );
}

#[test]
fn damaged_containers_are_errors() {
    let file = dksh(0, &[], &[&raw("maxwell vert\nEXIT")], &[1]);
    assert!(Binary::from_dksh(&file).is_ok());
    assert!((0..file.len()).all(|length| Binary::from_dksh(&file[..length]).is_err()));
    for (word, value, cause) in [
        (1, 28, "DKSH header"),
        (4, 250, "outside the control section"),
        (5, 2, "exactly one program"),
        (6, 1, "not that of the shader program header"),
        (6, 6, "type is unknown"),
        (7, u32::MAX, "entry point"),
        (10, u32::MAX, "bank 1"),
        (64, 0, "name no stage"),
    ] {
        let mut file = file.clone();
        file[4 * word..][..4].copy_from_slice(&value.to_le_bytes());
        let error = Binary::from_dksh(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn headers_that_the_hardware_would_refuse_are_errors() {
    for keys in ["comp workgroup_size=64x32", "comp shared=0x100000", "tesc output_vertices=33", "geom invocations=33"]
    {
        let error = translate(&program(&format!("maxwell {keys}\nEXIT")).binary, &Profile::default()).unwrap_err();
        assert!(matches!(error.kind, ErrorKind::Header(_)), "{keys}: {error}");
    }
}

#[test]
fn both_vertex_programs_read_the_inputs_and_write_outputs() {
    let a = "maxwell vert\nALD R0, [0x90], RZ\nAST [0x80], RZ, R0\nEXIT";
    let b = "maxwell vert\nALD R1, [0x80], RZ\nAST.64 [0x70], RZ, R0\nEXIT";
    let pair = translate_vertex_pair(&program(a).binary, &program(b).binary, &Profile::default()).unwrap().program;
    let expected = shadewright::ir::text::parse(
        "stage vert
         @0 = input f32x4 location=1
         @1 = output f32x4 location=0
         @2 = input f32x4 location=0
         @3 = output position
         fn main() {
             store.unchecked @3[2], 0.0
             store.unchecked @3[3], 1.0
             %a: f32 = load.unchecked @0
             store.unchecked @1, %a
             %b: f32 = load.unchecked @2
             store.unchecked @3, 0.0
             store.unchecked @3[1], %b
             return
         }",
    );
    assert_eq!(pair.to_string(), expected.unwrap().to_string());
    let both = Binary::parse(&dksh(0, &[256, 4], &[&raw(b), &raw(a)], &[])).unwrap();
    assert_eq!(translate(&both, &Profile::default()).unwrap().program.to_string(), pair.to_string());
}

#[test]
fn dependencies_are_the_answers_that_were_used() {
    let text = "maxwell frag colours=0xf\n.bank 1 0 7 end\n.texture 0x10 2d\n.texture 0x11 3d
        LDC R0, c[0x1][0x4]\nBRX R0, 0x0\n.word 0xffffffffffffffff\nend:\nTEX.2D R0, RZ, RZ, 0x10, 0xf\nEXIT\nNOP";
    let dependencies = translate(&program(text).binary, &Profile::default()).unwrap().dependencies;
    assert_eq!(dependencies.code, [0x8..0x18, 0x28..0x38]);
    assert_eq!(dependencies.constants, [(BankPlace { bank: 1, offset: 4 }, 0x28)]);
    assert_eq!(dependencies.textures, [(BankPlace { bank: 0, offset: 0x40 }, Some(TextureType::new(Dim::D2, false)))]);
}

#[test]
fn a_narrow_subgroup_is_reported_where_it_shows() {
    let diagnostics = |code: &str, size| {
        let mut profile = Profile::default();
        profile.subgroup_size = size;
        translate(&program(&format!("maxwell frag\n{code}\nEXIT")).binary, &profile).unwrap().diagnostics
    };
    assert_eq!(diagnostics("VOTE.ANY P0, R0, PT", Some(16)), [Diagnostic::NarrowSubgroup]);
    assert_eq!(diagnostics("VOTE.ANY P0, R0, PT", Some(32)), []);
    assert_eq!(diagnostics("SHFL.BFLY PT, R0, R1, 1, 0x1c03", Some(16)), []);
}

#[test]
fn long_chains_need_no_stack_and_calls_that_multiply_meet_a_limit() {
    let round = "FSETP.LT P0, R0, R1\n@P0 MOV R0, R1\nXMAD.U.U R1, R1, R0, R1\n";
    let text = format!("maxwell frag colours=0xf\nIPA.PASS R1, [0x70], RZ, RZ\n{}EXIT", round.repeat(2000));
    let binary = program(&text).binary;
    let on_small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let translation = on_small_stack.spawn(move || translate(&binary, &Profile::default())).unwrap().join().unwrap();
    verify(&translation.unwrap().program).unwrap();

    let levels: String = (0..30).map(|level| format!("f{level}:\nCAL f{0}\nCAL f{0}\nRET\n", level + 1)).collect();
    let error =
        translate(&program(&format!("maxwell comp\n{levels}f30:\nRET")).binary, &Profile::default()).unwrap_err();
    assert!(matches!(error.kind, ErrorKind::TooLarge { .. }), "{error}");
}

#[test]
fn the_documented_instructions_are_the_translated_ones() {
    let table = include_str!("../../docs/maxwell.md").split("## Instructions").nth(1).unwrap();
    let rows =
        table.lines().skip_while(|line| !line.starts_with("|--")).skip(1).take_while(|line| line.starts_with('|'));
    let mut listed = BTreeSet::new();
    for (column, names) in rows.flat_map(|row| row.split('|').skip(2).enumerate()) {
        for name in names.split_whitespace() {
            let mnemonic = Mnemonic::from_name(name).expect(name);
            assert_eq!(is_translated(mnemonic), column < 2, "{name}");
            assert!(listed.insert(mnemonic), "{name} is listed twice");
        }
    }
    assert_eq!(listed, Mnemonic::ALL.iter().copied().collect());
    let count = listed.iter().filter(|&&mnemonic| is_translated(mnemonic)).count();
    assert!(table.contains(&format!("{count} of the {} mnemonics", listed.len())));
}
