//! Loads, stores and atomics. A lane writes only to a part of each memory that is its own, but for sums that all share.

use super::frame::{BANK, OWN_BYTES};
use super::{Need, Writer, code};
use crate::language::maxwell::Word;
use crate::language::maxwell::evaluator::result_registers;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{Mnemonic, Name};
use shadewright_recompiler::ir::Stage;

impl Writer {
    pub(super) fn memory(&mut self) {
        let anywhere = [Ldc, Ldc, Ldl, Stl, Ldg, Ld];
        let in_compute = [Ldc, Ldl, Stl, Lds, Sts, Ldg, Ldg, Ld, Stg, Stg, St, Atom, Atoms, Red];
        if self.stage == Stage::Compute && self.dice.chance(12) {
            return self.share();
        }
        if self.dice.chance(6) {
            return self.walk();
        } else if self.stage == Stage::Fragment && self.dice.chance(10) {
            return self.count();
        } else if self.stage == Stage::Vertex && self.dice.chance(30) {
            return self.draw_parameter();
        } else if self.dice.chance(20) {
            return self.near_an_end();
        }
        let mnemonic =
            if self.stage == Stage::Compute { self.dice.pick(&in_compute) } else { self.dice.pick(&anywhere) };
        self.access(mnemonic, Self::address);
    }

    /// An instruction of any size and kind. `address` is as [`Writer::address`].
    pub(super) fn access(&mut self, mnemonic: Mnemonic, address: fn(&mut Self, Mnemonic, &mut Word, u32, u32) -> u32) {
        let mut word = self.documented_word(mnemonic, |_, word| word);
        let inst = word.at(0);
        let (registers, is_float) = (result_registers(&inst), inst.spelling(Name::Type).starts_with('F'));
        let bytes = match inst.spelling(Name::Size) {
            "U8" | "S8" => 1,
            "U16" | "S16" => 2,
            _ => 4 * registers,
        };
        let sources = if inst.spelling(Name::Mode).starts_with("CAS") { 2 * registers } else { registers };
        for (name, count) in [(Name::Dest, registers), (Name::Data, registers), (Name::B, sources)] {
            let register = match inst.spelling(Name::Type) {
                "F32" => 8 + self.dice.below(4),
                "F16X2" if name == Name::Dest => self.exhibit(),
                "F16X2" => 16,
                _ => self.integer() / count * count,
            };
            word.set(name, register);
        }
        // One word is kept for floats, whose NaNs would spoil the integers.
        let (mask, offset) = if is_float {
            (0, 32)
        } else {
            (self.dice.pick(&[0, 15]) & !(bytes - 1), self.dice.below(16 / bytes + 1) * bytes)
        };
        let offset = address(self, mnemonic, &mut word, mask, offset);
        word.set(Name::Offset, if mnemonic == Atoms { offset / 4 } else { offset });
        if word.at(0).get(Name::Guard) == 7 && self.dice.chance(12) {
            word.set(Name::Guard, self.dice.below(5));
        }
        self.word(word);
        self.observe(word.at(0).get_or(Name::Dest, 255), registers);
    }

    /// A pointer that goes round a loop, and may come back pointing into the other table.
    fn walk(&mut self) {
        self.needs.insert(Need::Tables);
        let (head, sum, first) = (self.label("walk"), self.integer(), self.dice.range(2..=3));
        let ([low, _], [other, _]) = (self.address_of(first), self.address_of(first ^ 1));
        code!(self, "LDC.64 R32, {low}", "MOV32I R35, 3", "{head}:", "LDG.E R31, [R32]", "IADD R{sum}, R{sum}, R31");
        if self.dice.chance(50) {
            let guard = self.guard();
            code!(self, "{guard}LDC.64 R32, {other}");
        }
        code!(self, "IADD.CC R32, R32, 4", "IADD.X R33, R33, RZ");
        code!(self, "IADD R35, R35, -1", "ISETP.GT P5, R35, RZ", "@P5 BRA {head}");
        self.observe(sum, 1);
    }

