//! Maxwell code for the targets: a file's bytes as a case, and changes that know where instructions are.

use crate::case::Case;
use crate::language::Source;
use crate::language::maxwell::{Stream, Word, assemble};
use crate::panic;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use shadewright_recompiler::front::maxwell::encoding::{BUNDLE, Form, Instruction};
use shadewright_recompiler::front::maxwell::{Binary, Header, disassemble, translate};
use shadewright_recompiler::target::{Feature, Features};
use shadewright_recompiler::{Optimisation, Profile};

/// Bytes that have no header are a compute shader's code, so that every input reaches the decoder.
fn binary(bytes: &[u8]) -> Option<Binary> {
    let headless = || Binary::from_code(Header::compute([4, 1, 1], 256, 256), &bytes[..bytes.len() & !7]);
    Binary::parse(bytes).or_else(|_| headless()).ok()
}

/// The first scheduling word means nothing to a translation, so its bits choose the settings.
pub(super) fn case(bytes: &[u8]) -> Option<Case> {
    let binary = binary(bytes)?;
    disassemble(&binary);
    let settings = binary.code.first().map_or(0, |word| word >> 11);
    let is_set = |bit: usize| settings >> bit & 1 == 1;
    let lacking = (2..).zip([
        Feature::Float16,
        Feature::Int8,
        Feature::Int16,
        Feature::Int64,
        Feature::Demote,
        Feature::Float32AtomicAdd,
    ]);
    let features =
        lacking.filter(|&(bit, _)| is_set(bit)).map(|(_, feature)| feature).fold(Features::ALL, Features::without);
    let profile = Profile { features, lower_ubo_vec4: is_set(1), ..Profile::default() };
    let optimisation = if is_set(0) { Optimisation::AsWritten } else { Optimisation::Full };
    let source = Source::Ir(vec![translate(&binary, &profile).ok()?.program]);
    Some(Case { profile, optimisation, source, ..Case::default() })
}

pub(super) fn describe(bytes: &[u8]) -> String {
    let listing = panic::catch(|| binary(bytes).map(|binary| format!("{:?}\n{}", binary.header, disassemble(&binary))));
    listing.ok().flatten().unwrap_or_else(|| format!("{bytes:02x?}\n"))
}

fn stream(bytes: &[u8]) -> Option<String> {
    Some(super::arbitrary::<Stream>(bytes)?.0.source.maxwell_text().to_owned())
}

/// Changes one field of a word, or makes it another instruction.
fn changed(word: u64, random: &mut Random) -> Option<Word> {
    let form = Form::of(word).filter(|_| random.random_ratio(2, 3));
    let mut changed = form.map_or(Word::new(Form::all().choose(random)?), |form| Word { form, bits: word });
    let fields: Vec<_> = changed.form.fields().collect();
    for _ in 0..if form.is_some() { 1 } else { fields.len() } {
        let (field, bits) = (fields.choose(random)?, *[1, 2, 4, 8, 32].choose(random)?);
        let value = field.extract(field.place(random.random::<u32>() >> (32 - bits)));
        changed.set(field.name, if field.allows(value) { value } else { field.neutral() });
    }
    Some(changed)
}

/// `None` leaves the change to the engine.
pub(super) fn mutate(bytes: &[u8], fresh: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let code = binary(bytes).map(|binary| binary.code).unwrap_or_default();
    match random.random_range(0..100) {
        choice if choice < 4 || code.len() < BUNDLE as usize / 8 => {
            Some(assemble(&stream(&fresh[..fresh.len().min(48)])?).ok()?.choose(random)?.dksh_bytes())
        }
        ..70 => {
            let (mut mutant, old) = (bytes.to_vec(), *code.choose(random)?);
            let word = mutant.as_chunks_mut().0.iter_mut().find(|word| u64::from_le_bytes(**word) == old)?;
            *word = changed(old, random)?.bits.to_le_bytes();
            Some(mutant)
        }
        _ => None,
    }
}

/// Drops, repeats or changes a line of a case's code, or brings one in from another.
pub(super) fn mutate_text(case: Case, fresh: &[u8], random: &mut Random) -> Option<String> {
    let (text, other) = (case.source.maxwell_text(), stream(fresh)?);
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let is_code = |line: &str| line.starts_with(' ');
    let code: Vec<_> = (0..lines.len()).filter(|&index| is_code(&lines[index])).collect();
    let (index, source) = (*code.choose(random)?, *code.choose(random)?);
    match random.random_range(0..4) {
        0 => drop(lines.remove(index)),
        1 => lines.insert(index, lines[source].clone()),
        2 => lines.insert(
            index,
            (*other.lines().filter(|line| is_code(line)).collect::<Vec<_>>().choose(random)?).to_owned(),
        ),
        _ => {
            let word = *assemble(&format!("maxwell comp\n{}", lines[index])).ok()?[0].binary.code.get(1)?;
            lines[index] = format!("    {}", Instruction::decode(8, changed(word, random)?.bits)?);
        }
    }
    Some(Case { source: Source::Maxwell(lines.join("\n") + "\n"), ..case }.to_string())
}
