//! From the bytes of a SPIR-V file to a case.

use crate::case::Case;
use crate::language::Source;
use shadewright_recompiler::front::spirv::{Error, Options, translate, words_from_bytes};
use shadewright_recompiler::target::{Feature, Features, SpirvVersion};
use shadewright_recompiler::{Optimisation, Profile};
use std::fmt::Write;

/// The word of the header that names the tool that made a module. It has no meaning, so its bits choose the settings.
pub(super) const SETTINGS_WORD: usize = 2;

/// What the recompiler can do without.
const LOWERED: [Feature; 9] = {
    use Feature::*;
    [Int8, Int16, Float16, Storage8, Storage16, Float32AtomicAdd, Demote, TrinaryMinMax, DescriptorAliasing]
};

pub(super) fn case(bytes: &[u8]) -> Result<Case, Error> {
    let words = words_from_bytes(bytes)?;
    let program = translate(&words, &Options::default())?;
    let settings = words[SETTINGS_WORD];
    let is_set = |bit: usize| settings >> bit & 1 == 1;
    let lacking = (3..).zip(LOWERED).filter(|&(bit, _)| is_set(bit)).map(|(_, feature)| feature);
    let default = Profile::default();
    let profile = Profile {
        spirv_version: SpirvVersion::ALL.get(settings as usize >> 12 & 7 ^ 7).copied().unwrap_or(default.spirv_version),
        features: lacking.fold(Features::ALL, Features::without),
        lower_ubo_vec4: is_set(1),
        per_vertex_block: is_set(2),
        ..default
    };
    let optimisation = if is_set(0) { Optimisation::AsWritten } else { Optimisation::Full };
    Ok(Case { profile, optimisation, source: Source::Ir(vec![program]), ..Case::default() })
}

/// The header, and then an instruction to a line, as far as the word counts allow.
pub(super) fn describe(bytes: &[u8]) -> String {
    let Ok(words) = words_from_bytes(bytes) else { return format!("{bytes:02x?}\n") };
    let (header, instructions) = split(&words);
    let mut text = format!("{header:x?}\n");
    for inst in instructions {
        let name = spirv::Op::from_u32(inst[0] & 0xffff).map_or(inst[0].to_string(), |op| format!("Op{op:?}"));
        writeln!(text, "{name} {:?}", &inst[1..]).expect("a string takes any text");
    }
    text
}

/// The header and the instructions, none of which is empty.
pub(super) fn split(words: &[u32]) -> (&[u32], impl Iterator<Item = &[u32]>) {
    let (header, mut rest) = words.split_at(words.len().min(5));
    (header, std::iter::from_fn(move || rest.split_off(..(*rest.first()? as usize >> 16).clamp(1, rest.len()))))
}
