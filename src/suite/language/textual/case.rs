//! Cases whose programs are TGSI or ARB text: their translation, and its comparison with the evaluator.

use super::{Bindings, Language, PRIVATE_LOCATIONS, split_programs, without_comments};
use crate::case::{Case, blank_inputs};
use crate::cause::Kind;
use crate::language::ir::interpreter::{host_of_source, interpret};
use crate::language::{Source, promise};
use crate::panic;
use crate::verdict::{Finding, Verdict, WRONG_TRANSLATION};
use shadewright_recompiler::RuntimeInfo;
use shadewright_recompiler::front::assembly::{self, Error, ErrorKind, Options};
use shadewright_recompiler::ir::verify;
use shadewright_recompiler::target::Feature;
use shadewright_spirv::machine::{
    Comparison, Emission, Executor, Outcome, Port, Reason, Stop, Undefined, Varyings, compare_specified, run_pipeline,
};

/// Programs as their parser reads them, and the same case in the IR.
pub struct Translated<L: Language> {
    pub case: Case,
    stages: Vec<(L::Program, Bindings)>,
    is_well_formed: bool,
}

fn refusal<L: Language>(error: &Error, is_well_formed: bool) -> Verdict {
    if is_well_formed {
        let cause = error.kind.to_string().replace(|letter: char| letter.is_ascii_digit(), "");
        let message = format!("a well-formed program is refused: {error}");
        return Finding::new(Kind::Translation, &format!("refuses {} {cause}", L::NAME), message).into();
    }
    let cause = match error.kind {
        ErrorKind::Syntax(_) => "syntax",
        ErrorKind::Illegal(_) => "illegal",
        ErrorKind::Unsupported(_) => "unsupported",
        ErrorKind::TooLarge { .. } => "too large",
    };
    Verdict::declined(&format!("{} {cause}", L::NAME), error.to_string())
}

impl<L: Language> Translated<L> {
    /// Translates the case's programs. The error is a refusal, a panic or IR that is not well-formed.
    pub fn of(source: &Case) -> Result<Self, Verdict> {
        let (text, mut case) = (source.source.text(), source.clone());
        let is_well_formed = promise::holds(text);
        let (mut stages, mut programs) = (Vec::new(), Vec::new());
        for (_, text) in split_programs::<L>(text, 0) {
            let text = without_comments(text);
            let both = panic::catch(|| Ok((L::parse(&text)?, L::FRONT_END.translate(&text, &Options::default())?)));
            let (tree, translation) =
                both.map_err(|panic| Finding::panic(&panic))?.map_err(|error| refusal::<L>(&error, is_well_formed))?;
            let ir = &translation.program;
            verify(ir)
                .map_err(|error| Finding::new(Kind::Translation, error.rule(), format!("{}: {error}", ir.stage)))?;
            let has_only_floats = L::FRONT_END == assembly::Language::Arb;
            stages.push((tree, Bindings::supply(&mut case.inputs, &translation, programs.is_empty(), has_only_floats)));
            blank_inputs::supply(&mut case.inputs, ir);
            programs.push(translation.program);
        }
        case.source = Source::Ir(programs);
        case.supply_draw_values();
        Ok(Self { case, stages, is_well_formed })
    }

    /// Runs the source on its evaluator.
    pub fn evaluate(&self) -> Result<Outcome, Stop> {
        let mut stages: Vec<_> = self.stages.iter().map(|(tree, bindings)| L::evaluator(tree, bindings)).collect();
        let mut executors: Vec<_> = stages.iter_mut().map(|stage| stage as &mut dyn Executor).collect();
        let mut outcome = run_pipeline(&mut executors, &self.case.inputs)?;
        hide_private_varyings(&mut outcome);
        Ok(outcome)
    }

    /// Runs the translation on the IR's interpreter. The source knows nothing of the state that the host applies.
    pub fn interpret(&self) -> Result<Outcome, Stop> {
        let Case { source, profile, inputs, .. } = &self.case;
        let mut host = host_of_source(profile);
        host.features = host.features.with(Feature::TessGeometryPointSize);
        interpret(source.programs(), &host, &RuntimeInfo::default(), inputs)
    }

    /// Compares those two runs. The inner error says why they could not be compared.
    pub fn compare(&self) -> Result<Result<Comparison, Stop>, Finding> {
        let (expected, actual) = match self.evaluate().map(|expected| (expected, self.interpret())) {
            Ok((expected, Ok(actual))) => (expected, actual),
            Ok((_, Err(stop))) if self.is_fault_of_translation(stop.reason) => {
                let message = format!("the IR stops, and its source does not: {stop}");
                return Err(Finding::new(Kind::Translation, stop.reason.name(), message));
            }
            Err(stop) if self.is_well_formed && stop.reason == Reason::BadInputs => {
                return Err(Finding::new(Kind::Translation, "resources", stop.to_string()));
            }
            Ok((_, Err(stop))) | Err(stop) => return Ok(Err(stop)),
        };
        let comparison = compare_specified(&expected, &actual);
        match &comparison.mismatch {
            Some(mismatch) => Err(Finding::new(Kind::Translation, WRONG_TRANSLATION, mismatch.to_string())),
            None => Ok(Ok(comparison)),
        }
    }

    /// A guest is not trusted, so no operand may make its translation undefined. Races, divergence and registers that
    /// were never written are the program's own doing, unless it is known to have none.
    fn is_fault_of_translation(&self, reason: Reason) -> bool {
        use Undefined::{DataRace, Divergence, Division, Operand, OutOfRange, Unreachable};
        matches!(reason, Reason::Undefined(Division | Operand | OutOfRange | Unreachable))
            || self.is_well_formed && matches!(reason, Reason::Undefined(DataRace | Divergence))
    }
}

fn hide_private_varyings(outcome: &mut Outcome) {
    let hide = |varyings: &mut Varyings| {
        for (port, width, cell) in std::mem::take(varyings).iter() {
            if !matches!(port, Port::Generic { location: PRIVATE_LOCATIONS.., .. }) {
                varyings.set(port, width, cell);
            }
        }
    };
    for group in outcome.stages.iter_mut().flat_map(|stage| &mut stage.groups) {
        hide(&mut group.patch);
        for lane in &mut group.lanes {
            hide(&mut lane.vertex.varyings);
            for emission in &mut lane.emissions {
                if let Emission::Vertex { vertex, .. } = emission {
                    hide(&mut vertex.varyings);
                }
            }
        }
    }
}

pub fn check_translation<L: Language>(case: &Case) -> Result<(Case, Option<Stop>), Verdict> {
    let translated = Translated::<L>::of(case)?;
    let stop = translated.compare()?.err();
    Ok((translated.case, stop.filter(|stop| !matches!(stop.reason, Reason::BadInputs | Reason::Malformed))))
}
