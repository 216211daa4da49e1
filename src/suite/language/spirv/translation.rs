//! What our front end makes of a case's modules, and the comparison of that with the modules themselves.

use crate::case::Case;
use crate::cause::Kind;
use crate::language::Source;
use crate::language::ir::interpreter::{host_of_source, interpret};
use crate::verdict::{Finding, Verdict, WRONG_TRANSLATION};
use crate::{oracle, panic};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::front::spirv as front;
use shadewright_recompiler::ir::{Binding, Program, VariableKind};
use shadewright_spirv::evaluate::Descriptor;
use shadewright_spirv::inputs;
use shadewright_spirv::machine::{Inputs, Mismatch, Outcome, Reason, Stop, Undefined, compare_specified};
use shadewright_spirv::module::{Operands, Parsed, stage_of};
use shadewright_spirv::pipeline::Pipeline;

/// How the front end is to read each entry point that the inputs name, or else the module's first.
pub(crate) fn translation_options(module: &Parsed, inputs: &Inputs) -> Vec<front::Options> {
    let entries = &module.module().entry_points;
    let mut chosen: Vec<_> =
        entries.iter().filter(|it| inputs.entry_points.iter().any(|name| name == it.string(2))).collect();
    if chosen.is_empty() {
        chosen.extend(entries.first());
    }
    let options = chosen.into_iter().map(|entry| front::Options {
        entry_point: Some(entry.string(2).to_owned()),
        stage: stage_of(entry.operands[0].unwrap_execution_model()),
        specialisation: inputs.constants.iter().map(|constant| (constant.id, constant.bits())).collect(),
        freeze_defaults: false,
    });
    options.collect()
}

fn validated(words: &[u32]) -> Result<Parsed, Verdict> {
    let mut assessment = oracle::check_module(words, false).map_err(|error| Verdict::bad_case("no module", &error))?;
    let complaint = assessment.complaints.first().map(|complaint| complaint.message.as_str());
    assessment.modules.pop().ok_or_else(|| Verdict::bad_case("invalid SPIR-V", &complaint.unwrap_or_default()))
}

pub(crate) fn translate(case: &Case) -> Result<Case, Verdict> {
    let parse = |words: &Vec<u32>| Parsed::from_words(words).map_err(|error| Verdict::bad_case("no module", &error));
    let parsed = case.source.modules().iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    translate_words(case, &parsed, case.source.modules()).map(|(translated, ..)| translated)
}

/// With the pipeline and the inputs for a run of the source.
fn translate_words<'a>(
    case: &Case,
    parsed: &'a [Parsed],
    modules: &[Vec<u32>],
) -> Result<(Case, Pipeline<'a>, Inputs), Verdict> {
    let inputs = inputs::complete(parsed, &case.inputs).map_err(|misfit| Verdict::bad_case("inputs", &misfit))?;
    let mut programs = Vec::new();
    for (module, words) in parsed.iter().zip(modules) {
        for options in translation_options(module, &inputs) {
            let program = panic::catch(|| front::translate(words, &options)).map_err(|panic| Finding::panic(&panic))?;
            programs.push(program.map_err(|error| Finding::front_end(&error))?);
        }
    }
    programs.sort_by_key(|program| program.stage);
    let pipeline = Pipeline::new(parsed, &inputs).map_err(|stop| Verdict::bad_case("pipeline", &stop))?;
    for (program, stage) in programs.iter_mut().zip(&pipeline.stages) {
        name_as_the_inputs_do(program, &stage.descriptors);
    }
    let for_ir = Inputs { entry_points: Vec::new(), constants: Vec::new(), ..inputs };
    let mut translated = Case { source: Source::Ir(programs), inputs: for_ir, runtime: case.runtime.clone(), ..*case };
    translated.supply_blank_inputs();
    let inputs = translated.inputs.clone();
    Ok((translated, pipeline, inputs))
}

/// Variables of the IR cannot share a name, so of those at one binding only the first gets it.
fn name_as_the_inputs_do(program: &mut Program, descriptors: &[Descriptor]) {
    for descriptor in descriptors {
        let place = Some(Binding { set: descriptor.set, binding: descriptor.binding });
        let variables = program.variables.items_mut();
        let position = variables.iter().position(|variable| {
            variable.kind.descriptor().is_some_and(|own| own.binding == place)
                && matches!(variable.kind, VariableKind::Sampler(_)) == descriptor.is_sampler
        });
        let Some(position) = position else { continue };
        for namesake in variables.iter_mut().filter(|variable| variable.name.as_deref() == Some(&descriptor.name)) {
            namesake.name = None;
        }
        variables[position].name = Some(descriptor.name.as_str().into());
    }
}

/// Translates valid modules, and requires the IR to compute what Vulkan allows them to.
pub(crate) fn check_translation(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    check_reading(case, case.source.modules())
}

/// The front end is given `read`, so that a test can make it misread the source.
pub(super) fn check_reading(case: &Case, read: &[Vec<u32>]) -> Result<(Case, Option<Stop>), Verdict> {
    let parsed = case.source.modules().iter().map(|words| validated(words)).collect::<Result<Vec<_>, _>>()?;
    let (translated, pipeline, inputs) = translate_words(case, &parsed, read)?;
    let expected = match pipeline.allowed(&inputs) {
        Ok(expected) => expected,
        Err(stop) => return Ok((translated, Some(stop))),
    };
    // The modules know nothing of the state that the host applies.
    match interpret(translated.source.programs(), &host_of_source(&case.profile), &RuntimeInfo::default(), &inputs) {
        Ok(actual) => match compare_specified(&expected, &actual).mismatch {
            Some(mismatch) if is_poison_of_source(&mismatch, &actual, &pipeline, &inputs) => Ok((translated, None)),
            Some(mismatch) => {
                let finding = Finding::new(Kind::FrontEnd, WRONG_TRANSLATION, mismatch.to_string());
                Err(Finding { mismatch: Some(Box::new(mismatch)), ..finding }.into())
            }
            None => Ok((translated, None)),
        },
        Err(stop) if is_fault_of_translation(stop.reason) => {
            let message = format!("the IR stops, and the module does not: {stop}");
            Err(Finding::new(Kind::FrontEnd, stop.reason.name(), message).into())
        }
        Err(stop) => Ok((translated, Some(stop))),
    }
}

/// Ranges take an undefined result for any number, which a comparison can narrow again. A strict run keeps it poison, as the
/// interpreter does.
fn is_poison_of_source(mismatch: &Mismatch, actual: &Outcome, pipeline: &Pipeline<'_>, inputs: &Inputs) -> bool {
    mismatch.kind.ends_with("poison")
        && pipeline.run_strictly(inputs).is_ok_and(|nominal| compare_specified(&nominal, actual).mismatch.is_none())
}

/// The evaluator would have stopped for these too. It lets bad operands through as poison, and sees fewer races.
fn is_fault_of_translation(reason: Reason) -> bool {
    use Undefined::{Division, OutOfRange, TooManyVertices, UndefinedValue, Unreachable};
    matches!(reason, Reason::Undefined(Division | OutOfRange | TooManyVertices | UndefinedValue | Unreachable))
}
