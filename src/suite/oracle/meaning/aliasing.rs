//! The output promises no more about its memory than the source did, and writes none that the source only read.

use super::side::Side;
use super::touches::{Memory, Touch, by_memory};
use super::{Breaches, Pair, Rule};
use shadewright_spirv::module::{Descriptor, Operands};
use shadewright_vocabulary::DescriptorKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
use shadewright_vocabulary::{Binding, Stage};
use spirv::Decoration::{Aliased, NonWritable, Restrict};
use spirv::{Op, StorageClass, Word};

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    check_aliased(pair, breaches);
    check_writes(pair, breaches);
    check_stage_without_stores(pair, breaches);
}

fn storage<'a>(side: &Side<'a>) -> Vec<&'a Descriptor<'a>> {
    let mut descriptors = side.used_descriptors();
    descriptors.retain(|descriptor| matches!(descriptor.kind, StorageBuffer | StorageImage | StorageTexelBuffer));
    descriptors
}

fn check_aliased(&Pair { source, output, .. }: &Pair<'_>, breaches: &mut Breaches) {
    let was = |binding: Binding, decoration| source.descriptors_at(binding).any(|it| source.qualifies(it, decoration));
    let mut aliased = storage(output);
    aliased.retain(|descriptor| was(descriptor.binding, Aliased));
    // A device address may lead into any buffer.
    let has_company = aliased.len() > 1 || output.touches.iter().any(|touch| touch.memory == Memory::Addressed);
    let is_written = output.touches.iter().filter(|touch| touch.writes()).any(|touch| match touch.memory {
        Memory::Bound(binding) => was(binding, Aliased),
        Memory::Addressed => true,
        Memory::Workgroup => false,
    });
    for descriptor in aliased.iter().filter(|_| has_company && is_written) {
        let memory = Memory::Bound(descriptor.binding);
        if !output.qualifies(descriptor, Aliased) {
            breaches.add(Rule::Aliased, format!("{memory} is Aliased in the source, but not in the output"));
        }
        if output.qualifies(descriptor, NonWritable) && !was(descriptor.binding, NonWritable) {
            breaches.add(Rule::NonWritable, format!("{memory} has become NonWritable, but an alias of it is written"));
        }
    }
    for descriptor in storage(output) {
        if output.qualifies(descriptor, Restrict) && !was(descriptor.binding, Restrict) {
            breaches.add(Rule::Aliased, format!("{} has become Restrict", Memory::Bound(descriptor.binding)));
        }
    }
}

fn check_writes(&Pair { source, output, .. }: &Pair<'_>, breaches: &mut Breaches) {
    let reachable = written_through_variable_pointers(source);
    for (memory, both) in by_memory(source, output) {
        let is_write = |touch: &&&Touch<'_>| touch.writes();
        // An initialiser may become stores.
        let Some(write) = both.output.iter().find(is_write).filter(|_| memory != Memory::Workgroup) else { continue };
        if !both.source.iter().any(|touch| touch.writes()) && !reachable.contains(&memory) {
            breaches.add(Rule::ReadOnly, format!("{} writes {memory}, which the source does not", write.inst.quoted()));
        }
        let Memory::Bound(binding) = memory else { continue };
        let has_read_only_view =
            |side: &Side<'_>| side.descriptors_at(binding).any(|it| side.qualifies(it, NonWritable));
        if has_read_only_view(output) && !has_read_only_view(source) {
            breaches.add(Rule::NonWritable, format!("{memory} is written, but a view of it has become NonWritable"));
        }
    }
}

/// A store through a variable pointer counts as a write to every buffer that any variable pointer can name.
fn written_through_variable_pointers(source: &Side<'_>) -> Vec<Memory> {
    let view = source.view;
    let origin = |pointer| {
        let is_step = |op| matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject);
        let earlier = |&id: &Word| view.definition(id).filter(|inst| is_step(inst.op())).map(|inst| inst.id(0));
        std::iter::successors(Some(pointer), earlier).last().unwrap_or(pointer)
    };
    let is_in_buffer = |pointer| view.class_of(pointer) == Some(StorageClass::StorageBuffer);
    let mut written = source.touches.iter().filter(|touch| touch.writes()).map(|touch| touch.inst.id(0));
    if !written.any(|pointer| is_in_buffer(pointer) && view.global(origin(pointer)).is_none()) {
        return Vec::new();
    }
    let choices =
        source.code.iter().filter(|it| matches!(it.op(), Op::Select | Op::Phi | Op::PtrAccessChain | Op::FunctionCall));
    let named: Vec<_> = choices.flat_map(|inst| inst.ids_from(0)).filter(|&id| is_in_buffer(id)).map(origin).collect();
    let descriptors = source.analysis.descriptors.iter().filter(|descriptor| named.contains(&descriptor.variable.id));
    descriptors.map(|descriptor| Memory::Bound(descriptor.binding)).collect()
}

/// Without `NonWritable` on all its storage, a graphics stage needs the feature for stores and atomics.
fn check_stage_without_stores(&Pair { source, output, .. }: &Pair<'_>, breaches: &mut Breaches) {
    if source.entry.stage() == Some(Stage::Compute)
        || !storage(source).iter().all(|it| source.qualifies(it, NonWritable))
    {
        return;
    }
    if let Some(descriptor) = storage(output).into_iter().find(|it| !output.qualifies(it, NonWritable)) {
        let memory = Memory::Bound(descriptor.binding);
        breaches
            .add(Rule::ReadOnly, format!("{memory} is no longer NonWritable, so the stage needs stores and atomics"));
    }
}