    /// The first pixel counts in a word, which SPIR-V does only in a loop. So does the helper at (2, 1), to no effect.
    fn count(&mut self) {
        let [low, _] = self.address_of(4);
        self.directives.insert(".buffer 4 0*4".to_owned());
        code!(self, "IPA.PASS R31, [0x70], RZ, RZ", "IPA.PASS R35, [0x74], RZ, RZ", "FFMA R31, R35, 4.0, R31");
        code!(self, "FADD R31, R31, -5.5", "FSETP.EQ P5, |R31|, 3.0");
        code!(self, "LDC.64 R32, {low}", "MOV32I R31, 4", "@P5 RED.INC.E [R32+0x8], R31");
    }

    /// Computes the base of an access, with the bits in `mask` from a register, and gives the offset to add to it.
    fn address(&mut self, mnemonic: Mnemonic, word: &mut Word, mask: u32, offset: u32) -> u32 {
        let index = if mask == 0 { "RZ" } else { "R31" };
        if mask != 0 {
            let source = self.integer();
            code!(self, "LOP.AND R31, R{source}, {mask:#x}");
        }
        word.set(Name::A, if mask == 0 { 255 } else { 31 });
        match mnemonic {
            Ldc if word.at(0).is(Name::Mode) => {
                // A bank that is not known at translation is costly, since all are then read.
                let op = if self.dice.chance(25) { "IADD32I" } else { "LOP32I.OR" };
                code!(self, "{op} R31, {index}, 0x10000");
                word.set(Name::A, 31);
                word.set(Name::Bank, BANK - 1);
            }
            Ldc => word.set(Name::Bank, BANK),
            Ldl | Stl => {
                self.needs.insert(Need::Local);
                self.stray(word, index, &[0x40, 0x80, 0x8000_0000, 0xffff_ffc0]);
            }
            Lds | Sts | Atoms => {
                self.needs.insert(Need::Shared);
                code!(self, "IADD R31, R27, {index}");
                word.set(Name::A, 31);
                self.stray(word, "R31", &[0x1_0000, 0x8000_0000, 0xffff_0000]);
            }
            _ => {
                let is_own = !matches!(mnemonic, Ldg | Ld) || self.stage == Stage::Compute && self.dice.chance(50);
                self.pointer(is_own, index);
                word.set(Name::A, 32);
                word.set(Name::Wide, 1);
                if self.dice.chance(15) {
                    // Odd buffers start 0x100 before a multiple of 4 GiB.
                    let distance: u32 = self.dice.pick(&[0x40, 0x100]);
                    code!(self, "IADD.CC R32, R32, {distance:#x}", "IADD.X R33, R33, RZ");
                    return offset.wrapping_sub(distance);
                }
            }
        }
        offset
    }

    /// Now and then, makes some lanes add one of `distances` to the base of an access, and so leave the memory.
    fn stray(&mut self, word: &mut Word, base: &str, distances: &[u32]) {
        if self.dice.chance(20) {
            let (distance, condition) = (self.dice.pick(distances), self.condition());
            code!(self, "MOV R31, {base}", "@{condition} IADD32I R31, R31, {distance:#x}");
            word.set(Name::A, 31);
        }
    }

    /// Reads a word of bank 0 that stands for a parameter of the draw, or its neighbour.
    fn draw_parameter(&mut self) {
        let (register, which) = (self.integer(), self.dice.index(3));
        let (name, offset) = (["base_vertex", "base_instance", "draw_index"][which], 0x1640 + 4 * which);
        self.directives.insert(format!(".draw_parameter {name} 0 {offset:#x}"));
        let pair = offset & !7;
        match self.dice.below(3) {
            0 => code!(self, "LDC.64 R32, c[0x0][{pair:#x}]", "IADD R{register}, R32, -R33"),
            1 => code!(self, "LDC R{register}, c[0x0][{offset:#x}]"),
            _ => code!(self, "IADD R{register}, R{register}, c[0x0][{offset:#x}]"),
        }
    }

