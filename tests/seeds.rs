//! Campaigns that start from the user's shaders.

use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

const VERTEX: &[u8] = include_bytes!("../benches/inputs/skinning.vert.spv");
const COMPUTE: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %block BufferBlock
OpMemberDecorate %block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%seven = OpConstant %uint 7
%block = OpTypeStruct %uint
%to_block = OpTypePointer Uniform %block
%to_uint = OpTypePointer Uniform %uint
%buffer = OpVariable %to_block Uniform
%main = OpFunction %void None %action
%entry = OpLabel
%place = OpAccessChain %to_uint %buffer %zero
%old = OpLoad %uint %place
%new = OpIAdd %uint %old %seven
OpStore %place %new
OpReturn
OpFunctionEnd
"#;
const COPY: &str = "--subject 'cmd:cp {in} {out}'";

/// A folder to run in, with two seeds in `shaders`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("shaders/skin.spv", VERTEX);
        desk.write("shaders/deep/down/add.spvasm", format!("\u{feff}{}", COMPUTE.replace('\n', "\r\n")));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn summary(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/summary.json"))).unwrap()
    }

    /// Gives all that it printed.
    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadewright"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env("XDG_STATE_HOME", self.path("state"));
        let output = command.output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && said.contains(words), "`{line}`: {}\n{said}", output.status);
        said
    }
}

#[test]
fn mutants_depend_on_the_seed_number_and_the_contents_alone() {
    let desk = Desk::new();
    desk.write("renamed/a.spvasm", COMPUTE);
    desk.write("renamed/z/z.spv", VERTEX);
    desk.expect("generate --seeds shaders --seed 1 --count 6 -o whole", 0, "2 seeds read, 0 skipped");
    desk.expect("generate --seeds renamed --seed 1 --count 6 --shard 2/2 -o odd", 0, "");
    desk.expect("generate --seeds shaders --seed 2 --count 2 -o other", 0, "");
    let case = |folder: &str, number: u32| desk.read(&format!("{folder}/{number:06}.case"));
    assert!([1, 3, 5].iter().all(|&number| case("whole", number) == case("odd", number)));
    assert!(case("whole", 1) != case("other", 1) && case("whole", 1) != case("whole", 3));

    for (jobs, folder) in [(1, "one"), (3, "three")] {
        desk.expect(&format!("fuzz --seeds shaders --seed 1 --cases 16 {COPY} -j {jobs} -o {folder}"), 0, "0 findings");
    }
    let counts = |folder| ["passed", "compared_cells", "coverage"].map(|key| desk.summary(folder)[key].clone());
    assert_eq!(counts("one"), counts("three"));
    assert!(desk.summary("one")["compared_cells"].as_u64() > Some(0));
}

#[test]
fn a_campaign_resumes_and_says_when_its_seeds_have_changed() {
    let desk = Desk::new();
    let fuzz = |cases: u32| format!("fuzz --seeds shaders --seed 1 --cases {cases} -j 1 -o out");
    desk.expect(&fuzz(4), 0, "4 cases");
    assert!(!desk.expect(&fuzz(6), 0, "resuming out after 4 cases").contains("changed"));
    assert_eq!(desk.summary("out")["cases"], 6);
    desk.write("shaders/deep/down/add.spvasm", COMPUTE.replace("%uint 7", "%uint 9"));
    desk.expect(&fuzz(6), 0, "the seeds have changed");
    assert_eq!(desk.summary("out")["cases"], 12);
}

