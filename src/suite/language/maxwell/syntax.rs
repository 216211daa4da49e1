//! One instruction, from the text that the disassembler prints.

use super::Word;
use half::f16;
use rustc_hash::FxHashMap;
use shadewright_recompiler::front::maxwell::encoding::{Field, Form, Kind, Mnemonic, Name};

pub(super) type Labels<'a> = FxHashMap<&'a str, u32>;

/// Tries each form of the mnemonic. If none fits, the error is that of the form which got furthest.
pub(super) fn parse_instruction(text: &str, address: u32, labels: &Labels<'_>) -> Result<u64, String> {
    let (guard, text) = match text.strip_prefix('@').map(first_word) {
        Some((guard, rest)) => (Some(guard), rest),
        None => (None, text),
    };
    let (head, operands) = first_word(text);
    let mut modifiers = head.split('.');
    let name = modifiers.next().unwrap_or_default();
    let mnemonic = Mnemonic::from_name(name).ok_or_else(|| format!("`{name}` is not an instruction"))?;
    let modifiers: Vec<_> = modifiers.collect();
    let operands: Vec<_> = operands.split(',').map(str::trim).filter(|_| !operands.is_empty()).collect();

    let mut furthest = None;
    for form in Word::forms_of(mnemonic) {
        let mut reader = Reader { word: Word::new(form), address, labels, progress: 0 };
        match reader.read(guard, modifiers.clone(), &operands) {
            Ok(()) => return Ok(reader.word.bits),
            Err(_) if furthest.as_ref().is_some_and(|&(progress, _)| progress >= reader.progress) => {}
            Err(message) => furthest = Some((reader.progress, message)),
        }
    }
    Err(format!("{mnemonic}: {}", furthest.unwrap_or_default().1))
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// The address, the word and the instruction in a line of the disassembler's.
pub(super) fn listed(line: &str) -> Option<(u32, u64, &str)> {
    let (address, rest) = first_word(line);
    let (word, instruction) = first_word(rest);
    let word = u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16)?;
    Some((u32::from_str_radix(address, 16).ok()?, word, instruction))
}

/// Decimal, or hexadecimal after `0x`, within 32 bits of either sign.
pub(super) fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    let size = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(sign * i64::from(size)).filter(|&value| value >= i32::MIN.into())
}

/// The bits of an integer, or of an `f32`.
pub(super) fn word_value(text: &str) -> Option<u32> {
    let is_float = text.contains(['.', 'e', 'i', 'N']);
    integer(text).map(|value| value as u32).or_else(|| text.parse().ok().filter(|_| is_float).map(f32::to_bits))
}

/// A float, or its bits after `0x`.
fn float(text: &str, bits_of: impl Fn(f64) -> Option<u32>) -> Option<u32> {
    if text.starts_with("0x") { integer(text).map(|bits| bits as u32) } else { bits_of(text.parse().ok()?) }
}

fn half(text: &str) -> Option<u32> {
    float(text, |value| Some(f16::from_f64(value).to_bits().into())).filter(|&bits| bits <= 0xffff)
}

fn single(text: &str) -> Option<u32> {
    float(text, |_| text.parse().ok().map(f32::to_bits))
}

fn high_word_of_double(text: &str) -> Option<u32> {
    float(text, |value| (value.to_bits() as u32 == 0).then_some((value.to_bits() >> 32) as u32))
}

/// The top `width` of 32 bits, if the rest are zeros.
fn top(bits: u32, width: u32) -> Option<u32> {
    (bits.trailing_zeros() >= 32 - width).then_some(bits >> (32 - width))
}

fn fit_signed(value: i64, width: u32) -> Option<u32> {
    let half = 1 << (width - 1);
    let value = i64::from(value as i32);
    (-half..half).contains(&value).then_some((value & (2 * half - 1)) as u32)
}

fn register(text: &str) -> Option<u32> {
    match text.strip_prefix('R')? {
        "Z" => Some(255),
        number => number.parse().ok().filter(|&number| number < 255),
    }
}

