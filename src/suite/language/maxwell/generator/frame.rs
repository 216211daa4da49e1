//! The start and the end of a program in each stage.
//!
//! R24 and R25 point to a compute lane's results, R26 holds a number that differs between lanes, R27 is where a lane's
//! own memory starts, and R34 is the handle of the vertex that a geometry shader writes.

use super::{EXHIBITS, Need, Writer, code};
use shadewright_recompiler::ir::{Scalar, Stage};
use shadewright_spirv::dice::Dice;

/// The bank of the numbers that programs work on.
pub const BANK: u32 = 2;
const REGION_WORDS: u32 = 20;
/// What a lane has of shared and of global memory.
pub const OWN_BYTES: u32 = 48;
/// A compute lane's results: its registers at the end, and then what it has stored on the way.
const RESULT_BYTES: u32 = 256;
const FIRST_OBSERVED: u32 = EXHIBITS + 4;

/// Ways to get at least 48 bytes of local memory.
const LOCAL_KEYS: [&str; 5] = [" local=48", " local=48", " local=36", " local=16 local_high=16 call_stack=512", ""];

/// Where the bank has numbers of a type.
pub fn region(scalar: Scalar) -> u32 {
    4 * REGION_WORDS
        * [Scalar::F32, Scalar::F64, Scalar::F16]
            .iter()
            .position(|&own| own == scalar)
            .map_or(0, |index| index as u32 + 1)
}

impl Writer {
    fn numbers(&mut self, count: u32, scalar: Scalar) -> String {
        self.dice.words(count, Some(scalar)).0.iter().map(|word| format!(" {word:#x}")).collect()
    }

    /// The whole text. With `start`, the program is to be read from that place in a file.
    pub(super) fn finish(mut self, dice: Dice, start: Option<u32>) -> String {
        self.dice = dice;
        if self.stage != Stage::Compute {
            self.stage_specific();
        }
        self.write_results();
        let mut body = std::mem::take(&mut self.code);
        if self.stage == Stage::Fragment && !self.has_lost_lanes && self.dice.chance(12) {
            body = self.interlocked(&body);
        }
        body += "    EXIT\n";
        self.find_lane();
        self.set_up_registers();
        self.set_up_memory();
        if !self.jump_targets.is_empty() {
            self.directives.insert(format!(".bank 1 0x0 {}", self.jump_targets.join(" ")));
        }
        let keys = self.keys() + &start.map(|start| format!(" dksh={start:#x}")).unwrap_or_default();
        let directives: String = self.directives.iter().map(|line| format!("{line}\n")).collect();
        let subroutines: String = self.subroutines.iter().map(|subroutine| subroutine.2.as_str()).collect();
        format!("maxwell {}{keys}\n{directives}{}{body}{subroutines}", self.stage, self.code)
    }

    fn keys(&mut self) -> String {
        let (size, [y, z]) = (self.workgroup_size, self.rows);
        let own = match self.stage {
            Stage::Compute => {
                // A program gets 4 KiB if it asks for none.
                let needed = OWN_BYTES * size * self.workgroups;
                let shared = if needed <= 4096 && self.dice.chance(10) { 0 } else { needed };
                format!("workgroup_size={}x{y}x{z} shared={shared}", size / y / z)
            }
            _ => self.graphics_keys(),
        };
        let local = self.dice.pick(&LOCAL_KEYS);
        let more = [(Need::Local, local), (Need::Leniency, " lenient"), (Need::Interlock, " interlock")];
        let more: String = more.into_iter().filter(|(need, _)| self.needs.contains(need)).map(|(_, key)| key).collect();
        format!(" {own}{more}")
    }

