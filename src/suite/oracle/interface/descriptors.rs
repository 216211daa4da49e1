//! No two descriptors collide.

use super::Emitted;
use crate::oracle::complaint::Complaints;
use crate::oracle::{ComplaintKind, Severity};
use shadewright_recompiler::Profile;
use shadewright_recompiler::ir::{Binding, Program};
use shadewright_recompiler::target::{DescriptorKind, Feature};
use shadewright_spirv::module::Descriptor;
use shadewright_spirv::module::Operands;
use spirv::Decoration;

/// How many of a program's variables it binds there itself.
fn bound_at(program: &Program, binding: Binding) -> usize {
    let descriptors = program.variables.iter().filter_map(|(_, variable)| variable.kind.descriptor());
    descriptors.filter(|descriptor| descriptor.binding == Some(binding)).count()
}

fn describe(binding: Binding) -> String {
    format!("set {}, binding {}", binding.set, binding.binding)
}

pub(super) fn check(
    stage: &Emitted<'_, '_>,
    earlier: &[Emitted<'_, '_>],
    profile: &Profile,
    complaints: &mut Complaints,
) {
    let descriptors = &stage.analysis.descriptors;
    for (at, descriptor) in descriptors.iter().enumerate() {
        let binding = descriptor.binding;
        for other in descriptors[..at].iter().filter(|other| other.binding == binding) {
            if bound_at(stage.program, binding) < 2 {
                views(stage, [other, descriptor], profile, complaints);
            }
        }
        for before in earlier.iter().filter(|before| before.analysis.descriptors.iter().any(|d| d.binding == binding)) {
            if bound_at(before.program, binding) == 0 || bound_at(stage.program, binding) == 0 {
                let message = format!("{} is also the {} stage's", describe(binding), before.program.stage);
                complaints.interface("descriptor collision across stages", message);
            }
        }
    }
}

/// Two variables at a binding where the program has but one must be views of one buffer.
fn views(stage: &Emitted<'_, '_>, pair: [&Descriptor<'_>; 2], profile: &Profile, complaints: &mut Complaints) {
    let [a, b] = pair;
    let both = format!("{} and {} share {}", a.variable.inst.quoted(), b.variable.inst.quoted(), describe(a.binding));
    let is_buffer = matches!(a.kind, DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer);
    let sources =
        stage.info.descriptors.iter().filter(|info| Binding { set: info.set, binding: info.binding } == a.binding);
    if !is_buffer || (a.kind, a.count) != (b.kind, b.count) || sources.count() > 1 {
        return complaints.interface("descriptor collision", both);
    }
    if !profile.has(Feature::DescriptorAliasing) {
        let message = format!("{both}, but the profile lacks `{}`", Feature::DescriptorAliasing);
        complaints.add(ComplaintKind::BeyondProfile, Severity::Finding, Feature::DescriptorAliasing.name(), message);
    }
    // The decoration orders writes with other accesses, so views that are only read need none.
    let is_aliased = |view: &&Descriptor<'_>| stage.analysis.view.has((view.variable.id, None), Decoration::Aliased);
    if pair.iter().any(|view| stage.entry.writes(view)) && !pair.iter().all(is_aliased) {
        complaints.interface("Aliased", format!("{both} and one is written, but they are not both Aliased"));
    }
}
