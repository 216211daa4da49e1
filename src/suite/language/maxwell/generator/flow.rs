//! Control flow: as compilers lay it out, and jumps to anywhere. Every loop counts in a register of its own.

use super::{Scope, Writer, code};
use shadewright_recompiler::ir::Stage;

const MAX_DEPTH: u32 = 3;
const FIRST_COUNTER: u32 = 28;

impl Writer {
    pub(super) fn label(&mut self, name: &str) -> String {
        self.labels += 1;
        format!("{name}{}", self.labels)
    }

    fn block(&mut self, scope: Scope) {
        let outer = std::mem::replace(&mut self.scope, Scope { depth: scope.depth + 1, ..scope });
        for _ in 0..self.dice.range(1..=3) {
            if self.dice.chance(15) { self.leave() } else { self.statement() }
        }
        self.scope = outer;
    }

    /// An instruction of control flow that only some lanes take, by a predicate or by the flags.
    fn sometimes(&mut self, mnemonic: &str) -> String {
        let test =
            self.dice.pick(&["LT", "EQ", "LE", "GT", "NE", "GE", "NEU", "LO", "HS", "HI", "LS", "SFT", "OFT", "RLE"]);
        match self.dice.below(8) {
            0 => format!("{mnemonic}.{test}"),
            1 => format!("@{} {mnemonic}.{test}", self.condition()),
            _ => format!("@{} {mnemonic}", self.condition()),
        }
    }

    /// Leaves a loop, a subroutine or the program.
    pub(super) fn leave(&mut self) {
        let Scope { can_break, can_continue, can_return, .. } = self.scope;
        let ends = self.may_end_early && self.dice.chance(25);
        let ways = [
            ("BRK", can_break),
            ("CONT", can_continue),
            ("RET", can_return),
            ("EXIT", ends),
            ("KIL", ends && self.stage == Stage::Fragment),
        ];
        let Some((way, _)) = self.dice.among(ways.into_iter().filter(|way| way.1)) else { return self.arithmetic() };
        self.has_lost_lanes |= matches!(way, "EXIT" | "KIL");
        let line = self.sometimes(way);
        self.line(&line);
    }

    pub(super) fn construct(&mut self) {
        match self.dice.below(12) {
            _ if self.scope.depth == MAX_DEPTH => self.arithmetic(),
            0..3 => self.selection(),
            3..6 => self.repetition(),
            6..9 => self.switch(),
            9 => self.call(),
            _ => self.tangle(),
        }
    }

    fn selection(&mut self) {
        let (other, end, branch) = (self.label("else"), self.label("end"), self.sometimes("BRA"));
        let join = if self.dice.chance(65) {
            "SYNC".to_owned()
        } else {
            format!("{} {end}", self.dice.pick(&["BRA", "BRA", "JMP"]))
        };
        if join == "SYNC" {
            code!(self, "SSY {end}");
        }
        if join == "SYNC" && self.dice.chance(40) {
            let skip = self.sometimes("SYNC");
            self.line(&skip);
        } else {
            code!(self, "{branch} {other}");
            self.block(self.scope);
            code!(self, "{join}", "{other}:");
        }
        self.block(self.scope);
        code!(self, "{join}", "{end}:");
    }

    fn repetition(&mut self) {
        let (head, end, counter) = (self.label("loop"), self.label("end"), FIRST_COUNTER + self.scope.depth);
        let (has_break, has_continue, source) = (self.dice.chance(75), self.dice.chance(50), self.integer());
        if self.dice.chance(50) {
            code!(self, "LOP.AND R{counter}, R{source}, 3")
        } else {
            code!(self, "MOV32I R{counter}, 2")
        }
        let count = format!("IADD R{counter}, R{counter}, -1");
        if !has_break {
            code!(self, "{head}:");
            self.block(self.scope);
            return code!(self, "{count}", "ISETP.GT P5, R{counter}, RZ", "@P5 BRA {head}");
        }
        code!(self, "PBK {end}", "{head}:");
        if has_continue {
            code!(self, "PCNT {head}");
        }
        code!(self, "{count}", "ISETP.LT P5, R{counter}, RZ", "@P5 BRK");
        self.block(Scope { can_break: true, can_continue: has_continue || self.scope.can_continue, ..self.scope });
        if has_continue { code!(self, "CONT", "{end}:") } else { code!(self, "BRA {head}", "{end}:") }
    }

    /// Leaves in R31 a number up to `last`, in one of the ways that bound a table. With `may_be_negative`, it can be -1.
    fn table_index(&mut self, last: u32, may_be_negative: bool) {
        let (selector, condition) = (self.integer(), self.condition());
        match self.dice.below(12) {
            _ if may_be_negative => {
                // The sum of a lane's number and its negation is opaque to the search, and 0.
                code!(self, "LOP.AND R31, R{selector}, 3", "IADD3 R31, R31, R26, -R26", "IADD R31, R31, -1");
                if self.dice.chance(50) {
                    code!(self, "IMNMX R31, R31, {last}")
                } else {
                    code!(self, "ISETP.GT P5, R31, {last}", "@P5 BRK")
                }
            }
            0 if last != 2 => code!(self, "LOP.AND R31, R{selector}, {last}"),
            1 => code!(self, "MOV32I R31, {last}"),
            2 | 3 => {
                let tests = [("GT", last, ""), ("GE", last + 1, ""), ("LE", last, "!"), ("LT", last + 1, "!")];
                let (compare, limit, not) = self.dice.pick(&tests);
                code!(self, "BFE.U32 R31, R{selector}, 0x200", "ISETP.{compare}.U32 P5, R31, {limit}", "@{not}P5 BRK");
            }
            4 => code!(self, "IMNMX R31, R{selector}, RZ, !PT", "IMNMX R31, R31, {last}"),
            5 => code!(self, "MOV32I R31, {last}", "SEL R31, R31, RZ, {condition}"),
            6 => code!(self, "IMNMX.U32 R31, R{selector}, 1", "@{condition} MOV32I R31, {last}"),
            7 => {
                let (other, joined) = (self.label("other"), self.label("bounded"));
                code!(self, "SSY {joined}", "@{condition} BRA {other}", "SHR.U32 R31, R{selector}, 31", "SYNC");
                code!(self, "{other}:", "IMNMX.U32 R31, R{selector}, {last}", "SYNC", "{joined}:");
            }
            8 => {
                code!(self, "SHR R31, R{selector}, 29", "ISETP.GE P5, R31, RZ");
                code!(self, "ISETP.LE P5, R31, {last}, P5", "@!P5 BRK");
            }
            _ => code!(self, "LOP.AND R31, R{selector}, 3", "IMNMX.U32 R31, R31, {last}"),
        }
    }

