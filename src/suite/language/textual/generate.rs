//! What the two generators share: the host and the state around their text, and swizzles and masks.

use crate::case::Case;
use crate::language::ir::generator::Options;
use crate::language::{Source, maxwell};
use shadewright_recompiler::Optimisation;
use shadewright_recompiler::ir::Stage;
use shadewright_spirv::dice::Dice;
use shadewright_spirv::machine::{Draw, Inputs};

/// A case that has all but its source.
pub fn surroundings(dice: &mut Dice, stages: &[Stage], options: &Options) -> Case {
    let stated = options.profile.and_then(|profile| profile.subgroup_size);
    let subgroup_size = stated.unwrap_or(dice.pick(&[4, 8, 32, 64])).clamp(4, 64);
    let mut draw = Draw { subgroup_size, vertices: 6, fragments: 8, ..Draw::default() };
    draw.workgroups[dice.index(3)] += u32::from(dice.chance(20));
    (draw.first_vertex, draw.draw_index) = (dice.pick(&[0, 0, 5]), dice.pick(&[0, 7]));
    (draw.first_instance, draw.instance) = (dice.below(3), dice.below(3));
    Case {
        profile: options.profile.unwrap_or_else(|| maxwell::host_profile(&mut dice.fork(), stages, subgroup_size)),
        runtime: maxwell::pipeline_state(&mut dice.fork(), stages),
        optimisation: if dice.chance(15) { Optimisation::AsWritten } else { Optimisation::Full },
        inputs: Inputs { seed: dice.bits() as u32, draw, ..Inputs::default() },
        source: Source::default(),
        ..Case::default()
    }
}

pub fn channel(dice: &mut Dice) -> char {
    dice.pick(&['x', 'y', 'z', 'w'])
}

/// With its dot, or nothing.
pub fn swizzle(dice: &mut Dice) -> String {
    match dice.below(10) {
        0..4 => String::new(),
        4 => format!(".{}", channel(dice).to_string().repeat(4)),
        _ => std::iter::once('.').chain((0..4).map(|_| channel(dice))).collect(),
    }
}

/// With its dot, or nothing. It only has channels that are among `allowed`, whose bit 0 is x.
pub fn mask_within(dice: &mut Dice, allowed: u32) -> String {
    let chosen = dice.below(16) & allowed;
    let bits = if chosen == 0 || dice.chance(40) { allowed } else { chosen };
    let letters = "xyzw".chars().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1).map(|(letter, _)| letter);
    if bits == 15 { String::new() } else { std::iter::once('.').chain(letters).collect() }
}

pub fn mask(dice: &mut Dice) -> String {
    mask_within(dice, 15)
}
