//! Cases whose program is SPIR-V assembly: its translation, and the comparison of that with the module itself.

use crate::case::Case;
use crate::language::ir::interpreter::interpret;
use crate::oracle::check_module;
use crate::panic;
use crate::verdict::{Finding, Verdict};
use rspirv::dr::{Module, Operand};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::front::spirv as front;
use shadewright_recompiler::ir::text::ParseError;
use shadewright_spirv::evaluate::{Descriptor, evaluate_ranges};
use shadewright_spirv::machine::{Reason, Stop, Undefined, compare_specified};
use shadewright_spirv::module::Parsed;
use spirv::{Decoration, Op};
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{Assembler, AssemblerOptions, compiled::CompiledAssembler};

const KIND: &str = "front-end";
/// The cause that a check gives for any value that differs.
pub(crate) const WRONG_TRANSLATION: &str = "front-end: wrong result";

/// The minor version in a line such as `spirv 1.5`.
fn stated_version(text: &str) -> Option<u8> {
    let mut words = text.lines().next()?.trim_start_matches('\u{feff}').split_whitespace();
    words.next().filter(|&word| word == "spirv").and(words.next())?.strip_prefix("1.")?.parse().ok()
}

pub(crate) fn starts_module(text: &str) -> bool {
    stated_version(text).is_some()
}

/// The module whose `spirv` line is at `start`.
pub(crate) fn assemble_from(text: &str, start: usize) -> Result<Vec<u32>, ParseError> {
    let minor = stated_version(&text[start..]).filter(|&minor| minor <= 6);
    let minor = minor.ok_or_else(|| ParseError::at(text, start, "expected `spirv 1.0` to `spirv 1.6`"))?;
    let code = text[start..].find('\n').map_or(text.len(), |length| start + length);
    let mut words = run_assembler(text, code, AssemblerOptions::default())?;
    words[1] = u32::from_be_bytes([0, 1, minor, 0]);
    Ok(words)
}

/// The assembly from byte `code` on, as a module of the newest version.
pub(crate) fn run_assembler(text: &str, code: usize, options: AssemblerOptions) -> Result<Vec<u32>, ParseError> {
    if let Some(offset) = text[code..].find('\0') {
        return Err(ParseError::at(text, code + offset, "unexpected character '\\0'"));
    }
    let assembler = CompiledAssembler::with_env(TargetEnv::Universal_1_6);
    let binary = assembler.assemble(&text[code..], options).map_err(|error| {
        // Its own count of lines leaves out those within strings.
        let (offset, message) = error.diagnostic.map_or((0, error.inner.to_string()), |it| (it.index, it.message));
        ParseError::at(text, code + offset, message)
    })?;
    Ok(binary.as_words().to_vec())
}

fn words_of(case: &Case) -> Result<Vec<u32>, Verdict> {
    assemble_from(case.guest.as_deref().unwrap_or_default(), 0).map_err(|error| Verdict::bad_case("assembly", &error))
}

fn validated(words: &[u32]) -> Result<Parsed, Verdict> {
    let mut report = check_module(words, false).map_err(|error| Verdict::bad_case("assembly", &error))?;
    let complaint = report.complaints.first().map(|complaint| complaint.message.as_str());
    report.modules.pop().ok_or_else(|| Verdict::bad_case("invalid SPIR-V", &complaint.unwrap_or_default()))
}

pub(super) fn is_valid(text: &str) -> bool {
    assemble_from(text, 0).is_ok_and(|words| validated(&words).is_ok())
}

/// The same case in the IR.
pub(crate) fn translate(case: &Case) -> Result<Case, Verdict> {
    translate_words(case, &words_of(case)?)
}

fn translate_words(case: &Case, words: &[u32]) -> Result<Case, Verdict> {
    let program = panic::catch(|| front::translate(words, &front::Options::default()));
    let program = program.map_err(|panic| Finding::panic(&panic))?.map_err(|error| Finding::front_end(&error))?;
    let mut translated = Case { stages: vec![program], guest: None, ..case.clone() };
    translated.supply_blank_inputs();
    Ok(translated)
}

/// Translates a valid module, and requires the IR to compute what Vulkan allows the module to. With the translation
/// comes the reason why the two could not be compared, if there is one.
pub(crate) fn compare(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    let words = words_of(case)?;
    judge(case, &words, &words)
}

/// The front end is given `read`, so that a test can make it misread the source.
pub(super) fn judge(case: &Case, source: &[u32], read: &[u32]) -> Result<(Case, Option<Stop>), Verdict> {
    let parsed = validated(source)?;
    let translated = translate_words(case, read)?;
    let (module, inputs) = (parsed.module(), &translated.inputs);
    let expected = match evaluate_ranges(&[(module, &descriptors(module))], inputs) {
        Ok(expected) => expected,
        Err(stop) => return Ok((translated, Some(stop))),
    };
    // The module knows nothing of the state that the host applies.
    match interpret(&translated.stages, &case.profile, &RuntimeInfo::default(), inputs) {
        Ok(actual) => match compare_specified(&expected, &actual).mismatch {
            Some(mismatch) => {
                let finding = Finding::new(KIND, "wrong result", mismatch.to_string());
                Err(Finding { mismatch: Some(Box::new(mismatch)), ..finding }.into())
            }
            None => Ok((translated, None)),
        },
        Err(stop) if is_fault_of_translation(stop.reason) => {
            Err(Finding::new(KIND, stop.reason.name(), format!("the IR stops, and the module does not: {stop}")).into())
        }
        Err(stop) => Ok((translated, Some(stop))),
    }
}

/// The evaluator would have stopped for these too. It lets bad operands through as poison, and sees fewer races.
fn is_fault_of_translation(reason: Reason) -> bool {
    use Undefined::{Division, OutOfRange, TooManyVertices, UndefinedValue, Unreachable};
    matches!(reason, Reason::Undefined(Division | OutOfRange | TooManyVertices | UndefinedValue | Unreachable))
}

/// The inputs know a resource by its `OpName`.
fn descriptors(module: &Module) -> Vec<Descriptor> {
    let decoration = |id: u32, wanted: Decoration| {
        module.annotations.iter().find_map(|inst| match inst.operands[..] {
            [Operand::IdRef(target), Operand::Decoration(found), Operand::LiteralBit32(value)] => {
                (target == id && found == wanted).then_some(value)
            }
            _ => None,
        })
    };
    let names = module.debug_names.iter().filter(|inst| inst.class.opcode == Op::Name);
    let descriptors = names.filter_map(|inst| {
        let [Operand::IdRef(id), Operand::LiteralString(name)] = &inst.operands[..] else { return None };
        let (set, binding) = (decoration(*id, Decoration::DescriptorSet)?, decoration(*id, Decoration::Binding)?);
        Some(Descriptor { name: name.clone(), set, binding, is_sampler: false })
    });
    descriptors.collect()
}
