//! Texture and surface instructions. Each kind of image has a handle of its own, so that all its uses agree.

use super::{EXHIBITS, Writer, code};
use crate::front::maxwell::encoding::{Instruction, Mnemonic::*, Name::*};
use crate::ir::Stage;
use crate::suite::maxwell::Word;

/// The first of four registers for `A`, and of four for `B`.
const OPERANDS: [u32; 2] = [36, 40];
/// In the order of their handles.
const SHAPES: [&str; 9] =
    ["1d", "1d arrayed", "2d", "2d arrayed", "3d", "cube", "cube arrayed", "2d multisampled", "buffer"];

/// Everything that its modifiers spell.
fn says(inst: &Instruction, text: &str) -> bool {
    inst.to_string().split(' ').next().is_some_and(|head| head.contains(text))
}

fn shape(inst: &Instruction) -> usize {
    let spelt = ["ARRAY_1D", "ARRAY_2D", "ARRAY_CUBE", "MS", "1D", "3D", "CUBE", "BUFFER"];
    spelt.into_iter().zip([1, 3, 6, 7, 0, 4, 5, 8]).find(|(text, _)| says(inst, text)).map_or(2, |(_, shape)| shape)
}

/// Whether Vulkan has such an operation.
fn is_meaningful(inst: &Instruction, has_quads: bool) -> bool {
    let (is_cube, mnemonic) = (says(inst, "CUBE"), inst.mnemonic());
    let needs_quads = mnemonic == Tmml || matches!(mnemonic, Tex | Texs) && !says(inst, "LZ") && !says(inst, "LL");
    let is_fit = match mnemonic {
        Tld => !is_cube && !inst.is(Clamp) && (!inst.is(Multisample) || says(inst, "LZ.MS.2D") && !inst.is(Offsets)),
        Tld4 => is_cube || says(inst, "2D"),
        Txq => inst.spelling(Mode) == "DIMENSION",
        Suld | Sust => !inst.has(Raw) || inst.spelling(Size).is_empty(),
        Suatom | Sured => matches!(inst.spelling(Type), "" | "S32") && !says(inst, "INC") && !says(inst, "DEC"),
        _ => !inst.is(Clamp),
    };
    let is_odd = is_cube && inst.is(Offsets) || says(inst, "3D") && inst.is(Depth) || says(inst, "TRAP");
    is_fit && !is_odd && (has_quads || !needs_quads)
}

impl Writer {
    fn meaningful_word(&mut self) -> Word {
        let has_quads = self.stage == Stage::Fragment && self.is_uniform();
        let mnemonic =
            self.dice.pick(&[Tex, Tex, Texs, Tld, Tlds, Tld4, Tld4s, Txd, Txq, Tmml, Suld, Sust, Suatom, Sured]);
        let mnemonic = match mnemonic {
            Tmml if !has_quads => Tex,
            Sust | Suatom | Sured if self.stage != Stage::Compute => Suld,
            other => other,
        };
        loop {
            let word = self.documented_word(mnemonic, |_, word| word);
            if is_meaningful(&word.at(0), has_quads) {
                return word;
            }
        }
    }

    pub(super) fn image(&mut self) {
        let mut word = self.meaningful_word();
        let inst = word.at(0);
        let mnemonic = inst.mnemonic();
        let (directive, kind, format) = match mnemonic {
            Suld => (".image", 1, if inst.has(Raw) { " r32ui" } else { "" }),
            Sust => (".image", 2, if inst.has(Raw) { " r32ui" } else { "" }),
            Suatom | Sured => (".image", 3, " r32ui"),
            _ => (".texture", 0, ""),
        };
        let is_special = inst.has(Raw) && kind != 3 || says(&inst, "DC");
        let handle = 0x200 + 32 * kind + 16 * u32::from(is_special) + shape(&inst) as u32;
        self.directives.insert(format!("{directive} {handle:#x} {}{format}", SHAPES[shape(&inst)]));

        let takes_floats = matches!(mnemonic, Tex | Texs | Tld4 | Tld4s | Txd | Tmml);
        let has_offsets = says(&inst, "AOFFI") || says(&inst, "PTP");
        for register in OPERANDS[0]..OPERANDS[1] + 4 {
            let source = if takes_floats { 8 + self.dice.below(4) } else { self.integer() };
            let number = self.dice.below(4) * 0x11;
            if has_offsets || self.dice.chance(30) {
                code!(self, "MOV32I R{register}, {number:#x}")
            } else {
                code!(self, "MOV R{register}, R{source}")
            }
        }
        if !inst.has(Handle) {
            let register = if inst.has(C) { 31 } else { OPERANDS[usize::from(!matches!(mnemonic, Txd | Txq))] };
            let offset = 4 * handle;
            code!(self, "MOV R{register}, c[0x0][{offset:#x}]");
        }
        let (dest2, mask) = match mnemonic {
            Texs | Tlds if self.dice.chance(50) => (255, self.dice.below(8)),
            Texs | Tlds | Tld4s => (EXHIBITS + 2, self.dice.below(5)),
            Tmml => (255, self.dice.range(1..=3)),
            Sust => (255, 15),
            _ => (255, self.dice.range(1..=15)),
        };
        // P6 holds in one lane, so that no two write a texel.
        let guard = if kind >= 2 { 6 } else { 7 };
        let [a, b] = OPERANDS;
        for (name, value) in [
            (Dest, EXHIBITS),
            (Dest2, dest2),
            (A, a),
            (B, b),
            (Data, b),
            (C, 31),
            (Mask, mask),
            (Handle, handle),
            (Guard, guard),
        ] {
            word.set(name, value);
        }
        self.word(word);
    }
}
