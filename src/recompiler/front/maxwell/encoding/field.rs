//! The named bit ranges that instructions are made of.

use shadewright_vocabulary::named_enum;

named_enum! {
    /// What a field is for. A form has each name at most once. Operands come first, in the order of the disassembly.
    #[cfg_attr(not(feature = "internals"), non_exhaustive)]
    pub enum Name {
        PredDest = "pred_dest",
        /// Takes the opposite of the comparison, or the other half's.
        PredDest2 = "pred_dest2",
        Dest = "dest",
        /// Takes the third and fourth components of a short texture instruction.
        Dest2 = "dest2",
        A = "a",
        B = "b",
        /// Where a form such as `FFMA32I` has none, the third operand is `Dest`.
        C = "c",
        /// The register that is stored.
        Data = "data",
        PredA = "pred_a",
        PredB = "pred_b",
        /// The predicate that is combined with a result, or that selects.
        PredC = "pred_c",
        Shift = "shift",
        Table = "table",
        /// The word of the texture bank that holds the handle. A form without it takes the handle from a register.
        Handle = "handle",
        Mask = "mask",
        Target = "target",
        System = "system",

        /// With `Bank`, a part of the address in `A`.
        Offset = "offset",
        Bank = "bank",
        /// Of an integer sum, both negations together mean "plus one" and negate nothing.
        NegA = "neg_a",
        NegB = "neg_b",
        NegC = "neg_c",
        AbsA = "abs_a",
        AbsB = "abs_b",
        NotA = "not_a",
        NotB = "not_b",
        /// The bytes or halves of the operand that are used.
        PartA = "part_a",
        PartB = "part_b",
        PartC = "part_c",

        /// The instruction runs only where this predicate holds.
        Guard = "guard",
        /// A test of the condition code.
        Test = "test",
        Op = "op",
        Mode = "mode",
        Compare = "compare",
        /// How `PredC` joins the result.
        Combine = "combine",
        Type = "type",
        DestType = "dest_type",
        /// Of `A`, or of all operands where there is no `SignedB`.
        Signed = "signed",
        SignedB = "signed_b",
        SignedDest = "signed_dest",
        Flush = "flush",
        Round = "round",
        Integral = "integral",
        Scale = "scale",
        Saturate = "saturate",
        /// True is 1.0, not all ones.
        BoolFloat = "bool_float",
        High = "high",
        Left = "left",
        Wrap = "wrap",
        Reverse = "reverse",
        Merge = "merge",
        /// Takes the condition code in, to continue a wider operation.
        Extended = "extended",
        SetCc = "set_cc",
        Size = "size",
        /// The address has 64 bits.
        Wide = "wide",
        Cache = "cache",
        Output = "output",
        Patch = "patch",
        Indexed = "indexed",
        Dimension = "dimension",
        Level = "level",
        Offsets = "offsets",
        Depth = "depth",
        Multisample = "multisample",
        Clamp = "clamp",
        Component = "component",
        Half = "half",
        /// A surface access moves bits, and converts no format.
        Raw = "raw",
        /// A surface's x counts bytes.
        Bytes = "bytes",
        Uniform = "uniform",
        /// Concerns only the hardware's scheduling or bookkeeping, as does `Hint2`.
        Hint = "hint",
        Hint2 = "hint2",
    }
}

/// How the bits of a field are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "internals"), non_exhaustive)]
pub enum Kind {
    /// 255 is RZ, which reads as zero and drops writes.
    Register,
    /// 7 is PT, which is true and drops writes. A fourth bit negates.
    Predicate,
    /// The word of a constant bank: 14 bits of offset / 4, then 5 of bank.
    Constant,
    Unsigned,
    Signed,
    /// A signed count of 4-byte words.
    SignedWords,
    /// The high bits of an `f32`, or of the type that a conversion reads.
    Float,
    /// The high 20 bits of an `f64`.
    Double,
    /// The high bits of two `f16`s, half of the field for each.
    HalfPair,
    /// Signed bytes from the next word's address.
    Relative,
    /// One spelling for each value: empty for the default, [`Field::RESERVED`] (or none at all) for an illegal one.
    Choice(&'static [&'static str]),
    /// One bit, spelt when it is set.
    Flag(&'static str),
    /// No bits: it tells this form from the others of its mnemonic.
    Marker(&'static str),
}

/// One or two ranges of bits; the first gives the low bits of the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: Name,
    pub kind: Kind,
    start: [u8; 2],
    width: [u8; 2],
    /// For each part: how far to turn the word, and the bits of the value that are then in place.
    turns: [u8; 2],
    masks: [u32; 2],
    /// Bit n is set if the value n is illegal.
    reserved: u64,
}

