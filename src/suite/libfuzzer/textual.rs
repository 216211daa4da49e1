//! TGSI and ARB programs for the targets: any text as a case, and changes that know where lines and words are.

use crate::case::Case;
use crate::language::Source;
use crate::language::ir::generator::Options;
use crate::language::textual::Language;
use arbitrary::Unstructured;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use shadewright_recompiler::Optimisation;

/// The bytes go to the front end as they are, as one program. Their number chooses whether it is optimised.
pub(super) fn case<L: Language>(bytes: &[u8]) -> Option<Case> {
    let translation = L::FRONT_END.translate(&String::from_utf8_lossy(bytes), &Default::default()).ok()?;
    let optimisation = if bytes.len().is_multiple_of(4) { Optimisation::AsWritten } else { Optimisation::Full };
    Some(Case { optimisation, source: Source::Ir(vec![translation.program]), ..Case::default() })
}

type Generator = fn(&mut Unstructured<'_>, &Options) -> Case;

/// The lines of one small generated program.
fn fresh_lines<L: Language>(generate: Generator, bytes: &[u8], random: &mut Random) -> Option<Vec<String>> {
    let case = generate(&mut Unstructured::new(&bytes[..bytes.len().min(48)]), &Options::default());
    let lines: Vec<_> = case.source.text().lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect();
    let programs: Vec<_> = lines.chunk_by(|_, next| !L::starts_program(next)).collect();
    programs.choose(random).map(|program| program.to_vec())
}

/// Drops, repeats or brings in a line, or puts a word of one line in another. `None` leaves the change to the engine.
pub(super) fn mutate<L: Language>(
    generate: Generator,
    bytes: &[u8],
    fresh: &[u8],
    random: &mut Random,
) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect();
    let choice = random.random_range(0..100);
    if choice < 4 || lines.len() < 3 {
        return Some(fresh_lines::<L>(generate, fresh, random)?.join("\n").into_bytes());
    }
    let (index, other) = (random.random_range(1..lines.len()), lines[1..].choose(random)?.clone());
    match choice {
        ..15 => drop(lines.remove(index)),
        15..25 => lines.insert(index, other),
        25..35 => lines.insert(index, fresh_lines::<L>(generate, fresh, random)?.choose(random)?.clone()),
        35..60 => {
            let words =
                |line: &str| line.split([' ', ',', ';']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
            let (old, new): (Vec<_>, Vec<_>) = (words(&lines[index]), words(&other));
            lines[index] = lines[index].replacen(old.choose(random)?, new.choose(random)?, 1);
        }
        _ => return None,
    }
    Some(lines.join("\n").into_bytes())
}
