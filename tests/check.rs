//! Each oracle catches a fault of its kind. The faults are planted by a compiler that wraps the real one.

use crate::faults::{instructions, replace_opcode, tampering};
use shadewright::ir::{Flags, Op, Program, Stage, Terminator, Value};
use shadewright::suite::case::Case;
use shadewright::suite::check::{
    Checker, Compilation, Compiler, Evaluator, Finding, Item, Runnable, Runner, Shadewright, Usage, Verdict, check_case,
};
use shadewright::suite::input::{Input, cases_and_modules};
use shadewright::suite::language::ir::interpreter::StateField;
use shadewright::target::{Feature, Features};
use shadewright::{Error, Module, Observer, Optimisation};
use shadewright_spirv::machine::{Outcome, Reason, Stop};
use spirv::Capability;

const ARITHMETIC: &str = r#"
round_trip = true
[[inputs.buffers]]
stage = "comp"
name = "in"
words = "1 1f 20 0"

stage comp workgroup_size=4
@id = input local_invocation_index
@in = storage size=16
@out = storage size=32
fn main() {
    %id = load @id
    %x: i32 = load @in[%id * 4]
    %shifted = sshr -1000, %x
    %quotient = udiv 77, %x
    store @out[%id * 8], %shifted
    store @out[%id * 8 + 4], %quotient
    %never = ugt %id, 3
    branch %never, skipped, done
skipped:
    %bits = bit_count %x
    store @out, %bits
    jump done
done:
    return
}"#;

const PIPELINE: &str = "
[runtime]
convert_depth_mode = true
force_early_z = true

stage vert
@in = input f32x4 location=0
@position = output position
@clip = output clip_distance[1]
@cull = output cull_distance[1]
@out = output f32x4 location=1
fn main() {
    %in = load @in
    store @position, %in
    store @out, %in
    store @clip, 1.0
    branch false, dead, done
dead:
    store @cull, 1.0
    jump done
done:
    return
}
stage frag
@in = input f32x4 location=1
@color = output f32x4 location=0
fn main() {
    %in = load @in
    store @color, %in
    return
}";

fn case(text: &str) -> Case {
    Case::parse(text).unwrap()
}

fn finding(text: &str, compiler: impl Compiler + 'static) -> Finding {
    let report = Checker::new(compiler, Evaluator).check(&case(text));
    assert_eq!(report.coverage.items().count(), 0, "a failure covers nothing");
    match report.verdict {
        Verdict::Failed(finding) => finding,
        other => panic!("no finding, but {other:?}"),
    }
}

/// Gives the first instruction with this opcode and operand another operand.
fn replace_operand(module: &mut Module, op: spirv::Op, position: usize, old: u32, new: u32) {
    let is_wanted = |&at: &usize| module.words[at] as u16 == op as u16 && module.words[at + position] == old;
    if let Some(at) = instructions(&module.words).into_iter().find(is_wanted) {
        module.words[at + position] = new;
    }
}

#[test]
fn coverage_counts_what_ran() {
    let report = check_case(&case(ARITHMETIC));
    assert!(matches!(report.verdict, Verdict::Pass) && report.round_tripped && report.compared >= 12, "{report:?}");
    let count = |item| report.coverage.count(item);
    assert_eq!([Item::Op(Op::UDiv), Item::Op(Op::BitCount), Item::Stage(Stage::Compute)].map(count), [1, 0, 1]);

    let report = check_case(&case(PIPELINE));
    assert!(matches!(report.verdict, Verdict::Pass), "{report:?}");
    let count = |item| report.coverage.count(item);
    let (clip, cull) = (Capability::ClipDistance, Capability::CullDistance);
    assert_eq!([Item::BuiltIn(clip, Usage::Used), Item::BuiltIn(clip, Usage::DeadCode)].map(count), [1, 0]);
    assert_eq!([Item::BuiltIn(cull, Usage::Used), Item::BuiltIn(cull, Usage::DeadCode)].map(count), [0, 1]);
    assert_eq!([Item::State(StateField::ConvertDepthMode), Item::State(StateField::YNegate)].map(count), [1, 0]);
}

#[test]
fn a_wrong_opcode_mapping_is_a_wrong_result() {
    let fault =
        tampering(|module| replace_opcode(module, spirv::Op::ShiftRightArithmetic, spirv::Op::ShiftRightLogical));
    assert_eq!(finding(ARITHMETIC, fault).signature(), "wrong-result: comp buffer");
}

