//! Sequences that compilers make and the front end looks for, and near misses of them.

use super::{TEMPORARIES, Writer, code};
use shadewright_recompiler::ir::Scalar;

const COMPARISONS: [&str; 6] = ["LT", "EQ", "LE", "GT", "NE", "GE"];

impl Writer {
    pub(super) fn idiom(&mut self) {
        let dest = self.integer();
        match self.dice.below(12) {
            0..2 => return self.wide_operation(),
            2..4 => self.whole_product(dest),
            4..6 => self.partial_products(dest),
            6..8 => self.booleans(dest),
            _ => self.known_bits(dest),
        }
        self.observe(dest, 1);
    }

    fn wide_operation(&mut self) {
        let [d, a, b, c] = [(); 4].map(|()| self.integer());
        let [[dl, dh], [al, ah], [bl, bh]] = [d, a, b].map(|register| [register & !1, register | 1]);
        let (minus, sign) = (self.dice.pick(&["", "-"]), self.dice.pick(&["", ".U32"]));
        let (p, compare, shift) = (self.dice.below(5), self.dice.pick(&COMPARISONS), self.dice.below(32));
        match self.dice.below(6) {
            0 => code!(self, "IADD.CC R{dl}, R{al}, {minus}R{bl}", "IADD.X.CC R{dh}, R{ah}, {minus}R{bh}"),
            1 => {
                // Only equal high words let the low ones decide.
                let bh = self.dice.pick(&[bh, ah]);
                code!(self, "IADD.CC RZ, R{al}, -R{bl}", "ISETP.{compare}{sign}.X P{p}, R{ah}, R{bh}");
                code!(self, "PSET.AND R{dl}, P{p}");
            }
            2 => code!(
                self,
                "LEA.CC R31, {minus}R{al}, R{bl}, {shift}",
                "LEA.HI.X R{dh}, {minus}R{al}, R{bh}, R{ah}, {shift}",
                "MOV R{dl}, R31"
            ),
            3 => code!(
                self,
                "IADD3.CC R31, R{al}, R{c}, {minus}R{bl}",
                "IADD3.X.CC R{dh}, R{ah}, RZ, {minus}R{bh}",
                "MOV R{dl}, R31"
            ),
            4 => code!(
                self,
                "SHF.L.U64.CC R31, RZ, {shift}, R{al}",
                "SHF.L.U64.X.CC R{dh}, R{al}, {shift}, R{ah}",
                "MOV R{dl}, R31"
            ),
            _ => code!(
                self,
                "IMAD.U.U.CC R31, R{a}, R{c}, R{bl}",
                "IMAD.U.U.HI.X R{dh}, R{a}, R{c}, R{bh}",
                "MOV R{dl}, R31"
            ),
        }
        self.observe(dl, 2);
    }

    /// A step is sometimes a little different, so that it must not be taken for a product.
    fn whole_product(&mut self, d: u32) {
        let ([a, b, c], factor) = ([(); 3].map(|()| self.integer()), self.dice.below(1 << 16));
        if self.dice.chance(25) {
            return code!(self, "XMAD.U.U R31, R{a}, {factor}, R{c}", "XMAD.PSL.U.U R{d}, R{a}.H1, {factor}, R31");
        }
        let mut usually =
            |usual: &str, rare: &str| if self.dice.chance(10) { rare.to_owned() } else { usual.to_owned() };
        let (signs, high, merge, mode) =
            (usually("U.U", "S.U"), usually(".H1", ""), usually(".MRG", ""), usually("CBCC", "CHI"));
        let (other, addend) = (usually(&a.to_string(), &c.to_string()), usually("Z", &c.to_string()));
        code!(self, "XMAD.{signs} R31, R{a}, R{b}, R{c}", "XMAD{merge}.U.U R35, R{other}, R{b}.H1, R{addend}");
        code!(self, "XMAD.PSL.{mode}.U.U R{d}, R{a}{high}, R35.H1, R31");
    }

    /// Terms of a product in any order, with either factor first. One may come twice, or have another factor.
    fn partial_products(&mut self, dest: u32) {
        let [a, b, mut sum] = [(); 3].map(|()| self.integer());
        let mask = self.dice.pick(&[u32::MAX, u32::MAX, 0xffff, 0x1_ffff]);
        code!(self, "LOP32I.AND R35, R{a}, {mask:#x}");
        let mut terms = [("", "", ""), (".PSL", ".H1", ""), (".PSL", "", ".H1")];
        self.dice.shuffle(&mut terms);
        for term in terms {
            let (shift, x, y) = if self.dice.chance(20) { self.dice.pick(&terms) } else { term };
            let b = if self.dice.chance(10) { self.integer() } else { b };
            if self.dice.chance(50) {
                code!(self, "XMAD{shift}.U.U R31, R35{x}, R{b}{y}, R{sum}");
            } else {
                code!(self, "XMAD{shift}.U.U R31, R{b}{y}, R35{x}, R{sum}");
            }
            sum = 31;
            if self.dice.chance(15) {
                break;
            }
        }
        code!(self, "MOV R{dest}, R31");
    }