    fn find_lane(&mut self) {
        match self.stage {
            Stage::Compute => {
                let ([low, high], size) = (self.address_of(0), self.workgroup_size);
                self.directives.insert(format!(".buffer 0 0*{}", size * self.workgroups * RESULT_BYTES / 4));
                let [y, z] = self.rows;
                code!(self, "S2R R26, 0x21");
                let groups = [0x25, 0x26, 0x27].map(|register| (register, size, self.workgroups));
                for (register, step, count) in [(0x22, size / y / z, y), (0x23, size / z, z)].into_iter().chain(groups)
                {
                    if count > 1 {
                        code!(self, "S2R R31, {register:#x}", "XMAD.U.U R26, R31, {step}, R26");
                    }
                }
                code!(self, "ISETP.EQ P6, R26, RZ", "IMUL.U.U R27, R26, {OWN_BYTES}");
                code!(self, "ISCADD.CC R24, R26, {low}, 8", "IADD.X R25, RZ, {high}");
                if self.has_edges {
                    self.set_up_edges();
                }
            }
            Stage::Vertex => code!(self, "ALD R26, [0x2fc], RZ"),
            Stage::Fragment => code!(self, "IPA.CONSTANT R26, [0x80], RZ, RZ"),
            Stage::TessEval => code!(self, "ALD.O R26, [0x2f0], RZ", "SHR R26, R26, 21"),
            Stage::TessControl | Stage::Geometry => {
                self.vertex_handle();
                code!(
                    self,
                    "ALD R26, [0x80], R35",
                    "S2R R31, 0x11",
                    "IADD R26, R26, R31",
                    "ISETP.EQ P6, R31, RZ",
                    "MOV R34, RZ"
                );
            }
        }
    }

    /// Most pairs of registers get numbers that differ between lanes, and the rest get constants.
    fn set_up_registers(&mut self) {
        code!(self, "LOP.AND R26, R26, 7", "SHL R26, R26, 3");
        for (scalar, registers) in
            [(Scalar::I32, 0..8), (Scalar::F32, 8..12), (Scalar::F64, 12..16), (Scalar::F16, 16..18)]
        {
            let (start, numbers) = (region(scalar), self.numbers(REGION_WORDS, scalar));
            self.directives.insert(format!(".bank {BANK} {start:#x}{numbers}"));
            for (low, step) in registers.step_by(2).zip([0, 1, 2, 5]) {
                let (high, offset, words) = (low + 1, start + 8 * step, self.dice.words(2, Some(scalar)).0);
                let (first, second) = (words[0], words[1]);
                if self.dice.chance(85) {
                    code!(self, "LDC.64 R{low}, c[{BANK:#x}][R26+{offset:#x}]");
                } else {
                    code!(self, "MOV32I R{low}, {first:#x}", "MOV32I R{high}, {second:#x}");
                }
            }
        }
        code!(self, "XMAD.U.U R31, R26, 0x9e37, R0", "R2P.PR R31.B1, 0x1f", "IADD.CC RZ, R1, -R2");
        for register in 18..EXHIBITS + 4 {
            code!(self, "MOV R{register}, RZ");
        }
    }

    fn set_up_memory(&mut self) {
        for need in self.needs.clone() {
            match need {
                Need::Local => code!(self, "STL.128 [0x0], R0", "STL.128 [0x10], R4"),
                Need::Shared => code!(self, "STS.128 [R27], R4", "STS.128 [R27+0x10], R0", "STS [R27+0x20], R8"),
                Need::Scratch => {
                    let (numbers, rest) = (
                        self.numbers(OWN_BYTES / 4, Scalar::I32),
                        OWN_BYTES / 4 * self.workgroup_size * self.workgroups,
                    );
                    self.directives.insert(format!(".buffer 1+0x10{numbers} 0x8001fe7f*{rest}"));
                }
                Need::Leniency | Need::Interlock => {}
                Need::Tables => {
                    let tables =
                        [2, 3, 16].map(|buffer| format!(".buffer {buffer}+0x30{}", self.numbers(8, Scalar::I32)));
                    self.directives.extend(tables);
                }
            }
        }
    }

    pub(super) fn write_results(&mut self) {
        code!(self, "P2R.PR R18, RZ, 0x1f", "P2R.FLAGS R19, RZ, 0xf");
        match self.stage {
            Stage::Compute => {
                for (first, offset) in (0..FIRST_OBSERVED).step_by(4).map(|first| (first, 4 * first)) {
                    code!(self, "STG.E.128 [R24+{offset:#x}], R{first}");
                }
            }
            Stage::Fragment => {}
            _ => self.write_vertex(),
        }
    }

    /// In a compute shader, stores registers where no later statement hides them, until the places run out.
    pub(super) fn observe(&mut self, first: u32, count: u32) {
        if self.stage != Stage::Compute || first == 255 {
            return;
        }
        for register in first..first + count {
            let offset = 4 * (FIRST_OBSERVED + self.observed % (RESULT_BYTES / 4 - FIRST_OBSERVED));
            self.observed += 1;
            code!(self, "STG.E [R24+{offset:#x}], R{register}");
        }
    }
}
