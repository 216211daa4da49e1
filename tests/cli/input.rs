//! Input as people bring it.

use super::{FRAGMENT, Folder, VERTEX};

pub const TWO_ENTRY_POINTS: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %vertex "main" %position
OpEntryPoint Fragment %fragment "main" %colour
OpEntryPoint GLCompute %compute "other"
OpExecutionMode %fragment OriginUpperLeft
OpExecutionMode %compute LocalSize 1 1 1
%file = OpString "both.glsl"
OpSource GLSL 450 %file "//
#version 450"
OpName %gamma "gamma"
OpDecorate %position BuiltIn Position
OpDecorate %colour Location 0
OpDecorate %gamma SpecId 3
OpDecorate %count SpecId 4
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%to_vec4 = OpTypePointer Output %vec4
%to_int = OpTypePointer Output %int
%position = OpVariable %to_vec4 Output
%colour = OpVariable %to_int Output
%gamma = OpSpecConstant %float 1
%count = OpSpecConstant %int 7
%place = OpSpecConstantComposite %vec4 %gamma %gamma %gamma %gamma
%vertex = OpFunction %void None %signature
%1 = OpLabel
OpLine %file 1 1
OpStore %position %place
OpReturn
OpFunctionEnd
%fragment = OpFunction %void None %signature
%2 = OpLabel
OpStore %colour %count
OpReturn
OpFunctionEnd
%compute = OpFunction %void None %signature
%3 = OpLabel
OpReturn
OpFunctionEnd
"#;

fn as_windows_saves_it(text: &str) -> String {
    format!("\u{feff}{}", text.replace("    ", "\t").replace('\n', "\r\n"))
}

#[test]
fn a_module_may_have_either_byte_order_and_any_name() {
    let folder = Folder::new();
    folder.expect("recompile v.ir -o first", 0, "");
    let mut swapped = folder.read("first/vert.spv");
    swapped.chunks_mut(4).for_each(<[u8]>::reverse);
    folder.write("odd.dksh", &swapped);
    folder.expect("recompile odd.dksh -o odd", 0, "");
    folder.expect("disasm odd.dksh", 2, "this is SPIR-V");
    folder.write("first/größe", swapped);
    folder.expect("recompile first/vert.spv -o little", 0, "");
    folder.expect("recompile first/größe -o 大", 0, "");
    assert_eq!(folder.read("大/vert.spv"), folder.read("little/vert.spv"));
    folder.expect("check --exact first", 0, "2 files: 0 with findings");
}

#[test]
fn assembly_gives_its_entry_points_with_the_chosen_constants() {
    let folder = Folder::new();
    folder.write("both.txt", as_windows_saves_it(TWO_ENTRY_POINTS));
    folder.expect("check both.txt", 0, "ok");
    folder.expect("recompile both.txt -o out", 2, "no entry point was chosen");
    folder.expect("recompile both.txt --entry mian -o out", 2, "there is no entry point \"mian\"");
    folder.expect("recompile both.txt --entry main --spec gamma=2.5 --dump-ir -o out", 0, "f32x4(2.5");
    folder.expect("recompile both.txt --entry main --spec 3=2,4=-9 --dump-ir -o out", 0, "-9");
    assert_eq!(folder.list("out"), ["frag.spv", "info.json", "vert.spv"]);
    folder.expect("recompile both.txt --entry main --spec 4=1.5 -o out", 2, "takes an integer from -2147483648");
    folder.expect("recompile both.txt --entry main --spec 5=1 -o out", 2, "no specialisation constant \"5\"");
    folder.expect("recompile v.ir --entry main -o out", 2, "there is no entry point");

    folder.expect("recompile both.txt --entry other --json -o out", 0, "\"workgroup_size\"");
    let again = folder.command("recompile both.txt --entry other -o out").output().unwrap();
    assert!(String::from_utf8_lossy(&again.stderr).contains("vert.spv is left from an earlier run"));
    folder.write("typo.spvasm", TWO_ENTRY_POINTS.replace("OpLine", "OpLien"));
    folder.expect("check typo.spvasm", 2, "typo.spvasm:30:");
}

