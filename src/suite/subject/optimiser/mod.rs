//! The embedded `spirv-opt`.

#[allow(unsafe_code)]
mod c_api;

use super::{Product, Rejection, SetupError};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use shadewright_spirv::module::Framed;
use shadewright_spirv::validate::environment;
use spirv_tools::val::{Validator, ValidatorOptions, compiled::CompiledValidator};
use std::num::NonZeroU16;
use std::str::FromStr;

/// What a pass says of a module that it is not meant for.
const UNSUPPORTED: [&str; 4] = [
    "not supported",
    "Module contains unreachable blocks during merge return",
    "Can't process modules with",
    "Addressing model must be Logical",
];
const FOR_SPEED: &str = "-O";
const FOR_SIZE: &str = "-Os";
const FOR_HLSL: &str = "legalize-hlsl";

/// The passes that promise to keep a module's meaning and its descriptors, under the names of their flags.
const PASSES: &[&str] = &[
    "amd-ext-to-khr",
    "canonicalize-ids",
    "ccp",
    "cfg-cleanup",
    "code-sink",
    "combine-access-chains",
    "compact-ids",
    "convert-local-access-chains",
    "copy-propagate-arrays",
    "eliminate-dead-branches",
    "eliminate-dead-code-aggressive",
    "eliminate-dead-const",
    "eliminate-dead-functions",
    "eliminate-dead-inserts",
    "eliminate-dead-members",
    "eliminate-dead-variables",
    "eliminate-insert-extract",
    "eliminate-local-multi-store",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "fix-opextinst-opcodes",
    "fix-storage-class",
    "flatten-decorations",
    "fold-spec-const-op-composite",
    "graphics-robust-access",
    "if-conversion",
    "inline-entry-points-exhaustive",
    "inline-entry-points-opaque",
    "interpolate-fixup",
    "local-redundancy-elimination",
    "loop-fission",
    "loop-fusion",
    "loop-invariant-code-motion",
    "loop-peeling",
    "loop-unroll",
    "loop-unroll-partial",
    "loop-unswitch",
    "merge-blocks",
    "merge-return",
    "private-to-local",
    "reduce-load-size",
    "redundancy-elimination",
    "remove-dont-inline",
    "remove-duplicates",
    "remove-unused-interface-variables",
    "replace-desc-array-access-using-var-index",
    "scalar-replacement",
    "simplify-instructions",
    "spread-volatile-semantics",
    "ssa-rewrite",
    "strength-reduction",
    "strip-debug",
    "strip-nonsemantic",
    "trim-capabilities",
    "unify-const",
    "vector-dce",
    "workaround-1209",
    "wrap-opkill",
];

/// The passes that are written `NAME=NUMBER`, with the numbers that are drawn: the factor, the registers above which a
/// loop is split, and those that a fused loop may need.
const NUMBERS: [(&str, [u16; 3]); 3] =
    [("loop-unroll-partial", [2, 3, 4]), ("loop-fission", [1, 8, 32]), ("loop-fusion", [16, 64, 1024])];

/// These may change results, descriptors or the memory model. They only run if they are named, and their modules are
/// only validated.
const CHANGING_PASSES: &[&str] = &[
    "convert-relaxed-to-half",
    "descriptor-scalar-replacement",
    "freeze-spec-const",
    "relax-float-ops",
    "replace-invalid-opcode",
    "upgrade-memory-model",
];

/// Each crashes or trips an assertion on a large share of modules (see docs/subjects.md), and a run that ends so tests nothing
/// after it. They are chosen this many times less often than the others.
const FRAGILE: ([&str; 6], usize) = (
    [
        "amd-ext-to-khr",
        "compact-ids",
        "interpolate-fixup",
        "loop-fusion",
        "loop-peeling",
        "replace-desc-array-access-using-var-index",
    ],
    12,
);

fn all_names() -> impl Iterator<Item = &'static str> {
    [FOR_SPEED, FOR_SIZE, FOR_HLSL].iter().chain(PASSES).chain(CHANGING_PASSES).copied()
}

fn numbers_of(pass: &str) -> Option<[u16; 3]> {
    NUMBERS.into_iter().find(|&(name, _)| name == pass).map(|(_, numbers)| numbers)
}

pub(super) fn names() -> String {
    let written = |name: &str| if numbers_of(name).is_some() { format!("{name}=N") } else { name.to_owned() };
    all_names().map(written).collect::<Vec<_>>().join(", ")
}

