//! Texture and surface instructions, with their operands and the types of their images.

use super::handles::{COMPILER_CONSTANTS, Listing, PARTS_BANK, Route};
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

fn is_surface(inst: &Instruction) -> bool {
    matches!(inst.mnemonic(), Suld | Sust | Suatom | Sured)
}

fn is_written(inst: &Instruction) -> bool {
    matches!(inst.mnemonic(), Sust | Suatom | Sured)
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
        Txd => !(dim == Dim::D3 && inst.is(Clamp) && inst.is(Offsets)),
        _ => true,
    };
    is_fit && !(dim == Dim::Cube && inst.is(Offsets) || dim == Dim::D3 && inst.is(Depth))
}

impl Writer {
    fn meaningful_word(&mut self) -> Word {
        let (is_fragment, is_uniform) = (self.stage == Stage::Fragment, self.is_uniform());
        let mnemonic = match self.stage {
            _ if self.scales_resolution() && self.dice.chance(40) => self.dice.pick(&[Tld, Tlds, Tlds, Txq]),
            Stage::Compute if self.dice.chance(40) => self.dice.pick(&[Suld, Suld, Sust, Sust, Suatom, Sured]),
            Stage::Fragment if is_uniform && self.dice.chance(60) => self.dice.pick(&[Tex, Tex, Texs, Tmml]),
            // A fragment has levels to ask about only where its quad is whole.
            _ if !is_fragment && self.dice.chance(3) => Tmml,
            _ => self.dice.pick(&[Tex, Texs, Tld, Tld, Tlds, Tld4, Tld4s, Txd, Txq, Txq, Suld]),
        };
        loop {
            let word = self.documented_word(mnemonic, |_, word| word);
            let inst = word.at(0);
            // Most kinds of query have no answer.
            let is_dull = mnemonic == Txq && !matches!(inst.spelling(Mode), "DIMENSION" | "TEXTURE_TYPE");
            let has_quads = is_uniform || !is_fragment || !needs_quads(&inst);
            if is_meaningful(&inst) && has_quads && (!is_dull || self.dice.chance(5)) {
                return word;
            }
        }
    }

    /// The shape of an image that the instruction can use.
    fn image_shape(&mut self, inst: &Instruction, is_pooled: bool) -> String {
        let TextureType { dim, arrayed, multisampled, .. } = stated_type(inst);
        let any = ["1d", "1d arrayed", "2d", "2d", "2d arrayed", "3d", "cube", "cube", "cube arrayed", "buffer"];
        let may_be_buffer = matches!(inst.mnemonic(), Tld | Tlds)
            && operands(inst)[1].iter().all(|&operand| operand == Operand::Handle);
        let shapes: &[&str] = match (inst.mnemonic(), dim, arrayed) {
            (Txq, ..) if is_pooled => &["2d"],
            (Txq, ..) if self.dice.chance(20) => &["2d multisampled", "2d arrayed multisampled"],
            (Txq, ..) => &any,
            (_, Dim::D1, false) if may_be_buffer && (is_pooled || self.dice.chance(50)) => &["buffer"],
            (_, Dim::D2, true) if is_surface(inst) && !is_pooled && self.dice.chance(40) => &["cube", "cube arrayed"],
            _ => {
                let has_samples =
                    multisampled || is_surface(inst) && dim == Dim::D2 && !is_pooled && self.dice.chance(30);
                let (layers, samples) =
                    (if arrayed { " arrayed" } else { "" }, if has_samples { " multisampled" } else { "" });
                return format!("{dim}{layers}{samples}");
            }
        };
        self.dice.pick(shapes).to_owned()
    }