    /// Truths that are kept in registers, combined there, and tested again.
    fn booleans(&mut self, dest: u32) {
        let kind = self.dice.pick(&["", "", ".BF"]);
        for register in [31, 35] {
            let (condition, kind) = (self.condition(), if self.dice.chance(15) { ".BF" } else { kind });
            match self.dice.below(8) {
                0 => code!(self, "MOV32I R{register}, 5", "SEL R{register}, R{register}, -1, {condition}"),
                1 => code!(self, "SEL R{register}, RZ, -1, {condition}"),
                _ => code!(self, "PSET{kind}.AND R{register}, {condition}"),
            }
        }
        let [x, y] = [(); 2].map(|()| self.dice.pick(&["", "", "~"]));
        let (op, flags) = (self.dice.pick(&["AND", "OR", "XOR"]), self.dice.pick(&["", "", "", "", ".CC", ".NZ P0,"]));
        code!(self, "LOP.{op}{flags} R31, {x}R31, {y}R35");
        let (compare, sign) = (self.dice.pick(&COMPARISONS), self.dice.pick(&["", ".U32"]));
        let (number, other) = (self.dice.pick(&[0, 0, -1, 1]), self.integer());
        match self.dice.below(4) {
            0 => code!(self, "ISET.{compare}{sign} R{dest}, R31, {number}"),
            1 => code!(self, "MOV32I R35, {number}", "ISET.{compare}{sign} R{dest}, R35, R31"),
            2 => code!(self, "ICMP.{compare}{sign} R{dest}, R{other}, R35, R31"),
            _ => code!(self, "MOV R{dest}, R31"),
        }
    }

    /// Clears, sets or moves bits by constants.
    fn fix_bits(&mut self, register: u32, source: u32) {
        let (amount, count, other) = (self.dice.pick(&[1, 2, 4, 8, 16, 24, 27]), self.dice.range(1..=16), TEMPORARIES);
        let (bits, field) = (self.dice.bits() as u32, count << 8 | amount);
        let mask = self.dice.pick(&[bits, 0x1f, 0x3f, 0xff00, 0xffff, u32::MAX << amount, u32::MAX >> amount]);
        match self.dice.below(10) {
            0 | 1 => code!(self, "LOP32I.AND R{register}, R{source}, {mask:#x}"),
            2 => code!(self, "LOP32I.OR R{register}, R{source}, {mask:#x}"),
            3 => code!(self, "SHL R{register}, R{source}, {amount}"),
            4 => code!(self, "SHR.U32 R{register}, R{source}, {amount}"),
            5 => code!(self, "BFE.U32 R{register}, R{source}, {field:#x}"),
            6 => code!(self, "BFI R{register}, R{source}, {field:#x}, R{other}"),
            7 => code!(self, "BFI R{register}, R{other}, {field:#x}, R{source}"),
            _ => {
                let op = self.dice.pick(&["IADD", "IMUL.U.U", "LOP.OR", "LOP.AND"]);
                code!(self, "{op} R{register}, R{source}, R{other}");
            }
        }
    }

    /// Values of which some bits are known at translation, and then several uses that depend on which.
    fn known_bits(&mut self, dest: u32) {
        let ([a, b], number) = ([self.integer(), self.integer()], self.dice.number(Scalar::I32));
        code!(self, "MOV32I R{TEMPORARIES}, {number:#x}");
        if self.dice.chance(60) {
            self.fix_bits(TEMPORARIES, a);
        }
        self.fix_bits(31, b);
        if self.dice.chance(75) {
            self.fix_bits(31, 31);
        }
        let shift = self.dice.pick(&["SHL", "SHR", "SHR.U32"]);
        code!(self, "{shift} R{dest}, R{a}, R31");
        for _ in 0..4 {
            let (start, count) = (self.dice.below(29), self.dice.range(1..=3));
            let (mask, field) = (((1u32 << count) - 1) << start, count << 8 | start);
            let (others, sign) = (!mask, self.dice.pick(&["", ".U32"]));
            match self.dice.below(4) {
                0 => code!(self, "LOP32I.AND R35, R31, {mask:#x}"),
                1 => code!(self, "LOP32I.AND R35, R31, {others:#x}"),
                _ => code!(self, "BFE{sign} R35, R31, {field:#x}"),
            }
            code!(self, "ISCADD R{dest}, R{dest}, R35, 1");
        }
    }
}
