//! Capabilities and extensions are exact: with all that they imply they meet every need, and each is needed or implied
//! by one that is.

mod builtins;
mod extensions;
mod indexing;
mod instructions;
mod narrow;
mod profile;

pub(crate) use profile::offered_capabilities;
pub(super) use profile::{feature_of, is_withheld};

use super::complaint::Complaints;
use super::{ComplaintKind, Origin, Severity};
use rspirv::dr::{Instruction, Operand};
use shadewright_recompiler::Profile;
use shadewright_spirv::module::Analysis;
use shadewright_spirv::module::Operands;
use smallvec::SmallVec;
use spirv::Capability;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Strength {
    /// The capability may be declared, but need not be.
    Justified,
    /// Vulkan demands it, but no major compiler declares it.
    Neglected,
    Required,
}

/// Any one of the capabilities will do.
struct Need<'a> {
    any_of: SmallVec<[Capability; 4]>,
    strength: Strength,
    cause: &'a Instruction,
    /// How the instruction comes to need it, where that is not plain.
    detail: &'static str,
}

/// Each need once, with its first cause.
#[derive(Default)]
struct Needs<'a>(Vec<Need<'a>>);

impl<'a> Needs<'a> {
    fn of(analysis: &Analysis<'a>, origin: Origin) -> Self {
        let mut needs = Self::default();
        instructions::gather(&analysis.view, &mut needs);
        narrow::gather(&analysis.view, &mut needs);
        builtins::gather(analysis, &mut needs);
        indexing::gather(analysis, origin, &mut needs);
        // The narrowest choices come first, since what settles them may settle wider ones.
        needs.0.sort_by_key(|need| need.any_of.len());
        needs
    }

    fn add(&mut self, any_of: &[Capability], strength: Strength, cause: &'a Instruction, detail: &'static str) {
        if !any_of.is_empty() && !self.0.iter().any(|need| need.strength == strength && *need.any_of == *any_of) {
            self.0.push(Need { any_of: any_of.into(), strength, cause, detail });
        }
    }

    fn require(&mut self, any_of: &[Capability], cause: &'a Instruction) {
        self.add(any_of, Strength::Required, cause, "");
    }

    fn justify(&mut self, capability: Capability, cause: &'a Instruction) {
        self.add(&[capability], Strength::Justified, cause, "");
    }

    /// The needs that leave no choice.
    fn sole(&self) -> impl Iterator<Item = (Capability, &Need<'a>)> {
        self.0.iter().filter(|need| need.any_of.len() == 1).map(|need| (need.any_of[0], need))
    }
}

pub(super) fn check(analysis: &Analysis<'_>, origin: Origin, profile: Option<&Profile>, complaints: &mut Complaints) {
    let needs = Needs::of(analysis, origin);
    let declared: Vec<_> = analysis.parsed.capabilities().collect();
    let available = with_implied(declared.clone());
    missing(&needs, &available, origin, complaints);
    if !analysis.lost_track {
        surplus(&needs, &declared, &available, origin, complaints);
    }
    let extension_needs = extensions::needs(&analysis.view);
    extensions::check_missing(&analysis.view, &extension_needs, complaints);
    extensions::check_surplus(&analysis.view, &extension_needs, &available, origin, complaints);
    if let Some(profile) = profile {
        profile::check(analysis, &needs, &declared, profile, complaints);
    }
}

/// The part of [`check`] that makes sense for an invalid module.
pub(super) fn check_missing(analysis: &Analysis<'_>, origin: Origin, complaints: &mut Complaints) {
    let available = with_implied(analysis.parsed.capabilities().collect());
    missing(&Needs::of(analysis, origin), &available, origin, complaints);
    extensions::check_missing(&analysis.view, &extensions::needs(&analysis.view), complaints);
}

/// What a host must have for anyone's module: what that declares, and what Vulkan demands although it does not.
pub(super) fn granted(analysis: &Analysis<'_>) -> Vec<Capability> {
    let needs = Needs::of(analysis, Origin::Ours);
    let demanded = needs.sole().filter(|(_, need)| need.strength != Strength::Justified);
    with_implied(analysis.parsed.capabilities().chain(demanded.map(|(capability, _)| capability)).collect())
}

/// Whether anyone's module uses something that the profile lacks. What it only declares does not count.
pub(super) fn exceeds_profile(analysis: &Analysis<'_>, profile: &Profile) -> bool {
    let needs = Needs::of(analysis, Origin::Ours);
    let available = granted(analysis);
    let is_unmet = |need: &Need<'_>| {
        let mut choices = need.any_of.iter().filter(|capability| available.contains(capability)).peekable();
        choices.peek().is_some()
            && choices.all(|&choice| with_implied(vec![choice]).into_iter().any(|it| is_withheld(it, profile)))
    };
    needs.0.iter().any(is_unmet) || !profile::lacking_features(&analysis.view, profile).is_empty()
}

fn with_implied(mut set: Vec<Capability>) -> Vec<Capability> {
    let mut next = 0;
    while let Some(&capability) = set.get(next) {
        // For a capability, the grammar's list is of those that it declares implicitly.
        for implied in Operand::Capability(capability).required_capabilities() {
            if !set.contains(&implied) {
                set.push(implied);
            }
        }
        next += 1;
    }
    set
}

fn missing(needs: &Needs<'_>, available: &[Capability], origin: Origin, complaints: &mut Complaints) {
    for need in needs.0.iter().filter(|need| !need.any_of.iter().any(|capability| available.contains(capability))) {
        let severity = match need.strength {
            Strength::Justified => continue,
            Strength::Neglected => origin.inexactness(),
            Strength::Required => Severity::Finding,
        };
        let usable =
            need.any_of.iter().filter(|&&capability| capability != Capability::Kernel || need.any_of.len() == 1);
        let names = usable.map(|capability| format!("{capability:?}")).collect::<Vec<_>>().join(" or ");
        let message = format!("the capability {names} is missing: {} {}needs it", need.cause.quoted(), need.detail);
        complaints.add(ComplaintKind::MissingCapability, severity, &names, message);
    }
}

fn surplus(
    needs: &Needs<'_>,
    declared: &[Capability],
    available: &[Capability],
    origin: Origin,
    complaints: &mut Complaints,
) {
    let mut wanted: Vec<_> = needs.sole().map(|(capability, _)| capability).collect();
    wanted.retain(|capability| available.contains(capability));
    wanted.extend(declared.iter().filter(|&&capability| !profile::can_judge(capability)));
    // A choice is a reason for one capability, and for none where one that is wanted anyway will do.
    for need in &needs.0 {
        if !need.any_of.iter().any(|capability| wanted.contains(capability) && available.contains(capability)) {
            wanted.extend(need.any_of.iter().find(|capability| declared.contains(capability)));
        }
    }
    let wanted = with_implied(wanted);
    for capability in declared.iter().filter(|capability| !wanted.contains(capability)) {
        let message = format!("the capability {capability:?} is declared, but no instruction needs it");
        complaints.add(ComplaintKind::SurplusCapability, origin.inexactness(), &format!("{capability:?}"), message);
    }
}
