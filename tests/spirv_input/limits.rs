//! Modules that are large, or small and ask for much.

use super::check;
use super::snippet::Snippet;
use shadewright::front::spirv::{ErrorKind, Options, translate};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|nth| line(nth, nth - 1) + "\n").collect()
}

fn exceeded(text: &str) -> &'static str {
    let error = translate(&Snippet::new("large", text).words, &Options::default()).unwrap_err();
    assert!(error.offset().is_some());
    let &ErrorKind::TooLarge { what, .. } = error.kind() else { panic!("{error}") };
    what
}

#[test]
fn the_id_bound_is_not_trusted() {
    let mut words = Snippet::new("empty", "").words;
    let mut with_bound = |bound| {
        words[3] = bound;
        translate(&words, &Options::default()).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(with_bound(0x3f_ffff), Ok(()));
    assert_eq!(with_bound(u32::MAX).unwrap_err(), "the module needs more than 4194303 ids (at word 3)");
    assert!(with_bound(2).unwrap_err().contains("outside the bound of 2"));
}

#[test]
fn ids_may_be_far_apart() {
    let mut words = Snippet::new("far", "%kept = OpUndef %u32").words;
    let id = words.len() - 3;
    (words[3], words[id]) = (4_000_000, 3_999_999);
    let copy = [4 << 16 | spirv::Op::CopyObject as u32, words[id - 1], 3_000_000, 3_999_999];
    words.splice(id + 1..id + 1, copy);
    translate(&words, &Options::default()).unwrap();
}

#[test]
fn a_huge_array_can_be_indexed_and_copied_but_not_taken_apart() {
    let variable = |length: u32| {
        format!(
            "%array = OpTypeArray %u32 %u32({length})\n%null = OpConstantNull %array\n%big = OpVariable %Private(array) Private %null\n"
        )
    };
    let indexed =
        "%place = OpAccessChain %Private(u32) %big %lane\n%x = OpLoad %u32 %place\n; ir: local i32[1000000] zeroed";
    check(&Snippet::new("indexed", &(variable(1_000_000) + indexed)), &Options::default()).unwrap();
    let copied =
        "%copy = OpVariable %Function(array) Function\n%all = OpLoad %array %big\nOpStore %copy %all\n; ir: loop_merge";
    check(&Snippet::new("copied", &(variable(1_000_000) + copied)), &Options::default()).unwrap();
    let insert = |nth: usize| format!("%all{nth} = OpCompositeInsert %array %lane %null 0");
    assert_eq!(exceeded(&(variable(1_000_000) + &insert(0))), "scalars and vectors in one value");
    assert_eq!(exceeded(&variable(u32::MAX)), "scalars in one variable");
    assert_eq!(exceeded(&(variable(60_000) + &lines(100, |nth, _| insert(nth)))), "steps of translation");
}

#[test]
fn types_that_nest_or_double_are_cut_short() {
    let nested = lines(300, |nth, inner| format!("%t{nth} = OpTypeStruct %t{inner}"));
    assert_eq!(exceeded(&format!("%t0 = OpTypeStruct\n{nested}")), "levels of nested types");
    let doubled = lines(100, |nth, half| format!("%t{nth} = OpTypeStruct %t{half} %t{half}"));
    let access = "%v = OpVariable %Function(t100) Function\n%x = OpLoad %t100 %v";
    assert_eq!(exceeded(&format!("%t0 = OpTypeStruct %f32\n{doubled}{access}")), "scalars in one variable");
    assert_eq!(exceeded(&format!("%t0 = OpTypeStruct\n{doubled}{access}")), "steps of translation");
}

#[test]
fn callees_that_double_are_cut_short() {
    let types = lines(30, |nth, half| {
        format!("%t{nth} = OpTypeArray %t{half} %u32(2)\nOpDecorate %t{nth} ArrayStride {}", 1u32 << nth)
    });
    let functions = lines(30, |nth, half| {
        let call = |side| {
            format!(
                "%p{nth}_{side} = OpAccessChain %Uniform(t{half}) %p{nth} %u32({side})\n%r{nth}_{side} = OpFunctionCall %void %f{half} %p{nth}_{side}\n"
            )
        };
        format!(
            "%f{nth} = OpFunction %void None %fn\n%p{nth} = OpFunctionParameter %Uniform(t{nth})\n%b{nth} = OpLabel\n{}{}OpReturn\nOpFunctionEnd",
            call(0),
            call(1)
        )
    });
    let text = format!(
        "%t0 = OpTypeStruct\n{types}%block = OpTypeStruct %t30\nOpMemberDecorate %block 0 Offset 0
        %buffer = OpVariable %Uniform(block) Uniform\nOpDecorate %buffer Binding 0\n{functions}
        %f0 = OpFunction %void None %fn\n%p0 = OpFunctionParameter %Uniform(t0)\n%b0 = OpLabel\nOpReturn\nOpFunctionEnd
        %all = OpAccessChain %Uniform(t30) %buffer %u32(0)\n%r = OpFunctionCall %void %f30 %all"
    );
    assert_eq!(exceeded(&text), "steps of translation");
}

#[test]
fn a_long_chain_of_calls_needs_no_stack() {
    const DEPTH: usize = 5_000;
    let function = |nth: usize, body: String| {
        format!("%f{nth} = OpFunction %void None %fn\n%b{nth} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd")
    };
    let chain = lines(DEPTH, |nth, callee| function(nth, format!("%r{nth} = OpFunctionCall %void %f{callee}")));
    let text = format!("{}\n{chain}%r = OpFunctionCall %void %f{DEPTH}", function(0, String::new()));
    let words = Snippet::new("chain", &text).words;
    let translation = move || translate(&words, &Options::default()).unwrap().functions.len();
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(translation).unwrap();
    assert_eq!(thread.join().unwrap(), DEPTH + 2);
}

#[test]
fn the_widest_switch_with_a_phi_stays_within_the_budget() {
    const CASES: usize = 16_383;
    let cases = lines(CASES, |nth, _| format!("{nth} %b{nth}")).replace('\n', " ");
    let blocks = lines(CASES, |nth, _| format!("%b{nth} = OpLabel\nOpBranch %merge"));
    let sources = lines(CASES, |nth, _| format!("%lane %b{nth}")).replace('\n', " ");
    let text = format!(
        "OpSelectionMerge %merge None\nOpSwitch %lane %merge {cases}\n{blocks}%merge = OpLabel\n%x = OpPhi %u32 %u32(0) %entry {sources}"
    );
    let program = translate(&Snippet::new("wide", &text).words, &Options::default()).unwrap();
    assert_eq!(program.main().blocks.len(), CASES + 2);
}
