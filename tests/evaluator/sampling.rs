//! Sampling is a model, so the tests say which lookups agree and which do not.

use shadewright_spirv::machine::{Outcome, differ};

fn lookup(instruction: &str, operands: &str) -> Outcome {
    let operation = format!("OpImage{instruction} %f32x4 %both {operands}");
    let module = include_str!("sampling.spvasm").replace("OPERATION", &operation);
    super::evaluate(&[&module], r#"images = [{ stage = "vert", name = "b0", size = [2, 2, 1] }]"#).unwrap()
}

#[test]
fn every_operand_and_its_role_shows() {
    let all = [
        lookup("SampleExplicitLod", "%at Lod %f1"),
        lookup("SampleExplicitLod", "%swapped Lod %f1"),
        lookup("SampleExplicitLod", "%at Lod %f2"),
        lookup("SampleExplicitLod", "%at Lod|ConstOffset %f1 %offset"),
        lookup("SampleExplicitLod", "%at Grad %at %swapped"),
        lookup("SampleExplicitLod", "%at Grad %swapped %at"),
        lookup("Gather", "%at %u0"),
        lookup("Gather", "%at %u1"),
    ];
    for (index, first) in all.iter().enumerate() {
        assert!(all[index + 1..].iter().all(|second| differ(first, second)), "lookup {index}");
    }
}

#[test]
fn equal_coordinates_agree_however_they_are_written() {
    let plain = lookup("SampleExplicitLod", "%at Lod %f1");
    assert_eq!(plain, lookup("SampleExplicitLod", "%padded Lod %f1"));
    assert_eq!(plain, lookup("SampleProjExplicitLod", "%doubled Lod %f1"));
}
