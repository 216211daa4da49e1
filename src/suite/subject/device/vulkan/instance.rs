//! The loader, and the validation layer.

use super::Abilities;
use crate::subject::device::OpenError;
use ash::vk;
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, PoisonError};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type Messages = Mutex<Vec<String>>;

pub(in crate::subject::device) struct Instance {
    pub(super) raw: ash::Instance,
    messenger: Option<(ash::ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// The messenger points at this.
    messages: Arc<Messages>,
    /// Keeps the library loaded.
    _entry: ash::Entry,
}

impl Instance {
    pub fn new(validated: bool) -> Result<Self, OpenError> {
        // SAFETY: this runs the initialisers of the system's Vulkan loader, which is trusted like any other library.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| OpenError::NoLoader(error.to_string()))?;
        let application =
            vk::ApplicationInfo::default().application_name(c"shadewright").api_version(vk::API_VERSION_1_3);
        let (mut layers, mut extensions) = (Vec::new(), Vec::new());
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validated {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.push(ash::ext::debug_utils::NAME.as_ptr());
        }
        // The loader hides drivers such as MoltenVK from a program that does not ask for them.
        if offers(&entry, ash::khr::portability_enumeration::NAME) {
            extensions.push(ash::khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let info = info.enabled_layer_names(&layers).enabled_extension_names(&extensions);
        // SAFETY: all that `info` points at outlives the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_LAYER_NOT_PRESENT => OpenError::NoValidationLayer,
            _ => OpenError::NoDriver(format!("vkCreateInstance gave {result:?}")),
        })?;
        let utilities = validated.then(|| ash::ext::debug_utils::Instance::new(&entry, &raw));
        let mut instance = Self { raw, messenger: None, messages: Arc::default(), _entry: entry };
        if let Some(utilities) = utilities {
            use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::ERROR | Severity::WARNING)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record))
                .user_data(Arc::as_ptr(&instance.messages).cast_mut().cast());
            // SAFETY: the extension is enabled, and `drop` destroys the messenger before the messages.
            let messenger = unsafe { utilities.create_debug_utils_messenger(&info, None) };
            instance.messenger = Some((utilities, messenger.map_err(|_| OpenError::NoValidationLayer)?));
        }
        Ok(instance)
    }

    pub fn devices(&self) -> Result<Vec<Abilities>, OpenError> {
        // SAFETY: the instance is alive.
        match unsafe { self.raw.enumerate_physical_devices() } {
            Ok(devices) if devices.is_empty() => Err(OpenError::NoDriver("no driver has a device".to_owned())),
            Ok(devices) => Ok(devices.into_iter().map(|device| Abilities::query(&self.raw, device)).collect()),
            Err(result) => Err(OpenError::NoDriver(format!("vkEnumeratePhysicalDevices gave {result:?}"))),
        }
    }

    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn offers(entry: &ash::Entry, extension: &CStr) -> bool {
    // SAFETY: the loader is open, and this needs no instance.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
    offered.iter().any(|properties| properties.extension_name_as_c_str() == Ok(extension))
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a `Gpu` destroys its device before its instance is dropped.
        unsafe {
            if let Some((utilities, messenger)) = &self.messenger {
                utilities.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

unsafe extern "system" fn record(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that the messenger was made with.
    let (message, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Messages>()) };
    let message = message.unwrap_or_default().to_string_lossy().into_owned();
    messages.lock().unwrap_or_else(PoisonError::into_inner).push(message);
    vk::FALSE
}
