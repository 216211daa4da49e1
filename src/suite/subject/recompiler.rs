//! This recompiler as a subject like any other: words in, and words out.

use super::{Product, Rejection};
use crate::language::spirv::translation_options;
use crate::verdict;
use shadewright_recompiler::front::spirv::Options;
use shadewright_recompiler::{Bindings, Emitter, Error, Profile, RuntimeInfo, Shader};
use shadewright_spirv::machine::Inputs;
use shadewright_spirv::module::{Framed, Parsed};

/// For the host that the module was written for. `inputs` choose the entry point. Their constants are only given to a
/// module that is refused without them, so that a run shows whether the others have stayed open.
pub(super) fn recompile(module: Framed<'_>, inputs: &Inputs) -> Product {
    let options = Parsed::new(module).map(|parsed| translation_options(&parsed, inputs)).unwrap_or_default();
    if options.len() > 1 {
        return Product::Declined("the recompiler makes a module of one entry point at a time".to_owned());
    }
    let options = options.into_iter().next().unwrap_or_default();
    let profile = Profile::for_module(module.words());
    let emit = |options: &Options| {
        let shader = Shader::from_spirv(module.words(), options, &profile)?;
        shader.emit(&RuntimeInfo::default(), &mut Bindings::default(), &mut Emitter::default())
    };
    let open = Options { specialisation: Default::default(), ..options.clone() };
    let emitted = emit(&open)
        .or_else(|error| if is_refusal_by_name(&error) && open != options { emit(&options) } else { Err(error) });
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
