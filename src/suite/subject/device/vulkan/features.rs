//! What a physical device says that it can do.

use crate::subject::device::formats::vulkan_format;
use ash::{amd, ext, khr, nv, vk};
use shadewright_recompiler::ir::{Format, Stage};
use std::ffi::{CStr, CString, c_char};

/// Those that are enabled wherever they exist.
const EXTENSIONS: [&CStr; 12] = [
    ext::transform_feedback::NAME,
    ext::shader_atomic_float::NAME,
    ext::fragment_shader_interlock::NAME,
    ext::shader_demote_to_helper_invocation::NAME,
    ext::shader_viewport_index_layer::NAME,
    ext::shader_subgroup_ballot::NAME,
    ext::shader_subgroup_vote::NAME,
    khr::dynamic_rendering::NAME,
    khr::maintenance5::NAME,
    amd::shader_trinary_minmax::NAME,
    amd::texture_gather_bias_lod::NAME,
    nv::viewport_array2::NAME,
];

/// Its `p_next` pointers dangle once it is moved, so Vulkan only sees it through [`FeatureChain::link`], which resets them.
#[derive(Clone, Copy, Default)]
pub(in crate::subject::device) struct FeatureChain {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub demote: vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures<'static>,
    pub maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
    pub maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    pub atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub interlock: vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT<'static>,
    pub barycentric: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>,
    pub shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR<'static>,
    pub density: vk::PhysicalDeviceFragmentDensityMapFeaturesEXT<'static>,
}

impl FeatureChain {
    /// The structures of the extensions that `has` accepts.
    fn link(&mut self, version: u32, has: impl Fn(&CStr) -> bool) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut head = vk::PhysicalDeviceFeatures2::default().features(self.core);
        macro_rules! link {
            ($($field:ident if $condition:expr;)*) => {
                $(self.$field.p_next = std::ptr::null_mut();
                if $condition {
                    head = head.push_next(&mut self.$field);
                })*
            };
        }
        link! {
            v11 if true;
            v12 if true;
            demote if version >= vk::API_VERSION_1_3 || has(ext::shader_demote_to_helper_invocation::NAME);
            maintenance4 if version >= vk::API_VERSION_1_3;
            maintenance5 if has(khr::maintenance5::NAME);
            feedback if has(ext::transform_feedback::NAME);
            atomic_float if has(ext::shader_atomic_float::NAME);
            interlock if has(ext::fragment_shader_interlock::NAME);
            barycentric if has(khr::fragment_shader_barycentric::NAME);
            shading_rate if has(khr::fragment_shading_rate::NAME);
            density if has(ext::fragment_density_map::NAME);
        }
        head
    }
}

/// For a device without Vulkan 1.2, only the core of 1.0 is filled in.
pub(in crate::subject::device) struct Abilities {
    pub(super) physical: vk::PhysicalDevice,
    pub(super) queue_family: Option<u32>,
    extensions: Vec<CString>,
    pub features: FeatureChain,
    pub core: vk::PhysicalDeviceProperties,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub feedback: vk::PhysicalDeviceTransformFeedbackPropertiesEXT<'static>,
    /// Those that storage images and storage texel buffers can both have.
    pub storage_formats: Vec<Format>,
    /// Vertex attributes can have 64-bit scalars.
    pub wide_attributes: bool,
    /// Each module of SPIR-V 1.6 or later may get subgroups of a size of its own.
    pub varies_subgroup_size: bool,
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
            storage_formats: Format::ALL.iter().copied().filter(stores).collect(),
            wide_attributes: wide.all(|uses| uses.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)),
            varies_subgroup_size: false,
        };
        if core.api_version >= vk::API_VERSION_1_2 {
            abilities.query_chains(instance);
        }
        abilities
    }

    fn query_chains(&mut self, instance: &ash::Instance) {
        let mut features = self.features;
        let mut head = features.link(self.core.api_version, |name| self.has(name));
        let has_feedback = self.has(ext::transform_feedback::NAME);
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut self.v11).push_next(&mut self.v12);
        if has_feedback {
            properties = properties.push_next(&mut self.feedback);
        }
        if self.core.api_version >= vk::API_VERSION_1_3 {
            properties = properties.push_next(&mut sizes);
        }
        // SAFETY: the device has Vulkan 1.2, and the version or extension of every structure in the chains.
        unsafe {
            instance.get_physical_device_features2(self.physical, &mut head);
            instance.get_physical_device_properties2(self.physical, &mut properties);
        }
        self.features = features;
        self.varies_subgroup_size = sizes.min_subgroup_size != sizes.max_subgroup_size;
    }

    pub fn name(&self) -> String {
        self.core.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| name.as_c_str() == extension)
    }

    pub fn has_subgroups_in(&self, stage: Stage) -> bool {
        self.v11.subgroup_supported_stages.contains(super::stage_flag(stage))
    }

    pub(super) fn extensions_to_enable(&self) -> Vec<*const c_char> {
        EXTENSIONS.into_iter().filter(|name| self.has(name)).map(CStr::as_ptr).collect()
    }

    /// All that the enabled extensions offer, but for robustness, which would hide a driver's stray accesses.
    pub(super) fn with_features_to_enable<T>(&self, work: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T) -> T {
        let mut features = self.features;
        features.core.robust_buffer_access = vk::FALSE;
        work(&mut features.link(self.core.api_version, |name| EXTENSIONS.contains(&name) && self.has(name)))
    }
}
