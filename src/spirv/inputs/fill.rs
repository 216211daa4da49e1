//! Makes the contents of all that the given inputs leave out.

use super::given::find;
use super::naming::address_name;
use super::needs::{Contents, ImageNeeds, Needs, Resource, StageNeeds};
use super::values::{Floats, Integers, Style};
use crate::dice::Dice;
use crate::machine::{AttributeInput, BufferInput, Dim, Format, ImageInput, Inputs, Port, Stage, Words};
use crate::module::{Field, Layout, Step};
use rustc_hash::FxHashMap;
use shadewright_vocabulary::Binding;
use spirv::Word;
use std::collections::BTreeMap;

/// A buffer is cut off here, an array of descriptors has no more elements, and an image no more made-up texels. So a
/// short module cannot ask for gigabytes.
const MAX_BYTES: u64 = 1 << 20;
const MAX_ELEMENTS: u32 = 256;
const MAX_TEXELS: u64 = 1 << 16;
/// Once this many words are made, each resource gets one element and each buffer a blank's size at most.
const MAX_TOTAL_WORDS: usize = 1 << 22;
const BLANK_BYTES: u64 = 1024;
const UNSIZED_ELEMENTS: u32 = 4;
/// The later elements of an array of images keep the texels that the seed gives them.
const FILLED_IMAGES: u32 = 16;
/// A chain of pointers ends in a null one after this many buffers.
const POINTER_DEPTH: u32 = 4;
/// Further pointers of one type at one depth lead to the same buffers.
const BUFFERS_PER_POINTER_TYPE: usize = 4;
/// Each buffer that pointers lead to has 4 GiB of addresses to itself.
const ADDRESS_STEP: u64 = 1 << 32;

/// Something whose size the module leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Growable {
    Contents(Binding),
    Elements(Binding),
    Pointees,
}

/// All that decides a set of inputs.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub key: u64,
    pub style: Style,
    /// How many times each is made four times as large as at first.
    pub growth: BTreeMap<Growable, u32>,
    /// The integers that are not of the style's kinds.
    pub settings: BTreeMap<Knob, Integers>,
}

impl Recipe {
    pub fn new(key: u64, style: Style, growth: BTreeMap<Growable, u32>) -> Self {
        Self { key, style, growth, settings: BTreeMap::new() }
    }
}

/// One lane of a member of a struct, in every buffer and element that has the struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Knob {
    stage: Stage,
    of: Word,
    member: u32,
    lane: u32,
}

impl Knob {
    /// `None` unless the field holds integers.
    pub fn of(stage: &StageNeeds, field: &Field<'_>, lane: u32) -> Option<Self> {
        let knob = |step: &Step<'_>| match *step {
            Step::Member { of, index, .. } => Some(Self { stage: stage.stage, of, member: index, lane }),
            _ => None,
        };
        field.path.iter().rev().find_map(knob).filter(|_| field.number.scalar.is_int())
    }
}

pub(super) fn growables(needs: &Needs) -> Vec<Growable> {
    let mut all = Vec::new();
    for stage in &needs.stages {
        for resource in &stage.resources {
            let is_open = match &resource.contents {
                Contents::Buffer { layouts, .. } => layouts.iter().any(|layout| layout.runtime_stride().is_some()),
                Contents::Image(image) => image.is_addressed,
            };
            all.extend(is_open.then_some(Growable::Contents(resource.binding)));
            all.extend(resource.count.is_none().then_some(Growable::Elements(resource.binding)));
        }
        all.extend((!stage.pointees.is_empty()).then_some(Growable::Pointees));
    }
    all.sort_unstable();
    all.dedup();
    all
}

/// `given` must have been resolved.
pub(super) fn blanks(needs: &Needs, given: Inputs) -> Inputs {
    Filler::new(needs, given, None).fill()
}

pub(super) fn by_recipe(needs: &Needs, given: Inputs, recipe: &Recipe) -> Inputs {
    Filler::new(needs, given, Some(recipe)).fill()
}

