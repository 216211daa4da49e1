//! Instructions on registers, with every form and modifier that the table has.

use super::frame::{BANK, region};
use super::{TEMPORARIES, Writer, code, edges};
use crate::language::maxwell::Word;
use crate::language::maxwell::evaluator::{Documented, documented, result_registers};
use shadewright_recompiler::front::maxwell::encoding::Mnemonic::*;
use shadewright_recompiler::front::maxwell::encoding::{Field, Form, Instruction, Kind, Mnemonic, Name};
use shadewright_recompiler::ir::{Scalar, Stage};

const MNEMONICS: &[Mnemonic] = &[
    Iadd, Iadd32i, Iadd3, Iscadd, Iscadd32i, Lea, Imul, Imul32i, Imad, Imad32i, Xmad, Imnmx, Icmp, Iset, Isetp, Lop,
    Lop32i, Lop3, Shl, Shr, Shf, Bfe, Bfi, Flo, Popc, Prmt, Mov, Mov32i, Sel, P2r, R2p, Pset, Psetp, Cset, Csetp, Vadd,
    Vabsdiff, Vmnmx, Vmad, Vset, Vsetp, Vshl, Vshr, Idp, Fadd, Fadd32i, Fmul, Fmul32i, Ffma, Ffma32i, Fmnmx, Fcmp,
    Fset, Fsetp, Mufu, Dadd, Dmul, Dfma, Dmnmx, Dset, Dsetp, Hadd2, Hadd2Imm, Hmul2, Hmul2Imm, Hfma2, Hfma2Imm, Hset2,
    Hsetp2, F2f, F2i, I2f, I2i,
];

/// Those whose faults hide at the edges of their types.
const ROUNDING: &[Mnemonic] = &[Fadd, Fmul, Ffma, Dadd, Dmul, Dfma, Dfma, F2f, F2f, F2i, F2i, I2f, I2f, I2i];

fn scalar_named(spelling: &str) -> Scalar {
    match spelling {
        "F16" => Scalar::F16,
        "F32" => Scalar::F32,
        "F64" => Scalar::F64,
        "U64" | "S64" => Scalar::I64,
        _ => Scalar::I32,
    }
}

/// What an operand holds.
fn scalar_of(inst: &Instruction, name: Name) -> Scalar {
    let is_dest = name == Name::Dest;
    let part = match name {
        Name::A => Name::PartA,
        Name::B => Name::PartB,
        Name::C => Name::PartC,
        _ => Name::Merge,
    };
    match (inst.mnemonic(), inst.mnemonic().name().as_bytes()[0]) {
        (F2f | F2i | I2f | I2i, _) => scalar_named(inst.spelling(if is_dest { Name::DestType } else { Name::Type })),
        (Flo, _) => Scalar::I32,
        (Fset | Dset | Hset2, _) if is_dest => Scalar::I32,
        (Mufu | Rro, _) | (_, b'F') => Scalar::F32,
        (_, b'D') => Scalar::F64,
        (_, b'H') if inst.spelling(part) == "F32" => Scalar::F32,
        (_, b'H') if inst.form.field(name).is_some_and(|field| field.kind == Kind::Constant) => Scalar::F32,
        (_, b'H') => Scalar::F16,
        _ => Scalar::I32,
    }
}

impl Writer {
    /// Any integer is a float too, but the bits of a NaN that was computed are no integer that can be compared.
    fn register(&mut self, scalar: Scalar, is_dest: bool) -> u32 {
        match scalar {
            _ if self.dice.chance(if is_dest { 2 } else { 5 }) => 255,
            Scalar::F32 | Scalar::F16 if !is_dest && self.dice.chance(6) => self.integer(),
            Scalar::F32 => 8 + self.dice.below(4),
            Scalar::F64 => self.dice.pick(&[12, 14]),
            Scalar::F16 => self.dice.pick(&[16, 17]),
            Scalar::I64 => self.integer() & !1,
            _ if !is_dest && self.dice.chance(2) => 8 + self.dice.below(10),
            _ => self.integer(),
        }
    }

    fn immediate(&mut self, inst: &Instruction, field: &Field) -> u32 {
        let (dice, width) = (&mut self.dice, field.width());
        match (field.kind, inst.mnemonic(), scalar_of(inst, field.name)) {
            (Kind::HalfPair, ..) => {
                (0..2).map(|half| (dice.number(Scalar::F16) as u32 >> (16 - width / 2)) << (half * width / 2)).sum()
            }
            (Kind::Float, _, Scalar::F16) => dice.number(Scalar::F16) as u32,
            (Kind::Float | Kind::Double, _, scalar) => (dice.number(scalar) >> (scalar.bits() - width)) as u32,
            (_, Shl | Shr | Vshl | Vshr, _) => dice.amount(32),
            (_, Shf, _) => dice.amount(64),
            (_, Bfe | Bfi, _) => dice.amount(32) & 0xff | (dice.amount(32) & 0xff) << 8,
            (_, P2r | R2p, _) => dice.below(256),
            (_, Prmt, _) => dice.below(1 << 16),
            _ if field.name == Name::B => dice.number(Scalar::I32) as u32,
            _ => dice.bits() as u32,
        }
    }

