//! Each input has its other end.

use super::Emitted;
use crate::oracle::complaint::Complaints;
use crate::oracle::words::{as_declared, input_words};
use shadewright_recompiler::ir::{Scalar, Shape, Slot, Stage};
use shadewright_recompiler::target::AttributeType;
use shadewright_recompiler::{Profile, RuntimeInfo};
use shadewright_spirv::module::Entry;
use shadewright_spirv::module::{Port, components};
use spirv::BuiltIn;

/// A generic output: its first slot, its type, and whether it is per patch.
type Offer<'s> = (Slot, Option<&'s Shape>, bool);

pub(super) fn check_stages(producer: &Entry<'_>, consumer: &Entry<'_>, complaints: &mut Complaints) {
    let outputs = || producer.outputs().filter(|port| port.stream == 0);
    let offers: Vec<_> = outputs().filter_map(|port| Some((port.slot?, port.shape.as_ref(), port.patch))).collect();
    generic_inputs(&offers, consumer, complaints);
    let length = |builtin| outputs().find(|port| port.builtin == Some(builtin)).map_or(0, Port::length);
    distances([length(BuiltIn::ClipDistance), length(BuiltIn::CullDistance)], consumer, complaints);
    let (given, taken) = (builtin_block(outputs()), builtin_block(consumer.inputs()));
    if consumer.stage() != Some(Stage::Fragment) && !given.is_empty() && !taken.is_empty() && given != taken {
        let message = format!("the built-in input block has {taken:?}, but the stage before outputs {given:?}");
        complaints.interface("built-in block", message);
    }
}

/// The first stage takes vertex attributes, or the outputs that the state describes.
pub(super) fn check_first(
    stage: &Emitted<'_, '_>,
    profile: &Profile,
    runtime: &RuntimeInfo,
    complaints: &mut Complaints,
) {
    match (stage.program.stage, &runtime.previous_stage) {
        (Stage::Vertex, _) => {
            let words = input_words(stage.program, profile, &RuntimeInfo::default());
            for port in stage.entry.inputs() {
                attribute(port, runtime, port.slot.is_some_and(|slot| words.contains(&slot)), complaints);
            }
        }
        (Stage::Compute, _) | (_, None) => {}
        (_, Some(layout)) => {
            let varyings = as_declared(&layout.varyings, profile);
            let offers: Vec<_> =
                varyings.iter().map(|varying| (varying.slot, Some(&varying.shape), varying.patch)).collect();
            generic_inputs(&offers, stage.entry, complaints);
            distances([layout.clip_distances, layout.cull_distances], stage.entry, complaints);
        }
    }
}

fn generic_inputs(offers: &[Offer<'_>], consumer: &Entry<'_>, complaints: &mut Complaints) {
    for input in consumer.inputs() {
        let Some(slot) = input.slot else { continue };
        let at_slot = || offers.iter().filter(|offer| offer.0 == slot);
        match at_slot().find(|offer| offer.2 == input.patch) {
            Some(&(_, shape, _)) if shape == input.shape.as_ref() => {}
            Some((_, shape, _)) => {
                complaints
                    .interface("input type", format!("{input} is {:?}, but its output is {shape:?}", input.shape));
            }
            None if at_slot().next().is_some() => {
                complaints.interface("input patch", format!("{input} and its output differ in being per patch"));
            }
            None => complaints.interface("unlinked input", format!("no output of the stage before starts at {input}")),
        }
    }
}

fn distances(lengths: [u32; 2], consumer: &Entry<'_>, complaints: &mut Complaints) {
    for (builtin, length) in [BuiltIn::ClipDistance, BuiltIn::CullDistance].into_iter().zip(lengths) {
        let input = consumer.inputs().find(|port| port.builtin == Some(builtin) && consumer.is_used(port));
        if let Some(input) = input.filter(|input| input.length() != length) {
            let message = format!("{input} has {} elements, but the stage before outputs {length}", input.length());
            complaints.interface("distance count", message);
        }
    }
}

/// The members, each with its array length.
fn builtin_block<'p, 'a: 'p>(ports: impl Iterator<Item = &'p Port<'a>>) -> Vec<(BuiltIn, u32)> {
    ports.filter(|port| port.member.is_some()).filter_map(|port| Some((port.builtin?, port.length()))).collect()
}

fn attribute(input: &Port<'_>, runtime: &RuntimeInfo, is_words: bool, complaints: &mut Complaints) {
    let Some((first, shape)) = input.slot.zip(input.shape.as_ref()) else { return };
    if is_words {
        if shape.scalar != Scalar::I32 || shape.signed {
            complaints.interface("attribute type", format!("{input} is {shape:?}, and not unsigned words"));
        }
        return;
    }
    for slots in components(shape, first).step_by(shape.lanes as usize) {
        let Some(&given) = runtime.generic_input_types.get(slots[0].location as usize) else { continue };
        let fits = match given {
            AttributeType::Float => shape.scalar.is_float(),
            AttributeType::SignedInt | AttributeType::SignedScaled => shape.scalar.is_int() && shape.signed,
            AttributeType::UnsignedInt | AttributeType::UnsignedScaled => shape.scalar.is_int() && !shape.signed,
            AttributeType::Disabled => false,
        };
        if !fits {
            let message = format!("{input} is {shape:?}, but location {} is `{given}`", slots[0].location);
            complaints.interface("attribute type", message);
        }
    }
}
