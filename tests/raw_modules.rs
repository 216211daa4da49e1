//! `check --subject` on a user's own modules, and campaigns that send the SPIR-V generator's words.

use serde_json::Value;
use shadewright::suite::case::Case;
use shadewright::suite::files::spirv_bytes;
use shadewright::suite::language::Source;
use shadewright_spirv::text::{Numbering, assemble};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use tempfile::TempDir;

/// Keeps a copy of each module that it is given.
const COPY: &str = "cp \"$1\" \"seen/$(cksum <\"$1\")\"; cp \"$1\" \"$2\"";

const SUM: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %data "data"
OpDecorate %pair Block
OpMemberDecorate %pair 0 Offset 0
OpMemberDecorate %pair 1 Offset 4
OpDecorate %data DescriptorSet 1
OpDecorate %data Binding 3
OpDecorate %step SpecId 2
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%pair = OpTypeStruct %uint %uint
%to_pair = OpTypePointer StorageBuffer %pair
%to_uint = OpTypePointer StorageBuffer %uint
%data = OpVariable %to_pair StorageBuffer
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%step = OpSpecConstant %uint 0
%main = OpFunction %void None %signature
%900 = OpLabel
%first = OpAccessChain %to_uint %data %zero
%second = OpAccessChain %to_uint %data %one
%value = OpLoad %uint %first
%twice = OpIAdd %uint %value %value
%sum = OpIAdd %uint %twice %step
OpStore %second %sum
OpReturn
OpFunctionEnd"#;

const MESH: &str = r#"OpCapability MeshShadingEXT
OpExtension "SPV_EXT_mesh_shader"
OpMemoryModel Logical GLSL450
OpEntryPoint MeshEXT %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpExecutionMode %main OutputVertices 3
OpExecutionMode %main OutputPrimitivesEXT 1
OpExecutionMode %main OutputTrianglesEXT
%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
OpReturn
OpFunctionEnd"#;

fn words(text: &str) -> Vec<u32> {
    let mut words = assemble(text, if text.contains("MeshEXT") { 4 } else { 3 }, Numbering::AsWritten).unwrap();
    // Another tool's mark, and a bound with room to spare.
    (words[2], words[3]) = (0x0008_000b, words[3] + 5);
    words
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.0.path().join("seen")).unwrap();
        folder.write("sum.spv", spirv_bytes(&words(SUM)));
        folder.write("mesh.spv", spirv_bytes(&words(MESH)));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn contents(&self, folder: &str, ending: &str) -> Vec<Vec<u8>> {
        let files = fs::read_dir(self.0.path().join(folder)).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.to_string_lossy().ends_with(ending)).map(|path| fs::read(path).unwrap()).collect()
    }

    /// `tool` is a script, or else the name of a subject. Gives standard output.
    #[track_caller]
    fn expect(&self, line: &str, tool: &str, code: i32, words: &str) -> String {
        self.write("tool.sh", tool);
        let subject = if tool.contains(' ') { "cmd:sh tool.sh {in} {out}" } else { tool };
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(line.split(' ')).args(["--subject", subject]).current_dir(&self.0);
        let output = command.env("XDG_STATE_HOME", self.0.path()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            output.status.code() == Some(code) && (out.contains(words) || err.contains(words)),
            "{line}\n{out}{err}"
        );
        out
    }
}

#[test]
fn a_tool_gets_the_very_words_and_its_results_are_compared() {
    let folder = Folder::new();
    let printed: Value =
        serde_json::from_str(&folder.expect("check sum.spv --json", COPY, 0, "sets of inputs")).unwrap();
    assert_eq!(printed["results"][0]["judged"], "results");
    assert_eq!(folder.contents("seen", ""), [spirv_bytes(&words(SUM))]);

    folder.write("wrong.spv", spirv_bytes(&words(&SUM.replace("OpIAdd %uint %value", "OpIMul %uint %value"))));
    folder.expect("check sum.spv", "cp wrong.spv \"$2\"", 1, "wrong-result");
    folder.write("two.toml", "[[buffers]]\nname = \"data\"\nwords = \"2 0\"");
    folder.expect("check sum.spv --inputs two.toml", "cp wrong.spv \"$2\"", 0, "ok");
    folder.write("typo.toml", "[[buffers]]\nname = \"date\"\nwords = \"2 0\"");
    folder.expect("check sum.spv --inputs typo.toml", COPY, 2, "data");
}

