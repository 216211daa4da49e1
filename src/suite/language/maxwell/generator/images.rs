//! Texture and surface instructions. Each kind of image has a handle of its own, so that all its uses agree.

use super::{EXHIBITS, TEMPORARIES, Writer, code};
use crate::language::maxwell::Word;
use crate::language::maxwell::evaluator::{Operand, axes, needed_format, operands, result_registers, stated_type};
use shadewright_recompiler::front::maxwell::TextureType;
use shadewright_recompiler::front::maxwell::encoding::Instruction;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::Name::*;
use shadewright_recompiler::ir::{Dim, Stage};

/// The first of the registers for `A`, and of those for `B`.
const OPERANDS: [u32; 2] = [TEMPORARIES, TEMPORARIES + 6];
/// Handles take the words of bank 0 before the first table of buffers.
const HANDLES: u32 = 0xb0 / 4;
/// The most words that one instruction's handles take, with a gap that ends an array.
const ARRAY_WORDS: u32 = 5;

fn is_surface(inst: &Instruction) -> bool {
    matches!(inst.mnemonic(), Suld | Sust | Suatom | Sured)
}

fn needs_quads(inst: &Instruction) -> bool {
    let has_level = [Level, Mode].iter().any(|&name| ["LZ", "LL"].iter().any(|it| inst.spelling(name).contains(it)));
    matches!(inst.mnemonic(), Tex | Texs | Tmml) && !has_level
}

/// Whether Vulkan has such an operation.
fn is_meaningful(inst: &Instruction) -> bool {
    let TextureType { dim, multisampled, .. } = stated_type(inst);
    let is_fit = match inst.mnemonic() {
        Tld => dim != Dim::Cube && (!multisampled || dim == Dim::D2 && !inst.is(Level)),
        Tld4 => matches!(dim, Dim::D2 | Dim::Cube),
        Txq => matches!(inst.spelling(Mode), "DIMENSION" | "TEXTURE_TYPE"),
        _ => is_surface(inst) || !inst.is(Clamp),
    };
    is_fit && !(dim == Dim::Cube && inst.is(Offsets) || dim == Dim::D3 && inst.is(Depth))
}

impl Writer {
    fn meaningful_word(&mut self) -> Word {
        let (is_fragment, is_uniform) = (self.stage == Stage::Fragment, self.is_uniform());
        let mnemonic = match self.stage {
            Stage::Compute if self.dice.chance(40) => self.dice.pick(&[Suld, Suld, Sust, Sust, Suatom, Sured]),
            Stage::Fragment if is_uniform && self.dice.chance(60) => self.dice.pick(&[Tex, Tex, Texs, Tmml]),
            _ => self.dice.pick(&[Tex, Texs, Tld, Tld, Tlds, Tld4, Tld4s, Txd, Txq, Suld]),
        };
        loop {
            let word = self.documented_word(mnemonic, |_, word| word);
            if is_meaningful(&word.at(0)) && (is_uniform || !is_fragment || !needs_quads(&word.at(0))) {
                return word;
            }
        }
    }

    /// A directive and its type, for an image that the instruction can use.
    fn image_type(&mut self, inst: &Instruction) -> (&'static str, String) {
        let TextureType { dim, arrayed, multisampled, .. } = stated_type(inst);
        let (dice, mnemonic) = (&mut self.dice, inst.mnemonic());
        let any = ["1d", "1d arrayed", "2d", "2d arrayed", "3d", "cube", "cube", "cube arrayed", "buffer"];
        let shape = match (mnemonic, dim, arrayed) {
            (Txq, ..) if dice.chance(30) => return (".image", dice.pick(&any).to_owned()),
            (Txq, ..) if dice.chance(25) => dice.pick(&["2d multisampled", "2d arrayed multisampled"]).to_owned(),
            (Txq, ..) => dice.pick(&any).to_owned(),
            (Tld | Tlds, Dim::D1, false) if operands(inst)[1].is_empty() && dice.chance(50) => "buffer".to_owned(),
            (_, Dim::D2, true) if is_surface(inst) && dice.chance(50) => {
                dice.pick(&["cube", "cube arrayed"]).to_owned()
            }
            _ => format!(
                "{dim}{}{}",
                if arrayed { " arrayed" } else { "" },
                if multisampled { " multisampled" } else { "" }
            ),
        };
        if is_surface(inst) {
            let format = needed_format(inst).map_or(dice.pick(&["", "rgba32f", "rgba8i", "rg32ui"]), |it| it.name());
            return (".image", format!("{shape} {format}"));
        }
        let needs_floats = inst.has(Half) || operands(inst)[1].contains(&Operand::Reference);
        (".texture", format!("{shape} {}", if needs_floats { "" } else { dice.pick(&["", "", "rgba8ui", "rgba8i"]) }))
    }

