//! `shadewright run`, and the files of `--inputs`.

use super::Folder;
use super::input::TWO_ENTRY_POINTS;
use serde_json::json;

/// Stores `src.a / src.b` in `dst.a`, and `src.scale` in `dst.scale`.
const DIVIDE: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %Data "Data"
OpName %src "src"
OpName %dst "dst"
OpMemberName %Data 0 "a"
OpMemberName %Data 1 "b"
OpMemberName %Data 2 "scale"
OpDecorate %Data BufferBlock
OpMemberDecorate %Data 0 Offset 0
OpMemberDecorate %Data 1 Offset 4
OpMemberDecorate %Data 2 Offset 8
OpDecorate %src DescriptorSet 0
OpDecorate %src Binding 0
OpDecorate %dst DescriptorSet 1
OpDecorate %dst Binding 4
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%Data = OpTypeStruct %int %int %float
%to_data = OpTypePointer Uniform %Data
%to_int = OpTypePointer Uniform %int
%to_float = OpTypePointer Uniform %float
%src = OpVariable %to_data Uniform
%dst = OpVariable %to_data Uniform
%zero = OpConstant %int 0
%two = OpConstant %int 2
%main = OpFunction %void None %signature
%start = OpLabel
%data = OpLoad %Data %src
%a = OpCompositeExtract %int %data 0
%b = OpCompositeExtract %int %data 1
%scale = OpCompositeExtract %float %data 2
%quotient = OpSDiv %int %a %b
%first = OpAccessChain %to_int %dst %zero
OpStore %first %quotient
%last = OpAccessChain %to_float %dst %two
OpStore %last %scale
OpReturn
OpFunctionEnd
"#;

fn with_inputs(inputs: &str) -> Folder {
    let folder = Folder::new();
    folder.write("divide.spvasm", DIVIDE);
    folder.write("in.toml", inputs);
    folder
}

#[test]
fn what_is_stored_is_printed_by_name_even_if_it_was_there_before() {
    let source = "[[buffers]]\nname = 'src'\nwords = 'fffffff4 4 3fc00000'\n";
    let plain = format!("{source}[[buffers]]\nset = 1\nbinding = 4\nwords = 'fffffffd 0 0'");
    let as_in_a_case = format!("\u{feff}version = 1\n{}", plain.replace("[[", "[[inputs.")).replace('\n', "\r\n");
    for inputs in [plain, as_in_a_case] {
        let folder = with_inputs(&inputs);
        folder.expect(
            "run divide.spvasm --inputs in.toml",
            0,
            "comp buffer\n  dst.a: i32 = -3\n  dst.scale: f32 = 1.5\n",
        );
        let written = &folder.printed_json("run divide.spvasm --inputs in.toml")["written"];
        let value =
            |name, ty, lane| json!({"stage": "comp", "place": "buffer", "name": name, "type": ty, "lanes": [lane]});
        assert_eq!(written, &json!([value("dst.a", "i32", json!(-3)), value("dst.scale", "f32", json!(1.5))]));
    }
}

#[test]
fn a_device_writes_the_same() {
    let folder = with_inputs("[[buffers]]\nname = 'src'\nwords = 'fffffff4 4 3fc00000'");
    folder.expect("run divide.spvasm --device nothing-of-this-name", 2, "");
    if !String::from_utf8_lossy(&folder.command("devices").output().unwrap().stdout).contains("llvmpipe") {
        return eprintln!("skipped for want of lavapipe");
    }
    folder.expect("run divide.spvasm --inputs in.toml --device llvmpipe", 0, "dst.a: i32 = -3\n  dst.scale: f32 = 1.5");
}

#[test]
fn undefined_behaviour_is_named_with_its_instruction() {
    let folder = with_inputs("[[buffers]]\nbinding = 0\nwords = '1 0 0'");
    folder.expect("run divide.spvasm --inputs in.toml", 1, "SDiv");
    assert_eq!(folder.printed_json("run divide.spvasm --inputs in.toml")["stop"]["reason"], "division");
}

