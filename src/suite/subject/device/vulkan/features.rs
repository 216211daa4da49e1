//! What a physical device says that it can do.

use super::extensions::{BEFORE_1_3, EXTENSIONS, Extension, Switches};
use crate::subject::device::formats::vulkan_format;
use crate::subject::device::job::FixedSubgroups;
use ash::{ext, khr, vk};
use shadewright_recompiler::ir::{Format, Stage};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};

/// Its `p_next` pointers dangle once it is moved, so Vulkan only sees it through [`FeatureChain::link`], which resets them.
#[derive(Clone, Default)]
pub(in crate::subject::device) struct FeatureChain {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: Option<vk::PhysicalDeviceVulkan13Features<'static>>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    has_feedback: bool,
    /// Those of the device's other extensions, with their members' names.
    others: Vec<(Switches, &'static [&'static str])>,
}

impl FeatureChain {
    fn link(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let null = std::ptr::null_mut();
        (self.v11.p_next, self.v12.p_next, self.feedback.p_next) = (null, null, null);
        let head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        let mut head = head.push_next(&mut self.v11).push_next(&mut self.v12);
        if let Some(v13) = &mut self.v13 {
            v13.p_next = null;
            head = head.push_next(v13);
        }
        if self.has_feedback {
            head = head.push_next(&mut self.feedback);
        }
        for (switches, _) in &mut self.others {
            switches.next = null;
            head = head.push_next(switches);
        }
        head
    }

    /// Turns off robustness, which would hide a driver's stray accesses, and the members that have no name.
    fn keep_what_modules_need(&mut self) {
        self.core.robust_buffer_access = vk::FALSE;
        if let Some(v13) = &mut self.v13 {
            v13.robust_image_access = vk::FALSE;
        }
        for (switches, names) in &mut self.others {
            for (index, value) in switches.values.iter_mut().enumerate() {
                *value &= vk::Bool32::from(names.get(index).is_some_and(|name| !name.is_empty()));
            }
        }
    }

    /// Those of extensions that are on, and those that Vulkan took in but that are still asked for by name.
    fn names(&self) -> impl Iterator<Item = &'static str> {
        let v13 = self.v13.unwrap_or_default();
        let taken_in = [
            ("bufferDeviceAddress", self.v12.buffer_device_address),
            ("shaderBufferInt64Atomics", self.v12.shader_buffer_int64_atomics),
            ("shaderSharedInt64Atomics", self.v12.shader_shared_int64_atomics),
            ("maintenance4", v13.maintenance4),
            ("shaderDemoteToHelperInvocation", v13.shader_demote_to_helper_invocation),
            ("shaderIntegerDotProduct", v13.shader_integer_dot_product),
            ("shaderTerminateInvocation", v13.shader_terminate_invocation),
            ("shaderZeroInitializeWorkgroupMemory", v13.shader_zero_initialize_workgroup_memory),
        ];
        let others = self.others.iter().flat_map(|(switches, names)| names.iter().copied().zip(switches.values));
        others.chain(taken_in).filter(|&(_, value)| value == vk::TRUE).map(|(name, _)| name)
    }
}

/// For a device without Vulkan 1.2, only the core of 1.0 is filled in.
pub(in crate::subject::device) struct Abilities {
    pub(super) physical: vk::PhysicalDevice,
    pub(super) queue_family: Option<u32>,
    extensions: Vec<CString>,
    /// The extensions and their features that are enabled, by Vulkan's names.
    offered: BTreeSet<&'static str>,
    pub features: FeatureChain,
    pub core: vk::PhysicalDeviceProperties,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackPropertiesEXT<'static>,
    pub mesh: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
    pub structures: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    /// Those that storage images and storage texel buffers can both have.
    pub storage_formats: Vec<Format>,
    /// Vertex attributes can have 64-bit scalars.
    pub wide_attributes: bool,
    /// Each module of SPIR-V 1.6 or later may get subgroups of a size of its own.
    pub varies_subgroup_size: bool,
    /// The most subgroups of a compute stage that asks for their size, or 0 if none can ask.
    max_fixed_subgroups: u32,
}