fn predicate(text: &str) -> Option<u32> {
    let (negation, text) = text.strip_prefix('!').map_or((0, text), |text| (8, text));
    match text.strip_prefix('P')? {
        "T" => Some(negation | 7),
        number => number.parse().ok().filter(|&number| number < 7).map(|number: u32| negation | number),
    }
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// The bank, and what the second brackets hold.
fn banked(text: &str) -> Option<(&str, &str)> {
    between(text, "c[", "]")?.split_once("][")
}

fn constant(text: &str) -> Option<u32> {
    let (bank, offset) = banked(text)?;
    let (bank, offset) = (integer(bank)?, integer(offset)?);
    let is_valid = (0..32).contains(&bank) && (0..1 << 16).contains(&offset) && offset % 4 == 0;
    is_valid.then_some((bank << 14 | offset >> 2) as u32)
}

/// The negation, absolute value, inversion and part of an operand.
fn decorations(operand: Name) -> [Option<Name>; 4] {
    match operand {
        Name::A => [Name::NegA, Name::AbsA, Name::NotA, Name::PartA].map(Some),
        Name::B => [Name::NegB, Name::AbsB, Name::NotB, Name::PartB].map(Some),
        Name::C => [Some(Name::NegC), None, None, Some(Name::PartC)],
        _ => [None; 4],
    }
}

/// The value of a choice that is spelt so.
fn choice(field: &Field, spelling: &str) -> Option<u32> {
    let Kind::Choice(spellings) = field.kind else { return None };
    spellings.iter().position(|&own| own == spelling && own != Field::RESERVED).map(|value| value as u32)
}

struct Reader<'a> {
    word: Word,
    address: u32,
    labels: &'a Labels<'a>,
    progress: u32,
}