#[test]
fn glsl_goes_through_glslang_or_says_to() {
    let folder = Folder::new();
    let source =
        "// Green.\n#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(0, 1, 0, 1); }";
    folder.write("green.frag", as_windows_saves_it(&format!("{source}\nint\nstage = 0;")));
    folder.write("bad.frag", source.replace("vec4(", "vec5("));
    folder.write("bare.frag", "void main() {}");
    for file in ["green.frag", "bare.frag"] {
        let output = folder.command(&format!("recompile {file} -o out")).env("PATH", "").output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("compile it first")
        );
    }
    // ci/setup installs it.
    if which::which("glslangValidator").is_ok() {
        folder.expect("recompile green.frag --dump-ir -o out", 0, "f32x4(0.0, 1.0, 0.0, 1.0)");
        folder.expect("recompile bad.frag -o out", 2, "vec5");
        folder.write("latin.frag", [b"// Gr\xfcn.\n", source.as_bytes()].concat());
        folder.expect("recompile latin.frag -o out", 0, "");
    }
}

#[test]
fn text_from_any_editor_gives_the_same_modules() {
    let folder = Folder::new();
    let (case, state) =
        (format!("#version 1 of a case\n{VERTEX}\n{FRAGMENT}"), "# Für OpenGL\nconvert_depth_mode = true\n");
    for (name, case, state) in
        [("a", case.clone(), state.into()), ("é", as_windows_saves_it(&case), as_windows_saves_it(state))]
    {
        folder.write(&format!("{name}.case"), case);
        folder.write(&format!("{name}.toml"), state);
        let profile = "# Alt\nspirv_version = '1.0'\n";
        folder.write("host.toml", if name == "a" { profile.to_owned() } else { as_windows_saves_it(profile) });
        folder.expect(&format!("recompile {name}.case --profile host.toml --runtime {name}.toml -o {name}"), 0, "");
    }
    assert!(
        ["vert.spv", "frag.spv"].iter().all(|it| folder.read(&format!("a/{it}")) == folder.read(&format!("é/{it}")))
    );
    folder.write("wide.toml", [0xff, 0xfe, b'#', 0]);
    folder.expect("recompile v.ir --profile wide.toml -o out", 2, "UTF-16");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let folder = Folder::new();
    for (option, text, right) in [
        ("profile", "spirv-version = '1.3'", "spirv_version"),
        ("profile", "disable = ['flaot16']", "float16"),
        ("profile", "verison = 1", "version"),
        ("runtime", "textues = []", "textures"),
        ("runtime", "alpha_test_func = 'Less'", "less"),
        ("runtime", "xfb_varyings = [{ locaton = 0 }]", "location"),
    ] {
        folder.write("typo.toml", text);
        folder.expect(&format!("recompile v.ir --{option} typo.toml -o out"), 2, &format!("did you mean `{right}`?"));
    }
    let case = format!("[inputs]\nbuffers = [{{ stage = 'vert', name = 'table', words = '1 2 3 4' }}]\n{VERTEX}");
    for (right, wrong) in
        [("table", "tabel"), ("size", "szie"), ("binding", "bindng"), ("position", "positon"), ("load", "laod")]
    {
        let at = if right == "position" { case.find("position\n") } else { case.find(right) }.unwrap();
        folder.write("typo.case", format!("# void main\n{}{wrong}{}", &case[..at], &case[at + right.len()..]));
        folder.expect("check typo.case", 2, &format!("did you mean `{right}`?"));
    }
    for (line, right) in [("stgae vert", "stage"), ("maxwel frag", "maxwell"), ("spriv 1.3", "spirv")] {
        folder.write("typo.case", format!("version = 1\n{line}\nfn main() {{\n    return\n}}\n"));
        folder.expect("check typo.case", 2, &format!("did you mean `{right}`?"));
    }
}

#[test]
fn cases_of_each_kind_of_source_are_read_back_quietly() {
    let folder = Folder::new();
    for (name, option) in [("spirv", "--spirv 100 --count 2"), ("maxwell", "--maxwell 100 --count 1")] {
        folder.expect(&format!("generate --seed 1 {option} -o {name}"), 0, "");
        folder.expect(&format!("check {name}"), 0, " 0 with findings");
        folder.expect(&format!("recompile {name}/000000.case -o out"), 0, "");
    }
    let campaign = folder.command("fuzz --seed 1 --cases 4").output().unwrap();
    assert!(campaign.status.success() && campaign.stderr.is_empty(), "{campaign:?}");
}

