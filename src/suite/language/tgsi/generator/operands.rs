//! Sources and destinations.

use super::{ARRAY, LANE, SCRATCH, Writer, code, place_in};
use crate::language::textual::generate::{channel, mask, swizzle};
use shadewright_recompiler::ir::Scalar;

/// What a register holds. A constant bank holds the class that its number has, modulo 4.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Float,
    Integer,
    Double,
    Long,
}

impl Class {
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Double | Self::Long)
    }
}

/// Results that are approximate or may be undefined go to these four registers, which nothing reads.
pub(super) const EXHIBITS: u32 = 8;
const BANK_ROWS: u32 = 8;

impl Writer<'_> {
    pub(super) fn immediate(&mut self, kind: &str, values: &[String]) -> String {
        format!("IMM[{}]", place_in(&mut self.immediates, &format!("{kind} {{{}}}", values.join(", "))))
    }

    pub(super) fn integers(&mut self, values: [i32; 4]) -> String {
        if self.dice.chance(50) {
            self.immediate("INT32", &values.map(|value| value.to_string()))
        } else {
            self.immediate("UINT32", &values.map(|value| (value as u32).to_string()))
        }
    }

    pub(super) fn number(&mut self, value: u32) -> String {
        self.integers([value as i32; 4]) + ".xxxx"
    }

    pub(super) fn floats(&mut self, values: [f32; 4]) -> String {
        let is_decimal = values.iter().all(|value| value.abs() < 1e6 && (value * 16.0).fract() == 0.0);
        if is_decimal && self.dice.chance(50) {
            self.immediate("FLT32", &values.map(|value| format!("{value:10.4}")))
        } else {
            self.immediate("FLT32", &values.map(|value| format!("{:#010x}", value.to_bits())))
        }
    }

    pub(super) fn any_immediate(&mut self, class: Class) -> String {
        let scalar = [Scalar::F32, Scalar::I32, Scalar::F64, Scalar::I64][class as usize];
        let style = self.dice.below(3);
        let bits = [(); 4].map(|()| match style {
            0 => self.dice.neutral(scalar),
            1 => self.dice.moderate(scalar),
            _ => self.dice.number(scalar),
        });
        let pair = [bits[0], bits[1]];
        match class {
            Class::Float => self.floats(bits.map(|bits| f32::from_bits(bits as u32))),
            Class::Integer => self.integers(bits.map(|bits| bits as i32)),
            Class::Double if style < 2 => {
                self.immediate("FLT64", &pair.map(|bits| format!("{:.8}", f64::from_bits(bits))))
            }
            Class::Long if style == 0 => self.immediate("UINT64", &pair.map(|bits| bits.to_string())),
            Class::Long if style == 1 => self.immediate("INT64", &pair.map(|bits| (bits as i64).to_string())),
            _ => self.integers([pair[0], pair[0] >> 32, pair[1], pair[1] >> 32].map(|half| half as i32)),
        }
    }

    /// Loads a channel of an address register with a number up to `most`, which is one less than a power of two.
    pub(super) fn address_from(&mut self, source: &str, most: u32) -> String {
        let (most, register) =
            (self.number(most), format!("ADDR[{}].{}", self.addresses_in_use(), channel(&mut self.dice)));
        code!(self, "AND {SCRATCH}.w, {source}, {most}");
        match self.dice.pick(&["UARL", "UARL", "UARL", "ARL", "ARR"]) {
            "UARL" => code!(self, "UARL {register}, {SCRATCH}.wwww"),
            opcode => {
                let fraction = self.floats([if opcode == "ARL" { 0.75 } else { -0.25 }; 4]);
                code!(self, "U2F {SCRATCH}.w, {SCRATCH}.wwww", "ADD {SCRATCH}.w, {SCRATCH}.wwww, {fraction}");
                code!(self, "{opcode} {register}, {SCRATCH}.wwww");
            }
        }
        register
    }

    /// Address registers take turns, so that one instruction can have several.
    fn addresses_in_use(&self) -> usize {
        self.code.iter().filter(|line| line.contains(" ADDR[")).count() % 3
    }

    pub(super) fn address(&mut self, most: u32) -> String {
        let source = if self.dice.chance(50) { format!("{LANE}.xxxx") } else { self.plain(Class::Integer) };
        self.address_from(&source, most)
    }

    /// One that is the same in all lanes, as the choice of a descriptor must be.
    pub(super) fn uniform_address(&mut self, most: u32) -> String {
        let source = self.constant(Class::Integer);
        self.address_from(&source, most)
    }

    fn bank(&mut self, bank: u32) -> String {
        let name =
            if bank == 0 && self.link.has_short_constants { "CONST".to_owned() } else { format!("CONST[{bank}]") };
        self.declare(format!("{name}[0..{}]", BANK_ROWS - 1));
        name
    }

    pub(super) fn constant(&mut self, class: Class) -> String {
        format!("{}[{}]", self.bank(class as u32), self.dice.below(BANK_ROWS))
    }

    pub(super) fn indexed_constant(&mut self, class: Class, address: &str) -> String {
        format!("{}[{address}+{}]", self.bank(class as u32), self.dice.below(BANK_ROWS - 3))
    }

    fn array_element(&mut self) -> String {
        if self.dice.chance(30) {
            return format!("TEMP[{}]", ARRAY + self.dice.below(4));
        }
        format!("TEMP[{}+{ARRAY}]{}", self.address(3), if self.link.names_arrays { "(1)" } else { "" })
    }

    pub(super) fn temporary(&mut self, class: Class) -> String {
        let index = match class {
            Class::Float => self.dice.below(3),
            Class::Integer => 3 + self.dice.below(3),
            Class::Double => 6,
            Class::Long => 7,
        };
        format!("TEMP[{index}]")
    }

    pub(super) fn exhibit(&mut self) -> String {
        format!("TEMP[{}]", EXHIBITS + self.dice.below(4))
    }

    pub(super) fn swizzled(&mut self, register: String, class: Class) -> String {
        if class.is_wide() {
            register + self.dice.pick(&["", "", ".xyxy", ".zwzw", ".zwxy"])
        } else {
            register + &swizzle(&mut self.dice)
        }
    }

    /// A source that takes no instructions to prepare, without modifiers.
    pub(super) fn plain(&mut self, class: Class) -> String {
        let register = self.plain_register(class);
        self.swizzled(register, class)
    }

    pub(super) fn plain_register(&mut self, class: Class) -> String {
        match self.dice.below(20) {
            0..12 => self.temporary(class),
            12..16 => self.any_immediate(class),
            16..19 => self.constant(class),
            // Registers have no types.
            _ => {
                let other = self.dice.pick(&[Class::Float, Class::Integer, Class::Long]);
                self.temporary(other)
            }
        }
    }

    /// A source that an address chooses. It overwrites the w of the scratch register.
    pub(super) fn indirect(&mut self, class: Class) -> String {
        let register = match self.dice.below(5) {
            0 | 1 if class == Class::Integer => self.array_element(),
            2 if !class.is_wide() => {
                (4..6).for_each(|bank| drop(self.bank(bank)));
                format!("CONST[{}+4][{}]", self.uniform_address(1), self.dice.below(BANK_ROWS))
            }
            _ => {
                let address = self.address(3);
                self.indexed_constant(class, &address)
            }
        };
        self.swizzled(register, class)
    }

    pub(super) fn with_float_modifiers(&mut self, source: String) -> String {
        match self.dice.below(12) {
            0 => format!("-{source}"),
            1 => format!("|{source}|"),
            2 => format!("-|{source}|"),
            _ => source,
        }
    }

    pub(super) fn store_to_array(&mut self) {
        let (element, mask, value) = (self.array_element(), mask(&mut self.dice), self.plain(Class::Integer));
        code!(self, "MOV {element}{mask}, {value}");
    }
}
