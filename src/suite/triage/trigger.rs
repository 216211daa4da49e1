//! What a failure needs, and how to take that out of another case. If the other then passes, it has the same cause.

use super::failure::{Failure, Trial};
use super::shape::{instructions, with_substitute};
use crate::case::Case;
use crate::cause::{Blame, Kind};
use crate::check::{Checker, descriptors_of};
use crate::language::Source;
use crate::oracle;
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use serde::{Deserialize, Serialize};
use shadewright_recompiler::ir::{Mapping, Op};
use shadewright_spirv::inputs::{self, binding_name};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::pipeline::Pipeline;
use shadewright_spirv::shrink::ingredients::{self, Way, is_carrier, ways};
use std::collections::BTreeSet;

/// A signature names no more.
const MAX_WORDS: usize = 4;
/// Instructions that are no operation of the IR, and a signature's word for each.
const FLOW_WORDS: [(&str, &str); 4] =
    [("LoopMerge", "loop"), ("Switch", "switch"), ("BranchConditional", "branch"), ("Kill", "discard")];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// None was found, or the failure's own words name its cause.
    #[default]
    Unknown,
    /// An empty shader has the failure.
    Anything,
    /// Operations of the IR.
    Operations(BTreeSet<String>),
    /// SPIR-V instructions, which must all be there.
    Instructions { needs: BTreeSet<String>, cure: Option<Cure> },
}

/// The one of a trigger's instructions whose removal is least likely to hide another fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cure {
    instruction: String,
    /// The positions, among its ways, of those that make the reproducer pass.
    ways: Vec<usize>,
}

/// The modules that the failure is about, as a case of their own, and each of them parsed.
pub(super) struct Modules {
    case: Case,
    parsed: Vec<Parsed>,
}

impl Modules {
    /// `None` where our own passes are to blame, or the modules alone do not have the failure.
    pub fn of(case: &Case, failure: &Failure, checker: &mut Checker) -> Option<Self> {
        let case = match case.source {
            Source::Spirv(_) => case.clone(),
            _ if failure.blame().is_subject() => {
                let emitted = as_emitted(case, checker)?;
                let is_sure = *failure.blame() == Blame::Tool && failure.kind().is_abrupt();
                (is_sure || matches!(failure.try_on(&emitted, checker), Trial::Stays(_))).then_some(emitted)?
            }
            _ => return None,
        };
        Self::parse(case)
    }

    pub fn parse(case: Case) -> Option<Self> {
        let parsed = case.source.modules().iter().map(|words| Parsed::from_words(words).ok()).collect::<Option<_>>()?;
        Some(Self { case, parsed })
    }

    pub fn into_case(self) -> Case {
        self.case
    }

    pub fn ingredients(&self) -> BTreeSet<&'static str> {
        self.parsed.iter().flat_map(ingredients::ingredients).collect()
    }

    /// Whether each is no more than a shader must be.
    fn is_bare(&self) -> bool {
        let is_bare = |module: &Parsed| {
            let is_trivial = |op| matches!(op, spirv::Op::TypeVoid | spirv::Op::TypeFunction);
            module.capabilities().count() == 1
                && module.module().types_global_values.iter().all(|inst| is_trivial(inst.class.opcode))
        };
        self.ingredients().is_empty() && self.parsed.iter().all(is_bare)
    }

    /// `None` unless it is all gone, the modules are valid, and they are as defined as the failure needs.
    fn without(&self, ingredient: &str, way: Way, failure: &Failure) -> Option<Self> {
        let (mut modules, mut parsed) = (Vec::new(), Vec::new());
        for (words, module) in self.case.source.modules().iter().zip(&self.parsed) {
            if !ingredients::ingredients(module).contains(ingredient) {
                modules.push(words.clone());
                parsed.push(module.clone());
                continue;
            }
            let words = ingredients::without(module, ingredient, way);
            parsed.push(oracle::check_module(&words, false).ok()?.modules.pop()?);
            modules.push(words);
        }
        let rest = Self { case: Case { source: Source::Spirv(modules), ..self.case.clone() }, parsed };
        (!rest.ingredients().contains(ingredient) && (!failure.needs_run() || rest.is_defined())).then_some(rest)
    }

    fn is_defined(&self) -> bool {
        inputs::complete(&self.parsed, &self.case.inputs).is_ok_and(|inputs| {
            Pipeline::new(&self.parsed, &inputs).and_then(|pipeline| pipeline.allowed(&inputs)).is_ok()
        })
    }
}