impl Reader<'_> {
    fn form(&self) -> &'static Form {
        self.word.form
    }

    fn read(&mut self, guard: Option<&str>, mut modifiers: Vec<&str>, operands: &[&str]) -> Result<(), String> {
        if let Some(guard) = guard {
            self.plain(Name::Guard, guard).ok_or_else(|| format!("it cannot have the guard `{guard}`"))?;
        }
        let fields = self.form().fields().filter(|field| field.name > Name::Guard);
        let missing = fields.filter(|field| !self.modifier(field, &mut modifiers)).last();
        self.operands(operands)?;
        match (modifiers.first(), missing) {
            (Some(modifier), _) => Err(format!("it cannot have `.{modifier}` with these operands")),
            (None, Some(field)) => Err(format!("it needs a modifier for `{}`", field.name)),
            (None, None) => Ok(()),
        }
    }

    /// Takes the first of `modifiers` that the field can be spelt as. False if it needs one and there is none.
    fn modifier(&mut self, field: &Field, modifiers: &mut Vec<&str>) -> bool {
        let value = |spelling: &str| match field.kind {
            Kind::Marker(own) | Kind::Flag(own) => (own == spelling).then_some(1),
            _ => choice(field, spelling).filter(|_| !spelling.is_empty()),
        };
        match modifiers.iter().enumerate().find_map(|(index, spelling)| Some((index, value(spelling)?))) {
            Some((index, value)) => {
                modifiers.remove(index);
                self.word.set(field.name, value);
                self.progress += 1;
                true
            }
            None => matches!(field.kind, Kind::Flag(_)) || field.name == Name::Combine || choice(field, "").is_some(),
        }
    }

    fn operands(&mut self, mut texts: &[&str]) -> Result<(), String> {
        let form = self.form();
        let has = |name| form.field(name).is_some();
        for &name in Name::ALL.iter().take_while(|&&name| name < Name::Offset) {
            let is_address = name == Name::A && has(Name::Offset);
            let repeats_dest = name == Name::C && has(Name::NegC) && !has(Name::C);
            let is_predicate = form.field(name).is_some_and(|field| field.kind == Kind::Predicate);
            let text = texts.first().copied();
            if !(has(name) || is_address || repeats_dest) || is_predicate && text.and_then(predicate).is_none() {
                continue;
            } else if text.is_none() && name == Name::Mask && matches!(form.mnemonic, Mnemonic::Mov | Mnemonic::Mov32i)
            {
                self.word.set(name, u32::MAX);
                continue;
            }
            let text = text.ok_or_else(|| format!("the operand `{name}` is missing"))?;
            let read = if is_address { self.address(text) } else { self.operand(name, text, repeats_dest) };
            read.ok_or_else(|| format!("`{text}` does not fit the operand `{name}`"))?;
            texts = &texts[1..];
            self.progress += 1;
        }
        texts.first().map_or(Ok(()), |text| Err(format!("`{text}` is one operand too many")))
    }

    /// `[R1+0x10]`, perhaps after a bank.
    fn address(&mut self, text: &str) -> Option<()> {
        let inside = match self.form().field(Name::Bank) {
            Some(_) => banked(text).and_then(|(bank, inside)| self.plain(Name::Bank, bank).map(|()| inside))?,
            None => between(text, "[", "]")?,
        };
        let start = if inside.starts_with('R') { inside.find(['+', '-']).unwrap_or(inside.len()) } else { 0 };
        let (base, offset) = inside.split_at(start);
        if !base.is_empty() {
            self.plain(Name::A, base)?;
        }
        if offset.is_empty() {
            (start != 0).then_some(())
        } else {
            self.plain(Name::Offset, offset.trim_start_matches('+'))
        }
    }

    /// `-|R1|.H1` and the like.
    fn operand(&mut self, name: Name, mut text: &str, repeats_dest: bool) -> Option<()> {
        let [negate, absolute, invert, part] = decorations(name).map(|name| self.form().field(name?));
        if let Some((part, (rest, spelling))) = part.zip(text.rsplit_once('.'))
            && let Some(value) = choice(part, spelling).filter(|_| !spelling.is_empty())
        {
            self.word.set(part.name, value);
            text = rest;
        }
        // A minus before a digit belongs to the number.
        let negated = text.strip_prefix('-').filter(|rest| rest.starts_with(['R', 'c', '|', '(', '~']));
        text = self.flag(negate, negated, text)?;
        text = self.flag(invert, text.strip_prefix('~'), text)?;
        text = self.flag(absolute, between(text, "|", "|"), text)?;
        text = between(text, "(", ")").unwrap_or(text);
        if repeats_dest {
            return (register(text)? == self.word.at(0).get(Name::Dest)).then_some(());
        }
        self.plain(name, text)
    }

    /// Sets `field` if its sign has been `stripped` from the text, and gives what is left.
    fn flag<'t>(&mut self, field: Option<&Field>, stripped: Option<&'t str>, text: &'t str) -> Option<&'t str> {
        if stripped.is_some() {
            self.word.set(field?.name, 1);
        }
        stripped.or(Some(text))
    }

    fn plain(&mut self, name: Name, text: &str) -> Option<()> {
        let field = self.form().field(name)?;
        let width = field.width();
        let number = || self.labels.get(text).map(|&address| address.into()).or_else(|| integer(text));
        let source_type = self.word.at(0).spelling(Name::Type);
        let value = match field.kind {
            Kind::Register => register(text)?,
            Kind::Predicate => predicate(text)?,
            Kind::Constant => constant(text)?,
            Kind::Unsigned if width == 32 => number().map(|value| value as u32).or_else(|| word_value(text))?,
            Kind::Unsigned => number()?.try_into().ok()?,
            Kind::Signed => fit_signed(number()?, width)?,
            Kind::SignedWords => fit_signed(number().filter(|bytes| bytes % 4 == 0)? / 4, width)?,
            Kind::Relative => fit_signed(number()? - i64::from(self.address) - 8, width)?,
            Kind::Float if source_type == "F16" => half(text)?,
            Kind::Float if source_type != "F64" => top(single(text)?, width)?,
            Kind::Float | Kind::Double => top(high_word_of_double(text)?, width)?,
            Kind::HalfPair => {
                let (low, high) = first_word(between(text, "{", "}")?);
                top(half(low)? << 16, width / 2)? | top(half(high)? << 16, width / 2)? << (width / 2)
            }
            Kind::Choice(_) | Kind::Flag(_) | Kind::Marker(_) => return None,
        };
        field.allows(value).then(|| self.word.set(name, value))
    }
}
