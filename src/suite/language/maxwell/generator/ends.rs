//! Accesses before, across and past the ends of small buffers, whose pointers are in the driver's table and outside it.

use super::{Need, Writer, code};
use crate::language::maxwell::Word;
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{Mnemonic, Name};
use shadewright_recompiler::ir::Stage;

/// None is a whole number of vectors long, and each starts where a host may be unable to bind it.
const BUFFERS: [&str; 3] = [
    ".buffer 5+0xd0 0x11 0x22 0x33 0x44 0x55 0x66 0x77",
    ".buffer c[0x4][0x18]+0x20 0x3f800000 2 3 4 5 6 7 8 0x40000000 10",
    ".buffer c[0x5][0x40]+0x50 0x81 0x82 0x83 0x84 0x85",
];

impl Writer {
    pub(super) fn near_an_end(&mut self) {
        let mnemonic = match self.stage {
            Stage::Compute => self.dice.pick(&[Ldg, Ldg, Ld, Stg, Stg, St, Atom, Red]),
            _ => self.dice.pick(&[Ldg, Ld]),
        };
        self.access(mnemonic, Self::address_near_an_end);
    }

    /// The words of the address of one of the buffers.
    fn small_buffer(&mut self) -> [String; 2] {
        let which = self.dice.index(BUFFERS.len());
        self.directives.insert(BUFFERS[which].to_owned());
        match which {
            0 => self.address_of(5),
            1 => ["c[0x4][0x18]", "c[0x4][0x1c]"].map(str::to_owned),
            _ => ["c[0x5][0x40]", "c[0x5][0x44]"].map(str::to_owned),
        }
    }

    fn address_near_an_end(&mut self, _: Mnemonic, word: &mut Word, mask: u32, offset: u32) -> u32 {
        let ([low, high], condition, source) = (self.small_buffer(), self.condition(), self.integer());
        code!(self, "MOV R32, {low}", "MOV R33, {high}");
        match self.dice.below(10) {
            0 | 1 => {
                let [low, high] = self.small_buffer();
                code!(self, "SEL R32, R32, {low}, {condition}", "SEL R33, R33, {high}, {condition}");
            }
            2 => {
                self.needs.insert(Need::Local);
                code!(self, "STL.64 [0x28], R32", "LDL.64 R32, [0x28]");
            }
            _ => {}
        }
        // The float atomics have one word to themselves.
        let is_float = word.at(0).spelling(Name::Type).starts_with('F');
        let distance = if is_float { 0 } else { self.dice.pick(&[0, 0, 16, -16, -32, 0x100]) };
        if !is_float && self.dice.chance(65) {
            let mask = mask | self.dice.pick(&[0x10, 0x10, 0x30, 0x8000_0000, 0x4000_0010]);
            code!(self, "LOP32I.AND R31, R{source}, {mask:#x}", "SHR R35, R31, 31");
            code!(self, "IADD.CC R32, R32, R31", "IADD.X R33, R33, R35");
        }
        word.set(Name::A, 32);
        word.set(Name::Wide, 1);
        if self.stage == Stage::Compute {
            // P6 holds in one lane, so that no two race.
            word.set(Name::Guard, 6);
        }
        offset.wrapping_add_signed(distance)
    }
}
