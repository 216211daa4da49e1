//! Hosts without 64-bit types, and modules that flush although some instruction must not.

use super::instructions::{assert_no_faults, check_value_line, compute_shader, passing, value_lines};
use crate::passes::wide::{operands, rounds};
use shadewright::Shader;
use shadewright::ir::{DenormMode, Scalar};
use shadewright::suite::case::Case;
use shadewright::suite::check::{Verdict, check_case};
use shadewright_spirv::dice::Dice;

const NO_WIDE_TYPES: &str = "[profile]\ndisable = [\"int64\", \"int64_atomics\", \"float64\"]\n";

/// In the form of values.txt.
const WIDE: &str = "\
R2=0xffff R3=0xfffe | VMAD.U.U.SHR_7 R0, R2.H0, R3.H0, RZ | R0=0x1fffa00
R2=0x3f800001 | F2F.F64.F32 R2, R2; DMUL R2, R2, R2; F2F.F32.F64 R0, R2 | R0=0x3f800002 R2=0x40000040 R3=0x3ff00000
R2=0x3fffffff | FMUL.FTZ.RZ R0, R2, R2; FMUL.FTZ.RP R1, R2, R2 | R0=0x407ffffe R1=0x407fffff
R2=0x7f000000 | FMUL.RZ R0, R2, -R2; FMUL.RM R1, R2, -R2 | R0=0xff7fffff R1=0xff800000
R2=1 | FMUL.RP R0, R2, R2; FMUL.RZ R1, R2, R2; FFMA.RM R3, R2, -R2, R2 | R0=1 R1=0 R3=0";

/// Each has an instruction without `.FTZ` that meets a denormal.
const DENORMAL: &str = "\
R1=3 R2=0x80000001 | FADD R0, R1, R2; FADD R3, -R1, |R2| | R0=2 R3=0x80000002
R1=0x00800001 R2=0x80800000 | FADD R0, R1, R2; FADD.CC R3, R2, R1 | R0=1 R3=1 CC=0
R1=0x7fffff R2=1 | FADD R0, R1, R2; FADD.SAT R3, R2, R2; FADD.SAT R4, -R2, -R2 | R0=0x800000 R3=2 R4=0
R1=1.0 R2=1 | FADD R0, R1, R2; FADD.RP R3, R1, R2; FADD.FTZ.RP R4, R1, R2 | R0=1.0 R3=0x3f800001 R4=1.0
R1=3 R2=0.5 | FMUL R0, R1, R2; FMUL.FTZ R3, R1, R2; FFMA R4, R1, R2, R1 | R0=2 R3=0 R4=4
R1=1 R2=0x7f000000 | FMUL R0, R1, R2 | R0=0x34800000
R1=1 R2=2 | FSETP.LT P0, R1, R2; FSETP.LT.FTZ P1, R1, R2; FSETP.EQ P2, R1, RZ | P0=1 P1=0 P2=0
R1=5 R2=1.0 | FMNMX R0, R1, R2, PT; FMNMX R3, -R1, R1, !PT | R0=5 R3=5
R1=1 | F2F.F64.F32 R2, R1; F2F.F32.F64 R0, R2 | R0=1 R2=0 R3=0x36a00000";

fn faults<'a>(lines: impl Iterator<Item = &'a str>, head: &str, tail: &str) -> impl Iterator<Item = String> {
    lines.filter_map(move |line| check_value_line(line, head, tail).err().map(|fault| format!("{line}\n    {fault}")))
}

fn uses_any(line: &str, beginnings: &[&str]) -> bool {
    let mut instructions = line.split(" | ").nth(1).unwrap().split("; ");
    instructions.any(|instruction| beginnings.iter().any(|start| instruction.starts_with(start)))
}

#[test]
fn instructions_give_their_values_without_wide_types() {
    let wide = value_lines().filter(|line| uses_any(line, &["D", "V", "F2", "I2F", "FMUL.R", "FFMA.R"]));
    assert_no_faults(faults(wide.chain(WIDE.lines()), NO_WIDE_TYPES, ""));
}

#[test]
fn instructions_keep_denormals_among_many_that_flush() {
    let flushing = ";FMUL.FTZ RZ, RZ, RZ".repeat(150);
    let floats = value_lines().filter(|line| uses_any(line, &["FADD", "FMUL", "FFMA", "FMNMX", "FSET", "FCMP", "F2"]));
    assert_no_faults(faults(floats.chain(DENORMAL.lines()), "", &flushing));
    assert_no_faults(faults(DENORMAL.lines(), "", ""));
}

