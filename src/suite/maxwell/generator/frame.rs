//! The start and the end of a program in each stage, and the instructions that only some stages have.
//!
//! R24 and R25 point to a compute lane's results, R26 holds a number that differs between lanes, R27 is where a lane's
//! own memory starts, and R34 is the handle of the vertex that a geometry shader writes.

use super::{EXHIBITS, Need, Writer, code};
use crate::ir::{Scalar, Stage};
use crate::suite::generator::dice::Dice;

/// The bank of the numbers that programs work on.
pub const BANK: u32 = 2;
const REGION_WORDS: u32 = 20;
/// What a lane has of shared and of global memory.
pub const OWN_BYTES: u32 = 48;
const RESULT_BYTES: u32 = 128;
const MAX_VERTICES: u32 = 4;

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

    /// The whole text.
    pub(super) fn finish(mut self, dice: Dice) -> String {
        self.dice = dice;
        self.write_results();
        code!(self, "EXIT");
        let body = std::mem::take(&mut self.code);
        self.find_lane();
        self.set_up_registers();
        self.set_up_memory();
        if !self.jump_targets.is_empty() {
            self.directives.insert(format!(".bank 1 0x0 {}", self.jump_targets.join(" ")));
        }
        let keys = self.keys();
        let directives: String = self.directives.iter().map(|line| format!("{line}\n")).collect();
        let subroutines: String = self.subroutines.iter().map(|subroutine| subroutine.2.as_str()).collect();
        format!("maxwell {}{keys}\n{directives}{}{body}{subroutines}", self.stage, self.code)
    }

    fn keys(&mut self) -> String {
        let attributes = "inputs=0x70..0xb0 outputs=0x70..0xe0";
        let dice = &mut self.dice;
        let own = match self.stage {
            Stage::Vertex => "inputs=0x80..0xb0,0x2fc outputs=0x70..0xe0,0x2c0..0x2c8".to_owned(),
            Stage::TessControl => format!("{attributes} patch_words=52 output_vertices={}", dice.range(1..=4)),
            Stage::TessEval => {
                let (primitive, spacing) =
                    (dice.pick(&["isolines", "triangles", "quads"]), dice.pick(&["equal", "fractional_odd"]));
                format!(
                    "inputs=0x70..0xb0,0x2f0..0x2f8 outputs=0x70..0xe0 tess_primitive={primitive} tess_spacing={spacing}"
                )
            }
            Stage::Geometry => {
                let (topology, invocations) =
                    (dice.pick(&["points", "line_strip", "triangle_strip"]), dice.range(1..=2));
                format!(
                    "{attributes} output_topology={topology} output_vertices={MAX_VERTICES} invocations={invocations}"
                )
            }
            Stage::Fragment => {
                let (colours, more) = dice.pick(&[
                    (0xff_ffff, ""),
                    (0xff_ffff, ""),
                    (0xfff_f0ff, ""),
                    (0xff_f5ff, ""),
                    (0xf_ffff, " sample_mask depth"),
                ]);
                format!("inputs=0x70..0xa0 no_perspective=0xa0..0xb0 smooth=0xb0..0xc0 colours={colours:#x}{more}")
            }
            Stage::Compute => format!(
                "workgroup_size={} shared={}",
                self.workgroup_size,
                OWN_BYTES * self.workgroup_size * self.workgroups
            ),
        };
        format!(" {own}{}", if self.needs.contains(&Need::Local) { " local=48" } else { "" })
    }

    fn find_lane(&mut self) {
        match self.stage {
            Stage::Compute => {
                let ([low, high], size) = (self.address_of(0), self.workgroup_size);
                self.directives.insert(format!(".buffer 0 0*{}", size * self.workgroups * RESULT_BYTES / 4));
                code!(self, "S2R R26, 0x21", "S2R R31, 0x25", "XMAD.U.U R26, R31, {size}, R26", "ISETP.EQ P6, R26, RZ");
                code!(self, "IMUL.U.U R27, R26, {OWN_BYTES}", "ISCADD.CC R24, R26, {low}, 7", "IADD.X R25, RZ, {high}");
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
                    self.directives.insert(format!(".buffer 1{numbers} 0x8001fe7f*{rest}"));
                }
                Need::Tables => {
                    let tables = [2, 3].map(|buffer| format!(".buffer {buffer}{}", self.numbers(8, Scalar::I32)));
                    self.directives.extend(tables);
                }
            }
        }
    }

    fn write_results(&mut self) {
        code!(self, "P2R.PR R18, RZ, 0x1f", "P2R.FLAGS R19, RZ, 0xf");
        let vertex = if self.stage == Stage::Geometry { "R34" } else { "RZ" };
        for first in (0..EXHIBITS + 4).step_by(4) {
            let (offset, address) = (4 * first, 0x80 + 4 * first);
            match self.stage {
                Stage::Compute => code!(self, "STG.E.128 [R24+{offset:#x}], R{first}"),
                Stage::Fragment => {}
                _ => code!(self, "AST.128 [{address:#x}], {vertex}, R{first}"),
            }
        }
        if self.stage < Stage::Fragment {
            code!(self, "AST.128 [0x70], {vertex}, R8");
        }
        match self.stage {
            Stage::Vertex if self.dice.chance(20) => code!(self, "AST.64 [0x2c0], RZ, R10"),
            Stage::TessControl => code!(
                self,
                "@P6 AST.P.128 [0x0], RZ, R8",
                "@P6 AST.P.64 [0x10], RZ, R8",
                "@P6 AST.P.128 [0xc0], RZ, R0"
            ),
            Stage::Geometry => {
                let op = self.dice.pick(&["EMIT", "EMIT_THEN_CUT"]);
                code!(self, "OUT.{op} R34, R34, RZ");
            }
            _ => {}
        }
    }

    /// Leaves in R35 the handle of one of the primitive's vertices, as compilers work it out.
    fn vertex_handle(&mut self) {
        code!(self, "S2R R31, 0x1d", "BFE.U32 R35, R31, 0x810", "LOP.AND R31, R31, 0xff", "IMUL.U.U R31, R31, R35");
        if self.dice.chance(50) {
            code!(self, "IADD R35, R35, -1", "IADD R31, R31, R35");
        }
        code!(self, "ISBERD R35, R31");
    }

    pub(super) fn stage_specific(&mut self) {
        let (dest, source, exhibit, guard) = (self.integer(), self.integer(), self.exhibit(), self.guard());
        let (component, centroid) = (4 * self.dice.below(4), self.dice.pick(&["", ".CENTROID"]));
        let (address, float) = (0x80 + component + 16 * self.dice.below(2), 8 + self.dice.below(4));
        match (self.stage, self.dice.below(6)) {
            (Stage::Compute, _) => {
                let number = self.dice.pick(&[0x20, 0x21, 0x22, 0x23, 0x25, 0x26, 0x27]);
                code!(self, "{guard}S2R R{dest}, {number:#x}");
            }
            (Stage::Fragment, 0) => code!(self, "{guard}IPA.CONSTANT R{dest}, [{address:#x}], RZ, RZ"),
            (Stage::Fragment, 1) => code!(
                self,
                "LOP.AND R31, R{source}, 0x1c",
                "IADD R31, R31, 0x80",
                "IPA.IDX.CONSTANT R{dest}, [R31], RZ, RZ"
            ),
            (Stage::Fragment, 2 | 3) => {
                let (address, saturate) = (0xa0 + component, self.dice.pick(&["", "", ".SAT"]));
                code!(self, "{guard}IPA.PASS{centroid}{saturate} R{float}, [{address:#x}], RZ, RZ");
            }
            (Stage::Fragment, _) => {
                let (address, mode) = (0xb0 + component, if self.dice.chance(25) { ".OFFSET" } else { centroid });
                code!(
                    self,
                    "IPA.PASS{mode} R31, [0x7c], RZ, R{source}",
                    "MUFU.RCP R31, R31",
                    "IPA{mode} R{exhibit}, [{address:#x}], R31, R{source}"
                );
            }
            (Stage::Geometry, 0 | 1) if self.scope.depth == 0 && self.vertices + 1 < MAX_VERTICES => {
                self.vertices += 1;
                self.write_results();
            }
            (Stage::Geometry, 2) => code!(self, "{guard}OUT.CUT R34, R34, RZ"),
            (Stage::TessEval, 0 | 1) => {
                let address = 0xc0 + component;
                code!(self, "ALD.P R{dest}, [{address:#x}], RZ", "ALD.P R{float}, [{component:#x}], RZ");
            }
            (_, choice) => {
                let vertex = if self.stage == Stage::Vertex { "RZ" } else { "R35" };
                if self.stage != Stage::Vertex {
                    self.vertex_handle();
                }
                match (choice, dest & !1) {
                    (3, _) => code!(
                        self,
                        "LOP.AND R31, R{source}, 0x1c",
                        "AL2P R31, [R31+0x80]",
                        "ALD R{dest}, [R31], {vertex}"
                    ),
                    (4, pair) => code!(self, "{guard}ALD.64 R{pair}, [0x88], {vertex}"),
                    _ => code!(self, "{guard}ALD R{dest}, [{address:#x}], {vertex}"),
                }
            }
        }
    }
}
