//! The reduction of SPIR-V, with planted judges that look at a module's text.

use shadewright::suite::case::Case;
use shadewright::suite::language::Source;
use shadewright::suite::reduce::{Budget, Guard, Judge, Reduction, reduce};
use shadewright_spirv::inputs::complete;
use shadewright_spirv::module::{Framed, Parsed};
use shadewright_spirv::pipeline::Pipeline;
use shadewright_spirv::validate::{Rules, validate};

/// It has a little of everything that a step removes.
const SHADER: &str = include_str!("everything.case");

fn shader() -> Case {
    Case::parse(SHADER).unwrap()
}

fn instructions(case: &Case) -> Vec<&[u32]> {
    Framed::new(&case.source.modules()[0]).unwrap().instructions().collect()
}

fn is_defined(case: &Case) -> bool {
    let modules = [Parsed::from_words(&case.source.modules()[0]).unwrap()];
    let inputs = complete(&modules, &case.inputs).unwrap();
    Pipeline::new(&modules, &inputs).unwrap().allowed(&inputs).is_ok()
}

struct Planted<F>(Guard, F);

impl<F: FnMut(&Case) -> bool> Judge for Planted<F> {
    type Evidence = ();

    fn judge(&mut self, case: &Case) -> Option<()> {
        self.1(case).then_some(())
    }

    fn guard(&self) -> Guard {
        self.0
    }
}

/// Keeps all of `words` in the text, and checks each candidate.
fn keeping(words: &[&str], guard: Guard, budget: Budget) -> Reduction<()> {
    let judge = Planted(guard, |case: &Case| {
        assert_eq!(validate(Framed::new(&case.source.modules()[0]).unwrap(), Rules::Strict, true), Ok(()), "{case}");
        assert!(guard == Guard::Nothing || is_defined(case), "{case}");
        let text = case.source.to_string();
        words.iter().all(|word| text.contains(word))
    });
    reduce(&shader(), judge, budget).unwrap()
}

#[test]
fn only_what_the_judge_needs_is_left() {
    // The least compute shader has ten instructions.
    let needs: [(&[&str], usize); 7] = [
        (&["OpUDiv"], 18),
        (&["OpLoopMerge"], 17),
        (&["OpFunctionCall"], 15),
        (&["OpTypeStruct"], 12),
        (&["OpMatrixTimesVector"], 16),
        (&["\"helper\""], 15),
        (&["Capability Int64"], 11),
    ];
    for (words, most) in needs {
        for guard in [Guard::Nothing, Guard::Results] {
            let small = keeping(words, guard, Budget::UNLIMITED);
            assert!(small.is_complete && instructions(&small.case).len() <= most, "{words:?}, {guard:?}: {small:?}");
            assert!(!small.case.to_string().contains("bound="), "the ids are numbered afresh: {small:?}");
        }
    }
}

#[test]
fn a_budget_in_checks_is_kept_and_gives_the_same_result_each_time() {
    let budget = Budget { checks: Some(8), time: None };
    let [first, second] = [(); 2].map(|()| keeping(&["OpUDiv", "OpLoopMerge"], Guard::Behaviour, budget));
    assert!(first.checks <= 8 && !first.is_complete, "{first:?}");
    assert!(instructions(&first.case).len() < instructions(&shader()).len());
    assert_eq!(first.case.to_string(), second.case.to_string());
}

#[test]
fn an_invalid_module_shrinks_to_what_is_wrong_with_it() {
    let case = Case::parse(&SHADER.replace("OpUDiv %uint", "OpFDiv %uint")).unwrap();
    let judge = Planted(Guard::Results, |case: &Case| case.source.to_string().contains("OpFDiv"));
    let small = reduce(&case, judge, Budget::UNLIMITED).unwrap().case;
    assert!(instructions(&small).len() <= 8, "{small}");
}

#[test]
fn a_module_with_an_unknown_instruction_loses_what_nothing_needs() {
    const UNKNOWN: [u32; 1] = [1 << 16 | 0x7ff0];
    let known = Case::parse(&SHADER.replace("OpCapability Int64", "OpCapability Int64\nOpExtension \"SPV_EXT_new\""));
    let known = known.unwrap();
    let mut all = instructions(&known);
    let store = all.iter().position(|words| words[0] & 0xffff == spirv::Op::Store as u32).unwrap();
    all.insert(store, &UNKNOWN);
    let words = [&known.source.modules()[0][..5], &all.concat()].concat();
    let case = Case { source: Source::Spirv(vec![words]), ..Case::default() };
    let judge = Planted(Guard::Results, |case: &Case| instructions(case).contains(&&UNKNOWN[..]));
    let small = reduce(&case, judge, Budget::UNLIMITED).unwrap().case;
    let mut rest = instructions(&small);
    assert!(rest.len() + 20 < all.len(), "{} of {}", rest.len(), all.len());
    rest.retain(|words| *words != UNKNOWN);
    let words = [&small.source.modules()[0][..5], &rest.concat()].concat();
    assert_eq!(validate(Framed::new(&words).unwrap(), Rules::Strict, true), Ok(()));
}
