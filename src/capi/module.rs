//! An emitted stage, and what the host must know of it.

use crate::call::{Failure, SwStatus, c_string, call, required};
use crate::numbers::{Numbered, SW_NONE};
use crate::pointers::{self, Growable};
use crate::resource::SwDescriptor;
use crate::shader::SwShader;
use shadewright_recompiler::target::OutputLayout;
use shadewright_recompiler::{AttributeUse, Module};
use std::ffi::{CString, c_char};

/// SPIR-V for one stage. Its entry point is called "main".
pub struct SwModule {
    module: Module,
    descriptors: Vec<SwDescriptor>,
    diagnostics: Vec<CString>,
    state: Vec<CString>,
    builtins_read: Vec<u32>,
    builtins_written: Vec<u32>,
}

/// Facts about a module. Its pointers live as long as the module.
#[repr(C)]
pub struct SwModuleInfo {
    pub size: usize,
    /// As vkCreateShaderModule takes them.
    pub words: *const u32,
    pub word_count: usize,
    /// For sw_module_descriptor.
    pub descriptor_count: usize,
    /// For sw_module_diagnostic.
    pub diagnostic_count: usize,
    /// As SPIR-V numbers built-ins.
    pub builtins_read: *const u32,
    pub builtins_read_count: usize,
    pub builtins_written: *const u32,
    pub builtins_written_count: usize,
    /// For each location, a bit for each 32-bit component.
    pub inputs_read: [u8; 128],
    pub outputs_written: [u8; 128],
    /// For each location: what the output there stands for, or SW_NONE for a plain one. For Maxwell code that is the address
    /// of a fixed-function attribute's vector. Transform feedback names such an output by its location.
    pub output_semantics: [u32; 128],
    /// An SW_STAGE.
    pub stage: u32,
    /// The first byte and the end of the push constants. Both are 0 without any.
    pub push_constants: [u32; 2],
    /// The byte of the push constants for two floats, 2 / width and 2 / height of the viewport; or SW_NONE.
    pub viewport_scale_offset: u32,
    /// Likewise for one float, the height of the frame.
    pub frame_height_offset: u32,
    /// Zeros unless it is a compute shader.
    pub workgroup_size: [u32; 3],
    /// A bit for each geometry stream that it uses.
    pub active_streams: u32,
    /// True if it writes a buffer or an image, or captures an output.
    pub writes_memory: u32,
    /// True if the viewport index is added to its layer.
    pub layer_viewport_relative: u32,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growable for SwModuleInfo {
    const NAME: &str = "SwModuleInfo";
}

fn components(attributes: &AttributeUse) -> [u8; 128] {
    let mut masks = [0; 128];
    for &(location, mask) in &attributes.locations {
        masks[location as usize] = mask;
    }
    masks
}

fn semantics(layout: &OutputLayout) -> [u32; 128] {
    let mut semantics = [SW_NONE; 128];
    for varying in &layout.varyings {
        if let Some(semantic) = varying.semantic {
            semantics[varying.slot.location as usize] = semantic;
        }
    }
    semantics
}

impl SwModule {
    pub(crate) fn new(module: Module, source: Option<&SwShader>) -> Self {
        let (info, maxwell, text) =
            (&module.info, source.and_then(SwShader::maxwell), source.and_then(SwShader::assembly));
        let of_source = maxwell.map(|it| &it.diagnostics).or(text.map(|it| &it.diagnostics));
        let diagnostics = of_source.into_iter().flatten().chain(&info.diagnostics);
        let describe = |descriptor| {
            let described = SwDescriptor::new(descriptor, maxwell.map(|it| &it.resources));
            text.and_then(|it| it.resources.of(descriptor)).map_or(described, |resource| described.in_slot(resource))
        };
        Self {
            descriptors: info.descriptors.iter().map(describe).collect(),
            state: info.state.iter().map(|state| c_string(&state.to_string())).collect(),
            diagnostics: diagnostics.map(|diagnostic| c_string(&diagnostic.to_string())).collect(),
            builtins_read: info.inputs_read.builtins.iter().map(|builtin| builtin.number()).collect(),
            builtins_written: info.outputs_written.builtins.iter().map(|builtin| builtin.number()).collect(),
            module,
        }
    }

    pub(crate) fn output_layout(&self) -> &OutputLayout {
        &self.module.info.output_layout
    }

    fn info(&self) -> SwModuleInfo {
        let Module { words, info } = &self.module;
        SwModuleInfo {
            size: 0,
            words: words.as_ptr(),
            word_count: words.len(),
            descriptor_count: self.descriptors.len(),
            diagnostic_count: self.diagnostics.len(),
            builtins_read: self.builtins_read.as_ptr(),
            builtins_read_count: self.builtins_read.len(),
            builtins_written: self.builtins_written.as_ptr(),
            builtins_written_count: self.builtins_written.len(),
            inputs_read: components(&info.inputs_read),
            outputs_written: components(&info.outputs_written),
            output_semantics: semantics(&info.output_layout),
            stage: info.stage.number(),
            push_constants: info.push_constants.unwrap_or_default().into(),
            viewport_scale_offset: info.draw_values.viewport_scale.unwrap_or(SW_NONE),
            frame_height_offset: info.draw_values.frame_height.unwrap_or(SW_NONE),
            workgroup_size: info.workgroup_size.unwrap_or_default(),
            active_streams: info.active_stream_mask.into(),
            writes_memory: info.writes_memory.into(),
            layer_viewport_relative: info.layer_viewport_relative.into(),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_module_info(module: Option<&SwModule>, out: *mut SwModuleInfo) -> SwStatus {
    // SAFETY: it is the caller's struct.
    call(|| unsafe { pointers::write(out, required(module, "module")?.info()) })
}

/// Describes one of the descriptors that the module declares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_module_descriptor(
    module: Option<&SwModule>,
    index: usize,
    out: *mut SwDescriptor,
) -> SwStatus {
    call(|| {
        let descriptor = required(module, "module")?.descriptors.get(index);
        let descriptor =
            descriptor.ok_or_else(|| Failure::argument(format!("the module has no descriptor {index}")))?;
        // SAFETY: it is the caller's struct.
        unsafe { pointers::write(out, *descriptor) }
    })
}

/// A way in which the module falls short of its program on this host, or NULL past the last. The module is still valid.
#[unsafe(no_mangle)]
pub extern "C" fn sw_module_diagnostic(module: Option<&SwModule>, index: usize) -> *const c_char {
    module.and_then(|module| module.diagnostics.get(index)).map_or(std::ptr::null(), |text| text.as_ptr())
}

/// For an ARB program: the state that the host puts at byte 16 * `row` of bank 2, as a program spells it in full, such as
/// "state.light[0].half". NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn sw_module_state(module: Option<&SwModule>, row: usize) -> *const c_char {
    module.and_then(|module| module.state.get(row)).map_or(std::ptr::null(), |text| text.as_ptr())
}

/// Only for a module from sw_emit_stage.
#[unsafe(no_mangle)]
pub extern "C" fn sw_module_free(module: Option<Box<SwModule>>) {
    drop(module);
}