#[test]
fn a_missing_guard_is_a_wrong_result() {
    for (op, signature) in [(Op::SShr, "comp buffer-poison"), (Op::UDiv, "comp stops with division")] {
        let forgetful = move |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
            let mut stages = compilation.stages.to_vec();
            let main = stages[0].main_mut();
            for value in main.instructions().filter(|&value| main.op(value) == op).collect::<Vec<_>>() {
                main.inst_mut(value).flags |= Flags::UNCHECKED;
            }
            Shadewright::default().compile(&Compilation { stages: &stages, ..*compilation }, observer)
        };
        assert_eq!(finding(ARITHMETIC, forgetful).signature(), format!("wrong-result: {signature}"));
    }
}

#[test]
fn a_guard_that_is_cut_out_of_the_words_is_a_wrong_result() {
    let fault = tampering(|module| {
        let words = &mut module.words;
        let all = instructions(words);
        let division = *all.iter().find(|&&at| words[at] as u16 == spirv::Op::UDiv as u16).unwrap();
        let is_loaded_last = |&&at: &&usize| at < division && words[at] as u16 == spirv::Op::Load as u16;
        words[division + 4] = words[all.iter().rfind(is_loaded_last).unwrap() + 2];
    });
    assert_eq!(finding(ARITHMETIC, fault).signature(), "wrong-result: comp stops with division");
}

#[test]
fn state_that_is_ignored_is_a_wrong_result() {
    let forgetful = |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut runtime = compilation.runtime.clone();
        runtime.convert_depth_mode = false;
        Shadewright::default().compile(&Compilation { runtime: &runtime, ..*compilation }, observer)
    };
    assert_eq!(finding(PIPELINE, forgetful).signature(), "wrong-result: vert position");
}

#[test]
fn the_static_oracles_see_the_words() {
    fn declare(module: &mut Module, capability: Capability) {
        module.words.splice(5..5, [2 << 16 | spirv::Op::Capability as u32, capability as u32]);
    }
    type Fault = (&'static str, &'static str, fn(&mut Module));
    let faults: [Fault; 5] = [
        ("invalid-module", ARITHMETIC, |module| replace_opcode(module, spirv::Op::UDiv, spirv::Op::FDiv)),
        ("missing-capability", PIPELINE, |module| {
            replace_operand(
                module,
                spirv::Op::Capability,
                1,
                Capability::ClipDistance as u32,
                Capability::Shader as u32,
            );
        }),
        ("surplus-capability", ARITHMETIC, |module| declare(module, Capability::Int64)),
        ("interface", PIPELINE, |module| {
            let early = spirv::ExecutionMode::EarlyFragmentTests as u32;
            let is_mode = |&at: &usize| module.words[at] as u16 == spirv::Op::ExecutionMode as u16;
            let mode = instructions(&module.words).into_iter().filter(is_mode).find(|at| module.words[at + 2] == early);
            mode.into_iter().for_each(|at| drop(module.words.drain(at..at + 3)));
        }),
        ("wrong-info", ARITHMETIC, |module| module.info.writes_memory = false),
    ];
    for (kind, text, fault) in faults {
        let finding = finding(text, tampering(fault));
        assert!(finding.kind().name() == kind && finding.signature().starts_with(kind), "expected {kind}: {finding:?}");
    }
}

#[test]
fn a_panic_is_a_finding_with_its_place() {
    let line = line!() + 1;
    let finding = finding(ARITHMETIC, tampering(|module| panic!("after {} words", module.words.len())));
    assert_eq!(finding.signature(), format!("panic: {}:{line}", file!()));
    assert!(finding.message.ends_with(" words"));
}

#[test]
fn a_pass_that_breaks_a_rule_is_named() {
    let careless = |compilation: &Compilation<'_>, observer: &mut dyn Observer| -> Result<Vec<Module>, Error> {
        let mut program: Program = compilation.stages[0].clone();
        program.main_mut().blocks.items_mut()[0].terminator = Terminator::Return(Some(Value(999)));
        observer.after_pass("careless", &program);
        panic!("the next pass trips over it")
    };
    assert_eq!(finding(ARITHMETIC, careless).signature(), "verifier: after careless: an operand does not exist");
}

#[test]
fn a_fault_in_the_round_trip_alone_is_found() {
    let mut has_compiled_as_written = false;
    let late = move |compilation: &Compilation<'_>, observer: &mut dyn Observer| {
        let mut modules = Shadewright::default().compile(compilation, observer)?;
        if has_compiled_as_written {
            replace_opcode(&mut modules[0], spirv::Op::UDiv, spirv::Op::UMod);
        }
        has_compiled_as_written |= compilation.optimisation == Optimisation::AsWritten;
        Ok(modules)
    };
    assert_eq!(finding(ARITHMETIC, late).signature(), "wrong-result: comp buffer (round trip)");
}