#[test]
fn saved_inputs_give_the_same_run() {
    let folder = with_inputs("seed = 5");
    let first = folder.printed_json("run divide.spvasm --inputs in.toml --show-inputs --save-inputs all.toml");
    assert_eq!(first["inputs"].as_array().unwrap().len(), 6);
    assert_eq!(first, folder.printed_json("run divide.spvasm --inputs all.toml --show-inputs"));
    assert_ne!(first, folder.printed_json("run divide.spvasm --show-inputs"));
    folder.expect("run divide.spvasm --save-inputs divide.spvasm", 2, "overwrite");
}

#[test]
fn inputs_that_do_not_fit_are_bad_input() {
    let misfits = [
        (
            "[[buffers]]\nname = 'scr'\nwords = '0 1 0'",
            "in.toml: there is no buffer or image `scr`; did you mean `src`?",
        ),
        ("[[buffers]]\nname = 'Data'\nwords = '0 1 0'", "several buffers have the block `Data`"),
        ("[[buffers]]\nwords = '0'", "needs a `name`, a `binding` or an `address`"),
        ("[[buffers]]\nname = 'src'\nwords = '0 1.5'", "in.toml:3:9: `1.5` is not a hexadecimal"),
        ("[[bufers]]", "did you mean `buffers`?"),
        ("version = 9", "version 9"),
    ];
    for (inputs, cause) in misfits {
        with_inputs(inputs).expect("run divide.spvasm --inputs in.toml", 2, cause);
    }
    let folder = with_inputs("");
    folder.expect("run v.ir --inputs in.toml", 2, "only for SPIR-V");
    folder.expect("run divide.spvasm divide.spvasm", 2, "cannot be in one pipeline");
    folder.write("invalid.spvasm", DIVIDE.replace("%first %quotient", "%first %scale"));
    folder.expect("run invalid.spvasm", 2, "not valid");
}

#[test]
fn entry_points_and_constants_are_chosen() {
    let folder = Folder::new();
    folder.write("both.spvasm", TWO_ENTRY_POINTS);
    folder.expect("run both.spvasm", 2, r#"--entry: ["main", "other"]"#);
    folder.expect("run both.spvasm --entry other", 0, "nothing is written");
    folder.expect("run both.spvasm --entry main --spec gamma=2.5", 0, "Position: f32x4 = (2.5, 2.5, 2.5, 2.5)");
    folder.expect("run both.spvasm --entry main --spec 4=-9", 0, "frag fragment 0\n  location0: i32 = -9");
    folder.expect("run both.spvasm --entry main --spec 5=1", 2, "no specialisation constant");
}

#[test]
fn cases_of_other_languages_run() {
    let folder = Folder::new();
    folder.expect("run v.ir", 0, "vert vertex 7\n  position: f32x4 = (0.0, 0.0, 0.0, 0.0)\n  clip[0]: f32 = 1.0");
    folder.write("red.case", "maxwell frag colours=0x1\nMOV32I R0, 0x3f000000\nEXIT");
    folder.expect("run red.case", 0, "0.5");
}

#[test]
fn an_old_case_may_number_a_variable_that_has_no_name() {
    let folder = Folder::new();
    let module = DIVIDE.replace("OpName %src \"src\"\n", "");
    let inputs = "[[inputs.buffers]]\nstage = 'comp'\nname = '0'\nwords = '2a 6 0'";
    folder.write("old.case", format!("version = 1\n{inputs}\nspirv 1.0\n{module}"));
    folder.expect("run old.case", 0, "dst.a: i32 = 7");
}

#[test]
fn a_stage_that_the_evaluator_lacks_cannot_be_told() {
    let folder = Folder::new();
    let head = "OpCapability RayTracingKHR\nOpExtension \"SPV_KHR_ray_tracing\"\nOpMemoryModel Logical GLSL450";
    let code =
        "%void = OpTypeVoid\n%f = OpTypeFunction %void\n%main = OpFunction %void None %f\n%1 = OpLabel\nOpReturn";
    folder.write("miss.spvasm", format!("{head}\nOpEntryPoint MissKHR %main \"main\"\n{code}\nOpFunctionEnd"));
    folder.expect("run miss.spvasm", 125, "MissKHR");
}
