//! What a user or a case gives, matched with what the pipeline takes.

use super::Misfit;
use super::naming::unknown;
use super::needs::{Contents, ImageNeeds, Needs, Resource, StageNeeds};
use crate::machine::{BufferInput, Dim, ImageInput, Inputs, Port, Stage, Words};
use crate::module::Layout;
use rustc_hash::{FxHashMap, FxHashSet};

/// The elements before one that is given are made up, so a short file could otherwise ask for billions.
const MAX_ELEMENT: u32 = 4095;

/// What resources are to be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    /// By a variable's plain name where that is given, and otherwise by binding.
    AsWritten,
    ByBinding,
}

/// Gives all the elements of a resource one name, and requires each to be something that the pipeline has.
pub(super) fn resolve(needs: &Needs, given: &Inputs, keys: Keys) -> Result<Inputs, Misfit> {
    let mut inputs = given.clone();
    let mut resolver = Resolver { needs, keys, names: FxHashMap::default(), seen: FxHashSet::default() };
    for buffer in &mut inputs.buffers {
        if !is_unbound(needs, buffer) {
            resolver.resolve(buffer.stage, &mut buffer.name, buffer.element, true)?;
        }
    }
    for image in &mut inputs.images {
        let written = image.name.clone();
        let resource = resolver.resolve(image.stage, &mut image.name, image.element, false)?;
        if let Contents::Image(declared) = &resource.contents {
            check_shape(image, declared).map_err(|cause| Misfit(format!("the image `{written}` {cause}")))?;
            image.format = image.format.or(declared.format.filter(|format| format.is_wide()));
        }
    }
    check_addresses(&inputs.buffers)?;
    Ok(inputs)
}

/// Whether only pointers lead to it.
fn is_unbound(needs: &Needs, buffer: &BufferInput) -> bool {
    buffer.address.is_some_and(|address| {
        buffer.name == super::address_name(address) || !needs.stages.iter().any(|it| it.directory.has(&buffer.name))
    })
}

struct Resolver<'a> {
    needs: &'a Needs,
    keys: Keys,
    /// By the binding's name, the one that its first element came with.
    names: FxHashMap<(Stage, String), String>,
    seen: FxHashSet<(Stage, String, u32, bool)>,
}

impl<'a> Resolver<'a> {
    fn resolve(
        &mut self,
        stage: Stage,
        name: &mut String,
        element: u32,
        is_buffer: bool,
    ) -> Result<&'a Resource, Misfit> {
        let (own, resource) = find(self.needs, stage, name, is_buffer)?;
        let count = resource.count.unwrap_or(MAX_ELEMENT + 1).min(MAX_ELEMENT + 1);
        if element >= count {
            return Err(Misfit(format!("`{name}` has no element {element}; its last is {}", count.saturating_sub(1))));
        }
        if !self.seen.insert((stage, resource.name(), element, is_buffer)) {
            return Err(Misfit(format!("`{name}` is given twice for the {stage} stage")));
        }
        let is_kept = self.keys == Keys::AsWritten && own.directory.is_plain_name(name);
        let wanted = if is_kept { name.clone() } else { resource.name() };
        name.clone_from(self.names.entry((stage, resource.name())).or_insert(wanted));
        Ok(resource)
    }
}

pub(super) fn find<'a>(
    needs: &'a Needs,
    stage: Stage,
    name: &str,
    is_buffer: bool,
) -> Result<(&'a StageNeeds, &'a Resource), Misfit> {
    let directories: Vec<_> = needs.stages.iter().map(|stage| &stage.directory).collect();
    if !directories.iter().any(|directory| directory.has(name)) {
        return Err(Misfit(format!("there is {}", unknown(&directories, name))));
    }
    let own =
        needs.stage(stage).ok_or_else(|| Misfit(format!("`{name}` is for a {stage} stage, and there is none")))?;
    let binding = match own.directory.bindings_of(name)[..] {
        [] => return Err(Misfit(format!("the {stage} stage has {}", unknown(&[&own.directory], name)))),
        [binding] => binding,
        _ => return Err(Misfit(format!("several buffers have the block `{name}`; give a set and a binding"))),
    };
    let kind = if is_buffer { "a buffer" } else { "an image" };
    let resource = own.resource(binding, is_buffer).ok_or_else(|| Misfit(format!("`{name}` is not {kind}")))?;
    Ok((own, resource))
}

