//! Loads, stores and atomics. A lane writes only to a part of each memory that is its own, but for sums that all share.

use super::frame::{BANK, OWN_BYTES};
use super::{Need, Writer, code};
use crate::front::maxwell::encoding::{Mnemonic, Mnemonic::*, Name};
use crate::ir::Stage;
use crate::suite::maxwell::Word;
use crate::suite::maxwell::evaluator::result_registers;

impl Writer {
    pub(super) fn memory(&mut self) {
        let anywhere = [Ldc, Ldc, Ldl, Stl, Ldg, Ld];
        let in_compute = [Ldc, Ldl, Stl, Lds, Sts, Ldg, Ldg, Ld, Stg, Stg, St, Atom, Atoms, Red];
        if self.stage == Stage::Compute && self.dice.chance(12) {
            return self.share();
        }
        let mnemonic =
            if self.stage == Stage::Compute { self.dice.pick(&in_compute) } else { self.dice.pick(&anywhere) };
        let mut word = self.documented_word(mnemonic, |_, word| word);
        // The front end documents that it refuses these, so they are left to the streams that may be refused.
        while mnemonic == Atoms && result_registers(&word.at(0)) == 2 {
            word = self.documented_word(mnemonic, |_, word| word);
        }
        let inst = word.at(0);
        let (registers, is_float) = (result_registers(&inst), inst.spelling(Name::Type) == "F32");
        let bytes = match inst.spelling(Name::Size) {
            "U8" | "S8" => 1,
            "U16" | "S16" => 2,
            _ => 4 * registers,
        };
        let sources = if inst.spelling(Name::Mode) == "CAS" { 2 * registers } else { registers };
        for (name, count) in [(Name::Dest, registers), (Name::Data, registers), (Name::B, sources)] {
            word.set(name, if is_float { 8 + self.dice.below(4) } else { self.integer() / count * count });
        }
        // One word is kept for floats, whose NaNs would spoil the integers.
        let (mask, offset) = if is_float {
            (0, 32)
        } else {
            (self.dice.pick(&[0, 15]) & !(bytes - 1), self.dice.below(16 / bytes + 1) * bytes)
        };
        let offset = self.address(mnemonic, &mut word, mask, offset);
        word.set(Name::Offset, if mnemonic == Atoms { offset / 4 } else { offset });
        if self.dice.chance(12) {
            word.set(Name::Guard, self.dice.below(5));
        }
        self.word(word);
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
                code!(self, "IADD32I R31, {index}, 0x10000");
                word.set(Name::A, 31);
                word.set(Name::Bank, BANK - 1);
            }
            Ldc => word.set(Name::Bank, BANK),
            Ldl | Stl => drop(self.needs.insert(Need::Local)),
            Lds | Sts | Atoms => {
                self.needs.insert(Need::Shared);
                code!(self, "IADD R31, R27, {index}");
                word.set(Name::A, 31);
            }
            _ => {
                let is_own = !matches!(mnemonic, Ldg | Ld) || self.stage == Stage::Compute && self.dice.chance(50);
                self.pointer(is_own, index);
                word.set(Name::A, 32);
                word.set(Name::Wide, 1);
                if self.dice.chance(15) {
                    code!(self, "IADD.CC R32, R32, 0x40", "IADD.X R33, R33, RZ");
                    return offset.wrapping_sub(0x40);
                }
            }
        }
        offset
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
        match (self.dice.below(6), self.condition()) {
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
