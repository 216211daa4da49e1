//! Selections, loops, switches and subroutines.

use super::operands::Class;
use super::{COUNTERS, LANE, MAX_DEPTH, SCRATCH, Scope, Writer, code};
use shadewright_recompiler::ir::Stage;

/// A call is written as this and the number of a subroutine, until the code has its final order.
pub(super) const CALL: &str = "CAL subroutine ";

impl Writer<'_> {
    /// Starts a selection that some lanes take.
    pub(super) fn open_selection(&mut self) {
        let (a, b) = (self.plain(Class::Integer), self.plain(Class::Integer));
        match self.dice.below(5) {
            0 => {
                let bit = self.dice.pick(&[1, 2]);
                let bit = self.number(bit);
                code!(self, "AND {SCRATCH}.x, {LANE}.xxxx, {bit}", "UIF {SCRATCH}.xxxx");
            }
            1 => code!(self, "ISLT {SCRATCH}.x, {a}, {b}", "I2F {SCRATCH}.y, {SCRATCH}.xxxx", "IF {SCRATCH}.yyyy"),
            2 => {
                let (a, b) = (self.constant(Class::Float), self.any_immediate(Class::Float));
                code!(self, "FSLT {SCRATCH}.z, {a}, {b}", "NOT {SCRATCH}.x, {SCRATCH}.zzzz", "UIF {SCRATCH}.xxxx");
            }
            _ => code!(self, "USLT {SCRATCH}.x, {a}, {b}", "UIF {SCRATCH}.xxxx"),
        }
    }

    fn block(&mut self, scope: Scope) {
        let outer = std::mem::replace(&mut self.scope, Scope { depth: scope.depth + 1, ..scope });
        for _ in 0..self.dice.range(0..=3) {
            self.statement();
        }
        self.scope = outer;
    }

    pub(super) fn construct(&mut self) {
        match self.dice.below(10) {
            _ if self.scope.depth >= MAX_DEPTH => self.arithmetic(),
            0..4 => self.selection(),
            4..7 => self.counted_loop(),
            7 | 8 => self.switch(),
            _ => self.call(),
        }
    }

    fn selection(&mut self) {
        self.open_selection();
        self.block(self.scope);
        if self.dice.chance(50) {
            code!(self, "ELSE");
            self.block(self.scope);
        }
        code!(self, "ENDIF");
    }

    fn counted_loop(&mut self) {
        let counter = format!("TEMP[{}]", COUNTERS + self.scope.depth);
        let (bound, most, one) = (self.plain(Class::Integer), self.number(3), self.number(1));
        code!(self, "AND {counter}.x, {bound}, {most}", "BGNLOOP :0", "UADD {counter}.x, {counter}.xxxx, -{one}");
        code!(self, "ISLT {counter}.y, {counter}.xxxx, -{one}", "UIF {counter}.yyyy", "BRK", "ENDIF");
        self.block(Scope { can_break: true, can_continue: true, ..self.scope });
        if self.dice.chance(10) {
            self.code.push(self.dice.pick(&["BRK", "CONT"]).to_owned());
        }
        code!(self, "ENDLOOP :0");
    }

    /// Its default may be anywhere or nowhere, and any case may fall through.
    fn switch(&mut self) {
        let (selector, most) = (self.plain(Class::Integer), self.number(3));
        code!(self, "XOR {SCRATCH}.x, {selector}, {LANE}.xxxx", "AND {SCRATCH}.x, {SCRATCH}.xxxx, {most}");
        code!(self, "SWITCH {SCRATCH}.xxxx");
        let mut labels = [Some(0), Some(1), Some(2), Some(3), Some(u32::MAX), None];
        self.dice.shuffle(&mut labels);
        for &label in &labels[..self.dice.range(1..=4) as usize] {
            let line = label.map_or("DEFAULT".to_owned(), |value| format!("CASE {}", self.number(value)));
            self.code.push(line);
            self.block(Scope { can_break: true, ..self.scope });
            if self.dice.chance(65) {
                code!(self, "BRK");
            }
        }
        code!(self, "ENDSWITCH");
    }

    /// Calls a new subroutine, once or twice.
    fn call(&mut self) {
        let (caller, emitted) = (std::mem::take(&mut self.code), self.emitted_vertices);
        code!(self, "BGNSUB");
        self.block(Scope { depth: self.scope.depth, can_return: true, ..Scope::default() });
        if self.dice.chance(70) {
            code!(self, "RET");
        }
        code!(self, "ENDSUB");
        let index = self.subroutines.len();
        self.subroutines.push(std::mem::replace(&mut self.code, caller));
        for _ in 0..if emitted == self.emitted_vertices { self.dice.range(1..=2) } else { 1 } {
            code!(self, "{CALL}{index}");
        }
    }

    /// Some lanes leave a construct, or the program.
    pub(super) fn leave(&mut self) {
        let Scope { can_break, can_continue, can_return, depth } = self.scope;
        let may_end = self.stage == Stage::Compute && !can_return && (depth > 0 || self.dice.chance(20));
        let ways = [("BRK", can_break), ("CONT", can_continue), ("RET", can_return || may_end)];
        let Some((way, _)) = self.dice.among(ways.into_iter().filter(|way| way.1)) else { return code!(self, "NOP") };
        self.has_lost_lanes |= way == "RET" && may_end;
        self.open_selection();
        code!(self, "{way}", "ENDIF");
    }
}