/// The names of passes and of the standard lists, in the order in which they run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Recipe(pub Vec<String>);

impl Recipe {
    pub fn choose(seed: u32) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed.into());
        let mut below = |end: usize| random.next_u32() as usize % end;
        Self(match below(4) {
            0 => vec![FOR_SPEED.to_owned()],
            1 => vec![FOR_SIZE.to_owned()],
            _ => (0..=below(12)).map(|_| choose_pass(&mut below)).collect(),
        })
    }

    pub fn keeps_results(&self) -> bool {
        self.0.iter().all(|name| !CHANGING_PASSES.contains(&name.as_str()))
    }

    pub fn flags(&self) -> Vec<String> {
        self.0.iter().map(|name| if name.starts_with('-') { name.clone() } else { format!("--{name}") }).collect()
    }

    pub fn run(&self, module: Framed<'_>) -> Product {
        match c_api::optimise(environment(module.minor_version()), &self.flags(), module.words()) {
            Ok(words) => Product::Module(words),
            Err(message) => {
                // It validates its input first, and may be too old for it.
                let is_beyond_it = !is_valid(module);
                if is_beyond_it || UNSUPPORTED.iter().any(|words| message.contains(words)) {
                    Product::Declined(message)
                } else {
                    Product::Rejected(Rejection::new(&message))
                }
            }
        }
    }
}

/// With the layouts that the optimiser is told to take.
fn is_valid(module: Framed<'_>) -> bool {
    let options = ValidatorOptions { scalar_block_layout: true, ..Default::default() };
    CompiledValidator::with_env(environment(module.minor_version())).validate(module.words(), Some(options)).is_ok()
}

fn choose_pass(below: &mut impl FnMut(usize) -> usize) -> String {
    loop {
        let name = PASSES.get(below(PASSES.len() + 1)).copied().unwrap_or(FOR_HLSL);
        if FRAGILE.0.contains(&name) && below(FRAGILE.1) != 0 {
            continue;
        }
        return match numbers_of(name) {
            Some(numbers) => format!("{name}={}", numbers[below(numbers.len())]),
            None => name.to_owned(),
        };
    }
}

/// `None` unless it is a known name, with a positive number if and only if it takes one.
fn parse_pass(text: &str) -> Option<String> {
    let text = text.trim().trim_start_matches("--");
    match text.split_once('=') {
        Some((name, number)) => {
            numbers_of(name).and(number.parse::<NonZeroU16>().ok()).map(|it| format!("{name}={it}"))
        }
        None => all_names().find(|&name| name == text && numbers_of(name).is_none()).map(str::to_owned),
    }
}

impl FromStr for Recipe {
    type Err = SetupError;

    fn from_str(list: &str) -> Result<Self, SetupError> {
        let known = |name: &str| parse_pass(name).ok_or_else(|| SetupError::UnknownPass(name.to_owned()));
        list.split(',').map(known).collect::<Result<_, _>>().map(Self)
    }
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::rehearsal::empty_module;
    use shadewright_recompiler::ir::Stage;

    #[test]
    fn chosen_recipes_read_back_and_reach_every_pass_that_keeps_results() {
        let recipes: Vec<_> = (0..2000).map(Recipe::choose).collect();
        assert!(recipes.iter().all(|recipe| recipe.to_string().parse().as_ref() == Ok(recipe)));
        for name in all_names() {
            let is_chosen =
                recipes.iter().any(|recipe| recipe.0.iter().any(|pass| pass.split('=').next() == Some(name)));
            assert_eq!(is_chosen, Recipe(vec![name.to_owned()]).keeps_results(), "{name}");
        }
    }

    #[test]
    fn the_library_has_each_pass() {
        let module = empty_module(Stage::Compute);
        let optimise = |pass: String| c_api::optimise(environment(0), &Recipe(vec![pass]).flags(), &module);
        for name in all_names() {
            let pass = if numbers_of(name).is_some() { format!("{name}=2") } else { name.to_owned() };
            assert_eq!(optimise(pass).err(), None, "{name}");
        }
        assert!(optimise("polish".to_owned()).is_err());
    }

    #[test]
    fn a_number_goes_only_with_a_pass_that_needs_one() {
        for wrong in ["loop-fusion", "loop-fusion=0", "loop-fusion=x", "loop-fusion=99999999999", "ccp=2"] {
            assert_eq!(parse_pass(wrong), None, "{wrong}");
        }
        assert_eq!(parse_pass(" --loop-fusion=7").as_deref(), Some("loop-fusion=7"));
    }
}