/// The case whose source is what we emit for this one.
fn as_emitted(case: &Case, checker: &mut Checker) -> Option<Case> {
    let (modules, mut inputs) = (checker.compile(case).ok()?, case.inputs.clone());
    let rename = |stage, name: &mut String| {
        let descriptors = modules.iter().filter(|module| module.info.stage == stage).flat_map(descriptors_of);
        let place = descriptors.filter(|descriptor| !descriptor.is_sampler).find(|descriptor| descriptor.name == *name);
        place.map(|place| *name = binding_name(place.set, place.binding)).is_some()
    };
    inputs.buffers.retain_mut(|buffer| rename(buffer.stage, &mut buffer.name));
    inputs.images.retain_mut(|image| rename(image.stage, &mut image.name));
    let source = Source::Spirv(modules.into_iter().map(|module| module.words).collect());
    Some(Case { source, inputs, profile: case.profile, ..Case::default() })
}

/// As the IR spells it, so that a fault has one signature whichever generator finds it.
pub(super) fn word_for(instruction: &'static str) -> &'static str {
    let is_it = |op: &&Op| match op.row().spirv {
        Mapping::Core(own) => format!("{own:?}") == instruction,
        Mapping::Glsl(own) => format!("{own:?}") == instruction,
        _ => false,
    };
    match FLOW_WORDS.iter().find(|(name, _)| *name == instruction) {
        Some((_, word)) => word,
        None => Op::ALL.iter().find(is_it).map_or(instruction, |op| op.name()),
    }
}

/// The reverse of [`word_for`].
pub(crate) fn instruction_for(word: &str) -> Option<String> {
    if let Some((name, _)) = FLOW_WORDS.iter().find(|(_, own)| *own == word) {
        return Some((*name).to_owned());
    }
    match Op::from_name(word).map(|op| op.row().spirv) {
        Some(Mapping::Core(own)) => Some(format!("{own:?}")),
        Some(Mapping::Glsl(own)) => Some(format!("{own:?}")),
        Some(_) => None,
        None => {
            let is_core = INSTRUCTION_TABLE.iter().any(|row| row.opname == word);
            (is_core || GLSL_STD_450_INSTRUCTION_TABLE.iter().any(|row| row.opname == word)).then(|| word.to_owned())
        }
    }
}

impl Trigger {
    /// Tries the reduced modules without each of their instructions. With the trigger come the words for a signature.
    pub(super) fn of(modules: &Modules, failure: &Failure, checker: &mut Checker) -> (Self, BTreeSet<&'static str>) {
        if modules.is_bare() {
            return (Self::Anything, BTreeSet::new());
        }
        let (carriers, others): (Vec<_>, Vec<_>) = modules.ingredients().into_iter().partition(|it| is_carrier(it));
        let mut needed_of = |candidates: Vec<&'static str>| -> Vec<_> {
            let cures = candidates.into_iter().map(|it| (it, curing_ways(modules, it, failure, checker)));
            cures.filter(|(_, ways)| !ways.is_empty()).collect()
        };
        let mut needed = needed_of(others);
        if needed.is_empty() {
            needed = needed_of(carriers);
            // Without a loop its branches and phis are gone too.
            for (construct, parts) in [("LoopMerge", &["BranchConditional", "Phi"][..]), ("Switch", &["Phi"])] {
                if needed.iter().any(|&(name, _)| name == construct) {
                    needed.retain(|(name, _)| !parts.contains(name));
                }
            }
        }
        // Only a tool that fails on the words alone is indifferent to what else goes with a carrier.
        let is_safe = |name: &str| !is_carrier(name) || !failure.needs_run();
        let keeps_operands = |name: &str| ways(name)[0].keeps_operands();
        let best = needed.iter().filter(|(name, _)| is_safe(name)).min_by_key(|(name, _)| !keeps_operands(name));
        let cure = best.map(|(name, ways)| Cure { instruction: (*name).to_owned(), ways: ways.clone() });
        let words = needed.iter().take(MAX_WORDS).map(|&(name, _)| word_for(name)).collect();
        let needs: BTreeSet<_> = needed.iter().map(|&(name, _)| name.to_owned()).collect();
        (if needs.is_empty() { Self::Unknown } else { Self::Instructions { needs, cure } }, words)
    }

    /// Whether two reproducers that both have it are known to need the same.
    pub fn is_evidence(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::Anything | Self::Operations(_) => true,
            Self::Instructions { cure, .. } => cure.is_some(),
        }
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &str> {
        let needs = if let Self::Instructions { needs, .. } = self { Some(needs) } else { None };
        needs.into_iter().flatten().map(String::as_str)
    }

    /// The case without these operations, if it has them all.
    pub(super) fn out_of_ir(&self, case: &Case) -> Option<Case> {
        let (Self::Operations(names), Source::Ir(_)) = (self, &case.source) else { return None };
        let operations = names.iter().map(|name| Op::from_name(name)).collect::<Option<Vec<_>>>()?;
        let has = |op| instructions(case).any(|(_, func, value)| func.op(value) == op);
        let rest = operations.iter().fold(case.clone(), |case, &op| with_substitute(&case, op, 0));
        let is_changed = |&op: &Op| !instructions(&rest).any(|(_, func, value)| func.op(value) == op);
        (operations.iter().copied().all(has) && operations.iter().any(is_changed)).then_some(rest)
    }

    /// The modules without the cure's instruction, if they have all that is needed. A way that would bring in one of
    /// the `suspects` is the last choice.
    pub(super) fn out_of_modules(
        &self,
        modules: &Modules,
        failure: &Failure,
        suspects: &BTreeSet<&str>,
    ) -> Option<Modules> {
        let Self::Instructions { needs, cure: Some(cure) } = self else { return None };
        let (present, all_ways) = (modules.ingredients(), ways(&cure.instruction));
        if !needs.iter().all(|name| present.contains(name.as_str())) {
            return None;
        }
        let mut choices: Vec<_> = cure.ways.iter().filter_map(|&position| all_ways.get(position).copied()).collect();
        choices.sort_by_key(|way| way.brings().iter().any(|name| suspects.contains(name)));
        choices.into_iter().find_map(|way| modules.without(&cure.instruction, way, failure))
    }
}

/// None unless code that computes the same is a cure, or most other ways are. An instruction that merely feeds the fault
/// has a few by chance.
fn curing_ways(modules: &Modules, ingredient: &str, failure: &Failure, checker: &mut Checker) -> Vec<usize> {
    let (mut cures, mut survivals, mut is_proven) = (Vec::new(), 0, false);
    for (position, way) in ways(ingredient).into_iter().enumerate() {
        match modules.without(ingredient, way, failure).map(|rest| failure.try_on(&rest.case, checker)) {
            Some(Trial::Goes(_)) => {
                cures.push(position);
                is_proven |= matches!(way, Way::Equivalent(_) | Way::WideProduct);
            }
            Some(Trial::Stays(_)) => survivals += 1,
            Some(Trial::Unknown) | None => {}
        }
        // Each costs a whole timeout.
        if survivals > 0 && failure.kind() == Kind::Hang {
            break;
        }
    }
    if is_proven || cures.len() > 2 * survivals { cures } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_of_the_ir_are_not_looked_for_in_a_module() {
        let module = Case { source: Source::Spirv(vec![Vec::new()]), ..Case::default() };
        assert!(Trigger::Operations(BTreeSet::from(["imul".to_owned()])).out_of_ir(&module).is_none());
    }
}