impl Abilities {
    pub(super) fn query(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Self {
        // SAFETY: the instance listed this device, and these queries are in Vulkan 1.0.
        let (core, features, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_features(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.enumerate_device_extension_properties(physical).unwrap_or_default(),
            )
        };
        // SAFETY: likewise, and so are the formats.
        let uses = |format| unsafe { instance.get_physical_device_format_properties(physical, format) };
        let stores = |format: &Format| {
            let uses = uses(vulkan_format(*format));
            uses.optimal_tiling_features.contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
                && uses.buffer_features.contains(vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER)
        };
        let mut wide = (vk::Format::R64_UINT.as_raw()..=vk::Format::R64G64B64A64_SFLOAT.as_raw())
            .map(|format| uses(vk::Format::from_raw(format)).buffer_features);
        let universal = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let mut abilities = Self {
            physical,
            queue_family: families.iter().position(|family| family.queue_flags.contains(universal)).map(|at| at as u32),
            extensions: extensions.iter().flat_map(|e| e.extension_name_as_c_str()).map(CStr::to_owned).collect(),
            features: FeatureChain { core: features, ..FeatureChain::default() },
            core,
            v11: Default::default(),
            v12: Default::default(),
            feedback: Default::default(),
            mesh: Default::default(),
            structures: Default::default(),
            offered: BTreeSet::new(),
            storage_formats: Format::ALL.iter().copied().filter(stores).collect(),
            wide_attributes: wide.all(|uses| uses.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)),
            varies_subgroup_size: false,
            max_fixed_subgroups: 0,
        };
        if core.api_version >= vk::API_VERSION_1_2 {
            abilities.query_chains(instance);
        }
        abilities
    }

    fn query_chains(&mut self, instance: &ash::Instance) {
        let has_feedback = self.has(ext::transform_feedback::NAME);
        let (has_mesh, has_structures) =
            (self.has(ext::mesh_shader::NAME), self.has(khr::acceleration_structure::NAME));
        let structures = self.usable_extensions().filter_map(|extension| extension.features);
        let mut features = FeatureChain {
            v13: (self.core.api_version >= vk::API_VERSION_1_3).then(Default::default),
            has_feedback,
            others: structures.map(|(structure, names)| (Switches::new(structure), names)).collect(),
            ..self.features.clone()
        };
        let mut head = features.link();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut self.v11).push_next(&mut self.v12);
        if has_feedback {
            properties = properties.push_next(&mut self.feedback);
        }
        if has_mesh {
            properties = properties.push_next(&mut self.mesh);
        }
        if has_structures {
            properties = properties.push_next(&mut self.structures);
        }
        if self.core.api_version >= vk::API_VERSION_1_3 {
            properties = properties.push_next(&mut sizes);
        }
        // SAFETY: the device has Vulkan 1.2, and the version or extension of every structure in the chains.
        unsafe {
            instance.get_physical_device_features2(self.physical, &mut head);
            instance.get_physical_device_properties2(self.physical, &mut properties);
        }
        features.keep_what_modules_need();
        let extensions = self.usable_extensions().filter_map(|extension| extension.name.to_str().ok());
        self.offered = extensions.chain(features.names()).collect();
        self.features = features;
        self.varies_subgroup_size = sizes.min_subgroup_size != sizes.max_subgroup_size;
        let controls_size = self.features.v13.is_some_and(|v13| v13.subgroup_size_control == vk::TRUE);
        if controls_size && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE) {
            self.max_fixed_subgroups = sizes.max_compute_workgroup_subgroups;
        }
    }

    /// What a compute stage can ask for, if its workgroup is one row of `length` invocations.
    pub fn fixed_subgroups(&self, length: u32) -> Option<FixedSubgroups> {
        let size = self.v11.subgroup_size;
        let can_fill = self.features.v13?.compute_full_subgroups == vk::TRUE;
        let fits = length <= size.saturating_mul(self.max_fixed_subgroups);
        fits.then(|| FixedSubgroups { size, are_full: can_fill && length.is_multiple_of(size) })
    }

    pub fn name(&self) -> String {
        self.core.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| name.as_c_str() == extension)
    }

    /// Whether an extension, or a feature of one, is enabled.
    pub fn offers(&self, name: &str) -> bool {
        self.offered.contains(name)
    }

    pub fn has_subgroups_in(&self, stage: Stage) -> bool {
        self.v11.subgroup_supported_stages.contains(super::stage_flag(stage))
    }

    fn usable_extensions(&self) -> impl Iterator<Item = &'static Extension> {
        let older = if self.core.api_version < vk::API_VERSION_1_3 { BEFORE_1_3 } else { &[] };
        EXTENSIONS.iter().chain(older).filter(|extension| self.has(extension.name))
    }

    pub(super) fn extensions_to_enable(&self) -> Vec<*const c_char> {
        self.usable_extensions().map(|extension| extension.name.as_ptr()).collect()
    }

    pub(super) fn with_features_to_enable<T>(&self, work: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T) -> T {
        work(&mut self.features.clone().link())
    }
}
