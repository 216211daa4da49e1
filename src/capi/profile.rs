//! The host.

use crate::call::{Failure, SwStatus, call, make, required};
use crate::pointers::optional_text;
use shadewright_recompiler::Profile;
use shadewright_recompiler::target::{Feature, settings};
use std::ffi::c_char;

/// What a device can do, and the forms that it prefers.
pub struct SwProfile(pub(crate) Profile);

/// Makes a profile from the text of a profile file, which docs/library.md describes. NULL gives the default one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_profile_new(toml: *const c_char, out: Option<&mut *mut SwProfile>) -> SwStatus {
    make(out, || {
        // SAFETY: it is the caller's string.
        let text = unsafe { optional_text(toml, "toml")? };
        settings::parse_profile(text.unwrap_or_default()).map(SwProfile).map_err(Failure::argument)
    })
}

/// Says whether the device has a feature, which is named as in a profile file: "float64", for instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sw_profile_set_feature(
    profile: Option<&mut SwProfile>,
    name: *const c_char,
    is_enabled: u32,
) -> SwStatus {
    call(|| {
        // SAFETY: it is the caller's string.
        let name = required(unsafe { optional_text(name, "name")? }, "name")?;
        let feature = Feature::from_name(name).ok_or_else(|| Failure::argument(format!("no feature is `{name}`")))?;
        let features = &mut required(profile, "profile")?.0.features;
        *features = if is_enabled != 0 { features.with(feature) } else { features.without(feature) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn sw_profile_free(profile: Option<Box<SwProfile>>) {
    drop(profile);
}
