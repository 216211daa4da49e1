//! One instruction at a time, from operations.txt.

use shadewright_spirv::machine::Stage;
use std::fmt::Write;

fn module(instruction: &str, ty: &str, mode: Option<&str>) -> String {
    let (mut constants, mut operation) = (String::new(), String::new());
    for (index, word) in instruction.split(' ').enumerate() {
        match word.split_once(':') {
            Some((ty, literal)) => {
                writeln!(constants, "%c{index} = OpConstant %{ty} {literal}").unwrap();
                write!(operation, " %c{index}").unwrap();
            }
            None if word.starts_with("Op") => write!(operation, "{word} %{ty}").unwrap(),
            None if index == 0 => write!(operation, "OpExtInst %{ty} %glsl {word}").unwrap(),
            None => write!(operation, " {word}").unwrap(),
        }
    }
    let (stored, conversion) =
        if ty == "bool" { ("u32", "OpSelect %u32 %r %u1 %u0".into()) } else { (ty, format!("OpCopyObject %{ty} %r")) };
    let mode = mode.map(|mode| format!("OpExecutionMode %main {mode}")).unwrap_or_default();
    include_str!("operation.spvasm")
        .replace("MODE", &mode)
        .replace("CONSTANTS", &constants)
        .replace("OPERATION", &operation)
        .replace("CONVERSION", &conversion)
        .replace("STORED", stored)
}

#[test]
fn give_the_answers_in_the_table() {
    let rows = include_str!("operations.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    for row in rows {
        let (equation, mode) = row.split_once(" with ").map_or((row, None), |(equation, mode)| (equation, Some(mode)));
        let (instruction, result) = equation.split_once(" = ").unwrap();
        let (ty, expected) = result.split_once(':').unwrap();
        let inputs = r#"buffers = [{ stage = "comp", name = "b0", words = "0 0" }]"#;
        let actual = match super::evaluate(&[&module(instruction, ty, mode)], inputs) {
            Ok(outcome) => {
                let buffer = outcome.resources.find_buffers(Stage::Compute, "b0").start;
                outcome.resources.buffers[buffer].load(0, 64).unwrap().to_string()
            }
            Err(stop) => stop.reason.name().to_owned(),
        };
        assert_eq!(actual, expected, "{row}");
    }
}
