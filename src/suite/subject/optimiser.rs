//! The embedded `spirv-opt`.

use super::{Product, Rejection, SetupError};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use shadewright_spirv::module::Framed;
use shadewright_spirv::validate::environment;
use spirv_tools::error::Message;
use spirv_tools::opt::compiled::CompiledOptimizer;
use spirv_tools::opt::{Optimizer, Options, Passes};
use spirv_tools::val::{Validator, ValidatorOptions, compiled::CompiledValidator};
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
const PASSES: &[(&str, Passes)] = &[
    ("amd-ext-to-khr", Passes::AmdExtToKhr),
    ("ccp", Passes::ConditionalConstantPropagation),
    ("cfg-cleanup", Passes::CFGCleanup),
    ("code-sink", Passes::CodeSinking),
    ("combine-access-chains", Passes::CombineAccessChains),
    ("compact-ids", Passes::CompactIds),
    ("convert-local-access-chains", Passes::LocalAccessChainConvert),
    ("copy-propagate-arrays", Passes::CopyPropagateArrays),
    ("eliminate-dead-branches", Passes::DeadBranchElim),
    ("eliminate-dead-code-aggressive", Passes::AggressiveDCE),
    ("eliminate-dead-const", Passes::EliminateDeadConstant),
    ("eliminate-dead-functions", Passes::EliminateDeadFunctions),
    ("eliminate-dead-inserts", Passes::DeadInsertElim),
    ("eliminate-dead-members", Passes::EliminateDeadMembers),
    ("eliminate-dead-variables", Passes::DeadVariableElimination),
    ("eliminate-insert-extract", Passes::InsertExtractElim),
    ("eliminate-local-multi-store", Passes::LocalMultiStoreElim),
    ("eliminate-local-single-block", Passes::LocalSingleBlockLoadStoreElim),
    ("eliminate-local-single-store", Passes::LocalSingleStoreElim),
    ("fix-storage-class", Passes::FixStorageClass),
    ("flatten-decorations", Passes::FlattenDecoration),
    ("fold-spec-const-op-composite", Passes::FoldSpecConstantOpAndComposite),
    ("graphics-robust-access", Passes::GraphicsRobustAccess),
    ("if-conversion", Passes::IfConversion),
    ("inline-entry-points-exhaustive", Passes::InlineExhaustive),
    ("inline-entry-points-opaque", Passes::InlineOpaque),
    ("interpolate-fixup", Passes::InterpolateFixup),
    ("local-redundancy-elimination", Passes::LocalRedundancyElimination),
    ("loop-invariant-code-motion", Passes::LoopInvariantCodeMotion),
    ("loop-peeling", Passes::LoopPeeling),
    ("loop-unswitch", Passes::LoopUnswitch),
    ("merge-blocks", Passes::BlockMerge),
    ("merge-return", Passes::MergeReturn),
    ("private-to-local", Passes::PrivateToLocal),
    ("reduce-load-size", Passes::ReduceLoadSize),
    ("redundancy-elimination", Passes::RedundancyElimination),
    ("remove-duplicates", Passes::RemoveDuplicates),
    ("remove-unused-interface-variables", Passes::RemoveUnusedInterfaceVariables),
    ("simplify-instructions", Passes::Simplification),
    ("ssa-rewrite", Passes::SSARewrite),
    ("strength-reduction", Passes::StrengthReduction),
    ("strip-debug", Passes::StripDebugInfo),
    ("strip-nonsemantic", Passes::StripNonSemanticInfo),
    ("unify-const", Passes::UnifyConstant),
    ("vector-dce", Passes::VectorDCE),
    ("workaround-1209", Passes::Workaround1209),
    ("wrap-opkill", Passes::WrapOpKill),
];

/// These may change results, descriptors or the memory model. They only run if they are named, and their modules are
/// only validated.
const CHANGING_PASSES: &[(&str, Passes)] = &[
    ("convert-relaxed-to-half", Passes::ConvertRelaxedToHalf),
    ("descriptor-scalar-replacement", Passes::DescriptorScalarReplacement),
    ("freeze-spec-const", Passes::FreezeSpecConstantValue),
    ("relax-float-ops", Passes::RelaxFloatOps),
    ("replace-invalid-opcode", Passes::ReplaceInvalidOpcode),
    ("upgrade-memory-model", Passes::UpgradeMemoryModel),
];

