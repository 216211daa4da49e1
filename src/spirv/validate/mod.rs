//! The SPIRV-Tools validator, in process.

mod corrections;
mod debug_info;
mod draft;
mod mesh;
mod offsets;

use crate::extensions::is_known_extension;
use crate::module::{Framed, Parsed, View};
use corrections::{CORRECTIONS, Correction, UNSUPPORTED_CAPABILITIES};
use draft::Draft;
use spirv::Op;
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

/// The rule that `maintenance9` lifts, for which the bindings have no switch.
const LIFTED_RULE: &str = "None-10824";

thread_local! {
    static VALIDATORS: [OnceCell<CompiledValidator>; ENVIRONMENTS.len()] = Default::default();
}

/// How much of what a host may lack a module can rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Those of the oldest Vulkan that takes the module's version, with the standard layouts, as the embedded
    /// validator has them. So the module also passes the validation layers that are as old as that.
    Strict,
    /// The same, for a host that has these relaxed layouts.
    StrictWith { scalar_layout: bool, standard_uniforms: bool },
    /// Those of any Vulkan, with every relaxed layout, and with the corrections that SPIRV-Tools has had since.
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
        return Err(if rules != Rules::Lenient {
            Rejection::Invalid { rule: "version".into(), message }
        } else {
            Rejection::TooNew(message)
        });
    }
    match rules {
        Rules::Strict => validate_strictly(framed, None),
        Rules::StrictWith { scalar_layout, standard_uniforms } => {
            let options = ValidatorOptions {
                scalar_block_layout: scalar_layout,
                uniform_buffer_standard_layout: standard_uniforms,
                ..Default::default()
            };
            validate_strictly(framed, Some(options))
        }
        Rules::Lenient => validate_leniently(framed, rspirv_reads_it, CORRECTIONS.iter().collect()),
    }
}

/// Whether the host takes variable offsets is for the profile to say.
fn validate_strictly(framed: Framed<'_>, options: Option<ValidatorOptions>) -> Result<(), Rejection> {
    let minor = framed.minor_version().into();
    let Err(error) = run(framed, minor, options.clone()) else { return Ok(()) };
    let is_about_offset = offsets::MESSAGES.iter().any(|part| headline(&error).contains(part));
    let Some(parsed) = Parsed::new(framed).ok().filter(|_| is_about_offset) else { return Err(invalid(&error)) };
    let mut draft = Draft::new(framed);
    offsets::make_constant(&View::new(parsed.module()), &mut draft)?;
    let words = draft.into_words();
    run(Framed::new(&words).map_err(|_| invalid(&error))?, minor, options).map_err(|error| invalid(&error))
}

/// Each of `corrections` is made at most once, so a complaint that outlasts its correction stands.
fn validate_leniently(
    framed: Framed<'_>,
    rspirv_reads_it: bool,
    mut corrections: Vec<&Correction>,
) -> Result<(), Rejection> {
    let Err(error) = run_leniently(framed) else { return Ok(()) };
    let text = headline(&error);
    if is_too_new(framed, &error, rspirv_reads_it) {
        return Err(Rejection::TooNew(text));
    }
    if let Some(capability) = unsupported_capability(framed) {
        return Err(Rejection::TooNew(format!("it lacks the rules of {capability}, and says: {text}")));
    }
    let message = whole_message(&error);
    while let Some(index) = corrections.iter().position(|correction| correction.answers(&message)) {
        // rspirv has all the words that the validator has, so it refuses a module for a fault of its layout.
        let Ok(parsed) = Parsed::new(framed) else { break };
        let mut draft = Draft::new(framed);
        (corrections.remove(index).amend)(&View::new(parsed.module()), &mut draft)?;
        let words = draft.into_words();
        if words != framed.words() {
            // This fails only if the new ids are beyond SPIR-V's bound.
            let copy = Framed::new(&words).map_err(|_| Rejection::TooNew(text))?;
            return validate_leniently(copy, rspirv_reads_it, corrections);
        }
    }
    Err(invalid(&error))
}

fn run_leniently(framed: Framed<'_>) -> Result<(), Error> {
    let minor = usize::from(framed.minor_version());
    let lenient =
        ValidatorOptions { scalar_block_layout: true, uniform_buffer_standard_layout: true, ..Default::default() };
    // A module of an old version may be meant for a new Vulkan, which allows more.
    run(framed, minor, Some(lenient.clone()))
        .or_else(|error| if minor == NEWEST { Err(error) } else { run(framed, NEWEST, Some(lenient)) })
}

fn is_too_new(framed: Framed<'_>, error: &Error, rspirv_reads_it: bool) -> bool {
    let text = headline(error);
    let unknown_word = ["Invalid opcode", "Invalid extended instruction"].iter().any(|start| text.starts_with(start))
        || error.inner == SpirvResult::InvalidBinary && text.starts_with("Invalid") && text.contains(" operand");
    // rspirv takes any extended instruction, so there only an extension speaks for the module.
    let may_be_new =
        rspirv_reads_it && !text.contains("extended") || framed.extensions().any(|name| !is_known_extension(&name));
    unknown_word && may_be_new || text.contains(LIFTED_RULE)
}

fn unsupported_capability(framed: Framed<'_>) -> Option<&'static str> {
    let declarations = framed.instructions().take_while(|words| words[0] & 0xffff == Op::Capability as u32);
    let declared: Vec<_> = declarations.filter_map(|words| words.get(1)).collect();
    UNSUPPORTED_CAPABILITIES.iter().find(|(word, _)| declared.contains(&word)).map(|&(_, name)| name)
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
    Rejection::Invalid { rule: rule_of(&headline(error)), message: whole_message(error) }
}

fn whole_message(error: &Error) -> String {
    let mut message = headline(error);
    for line in error.diagnostic.iter().flat_map(|diagnostic| diagnostic.notes.lines()).map(str::trim) {
        if !line.is_empty() {
            message = format!("{message} `{line}`");
        }
    }
    message
}

/// Vulkan's name for the rule if there is one, or else the words of the message but for ids, names and numbers.
pub fn rule_of(message: &str) -> String {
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
