//! Cache entries: a saved shader gives the same words, and no damaged or stale one loads.

use crate::case::Case;
use crate::cause::Kind;
use crate::check::{Finding, Verdict};
use crate::language::maxwell::assemble;
use crate::language::{self, Source};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedMutRandom;
use rand::{RngExt, SeedableRng};
use shadewright_recompiler::front::maxwell::{Binary, Prepared, TextureType};
use shadewright_recompiler::ir::Dim;
use shadewright_recompiler::{Emitter, Error, Module, Profile, Shader, cache};

/// How often an entry is damaged, and how often its guest is changed.
const CHANGES: usize = 8;

fn require(holds: bool, fault: &str) -> Result<(), Verdict> {
    if holds { Ok(()) } else { Err(Finding::new(Kind::Cache, fault, fault.to_owned()).into()) }
}

fn loaded<T>(result: Result<T, cache::Error>) -> Result<T, Verdict> {
    result.map_err(|error| Finding::new(Kind::Cache, "an entry does not load", error.to_string()).into())
}

fn emitted(shader: &Shader, case: &Case) -> Result<Module, Error> {
    let (state, mut bindings) = (case.runtime.for_stage(shader.stage(), true), case.bindings);
    shader.emit(&state, &mut bindings, &mut Emitter::default())
}

/// Bytes that start as an entry does are given a right checksum, so that they reach the decoder.
pub(super) fn as_entry(bytes: &[u8]) -> Option<Vec<u8>> {
    cache::resealed(bytes, &Profile::default())
}

/// Whether it loads, as either kind of entry.
pub(super) fn loads(entry: &[u8], profile: &Profile) -> bool {
    Shader::load(entry, profile).is_ok() || Prepared::load(entry, profile).is_ok()
}

fn guests(case: &Case) -> Vec<Binary> {
    let Source::Maxwell(text) = &case.source else { return Vec::new() };
    assemble(text).into_iter().flatten().map(|program| program.binary).collect()
}

/// The entry of the case's last program.
pub(super) fn entry_of(case: &Case) -> Option<Vec<u8>> {
    match guests(case).last() {
        Some(guest) => Some(Prepared::new(guest, &case.profile).ok()?.save()),
        None => Some(Shader::new(case.source.programs().last()?.clone(), &case.profile).ok()?.save()),
    }
}

pub(super) fn check(case: &Case) -> Result<(), Verdict> {
    let random = &mut Random::seed_from_u64(0);
    for program in language::translate(case)?.source.programs() {
        let shader = Shader::with_options(program.clone(), &case.profile, case.optimisation, &mut ());
        let shader = shader.map_err(|error| Verdict::declined("shader", error.to_string()))?;
        let entry = shader.save();
        let again = loaded(Shader::load(&entry, &case.profile))?;
        require(emitted(&again, case) == emitted(&shader, case), "a loaded shader gives another module")?;
        require(again.save() == entry, "a loaded shader is saved otherwise")?;
        check_damage(&entry, &case.profile, random)?;
    }
    guests(case).iter().try_for_each(|guest| check_guest(guest, case, random))
}

fn check_damage(entry: &[u8], profile: &Profile, random: &mut Random) -> Result<(), Verdict> {
    let other_host = Profile { lower_ubo_vec4: !profile.lower_ubo_vec4, ..*profile };
    require(!loads(entry, &other_host), "an entry loads for another profile")?;
    for _ in 0..CHANGES {
        let (mut damaged, position) = (entry.to_vec(), random.random_range(0..entry.len()));
        match random.random_range(0..4) {
            0 => damaged.truncate(position),
            1 => damaged.insert(position, random.random()),
            _ => damaged[position] ^= random.random_range(1..=u8::MAX),
        }
        require(!loads(&damaged, profile), "a damaged entry loads")?;
        // Past the checksum, the decoder may take it or not, but must not panic.
        if let Some(forged) = cache::resealed(&damaged, profile) {
            loads(&forged, profile);
        }
    }
    Ok(())
}

fn check_guest(guest: &Binary, case: &Case, random: &mut Random) -> Result<(), Verdict> {
    // Program A of a pair need not translate alone.
    let Ok(prepared) = Prepared::new(guest, &case.profile) else { return Ok(()) };
    let entry = prepared.save();
    let again = loaded(Prepared::load(&entry, &case.profile))?;
    let is_same = |other: &Prepared| {
        (&other.resources, &other.dependencies, &other.diagnostics)
            == (&again.resources, &again.dependencies, &again.diagnostics)
            && emitted(&other.shader, case) == emitted(&again.shader, case)
    };
    require(is_same(&prepared), "a loaded program is another")?;
    require(again.fits(guest), "an entry does not fit its own guest")?;
    check_damage(&entry, &case.profile, random)?;
    for _ in 0..CHANGES {
        let mut changed = guest.clone();
        change(&mut changed, random);
        if again.fits(&changed) {
            let fresh = Prepared::new(&changed, &case.profile);
            require(fresh.is_ok_and(|fresh| is_same(&fresh)), "a stale entry fits")?;
        }
    }
    Ok(())
}

/// Changes one answer of the environment, if it has one of the kind that is drawn.
fn change(guest: &mut Binary, random: &mut Random) -> Option<()> {
    let other_type = TextureType::new(Dim::D3, false);
    match random.random_range(0..12) {
        0 => *guest.constants.choose_mut(random)? ^= 8 << random.random_range(0..4),
        1 => guest.constants.push(8 * random.random_range(0..64)),
        2 => guest.textures.choose_mut(random)?.1 = other_type,
        3 => guest.images.choose_mut(random)?.1 = other_type,
        4 => guest.textures.choose_mut(random)?.0.offset += 4,
        5 => guest.texture_bank += 1,
        6 => guest.storage_table.as_mut()?.start.offset += 16,
        7 => guest.header.local_bytes += 4,
        8 => guest.code.truncate(random.random_range(0..=guest.code.len())),
        _ => *guest.code.choose_mut(random)? ^= 1 << random.random_range(0..64),
    }
    Some(())
}