impl Field {
    pub const RESERVED: &str = "?";

    pub(super) const fn new(name: Name, kind: Kind, start: u8, width: u8) -> Self {
        let (turns, masks) = ([start, 0], [((1u64 << width) - 1) as u32, 0]);
        Self { name, kind, start: [start, 0], width: [width, 0], turns, masks, reserved: 0 }.with_reserved_values()
    }

    /// Continues the field at `start`.
    pub(super) const fn and(mut self, start: u8, width: u8) -> Self {
        (self.start[1], self.width[1]) = (start, width);
        (self.turns[1], self.masks[1]) = (start.wrapping_sub(self.width[0]), ((1 << width) - 1) << self.width[0]);
        self.with_reserved_values()
    }

    const fn with_reserved_values(mut self) -> Self {
        if let Kind::Choice(spellings) = self.kind {
            let mut value = 0;
            self.reserved = 0;
            while value < 1 << self.width() {
                if value >= spellings.len() || matches!(spellings[value].as_bytes(), b"?") {
                    self.reserved |= 1 << value;
                }
                value += 1;
            }
        }
        self
    }

    pub const fn width(&self) -> u32 {
        (self.width[0] + self.width[1]) as u32
    }

    /// The bits that the field takes in a word.
    pub const fn mask(&self) -> u64 {
        self.place(u32::MAX)
    }

    #[inline]
    pub const fn extract(&self, word: u64) -> u32 {
        let low = word.rotate_right(self.turns[0] as u32) as u32 & self.masks[0];
        if self.masks[1] == 0 { low } else { low | word.rotate_right(self.turns[1] as u32) as u32 & self.masks[1] }
    }

    /// The word that holds the low bits of `value` in this field, and zeros elsewhere.
    pub const fn place(&self, value: u32) -> u64 {
        let (low, high) = (value as u64, value as u64 >> self.width[0]);
        (low & ((1 << self.width[0]) - 1)) << self.start[0] | (high & ((1 << self.width[1]) - 1)) << self.start[1]
    }

    pub const fn allows(&self, value: u32) -> bool {
        value as u64 >> self.width() == 0 && (value >= u64::BITS || self.reserved >> value & 1 == 0)
    }

    pub(super) const fn has_reserved_values(&self) -> bool {
        self.reserved != 0
    }

    /// The value that says least: RZ, PT, the choice without a spelling or else the first, or zero.
    pub fn neutral(&self) -> u32 {
        match self.kind {
            Kind::Register => 255,
            Kind::Predicate => 7,
            Kind::Choice(spellings) => {
                let unspelt = spellings.iter().position(|spelling| spelling.is_empty());
                unspelt.map_or(self.reserved.trailing_ones(), |value| value as u32)
            }
            _ => 0,
        }
    }

    /// The 32 bits that an immediate stands for: of a `Double`, the high word. Other kinds give the field as it is.
    #[inline]
    pub const fn immediate(&self, word: u64) -> u32 {
        let (value, width) = (self.extract(word), self.width());
        match self.kind {
            Kind::Signed | Kind::Relative => ((value << (32 - width)) as i32 >> (32 - width)) as u32,
            Kind::SignedWords => ((value << (32 - width)) as i32 >> (30 - width)) as u32,
            Kind::Float | Kind::Double => value << (32 - width),
            Kind::HalfPair => value >> (width / 2) << (32 - width / 2) | (value << (16 - width / 2)) & 0xffff,
            _ => value,
        }
    }
}