struct Filler<'a> {
    needs: &'a Needs,
    inputs: Inputs,
    /// Blanks have none.
    recipe: Option<&'a Recipe>,
    /// By stage, pointer type and depth.
    pointees: FxHashMap<(Stage, Word, u32), Vec<u64>>,
    last_address: u64,
    total_words: usize,
}

/// A stage, and how it sees a buffer.
type Reading<'a> = (&'a StageNeeds, &'a Layout);

impl<'a> Filler<'a> {
    fn new(needs: &'a Needs, inputs: Inputs, recipe: Option<&'a Recipe>) -> Self {
        let last_address = inputs.buffers.iter().filter_map(|buffer| buffer.address).max().unwrap_or(0);
        Self { needs, inputs, recipe, pointees: FxHashMap::default(), last_address, total_words: 0 }
    }

    fn fill(mut self) -> Inputs {
        for stage in &self.needs.stages {
            for resource in &stage.resources {
                self.resource(stage, resource);
            }
        }
        self.push_constants();
        if let Some((first, recipe)) = self.needs.stages.first().zip(self.recipe) {
            self.attributes(first, recipe);
        }
        self.inputs
    }

    fn scale(&self, what: Growable) -> u64 {
        1 << (2 * self.recipe.and_then(|recipe| recipe.growth.get(&what).copied()).unwrap_or(0))
    }

    /// The name and the place in its list of what the inputs have for a resource, by stage and element.
    fn present(&self, resource: &Resource) -> BTreeMap<(Stage, u32), (String, usize)> {
        let keys: Vec<_> = match resource.is_buffer() {
            true => self.inputs.buffers.iter().map(|it| (it.stage, &it.name, it.element)).collect(),
            false => self.inputs.images.iter().map(|it| (it.stage, &it.name, it.element)).collect(),
        };
        let (own_name, mut present) = (resource.name(), BTreeMap::new());
        for (index, (stage, name, element)) in keys.into_iter().enumerate() {
            let is_by_variable = || {
                self.needs.stage(stage).is_some_and(|needs| needs.directory.is_plain_name(name))
                    && find(self.needs, stage, name, resource.is_buffer())
                        .is_ok_and(|it| it.1.binding == resource.binding)
            };
            if *name == own_name || is_by_variable() {
                present.insert((stage, element), (name.clone(), index));
            }
        }
        present
    }

    fn resource(&mut self, own: &'a StageNeeds, resource: &'a Resource) {
        let (stage, present) = (own.stage, self.present(resource));
        let last_given = present.range((stage, 0)..=(stage, u32::MAX)).next_back();
        let name = last_given.map_or_else(|| resource.name(), |(_, (name, _))| name.clone());
        let needed = last_given.map_or(1, |(&(_, element), _)| element + 1);
        let wanted = match resource.count {
            Some(count) => count,
            None if present.is_empty() => UNSIZED_ELEMENTS * self.scale(Growable::Elements(resource.binding)) as u32,
            None => present.keys().map(|&(_, element)| element + 1).max().unwrap_or(1),
        };
        for element in 0..wanted.min(MAX_ELEMENTS).max(needed) {
            if element >= needed && self.total_words > MAX_TOTAL_WORDS {
                break;
            } else if present.contains_key(&(stage, element)) {
                continue;
            }
            let shared = self.needs.stages.iter().find_map(|other| present.get(&(other.stage, element)));
            let (shared, name) = (shared.map(|&(_, index)| index), name.clone());
            match &resource.contents {
                Contents::Buffer { is_uniform, .. } => {
                    let (words, address) = match shared.map(|index| &self.inputs.buffers[index]) {
                        Some(shared) => (shared.words.clone(), shared.address),
                        None => (self.buffer(resource.binding, element, *is_uniform), None),
                    };
                    self.inputs.buffers.push(BufferInput { stage, name, element, address, words });
                }
                Contents::Image(declared) => {
                    let shared = shared.map(|index| self.inputs.images[index].clone());
                    let shared = shared.filter(|image| super::given::check_shape(image, declared).is_ok());
                    let image = shared.unwrap_or_else(|| self.image(own, resource.binding, declared, element));
                    self.inputs.images.push(ImageInput { stage, name, element, ..image });
                }
            }
        }
    }