#[test]
fn a_refusal_must_name_what_the_host_lacks() {
    let mut weak = case(PIPELINE);
    weak.profile.features = Features::NONE;
    assert!(matches!(check_case(&weak).verdict, Verdict::Refused(_)));

    let refusing = |_: &Compilation<'_>, _: &mut dyn Observer| -> Result<Vec<Module>, Error> {
        Err(Error::MissingFeature { feature: Feature::Geometry, purpose: "nothing" })
    };
    assert_eq!(finding(PIPELINE, refusing).kind().name(), "wrong-refusal");
}

#[test]
fn a_runner_may_not_give_up_where_the_interpreter_did_not() {
    struct Lazy;
    impl Runner for Lazy {
        fn run(&mut self, _: &[Runnable<'_>], _: &Case) -> Result<Outcome, Stop> {
            Err(Stop::new(Reason::Unsupported, "the instruction at %17"))
        }
    }
    let verdict = Checker::new(Shadewright::default(), Lazy).check(&case(ARITHMETIC)).verdict;
    assert!(matches!(verdict, Verdict::Failed(it) if it.signature() == "unsupported: the instruction at %N"));
}

#[test]
fn undefined_programs_are_inconclusive_and_malformed_ones_are_bad_cases() {
    let report = check_case(&case(&ARITHMETIC.replace("udiv", "udiv.unchecked")));
    assert!(matches!(report.verdict, Verdict::Inconclusive(_)) && report.coverage.items().count() == 0, "{report:?}");

    let mut malformed = case(ARITHMETIC);
    malformed.source.programs_mut()[0].stage = Stage::Vertex;
    assert!(matches!(check_case(&malformed).verdict, Verdict::BadCase(_)));
}

#[test]
fn an_undefined_narrow_store_does_not_blame_its_neighbour() {
    let text = "[profile]\ndisable = ['storage16']\nstage comp\n@out = storage size=4\nfn main() {
        %pair: f16x2 = fmax.unchecked f16x2(0.0), f16x2(-72.0, 0xfe00)
        store @out, %pair
        return\n}";
    let report = check_case(&Case::parse(&format!("optimisation = 'as_written'\n{text}")).unwrap());
    assert!(matches!(report.verdict, Verdict::Inconclusive(_)), "{report:?}");
}

#[test]
fn a_store_past_the_patch_is_undefined_and_a_subgroup_barrier_needs_version_1_3() {
    let verdict = |text: &str| check_case(&Case::parse(text).unwrap()).verdict;
    let store =
        verdict("stage tesc output_vertices=1\n@out = output position\nfn main() {\nstore @out<1>, 0.0\nreturn\n}");
    assert!(matches!(store, Verdict::Inconclusive(_)), "{store:?}");
    for stage in ["frag", "comp"] {
        let barrier =
            verdict(&format!("[profile]\nspirv_version = '1.0'\nstage {stage}\nfn main() {{\nbarrier\nreturn\n}}"));
        assert!(matches!(barrier, Verdict::Refused(_)), "{barrier:?}");
    }
}

#[test]
fn either_extension_allows_a_subgroup_scope_before_version_1_3() {
    let verdict = |features: &str, value: &str| {
        let text = format!(
            "optimisation = 'as_written'\n[profile]\nspirv_version = '1.0'\nfeatures = [{features}]\n\
             stage comp\n@out = storage size=4\nfn main() {{\nmemory_barrier memory=subgroup buffer\n\
             %0: bool = {value} true\n%1: i32 = select %0, 1, 0\nstore @out, %1\nreturn\n}}"
        );
        check_case(&Case::parse(&text).unwrap()).verdict
    };
    let (vote, ballot, both) = ("'subgroup_vote'", "'subgroup_ballot'", "'subgroup_vote', 'subgroup_ballot'");
    for (features, value) in [(both, "vote_all"), (both, "lnot"), (vote, "lnot"), (ballot, "lnot")] {
        let verdict = verdict(features, value);
        assert!(matches!(verdict, Verdict::Pass), "{features}, {value}: {verdict:?}");
    }
    assert!(matches!(verdict("", "lnot"), Verdict::Refused(_)));
}

#[test]
fn the_corpus_passes() {
    let mut failures = Vec::new();
    for path in cases_and_modules(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus").as_ref()).unwrap() {
        let Input::Case(case) = Input::read(&path).unwrap() else { panic!("{} is no case", path.display()) };
        let report = check_case(&case);
        let is_regression = path.parent().is_some_and(|folder| folder.ends_with("regressions"));
        if !matches!(report.verdict, Verdict::Pass) || is_regression && report.uncompared_source.is_some() {
            failures.push(format!("{}: {:?} {:?}", path.display(), report.verdict, report.uncompared_source));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
