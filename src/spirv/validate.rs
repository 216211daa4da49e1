//! The SPIRV-Tools validator, in process.

use crate::extensions::is_known_extension;
use crate::module::Framed;
use spirv_tools::TargetEnv;
use spirv_tools::error::{Error, SpirvResult};
use spirv_tools::val::compiled::CompiledValidator;
use spirv_tools::val::{Validator, ValidatorOptions};
use std::cell::OnceCell;

/// The oldest Vulkan that takes each minor version of SPIR-V.
const ENVIRONMENTS: [TargetEnv; 7] = [
    TargetEnv::Vulkan_1_0,
    TargetEnv::Vulkan_1_1,
    TargetEnv::Vulkan_1_1,
    TargetEnv::Vulkan_1_1,
    TargetEnv::Vulkan_1_1_Spirv_1_4,
    TargetEnv::Vulkan_1_2,
    TargetEnv::Vulkan_1_3,
];
const NEWEST: usize = ENVIRONMENTS.len() - 1;

pub fn environment(minor_version: u8) -> TargetEnv {
    ENVIRONMENTS[NEWEST.min(minor_version.into())]
}

/// Rules that `maintenance8` and `maintenance9` lift, for which the bindings have no switch.
const LIFTED_RULES: [&str; 2] = ["Offset-10213", "None-10824"];

thread_local! {
    static VALIDATORS: [OnceCell<CompiledValidator>; ENVIRONMENTS.len()] = Default::default();
}

/// How much of what a host may lack a module can rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Those of the oldest Vulkan that takes the module's version, with the standard layouts.
    Strict,
    /// Those of any Vulkan, with every relaxed layout.
    Lenient,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    Invalid { rule: String, message: String },
    TooNew(String),
}

/// `rspirv_reads_it` tells a word that the validator is too old for from one that means nothing.
pub fn validate(framed: Framed<'_>, rules: Rules, rspirv_reads_it: bool) -> Result<(), Rejection> {
    let minor = usize::from(framed.minor_version());
    if minor > NEWEST {
        let message = format!("it is SPIR-V 1.{minor}");
        return Err(if rules == Rules::Strict {
            Rejection::Invalid { rule: "version".into(), message }
        } else {
            Rejection::TooNew(message)
        });
    }
    if rules == Rules::Strict {
        return run(framed, minor, None).map_err(|error| invalid(&error));
    }
    let lenient =
        ValidatorOptions { scalar_block_layout: true, uniform_buffer_standard_layout: true, ..Default::default() };
    // A module of an old version may be meant for a new Vulkan, which allows more.
    let result = run(framed, minor, Some(lenient.clone()))
        .or_else(|error| if minor == NEWEST { Err(error) } else { run(framed, NEWEST, Some(lenient)) });
    result.map_err(|error| {
        let text = headline(&error);
        let unknown_word = ["Invalid opcode", "Invalid extended instruction"]
            .iter()
            .any(|start| text.starts_with(start))
            || error.inner == SpirvResult::InvalidBinary && text.starts_with("Invalid") && text.contains(" operand");
        // rspirv takes any extended instruction, so there only an extension speaks for the module.
        let may_be_new =
            rspirv_reads_it && !text.contains("extended") || framed.extensions().any(|name| !is_known_extension(&name));
        if unknown_word && may_be_new || LIFTED_RULES.iter().any(|rule| text.contains(rule)) {
            Rejection::TooNew(text)
        } else {
            invalid(&error)
        }
    })
}

fn run(framed: Framed<'_>, environment: usize, options: Option<ValidatorOptions>) -> Result<(), Error> {
    VALIDATORS.with(|validators| {
        let validator = validators[environment].get_or_init(|| CompiledValidator::with_env(ENVIRONMENTS[environment]));
        validator.validate(framed.words(), options)
    })
}

fn headline(error: &Error) -> String {
    error.diagnostic.as_ref().map_or_else(|| error.inner.to_string(), |diagnostic| diagnostic.message.clone())
}

fn invalid(error: &Error) -> Rejection {
    let mut message = headline(error);
    let rule = rule_of(&message);
    for line in error.diagnostic.iter().flat_map(|diagnostic| diagnostic.notes.lines()).map(str::trim) {
        if !line.is_empty() {
            message = format!("{message} `{line}`");
        }
    }
    Rejection::Invalid { rule, message }
}

/// Vulkan's name for the rule if there is one, or else the words of the message but for ids, names and numbers.
fn rule_of(message: &str) -> String {
    if let Some((vuid, _)) = message.strip_prefix("[VUID-").and_then(|rest| rest.split_once(']')) {
        return format!("VUID-{vuid}");
    }
    let is_particular = |word: &&str| {
        let has_digit = word.contains(|c: char| c.is_ascii_digit());
        word.contains(['%', '\'', '"']) || has_digit && !word.starts_with(|c: char| c.is_ascii_uppercase())
    };
    let words: Vec<_> = message.split_whitespace().filter(|word| !is_particular(word)).take(16).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::rule_of;

    #[test]
    fn a_rule_is_free_of_ids() {
        assert_eq!(rule_of("ID '17[%sum]' has not been defined"), "ID has not been defined");
        assert_eq!(rule_of("member 3 at offset 20 needs Float64"), "member at offset needs Float64");
        assert_eq!(rule_of("[VUID-StandaloneSpirv-Flat-04744] id 7"), "VUID-StandaloneSpirv-Flat-04744");
    }
}
