//! The values that an instruction can give, from those that its operands can have.

use super::values::{MAX_LISTED, Values, number};
use crate::front::maxwell::encoding::{Instruction, Mnemonic, Name};

/// Of IMNMX, if its predicate is fixed.
pub fn extreme(inst: &Instruction, [x, y]: [Values; 2], trusts_signs: bool) -> Option<Values> {
    let signed = inst.is(Name::Signed);
    let ((x_least, x_greatest), (y_least, y_greatest)) = (x.bounds(signed), y.bounds(signed));
    let (least, greatest) = match inst.get(Name::PredC) {
        7 if trusts_signs => (0, x_greatest.min(y_greatest)),
        7 => (x_least.min(y_least), x_greatest.min(y_greatest)),
        15 => (x_least.max(y_least), x_greatest.max(y_greatest)),
        _ => return None,
    };
    Some(x.union(&y).intersection(&Values::between(least, greatest)))
}

pub fn masked(x: &Values, y: &Values) -> Values {
    let within_mask = |values: &Values| {
        let mask = values.listed()?.into_iter().fold(0, |all, value| all | value);
        let parts = std::iter::successors(Some(mask), |part| Some(part.checked_sub(1)? & mask));
        (1u64 << mask.count_ones() <= MAX_LISTED as u64).then(|| parts.collect())
    };
    let exact = x.combined(y, |x, y| x & y).or_else(|| within_mask(y)).or_else(|| within_mask(x));
    exact.unwrap_or_else(|| Values::between(0, x.bounds(false).1.min(y.bounds(false).1)))
}

/// `None` unless the field has bits, and lies within the word.
pub fn bit_field(source: &Values, offset: u32, count: u32, signed: bool) -> Option<Values> {
    if count == 0 || offset.checked_add(count)? > 32 {
        return None;
    }
    let extract = |word: u32| (number(word << (32 - offset - count), signed) >> (32 - count)) as u32;
    Some(match source.listed() {
        Some(words) => words.into_iter().map(extract).collect(),
        None if signed => Values::between(-(1 << (count - 1)), (1 << (count - 1)) - 1),
        None => Values::between(0, ((1 << count) - 1).min(source.bounds(false).1 >> offset)),
    })
}

/// Of an I2I that does not saturate.
pub fn converted(inst: &Instruction, source: &Values) -> Option<Values> {
    let narrowed = |values: &Values, offset, name| match 8 << (inst.get(name) & 3) {
        32 if offset == 0 => Some(values.clone()),
        bits => bit_field(values, offset, bits, inst.get(name) >= 4),
    };
    narrowed(&narrowed(source, 8 * inst.get(Name::PartB), Name::Type)?, 0, Name::DestType)
}

/// Of IADD3, IMAD and XMAD.
pub fn sum_of_three(inst: &Instruction, [x, y, z]: &[Values; 3]) -> Option<Values> {
    let negated = |word: u32, name| if inst.is(name) { word.wrapping_neg() } else { word };
    match inst.mnemonic() {
        Mnemonic::Xmad => xmad(inst, x, y, z),
        Mnemonic::Iadd3 if !inst.is(Name::Mode) => {
            let term = |word: u32, part, negation| {
                negated(inst.get(part).checked_sub(1).map_or(word, |half| word >> (16 * half) & 0xffff), negation)
            };
            let first =
                x.combined(y, |x, y| term(x, Name::PartA, Name::NegA).wrapping_add(term(y, Name::PartB, Name::NegB)))?;
            first.combined(z, |first, z| first.wrapping_add(term(z, Name::PartC, Name::NegC)))
        }
        Mnemonic::Imad if !inst.is(Name::NegA) => {
            x.combined(y, u32::wrapping_mul)?.combined(z, |product, z| product.wrapping_add(negated(z, Name::NegC)))
        }
        _ => None,
    }
}

fn xmad(inst: &Instruction, x: &Values, y: &Values, z: &Values) -> Option<Values> {
    let mode = inst.spelling(Name::Mode);
    let half = |values: &Values, part, sign| bit_field(values, 16 * inst.get(part), 16, inst.is(sign));
    let addends = match mode {
        "" => z.clone(),
        "CLO" => bit_field(z, 0, 16, false)?,
        "CHI" => bit_field(z, 16, 16, false)?,
        "CBCC" => z.combined(y, |z, y| z.wrapping_add(y << 16))?,
        _ => return None,
    };
    let (first, second) = (half(x, Name::PartA, Name::Signed)?, half(y, Name::PartB, Name::SignedB)?);
    let products = first.combined(&second, |x, y| x.wrapping_mul(y) << (16 * inst.get(Name::Left)))?;
    let sums = products.combined(&addends, u32::wrapping_add)?;
    if inst.is(Name::Merge) { sums.combined(y, |sum, y| sum & 0xffff | y << 16) } else { Some(sums) }
}

/// Of LOP3: any value of the bits that its table can set, and within that exactly its results if its operands are few.
pub fn logic_of_three(inst: &Instruction, operands: &[Values; 3]) -> Values {
    // For each operand, the bits that may be clear and those that may be set.
    let settable = |operands: [[u32; 2]; 3]| {
        let rows = (0..8).filter(|row| inst.get(Name::Table) >> row & 1 != 0);
        rows.fold(0, |all, row| all | operands[0][row >> 2] & operands[1][row >> 1 & 1] & operands[2][row & 1])
    };
    let lists = operands.each_ref().map(Values::listed);
    if let [Some(xs), Some(ys), Some(zs)] = &lists
        && xs.len() * ys.len() * zs.len() <= 4 * MAX_LISTED
    {
        let triples = xs.iter().flat_map(|&x| ys.iter().flat_map(move |&y| zs.iter().map(move |&z| [x, y, z])));
        return triples.map(|words| settable(words.map(|word| [!word, word]))).collect();
    }
    let possible = |words: Vec<u32>| words.into_iter().fold([0; 2], |[clear, set], word| [clear | !word, set | word]);
    masked(&Values::any(), &Values::one(settable(lists.map(|list| list.map_or([u32::MAX; 2], possible)))))
}
