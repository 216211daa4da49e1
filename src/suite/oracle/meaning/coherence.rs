//! Accesses stay as coherent and as volatile as they were, under the same memory model.

use super::touches::{Both, Memory, Reach, Touch, by_memory};
use super::{Breaches, Pair, Rule};
use shadewright_recompiler::target::SpirvVersion;
use shadewright_spirv::module::Operands;
use spirv::Capability;

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    let (before, after) = (pair.source.has_vulkan_memory_model(), pair.output.has_vulkan_memory_model());
    // Vulkan has the model from version 1.1 on.
    let is_offered =
        pair.offers(Capability::VulkanMemoryModel) && pair.request.profile.spirv_version >= SpirvVersion::V1_3;
    if before != after && (after || is_offered) {
        let name = |is_vulkan| if is_vulkan { "Vulkan" } else { "GLSL450" };
        breaches.add(Rule::MemoryModel, format!("the memory model was {}, and is {}", name(before), name(after)));
    }
    for (memory, both) in by_memory(pair.source, pair.output) {
        // Neither the older model nor a host without the device scope has a wider reach.
        let widest = match memory {
            Memory::Workgroup => Reach::Workgroup,
            _ if after && pair.offers(Capability::VulkanMemoryModelDeviceScope) => Reach::Device,
            _ => Reach::QueueFamily,
        };
        for writes in [false, true] {
            check_what_is_left(memory, &both, writes, widest, breaches);
        }
        if memory != Memory::Workgroup {
            check_what_is_sure(pair, memory, &both, widest, breaches);
        }
    }
}

fn check_what_is_left(memory: Memory, both: &Both<'_>, writes: bool, widest: Reach, breaches: &mut Breaches) {
    let is_alike = |touch: &&&Touch<'_>| !touch.is_atomic() && touch.writes() == writes;
    let Some(least) = both.source.iter().filter(is_alike).map(|touch| touch.reach.min(widest)).min() else { return };
    let are_all_volatile = both.source.iter().filter(is_alike).all(|touch| touch.is_volatile);
    for touch in both.output.iter().filter(is_alike) {
        let access = || format!("{} on {memory}", touch.inst.quoted());
        if touch.reach < least {
            let message = format!("{} has the reach {:?}, but the source's have {least:?}", access(), touch.reach);
            breaches.add(Rule::Coherent, message);
        }
        if are_all_volatile && !touch.is_volatile {
            breaches.add(Rule::Volatile, format!("{} is not volatile, as the source's are", access()));
        }
    }
}

fn check_what_is_sure(pair: &Pair<'_>, memory: Memory, both: &Both<'_>, widest: Reach, breaches: &mut Breaches) {
    let sure = &pair.sure;
    for touch in both.source.iter().filter(|touch| sure.runs(touch.inst)) {
        let mut heirs = both.output.iter().filter(|heir| heir.writes() == touch.writes());
        let access = || format!("the source's {} on {memory}", touch.inst.quoted());
        // A host that lacks narrow accesses gets atomics, which the older model cannot mark one by one.
        if touch.is_volatile && !heirs.clone().any(|heir| heir.is_volatile || heir.is_atomic() && pair.is_lowered) {
            breaches.add(Rule::Volatile, format!("{} is volatile, but none in the output is", access()));
        }
        let is_read = sure.needs(touch.inst) && sure.is_unknown(touch.inst.result_id.unwrap_or(0));
        let stays = !touch.is_atomic() && touch.reach > Reach::Private && (is_read || sure.lasts(touch.inst));
        if stays && !heirs.any(|heir| heir.reach >= touch.reach.min(widest)) {
            let message = format!("{} has the reach {:?}, but none in the output has", access(), touch.reach);
            breaches.add(Rule::Coherent, message);
        }
    }
}