    /// How many elements a runtime array has before it has grown: one for each lane, and some more.
    fn first_length(&self) -> u64 {
        let groups = self.inputs.draw.workgroups.into_iter().fold(1, u32::saturating_mul);
        let lanes = self.needs.stages.iter().map(|stage| stage.workgroup_lanes().saturating_mul(groups)).max();
        u64::from(lanes.unwrap_or(1).max(self.inputs.draw.vertices).max(16))
    }

    fn size_for(&self, layout: &Layout, growable: Growable) -> u64 {
        let elements = if self.recipe.is_some() { self.first_length() * self.scale(growable) } else { 1 };
        let open = layout.runtime_stride().map(|stride| stride.saturating_mul(elements));
        let size = layout.size().saturating_add(open.unwrap_or(0));
        let size = if open.is_some() && self.recipe.is_none() { size.max(BLANK_BYTES) } else { size };
        size.min(if self.total_words > MAX_TOTAL_WORDS { BLANK_BYTES } else { MAX_BYTES })
    }

    fn buffer(&mut self, binding: Binding, element: u32, is_uniform: bool) -> Words {
        let mut readings = Vec::new();
        for stage in &self.needs.stages {
            if let Some(Resource { contents: Contents::Buffer { layouts, .. }, .. }) = stage.resource(binding, true) {
                readings.extend(layouts.iter().map(|layout| (stage, layout)));
            }
        }
        let sizes = readings.iter().map(|(_, layout)| self.size_for(layout, Growable::Contents(binding)));
        let size = sizes.max().unwrap_or(0).max(4).next_multiple_of(if is_uniform { 16 } else { 4 });
        let key = Dice::keyed(&[binding.set.into(), binding.binding.into(), element.into()]).bits();
        self.memory(&readings, size, key, 0)
    }

    fn push_constants(&mut self) {
        let stages = self.needs.stages.iter();
        let readings: Vec<_> =
            stages.flat_map(|stage| stage.push_constants.iter().map(move |it| (stage, it))).collect();
        let (size, given) = (self.needs.push_constant_size().min(MAX_BYTES), self.inputs.push_constants.0.len());
        if size > 4 * given as u64 {
            let words = self.memory(&readings, size, 0, 0);
            self.inputs.push_constants.0.extend(&words.0[given..]);
        }
    }

