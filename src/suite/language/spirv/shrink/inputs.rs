//! Steps on the inputs of modules. What a case leaves out is blank, so the simplest inputs are none.

use crate::case::Case;
use crate::language::Standing;
use crate::panic;
use shadewright_spirv::inputs::by_binding;
use shadewright_spirv::machine::{Draw, Inputs, Words};
use shadewright_spirv::module::Parsed;
use shadewright_spirv::shrink::Places;
use std::hash::{DefaultHasher, Hash, Hasher};

pub const STEPS: [fn(&mut Case, &Standing, &mut Places); 5] = [drop_all, drop_given, fewer_lanes, halve, zero_words];

pub fn drop_all(case: &mut Case, _: &Standing, places: &mut Places) {
    let entry_points = case.inputs.entry_points.clone();
    places.set(&mut case.inputs, Inputs { entry_points, ..Inputs::default() });
}

fn drop_given(case: &mut Case, _: &Standing, places: &mut Places) {
    let (inputs, usual) = (&mut case.inputs, Draw::default());
    places.reset(&mut inputs.seed);
    places.reset(&mut inputs.entry_points);
    places.reset(&mut inputs.push_constants);
    macro_rules! restore {
        ($($field:ident)*) => { $(places.set(&mut inputs.draw.$field, usual.$field);)* };
    }
    restore!(assembly vertices fragments workgroups patch_size subgroup_size);
    restore!(first_vertex first_instance instance draw_index view_index);
    inputs.constants.retain(|_| !places.takes_next());
    inputs.attributes.retain(|_| !places.takes_next());
    inputs.buffers.retain(|_| !places.takes_next());
    inputs.images.retain(|_| !places.takes_next());
    inputs.images.iter_mut().for_each(|image| places.reset(&mut image.texels));
}

/// The counts that a case states. One that is left at its default keeps the inputs short.
fn stated_lanes(draw: &mut Draw) -> impl Iterator<Item = &mut u32> {
    let usual = Draw::default();
    let counts = [(&mut draw.vertices, usual.vertices), (&mut draw.fragments, usual.fragments)];
    let stated = counts.into_iter().filter(|(count, usual)| **count != *usual).map(|(count, _)| count);
    stated.chain(&mut draw.workgroups)
}

pub fn fewest_lanes(case: &mut Case, _: &Standing, places: &mut Places) {
    let least = if case.inputs.draw.assembly.is_some() { 3 } else { 1 };
    stated_lanes(&mut case.inputs.draw).for_each(|count| places.set(count, least.min(*count)));
}

fn fewer_lanes(case: &mut Case, _: &Standing, places: &mut Places) {
    stated_lanes(&mut case.inputs.draw).for_each(|count| places.set(count, count.div_ceil(2)));
}

fn lists(inputs: &mut Inputs) -> impl Iterator<Item = &mut Vec<u32>> {
    let buffers = inputs.buffers.iter_mut().map(|buffer| &mut buffer.words);
    let attributes = inputs.attributes.iter_mut().map(|attribute| &mut attribute.words);
    let texels = inputs.images.iter_mut().map(|image| &mut image.texels);
    buffers.chain(attributes).chain(texels).chain([&mut inputs.push_constants]).map(|Words(words)| words)
}

fn halve(case: &mut Case, _: &Standing, places: &mut Places) {
    for words in lists(&mut case.inputs).filter(|words| words.len() > 1) {
        if places.takes_next() {
            words.truncate(words.len().div_ceil(2));
        }
    }
}

fn zero_words(case: &mut Case, _: &Standing, places: &mut Places) {
    lists(&mut case.inputs).flatten().for_each(|word| places.reset(word));
}

/// Drops what is given for things that the modules no longer have. The rest goes by its binding, so that names can go.
pub fn drop_unbound(case: &mut Case) {
    if case.inputs == Inputs::default() {
        return;
    }
    let modules: Result<Vec<_>, _> = case.source.modules().iter().map(|words| Parsed::from_words(words)).collect();
    if let Ok(modules) = modules
        && let Ok(inputs) = panic::catch(|| by_binding(&modules, &case.inputs))
    {
        case.inputs = inputs;
    }
}

/// Each thing that is given counts, and more so the larger it is.
pub fn size(inputs: &Inputs) -> usize {
    let mut case = Case { inputs: inputs.clone(), ..Case::default() };
    let mut given = Places::none();
    drop_given(&mut case, &Standing::Unknown, &mut given);
    let words: usize = lists(&mut case.inputs).flatten().map(|&mut word| 1 + usize::from(word != 0)).sum();
    let lanes: usize = stated_lanes(&mut case.inputs.draw).map(|&mut count| count as usize).sum();
    given.visited() + words + lanes
}

pub fn hash(inputs: &Inputs) -> u64 {
    let (mut inputs, mut hasher) = (inputs.clone(), DefaultHasher::new());
    lists(&mut inputs).for_each(|words| std::mem::take(words).hash(&mut hasher));
    format!("{inputs:?}").hash(&mut hasher);
    hasher.finish()
}
