//! Each instruction's values.
//!
//! A line of values.txt is `INPUTS | INSTRUCTIONS | RESULTS`, which becomes a compute shader. Inputs are read at run
//! time. Both the translation and the evaluator must give the results, and the case must pass all oracles.
//!
//! | Name | Holds |
//! |---|---|
//! | `R1`, `P1`, `CC` | a register, a predicate or the flags |
//! | `D2` | an `f64` in R2 and R3 |
//! | `C4` | c\[0x3]\[0x4] |
//!
//! A result after `~` is approximate. A list gives four lanes a result each.

use super::operands::{image_lines, pipelines};
use shadewright::front::maxwell::encoding::Mnemonic;
use shadewright::front::maxwell::is_translated;
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright::suite::language::maxwell::Translated;
use shadewright_spirv::machine::{Cell, Outcome, Stage, State};
use std::collections::BTreeSet;
use std::fmt::Write;

const VALUES: &str = include_str!("values.txt");
const LANE_BYTES: usize = 64;

pub fn value_lines() -> impl Iterator<Item = &'static str> {
    VALUES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn bits(text: &str) -> u32 {
    let integer =
        text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i64::from_str_radix(digits, 16).ok());
    integer.map_or_else(|| text.parse::<f32>().expect(text).to_bits(), |integer| integer as u32)
}

/// Names, whether their values are approximate, and those. An `f64` becomes its two registers.
fn settings(text: &str) -> Vec<(String, bool, String)> {
    let setting = |item: &str| {
        let (name, value) = item.split_once(['=', '~']).expect(item);
        match name
            .strip_prefix('D')
            .map(|number| (number.parse::<u32>().unwrap(), value.parse::<f64>().unwrap().to_bits()))
        {
            Some((low, bits)) => [0, 1]
                .map(|half| (format!("R{}", low + half), false, format!("{}", (bits >> (32 * half)) as u32)))
                .to_vec(),
            None => vec![(name.to_owned(), item.contains('~'), value.to_owned())],
        }
    };
    text.split_whitespace().flat_map(setting).collect()
}

/// Result n goes to word n of each lane's part of buffer 0.
pub fn compute_shader(inputs: &str, code: &str, results: &str) -> String {
    let lanes = if results.contains(',') { 4 } else { 1 };
    let mut text =
        format!("[inputs]\ndraw = {{ subgroup_size = 32 }}\nmaxwell comp workgroup_size={lanes} shared=16 local=16\n");
    text += ".buffer 0 0*64\n.buffer 2 0x11111111 0x22222222 5 0xf0e0d0c0\nMOV R60, c[0x0][0x160]\nMOV R61, c[0x0][0x164]\n";
    for (index, (name, _, value)) in settings(inputs).into_iter().enumerate() {
        let (bits, place) = (bits(&value), format!("c[0x2][{}]", 4 * index));
        let _ = writeln!(text, ".bank 2 {} {bits}", 4 * index);
        let _ = match name.split_at(1) {
            ("R", _) => writeln!(text, "MOV {name}, {place}"),
            ("P", _) => writeln!(text, "ISETP.NE {name}, RZ, {place}"),
            (_, "C") => writeln!(text, "MOV R62, {place}\nR2P.FLAGS R62, 0xf"),
            (_, offset) => writeln!(text, ".bank 3 {offset} {bits}"),
        };
    }
    text += &code.replace(';', "\n");
    text += "\nP2R.FLAGS R59, RZ, 0xf\nS2R R62, 0x21\nISCADD.CC R62, R62, c[0x0][0x140], 6\nIADD.X R63, RZ, c[0x0][0x144]\n";
    for (index, (name, ..)) in settings(results).into_iter().enumerate() {
        let _ = match &name[..1] {
            "R" => writeln!(text, "STG.E [R62+{}], {name}", 4 * index),
            "P" => writeln!(text, "SEL R58, RZ, 1, !{name}\nSTG.E [R62+{}], R58", 4 * index),
            _ => writeln!(text, "STG.E [R62+{}], R59", 4 * index),
        };
    }
    text + "EXIT\n"
}

fn is_right(found: Cell, value: &str, is_approximate: bool) -> bool {
    let exact = f64::from(f32::from_bits(bits(value)));
    match found.state() {
        _ if value == "nan" => found.is_nan(32),
        State::Known | State::Range if is_approximate => {
            found.bounds(32).is_some_and(|ends| ends.iter().all(|end| (end - exact).abs() < 4e-6))
        }
        _ => found == Cell::word(bits(value)),
    }
}

fn check_results(who: &str, outcome: &Outcome, results: &str) -> Result<(), String> {
    let buffer = &outcome.resources.buffers[outcome.resources.find_buffers(Stage::Compute, "buffer_c0_140").start];
    for (index, (name, is_approximate, values)) in settings(results).into_iter().enumerate() {
        for (lane, value) in values.split(',').enumerate() {
            let found = buffer.load((lane * LANE_BYTES + 4 * index) as u64, 32).unwrap();
            if !is_right(found, value, is_approximate) {
                return Err(format!("the {who} gives {name} = {found} in lane {lane}"));
            }
        }
    }
    Ok(())
}

pub fn passing(text: &str) -> Result<Translated, String> {
    let case = Case::parse(text).map_err(|error| error.to_string())?;
    match check_case(&case).verdict {
        Verdict::Pass => Ok(Translated::of(&case).unwrap()),
        verdict => Err(format!("{verdict:?}")),
    }
}

pub fn assert_no_faults(faults: impl Iterator<Item = String>) {
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// `head` starts the case, and `tail` follows the line's instructions.
pub fn check_value_line(line: &str, head: &str, tail: &str) -> Result<(), String> {
    let [inputs, code, results] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
    let translated = passing(&format!("{head}{}", compute_shader(inputs, &format!("{code}{tail}"), results)))?;
    check_results("translation", &translated.interpret().map_err(|stop| stop.to_string())?, results)?;
    check_results("evaluator", &translated.evaluate().map_err(|stop| stop.to_string())?, results)
}

#[test]
fn instructions_give_their_values() {
    let check = |line| check_value_line(line, "", "");
    assert_no_faults(value_lines().filter_map(|line| check(line).err().map(|fault| format!("{line}\n    {fault}"))));
}

#[test]
fn every_translated_mnemonic_has_a_test() {
    let column = |index| move |line: &'static str| line.split(" | ").nth(index).unwrap();
    let code =
        value_lines().map(column(1)).chain(image_lines().map(column(2))).chain(pipelines().map(|[_, code, _]| code));
    let tested: BTreeSet<_> = code.flat_map(|code| code.split([' ', '.', ';', '\n'])).collect();
    let translated: BTreeSet<_> =
        Mnemonic::ALL.iter().filter(|&&mnemonic| is_translated(mnemonic)).map(|mnemonic| mnemonic.name()).collect();
    assert!(translated.len() >= 99);
    assert_eq!(translated.difference(&tested).collect::<Vec<_>>(), [] as [&&str; 0]);
}