    /// With any legal modifiers, and no operands yet.
    pub(super) fn with_modifiers(&mut self, form: &'static Form) -> Word {
        let mut word = Word::new(form);
        for field in form.fields() {
            let value = match field.kind {
                Kind::Flag(_) => self.dice.chance(22).into(),
                Kind::Choice(spellings) if spellings.contains(&"") && self.dice.chance(50) => continue,
                Kind::Choice(spellings) => {
                    self.dice.among((0..spellings.len() as u32).filter(|&value| field.allows(value))).unwrap_or(0)
                }
                _ => continue,
            };
            word.set(field.name, value);
        }
        word
    }

    fn with_operands(&mut self, mut word: Word) -> Word {
        let inst = &word.at(0);
        for field in word.form.fields() {
            let scalar = scalar_of(inst, field.name);
            let value = match (field.kind, field.name) {
                (Kind::Choice(_) | Kind::Flag(_) | Kind::Marker(_), _) => continue,
                (_, Name::Guard) if self.dice.chance(88) => continue,
                (_, Name::PredDest2 | Name::PredC) if self.dice.chance(40) => continue,
                (_, Name::PredDest) if inst.has(Name::Dest) && self.dice.chance(50) => continue,
                (_, Name::Mask) if matches!(inst.mnemonic(), Mov | Mov32i) && self.dice.chance(85) => 15,
                (Kind::Predicate, _) => self.dice.below(5) | self.dice.pick(&[0, 0, 8]),
                (Kind::Register, Name::Dest) if inst.mnemonic() == Mufu => self.exhibit(),
                (Kind::Register, name) => self.register(scalar, name == Name::Dest),
                (Kind::Constant, _) => {
                    (BANK << 14) | (region(scalar) / 4 + self.dice.below(8) * scalar.bits().div_ceil(32))
                }
                _ => self.immediate(inst, field),
            };
            word.set(field.name, value);
        }
        word
    }

    /// One of the mnemonic's forms, with modifiers that public sources describe.
    pub(super) fn documented_word(&mut self, mnemonic: Mnemonic, fill: impl Fn(&mut Self, Word) -> Word) -> Word {
        loop {
            let form = self.dice.among(Word::forms_of(mnemonic)).expect("every mnemonic has a form");
            let word = self.with_modifiers(form);
            let word = fill(self, word);
            if documented(&word.at(0)) != Documented::Nothing {
                return word;
            }
        }
    }

    pub(super) fn word(&mut self, word: Word) {
        self.line(&word.at(0).to_string());
    }

    /// Gives an instruction's registers new numbers: from the tables of edges, or constants, which the front end folds.
    fn with_fresh_operands(&mut self, mut word: Word, are_constant: bool) -> Word {
        let inst = word.at(0);
        for (name, low) in [Name::A, Name::B, Name::C].into_iter().zip((TEMPORARIES..).step_by(2)) {
            if inst.form.field(name).is_none_or(|field| field.kind != Kind::Register) || self.dice.chance(12) {
                continue;
            }
            let scalar = scalar_of(&inst, name);
            if are_constant {
                let pair = edges::pair(&mut self.dice, scalar);
                for (register, bits) in
                    (low..).zip([pair as u32, (pair >> 32) as u32]).take(scalar.bits().div_ceil(32) as usize)
                {
                    code!(self, "MOV32I R{register}, {bits:#x}");
                }
            } else {
                self.load_edges(low, scalar);
            }
            word.set(name, low);
        }
        word
    }

    /// Stores what an instruction has written.
    fn observe_results(&mut self, inst: &Instruction) {
        if self.stage != Stage::Compute || !self.has_edges && self.dice.chance(40) {
            return;
        }
        self.observe(inst.get_or(Name::Dest, 255), result_registers(inst));
        let is_move = inst.mnemonic() == R2p;
        if inst.is(Name::SetCc) || is_move || inst.get_or(Name::PredDest, 7) != 7 {
            let file = if inst.is(Name::SetCc) || is_move && inst.is(Name::Mode) { "FLAGS" } else { "PR" };
            code!(self, "P2R.{file} R31, RZ, 0x1f");
            self.observe(31, 1);
        }
    }

