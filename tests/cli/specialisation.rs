//! `--spec`, and the host that `recompile` takes when it is given none.

use super::Folder;
use rspirv::dr::{Module, Operand};
use spirv::{Decoration, Op};

/// Stores the sum of two constants.
const SUM: &str = r#"; Version: 1.0
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %out
OpName %first "first"
OpDecorate %first SpecId 1
OpDecorate %second SpecId 2
OpDecorate %out Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%first = OpSpecConstant %uint 3
%second = OpSpecConstant %uint 40
%to_uint = OpTypePointer Output %uint
%out = OpVariable %to_uint Output
%main = OpFunction %void None %signature
%entry = OpLabel
%sum = OpIAdd %uint %first %second
OpStore %out %sum
OpReturn
OpFunctionEnd"#;

fn recompiled(folder: &Folder, arguments: &str) -> Module {
    folder.expect(&format!("recompile {arguments} -o out"), 0, "");
    rspirv::dr::load_bytes(folder.read("out/vert.spv")).unwrap()
}

fn spec_ids(module: &Module) -> Vec<u32> {
    let ids = module.annotations.iter().filter(|it| it.operands[1] == Operand::Decoration(Decoration::SpecId));
    ids.map(|it| it.operands[2].unwrap_literal_bit32()).collect()
}

fn has_constant(module: &Module, value: u32) -> bool {
    let mut constants = module.types_global_values.iter().filter(|it| it.class.opcode == Op::Constant);
    constants.any(|it| it.operands == [Operand::LiteralBit32(value)])
}

#[test]
fn a_constant_stays_one_unless_it_is_given_a_value_or_frozen() {
    let folder = Folder::new();
    folder.write("sum.spvasm", SUM);
    assert_eq!(spec_ids(&recompiled(&folder, "sum.spvasm")), [1, 2]);
    assert_eq!(spec_ids(&recompiled(&folder, "sum.spvasm --spec first=5")), [2]);
    for (options, sum) in [("--spec defaults", 43), ("--spec first=5,defaults", 45), ("--spec defaults --spec 2=7", 10)]
    {
        let module = recompiled(&folder, &format!("sum.spvasm {options}"));
        assert!(spec_ids(&module).is_empty() && has_constant(&module, sum), "{options}");
    }
    folder.expect("recompile sum.spvasm --spec default -o out", 2, "`defaults`");
}

#[test]
fn a_constant_that_cannot_stay_one_is_refused_by_name_with_a_way_out() {
    let folder = Folder::new();
    let array =
        "%array = OpTypeArray %uint %first\n%to_array = OpTypePointer Output %array\n%zero = OpConstant %uint 0";
    let sized = SUM
        .replace("%out = OpVariable %to_uint", &format!("{array}\n%out = OpVariable %to_array"))
        .replace("OpStore %out", "%element = OpAccessChain %to_uint %out %zero\nOpStore %element");
    folder.write("sized.spvasm", sized);
    for words in ["`first` (SpecId 1)", "--spec defaults"] {
        folder.expect("recompile sized.spvasm -o out", 2, words);
    }
    assert_eq!(spec_ids(&recompiled(&folder, "sized.spvasm --spec first=2")), [2]);
    assert!(has_constant(&recompiled(&folder, "sized.spvasm --spec defaults"), 43));
}

#[test]
fn with_defaults_a_comparison_tries_no_other_values() {
    let folder = Folder::new();
    let product = SUM.replace("OpIAdd", "OpIMul");
    for (name, text) in [("sum.spvasm", SUM), ("product.spvasm", &product)] {
        folder.write(name, text.replace("%uint 3\n", "%uint 0\n").replace("%uint 40", "%uint 0"));
    }
    folder.expect("compare sum.spvasm product.spvasm", 1, "");
    folder.expect("compare sum.spvasm product.spvasm --spec defaults", 0, "");
}

#[test]
fn without_a_profile_a_module_keeps_its_version() {
    let folder = Folder::new();
    folder.write("host.toml", "spirv_version = \"1.2\"");
    for minor in [0, 5] {
        folder.write("sum.spvasm", SUM.replace("1.0", &format!("1.{minor}")));
        let version = |arguments| recompiled(&folder, arguments).header.unwrap().version();
        assert_eq!(version("sum.spvasm"), (1, minor));
        assert_eq!(version("sum.spvasm f.ir"), (1, minor));
        assert_eq!(version("sum.spvasm --profile host.toml"), (1, 2));
    }
}
