//! Memory and jump tables. memory.txt has the format of front.txt, and the evaluator must agree with each translation.

use super::front::{check, dksh, program, raw, with_ending};
use super::instructions::{assert_no_faults, passing};
use shadewright::front::maxwell::{BankPlace, Binary, Resource, translate};
use shadewright::suite::case::{Case, parse_profile};
use shadewright::suite::language::maxwell::Translated;
use shadewright::{Bindings, Diagnostic, Emitter, Module, Profile, RuntimeInfo, Shader};

#[test]
fn programs_give_their_words_on_every_host() {
    let hosts = ["", "[profile]\nstorage_buffer_alignment = 64\n", "[profile]\nrobust_buffer_access2 = true\n"];
    let tests = include_str!("memory.txt").split("\n=== ").skip(1).map(|test| test.split_once('\n').unwrap());
    let runs = tests.flat_map(|(name, text)| {
        let hosts = if text.contains(".E") { &hosts[..] } else { &hosts[..1] };
        hosts.iter().map(move |host| (name, host, format!("{host}{text}")))
    });
    assert_no_faults(runs.filter_map(|(name, host, text)| {
        let fault = check(&text).and_then(|()| if text.contains("#> error") { Ok(()) } else { agrees(&text) }).err()?;
        Some(format!("{name}: {host}{fault}"))
    }));
}

/// The evaluator runs to the end, and leaves nothing open.
fn agrees(text: &str) -> Result<(), String> {
    let translated = Translated::of(&Case::parse(&with_ending(text)).unwrap()).unwrap();
    let comparison = translated.compare().map_err(|finding| finding.to_string())?.map_err(|stop| stop.to_string())?;
    if comparison.skipped == 0 { Ok(()) } else { Err(format!("{} values are open", comparison.skipped)) }
}

fn emit(text: &str, profile: &Profile) -> Module {
    let shader = Shader::new(translate(&program(text).binary, profile).unwrap().program, profile).unwrap();
    shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()).unwrap()
}

#[test]
fn a_pointer_in_any_bank_names_its_buffer() {
    let text = "maxwell comp\nLDC.64 R2, c[0x3][0x10]\nLDG.E R0, [R2]\nLDC.64 R2, c[0x0][0x140]\nSTG.E [R2], R0\nEXIT";
    let resources = translate(&program(text).binary, &Profile::default()).unwrap().resources;
    let buffers = [(3, 0x10), (0, 0x140)].map(|(bank, offset)| Resource::StorageBuffer(BankPlace { bank, offset }));
    assert_eq!(resources.iter().map(|(_, resource)| resource).collect::<Vec<_>>(), buffers);
}

#[test]
fn a_bank_is_used_as_far_as_a_live_load_can_reach() {
    let cases = [
        ("MOV R0, c[0x2][0x24]", 0x30),
        ("FADD R0, RZ, c[0x2][0x400]\nMOV R0, c[0x2][0xc]", 0x10),
        ("LOP.AND R1, R1, 0xf\nSHL R1, R1, 4\nLDC.64 R0, c[0x2][R1+0x108]", 0x200),
        ("LDC R0, c[0x2][R1+0x100]", 0x1_0000),
    ];
    for ((code, used), rows) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let text =
            format!("maxwell vert inputs=0x2fc outputs=0x80\nALD R1, [0x2fc], RZ\n{code}\nAST [0x80], RZ, R0\nEXIT");
        let module = emit(&text, &parse_profile(&format!("lower_ubo_vec4 = {rows}")).unwrap());
        assert_eq!(module.info.descriptors[0].used_bytes, Some(used), "{code}");
        passing(&format!("[profile]\nlower_ubo_vec4 = {rows}\n{text}")).unwrap();
    }
}