    pub(super) fn arithmetic(&mut self) {
        let rounds = self.has_edges && self.dice.chance(45);
        let mnemonic = self.dice.pick(if rounds { ROUNDING } else { MNEMONICS });
        let mut word = self.documented_word(mnemonic, Self::with_operands);
        let are_constant = self.dice.chance(10);
        if are_constant || self.has_edges {
            word = self.with_fresh_operands(word, are_constant);
        }
        let inst = word.at(0);
        if matches!(inst.spelling(Name::Op), "SIN" | "COS" | "EX2") {
            let mut reduction = self.documented_word(Rro, Self::with_operands);
            for (name, value) in
                [(Name::Op, (inst.spelling(Name::Op) == "EX2").into()), (Name::Dest, 31), (Name::Guard, 7)]
            {
                reduction.set(name, value);
            }
            self.word(reduction);
            word.set(Name::A, 31);
        }
        let (a, b, is_wide_extreme) = (self.integer(), self.integer(), mnemonic == Imnmx && inst.is(Name::Extended));
        if is_wide_extreme {
            let (top, sign) = (self.dice.pick(&[a, b]), self.dice.pick(&["", ".U32"]));
            code!(self, "IMNMX{sign}.XHI.CC RZ, R{a}, R{top}");
            if self.dice.chance(30) {
                code!(self, "IMNMX.XMED.CC RZ, R{b}, R0");
            }
        } else if inst.is(Name::Extended) && self.dice.chance(50) {
            code!(self, "IADD.CC RZ, R{a}, -R{b}");
        }
        if mnemonic == R2p {
            // It may write P6, which must go on holding in one lane alone.
            let saved = TEMPORARIES + 6;
            code!(self, "PSET.AND R{saved}, P6");
            self.word(word);
            code!(self, "ISETP.NE P6, R{saved}, RZ");
        } else {
            self.word(word);
        }
        if is_wide_extreme || documented(&inst) == Documented::AllButFlags {
            let exhibit = self.exhibit();
            code!(self, "P2R.FLAGS R{exhibit}, RZ, 0xf", "IADD.CC RZ, R{a}, R{a}");
        }
        self.observe_results(&inst);
    }

    /// Any form with any operands, which the front end may refuse.
    pub(super) fn any_instruction(&mut self) {
        let form = &Form::all()[self.dice.index(Form::all().len())];
        let word = self.with_modifiers(form);
        let mut word = self.with_operands(word);
        word.set(Name::Target, 8 * self.dice.below(8));
        self.line(&format!(".word {:#018x} # {}", word.bits, word.at(0)));
    }

    pub(super) fn warp(&mut self) {
        let (a, p, vote) = (self.integer(), self.condition(), self.dice.pick(&["ALL", "ANY", "EQ"]));
        let (exhibit, flag) = (self.exhibit(), self.exhibit());
        match self.dice.below(6) {
            0 => {
                let y_direction = if self.stage == Stage::Compute { 0x00 } else { 0x12 };
                let number = self.dice.pick(&[0x00, y_direction, 0x38, 0x39, 0x3a, 0x3b, 0x3c]);
                code!(self, "S2R R{exhibit}, {number:#x}");
            }
            _ if !self.is_uniform() => self.arithmetic(),
            1 | 2 if self.stage != Stage::Fragment || self.dice.chance(20) => {
                code!(self, "VOTE.{vote} P5, R{exhibit}, {p}", "PSET.AND R{flag}, P5")
            }
            // Lanes come in whole quads only here, and each of these reads within its own.
            _ if self.stage == Stage::Fragment
                || self.stage == Stage::Compute && self.workgroup_size.is_multiple_of(4) =>
            {
                let is_whole = self.stage == Stage::Compute && self.workgroup_size.is_multiple_of(32);
                let (op, lane) =
                    (self.dice.pick(&["IDX", "UP", "DOWN", "BFLY"]), self.dice.below(if is_whole { 32 } else { 4 }));
                let segment = if is_whole { self.dice.pick(&[0, 0x10, 0x18, 0x1c]) } else { 0x1c };
                let control = segment << 8 | if op == "UP" { 0 } else { self.dice.pick(&[3, 31, 31]) };
                let [lane, control] =
                    [(lane, 31), (control, 35)].map(|(value, register)| self.perhaps_in(register, value));
                if self.stage == Stage::Fragment && self.dice.chance(60) {
                    let (x, (step, table)) = (
                        8 + self.dice.below(4),
                        self.dice.pick(&[(1, 0x99), (1, 0x99), (2, 0xa5), (2, 0xa5), (1, 0x66), (2, 0x99), (3, 0x1e)]),
                    );
                    // Only with the same register and no rounding is it a derivative.
                    let (own, rounding) = (self.dice.pick(&[x, x, x, x ^ 1]), self.dice.pick(&["", "", "", ".RM"]));
                    code!(self, "SHFL.BFLY R31, R{x}, {step}, 0x1c03");
                    code!(self, "FSWZADD{rounding} R{exhibit}, R31, R{own}, {table:#x}");
                } else {
                    code!(self, "SHFL.{op} P5, R{exhibit}, R{a}, {lane}, {control}", "PSET.AND R{flag}, P5");
                }
            }
            _ => return self.arithmetic(),
        }
        self.observe(exhibit, 1);
        self.observe(flag, 1);
    }

    /// An operand that is the number itself, or a register that holds it.
    fn perhaps_in(&mut self, register: u32, value: u32) -> String {
        if self.dice.chance(60) {
            return format!("{value:#x}");
        }
        code!(self, "MOV32I R{register}, {value:#x}");
        format!("R{register}")
    }
}