    /// Points R32 and R33 into the lane's own memory, or into one of two tables. Some cannot be traced to a buffer.
    fn pointer(&mut self, is_own: bool, index: &str) {
        self.needs.insert(if is_own { Need::Scratch } else { Need::Tables });
        let buffer = if is_own { 1 } else { self.dice.range(2..=3) };
        let [[low, high], [other_low, other_high]] = [buffer, buffer ^ 1].map(|buffer| self.address_of(buffer));
        let index = if is_own {
            code!(self, "IADD R31, R27, {index}");
            "R31"
        } else {
            index
        };
        match (self.dice.below(10), self.condition()) {
            (3, p) if !is_own => {
                code!(self, "LDC.64 R32, {low}", "@{p} LDC.64 R32, {other_low}");
                code!(self, "IADD.CC R32, R32, {index}", "IADD.X R33, R33, RZ");
            }
            (4, p) if !is_own => {
                let (skip, step) = (self.label("chosen"), self.dice.pick(&["RZ", index]));
                code!(self, "LDC.64 R32, {low}", "@{p} BRA {skip}", "LDC.64 R32, {other_low}", "{skip}:");
                code!(self, "IADD R32, R32, {step}");
            }
            (5, _) if !is_own => {
                // Past the driver's table, only the high word tells an address from a number.
                let [low, high] = self.address_of(16);
                code!(self, "IADD.CC R32, {index}, {low}", "IADD.X R33, RZ, {high}");
            }
            (6, _) if !is_own => code!(self, "MOV R32, {low}", "XMAD.U.U R32, {index}, 1, R32", "MOV R33, {high}"),
            (0, p) if !is_own => {
                code!(
                    self,
                    "MOV R32, {low}",
                    "MOV R33, {high}",
                    "SEL R32, R32, {other_low}, {p}",
                    "SEL R33, R33, {other_high}, {p}"
                );
                code!(self, "IADD.CC R32, R32, {index}", "IADD.X R33, R33, RZ");
            }
            (1, _) => code!(self, "LDC.64 R32, {low}", "IADD.CC R32, R32, {index}", "IADD.X R33, R33, RZ"),
            (2, _) => {
                self.needs.insert(Need::Local);
                code!(
                    self,
                    "IADD.CC R32, {index}, {low}",
                    "IADD.X R33, RZ, {high}",
                    "STL.64 [0x28], R32",
                    "LDL.64 R32, [0x28]"
                );
            }
            _ => code!(self, "IADD.CC R32, {index}, {low}", "IADD.X R33, RZ, {high}"),
        }
    }

    /// The constants that hold a buffer's address.
    pub(super) fn address_of(&self, buffer: u32) -> [String; 2] {
        let table = [0xb0, 0x250, 0x3f0, 0x590, 0x730, 0x140][self.stage as usize];
        [0, 4].map(|half| format!("c[0x0][{:#x}]", table + 16 * buffer + half))
    }

    /// Lanes read each other's shared memory between barriers, or all add to one word.
    fn share(&mut self) {
        let (register, guard, last) = (self.integer(), self.guard(), OWN_BYTES * (self.workgroup_size - 1));
        match self.dice.below(3) {
            0 if self.is_uniform() && self.workgroups == 1 => {
                self.needs.insert(Need::Shared);
                code!(
                    self,
                    "BAR.SYNC 0x0, 0x0",
                    "IADD R31, -R27, {last:#x}",
                    "LDS R{register}, [R31+0x4]",
                    "BAR.SYNC 0x0, 0x0"
                );
            }
            1 => {
                let [low, high] = self.address_of(4);
                self.directives.insert(".buffer 4 0*4".to_owned());
                code!(self, "MOV R32, {low}", "MOV R33, {high}", "{guard}RED.ADD.E [R32+0x4], R{register}");
            }
            _ => {
                let line = self.dice.pick(&[
                    "MEMBAR.CTA",
                    "MEMBAR.GL",
                    "MEMBAR.SYS",
                    "NOP",
                    "CCTL RZ, 0x6",
                    "DEPBAR 0x0, 0x0, 0x1",
                ]);
                self.line(line);
            }
        }
    }
}
