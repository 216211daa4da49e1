//! Changes to an input that know its structure. The engine's own changes of bytes do the rest.

mod case;
mod module;

use super::{Target, case_text};
use crate::case::Case;
use crate::check::Checker;
use crate::files::spirv_bytes;
use crate::language::arb::{self, Arb};
use crate::language::ir::generator;
use crate::language::tgsi::{self, Tgsi};
use crate::panic;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{Rng, RngExt, SeedableRng};
use shadewright_recompiler::Optimisation;

/// Bytes are read in records of this length or twice it, so only whole ones can come or go without shifting the rest.
const RECORD: usize = 4;

impl Target {
    /// An input like `bytes`, of at most `max_size`, that depends on the arguments alone. `None` leaves the change to the
    /// engine.
    pub fn mutate(self, bytes: &[u8], max_size: usize, seed: u32) -> Option<Vec<u8>> {
        let random = &mut Random::seed_from_u64(seed.into());
        let mutate = || match self {
            Self::SpirvInput => mutate_module(bytes, random),
            Self::MaxwellBytes => super::maxwell::mutate(bytes, &fresh_bytes(random), random),
            // The engine changes an entry's bytes, and now and then a case becomes one.
            Self::CacheEntries if super::cache::as_entry(bytes).is_some() => None,
            Self::CacheEntries if random.random_ratio(1, 4) => super::cache::entry_of(&self.decode(bytes).ok()??),
            Self::TgsiText => super::textual::mutate::<Tgsi>(tgsi::generate, bytes, &fresh_bytes(random), random),
            Self::ArbText => super::textual::mutate::<Arb>(arb::generate, bytes, &fresh_bytes(random), random),
            _ => self.mutate_case(bytes, random),
        };
        // A panic in a mutator would leave no artifact. The target will meet it too.
        panic::catch(mutate).ok().flatten().filter(|mutant| mutant.len() <= max_size)
    }

    fn mutate_case(self, bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
        let is_text = case_text(bytes).is_some();
        match (random.random_range(0..100), self) {
            (..15, _) => Some(fresh_bytes(random)),
            (..50, _) if !is_text => Some(mutate_records(bytes, random)),
            (..75, _) if !is_text => None,
            (..75, Self::TextRoundTrip) => None,
            // An edit of a graph is better made in its bytes, where the walk still ends.
            (_, Self::Structurize) if !is_text => None,
            (_, Self::PipelineState) if !is_text => None,
            (_, Self::PipelineState) => {
                let case = crate::language::translate(&self.decode(bytes).ok()??).ok()?;
                Some(super::restated::restate(case, &fresh_bytes(random)).ok()?.to_string().into_bytes())
            }
            (_, Self::MaxwellStreams) => {
                Some(super::maxwell::mutate_text(self.decode(bytes).ok()??, &fresh_bytes(random), random)?.into_bytes())
            }
            _ => {
                let case = crate::language::translate(&self.decode(bytes).ok()??).ok()?;
                Some(case::mutate(&case, random)?.to_string().into_bytes())
            }
        }
    }
}

fn mutate_module(bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let words = shadewright_recompiler::front::spirv::words_from_bytes(bytes).ok();
    let mutant = match (random.random_range(0..200), words) {
        (0, _) | (..20, None) => fresh_module(random)?,
        (..160, Some(words)) => module::mutate(&words, random)?,
        _ => return None,
    };
    Some(spirv_bytes(&mutant))
}

/// One stage of a small generated case.
fn fresh_module(random: &mut Random) -> Option<Vec<u32>> {
    let mut bytes = fresh_bytes(random);
    bytes.truncate(16 * RECORD);
    let case = Case { optimisation: Optimisation::AsWritten, ..super::arbitrary(&bytes)? };
    pick(Checker::default().compile(&case).ok()?, random).map(|module| module.words)
}

fn fresh_bytes(random: &mut Random) -> Vec<u8> {
    let mut bytes = vec![0; random.random_range(8..=generator::BYTES / RECORD) * RECORD];
    random.fill_bytes(&mut bytes);
    bytes
}

/// Replaces up to two records by up to two new ones.
fn mutate_records(bytes: &[u8], random: &mut Random) -> Vec<u8> {
    let mut mutant = bytes[..bytes.len().min(generator::BYTES)].to_vec();
    let start = random.random_range(0..=mutant.len() / RECORD) * RECORD;
    let (old, new) = [(1, 1), (1, 1), (0, 1), (0, 2), (1, 0), (2, 0)][random.random_range(0..6)];
    let end = mutant.len().min(start + old * RECORD);
    mutant.splice(start..end, std::iter::repeat_with(|| random.random::<u8>()).take(new * RECORD));
    mutant
}

fn pick<T>(items: impl IntoIterator<Item = T>, random: &mut Random) -> Option<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    (!items.is_empty()).then(|| items.swap_remove(random.random_range(0..items.len())))
}