#[test]
fn each_pass_can_be_seen_and_each_command_completed() {
    let folder = Folder::new();
    folder.expect("recompile v.ir --dump-ir -o out", 0, "# vert, after input\nstage vert");
    folder.expect("recompile v.ir --dump-ir -o out", 0, "# vert, after lower_distances\n");
    folder.expect("completions bash", 0, "--dump-ir");
    assert!(
        !String::from_utf8_lossy(&folder.command("completions fish").output().unwrap().stdout).contains("\"worker\"")
    );
    folder.expect("--version", 0, env!("CARGO_PKG_VERSION"));
}

#[cfg(target_os = "linux")]
#[test]
fn what_passes_a_limit_is_refused_within_a_gibibyte() {
    let folder = Folder::new();
    let doubling = |level: u32| format!("fn f{level}() {{\ncall f{0}()\ncall f{0}()\nreturn\n}}\n", level + 1);
    let calls: String = (0..40).map(doubling).collect();
    folder
        .write("calls.ir", format!("stage comp\nfn main() {{\ncall f0()\nreturn\n}}\n{calls}fn f40() {{\nreturn\n}}"));
    let emits = "emit_vertex\n".repeat(20_000);
    let start =
        "stage geom output_vertices=1\n@wide = output f32x4[100] location=0\n@id = input primitive_id\nfn main() {";
    folder.write("emits.ir", format!("{start}\n%id: i32 = load @id\nstore @wide[%id], 1.0\n{emits}return\n}}"));
    folder.write("bound.spv", [0x0723_0203u32, 0x0001_0000, 0, u32::MAX, 0].map(u32::to_le_bytes).as_flattened());
    let types: String = (0..40).map(|level| format!("%t{} = OpTypeStruct %t{level} %t{level}\n", level + 1)).collect();
    folder.write("types.spvasm", TWO_ENTRY_POINTS.replace("%gamma = ", &format!("%t0 = OpTypeBool\n{types}%gamma = ")));
    folder.write(
        "long.spv",
        [[3, 2, 0x23, 7], [0, 0, 1, 0], [0; 4], [1, 0, 0, 0], [0; 4]]
            .into_iter()
            .chain(vec![[0, 0, 1, 0]; 1 << 22])
            .flatten()
            .collect::<Vec<u8>>(),
    );
    folder.write("array.case", format!("[runtime]\nxfb_varyings = [{}]\n{VERTEX}", "0,".repeat(10_000_000)));
    folder.write("many.case", VERTEX.replace("    return", &format!("{}return", "store @clip, 1.0\n".repeat(200_000))));
    for (line, cause) in [
        ("recompile calls.ir -o out", "inlined"),
        ("recompile emits.ir -o out", "values"),
        ("recompile bound.spv -o out", "ids"),
        ("recompile /dev/zero -o out", "32 MiB"),
        ("check types.spvasm", "members"),
        ("check long.spv", "words"),
        ("check array.case", "keys and values"),
        ("check many.case", "200000 instructions"),
    ] {
        let output = under_limit(&folder, "-v 1048576", line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(cause), "{line}: {said}");
    }
}

/// A limit on the size of files fails a write as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_leaves_earlier_modules_whole() {
    let folder = Folder::new();
    folder.expect("recompile v.ir -o out", 0, "");
    let before = folder.read("out/vert.spv");
    let output = under_limit(&folder, "-f 0", "recompile v.ir f.ir -o out");
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && said.contains("vert.spv") && !said.contains(".tmp"), "{said}");
    assert_eq!(
        (folder.list("out"), folder.read("out/vert.spv")),
        (vec!["info.json".into(), "vert.spv".into()], before)
    );
}

#[cfg(target_os = "linux")]
fn under_limit(folder: &Folder, limit: &str, line: &str) -> std::process::Output {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_shadewright")]);
    command.args(line.split_whitespace()).current_dir(&folder.0).output().unwrap()
}
