//! Inputs that fit a module. docs/inputs.md describes them.
//!
//! A resource goes by its [`binding_name`], its variable's name or its block's name. Only the first survives the loss
//! of debug names, so all that is made up here uses it.

mod fill;
mod further;
mod given;
mod naming;
pub(crate) mod needs;
mod roles;
mod search;
mod values;

pub use further::{MAX_WORK, further_sets};
pub(crate) use naming::{Directory, sampler_name};
pub use naming::{address_name, binding_name};

use crate::machine::{Inputs, Stage};
use crate::module::{Parsed, View};
use crate::pipeline::{Pipeline, entry_names, specialisation_ids};
use needs::Needs;
use shadewright_vocabulary::suggestion;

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
    let Some(pipeline) = pipeline_of(modules, given)? else { return Ok(vec![given.clone()]) };
    let needs = Needs::of(&pipeline);
    let resolved = given::resolve(&needs, given, given::Keys::ByBinding)?;
    given::check_use(&needs, &resolved)?;
    let Some(pipeline) = pipeline_of(modules, &resolved)? else { return Ok(vec![resolved]) };
    Ok(search::sets(&pipeline, &needs, &resolved))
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
