//! This recompiler as a subject like any other: words in, and words out.

use super::{Product, Rejection};
use crate::language::spirv::translation_options;
use crate::verdict;
use shadewright_recompiler::target::{Features, SpirvVersion};
use shadewright_recompiler::{Bindings, Emitter, Error, Profile, RuntimeInfo, Shader};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Framed, Parsed};

/// A host that has every feature, and the module's own version of SPIR-V.
pub(crate) fn profile_for(module: Framed<'_>) -> Option<Profile> {
    let &spirv_version = SpirvVersion::ALL.get(usize::from(module.minor_version()))?;
    Some(Profile { spirv_version, features: Features::ALL, ..Profile::default() })
}

/// `inputs` choose the entry point and the constants.
pub(super) fn recompile(module: Framed<'_>, inputs: &Inputs) -> Product {
    let options = Parsed::new(module).map(|parsed| translation_options(&parsed, inputs)).unwrap_or_default();
    if options.len() > 1 {
        return Product::Declined("the recompiler makes a module of one entry point at a time".to_owned());
    }
    let options = options.into_iter().next().unwrap_or_default();
    let Some(profile) = profile_for(module) else {
        return Product::Declined("the version of SPIR-V is not supported".to_owned());
    };
    let emitted = Shader::from_spirv(module.words(), &options, &profile)
        .and_then(|shader| shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default()));
    match emitted {
        Ok(module) => Product::Module(module.words),
        Err(error) if is_refusal_by_name(&error) => Product::Declined(error.to_string()),
        Err(error) => Product::Rejected(Rejection::new(&error.to_string())),
    }
}

/// The others say that a valid module is malformed.
fn is_refusal_by_name(error: &Error) -> bool {
    match error {
        Error::Spirv(error) => verdict::is_refusal_by_name(error),
        Error::Malformed(_) => false,
        _ => true,
    }
}
