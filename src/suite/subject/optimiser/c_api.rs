//! Runs the optimiser through the C API of the SPIRV-Tools that `spirv-tools-sys` links.
//!
//! The safe binding names passes by an enum that lacks many, `loop-unroll` among them, and hides the handle that the
//! library's own look-up by flag needs.

use spirv_tools_sys::diagnostics::{MessageLevel, Position};
use spirv_tools_sys::shared::{SpirvResult, TargetEnv, binary_destroy};
use spirv_tools_sys::{opt, val};
use std::ffi::{CStr, CString, c_char, c_void};

unsafe extern "C" {
    /// From `libspirv.h`. Its handle and the binding's are both pointers to a `spvtools::Optimizer`.
    #[link_name = "spvOptimizerRegisterPassFromFlag"]
    fn register_pass_from_flag(optimiser: *mut opt::Optimizer, flag: *const c_char) -> bool;
}

/// It serves for one run, since one that has been used stops optimising and does not say so.
struct Optimiser {
    passes: *mut opt::Optimizer,
    options: *mut opt::OptimizerOptions,
}

/// Does what `spirv-opt` does with these flags. The error is the first line of its last message.
pub(super) fn optimise(environment: TargetEnv, flags: &[String], words: &[u32]) -> Result<Vec<u32>, String> {
    let mut optimiser = Optimiser::new(environment);
    for flag in flags {
        if !optimiser.register(flag) {
            return Err(format!("the optimiser has no flag {flag}"));
        }
    }
    optimiser.run(words)
}

impl Optimiser {
    fn new(environment: TargetEnv) -> Self {
        // SAFETY: each handle is used only between its creation and its destruction. The validator's options are copied.
        unsafe {
            let (options, validator) = (opt::optimizer_options_create(), val::validator_options_create());
            // Otherwise it takes only the layouts of a host that has no extension.
            val::validator_options_set_scalar_block_layout(validator, true);
            opt::optimizer_options_run_validator(options, true);
            opt::optimizer_options_set_validator_options(options, validator);
            val::validator_options_destroy(validator);
            Self { passes: opt::optimizer_create(environment), options }
        }
    }

    fn register(&mut self, flag: &str) -> bool {
        // SAFETY: the handle is live, and the library copies the string, which ends in a NUL.
        CString::new(flag).is_ok_and(|flag| unsafe { register_pass_from_flag(self.passes, flag.as_ptr()) })
    }

    fn run(self, words: &[u32]) -> Result<Vec<u32>, String> {
        let (mut binary, mut last_message) = (std::ptr::null_mut(), None::<String>);
        let context = (&raw mut last_message).cast();
        // SAFETY: the handles are live, and the pointer and the length are those of one slice. The optimiser keeps
        // `context`, but only uses it during a run, and this is its last.
        let result = unsafe {
            opt::optimizer_run(
                self.passes,
                words.as_ptr(),
                words.len(),
                &mut binary,
                keep_message,
                context,
                self.options,
            )
        };
        if !matches!(result, SpirvResult::Success) || binary.is_null() {
            return Err(last_message.unwrap_or_else(|| result.to_string()));
        }
        // SAFETY: a run that succeeds hands over `size` words at `code`. They are copied before they are freed.
        unsafe {
            let optimised = std::slice::from_raw_parts((*binary).code, (*binary).size).to_vec();
            binary_destroy(binary);
            Ok(optimised)
        }
    }
}

impl Drop for Optimiser {
    fn drop(&mut self) {
        // SAFETY: `new` made both, and nothing else frees them.
        unsafe {
            opt::optimizer_destroy(self.passes);
            opt::optimizer_options_destroy(self.options);
        }
    }
}

extern "C" fn keep_message(
    _: MessageLevel,
    _: *const c_char,
    _: *const Position,
    text: *const c_char,
    to: *mut c_void,
) {
    if text.is_null() {
        return;
    }
    // SAFETY: the text is a C string for the length of this call, and `to` is the `last_message` of the run that waits.
    let (text, last_message) = unsafe { (CStr::from_ptr(text), &mut *to.cast::<Option<String>>()) };
    *last_message = Some(text.to_string_lossy().lines().next().unwrap_or_default().to_owned());
}
