//! The encoding of instructions: one table, which the decoder, the disassembler and the suite's encoder all read.
//!
//! A [`Form`] is one layout of a [`Mnemonic`]: fixed opcode bits and named [`Field`]s. To encode one, start from
//! [`Form::opcode`] and add [`Field::place`] of each value. Bits that are in neither are ignored.

mod arithmetic;
mod field;
mod memory;
mod mnemonic;
mod print;
mod row;

pub use field::{Field, Kind, Name};
pub use mnemonic::Mnemonic;
use row::Row;

/// Bytes from one scheduling word to the next. Three instructions follow each.
pub const BUNDLE: u32 = 32;

/// One layout of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub mnemonic: Mnemonic,
    /// A word has this form if `word & mask == opcode`.
    pub opcode: u64,
    pub mask: u64,
    fields: [Option<&'static Field>; MAX_FIELDS],
    /// By name, a position in `fields`: the last, which is always empty, if there is no such field.
    positions: [u8; Name::ALL.len()],
    /// A bit for each position whose field has illegal values.
    strict: u32,
}

const MAX_FIELDS: usize = 32;

impl Form {
    /// Every form. Those of one mnemonic are neighbours.
    pub fn all() -> &'static [Self] {
        &FORMS
    }

    /// The form that `word` has, even if a field holds an illegal value.
    #[inline]
    pub fn of(word: u64) -> Option<&'static Self> {
        let candidates = FORMS.get(usize::from(FIRST_FORM[(word >> KEY_SHIFT) as usize])..)?;
        candidates.iter().take_while(|form| form.has_key_of(word)).find(|form| word & form.mask == form.opcode)
    }

    const fn has_key_of(&self, word: u64) -> bool {
        (word & self.mask ^ self.opcode) >> KEY_SHIFT == 0
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + '_ {
        self.fields.iter().map_while(|&field| field)
    }

    #[inline]
    pub const fn field(&self, name: Name) -> Option<&'static Field> {
        self.fields[self.positions[name as usize] as usize % MAX_FIELDS]
    }

    const EMPTY: Self = Self {
        mnemonic: Mnemonic::Nop,
        opcode: 0,
        mask: 0,
        fields: [None; MAX_FIELDS],
        positions: [MAX_FIELDS as u8 - 1; Name::ALL.len()],
        strict: 0,
    };

    const fn new(row: &Row, variant: usize) -> Self {
        let variant = &row.variants[variant];
        let mut form = Self { mnemonic: row.mnemonic, opcode: variant.opcode, mask: variant.mask, ..Self::EMPTY };
        let lists = [row.guard, variant.fields, row.fields, row.more_fields];
        let (mut list, mut position, mut taken) = (0, 0, variant.mask);
        while list < lists.len() {
            let mut rest = lists[list];
            while let [field, later @ ..] = rest {
                assert!(form.field(field.name).is_none(), "a form has a name twice");
                assert!(taken & field.mask() == 0, "two parts of a form share a bit");
                form.fields[position] = Some(field);
                form.positions[field.name as usize] = position as u8;
                form.strict |= (field.has_reserved_values() as u32) << position;
                (rest, position, taken) = (later, position + 1, taken | field.mask());
            }
            list += 1;
        }
        form
    }
}

const TABLES: [&[Row]; 2] = [arithmetic::ROWS, memory::ROWS];

/// Fills `forms` as far as it reaches, and counts them all.
const fn flatten(forms: &mut [Form]) -> usize {
    let (mut table, mut count) = (0, 0);
    while table < TABLES.len() {
        let mut rest = TABLES[table];
        while let [row, later @ ..] = rest {
            let mut variant = 0;
            while variant < row.variants.len() {
                if count < forms.len() {
                    forms[count] = Form::new(row, variant);
                }
                (variant, count) = (variant + 1, count + 1);
            }
            rest = later;
        }
        table += 1;
    }
    count
}

const FORM_COUNT: usize = flatten(&mut []);

static FORMS: [Form; FORM_COUNT] = {
    let mut forms = [Form::EMPTY; FORM_COUNT];
    flatten(&mut forms);
    forms
};

/// The bits from here up are the *key*. Only neighbouring forms share one.
const KEY_SHIFT: u32 = 51;

static FIRST_FORM: [u16; 1 << (64 - KEY_SHIFT)] = {
    let mut first = [u16::MAX; 1 << (64 - KEY_SHIFT)];
    let mut index = FORM_COUNT;
    while index > 0 {
        index -= 1;
        let (key, free) = (FORMS[index].opcode >> KEY_SHIFT, !FORMS[index].mask >> KEY_SHIFT);
        let mut subset = free;
        loop {
            let entry = &mut first[(key | subset) as usize];
            assert!(*entry == u16::MAX || *entry as usize == index + 1, "forms that are apart share a key");
            *entry = index as u16;
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free;
        }
    }
    first
};

/// A word and its form. `Display` gives the disassembly.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// In bytes.
    pub address: u32,
    pub word: u64,
    pub form: &'static Form,
}

impl Instruction {
    /// `None` if no instruction has that opcode.
    #[inline]
    pub fn decode(address: u32, word: u64) -> Option<Self> {
        Form::of(word).map(|form| Self { address, word, form })
    }

    pub fn mnemonic(&self) -> Mnemonic {
        self.form.mnemonic
    }

    /// The first field that holds an illegal value.
    #[inline]
    pub fn illegal_field(&self) -> Option<Name> {
        let mut strict = self.form.strict;
        while strict != 0 {
            let field = self.form.fields[strict.trailing_zeros() as usize]?;
            if !field.allows(field.extract(self.word)) {
                return Some(field.name);
            }
            strict &= strict - 1;
        }
        None
    }

    #[inline]
    pub fn has(&self, name: Name) -> bool {
        self.form.field(name).is_some()
    }

    /// The value of a field, or `absent` if the form lacks it.
    #[inline]
    pub fn get_or(&self, name: Name, absent: u32) -> u32 {
        self.form.field(name).map_or(absent, |field| field.extract(self.word))
    }

    /// The value of a field, or 0 if the form lacks it.
    #[inline]
    pub fn get(&self, name: Name) -> u32 {
        self.get_or(name, 0)
    }

    /// Whether the form has the field and it is not 0. For a marker, ask [`Instruction::has`].
    #[inline]
    pub fn is(&self, name: Name) -> bool {
        self.get(name) != 0
    }

    /// [`Field::immediate`], or 0 if the form lacks the field.
    #[inline]
    pub fn immediate(&self, name: Name) -> u32 {
        self.form.field(name).map_or(0, |field| field.immediate(self.word))
    }

    /// How a choice is spelt; empty for any other field.
    pub fn spelling(&self, name: Name) -> &'static str {
        match self.form.field(name).map(|field| field.kind) {
            Some(Kind::Choice(spellings)) => spellings.get(self.get(name) as usize).unwrap_or(&Field::RESERVED),
            _ => "",
        }
    }

    /// The address that `Target` names.
    pub fn target(&self) -> Option<u32> {
        let field = self.form.field(Name::Target)?;
        let origin = if field.kind == Kind::Relative { self.address.wrapping_add(8) } else { 0 };
        Some(origin.wrapping_add(field.immediate(self.word)))
    }
}