    /// What a game may have left in the slot: a texture that the instruction cannot use.
    fn stale_shape(&mut self, inst: &Instruction) -> &'static str {
        match inst.mnemonic() {
            Tld | Tlds => "cube",
            Tld4 | Tld4s => self.dice.pick(&["1d", "3d", "buffer"]),
            _ => self.dice.pick(&["buffer", "2d multisampled"]),
        }
    }

    /// A pool's entries are taken to be as the instruction says, with floats in them.
    fn listing(&mut self, inst: &Instruction, is_pooled: bool) -> Listing {
        let is_query = inst.mnemonic() == Txq;
        if !is_surface(inst) && !is_query && !is_pooled && self.dice.chance(5) {
            return (".texture", self.stale_shape(inst).to_owned());
        }
        let mut words = vec![self.image_shape(inst, is_pooled)];
        let is_storage = is_surface(inst) || is_query && !is_pooled && self.dice.chance(30);
        let needs_floats = inst.has(Half) || operands(inst)[1].contains(&Operand::Reference);
        let format = match needed_format(inst).filter(|_| is_surface(inst)) {
            Some(format) => format.name(),
            None if is_pooled || is_query || !is_storage && needs_floats => "",
            None if is_storage => self.dice.pick(&["", "rgba32f", "rgba8i", "rg32ui"]),
            None => self.dice.pick(&["", "", "rgba8ui", "rgba8i"]),
        };
        words.push(format.to_owned());
        if !is_storage && !is_pooled && self.dice.chance(15) {
            words.push("unnormalised".to_owned());
        }
        if words[0].starts_with("2d") && self.scales_resolution() && !is_written(inst) {
            words.extend(self.dice.maybe(75, &["scale=2", "scale=3", "scale=1.5"]).map(str::to_owned));
        }
        words.retain(|word| !word.is_empty());
        (if is_storage { ".image" } else { ".texture" }, words.join(" "))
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

    /// Known when the program is translated: in the instruction, or in the compiler's bank.
    fn constant_offsets(&mut self, register: u32, bits: u32) {
        if self.dice.chance(70) {
            return code!(self, "MOV32I R{register}, {bits:#x}");
        }
        self.labels += 1;
        let offset = COMPILER_CONSTANTS + 8 + 4 * self.labels;
        self.directives.insert(format!(".bank 1 {offset:#x} {bits:#x}"));
        code!(self, "MOV R{register}, c[0x1][{offset:#x}]");
    }

    /// Few bits vary, since some hosts get a lookup for each value.
    fn varying_offsets(&mut self, register: u32) {
        let (source, mask, condition) = (self.integer(), self.dice.pick(&[0x9, 0x93, 0x818]), self.condition());
        match self.dice.below(3) {
            0 => code!(self, "MOV32I R31, 0x1e2", "SEL R{register}, R31, 0xf37, {condition}"),
            1 => {
                self.directives.insert(format!(".bank {PARTS_BANK} 0x300 0x889"));
                code!(self, "MOV R31, c[{PARTS_BANK:#x}][0x300]", "LOP.AND R{register}, R31, {mask:#x}");
            }
            _ => code!(self, "LOP.AND R{register}, R{source}, {mask:#x}"),
        }
    }

    fn texture_operand(&mut self, inst: &Instruction, register: u32, operand: Operand, has_varying_offsets: bool) {
        let is_exact = matches!(inst.mnemonic(), Tld | Tlds | Txq);
        let (source, float, bits) = (self.integer(), 8 + self.dice.below(4), self.dice.bits() as u32);
        match operand {
            Operand::Handle => {}
            Operand::Layer if inst.mnemonic() == Tex && inst.is(Clamp) => {
                code!(self, "LOP32I.AND R{register}, R{source}, 0x7ff0001");
            }
            Operand::Layer => {
                let mask = self.dice.pick(&[1, 0x1_0001, 0x3_0003]);
                code!(self, "LOP.AND R{register}, R{source}, {mask:#x}");
            }
            Operand::LayerAndOffsets if has_varying_offsets => {
                code!(self, "LOP32I.AND R{register}, R{source}, 0x1899001")
            }
            Operand::LayerAndOffsets => {
                let layer_field = if inst.is(Clamp) { 0xc00 } else { 0x1000 };
                self.constant_offsets(31, bits);
                code!(self, "BFI R{register}, R{source}, {layer_field:#x}, R31");
            }
            Operand::Offsets if has_varying_offsets && is_exact => code!(self, "LOP.AND R{register}, R{source}, 0x111"),
            Operand::Offsets if has_varying_offsets && inst.mnemonic() == Tex => self.varying_offsets(register),
            Operand::Offsets if has_varying_offsets => code!(self, "MOV R{register}, R{source}"),
            Operand::Offsets => {
                let near = (0..3).map(|axis| self.dice.pick(&[0, 1, 1, 2, 15]) << (4 * axis)).sum();
                self.constant_offsets(register, if is_exact { near } else { bits });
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
        let varies = self.dice.chance(35);
        let mut handle = 255;
        for (first, operands) in OPERANDS.into_iter().zip(operands(inst)) {
            for (register, operand) in (first..).zip(operands) {
                self.texture_operand(inst, register, operand, varies);
                handle = if operand == Operand::Handle { register } else { handle };
            }
        }
        let usage = match inst.spelling(Offsets) {
            "PTP" if !varies => "with four offsets",
            "AOFFI" if varies && inst.mnemonic() == Tex => "with varying offsets",
            _ => "",
        };
        (handle, usage)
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
        if !self.has_room_for_handles() {
            return self.arithmetic();
        }
        let mut word = self.meaningful_word();
        let (inst, [a, b]) = (word.at(0), OPERANDS);
        let route = if inst.has(Handle) { Route::Plain } else { Route::draw(&mut self.dice) };
        let (mnemonic, listing) = (inst.mnemonic(), self.listing(&inst, route.may_index_pool()));
        let (register, usage) = if is_surface(&inst) {
            self.surface_operands(&inst);
            (b + 4, if is_written(&inst) { "written" } else { "" })
        } else {
            self.texture_operands(&inst)
        };
        let (dest2, mask) = match mnemonic {
            Texs | Tlds if self.dice.chance(50) => (255, self.dice.below(8)),
            Texs | Tlds | Tld4s => (EXHIBITS + 2, self.dice.below(5)),
            Tmml if self.dice.chance(70) => (255, self.dice.range(1..=3)),
            Txq if inst.spelling(Mode) != "DIMENSION" && self.dice.chance(70) => (255, 4),
            _ => (255, self.dice.range(1..=20).min(15)),
        };
        // P6 holds in one lane, so that no two write a texel.
        let guard = if is_written(&inst) { 6 } else { 7 };
        let fields =
            [(Dest, EXHIBITS), (Dest2, dest2), (A, a), (B, b), (Data, b), (C, register), (Mask, mask), (Guard, guard)];
        fields.into_iter().for_each(|(name, value)| word.set(name, value));
        if inst.has(Handle) {
            word.set(Handle, self.handle(&listing, usage));
            self.word(word);
        } else {
            self.with_handle(register, route, (&listing, usage), |this| this.word(word));
        }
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
