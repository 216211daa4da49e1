//! The switches of `VK_KHR_portability_subset`, by which a driver on top of another API says what it lacks of Vulkan.
//! Those that are not named here are about state that no run sets, such as triangle fans and swizzles.

use super::Halt;
use super::job::{Binding, Resource};
use super::needs::demand;
use super::reflect::Reflection;
use super::vulkan::Abilities;
use spirv::{Capability, ExecutionMode};

pub(super) fn obey(device: &Abilities, switches: impl IntoIterator<Item = &'static str>) -> Result<(), Halt> {
    if !device.has(ash::khr::portability_subset::NAME) {
        return Ok(());
    }
    switches.into_iter().try_for_each(|switch| demand(device.offers(switch), switch))
}

pub(super) fn switches_of_stage(stage: &Reflection<'_>) -> Vec<&'static str> {
    let interpolates = stage.part.running().declares(Capability::InterpolationFunction);
    those_used([
        (interpolates, "shaderSampleRateInterpolationFunctions"),
        (stage.entry().has_mode(ExecutionMode::Isolines), "tessellationIsolines"),
        (stage.entry().has_mode(ExecutionMode::PointMode), "tessellationPointMode"),
    ])
}

pub(super) fn switches_of_bindings(bindings: &[Binding]) -> Vec<&'static str> {
    let has_samples_and_layers = |element: &Resource| matches!(element, Resource::Image(_, picture) if picture.samples > 1 && picture.layers > 1);
    those_used([
        (bindings.iter().any(|binding| binding.compares), "mutableComparisonSamplers"),
        (bindings.iter().flat_map(|binding| &binding.elements).any(has_samples_and_layers), "multisampleArrayImage"),
    ])
}

fn those_used<const N: usize>(switches: [(bool, &'static str); N]) -> Vec<&'static str> {
    switches.into_iter().filter(|&(is_used, _)| is_used).map(|(_, switch)| switch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Case;
    use crate::check::Checker;
    use crate::subject::device::stages::Stages;

    fn switches(text: &str) -> Vec<&'static str> {
        let case = Case::parse(text).unwrap();
        let modules = Checker::default().compile(&case).unwrap();
        let words: Vec<_> = modules.iter().map(|module| &module.words[..]).collect();
        Stages::new(&case, &modules, &words).unwrap().reflections().iter().flat_map(switches_of_stage).collect()
    }

    #[test]
    fn a_stage_names_the_switches_that_it_needs() {
        let interpolating = include_str!("../../../../docs/findings/interpolate_at_centroid.case");
        assert_eq!(switches(interpolating), ["shaderSampleRateInterpolationFunctions"]);
        assert_eq!(switches(include_str!("../../../../tests/device/cases/compute.case")), [""; 0]);
    }
}