    /// Leaves in R31 four times such a number.
    fn table_offset(&mut self, last: u32, may_be_negative: bool) {
        if !may_be_negative && self.dice.chance(10) {
            // A scheduler has moved the shift above the branch that bounds its operand.
            let selector = self.integer();
            code!(self, "BFE.U32 R35, R{selector}, 0x300", "SHL R31, R35, 2");
            return code!(self, "ISETP.GT.U32 P5, R35, {last}", "@P5 BRK");
        }
        self.table_index(last, may_be_negative);
        if self.dice.chance(25) {
            let (skip, branch, other) = (self.label("skip"), self.sometimes("BRA"), self.integer());
            code!(self, "{branch} {skip}", "IADD R{other}, R{other}, 1", "{skip}:");
        }
        match self.dice.below(3) {
            0 => code!(self, "ISCADD R35, R31, 12, 2", "IADD R35, R35, -12", "MOV R31, R35"),
            _ => code!(self, "SHL R31, R31, 2"),
        }
    }

    /// Cases may share code and fall through.
    fn switch(&mut self) {
        let may_be_negative = self.may_end_early && self.dice.chance(12);
        if may_be_negative {
            // The word before the table is no address, so the lanes that find it end.
            self.jump_targets.push("1".to_owned());
            self.has_lost_lanes = true;
        }
        let (end, table, guard) = (self.label("end"), 4 * self.jump_targets.len(), self.guard());
        let cases: Vec<_> = (0..self.dice.range(2..=3)).map(|_| self.label("case")).collect();
        let last = self.dice.range(1..=3);
        self.jump_targets.extend((0..=last).map(|_| cases[self.dice.index(cases.len())].clone()));
        code!(self, "PBK {end}");
        self.table_offset(last, may_be_negative);
        match self.dice.below(8) {
            0 | 1 => code!(self, "{guard}JMX c[0x1][R31+{table:#x}]"),
            2 => code!(self, "{guard}JMP c[0x1][{table:#x}]"),
            3 => code!(self, "LDC R31, c[0x1][R31+{table:#x}]", "IADD R31, R31, -8", "{guard}JMX R31, 0x8"),
            _ => code!(self, "LDC R31, c[0x1][R31+{table:#x}]", "{guard}BRX R31, 0x0"),
        }
        for case in &cases {
            code!(self, "{case}:");
            self.block(Scope { can_break: true, ..self.scope });
            if self.dice.chance(70) || Some(case) == cases.last() {
                code!(self, "BRK");
            }
        }
        code!(self, "{end}:");
    }

    fn call(&mut self) {
        let depth = self.scope.depth;
        let known =
            self.dice.among(self.subroutines.iter().filter(|known| known.1 >= depth)).map(|known| known.0.clone());
        let callee = known.filter(|_| self.dice.chance(70)).unwrap_or_else(|| {
            let (name, caller) = (self.label("function"), std::mem::take(&mut self.code));
            code!(self, "{name}:");
            self.block(Scope { depth, can_return: true, ..Scope::default() });
            code!(self, "RET");
            self.subroutines.push((name.clone(), depth, std::mem::replace(&mut self.code, caller)));
            name
        });
        match (self.dice.below(5), self.label("back")) {
            (0, back) => code!(self, "PRET {back}", "BRA {callee}", "{back}:"),
            (1, _) => code!(self, "JCAL {callee}"),
            (2, back) => {
                let leave = self.sometimes("LONGJMP");
                code!(self, "PLONGJMP {back}", "{leave}", "CAL {callee}", "LEPC R0", "LONGJMP", "{back}:");
            }
            _ => code!(self, "CAL {callee}"),
        }
    }

    /// Blocks that jump to each other, which often makes loops with several entries.
    fn tangle(&mut self) {
        let counter = FIRST_COUNTER + self.scope.depth;
        let labels: Vec<_> = (0..self.dice.range(3..=5)).map(|_| self.label("block")).collect();
        let (branch, entry) = (self.sometimes("BRA"), &labels[self.dice.index(labels.len())]);
        code!(self, "MOV32I R{counter}, 0", "{branch} {entry}");
        for (position, label) in labels.iter().enumerate() {
            code!(self, "{label}:");
            if position + 1 == labels.len() {
                break;
            }
            self.block(self.scope);
            let (choice, branch, condition) = (self.dice.index(labels.len()), self.sometimes("BRA"), self.condition());
            let target = &labels[choice];
            if choice > position {
                code!(self, "{branch} {target}");
            } else {
                code!(
                    self,
                    "IADD R{counter}, R{counter}, 1",
                    "ISETP.LT P5, R{counter}, 4, {condition}",
                    "@P5 BRA {target}"
                );
            }
        }
    }
}