#[test]
fn a_constant_that_both_have_is_tried_at_other_values() {
    let folder = Folder::new();
    folder.write("wrong.spv", spirv_bytes(&words(&SUM.replace("OpIAdd %uint %twice", "OpISub %uint %twice"))));
    folder.write("seed.toml", "seed = 7");
    for line in ["check sum.spv", "check sum.spv --inputs seed.toml"] {
        folder.expect(line, "cp wrong.spv \"$2\"", 1, "wrong-result");
    }
    folder.expect("reduce sum.spv --checks 3 -o small.case", "cp wrong.spv \"$2\"", 0, "wrong-result");
}

#[test]
fn a_failure_on_further_inputs_is_reduced_with_the_given_profile_and_state() {
    let folder = Folder::new();
    // It is right while the constant has its default.
    folder.write("wrong.spv", spirv_bytes(&words(&SUM.replace("OpIAdd %uint %twice", "OpISub %uint %twice"))));
    folder.write("host.toml", "max_clip_distances = 5");
    folder.write("draw.toml", "fixed_state_point_size = 2.0");
    let line = "reduce sum.spv --profile host.toml --runtime draw.toml --checks 1 -o small.case";
    folder.expect(line, "cp wrong.spv \"$2\"", 0, "wrong-result");
    let case = Case::parse(&fs::read_to_string(folder.0.path().join("small.case")).unwrap()).unwrap();
    assert_eq!(case.profile.max_clip_distances, 5);
    assert!(case.runtime.fixed_state_point_size.is_some());
}

#[test]
fn a_module_that_the_recompiler_declines_is_not_reduced() {
    let folder = Folder::new();
    let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
    let output = command.args(["reduce", "mesh.spv"]).current_dir(&folder.0).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{error}");
    assert!(error.contains("the module does not fail, but is declined") && error.contains("Mesh"), "{error}");
    assert!(folder.contents(".", ".case").is_empty());
}

#[test]
fn output_that_is_nested_without_end_is_a_finding_and_ends_no_campaign() {
    let folder = Folder::new();
    let arrays: String = (1..=20_000).map(|depth| format!("%a{depth} = OpTypeArray %a{} %one\n", depth - 1)).collect();
    let deep = SUM.replace("%main = ", &format!("%a0 = OpTypeArray %uint %one\n{arrays}%main = "));
    folder.write("deep.spv", spirv_bytes(&words(&deep)));
    let line = "fuzz --seed 1 --stage comp --cases 1 --reduce-checks 0 -o out";
    folder.expect(line, "cp deep.spv \"$2\"", 1, "1 finding");
}

#[test]
fn a_constant_that_a_tool_freezes_shows_under_another_value() {
    let folder = Folder::new();
    let frozen = SUM.replace("OpSpecConstant", "OpConstant").replace("OpDecorate %step SpecId 2\n", "");
    folder.write("frozen.spv", spirv_bytes(&words(&frozen)));
    folder.expect("check sum.spv", "cp frozen.spv \"$2\"", 0, "ok");
    folder.expect("check sum.spv --spec 2=5", "cp frozen.spv \"$2\"", 1, "wrong-result");
    folder.expect("check sum.spv --spec 2=5", "shadewright", 0, "compared");
}

