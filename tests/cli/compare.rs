//! `shadewright compare`.

use super::Folder;
use serde_json::json;
use std::fs;

/// Stores `data.x * data.x + data.x` in `data.y`.
const POLYNOMIAL: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%file = OpString "polynomial.comp"
OpName %data "data"
OpMemberName %Data 0 "x"
OpMemberName %Data 1 "y"
OpDecorate %Data BufferBlock
OpMemberDecorate %Data 0 Offset 0
OpMemberDecorate %Data 1 Offset 4
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%Data = OpTypeStruct %float %float
%to_data = OpTypePointer Uniform %Data
%to_float = OpTypePointer Uniform %float
%data = OpVariable %to_data Uniform
%first = OpConstant %int 0
%second = OpConstant %int 1
%one = OpConstant %float 1
%main = OpFunction %void None %signature
%entry = OpLabel
%at_x = OpAccessChain %to_float %data %first
%at_y = OpAccessChain %to_float %data %second
%x = OpLoad %float %at_x
%part = OpFMul %float %x %x
%y = OpFAdd %float %part %x
OpLine %file 7 0
OpStore %at_y %y
OpReturn
OpFunctionEnd
"#;

fn factored() -> String {
    POLYNOMIAL
        .replace("OpFMul %float %x %x", "OpFAdd %float %x %one")
        .replace("OpFAdd %float %part", "OpFMul %float %part")
}

fn wrong() -> String {
    POLYNOMIAL.replace("OpFAdd", "OpFSub")
}

