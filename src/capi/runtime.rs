//! Pipeline state.

use crate::call::Outcome;
use crate::module::SwModule;
use crate::numbers::Numbered;
use crate::pointers::{self, Growable};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::ir::{BuiltIn, InputTopology, TessPrimitive, TessSpacing};
use shadewright_recompiler::target::{CompareFunction, Float, XfbVarying};

/// A run of an output's 32-bit components that transform feedback captures.
#[repr(C)]
pub struct SwCapture {
    /// True if `output` is a built-in as SPIR-V numbers them, and not a location.
    pub is_builtin: u32,
    pub output: u32,
    pub first_component: u32,
    pub component_count: u32,
    pub buffer: u32,
    /// This and `offset` are in bytes.
    pub stride: u32,
    pub offset: u32,
    pub stream: u32,
}

/// The state of a pipeline. Zeros leave all as the shaders declare it. docs/library.md and docs/hosts.md give each
/// field's effect. Those without a comment are true or 0.
#[repr(C)]
pub struct SwRuntimeInfo {
    pub size: usize,
    /// An SW_TYPE for each location of the vertex stage's inputs.
    pub generic_input_types: *const u32,
    pub generic_input_type_count: usize,
    /// An SW_TYPE for each colour target.
    pub colour_types: *const u32,
    pub colour_type_count: usize,
    /// If there are any, they replace the captures that the shader declares.
    pub xfb_varyings: *const SwCapture,
    pub xfb_varying_count: usize,
    /// The module before the first stage that is emitted, if that stage is to be linked to one.
    pub previous_stage: *const SwModule,
    /// The byte of the push constants at which the draw's values start. NULL puts them after the shaders' own.
    pub draw_values_offset: *const u32,
    /// An SW_TOPOLOGY.
    pub input_topology: u32,
    /// An SW_TESS.
    pub tess_primitive: u32,
    /// An SW_SPACING.
    pub tess_spacing: u32,
    /// SW_YES or SW_NO.
    pub tess_clockwise: u32,
    /// In pixels, or 0 for none.
    pub fixed_state_point_size: f32,
    /// An SW_COMPARE, and what alpha is compared with.
    pub alpha_test_func: u32,
    pub alpha_test_reference: f32,
    pub convert_depth_mode: u32,
    pub rasterizes_points: u32,
    pub y_negate: u32,
    pub force_early_z: u32,
    pub dual_source_blend: u32,
    pub disable_viewport_transform: u32,
    pub lower_left_origin: u32,
    pub invariant_position: u32,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growable for SwRuntimeInfo {
    const NAME: &str = "SwRuntimeInfo";
}

impl SwCapture {
    fn to_rust(&self) -> Outcome<XfbVarying> {
        let is_builtin = self.is_builtin != 0;
        Ok(XfbVarying {
            location: (!is_builtin).then_some(self.output),
            builtin: is_builtin.then(|| BuiltIn::from_number(self.output, "output")).transpose()?,
            component: self.first_component,
            components: self.component_count,
            buffer: self.buffer,
            stride: self.stride,
            offset: self.offset,
            stream: self.stream,
        })
    }
}

unsafe fn numbered_list<T: Numbered>(numbers: *const u32, count: usize, field: &str) -> Outcome<Vec<T>> {
    // SAFETY: it is the caller's array.
    unsafe { pointers::slice(numbers, count, field)? }.iter().map(|&number| T::from_number(number, field)).collect()
}

/// NULL gives the default state.
pub(crate) unsafe fn runtime_info(pointer: *const SwRuntimeInfo) -> Outcome<RuntimeInfo> {
    // SAFETY: it is the caller's struct, and each pointer in it is NULL or is to what its field says.
    unsafe {
        let given = pointers::read_optional(pointer)?;
        let captures = pointers::slice(given.xfb_varyings, given.xfb_varying_count, "xfb_varyings")?;
        let (input_types, input_count) = (given.generic_input_types, given.generic_input_type_count);
        let alpha_test_func = CompareFunction::optional(given.alpha_test_func, "alpha_test_func")?;
        Ok(RuntimeInfo {
            generic_input_types: numbered_list(input_types, input_count, "generic_input_types")?,
            colour_types: numbered_list(given.colour_types, given.colour_type_count, "colour_types")?,
            xfb_varyings: captures.iter().map(SwCapture::to_rust).collect::<Outcome<_>>()?,
            previous_stage: given.previous_stage.as_ref().map(|module| module.output_layout().clone()),
            draw_values_offset: given.draw_values_offset.as_ref().copied(),
            input_topology: InputTopology::optional(given.input_topology, "input_topology")?,
            tess_primitive: TessPrimitive::optional(given.tess_primitive, "tess_primitive")?,
            tess_spacing: TessSpacing::optional(given.tess_spacing, "tess_spacing")?,
            tess_clockwise: bool::optional(given.tess_clockwise, "tess_clockwise")?,
            fixed_state_point_size: Some(Float(given.fixed_state_point_size)).filter(|size| size.0 != 0.0),
            alpha_test_func,
            alpha_test_reference: alpha_test_func.map(|_| Float(given.alpha_test_reference)),
            convert_depth_mode: given.convert_depth_mode != 0,
            rasterizes_points: given.rasterizes_points != 0,
            y_negate: given.y_negate != 0,
            force_early_z: given.force_early_z != 0,
            dual_source_blend: given.dual_source_blend != 0,
            disable_viewport_transform: given.disable_viewport_transform != 0,
            lower_left_origin: given.lower_left_origin != 0,
            invariant_position: given.invariant_position != 0,
        })
    }
}
