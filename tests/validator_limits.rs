//! Modules on which the validator would take minutes or gigabytes are refused, and their smaller likes are judged.

use shadewright::suite::oracle::check_module;
use shadewright_spirv::module::Malformed;
use shadewright_spirv::text::{Numbering, assemble};

#[derive(Default)]
struct Shader {
    names: String,
    types: String,
    body: String,
    functions: String,
}

impl Shader {
    fn judged(&self) -> Result<(), Malformed> {
        let Self { names, types, body, functions } = self;
        let text = format!(
            "OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"
            OpExecutionMode %main LocalSize 1 1 1
            {names}
            %void = OpTypeVoid
            %fn = OpTypeFunction %void
            %bool = OpTypeBool
            %true = OpConstantTrue %bool
            %t0 = OpTypeInt 32 0
            %one = OpConstant %t0 1
            {types}
            %main = OpFunction %void None %fn
            %entry = OpLabel
            {body}
            OpReturn
            OpFunctionEnd
            {functions}"
        );
        let assessment = check_module(&assemble(&text, 3, Numbering::Afresh).unwrap(), false)?;
        assert_eq!(assessment.complaints, []);
        Ok(())
    }
}

/// A copy of `text` for each number, with that for `#` and the one before it for `@`.
fn numbered(numbers: impl Iterator<Item = usize>, text: &str) -> String {
    numbers.map(|n| text.replace('#', &n.to_string()).replace('@', &(n - 1).to_string()) + "\n").collect()
}

fn types(count: usize, text: &str) -> Shader {
    Shader { types: numbered(1..=count, text), ..Shader::default() }
}

/// How each construct opens and closes.
const CONSTRUCTS: [(&str, &str); 3] = [
    ("OpSelectionMerge %m# None OpBranchConditional %true %b# %m# %b# = OpLabel", "OpBranch %m# %m# = OpLabel"),
    ("OpSelectionMerge %m# None OpSwitch %one %m# 1 %b# %b# = OpLabel", "OpBranch %m# %m# = OpLabel"),
    (
        "OpBranch %h# %h# = OpLabel OpLoopMerge %m# %c# None OpBranchConditional %true %b# %m# %b# = OpLabel",
        "OpBranch %c# %c# = OpLabel OpBranch %h# %m# = OpLabel",
    ),
];

#[test]
fn types_nest_512_deep() {
    for level in ["%t# = OpTypeArray %t@ %one", "%t# = OpTypePointer Function %t@"] {
        assert_eq!(types(512, level).judged(), Ok(()));
        assert_eq!(types(513, level).judged(), Err(Malformed::TypeTooDeep));
    }
    assert_eq!(types(255, "%a# = OpTypeArray %t@ %one %t# = OpTypeStruct %a#").judged(), Ok(()));
}

#[test]
fn members_count_for_each_way_to_them() {
    const DOUBLED: &str = "%t# = OpTypeStruct %t@ %t@";
    assert_eq!(types(20, DOUBLED).judged(), Err(Malformed::TypeTooLarge));
    let mut shader = types(18, DOUBLED);
    shader.types += &numbered(1..=40, "%s# = OpTypeStruct %t18");
    assert_eq!(shader.judged(), Err(Malformed::TypesTooLarge));
    let mut shader = types(18, DOUBLED);
    shader.types += "%pointer = OpTypePointer Private %t18 ";
    shader.types += &numbered(1..=40, "%v# = OpVariable %pointer Private");
    assert_eq!(shader.judged(), Err(Malformed::TypesTooLarge));
}

#[test]
fn elements_count_for_each_alignment_that_they_have() {
    let nested = |stride: u32| Shader {
        names: numbered(1..=17, &format!("OpDecorate %a# ArrayStride {stride}")),
        ..types(17, "%n# = OpConstant %t0 3 %a# = OpTypeArray %t@ %n# %t# = OpTypeStruct %a#")
    };
    assert_eq!(nested(48).judged(), Ok(()));
    assert_eq!(nested(12).judged(), Err(Malformed::TypeTooLarge));
}

#[test]
fn ids_of_one_name_are_limited() {
    let named = |count, name: &str| Shader {
        names: numbered(1..=count, &format!("OpName %c# \"{name}\"")),
        ..types(count, "%c# = OpConstant %t0 #")
    };
    assert_eq!(named(12_000, "param#").judged(), Ok(()));
    assert_eq!(named(500, "param").judged(), Ok(()));
    assert_eq!(named(12_000, "param").judged(), Err(Malformed::TooManyNames));
    for twin in ["%t# = OpTypeArray %t0 %one", "%t# = OpTypePointer Private %t0", "%c# = OpConstant %t0 7"] {
        assert_eq!(types(12_000, twin).judged(), Err(Malformed::TooManyNames), "{twin}");
    }
}

#[test]
fn each_construct_is_refused_when_nested_1000_deep() {
    for (open, close) in CONSTRUCTS {
        let nested = |depth| Shader {
            body: numbered(1..=depth, open) + &numbered((1..=depth).rev(), close),
            ..Shader::default()
        };
        assert_eq!(nested(64).judged(), Ok(()));
        assert!(matches!(nested(1000).judged(), Err(Malformed::FlowTooLarge { nesting: 1000, .. })), "{open}");
    }
}

#[test]
fn constructs_in_a_row_do_not_count_as_nested() {
    for (open, close) in CONSTRUCTS {
        let in_a_row = |count| Shader { body: numbered(1..=count, &format!("{open} {close}")), ..Shader::default() };
        assert_eq!(in_a_row(1000).judged(), Ok(()));
        assert!(matches!(in_a_row(15_000).judged(), Err(Malformed::FlowTooLarge { nesting: 1, .. })), "{open}");
    }
}

#[test]
fn a_chain_of_calls_is_limited() {
    let function =
        "%f# = OpFunction %void None %fn %l# = OpLabel %r# = OpFunctionCall %void %f@ OpReturn OpFunctionEnd";
    let chain = |length| Shader {
        body: format!("%r = OpFunctionCall %void %f{length}"),
        functions: numbered(1..=length, function)
            + "%f0 = OpFunction %void None %fn %l = OpLabel OpReturn OpFunctionEnd",
        ..Shader::default()
    };
    assert_eq!(chain(200).judged(), Ok(()));
    assert_eq!(chain(8192).judged(), Err(Malformed::TooManyCalls { callers: 8193 }));
}
