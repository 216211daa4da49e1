//! Atomics keep their kind, their scope and their ordering, and those that stand in for narrow stores bring no race.

use super::side::Side;
use super::touches::{Action, Both, Memory, Reach, Touch, by_memory, semantics};
use super::{Breaches, Pair, Rule};
use shadewright_spirv::module::Operands;
use spirv::{Capability, MemorySemantics, Op, Scope};

pub(super) fn check(pair: &Pair<'_>, breaches: &mut Breaches) {
    for (memory, both) in by_memory(pair.source, pair.output) {
        // An aggregate may have narrow members.
        let may_gain_atomics = pair.is_lowered && both.source.iter().any(|touch| touch.action == Action::Store);
        if may_gain_atomics {
            check_narrow_race(memory, &both, breaches);
        } else {
            check_kinds(pair, memory, &both, breaches);
            check_scopes(pair, memory, &both, breaches);
        }
        check_what_is_sure(pair, memory, &both, breaches);
        check_ordering(pair, memory, &both, breaches);
    }
    let waits = |side: &Side<'_>, scope| side.view.constant(scope) == Some(Scope::Workgroup as u32);
    let mut barriers = pair.source.with_op(Op::ControlBarrier);
    if barriers.any(|barrier| pair.sure.runs(barrier) && waits(pair.source, barrier.id(0)))
        && !pair.output.with_op(Op::ControlBarrier).any(|barrier| waits(pair.output, barrier.id(0)))
    {
        breaches.add(Rule::Ordering, "the source waits for its workgroup, but the output does not".to_owned());
    }
}

fn check_kinds(pair: &Pair<'_>, memory: Memory, both: &Both<'_>, breaches: &mut Breaches) {
    let is_always_atomic = both.source.iter().all(|touch| touch.is_atomic() && touch.reach > Reach::Private);
    for touch in &both.output {
        let is_new = match touch.action {
            Action::Load => is_always_atomic,
            Action::Store => is_always_atomic && memory != Memory::Workgroup,
            // A loop of exchanges, which stands in for an update that the host lacks, starts with one.
            Action::AtomicLoad if pair.is_lowered => false,
            action => both.source.iter().all(|touch| touch.action != action),
        };
        if is_new && !both.source.is_empty() {
            let message =
                format!("{} is a kind of access that the source never makes to {memory}", touch.inst.quoted());
            breaches.add(Rule::AtomicAccess, message);
        }
    }
}

fn check_scopes(pair: &Pair<'_>, memory: Memory, both: &Both<'_>, breaches: &mut Breaches) {
    let scopes: Vec<_> = both.source.iter().filter(|touch| touch.is_atomic()).map(|it| scope_for(pair, it)).collect();
    for touch in both.output.iter().filter(|touch| touch.is_atomic() && !scopes.is_empty()) {
        if !scopes.contains(&scope_for(pair, touch)) {
            let (atomic, scope) = (touch.inst.quoted(), touch.reach);
            let message = format!("{atomic} has the scope {scope:?}, which no atomic on {memory} has in the source");
            breaches.add(Rule::AtomicScope, message);
        }
    }
}

/// The older memory model has no queue families, and no scope reaches further into workgroup memory than the workgroup.
fn scope_for(pair: &Pair<'_>, touch: &Touch<'_>) -> Reach {
    match touch.reach {
        reach if touch.memory == Memory::Workgroup => reach.min(Reach::Workgroup),
        Reach::QueueFamily if !pair.output.has_vulkan_memory_model() => Reach::Device,
        Reach::QueueFamily if !pair.offers(Capability::VulkanMemoryModelDeviceScope) => Reach::Device,
        reach => reach,
    }
}

fn check_what_is_sure(pair: &Pair<'_>, memory: Memory, both: &Both<'_>, breaches: &mut Breaches) {
    let atomics = both.source.iter().filter(|touch| touch.is_atomic() && touch.reach > Reach::Private);
    for touch in atomics.filter(|touch| pair.sure.runs(touch.inst)) {
        let stays = pair.sure.needs(touch.inst) || touch.writes() && memory != Memory::Workgroup;
        let mut heirs = both.output.iter().filter(|heir| heir.action == touch.action);
        let atomic = || format!("the source's {} on {memory}", touch.inst.quoted());
        if stays && heirs.clone().next().is_none() {
            breaches.add(Rule::AtomicAccess, format!("the output has no atomic of the kind of {}", atomic()));
        } else if stays && !heirs.any(|heir| scope_for(pair, heir) == scope_for(pair, touch)) {
            breaches.add(Rule::AtomicScope, format!("the output has no atomic at the scope of {}", atomic()));
        }
    }
}

/// A barrier beside a relaxed atomic orders as much as the atomic's own semantics.
fn check_ordering(pair: &Pair<'_>, memory: Memory, both: &Both<'_>, breaches: &mut Breaches) {
    if pair.output.has_op(Op::MemoryBarrier) {
        return;
    }
    for (half, name) in [(MemorySemantics::ACQUIRE, "acquires"), (MemorySemantics::RELEASE, "releases")] {
        let bits = half | MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let orders = |side, touch: &Touch<'_>| touch.is_atomic() && semantics(side, touch.inst).intersects(bits);
        let ordered = both.source.iter().find(|touch| orders(pair.source, touch) && pair.sure.runs(touch.inst));
        if let Some(ordered) = ordered
            && !both.output.iter().any(|touch| orders(pair.output, touch))
        {
            let atomic = ordered.inst.quoted();
            breaches
                .add(Rule::Ordering, format!("the source's {atomic} on {memory} {name}, but the output never does"));
        }
    }
}

/// A plain load of a word races with another invocation's atomic on the other bytes of that word.
fn check_narrow_race(memory: Memory, both: &Both<'_>, breaches: &mut Breaches) {
    let is_all_narrow = both.source.iter().all(|touch| touch.is_narrow && !touch.is_atomic());
    let load = both.output.iter().find(|touch| touch.action == Action::Load && !touch.is_narrow);
    if let Some(load) = load
        && is_all_narrow
        && both.output.iter().any(|touch| touch.action == Action::Update)
    {
        let message = format!("narrow stores to {memory} have become atomics, with which {} races", load.inst.quoted());
        breaches.add(Rule::NarrowRace, message);
    }
}