/// Runs each instruction on the operands R2, R4 and R6 of 128 lanes, and holds the results against the evaluator's.
fn check_against_evaluator(head: &str, flushing: usize, instructions: &[String], scalar: Scalar, seed: u64) {
    const LANES: usize = 128;
    let mut dice = Dice::keyed(&[seed]);
    let lanes = (0..LANES).map(|_| operands(&mut dice, "fma", scalar)).flat_map(|[x, y, z]| [x, y, z, 0]);
    let words: String = lanes.map(|bits| format!(" {:#x} {:#x}", bits as u32, bits >> 32)).collect();
    let mut text = format!("{head}maxwell comp workgroup_size={LANES}\n.buffer 0 0*{}\n.buffer 2{words}\n", 16 * LANES);
    text += "S2R R8, 0x21\nISCADD R10, R8, c[0x0][0x160], 5\nMOV R11, c[0x0][0x164]\n";
    text += "LDG.E.64 R2, [R10]\nLDG.E.64 R4, [R10+8]\nLDG.E.64 R6, [R10+16]\n";
    text += "ISCADD R10, R8, c[0x0][0x140], 6\nMOV R11, c[0x0][0x144]\nMOV R1, RZ\n";
    text += &"FMUL.FTZ RZ, RZ, RZ\n".repeat(flushing);
    for (nth, instruction) in instructions.iter().enumerate() {
        text += &format!("{instruction}\nSTG.E.64 [R10+{}], R0\n", 8 * nth);
    }
    let report = check_case(&Case::parse(&(text + "EXIT\n")).unwrap());
    assert!(matches!(report.verdict, Verdict::Pass), "{instructions:?}: {:?}", report.verdict);
    assert!(report.uncompared_source.is_none() && 20 * report.skipped < report.compared, "{instructions:?}");
}

#[test]
fn every_rounding_agrees_with_the_evaluator() {
    let rounded = |name: &str, flags: &[&str], operands: &str| -> Vec<String> {
        let modifiers = flags.iter().flat_map(|flag| ["", ".RM", ".RP", ".RZ"].map(|mode| format!("{flag}{mode}")));
        modifiers.map(|modifiers| format!("{name}{modifiers} R0, {operands}")).collect()
    };
    for seed in 0..rounds() {
        for (name, operands) in [("ADD", "R2, R4"), ("MUL", "R2, R4"), ("FMA", "R2, R4, R6")] {
            let singles = rounded(&format!("F{name}"), &["", ".FTZ"], operands);
            let doubles = rounded(&format!("D{name}"), &[""], operands);
            for (head, flushing) in [("", 0), (NO_WIDE_TYPES, 150)] {
                check_against_evaluator(head, flushing, &singles, Scalar::F32, seed);
                check_against_evaluator(head, flushing, &doubles, Scalar::F64, seed);
            }
        }
        check_against_evaluator("", 150, &rounded("F2F.F32.F64", &["", ".FTZ"], "R2"), Scalar::F64, seed);
        check_against_evaluator("", 150, &rounded("F2F.F16.F32", &["", ".FTZ"], "R2"), Scalar::F32, seed);
    }
}

#[test]
fn the_module_takes_the_mode_that_costs_less() {
    let prepared = |code: &str| {
        let case = passing(&compute_shader("R0=1.0 R1=0.5", code, "R0=0")).unwrap().case;
        let shader = Shader::new(case.source.programs()[0].clone(), &case.profile).unwrap();
        (shader.program().modes.float_controls.f32.denorms, shader.program().instruction_count())
    };
    let [flushing, keeping] = ["FFMA.FTZ R0, R0, R1, R0;", "FFMA R0, R0, R1, R0;"].map(|line| line.repeat(100));
    let (_, plain) = prepared(&flushing);
    let (mode, count) = prepared(&format!("{flushing}FADD R0, R0, 1.0"));
    assert!(mode == Some(DenormMode::Flush) && count < plain + 40, "{mode:?}, {count} against {plain}");
    let (mode, count) = prepared(&format!("{keeping}FADD.FTZ R0, R0, 1.0"));
    assert!(mode == Some(DenormMode::Preserve) && count < plain + 12, "{mode:?}, {count} against {plain}");
}