#[test]
fn a_conversion_may_be_contracted_with_its_use_unless_it_is_precise() {
    let rounding = POLYNOMIAL
        .replace("OpMemoryModel", "OpCapability Float16\nOpCapability RoundingModeRTE\nOpMemoryModel")
        .replace("%file =", "OpExecutionMode %main RoundingModeRTE 16\n%file =")
        .replace("OpMemoryModel", "OpExtension \"SPV_KHR_float_controls\"\nOpMemoryModel")
        .replace("%Data = ", "%half = OpTypeFloat 16\n%Data = ")
        .replace("OpFMul %float %x %x", "OpFConvert %half %x");
    let through_half = rounding.replace("OpFAdd %float %part %x", "OpFConvert %float %part");
    let folder = Folder::new();
    folder.write("relaxed.spvasm", &through_half);
    let precise = "OpDecorate %part NoContraction\nOpDecorate %y NoContraction\nOpDecorate %Data";
    folder.write("precise.spvasm", through_half.replace("OpDecorate %Data", precise));
    folder.write("direct.spvasm", rounding.replace("OpFAdd %float %part %x", "OpCopyObject %float %x"));
    folder.write("third.toml", r#"buffers = [{ stage = "comp", name = "data", words = "3eaaaaab 0" }]"#);
    folder.expect("compare relaxed.spvasm direct.spvasm --inputs third.toml", 0, "");
    folder.expect("compare precise.spvasm direct.spvasm --inputs third.toml", 1, "");
}

#[test]
fn a_difference_is_named_and_its_inputs_show_it_again() {
    let folder = Folder::new();
    folder.write("a.spvasm", POLYNOMIAL);
    folder.write("factored.spvasm", factored());
    folder.write("wrong.spvasm", wrong());
    folder.expect("compare a.spvasm factored.spvasm", 0, "equal: compared");
    folder.expect("compare a.spvasm wrong.spvasm -o found.toml", 1, "data.y (f32)");
    folder.expect("compare a.spvasm wrong.spvasm --inputs found.toml", 1, "data.y (f32)");
    folder.expect("run wrong.spvasm --inputs found.toml", 0, "data.y");
    folder.expect("compare a.spvasm wrong.spvasm -o a.spvasm", 2, "overwrite");

    folder.write("three.toml", "buffers = [{ binding = 0, words = \"40400000 0\" }]");
    let printed = folder.printed_json("compare a.spvasm wrong.spvasm --inputs three.toml");
    let answer = &printed["comparisons"][0];
    assert_eq!(
        (&printed["result"], &answer["allowed"], &answer["actual"]),
        (&json!("different"), &json!("12.0"), &json!("6.0"))
    );
}

#[test]
fn a_constant_with_too_few_parts_for_its_specialised_length_is_a_difference() {
    let with_table = |parts: &str| {
        let table = format!(
            "%length = OpSpecConstant %int 2\n%Table = OpTypeArray %int %length\n%entry_of_table = OpSpecConstant %int 7\n\
             %table = OpSpecConstantComposite %Table {parts}\n%Data = "
        );
        POLYNOMIAL.replace("%Data = ", &table).replace("OpStore", "%copy = OpCopyObject %Table %table\nOpStore")
    };
    let folder = Folder::new();
    folder.write("whole.spvasm", with_table("%entry_of_table %entry_of_table"));
    folder.write("short.spvasm", with_table("%entry_of_table"));
    folder.expect("compare whole.spvasm short.spvasm", 1, "do not fit");
}

#[test]
fn undefined_behaviour_is_named_with_its_line() {
    let folder = Folder::new();
    folder.write("a.spvasm", POLYNOMIAL);
    folder.write("divides.spvasm", POLYNOMIAL.replace("OpStore", "%q = OpSDiv %int %second %first\nOpStore"));
    folder.expect("compare a.spvasm divides.spvasm", 1, "OpSDiv");
    folder.expect("compare divides.spvasm a.spvasm", 125, "(polynomial.comp:7)");
    folder.write("invalid.spvasm", POLYNOMIAL.replace("OpFMul", "OpIMul"));
    folder.expect("compare a.spvasm invalid.spvasm", 2, "not valid");
    folder.expect("compare a.spvasm v.ir", 2, "no SPIR-V");
}

#[test]
fn folders_are_paired_by_name() {
    let folder = Folder::new();
    for side in ["a", "b"] {
        fs::create_dir(folder.0.path().join(side)).unwrap();
    }
    folder.write("a/one.spvasm", POLYNOMIAL);
    folder.write("a/two.spvasm", POLYNOMIAL);
    folder.write("b/one.spvasm", factored());
    folder.expect("compare a b", 2, "no module of this name");
    folder.write("b/two.spvasm", wrong());
    folder.expect("compare a b", 1, "1 equal, 1 different");
}

#[test]
fn constants_that_both_have_are_varied() {
    let chosen = |text: &str| {
        let declared = "%bool = OpTypeBool\n%on = OpSpecConstantFalse %bool\n%main = OpFunction";
        let text = text.replace("OpDecorate %Data", "OpDecorate %on SpecId 3\nOpDecorate %Data");
        text.replace("%main = OpFunction", declared)
            .replace("OpStore %at_y %y", "%z = OpSelect %float %on %y %x\nOpStore %at_y %z")
    };
    let folder = Folder::new();
    folder.write("a.spvasm", chosen(POLYNOMIAL));
    folder.write("wrong.spvasm", chosen(&wrong()));
    folder.write("frozen.spvasm", POLYNOMIAL.replace("OpStore %at_y %y", "OpStore %at_y %x"));
    folder.expect("compare a.spvasm wrong.spvasm", 1, "id = 3");
    folder.expect("compare a.spvasm wrong.spvasm --spec 3=false", 0, "equal");
    folder.expect("compare a.spvasm frozen.spvasm", 0, "equal");
}

/// The exit code for two GLSL shaders that start alike and have these bodies.
fn compare_glsl(stage: &str, start: &str, bodies: [&str; 2]) -> Option<i32> {
    let folder = Folder::new();
    for (name, body) in ["a", "b"].into_iter().zip(bodies) {
        folder.write(&format!("{name}.{stage}"), format!("#version 460\n{start}\nvoid main() {{ {body} }}"));
    }
    folder.command(&format!("compare a.{stage} b.{stage}")).output().unwrap().status.code()
}

#[test]
fn an_output_that_only_the_candidate_has_counts_if_it_changes_the_picture() {
    for (more, code) in [("gl_FragDepth = 0.0;", 1), ("gl_SampleMask[0] = 0;", 1), ("gl_SampleMask[0] = -1;", 0)] {
        let bodies = ["colour = vec4(1);", &format!("colour = vec4(1); {more}")];
        assert_eq!(compare_glsl("frag", "layout(location = 0) out vec4 colour;", bodies), Some(code), "{more}");
    }
}

#[test]
fn the_machines_choices_make_no_difference() {
    const START: &str = "#extension GL_KHR_shader_subgroup_ballot : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Data { uint count; uint slots[8]; };
        #define I gl_LocalInvocationIndex";
    let (plain, one_by_one) = ("if (I < 3) slots[I] = 7u;", "slots[I] = atomicAdd(count, 1u); atomicAdd(count, 1u);");
    for (bodies, code) in [
        ([plain, "if (I < 3) slots[I] = subgroupBroadcastFirst(7u);"], 0),
        ([plain, "if (I < 3) slots[I] = subgroupBroadcastFirst(8u);"], 1),
        (["if (I < 3) slots[I] = subgroupBroadcastFirst(7u);", plain], 0),
        ([one_by_one, "slots[I] = atomicAdd(count, 2u);"], 0),
        ([one_by_one, "slots[I] = atomicAdd(count, 3u);"], 1),
    ] {
        assert_eq!(compare_glsl("comp", START, bodies), Some(code), "{bodies:?}");
    }
}

#[test]
fn inputs_reach_far_thresholds_and_other_values_of_float_constants() {
    const START: &str = "layout(constant_id = 0) const float K = 1.0;
        layout(location = 0) in float x;
        layout(location = 0) out float y;";
    for bodies in
        [["y = x > 300.0 ? 0.0 : x;", "y = x;"], ["y = min(x, 1000.0);", "y = x;"], ["y = x * K;", "y = x * K * K;"]]
    {
        assert_eq!(compare_glsl("vert", START, bodies), Some(1), "{bodies:?}");
    }
}
