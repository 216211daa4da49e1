//! Generated cases in the evaluator's range mode: the nominal results lie within the ranges, and the cases that are
//! meant for devices and other compilers stay comparable.

use shadewright::suite::campaign::Cases;
use shadewright::suite::case::Case;
use shadewright::suite::language::ir::generator::Options;
use shadewright::{Bindings, Emitter, Module, Shader, emit_pipeline};
use shadewright_spirv::evaluate;
use shadewright_spirv::machine::{Cell, Counts, Reason, compare};
use shadewright_spirv::module::Parsed;

#[derive(Debug, Default)]
struct Measures {
    cases: u64,
    inconclusive: u64,
    scalars: Counts,
}

/// `None` if the case's host is too weak for it.
fn compile(case: &Case) -> Option<Vec<Module>> {
    let prepare = |program| Shader::with_options(program, &case.profile, case.optimisation, &mut ()).ok();
    let shaders: Vec<_> = case.source.programs().iter().cloned().map(prepare).collect::<Option<_>>()?;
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
            let descriptors: Vec<_> = shadewright::suite::check::descriptors_of(module);
            (Parsed::from_words(&module.words).unwrap(), descriptors)
        };
        let parsed: Vec<_> = modules.iter().map(prepare).collect();
        let stages: Vec<_> = parsed.iter().map(|(module, descriptors)| (module.module(), &descriptors[..])).collect();
        let nominal = evaluate::evaluate(&stages, &case.inputs).unwrap_or_else(|stop| panic!("case {index}: {stop}"));
        measures.cases += 1;
        match evaluate::evaluate_ranges(&stages, &case.inputs) {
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

/// What range mode expects of the word that `code` computes as `%word`, in a module that preserves special values.
fn allowed(code: &str) -> Cell {
    let head = "optimisation = \"as_written\"\nstage comp f32_preserve_signed_zero_inf_nan\n@out = storage size=4";
    let body = format!("%zero: i32 = load @out\n%one = iadd %zero, 1\n{code}\nstore @out, %word\nreturn");
    let case = Case::parse(&format!("{head}\nfn main() {{\n{body}\n}}")).unwrap();
    let module = &compile(&case).unwrap()[0];
    let descriptors: Vec<_> = shadewright::suite::check::descriptors_of(module);
    let parsed = Parsed::from_words(&module.words).unwrap();
    let outcome = evaluate::evaluate_ranges(&[(parsed.module(), &descriptors)], &case.inputs);
    outcome.unwrap().resources.buffers[0].load(0, 32).unwrap()
}

#[test]
fn special_values_bind_only_the_instructions_that_vulkan_lists() {
    let infinity = "%float: f32 = u_to_f %one\n%x = fmul.precise %float, inf";
    let is_infinite = "%is = is_inf %x\n%word = select %is, 1, 2";
    assert_eq!(allowed(&format!("{infinity}\n{is_infinite}")), Cell::word(1));
    assert_eq!(allowed(&format!("{infinity}\n%word: i32 = bitcast %x")), Cell::UNSPECIFIED);
    let from_bits = "%bits = imul %one, 0x7f800000\n%x: f32 = bitcast %bits";
    assert!(!allowed(&format!("{from_bits}\n{is_infinite}")).is_known());
    let sign = "%inverse = fdiv.precise 1.0, %x\n%is = folt %inverse, 0.0\n%word = select %is, 1, 2";
    let negative_zero = "%float: f32 = u_to_f %one\n%x = fmul.precise %float, -0.0";
    assert_eq!(allowed(&format!("{negative_zero}\n{sign}")), Cell::word(1));
    assert!(!allowed(&format!("%x: f32 = u_to_f %zero\n{sign}")).is_known());
}

#[test]
fn other_cases_are_often_inconclusive_but_never_out_of_range() {
    let Measures { cases, inconclusive, scalars } = measure(false, 100);
    assert!(inconclusive * 20 > cases && scalars.ranged > 0);
}
