//! Inputs that fit a module. docs/inputs.md describes them.
//!
//! A resource goes by its [`binding_name`], its variable's name or its block's name. Only the first survives the loss
//! of debug names, so all that is made up here uses it.

mod climb;
mod fill;
mod further;
mod given;
mod naming;
pub(crate) mod needs;
mod outlook;
mod roles;
mod search;
mod tries;
mod values;

pub use further::{MAX_WORK, further_sets};
pub(crate) use naming::{Directory, sampler_name};
pub use naming::{address_name, binding_name};
pub use outlook::{Outlook, outlook};

use crate::machine::{Inputs, Stage};
use crate::module::{Parsed, View};
use crate::pipeline::{Pipeline, entry_names, specialisation_ids};
use needs::Needs;
use shadewright_vocabulary::suggestion;
use tries::Effort;

/// Why some inputs cannot be those of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(pub String);

/// A case's inputs as a run takes them. Buffers and push constants that they leave out are zeros, and images are small
/// ones. A buffer may end before its block does, as a reduced case's may: only an access past its end is at fault.
pub fn complete(modules: &[Parsed], given: &Inputs) -> Result<Inputs, Misfit> {
    let Some(pipeline) = pipeline_of(modules, given)? else { return Ok(given.clone()) };
    let needs = Needs::of(&pipeline);
    let given = given::resolve(&needs, given, given::Keys::AsWritten)?;
    Ok(fill::blanks(&needs, given))
}

/// Several complete sets, each with all that is given and a seed of its own. The modules are defined on all of them,
/// unless no such set was found: then there is just one. Those that write something come first, and of them those on
/// which [`Pipeline::allowed`] reaches its end.
pub fn made_up(modules: &[Parsed], given: &Inputs) -> Result<Vec<Inputs>, Misfit> {
    let (defined, ordinary) = searched(modules, given, &mut Effort::default())?;
    Ok(if defined.is_empty() { ordinary.into_iter().collect() } else { defined })
}

/// The sets on which the modules are defined, and if there are none, one that fits all the same.
fn searched(modules: &[Parsed], given: &Inputs, effort: &mut Effort) -> Result<(Vec<Inputs>, Option<Inputs>), Misfit> {
    let Some(pipeline) = pipeline_of(modules, given)? else { return Ok((Vec::new(), Some(given.clone()))) };
    let needs = Needs::of(&pipeline);
    let resolved = given::resolve(&needs, given, given::Keys::ByBinding)?;
    given::check_use(&needs, &resolved)?;
    let Some(pipeline) = pipeline_of(modules, &resolved)? else { return Ok((Vec::new(), Some(resolved))) };
    let defined = search::sets(&pipeline, &needs, &resolved, effort);
    let ordinary = defined.is_empty().then(|| search::ordinary_set(&needs, &resolved));
    Ok((defined, ordinary))
}

/// The same inputs with each resource named by its set and binding, and without the resources, array elements,
/// attributes, push constants, entry points and constants that the modules do not have.
pub fn by_binding(modules: &[Parsed], inputs: &Inputs) -> Inputs {
    let mut inputs = inputs.clone();
    let (entries, ids) = (entry_names(modules), specialisation_ids(modules));
    inputs.entry_points.retain(|name| entries.contains(&name.as_str()));
    inputs.constants.retain(|constant| ids.contains(&constant.id));
    match Pipeline::new(modules, &inputs) {
        Ok(pipeline) => given::prune(&Needs::of(&pipeline), inputs),
        Err(_) => inputs,
    }
}

/// The stages that have a buffer or an image which goes by `name`.
pub fn stages_with(pipeline: &Pipeline<'_>, name: &str) -> Vec<Stage> {
    let with_name = pipeline.stages.iter().filter(|stage| Directory::new(&View::new(stage.module.module())).has(name));
    with_name.filter_map(|stage| stage.module.stage()).collect()
}

/// `None` for stages that the evaluator does not have, whose inputs are never read.
fn pipeline_of<'a>(modules: &'a [Parsed], given: &Inputs) -> Result<Option<Pipeline<'a>>, Misfit> {
    let entries = entry_names(modules);
    if let Some(name) = given.entry_points.iter().find(|name| !entries.contains(&name.as_str())) {
        return Err(Misfit(format!("there is no entry point `{name}`{}", suggestion(name, entries))));
    }
    if !given.constants.is_empty() {
        let ids = specialisation_ids(modules);
        if let Some(constant) = given.constants.iter().find(|constant| !ids.contains(&constant.id)) {
            return Err(Misfit(format!("no specialisation constant has the id {}", constant.id)));
        }
        if let Some(constant) = given.constants.iter().find(|constant| !(1..=2).contains(&constant.words.0.len())) {
            return Err(Misfit(format!("the specialisation constant {} needs one word or two", constant.id)));
        }
    }
    Ok(Pipeline::new(modules, given).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{Numbering, assemble};

    /// What the search costs for 16 lanes that add `step` to a counter for ever.
    fn cost_of_endless_loop(step: u32) -> u64 {
        let text = format!(
            r#"OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %main "main" %out
            OpExecutionMode %main OriginUpperLeft
            OpDecorate %out Location 0
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %u32 = OpTypeInt 32 0
            %pointer = OpTypePointer Output %u32
            %out = OpVariable %pointer Output
            %step = OpConstant %u32 {step}
            %main = OpFunction %void None %action
            %entry = OpLabel
            OpBranch %loop
            %loop = OpLabel
            %count = OpPhi %u32 %step %entry %next %loop
            %next = OpIAdd %u32 %count %step
            OpStore %out %next
            OpLoopMerge %end %loop None
            OpBranch %loop
            %end = OpLabel
            OpUnreachable
            OpFunctionEnd"#
        );
        let modules = [Parsed::from_words(&assemble(&text, 0, Numbering::Afresh).unwrap()).unwrap()];
        let mut effort = Effort::default();
        let (defined, ordinary) = searched(&modules, &Inputs::default(), &mut effort).unwrap();
        assert!(defined.is_empty() && ordinary.is_some());
        effort.cost
    }

    #[test]
    fn an_endless_loop_is_soon_given_up_and_sooner_if_it_makes_no_progress() {
        let (counting, idle) = (cost_of_endless_loop(1), cost_of_endless_loop(0));
        assert!(counting < 20 << 20 && idle < 8 << 20, "{counting} and {idle} steps");
    }
}
