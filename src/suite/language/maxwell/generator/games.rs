//! Forms that games' code has and uam's lacks, and that concern a stage as a whole.

use super::{Need, Writer, code};
use shadewright_recompiler::ir::Stage;

impl Writer {
    pub(super) fn form_of_games(&mut self) {
        let (dest, guard) = (self.integer(), self.guard());
        match self.dice.below(9) {
            0 | 1 if self.stage < Stage::Fragment => self.vote_on_culling(),
            0..4 if self.stage == Stage::Fragment && self.is_uniform() => self.kill_in_loop(),
            0..5 => {
                let number = self.dice.pick(&[0x02, 0x0f, 0x12, 0x1c, 0x1d, 0x1e, 0x21, 0x28, 0x28, 0x32, 0x50, 0x52]);
                let mnemonic = self.dice.pick(&["S2R", "S2R", "CS2R"]);
                code!(self, "{guard}{mnemonic} R{dest}, {number:#x}");
            }
            5 => {
                code!(self, "SAM");
                self.arithmetic();
                code!(self, "RAM");
            }
            6 if self.is_uniform() => {
                let form =
                    self.dice.pick(&["SYNC 1, 0", "SYNC 0, 0x20", "SYNCALL 0, 0", "ARV 1, 0x40", "RED.AND 0, 0"]);
                code!(self, "BAR.{form}");
            }
            _ => self.unknown_instruction(dest),
        }
        self.observe(dest, 1);
    }

    fn vote_on_culling(&mut self) {
        let (mask, dest) = (self.dice.below(1 << 28), self.integer());
        let test = self.dice.pick(&["FCSM_TR", "FCSM_TR", "FCSM_TA", "FCSM_MX", "CSM_TR", "CSM_TA", "CSM_MX"]);
        code!(self, "VOTE.VTG {mask:#x}");
        match self.dice.below(3) {
            0 => code!(self, "EXIT.{test}"),
            1 => code!(self, "CSET.{test} R{dest}"),
            _ => {
                let culled = self.label("culled");
                code!(self, "BRA.{test} {culled}", "IADD R{dest}, R{dest}, 1", "{culled}:");
            }
        }
    }

    /// The derivative after the loop needs the lanes that were killed in it.
    fn kill_in_loop(&mut self) {
        let (head, source, exhibit, x) = (self.label("loop"), self.integer(), self.exhibit(), 8 + self.dice.below(4));
        code!(self, "MOV32I R28, 3", "{head}:", "BFE.U32 R31, R{source}, 0x300", "ISETP.EQ P5, R31, R28", "@P5 KIL");
        let is_endless = self.dice.chance(10);
        if is_endless {
            // Only the KIL takes a lane that gets there out of the loop.
            code!(self, "@P5 BRA {head}");
        }
        code!(self, "IADD R28, R28, -1", "ISETP.GT P5, R28, RZ", "@P5 BRA {head}");
        if is_endless {
            self.has_lost_lanes = true;
            return;
        }
        code!(self, "SHFL.BFLY R31, R{x}, 1, 0x1c03", "FSWZADD R{exhibit}, R31, R{x}, 0x99");
    }

    fn unknown_instruction(&mut self, dest: u32) {
        self.needs.insert(Need::Leniency);
        let guard = self.dice.pick(&[7, 7, 0, 9]);
        // No opcode, a reserved function of MUFU, B2R and GETLMEMBASE.
        let opcode: u64 = self.dice.pick(&[0xffff << 48, 0x5080 << 48 | 15 << 20, 0xf0b8 << 48, 0xe2d0 << 48]);
        let word = opcode | u64::from(guard << 16 | dest);
        code!(self, ".word {word:#018x}");
    }

    /// Puts the body of a fragment shader, which no lane leaves early, into an interlock. Its routines have four
    /// registers from `low` on, and the two after those to work in.
    pub(super) fn interlocked(&mut self, body: &str) -> String {
        self.needs.insert(Need::Interlock);
        let low = 48 + 2 * self.dice.below(4);
        let [high, turn, step, x, y] = [1, 2, 3, 4, 5].map(|distance| low + distance);
        let outer = std::mem::take(&mut self.code);
        code!(self, "counter:", "S2R R{x}, 0xf", "S2R R{y}, 0x1c", "SHR.U32.W R{turn}, R{x}, 16");
        code!(
            self,
            "LOP32I.AND R{step}, R{x}, 0xfe00",
            "IADD32I R{step}, R{step}, 0x200",
            "LOP32I.AND R{x}, R{x}, 0xff"
        );
        if self.dice.chance(50) {
            code!(self, "BFI R{x}, R{y}, 0x808, R{x}");
        } else {
            code!(self, "LOP32I.AND R{y}, R{y}, 0xff", "ISCADD R{x}, R{y}, R{x}, 8");
        }
        code!(self, "ISCADD.CC R{low}, R{x}, c[0x0][0x650], 2", "IADD.X R{high}, RZ, c[0x0][0x654]", "RET");

        code!(self, "elect:", "S2R R{x}, 0x13", "S2R R{y}, 0x0", "LOP.PASS_B R{x}, RZ, ~R{x}");
        code!(self, "ISETP.NE.U32 P5, R{x}, RZ", "VOTE.ANY PT, R{x}, P5", "FLO.U32 R{x}, R{x}");
        code!(self, "ISETP.EQ.U32 P5, R{x}, R{y}", "RET");

        code!(self, "lock:", "CAL elect", "@!P5 RET");
        for (label, end) in [("first_look", "@P5 RET"), ("spin", "@!P5 BRA spin")] {
            code!(self, "{label}:", "LDG.E.CG R{x}, [R{low}]", "SHR.U32.W R{x}, R{x}, 16");
            code!(self, "ISETP.EQ.U32 P5, R{x}, R{turn}", "{end}");
        }
        code!(self, "RET");

        code!(self, "unlock:", "CAL elect", "@!P5 RET", "MEMBAR.VC", "S2R R{x}, 0x13", "ISETP.NE.U32 P5, R{x}, RZ");
        code!(self, "@P5 RET", "VOTE.ALL PT, R{x}, PT", "FLO.U32 R{y}, R{x}", "S2R R{turn}, 0x0");
        code!(self, "ISETP.EQ.U32 P5, R{y}, R{turn}", "POPC R{x}, R{x}", "XMAD.U.U R{x}, R{step}, R{x}, RZ");
        code!(self, "@P5 RED.ADD.E [R{low}], R{x}", "RET");
        let routines = std::mem::replace(&mut self.code, outer);
        self.subroutines.push(("counter".to_owned(), 0, routines));
        format!("    CAL counter\n    IADD.CC RZ, R1, -R2\n    CAL lock\n{body}    CAL unlock\n")
    }
}
