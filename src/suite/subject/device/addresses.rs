//! Buffers that pointers lead to. A case gives them addresses of its own, which become those of a block of the
//! device's memory before anything is predicted.

use super::Halt;
use super::bindings::bytes;
use super::inputs::labels;
use super::job::Pointee;
use super::reflect::Reflection;
use shadewright_recompiler::ir::{Scalar, Stage};
use shadewright_spirv::machine::{Inputs, Latitude, Resources};
use shadewright_spirv::module::Layout;
use spirv::{StorageClass, Word};
use std::collections::{BTreeMap, BTreeSet};

/// Each buffer starts at a multiple of this, which no access asks more than.
const ALIGNMENT: u64 = 256;

/// By its address in the case, where each buffer starts in the block and how long it is.
pub(super) struct Heap(BTreeMap<u64, (u64, u64)>);

impl Heap {
    pub fn new(inputs: &Inputs) -> Self {
        let mut places = BTreeMap::<u64, (u64, u64)>::new();
        for buffer in &inputs.buffers {
            if let Some(address) = buffer.address {
                let (_, size) = places.entry(address).or_default();
                *size = (4 * buffer.words.0.len() as u64).max(*size);
            }
        }
        let mut end = 0u64;
        for (address, (start, size)) in &mut places {
            // A gap follows, so that an access past the end meets no other buffer.
            *start = end.next_multiple_of(ALIGNMENT) + address % ALIGNMENT;
            end = *start + *size + ALIGNMENT;
        }
        Self(places)
    }

    /// In bytes, with room to align the block itself.
    pub fn size(&self) -> usize {
        self.0.values().map(|(start, size)| start + size + ALIGNMENT).max().unwrap_or(0) as usize
    }

    /// The address of the buffer that holds `address`, and where that is in the block.
    fn locate(&self, address: u64) -> Option<(u64, u64)> {
        let (&own, &(start, size)) = self.0.range(..=address).next_back()?;
        (address - own <= size).then(|| (own, start + address - own))
    }

    /// Moves the buffers to the block at `base`, with every pointer that the modules' types lead to. One that is
    /// missed then points to no buffer, so the evaluator stops where it is followed.
    pub fn relocate(&self, stages: &[Reflection<'_>], inputs: &mut Inputs, base: u64) {
        let base = base.next_multiple_of(ALIGNMENT);
        // By buffer, or `None` for the push constants, the word at which each pointer starts.
        let mut pointers = BTreeSet::<(Option<usize>, usize)>::new();
        for stage in stages {
            let mut pending = roots(stage, inputs);
            let mut followed = BTreeSet::<(u64, Word)>::new();
            while let Some((holder, start, layout)) = pending.pop() {
                let words = words_of(inputs, holder);
                layout.visit((4 * words.len() as u64).saturating_sub(start), &mut |field| {
                    let count = match (field.number.scalar, field.lanes) {
                        (Scalar::I64, lanes) => lanes,
                        (Scalar::I32, 2) if !field.number.signed => 1,
                        _ => 0,
                    };
                    for at in (0..count).map(|lane| ((start + field.lane_offset(lane)) / 4) as usize) {
                        let Some(address) = address_at(words, at) else { continue };
                        let Some((own, _)) = self.locate(address) else { continue };
                        pointers.insert((holder, at));
                        let Some(ty) = field.pointer.filter(|&ty| followed.insert((address, ty))) else { continue };
                        let Some(behind) = Layout::behind(stage.view(), ty) else { continue };
                        let copies = (0..inputs.buffers.len()).filter(|&it| inputs.buffers[it].address == Some(own));
                        pending.extend(copies.map(|copy| (Some(copy), address - own, behind.clone())));
                    }
                });
            }
        }
        let moved = |(holder, at)| Some((holder, at, base + self.locate(address_at(words_of(inputs, holder), at)?)?.1));
        for (holder, at, address) in pointers.into_iter().filter_map(moved).collect::<Vec<_>>() {
            let words = match holder {
                Some(buffer) => &mut inputs.buffers[buffer].words,
                None => &mut inputs.push_constants,
            };
            words.0[at..at + 2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
        }
        for address in inputs.buffers.iter_mut().filter_map(|buffer| buffer.address.as_mut()) {
            *address = base + self.0[address].0;
        }
    }
}

fn words_of(inputs: &Inputs, holder: Option<usize>) -> &[u32] {
    holder.map_or(&inputs.push_constants.0, |buffer| &inputs.buffers[buffer].words.0)
}

fn address_at(words: &[u32], at: usize) -> Option<u64> {
    Some(u64::from(*words.get(at)?) | u64::from(*words.get(at + 1)?) << 32)
}

/// The memory that a stage has without following a pointer, each with the byte at which its layout starts.
fn roots(stage: &Reflection<'_>, inputs: &Inputs) -> Vec<(Option<usize>, u64, Layout)> {
    let view = stage.view();
    let pushed = stage.globals(StorageClass::PushConstant).filter_map(|global| Layout::new(view, global.pointee));
    let mut roots: Vec<_> = pushed.map(|layout| (None, 0, layout)).collect();
    for descriptor in stage.descriptors() {
        let Some(layout) = Layout::new(view, view.without_arrays(descriptor.variable.pointee)) else { continue };
        for (index, buffer) in inputs.buffers.iter().enumerate() {
            if Some(buffer.stage) == stage.stage() && labels(stage, descriptor).any(|label| label == buffer.name) {
                roots.push((Some(index), 0, layout.clone()));
            }
        }
    }
    roots
}

/// The buffers with addresses, once those are within the block at `base`. `latitude` learns which the stages cannot
/// rely on.
pub(super) fn pointees(
    stages: &[Reflection<'_>],
    start: &Resources,
    base: u64,
    latitude: &mut Latitude,
) -> Result<Vec<Pointee>, Halt> {
    let follows =
        |stage: &&Reflection<'_>| stage.declares(|it| it == spirv::Capability::PhysicalStorageBufferAddresses);
    let writer = stages.iter().find(|stage| stage.writes_through_addresses()).and_then(Reflection::stage);
    if writer.is_some() && stages.iter().filter(follows).count() > 1 {
        return Err(Halt::cannot(
            "model",
            "one stage writes through addresses that another may use, in no fixed order",
        ));
    }
    let mut pointees = Vec::<Pointee>::new();
    for (index, address) in start.buffer_addresses.iter().enumerate() {
        let (&Some(address), key) = (address, &start.buffer_keys[index]) else { continue };
        let is_used = start.buffer_at(writer.unwrap_or(key.stage), address).is_some_and(|(own, _)| own == index);
        let (offset, bytes) = ((address - base) as usize, bytes(&start.buffers[index], 4));
        if pointees.iter().any(|copy| copy.offset == offset && copy.bytes != bytes) {
            return Err(Halt::cannot("inputs", format!("{key} has the address of a buffer with other contents")));
        }
        if writer.is_some_and(|stage| stage < Stage::Fragment) {
            latitude.unsettled_buffers.push(index);
        }
        pointees.push(Pointee { writer: writer.filter(|_| is_used), label: key.name.clone(), index, offset, bytes });
    }
    Ok(pointees)
}