    /// Where several readings differ, the first decides, except that no other's index or pointer is overwritten.
    fn memory(&mut self, readings: &[Reading<'a>], size: u64, key: u64, depth: u32) -> Words {
        let mut bytes = vec![0u8; size.next_multiple_of(4) as usize];
        self.total_words += bytes.len() / 4;
        let Some(recipe) = self.recipe else { return Words(vec![0; bytes.len() / 4]) };
        let mut put = |offset: u64, count: u32, bits: u64| {
            if let Some(place) = bytes.get_mut(offset as usize..offset as usize + count as usize) {
                place.copy_from_slice(&bits.to_le_bytes()[..count as usize]);
            }
        };
        for is_for_steering in [false, true] {
            for &(stage, layout) in readings.iter().rev() {
                layout.visit(size, &mut |field| {
                    let pointer = stage.roles.pointer_type(&field);
                    let steers = pointer.is_some() || stage.roles.steering.has_field(&field);
                    if steers != is_for_steering {
                        return;
                    }
                    let mut dice = Dice::keyed(&[recipe.key, key, field.offset]);
                    if let Some(ty) = pointer {
                        return put(field.offset, 8, self.pointee(stage, ty, depth, &mut dice));
                    }
                    for lane in 0..field.lanes {
                        let scalar = field.number.scalar;
                        let setting = Knob::of(stage, &field, lane).and_then(|knob| recipe.settings.get(&knob));
                        let bits = match (setting, field.path.last()) {
                            (Some(kind), _) => kind.draw(&mut dice, scalar, &stage.roles.compared),
                            (_, Some(&Step::Column(column))) => {
                                recipe.style.matrix_element(&mut dice, scalar, column == lane)
                            }
                            _ => recipe.style.number(&mut dice, field.number, steers, &stage.roles.compared),
                        };
                        put(field.lane_offset(lane), scalar.bits().div_ceil(8), bits);
                    }
                });
            }
        }
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    }

    /// The address of a buffer for a pointer of this type.
    fn pointee(&mut self, stage: &'a StageNeeds, ty: Word, depth: u32, dice: &mut Dice) -> u64 {
        let Some(layout) = stage.pointees.get(&ty).filter(|_| depth < POINTER_DEPTH) else { return 0 };
        let known = self.pointees.entry((stage.stage, ty, depth)).or_default();
        if known.len() == BUFFERS_PER_POINTER_TYPE {
            return dice.pick(known);
        }
        let Some(address) = (self.last_address / ADDRESS_STEP + 1).checked_mul(ADDRESS_STEP) else { return 0 };
        self.last_address = address;
        known.push(address);
        let words = self.memory(&[(stage, layout)], self.size_for(layout, Growable::Pointees), address, depth + 1);
        let name = address_name(address);
        self.inputs.buffers.push(BufferInput { stage: stage.stage, name, element: 0, address: Some(address), words });
        address
    }

    fn image(&mut self, stage: &StageNeeds, binding: Binding, declared: &ImageNeeds, element: u32) -> ImageInput {
        let faces = if declared.dim == Dim::Cube { 6 } else { 1 };
        let mut image = ImageInput {
            stage: stage.stage,
            name: String::new(),
            element,
            size: self.image_size(stage, binding, declared),
            layers: faces * if declared.arrayed { self.layers(stage, declared) } else { 1 },
            levels: if declared.has_levels { 3 } else { 1 },
            samples: if declared.multisampled { self.samples() } else { 1 },
            format: declared.format,
            texels: Words::default(),
        };
        // A run holds every texel, given or not.
        let words = 4 * image.texel_count().min(MAX_TEXELS);
        self.total_words += 4 * image.texel_count() as usize;
        if let Some(recipe) = self.recipe.filter(|_| element < FILLED_IMAGES) {
            let mut dice = Dice::keyed(&[recipe.key, binding.set.into(), binding.binding.into(), element.into()]);
            image.texels = (0..words / 4).flat_map(|_| texel(&mut dice, stage, declared, recipe.style)).collect();
        }
        image
    }

    fn layers(&self, stage: &StageNeeds, declared: &ImageNeeds) -> u32 {
        match self.recipe {
            Some(_) if declared.dim != Dim::Cube => self.dispatched(stage)[2].clamp(4, 64),
            _ => 2,
        }
    }

    /// Every device has four, so eight are only for a shader that is out of range without them.
    fn samples(&self) -> u32 {
        if self.recipe.is_some_and(|recipe| recipe.growth.values().any(|&times| times > 0)) { 8 } else { 4 }
    }

    /// How many lanes there are along each axis.
    fn dispatched(&self, stage: &StageNeeds) -> [u32; 3] {
        [0, 1, 2].map(|axis| stage.workgroup_size[axis].saturating_mul(self.inputs.draw.workgroups[axis]))
    }

    fn image_size(&self, stage: &StageNeeds, binding: Binding, declared: &ImageNeeds) -> [u32; 3] {
        let [mut width, mut height, mut depth] = [4; 3];
        if self.recipe.is_some() {
            // Sides that differ show where two are mixed up.
            width = 8;
        }
        if self.recipe.is_some() && declared.is_addressed {
            let ([x, y, z], scale) = (self.dispatched(stage), self.scale(Growable::Contents(binding)) as u32);
            let (scale, longest) = match declared.dim {
                Dim::D1 | Dim::Buffer => (scale, 4096),
                Dim::D2 if !declared.arrayed && !declared.multisampled => (scale.isqrt(), 128),
                _ => (scale.isqrt(), 32),
            };
            let side =
                |least: u32, lanes: u32| least.max(lanes).saturating_mul(scale).min(longest.max(lanes.min(1024)));
            let least_width = if longest == 4096 { self.first_length() as u32 } else { 8 };
            [width, height, depth] = [side(least_width, x), side(4, y), side(4, z)];
        }
        match declared.dim {
            Dim::D1 | Dim::Buffer => [width, 1, 1],
            Dim::D2 => [width, height, 1],
            Dim::D3 => [width, height, depth],
            Dim::Cube if declared.is_addressed => [width.max(height).min(128), width.max(height).min(128), 1],
            Dim::Cube => [4, 4, 1],
        }
    }

    /// A stage that comes first without being a vertex stage reads these as the vertices of its primitives.
    fn attributes(&mut self, stage: &StageNeeds, recipe: &Recipe) {
        const MAX_VERTICES: u32 = 1024;
        let draw = &self.inputs.draw;
        let vertices = match stage.stage {
            Stage::Vertex => draw.vertices,
            Stage::Fragment => draw.fragments.div_ceil(4).saturating_mul(3),
            // The last primitive may need vertices past the count.
            Stage::Geometry => draw.vertices.saturating_add(6),
            _ => draw.vertices.saturating_add(32),
        };
        let vertices = vertices.min(MAX_VERTICES) as usize;
        let mut made = BTreeMap::<u32, Vec<u32>>::new();
        for input in stage.varyings.iter().filter(|varying| !varying.is_output) {
            let steers = stage.roles.steering.has_variable(input.variable);
            for &port in &input.ports {
                let Port::Generic { location, component } = port else { continue };
                let words = made.entry(location).or_insert_with(|| vec![0; 4 * vertices]);
                let mut dice = Dice::keyed(&[recipe.key, u64::MAX, location.into(), component.into()]);
                for vertex in words.chunks_mut(4) {
                    let bits = recipe.style.number(&mut dice, input.number, steers, &stage.roles.compared);
                    let halves = [bits as u32, (bits >> 32) as u32];
                    let own = halves.into_iter().take(input.number.scalar.bits().div_ceil(32) as usize);
                    vertex[component as usize..].iter_mut().zip(own).for_each(|(word, half)| *word = half);
                }
            }
        }
        for (location, words) in made {
            match self.inputs.attributes.iter_mut().find(|given| given.location == location) {
                Some(given) => given.words.0.extend(words.into_iter().skip(given.words.0.len())),
                None => self.inputs.attributes.push(AttributeInput { location, words: Words(words) }),
            }
        }
    }
}

fn texel(dice: &mut Dice, stage: &StageNeeds, declared: &ImageNeeds, style: Style) -> [u32; 4] {
    if !declared.format.is_some_and(Format::is_wide) {
        return std::array::from_fn(|_| channel(dice, stage, declared, style));
    }
    let steers = stage.roles.steering.has_variable(declared.variable);
    let bits = style.number(dice, declared.texel, steers, &stage.roles.compared);
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

/// One with a value that the image's format holds.
fn channel(dice: &mut Dice, stage: &StageNeeds, declared: &ImageNeeds, style: Style) -> u32 {
    use Format::{R32f, R32i, R32ui, Rg32f, Rg32i, Rg32ui, Rgba32f, Rgba32i, Rgba32ui};
    use shadewright_vocabulary::Scalar::{F32, I32};
    let holds_words =
        matches!(declared.format, Some(R32f | Rg32f | Rgba32f | R32i | Rg32i | Rgba32i | R32ui | Rg32ui | Rgba32ui));
    let steers = stage.roles.steering.has_variable(declared.variable);
    let bits = match declared.texel.scalar.is_float() {
        true if holds_words && !steers => style.floats.draw(dice, F32),
        true => Floats::Unit.draw(dice, F32),
        false if steers => style.steering.draw(dice, I32, &stage.roles.compared),
        false if holds_words => style.data.draw(dice, I32, &stage.roles.compared),
        false => Integers::Low.draw(dice, I32, &stage.roles.compared),
    };
    bits as u32
}