    fn declare_handle(&mut self, handle: u32, (directive, ty): &(&str, String)) {
        self.directives.insert(format!("{directive} {handle:#x} {}", ty.trim_end()));
        self.directives.insert(format!(".bank 0 {:#x} {:#x}", 4 * handle, 0x100 + handle));
    }

    /// The handle of an image of this type that is used in this way.
    fn handle(&mut self, ty: &(&str, String), usage: &str) -> u32 {
        let (next, key) = (self.next_handle, format!("{ty:?} {usage}"));
        let handle = *self.handles.entry(key).or_insert(next);
        self.next_handle += u32::from(handle == next);
        self.declare_handle(handle, ty);
        handle
    }

    /// Loads a handle by itself, with a sampler's, or from an array.
    fn load_handle(&mut self, register: u32, ty: &(&str, String), usage: &str) {
        match self.dice.below(4) {
            0 => {
                let (first, step, source) = (self.next_handle, self.dice.range(1..=2), self.integer());
                self.next_handle += ARRAY_WORDS;
                [first, first + step].into_iter().for_each(|handle| self.declare_handle(handle, ty));
                let (offset, mask) = (4 * first, 4 * step);
                code!(self, "LOP.AND R31, R{source}, {mask:#x}", "LDC R{register}, c[0x0][R31+{offset:#x}]");
            }
            1 if ty.0 == ".texture" => {
                let texture = format!("c[0x0][{:#x}]", 4 * self.handle(ty, &format!("{usage} with a sampler")));
                self.directives.insert(".bank 3 0x10 0x300000".to_owned());
                let [first, second] = self.dice.pick(&[[&*texture, "c[0x3][0x10]"], ["c[0x3][0x10]", &*texture]]);
                code!(self, "MOV R31, {first}", "LOP.OR R{register}, R31, {second}");
            }
            _ => {
                let offset = 4 * self.handle(ty, usage);
                code!(self, "MOV R{register}, c[0x0][{offset:#x}]");
            }
        }
    }

    /// A number that is mostly within an image. `margin` lets it fall a little outside.
    fn small_integer(&mut self, register: u32, margin: bool) {
        let (source, is_outside) = (self.integer(), margin && self.dice.chance(25));
        let mask = if is_outside { 7 } else { self.dice.pick(&[1, 1, 2]) };
        code!(self, "LOP.AND R{register}, R{source}, {mask:#x}");
        if is_outside {
            code!(self, "IADD R{register}, R{register}, -1");
        }
    }

    /// Only a gather or a fetch may have offsets that are not constant.
    fn texture_operand(&mut self, inst: &Instruction, register: u32, operand: Operand, has_varying_offsets: bool) {
        let is_exact = matches!(inst.mnemonic(), Tld | Tlds | Txq);
        let (source, float, bits) = (self.integer(), 8 + self.dice.below(4), self.dice.bits() as u32);
        match operand {
            Operand::Handle => {}
            Operand::Layer => {
                let mask = self.dice.pick(&[1, 0x1_0001, 0x3_0003]);
                code!(self, "LOP.AND R{register}, R{source}, {mask:#x}");
            }
            Operand::LayerAndOffsets => code!(self, "MOV32I R31, {bits:#x}", "BFI R{register}, R{source}, 0x1000, R31"),
            Operand::Offsets if has_varying_offsets && is_exact => code!(self, "LOP.AND R{register}, R{source}, 0x111"),
            Operand::Offsets if has_varying_offsets => code!(self, "MOV R{register}, R{source}"),
            Operand::Offsets => {
                let near = (0..3).map(|axis| self.dice.pick(&[0, 1, 1, 2, 15]) << (4 * axis)).sum();
                let bits = if is_exact { near } else { bits };
                code!(self, "MOV32I R{register}, {bits:#x}");
            }
            _ if is_exact => self.small_integer(register, inst.mnemonic() != Txq),
            _ if self.dice.chance(50) => code!(self, "MOV R{register}, R{float}"),
            _ => {
                let number = (bits % 64) as f32 / 8.0;
                code!(self, "MOV32I R{register}, {number:?}");
            }
        }
    }

