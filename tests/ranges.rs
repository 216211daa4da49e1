//! Generated cases in the evaluator's range mode: the nominal results lie within the ranges, and the cases that are
//! meant for devices and other compilers stay comparable.

#![cfg(feature = "suite")]

use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::evaluator::{self, Descriptor};
use shadewright::suite::exec::{Counts, Reason, compare};
use shadewright::suite::generator::Options;
use shadewright::{Bindings, Emitter, Module, Shader, emit_pipeline};

#[derive(Debug, Default)]
struct Measures {
    cases: u64,
    inconclusive: u64,
    scalars: Counts,
}

/// `None` if the case's host is too weak for it.
fn compile(case: &Case) -> Option<Vec<Module>> {
    let prepare = |program| Shader::with_options(program, &case.profile, case.optimisation, &mut ()).ok();
    let shaders: Vec<_> = case.stages.iter().cloned().map(prepare).collect::<Option<_>>()?;
    let shaders: Vec<_> = shaders.iter().collect();
    emit_pipeline(&shaders, &case.runtime, &mut Bindings::default(), &mut Emitter::default(), &mut ()).ok()
}

fn measure(comparable: bool, count: u64) -> Measures {
    let mut options = Options::default();
    options.comparable = comparable;
    let (cases, mut measures) = (Cases { seed: 10, options, ..Cases::default() }, Measures::default());
    for index in 0..count {
        let case = cases.get(index).unwrap();
        let Some(modules) = compile(&case) else { continue };
        let prepare = |module: &Module| {
            let descriptors: Vec<_> = module.info.descriptors.iter().map(Descriptor::from).collect();
            (evaluator::parse(&module.words).unwrap(), descriptors)
        };
        let parsed: Vec<_> = modules.iter().map(prepare).collect();
        let stages: Vec<_> = parsed.iter().map(|(module, descriptors)| (module, &descriptors[..])).collect();
        let nominal = evaluator::evaluate(&stages, &case.inputs).unwrap_or_else(|stop| panic!("case {index}: {stop}"));
        measures.cases += 1;
        match evaluator::evaluate_ranges(&stages, &case.inputs) {
            Ok(ranges) => {
                let comparison = compare(&ranges, &nominal);
                assert_eq!(comparison.mismatch, None, "case {index}");
                comparison.by_stage.into_iter().for_each(|counts| measures.scalars += counts);
            }
            Err(stop) => {
                assert_eq!(stop.reason, Reason::Unspecified, "case {index}: {stop}");
                println!("case {index}: {stop}");
                measures.inconclusive += 1;
            }
        }
    }
    println!("{measures:?}");
    measures
}

#[test]
fn comparable_cases_are_conclusive_and_mostly_compared() {
    let Measures { cases, inconclusive, scalars } = measure(true, 200);
    assert!(cases > 190 && inconclusive * 20 < cases);
    assert!(scalars.ranged > scalars.skipped && scalars.exact > 20 * scalars.skipped);
}

#[test]
fn other_cases_are_often_inconclusive_but_never_out_of_range() {
    let Measures { cases, inconclusive, scalars } = measure(false, 100);
    assert!(inconclusive * 20 > cases && scalars.ranged > 0);
}
