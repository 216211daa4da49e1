//! The order of the operands of texture, surface and attribute instructions: Maxwell code must give the interpreter's
//! results for IR that is written out beside it.
//!
//! A line of images.txt declares the image at handle 0x10, which the IR calls `@t` as a texture and `@i` as a surface.
//! stages.txt has whole pipelines, each after a line `=== name`, with `---` before the IR.

use super::instructions::{assert_no_faults, passing};
use shadewright::ir::Format;
use shadewright::suite::case::Case;
use shadewright::suite::language::ir::interpreter::interpret;
use shadewright_spirv::machine::compare;
use std::fmt::Write;

pub fn image_lines() -> impl Iterator<Item = &'static str> {
    include_str!("images.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The name, the Maxwell code and the IR.
pub fn pipelines() -> impl Iterator<Item = [&'static str; 3]> {
    include_str!("stages.txt").split("\n=== ").skip(1).map(|test| {
        let (name, rest) = test.split_once('\n').unwrap();
        let (code, ir) = rest.split_once("---\n").unwrap();
        [name, code, ir]
    })
}

fn check_alike(code: &str, ir: &str) -> Result<(), String> {
    let translated = passing(code)?;
    let reference = Case::parse(ir).map_err(|error| format!("{error} in\n{ir}"))?;
    let Case { profile, runtime, inputs, .. } = &translated.case;
    let expected = interpret(reference.source.programs(), profile, runtime, inputs).map_err(|stop| stop.to_string())?;
    let comparison = compare(&expected, &translated.interpret().map_err(|stop| stop.to_string())?);
    assert!(comparison.mismatch.is_some() || comparison.compared > 0, "{code}");
    comparison.mismatch.map_or(Ok(()), |mismatch| Err(mismatch.to_string()))
}

/// One vertex, or fragments where the level depends on neighbours.
fn image_programs(line: &str) -> (String, String) {
    let [image, inputs, instructions, statements, lanes] = line.split(" | ").collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    let is_fragment = statements.contains("sample @t") || statements.contains("query_level");
    let (stage, keys, store) = if is_fragment {
        ("frag", "colours=0xf", "")
    } else {
        ("vert", "outputs=0x80..0x90", "AST.128 [0x80], RZ, R0")
    };
    let (directive, usage) = if statements.contains("@i") { ("image", "image") } else { ("texture", "combined") };

    let usage = if image == "buffer" { "texture" } else { usage };

    let mut code = format!("[inputs]\ndraw = {{ vertices = 1 }}\nmaxwell {stage} {keys}\n.{directive} 0x10 {image}\n");
    for setting in ["R0=0", "R1=0", "R2=0", "R3=0"].into_iter().chain(inputs.split(' ')) {
        let _ = writeln!(code, "MOV32I {}", setting.replace('=', ", "));
    }
    let _ = writeln!(code, "{}\n{store}\nEXIT", instructions.replace(';', "\n"));

    let qualifier = |word: &str| match Format::from_name(word) {
        Some(_) => format!("format={word}{}", if word.ends_with("ui") { " unsigned" } else { "" }),
        None => word.to_owned(),
    };
    let name = format!("@{directive}_c0_40");
    let mut declarations =
        format!("{name} = {usage} {}\n", image.split(' ').map(qualifier).collect::<Vec<_>>().join(" "));
    let mut body = statements.replace("@t", &name).replace("@i,", &format!("{name},")).replace(';', "\n");
    let ty = statements.split_once("%v: ").map_or("", |(_, rest)| rest.split(' ').next().unwrap());
    for (component, lane) in lanes.chars().filter_map(|lane| "xyzw".find(lane)).enumerate() {
        let _ = writeln!(declarations, "@out{component} = output {} location=0 component={component}", &ty[..3]);
        let _ = match ty.len() {
            3 => write!(body, "\nstore @out{component}, %v"),
            _ => write!(body, "\n%lane{component} = extract %v[{lane}]\nstore @out{component}, %lane{component}"),
        };
    }
    (code, format!("stage {stage}\n{declarations}fn main() {{\n{body}\nreturn\n}}\n"))
}

#[test]
fn image_instructions_take_their_operands_in_order() {
    assert_no_faults(image_lines().filter_map(|line| {
        let (code, ir) = image_programs(line);
        check_alike(&code, &ir).err().map(|fault| format!("{line}\n    {fault}"))
    }));
}

#[test]
fn attributes_are_at_their_addresses() {
    assert_no_faults(
        pipelines().filter_map(|[name, code, ir]| check_alike(code, ir).err().map(|fault| format!("{name}: {fault}"))),
    );
}
