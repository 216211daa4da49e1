//! The statements that only some stages have, and those that look at other lanes.

use super::operands::Class;
use super::{LANE, SCRATCH, Writer, code};
use crate::language::textual::generate::{channel, mask};
use shadewright_recompiler::ir::Stage;

pub(super) const MAX_VERTICES: u32 = 4;

impl Writer<'_> {
    pub(super) fn stage_specific(&mut self) {
        match (self.stage, self.dice.below(10)) {
            (_, 0..3) | (Stage::Compute, _) => self.read_system_value(),
            (_, 3 | 4) => self.read_indexed_input(),
            (Stage::Fragment, _) => self.fragment_statement(),
            (Stage::Geometry, 5..9) if self.scope.depth == 0 && self.emitted_vertices + 1 < MAX_VERTICES => {
                self.emit_vertex();
            }
            (Stage::TessEval, 5..8) => {
                let (semantic, result) = (self.dice.pick(&["PATCH[0]", "PATCH[3]"]), self.exhibit());
                let index = self.input(semantic, false);
                code!(self, "MOV {result}, IN[{index}]");
            }
            (Stage::Vertex, _) => self.read_system_value(),
            _ => {
                let (vertex, index) = (self.any_vertex(), self.input("POSITION", true));
                let result = self.temporary(Class::Float);
                code!(self, "MOV {result}, IN[{vertex}][{index}]");
            }
        }
    }

    fn read_system_value(&mut self) {
        let values: &[_] = match self.stage {
            Stage::Vertex => &["INSTANCEID.x", "VERTEXID_NOBASE.x", "BASEVERTEX.x", "BASEINSTANCE.x", "DRAWID.x"],
            Stage::TessControl => &["VERTICESIN.x"],
            Stage::TessEval => &["VERTICESIN.x", "TESSCOORD.xyz", "TESSOUTER.xyzw", "TESSINNER.xy"],
            Stage::Geometry => &["INVOCATIONID.x"],
            Stage::Fragment => &["POSITION.xyzw", "SAMPLEID.x", "SAMPLEPOS.xy", "SAMPLEMASK.x", "HELPER_INVOCATION.x"],
            Stage::Compute => &[
                "GRID_SIZE.xyz",
                "BLOCK_SIZE.xyz",
                "SUBGROUP_SIZE.x",
                "SUBGROUP_INVOCATION.x",
                "SUBGROUP_EQ_MASK.xy",
                "SUBGROUP_GE_MASK.xy",
                "SUBGROUP_GT_MASK.xy",
                "SUBGROUP_LE_MASK.xy",
                "SUBGROUP_LT_MASK.xy",
            ],
        };
        let Some((semantic, mask)) = self.dice.pick(values).split_once('.') else { return };
        let (value, result) = (self.system_value(semantic), self.exhibit());
        code!(self, "MOV {result}.{mask}, {value}");
    }

    /// Inputs 3 and 4 are declared alike in every stage.
    fn read_indexed_input(&mut self) {
        let is_per_vertex = !matches!(self.stage, Stage::Vertex | Stage::Fragment);
        let vertex = if is_per_vertex { format!("[{}]", self.any_vertex()) } else { String::new() };
        let (address, result) = (self.address(1), self.temporary(Class::Integer));
        code!(self, "MOV {result}, IN{vertex}[{address}+3]");
    }

    pub(super) fn emit_vertex(&mut self) {
        let stream = self.number(0);
        self.emitted_vertices += 1;
        self.write_vertex();
        code!(self, "EMIT {stream}");
        if self.dice.chance(30) {
            code!(self, "ENDPRIM {stream}");
        }
    }

    fn fragment_statement(&mut self) {
        let (result, mask, input) = (self.exhibit(), mask(&mut self.dice), self.dice.below(3));
        match self.dice.below(14) {
            0..4 if self.is_uniform() => {
                let (opcode, value) =
                    (self.dice.pick(&["DDX", "DDY", "DDX_FINE", "DDY_FINE"]), self.plain(Class::Float));
                code!(self, "{opcode} {result}{mask}, {value}");
            }
            4 => code!(self, "INTERP_CENTROID {result}{mask}, IN[{input}]"),
            5 => {
                let sample = self.dice.below(4);
                let sample = self.number(sample);
                code!(self, "INTERP_SAMPLE {result}{mask}, IN[{input}], {sample}");
            }
            6 => {
                let offset = self.floats([0.25, -0.125, 0.0, 0.0]);
                code!(self, "INTERP_OFFSET {result}{mask}, IN[{input}].yzwx, {offset}");
            }
            7 => {
                let (value, channel) = (self.constant(Class::Integer), channel(&mut self.dice));
                let bit = self.number(1);
                self.has_lost_lanes = true;
                code!(self, "XOR {SCRATCH}.x, {value}, {LANE}.xxxx", "AND {SCRATCH}.x, {SCRATCH}.xxxx, {bit}");
                code!(self, "U2F {SCRATCH}.{channel}, {SCRATCH}.xxxx");
                let swizzle = channel.to_string().repeat(4);
                code!(self, "KILL_IF -{SCRATCH}.{swizzle}");
            }
            8 => {
                let opcode = self.dice.pick(&["KILL", "DEMOTE"]);
                self.has_lost_lanes = true;
                self.open_selection();
                code!(self, "{opcode}", "ENDIF");
            }
            9 => code!(self, "READ_HELPER {result}.x"),
            10 => {
                let index = self.input("FACE, CONSTANT", false);
                let zero = self.floats([0.0; 4]);
                code!(self, "FSLT {result}.x, {zero}, IN[{index}].xxxx");
            }
            11 => {
                let index = self.output("COLOR[0]", false);
                code!(self, "FBFETCH {result}{mask}, OUT[{index}]");
            }
            _ => {
                let (semantic, mask) = self.dice.pick(&[("PCOORD, LINEAR", "xy"), ("POSITION, LINEAR", "xyzw")]);
                let index = self.input(semantic, false);
                code!(self, "MOV {result}.{mask}, IN[{index}]");
            }
        }
    }

    pub(super) fn subgroup(&mut self) {
        if !self.is_uniform() || self.stage != Stage::Compute {
            return self.arithmetic();
        }
        let (result, value, other) = (self.exhibit(), self.plain(Class::Integer), self.plain(Class::Integer));
        code!(self, "USLT {SCRATCH}.x, {value}, {other}");
        match self.dice.pick(&["VOTE_ANY", "VOTE_ALL", "VOTE_EQ", "BALLOT", "READ_FIRST", "READ_INVOC", "CLOCK"]) {
            "BALLOT" => code!(self, "BALLOT {result}.xy, {SCRATCH}.xxxx"),
            "READ_FIRST" => code!(self, "READ_FIRST {result}, {value}"),
            "READ_INVOC" => {
                let lanes: u32 = self.link.workgroup_size.iter().product();
                let lane = self.dice.below(lanes.min(2));
                let lane = self.number(lane);
                code!(self, "READ_INVOC {result}, {value}, {lane}");
            }
            // No two runs agree on the time, so nothing reads it.
            "CLOCK" => code!(self, "CLOCK {SCRATCH}.xy"),
            vote => code!(self, "{vote} {result}.x, {SCRATCH}.xxxx"),
        }
    }
}