pub(super) fn check_shape(image: &ImageInput, declared: &ImageNeeds) -> Result<(), String> {
    let &ImageInput { size: [width, height, depth], layers, levels, samples, format, .. } = image;
    let (fits, shape) = match declared.dim {
        Dim::D1 | Dim::Buffer => (height == 1 && depth == 1, "has one dimension, so its size is [N, 1, 1]"),
        Dim::D2 => (depth == 1, "has two dimensions, so its size is [W, H, 1]"),
        Dim::D3 => (true, ""),
        Dim::Cube => (width == height && depth == 1, "is a cube, so its size is [N, N, 1]"),
    };
    let faces = if declared.dim == Dim::Cube { 6 } else { 1 };
    if !fits {
        Err(format!("{shape}, not {:?}", image.size))
    } else if [width, height, depth, layers, levels, samples].contains(&0) {
        Err("is empty".to_owned())
    } else if layers % faces != 0 || !declared.arrayed && layers != faces {
        let each = if declared.arrayed { "a multiple of " } else { "" };
        Err(format!("needs `layers` to be {each}{faces}, not {layers}"))
    } else if samples > 1 && !declared.multisampled {
        Err(format!("is not multisampled, but is given {samples} samples"))
    } else if let Some((given, own)) = format.zip(declared.format).filter(|(given, own)| given != own) {
        Err(format!("has the format {own}, not {given}"))
    } else {
        Ok(())
    }
}

fn check_addresses(buffers: &[BufferInput]) -> Result<(), Misfit> {
    let mut placed: Vec<_> = buffers.iter().filter_map(|buffer| Some((buffer.address?, buffer))).collect();
    placed.sort_by_key(|&(address, _)| address);
    for pair in placed.windows(2) {
        let ((start, first), (next, second)) = (pair[0], pair[1]);
        // Each stage has its own copy of a buffer that they share.
        let is_copy = start == next && first.stage != second.stage;
        if !is_copy && next - start < 4 * first.words.0.len() as u64 {
            return Err(Misfit(format!("the buffers at the addresses {start:#x} and {next:#x} overlap")));
        }
    }
    Ok(())
}

/// What a user gives for a module must be whole, and be read by something.
pub(super) fn check_use(needs: &Needs, inputs: &Inputs) -> Result<(), Misfit> {
    for buffer in inputs.buffers.iter().filter(|buffer| !is_unbound(needs, buffer)) {
        let (own, resource) = find(needs, buffer.stage, &buffer.name, true)?;
        let Contents::Buffer { layouts, .. } = &resource.contents else { continue };
        let (given, block) = (4 * buffer.words.0.len() as u64, layouts.first().map_or(0, Layout::size));
        if given < block {
            let title = own.directory.title(resource.binding);
            return Err(Misfit(format!("the buffer `{title}` is given {given} bytes, but its block has {block}")));
        }
    }
    for image in &inputs.images {
        let (own, resource) = find(needs, image.stage, &image.name, false)?;
        let (given, most) = (image.texels.0.len() as u64, image.texel_count().saturating_mul(4));
        if given > most {
            let title = own.directory.title(resource.binding);
            return Err(Misfit(format!("the image `{title}` is given {given} words, but its texels have {most}")));
        }
    }
    if !inputs.push_constants.is_empty() && needs.push_constant_size() == 0 {
        return Err(Misfit("`push_constants` are given, but no stage has any".to_owned()));
    }
    let mut seen = FxHashSet::default();
    for location in inputs.attributes.iter().map(|attribute| attribute.location) {
        if !has_attribute(needs, location) {
            return Err(Misfit(format!("the first stage has no input at location {location}")));
        } else if !seen.insert(location) {
            return Err(Misfit(format!("the attribute at location {location} is given twice")));
        }
    }
    match inputs.flaw() {
        Some(flaw) => Err(Misfit(flaw.detail)),
        None => Ok(()),
    }
}

fn has_attribute(needs: &Needs, wanted: u32) -> bool {
    let inputs = needs.stages.iter().take(1).flat_map(|first| &first.varyings).filter(|varying| !varying.is_output);
    inputs
        .flat_map(|input| &input.ports)
        .any(|port| matches!(*port, Port::Generic { location, .. } if location == wanted))
}

/// Names resources by binding, and drops all that the pipeline has no use for.
pub(super) fn prune(needs: &Needs, mut inputs: Inputs) -> Inputs {
    let rename = |stage, name: &mut String, element, is_buffer| match find(needs, stage, name, is_buffer) {
        Ok((_, resource)) if resource.count.is_none_or(|count| element < count) => {
            *name = resource.name();
            true
        }
        _ => false,
    };
    let has_pointers = needs.stages.iter().any(|stage| !stage.pointees.is_empty());
    inputs.buffers.retain_mut(|buffer| {
        if rename(buffer.stage, &mut buffer.name, buffer.element, true) {
            return true;
        }
        let Some(address) = buffer.address.filter(|_| has_pointers) else { return false };
        (buffer.name, buffer.element) = (super::address_name(address), 0);
        true
    });
    inputs.images.retain_mut(|image| rename(image.stage, &mut image.name, image.element, false));
    inputs.attributes.retain(|attribute| has_attribute(needs, attribute.location));
    if needs.push_constant_size() == 0 {
        inputs.push_constants = Words::default();
    }
    inputs
}