/// Each trips an assertion on a large share of modules (see docs/subjects.md), and a run that ends so tests nothing
/// after it. They are chosen this many times less often than the others.
const FRAGILE: ([&str; 4], usize) = (["amd-ext-to-khr", "compact-ids", "interpolate-fixup", "loop-peeling"], 12);

fn all_passes() -> impl Iterator<Item = &'static (&'static str, Passes)> {
    PASSES.iter().chain(CHANGING_PASSES)
}

fn all_names() -> impl Iterator<Item = &'static str> {
    [FOR_SPEED, FOR_SIZE, FOR_HLSL].into_iter().chain(all_passes().map(|&(name, _)| name))
}

pub(super) fn names() -> String {
    all_names().collect::<Vec<_>>().join(", ")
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
            _ => (0..=below(12)).map(|_| choose_pass(&mut below).to_owned()).collect(),
        })
    }

    pub fn keeps_results(&self) -> bool {
        CHANGING_PASSES.iter().all(|(changing, _)| self.0.iter().all(|name| name != changing))
    }

    pub fn flags(&self) -> Vec<String> {
        self.0.iter().map(|name| if name.starts_with('-') { name.clone() } else { format!("--{name}") }).collect()
    }

    pub fn run(&self, module: Framed<'_>) -> Product {
        // One that has been used stops optimising, and does not say so.
        let mut optimiser = CompiledOptimizer::with_env(environment(module.minor_version()));
        for name in &self.0 {
            match all_passes().find(|(known, _)| known == name) {
                Some(&(_, pass)) => optimiser.register_pass(pass),
                None if name == FOR_SIZE => optimiser.register_size_passes(),
                None if name == FOR_HLSL => optimiser.register_hlsl_legalization_passes(),
                None => optimiser.register_performance_passes(),
            };
        }
        let options = Options { validator_options: Some(any_layout()), ..Default::default() };
        let mut last_message = None;
        match optimiser.optimize(
            module.words(),
            &mut |message: Message| last_message = Some(message.message),
            Some(options),
        ) {
            Ok(binary) => Product::Module(binary.as_words().to_vec()),
            Err(error) => {
                let message = last_message.unwrap_or_else(|| error.to_string());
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

fn is_valid(module: Framed<'_>) -> bool {
    CompiledValidator::with_env(environment(module.minor_version()))
        .validate(module.words(), Some(any_layout()))
        .is_ok()
}

/// Otherwise it takes only the layouts of a host that has no extension.
fn any_layout() -> ValidatorOptions {
    ValidatorOptions { scalar_block_layout: true, ..Default::default() }
}

fn choose_pass(below: &mut impl FnMut(usize) -> usize) -> &'static str {
    loop {
        let name = PASSES.get(below(PASSES.len() + 1)).map_or(FOR_HLSL, |&(name, _)| name);
        if !FRAGILE.0.contains(&name) || below(FRAGILE.1) == 0 {
            return name;
        }
    }
}

impl FromStr for Recipe {
    type Err = SetupError;

    fn from_str(list: &str) -> Result<Self, SetupError> {
        let known = |name: &str| {
            let found = all_names().find(|&known| known == name.trim().trim_start_matches("--"));
            found.map(str::to_owned).ok_or_else(|| SetupError::UnknownPass(name.to_owned()))
        };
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
    use super::{Recipe, all_names};

    #[test]
    fn chosen_recipes_read_back_and_reach_every_pass_that_keeps_results() {
        let recipes: Vec<_> = (0..2000).map(Recipe::choose).collect();
        assert!(recipes.iter().all(|recipe| recipe.to_string().parse().as_ref() == Ok(recipe)));
        for name in all_names() {
            let is_chosen = recipes.iter().any(|recipe| recipe.0.iter().any(|pass| pass == name));
            assert_eq!(is_chosen, Recipe(vec![name.to_owned()]).keeps_results(), "{name}");
        }
    }
}