#[test]
fn a_robust_host_needs_no_guard_for_a_store() {
    let text = "maxwell comp workgroup_size=4\nS2R R0, 0x21\nISCADD R2, R0, c[0x0][0x140], 2\nSTG.E [R2], R0\nEXIT";
    let has_guard = |profile: &str| {
        let array_length = 5 << 16 | spirv::Op::ArrayLength as u32;
        emit(text, &parse_profile(profile).unwrap()).words.contains(&array_length)
    };
    assert!(has_guard("") && !has_guard("robust_buffer_access2 = true"));
    assert!(parse_profile("storage_buffer_alignment = 48").is_err());
}

#[test]
fn draw_parameters_come_from_the_host() {
    let text = "[inputs]\ndraw = { first_vertex = 5, first_instance = 6, draw_index = 7 }
        maxwell vert outputs=0x80..0x90\n.bank 0 0 1 2 3 4
        .draw_parameter base_vertex 0 0\n.draw_parameter base_instance 0 4\n.draw_parameter draw_index 0 8
        LDC.64 R0, c[0x0][0x0]\nMOV R2, c[0x0][0x8]\nMOV R3, c[0x0][0xc]\nAST.128 [0x80], RZ, R0\nEXIT";
    let translated = passing(text).unwrap();
    let plain = text.lines().filter(|line| !line.contains(".draw_parameter")).collect::<Vec<_>>().join("\n");
    let expected = passing(&plain.replace("0 1 2 3 4", "0 5 6 7 4")).unwrap().evaluate().unwrap();
    for outcome in [translated.interpret(), translated.evaluate()] {
        assert_eq!(outcome.unwrap().stages, expected.stages);
    }
    let binary = program(&text[text.find("maxwell").unwrap()..]).binary;
    let dependencies = translate(&binary, &Profile::default()).unwrap().dependencies;
    assert_eq!(dependencies.draw_parameters.unwrap().draw_index, Some(BankPlace { bank: 0, offset: 8 }));
}

#[test]
fn all_three_sizes_of_a_header_are_local_memory() {
    let graphics = Binary::parse(&raw("maxwell vert local_high=0x100 call_stack=0x200\nSTL [0x0], R1\nEXIT")).unwrap();
    assert_eq!(graphics.header.local_bytes, 0x110);
    translate(&graphics, &Profile::default()).unwrap();
    let compute = Binary::parse(&dksh(5, &[1, 1, 1, 0, 16, 32, 0x800], &[&[0; 8]], &[])).unwrap();
    assert_eq!(compute.header.local_bytes, 112);
}

#[test]
fn a_table_that_only_a_signed_bound_limits_is_reported() {
    let diagnostics = |bound: &str| {
        let text =
            format!("maxwell comp\n.bank 1 0 a a\n{bound}\nSHL R0, R0, 2\nLDC R0, c[0x1][R0]\nBRX R0, 0x0\na:\nEXIT");
        translate(&program(&text).binary, &Profile::default()).unwrap().diagnostics
    };
    assert_eq!(diagnostics("IMNMX R0, R0, 1"), [Diagnostic::UnboundedJump]);
    assert_eq!(diagnostics("ISETP.GT P0, R0, 1\n@P0 EXIT"), [Diagnostic::UnboundedJump]);
    assert_eq!(diagnostics("IMNMX R0, R0, RZ, !PT\nIMNMX R0, R0, 1"), []);
    assert_eq!(diagnostics("IMNMX.U32 R0, R0, 1"), []);
}

#[test]
fn a_selector_in_a_bank_is_not_read_at_translation() {
    let text = "maxwell comp\n.bank 1 0 a a 1\nLDC R0, c[0x1][0x8]\nIMNMX.U32 R0, R0, 1\nSHL R0, R0, 2
        LDC R0, c[0x1][R0]\nBRX R0, 0x0\na:\nEXIT";
    let constants = translate(&program(text).binary, &Profile::default()).unwrap().dependencies.constants;
    assert_eq!(constants.iter().map(|(place, _)| place.offset).collect::<Vec<_>>(), [0, 4]);
}
