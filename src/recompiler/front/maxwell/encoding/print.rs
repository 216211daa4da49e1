//! The disassembly of one instruction: `@!P0 FFMA.FTZ R0, R1, -c[0x2][0x10], R2`.
//!
//! Modifiers follow the mnemonic in the table's order, and operands are in the order of [`Name`].

use super::{Field, Instruction, Kind, Name};
use std::fmt::{self, Display, Formatter};

/// The negation, absolute value, inversion and part of an operand.
fn decorations(operand: Name) -> [Option<Name>; 4] {
    match operand {
        Name::A => [Some(Name::NegA), Some(Name::AbsA), Some(Name::NotA), Some(Name::PartA)],
        Name::B => [Some(Name::NegB), Some(Name::AbsB), Some(Name::NotB), Some(Name::PartB)],
        Name::C => [Some(Name::NegC), None, None, Some(Name::PartC)],
        _ => [None; 4],
    }
}

/// A NaN is written as its bits, which would otherwise be lost.
fn float(value: impl Into<f64> + Copy + fmt::Debug, bits: u32) -> String {
    if value.into().is_nan() { format!("{bits:#x}") } else { format!("{value:?}") }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(guard) = self.form.field(Name::Guard).filter(|_| self.get(Name::Guard) != 7) {
            f.write_str("@")?;
            self.print_value(f, guard)?;
            f.write_str(" ")?;
        }
        f.write_str(self.mnemonic().name())?;
        for field in self.form.fields().filter(|field| field.name > Name::Guard) {
            match field.kind {
                Kind::Marker(spelling) => write!(f, ".{spelling}")?,
                Kind::Flag(spelling) if self.is(field.name) => write!(f, ".{spelling}")?,
                _ => self.print_choice(f, field.name)?,
            }
        }
        let mut separator = " ";
        for &name in Name::ALL.iter().take_while(|&&name| name < Name::Offset) {
            let is_address = name == Name::A && self.has(Name::Offset);
            let stands_in = name == Name::C && self.has(Name::NegC) && !self.has(Name::C);
            let field = self.form.field(if stands_in { Name::Dest } else { name });
            if is_address || field.is_some() {
                f.write_str(std::mem::replace(&mut separator, ", "))?;
            }
            match field {
                _ if is_address => self.print_address(f)?,
                Some(field) => self.print_operand(f, name, field)?,
                None => {}
            }
        }
        Ok(())
    }
}

impl Instruction {
    fn print_choice(&self, f: &mut Formatter<'_>, name: Name) -> fmt::Result {
        match self.spelling(name) {
            "" => Ok(()),
            Field::RESERVED => write!(f, ".?{}", self.get(name)),
            spelling => write!(f, ".{spelling}"),
        }
    }

    fn print_address(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.has(Name::Bank) {
            write!(f, "c[{:#x}]", self.get(Name::Bank))?;
        }
        f.write_str("[")?;
        let offset = self.immediate(Name::Offset) as i32;
        let mut plus = "";
        if let Some(base) = self.form.field(Name::A).filter(|_| self.get(Name::A) != 255) {
            self.print_value(f, base)?;
            plus = "+";
        }
        write!(f, "{}{:#x}]", if offset < 0 { "-" } else { plus }, offset.unsigned_abs())
    }

    fn print_operand(&self, f: &mut Formatter<'_>, name: Name, field: &Field) -> fmt::Result {
        let [negate, absolute, invert, part] = decorations(name);
        let sign = |flag: Option<Name>, text| if flag.is_some_and(|flag| self.is(flag)) { text } else { "" };
        write!(f, "{}{}{}", sign(negate, "-"), sign(invert, "~"), sign(absolute, "|"))?;
        // Brackets keep a negated number apart from a negative one.
        let is_number = !matches!(field.kind, Kind::Register | Kind::Constant);
        let bracket = |text| if is_number { sign(negate, text) } else { "" };
        f.write_str(bracket("("))?;
        self.print_value(f, field)?;
        write!(f, "{}{}", bracket(")"), sign(absolute, "|"))?;
        part.map_or(Ok(()), |part| self.print_choice(f, part))
    }

    fn print_value(&self, f: &mut Formatter<'_>, field: &Field) -> fmt::Result {
        let value = field.immediate(self.word);
        let half = |bits: u32| float(half::f16::from_bits(bits as u16).to_f32(), bits & 0xffff);
        match field.kind {
            Kind::Register if value == 255 => f.write_str("RZ"),
            Kind::Register => write!(f, "R{value}"),
            Kind::Predicate => {
                f.write_str(if value >= 8 { "!" } else { "" })?;
                if value & 7 == 7 { f.write_str("PT") } else { write!(f, "P{}", value & 7) }
            }
            Kind::Constant => write!(f, "c[{:#x}][{:#x}]", value >> 14, (value & 0x3fff) * 4),
            Kind::Signed if (value as i32) < 0 => write!(f, "-{:#x}", value.wrapping_neg()),
            Kind::Float if self.spelling(Name::Type) == "F16" => f.write_str(&half(value >> 12)),
            Kind::Float if self.spelling(Name::Type) != "F64" => f.write_str(&float(f32::from_bits(value), value)),
            Kind::Float | Kind::Double => f.write_str(&float(f64::from_bits(u64::from(value) << 32), value)),
            Kind::HalfPair => write!(f, "{{{} {}}}", half(value), half(value >> 16)),
            Kind::Relative => write!(f, "{:#x}", self.target().unwrap_or(value)),
            _ => write!(f, "{value:#x}"),
        }
    }
}