#[test]
fn what_cannot_be_run_is_still_judged() {
    let folder = Folder::new();
    let mut unknown = words(&SUM.replace("OpMemoryModel", "OpExtension \"SPV_NEW_thing\"\nOpMemoryModel"));
    unknown.splice(5..5, [2 << 16 | spirv::Op::Capability as u32, 0x7abc]);
    folder.write("unknown.spv", spirv_bytes(&unknown));
    for module in ["mesh.spv", "unknown.spv"] {
        let line = format!("check {module} --timeout 2s");
        folder.expect(&line, COPY, 0, "results were not compared");
        folder.expect(&line, "kill -SEGV $$", 1, "crash");
        folder.expect(&line, "sleep 600", 1, "hang");
        folder.expect(&line, "head -c 66 \"$1\" >\"$2\"", 1, "invalid-module");
    }
    folder.write("invalid.spv", spirv_bytes(&words(&MESH.replace("OpExecutionMode %main OutputTrianglesEXT\n", ""))));
    folder.expect("check mesh.spv", "cp invalid.spv \"$2\"", 1, "invalid-module");
    folder.expect("check invalid.spv", COPY, 2, "the module is not valid");
    folder.expect("check mesh.spv", "shadewright", 125, "not supported");
}

#[test]
fn a_round_trip_says_what_it_lost() {
    let sum =
        SUM.replace("OpTypeInt 32 0", "OpTypeInt 32 0\n%float = OpTypeFloat 32\n%third = OpConstant %float 0.3333");
    let plain = sum.replace(
        "OpStore %second %sum",
        "%x = OpConvertUToF %float %sum\n%y = OpFMul %float %x %third\n%z = OpBitcast %uint %y\nOpStore %second %z",
    );
    let plain = plain.replace("OpDecorate %pair", "OpDecorate %y NoContraction\nOpDecorate %pair");
    let directed = plain
        .replace("OpMemoryModel", "OpCapability RoundingModeRTZ\nOpExtension \"SPV_KHR_float_controls\"\nOpMemoryModel")
        .replace("OpName", "OpExecutionMode %main RoundingModeRTZ 32\nOpName");
    let folder = Folder::new();
    folder.write("plain.spv", spirv_bytes(&words(&plain)));
    folder.write("directed.spv", spirv_bytes(&words(&directed)));
    folder.expect("check directed.spv", "cp plain.spv \"$2\"", 1, "has lost OpExecutionMode RoundingModeRTZ 32");
}

#[test]
fn a_validator_is_tried_out_and_is_needed_for_a_replay() {
    let folder = Folder::new();
    folder.write("picky", "#!/bin/sh\n! cmp -s \"$1\" sum.spv");
    fs::set_permissions(folder.0.path().join("picky"), PermissionsExt::from_mode(0o755)).unwrap();
    let (line, tool) = ("fuzz --seed 1 --stage comp --cases 1 --reduce-checks 0 -o out", "cp sum.spv \"$2\"");
    folder.expect(&format!("{line} --validator false"), tool, 2, "does not pass an empty shader");
    folder.expect(&format!("{line} --validator ./picky"), tool, 1, "invalid-module");
    folder.expect("check out", tool, 125, "add --validator ./picky");
    folder.expect("check out --validator ./picky", tool, 1, "still fails");
}

#[test]
fn a_case_holds_any_module_word_for_word() {
    let awkward = SUM.replace("OpName %data \"data\"", "OpName %data \"a\nspirv 1.3\nb\"");
    let mut unknown = words(SUM);
    unknown.push(1 << 16 | 0xfff0);
    let modules = vec![words(SUM), words(MESH), words(&awkward), unknown];
    let text = Case { source: Source::Spirv(modules.clone()), ..Case::default() }.to_string();
    assert_eq!(text.matches("\nspirv words").count(), 2, "{text}");
    for saved in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(Case::parse(&saved).unwrap().source.modules(), modules);
    }
}

#[test]
fn a_campaign_sends_what_generate_writes_and_much_of_it_is_spirv() {
    let folder = Folder::new();
    folder.expect("fuzz --cases 10 --seed 3", COPY, 0, "0 findings");
    folder.expect("generate --count 10 --seed 3 -o cases", COPY, 0, "10 cases");
    let seen = folder.contents("seen", "");
    assert!(folder.contents("cases", ".spv").iter().all(|module| seen.contains(module)));

    let cases =
        folder.contents("cases", ".case").into_iter().map(|text| Case::parse(str::from_utf8(&text).unwrap()).unwrap());
    let modules: Vec<_> = cases.flat_map(|case| case.source.modules().to_vec()).collect();
    assert!(modules.len() == 6 && modules.iter().all(|words| seen.contains(&spirv_bytes(words))));
}