    /// Gives the register that takes the handle, and what tells this use of a texture from others.
    fn texture_operands(&mut self, inst: &Instruction) -> (u32, &'static str) {
        let varies = matches!(inst.mnemonic(), Tld | Tlds | Tld4 | Tld4s) && self.dice.chance(35);
        let mut handle = 255;
        for (first, operands) in OPERANDS.into_iter().zip(operands(inst)) {
            for (register, operand) in (first..).zip(operands) {
                self.texture_operand(inst, register, operand, varies);
                handle = if operand == Operand::Handle { register } else { handle };
            }
        }
        (handle, if inst.spelling(Offsets) == "PTP" && !varies { "with four offsets" } else { "" })
    }

    fn surface_operands(&mut self, inst: &Instruction) {
        let ([a, b], ty) = (OPERANDS, stated_type(inst));
        let (last, may_leave) = (a + axes(ty.dim) as u32, inst.spelling(Clamp) != "TRAP");
        (a..last).for_each(|register| self.small_integer(register, may_leave));
        if ty.arrayed {
            let (source, mask) = (self.integer(), if may_leave { self.dice.pick(&[1, 7, 0x1_000f]) } else { 1 });
            code!(self, "LOP.AND R{last}, R{source}, {mask:#x}");
        }
        if inst.is(Bytes) {
            let shift = if inst.has(Size) { [0, 0, 1, 1, 2, 3, 4][inst.get(Size) as usize] } else { 2 };
            code!(self, "SHL R{a}, R{a}, {shift}");
        }
        for register in (b..b + 4).filter(|_| inst.mnemonic() != Suld) {
            let source = if inst.spelling(Type) == "F16X2" { 16 } else { self.integer() };
            code!(self, "MOV R{register}, R{source}");
        }
    }

    pub(super) fn image(&mut self) {
        if self.next_handle + ARRAY_WORDS > HANDLES {
            return self.arithmetic();
        }
        let mut word = self.meaningful_word();
        let (inst, [a, b]) = (word.at(0), OPERANDS);
        let (mnemonic, ty) = (inst.mnemonic(), self.image_type(&inst));
        let is_written = matches!(mnemonic, Sust | Suatom | Sured);
        let (register, usage) = if is_surface(&inst) {
            self.surface_operands(&inst);
            (b + 4, if is_written { "written" } else { "" })
        } else {
            self.texture_operands(&inst)
        };
        if inst.has(Handle) {
            word.set(Handle, self.handle(&ty, usage));
        } else {
            self.load_handle(register, &ty, usage);
        }
        let (dest2, mask) = match mnemonic {
            Texs | Tlds if self.dice.chance(50) => (255, self.dice.below(8)),
            Texs | Tlds | Tld4s => (EXHIBITS + 2, self.dice.below(5)),
            Tmml => (255, self.dice.range(1..=3)),
            Txq if inst.spelling(Mode) != "DIMENSION" => (255, 4),
            _ => (255, self.dice.range(1..=20).min(15)),
        };
        // P6 holds in one lane, so that no two write a texel.
        let guard = if is_written { 6 } else { 7 };
        let fields =
            [(Dest, EXHIBITS), (Dest2, dest2), (A, a), (B, b), (Data, b), (C, register), (Mask, mask), (Guard, guard)];
        fields.into_iter().for_each(|(name, value)| word.set(name, value));
        self.word(word);
        if inst.mnemonic() == Suatom && inst.has(Mode) {
            // The second swap finds what it expects.
            code!(self, "MOV R{b}, R{EXHIBITS}");
            self.word(word);
        }
        if inst.has(Dest) {
            self.observe(EXHIBITS, if dest2 == 255 { result_registers(&word.at(0)) } else { 4 });
        }
    }
}