#[test]
fn a_finding_holds_the_mutant_and_replays_without_the_seeds() {
    let desk = Desk::new();
    fs::remove_file(desk.path("shaders/skin.spv")).unwrap();
    // The seed itself is smaller.
    desk.write("tool.sh", r#"if [ "$(wc -c < "$1")" -gt 600 ]; then kill -SEGV $$; fi; cp "$1" "$2""#);
    let options = "--seeds shaders --seed 1 --subject 'cmd:sh tool.sh {in} {out}'";
    let fuzz = format!("fuzz {options} --cases 4 --reduce-checks 0 -j 1 -o shaders/out");
    desk.expect(&fuzz, 1, "crash: SIGSEGV");
    let finding = desk.summary("shaders/out")["findings"][0].clone();
    assert!(finding["message"].as_str().unwrap().ends_with("a mutant of deep/down/add.spvasm"), "{finding}");
    // The modules of its own findings do not become seeds.
    desk.expect(&fuzz.replace("--cases 4", "--cases 5"), 1, "1 seed read, 0 skipped");
    fs::rename(desk.path("shaders/out"), desk.path("out")).unwrap();

    desk.expect(&format!("generate {options} --count 4 -o cases"), 0, "");
    let original = desk.read(&format!("out/findings/{}/original.case", finding["folder"].as_str().unwrap()));
    let written = desk.read(&format!("cases/{:06}.case", finding["case"].as_u64().unwrap()));
    assert_eq!(original.split_once("\nspirv 1.").unwrap().1, written.split_once("\nspirv 1.").unwrap().1);
    fs::remove_dir_all(desk.path("shaders")).unwrap();
    desk.expect("check out", 1, "SIGSEGV");
}

#[test]
fn what_cannot_be_a_seed_is_skipped_with_its_reason() {
    let desk = Desk::new();
    desk.write("shaders/twin.spv", VERTEX);
    desk.write("shaders/cut.spv", &VERTEX[..VERTEX.len() - 2]);
    desk.write("shaders/invalid.spvasm", COMPUTE.replace("%old %seven", "%old %place"));
    desk.write("shaders/long.spv", [VERTEX, &vec![0; 256 << 10]].concat());
    desk.write("shaders/huge.spv", vec![0; 5 << 20]);
    desk.expect(&format!("fuzz --seeds shaders --seed 1 --cases 2 {COPY} -o out"), 0, "2 seeds read, 5 skipped");
    let skipped = desk.summary("out")["seeds"]["skipped"].clone();
    let reasons = [
        ("cut.spv", "ends within a word"),
        ("huge.spv", "4 MiB"),
        ("invalid.spvasm", "invalid-module"),
        ("long.spv", "256 KiB"),
        ("twin.spv", "the same module as skin.spv"),
    ];
    for (position, (file, reason)) in reasons.into_iter().enumerate() {
        let entry = &skipped[position];
        assert!(entry["file"] == file && entry["reason"].as_str().unwrap().contains(reason), "{entry}");
    }
    desk.expect("generate --seeds shaders --stage comp -o cases", 0, "skin.spv: it is no comp shader");
}

#[test]
fn a_folder_without_seeds_is_an_error() {
    let desk = Desk::new();
    fs::create_dir(desk.path("empty")).unwrap();
    desk.write("broken/a.spv", "");
    desk.expect("fuzz --seeds empty -o out", 2, "empty: the folder holds no");
    desk.expect("fuzz --seeds absent -o out", 2, "absent: No such file");
    desk.expect("fuzz --seeds broken -o out", 2, "a.spv is skipped: the file is empty");
    desk.expect("fuzz --seeds shaders -o shaders", 2, "give another folder");
    desk.expect("fuzz --seeds shaders --spirv 5 -o out", 2, "cannot be used with");
    assert!(!desk.path("out").exists());
}

#[test]
fn a_stage_that_cannot_be_run_is_judged_for_validity() {
    let desk = Desk::new();
    let rays = COMPUTE
        .replace(
            "OpCapability Shader",
            "; Version: 1.4\nOpCapability RayTracingKHR\nOpExtension \"SPV_KHR_ray_tracing\"",
        )
        .replace("GLCompute %main \"main\"", "RayGenerationKHR %main \"main\" %buffer")
        .replace("OpExecutionMode %main LocalSize 1 1 1\n", "")
        .replace("BufferBlock", "Block")
        .replace("Uniform", "StorageBuffer");
    desk.write("rays/add.spvasm", rays);
    let fuzz = "fuzz --seeds rays --seed 1 --cases 4 --reduce-checks 0 -j 1";
    desk.expect(&format!("{fuzz} {COPY} -o sound"), 0, "");
    let counts = ["passed", "uncompared_sources", "compared_cells"].map(|key| desk.summary("sound")[key].clone());
    assert_eq!(counts, [json!(4), json!(4), json!(0)]);

    // It drops the last OpFunctionEnd, but not from the first module, with which a subject is tried out.
    desk.write("tool.sh", r#"n=$(wc -c < "$1"); grep -q ray_tracing "$1" && n=$((n - 4)); head -c $n "$1" > "$2""#);
    desk.expect(&format!("{fuzz} --subject 'cmd:sh tool.sh {{in}} {{out}}' -o faulty"), 1, "invalid-module");
    // This recompiler has no such stage, and says so.
    desk.expect(&format!("{fuzz} -o ours"), 125, "declined      4");
}
