//! The words in which the table is written.

use super::{Field, Kind, Mnemonic, Name};

/// A mnemonic's variants, and the fields that they share.
pub struct Row {
    pub mnemonic: Mnemonic,
    pub variants: &'static [Variant],
    pub guard: &'static [Field],
    pub fields: &'static [Field],
    pub more_fields: &'static [Field],
}

pub struct Variant {
    pub opcode: u64,
    pub mask: u64,
    pub fields: &'static [Field],
}

pub const fn row(mnemonic: Mnemonic, variants: &'static [Variant], fields: &'static [Field]) -> Row {
    const GUARD: Field = condition(Name::Guard, 16);
    Row { mnemonic, variants, guard: &[GUARD], fields, more_fields: &[] }
}

impl Row {
    pub const fn unguarded(self) -> Self {
        Self { guard: &[], ..self }
    }

    /// Adds fields that several rows have.
    pub const fn with(self, more_fields: &'static [Field]) -> Self {
        Self { more_fields, ..self }
    }
}

/// The variant whose top 16 bits start with `length` bits of `opcode`, but for any that its own fields take.
pub const fn op(opcode: u16, length: u32, fields: &'static [Field]) -> Variant {
    let (mut mask, mut rest) = (!(u64::MAX >> length), fields);
    while let [field, later @ ..] = rest {
        (mask, rest) = (mask & !field.mask(), later);
    }
    assert!((opcode as u64) << 48 & !mask == 0, "an opcode has bits outside its mask");
    Variant { opcode: (opcode as u64) << 48, mask, fields }
}

impl Variant {
    /// Fixes one more bit.
    pub const fn when(self, bit: u32, value: u64) -> Self {
        Self { opcode: self.opcode | value << bit, mask: self.mask | 1 << bit, ..self }
    }

    /// Frees a bit of the opcode that means nothing, such as the sign of an immediate that has none.
    pub const fn ignoring(self, bit: u32) -> Self {
        Self { mask: self.mask & !(1 << bit), ..self }
    }
}

pub const fn register(name: Name, start: u8) -> Field {
    Field::new(name, Kind::Register, start, 8)
}

pub const fn predicate(name: Name, start: u8) -> Field {
    Field::new(name, Kind::Predicate, start, 3)
}

/// A predicate that may be negated.
pub const fn condition(name: Name, start: u8) -> Field {
    Field::new(name, Kind::Predicate, start, 4)
}

pub const fn unsigned(name: Name, start: u8, width: u8) -> Field {
    Field::new(name, Kind::Unsigned, start, width)
}

pub const fn signed(name: Name, start: u8, width: u8) -> Field {
    Field::new(name, Kind::Signed, start, width)
}

pub const fn choice(name: Name, start: u8, width: u8, spellings: &'static [&'static str]) -> Field {
    Field::new(name, Kind::Choice(spellings), start, width)
}

pub const fn flag(name: Name, bit: u8, spelling: &'static str) -> Field {
    Field::new(name, Kind::Flag(spelling), bit, 1)
}

pub const fn marker(name: Name, spelling: &'static str) -> Field {
    Field::new(name, Kind::Marker(spelling), 0, 0)
}

/// A flag that is always spelt the same.
pub const fn bit(name: Name, bit: u8) -> Field {
    let spelling = match name {
        Name::NegA | Name::NegB | Name::NegC => "-",
        Name::AbsA | Name::AbsB => "|",
        Name::NotA | Name::NotB => "~",
        Name::Flush => "FTZ",
        Name::Saturate => "SAT",
        Name::BoolFloat => "BF",
        Name::High => "HI",
        Name::Wrap => "W",
        Name::Reverse => "BREV",
        Name::Extended => "X",
        Name::SetCc => "CC",
        Name::Wide => "E",
        Name::Output => "O",
        Name::Patch => "P",
        Name::Offsets => "AOFFI",
        Name::Depth => "DC",
        Name::Clamp => "LC",
        Name::Bytes => "BA",
        Name::Uniform => "U",
        _ => panic!("this flag needs a spelling"),
    };
    flag(name, bit, spelling)
}

pub const fn code_test(start: u8) -> Field {
    const TESTS: &[&str] = &[
        "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "", "OFF",
        "LO", "SFF", "LS", "HI", "SFT", "HS", "OFT", "CSM_TA", "CSM_TR", "CSM_MX", "FCSM_TA", "FCSM_TR", "FCSM_MX",
        "RLE", "RGT",
    ];
    choice(Name::Test, start, 5, TESTS)
}

pub const DEST: Field = register(Name::Dest, 0);
pub const A: Field = register(Name::A, 8);
pub const B: Field = register(Name::B, 20);
pub const C: Field = register(Name::C, 39);
pub const CONSTANT_B: Field = Field::new(Name::B, Kind::Constant, 20, 19);
pub const INTEGER_B: Field = signed(Name::B, 20, 19).and(56, 1);
pub const PRED_C: Field = condition(Name::PredC, 39);
