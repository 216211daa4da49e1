//! How much public sources say about an instruction, where they agree or one was tested on hardware.
//! Where they are silent, what docs/maxwell.md promises counts too.

use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::front::maxwell::encoding::{Instruction, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Documented {
    /// Though some operands, such as a NaN, may still give an unspecified result.
    Everything,
    AllButFlags,
    Nothing,
}

pub fn documented(inst: &Instruction) -> Documented {
    if is_obscure(inst) || !is_aligned(inst) {
        Documented::Nothing
    } else if inst.is(SetCc) && !has_known_flags(inst) {
        Documented::AllButFlags
    } else {
        Documented::Everything
    }
}

fn is_obscure(inst: &Instruction) -> bool {
    let extended = inst.is(Extended);
    match inst.mnemonic() {
        Iadd | Iadd32i => extended && inst.is(Saturate),
        Lea => inst.get(PredDest) != 7,
        Imad | Imad32i => inst.is(Saturate),
        Shf => inst.has(Left) && inst.is(High) && !extended,
        F2f | F2i | I2f | I2i => is_obscure_conversion(inst),
        Mufu => inst.spelling(Op).ends_with("64H") && inst.is(Saturate),
        Atom | Atoms | Red => is_obscure_atomic(inst),
        Suatom | Sured => {
            inst.spelling(Type).starts_with("SD") || inst.spelling(Type).ends_with("64") || is_obscure_atomic(inst)
        }
        Ld | St => inst.get(PredC) != 7,
        _ => false,
    }
}

fn is_obscure_atomic(inst: &Instruction) -> bool {
    matches!((inst.spelling(Op), inst.spelling(Type)), ("INC" | "DEC", "S32" | "U64" | "S64"))
        || inst.spelling(Type) == "F32" && inst.spelling(Op) != "ADD"
        || inst.spelling(Type) == "F16X2" && !matches!(inst.spelling(Op), "ADD" | "MIN" | "MAX")
}

/// The bits of a type such as `S16`.
pub fn type_width(spelling: &str) -> u32 {
    spelling.get(1..).and_then(|digits| digits.parse().ok()).unwrap_or(32)
}

fn is_obscure_conversion(inst: &Instruction) -> bool {
    let (from, to) = (type_width(inst.spelling(Type)), type_width(inst.spelling(DestType)));
    let is_immediate = inst.form.field(B).is_some_and(|field| !matches!(field.kind, Kind::Register | Kind::Constant));
    let part_bits = inst.get(PartB) * if matches!(inst.mnemonic(), F2f | F2i) { 16 } else { 8 };
    let changes_unsigned = inst.spelling(Type).starts_with('U') && (inst.is(NegB) || inst.is(AbsB));
    from.min(to) < 32 && from.max(to) > 32
        || !part_bits.is_multiple_of(from)
        || match inst.mnemonic() {
            F2f => is_immediate && from == 16,
            F2i => is_immediate && from == 16 || to == 8,
            I2f => is_immediate && from == 64 || changes_unsigned,
            _ => changes_unsigned,
        }
}

/// Wide operands start at an even register, or at a multiple of four.
fn is_aligned(inst: &Instruction) -> bool {
    let fits = |name, registers: u32| match inst.form.field(name).map(|field| field.kind) {
        Some(Kind::Register) => inst.get(name) == 255 || inst.get(name).is_multiple_of(registers.next_power_of_two()),
        Some(Kind::Constant) => inst.get(name).is_multiple_of(registers),
        _ => true,
    };
    match inst.mnemonic() {
        Dadd | Dmul | Dfma | Dmnmx | Dset | Dsetp => {
            [A, B, C].into_iter().all(|name| fits(name, 2)) && fits(Dest, result_registers(inst))
        }
        F2f | F2i | I2f => fits(B, type_width(inst.spelling(Type)).div_ceil(32)) && fits(Dest, result_registers(inst)),
        Ldc | Ldl | Lds | Ldg | Ld | Stl | Sts | Stg | St => {
            fits(Dest, result_registers(inst)) && fits(Data, result_registers(inst))
        }
        _ => true,
    }
}

fn has_known_flags(inst: &Instruction) -> bool {
    match inst.mnemonic() {
        Iadd | Iadd32i | Iscadd | Iscadd32i => !inst.is(Saturate),
        Lea => !inst.has(High) || !inst.is(NegA) || inst.is(Extended),
        Imad | Imad32i => !inst.is(NegA) && !inst.is(NegC),
        Xmad => !inst.is(Merge) && matches!(inst.spelling(Mode), "" | "CLO" | "CHI"),
        Iset | Imnmx => !inst.is(Extended),
        _ => true,
    }
}

/// Whether it does more than write registers, predicates and flags.
pub fn has_effects(inst: &Instruction) -> bool {
    let has_results = [Dest, PredDest].into_iter().any(|name| inst.has(name));
    !has_results || matches!(inst.mnemonic(), Atom | Atoms | Suatom | Out | R2p)
}

/// How many registers it writes from `Dest` on, or reads from `Data` on.
pub fn result_registers(inst: &Instruction) -> u32 {
    match (inst.mnemonic(), inst.spelling(Size)) {
        (Dadd | Dmul | Dfma | Dmnmx, _) => 2,
        (F2f | F2i | I2f, _) => type_width(inst.spelling(DestType)).div_ceil(32),
        (Tex | Tld | Tld4 | Txd | Txq | Tmml | Txa | Suld, _) if inst.has(Mask) => inst.get(Mask).count_ones(),
        (Texs | Tlds | Tld4s, _) if inst.has(Half) => 1,
        (Texs | Tlds, _) if inst.get(Dest2) == 255 && inst.get(Mask) < 4 => 1,
        (Texs | Tlds | Tld4s, _) => 2,
        (Al2p, _) => 1,
        (_, "64") => 2,
        (_, "96") => 3,
        (_, "128" | "U128") => 4,
        (Atom | Atoms | Red | Suatom, _) if inst.spelling(Type).ends_with("64") => 2,
        _ => 1,
    }
}
